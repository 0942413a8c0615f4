//! `haoping completions`

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

/// Write a script that completes haoping's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  echo 'eval \"$(haoping completions bash)\"' >> ~/.bashrc\n  \
                        haoping completions fish > ~/.config/fish/completions/haoping.fish")]
pub struct Args {
    /// The shell to write it for
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // clap_complete would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Command::command(), "haoping", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

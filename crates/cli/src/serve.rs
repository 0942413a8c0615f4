//! `haoping serve`

use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::time::Duration;

use haoping_server::{Access, Config, Listener, limits};
use haoping_table::Purpose;

use crate::options::{ColumnOptions, ModelOptions};
use crate::terminal;

const KEY_VARIABLE: &str = "HAOPING_API_KEY";

/// Offer a model over HTTP, with a page for people
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  haoping serve    # then open http://127.0.0.1:8080, or:\n  \
                        curl 127.0.0.1:8080/predict -d '{\"inputs\": \"制冷很快\"}'\n  \
                        HAOPING_API_KEY=secret haoping serve --host 0.0.0.0 --model my-model")]
pub struct Args {
    /// The address to listen on. One that other machines can reach needs a key
    #[arg(long, value_name = "H", default_value_t = Config::default().host)]
    host: String,
    /// 0 takes any free port
    #[arg(long, value_name = "P", default_value_t = Config::default().port)]
    port: u16,
    /// The key that clients must send [default: $HAOPING_API_KEY, which other users of the machine cannot see]
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// Let in anyone who can reach the address
    #[arg(long, conflicts_with = "api_key")]
    no_api_key: bool,
    /// The name under which a reverse proxy offers this server; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Requests that may wait before the next gets a 429
    #[arg(long, value_name = "N", default_value_t = limits::QUEUE)]
    queue: NonZeroUsize,
    /// How long a client may keep the server waiting
    #[arg(long, value_name = "SECONDS", default_value_t = Config::default().timeout.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let key = args.api_key.or_else(|| Some(std::env::var_os(KEY_VARIABLE)?.to_string_lossy().into()));
    let config = Config {
        host: args.host,
        port: args.port,
        access: if args.no_api_key { Access::Anyone } else { key.map_or(Access::ThisMachine, Access::Key) },
        allowed_hosts: args.allow_host,
        queue: args.queue,
        timeout: Duration::from_secs(args.timeout),
        read: args.columns.read_options(Purpose::Analyze),
        ..Config::default()
    };
    let listener = Listener::bind(config).map_err(|error| match error {
        _ if error.is_wrong_usage() => haoping::Error::Setting(error.to_string()).into(),
        _ => anyhow::Error::from(error),
    })?;
    let server = listener.start([args.model.load(&args.columns)?, args.model.load(&args.columns)?])?;
    // A panic's own message may quote a review.
    std::panic::set_hook(Box::new(|panic| {
        panic.location().inspect(|place| terminal::note(format_args!("error: a request failed at {place}")));
    }));

    let (signal, signalled) = mpsc::channel();
    let mut first = Some(signal);
    ctrlc::set_handler(move || match first.take() {
        Some(signal) => drop(signal),
        None => std::process::exit(1),
    })?;
    terminal::note(format_args!("listening on http://{} (Ctrl-C stops)", server.address()));
    let _: Result<(), _> = signalled.recv();
    terminal::note("finishing the requests in flight (Ctrl-C again stops at once)");
    server.stop();
    Ok(())
}

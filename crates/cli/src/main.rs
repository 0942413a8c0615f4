fn main() -> std::process::ExitCode {
    haoping_cli::run(std::env::args_os()).into()
}

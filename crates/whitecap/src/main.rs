fn main() -> std::process::ExitCode {
    whitecap::run_command_line()
}

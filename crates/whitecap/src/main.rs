//! The `whitecap` program.

#[cfg(target_os = "linux")]
mod huge_pages;

fn main() -> std::process::ExitCode {
    whitecap::run_command_line()
}

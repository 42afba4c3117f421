//! The `whitecap` program.

#[cfg(target_os = "linux")]
mod allocator;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::share_one_arena_under_a_limit();
    ask_for_two_connections();
    whitecap::run_command_line()
}

/// The driver opens and closes eight connections to a card, for work that runs side by side. Whitecap has two streams.
fn ask_for_two_connections() {
    const VARIABLE: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var(VARIABLE, "2") };
    }
}

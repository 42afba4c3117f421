//! Makes the generated files that are committed, so that users need nothing but stable Rust.

mod bindgen;
mod ptx;
mod stamp;
mod tables;

use std::path::Path;
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
usage: cargo xtask <task>

  bindgen <include> make crates/optix-sys's bindings from the include folder of OptiX 8.0
  ptx [module...]   compile kernels/ to crates/gpu/ptx
  ptx --check       type-check the GPU's code, and run clippy on kernels/
  tables            fit the RGB-to-spectrum tables in crates/scene/data";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let result = match arguments.as_slice() {
        ["bindgen", include] => bindgen::generate(Path::new(include)),
        ["ptx", "--check"] => ptx::check(),
        ["ptx", modules @ ..] => ptx::generate(modules),
        ["tables"] => tables::generate(),
        _ => Err(USAGE.into()),
    };
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Runs a command to its end and returns its standard output.
fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(std::process::Stdio::inherit()).output();
    let program = command.get_program().display();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed ({})", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

//! Compiles kernels/ to the PTX that the GPU crate embeds. The compiler's flags are in kernels/.cargo/config.toml.

use crate::{Result, root, run, stamp};
use std::fs;
use std::process::Command;

/// Later compilers drop the targets below sm_70.
const COMPILER: &str = "1.95";

/// Writes the named modules, or all of them.
pub fn generate(named: &[&str]) -> Result {
    let manifest = fs::read_to_string(root().join("kernels/Cargo.toml"))?;
    let features = manifest.lines().skip_while(|line| *line != "[features]").skip(1);
    let all: Vec<&str> = features.map_while(|line| Some(line.split_once(" = ")?.0)).collect();
    if let Some(unknown) = named.iter().find(|name| !all.contains(name)) {
        return Err(format!("there is no module `{unknown}`; choose from {}", all.join(", ")).into());
    }

    // Cargo prunes the copy, which leaves the GPU with the same versions of dependencies as the CPU.
    fs::copy(root().join("Cargo.lock"), root().join("kernels/Cargo.lock"))?;
    let scratch = root().join("kernels/target");
    fs::create_dir_all(&scratch)?;
    for module in if named.is_empty() { &all } else { named } {
        let raw = scratch.join(format!("{module}.ptx"));
        let emit = format!("--emit=asm={}", raw.display());
        run(cargo("rustc")?.args(["--features", module, "--", &emit, "-Clinker=true"]))?;
        let ptx = stamp::first_line(root())? + "\n" + &tidy(&fs::read_to_string(raw)?);
        fs::write(root().join(format!("crates/gpu/ptx/{module}.ptx")), &ptx)?;
        println!("{module}.ptx: {} kB", ptx.len().div_ceil(1000));
    }
    Ok(())
}

pub fn check() -> Result {
    run(cargo("clippy")?.args(["--all-features", "--", "--deny", "warnings"])).map(drop)
}

fn cargo(subcommand: &str) -> Result<Command> {
    let version = run(Command::new("rustc").arg("--version"))?;
    if !version.starts_with(&format!("rustc {COMPILER}.")) {
        let remedy = format!("rustup toolchain install {COMPILER} -c rust-src && cargo +{COMPILER} xtask ptx");
        return Err(format!("PTX needs Rust {COMPILER}, not {}. Run: {remedy}", version.trim()).into());
    }
    let mut command = Command::new("cargo");
    command.current_dir(root().join("kernels")).args([subcommand, "--quiet", "--profile", "ptx"]);
    // The PTX target needs unstable features. Flags in the environment would replace those in the configuration.
    command.env("RUSTC_BOOTSTRAP", "1").env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    Ok(command)
}

/// Drops `//` comments and padding, and lets approximate operations flush denormals, which saves their rescaling.
fn tidy(ptx: &str) -> String {
    let mut tidied = String::new();
    for line in ptx.lines() {
        // A register that one branch leaves undefined would count as live around a kernel's whole loop.
        if let Some((_, register)) = line.split_once("// implicit-def: ") {
            let kind = match register.trim_end_matches(|c: char| c.is_ascii_digit()) {
                "%p" => "pred",
                "%rs" => "b16",
                "%rd" => "b64",
                _ => "b32",
            };
            tidied += &format!("mov.{kind} {register}, 0;\n");
        }
        let code = line.split_once("//").map_or(line, |(code, _)| code);
        let words: Vec<&str> = code.split_whitespace().collect();
        if !words.is_empty() {
            tidied += &words.join(" ");
            tidied.push('\n');
        }
    }
    for operation in ["div", "rcp", "sqrt"] {
        tidied = tidied.replace(&format!("{operation}.approx.f32"), &format!("{operation}.approx.ftz.f32"));
    }
    tidied
}

#[test]
fn tidying_drops_comments_and_flushes_only_approximate_operations() {
    let raw = "// LLVM\n\n\trsqrt.approx.f32 \t%r1, %r2; // x\r\n\tdiv.rn.f32 \t%r3, %r1, %r2;\n";
    assert_eq!(tidy(raw), "rsqrt.approx.ftz.f32 %r1, %r2;\ndiv.rn.f32 %r3, %r1, %r2;\n");
}

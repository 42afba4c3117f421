//! The command line: it renders unless a subcommand says otherwise.

mod bench;
mod check;
mod compare;
mod convergence;
mod convert;
mod diagnosis;
mod doctor;
mod edits;
mod frames;
mod images;
mod options;
mod outputs;
mod overwrite;
mod pick;
mod preview;
mod program_share;
mod render;
mod rewrite;
mod session;
mod signals;
mod stats;
mod system;
mod terminal;
mod values;
mod watch;
mod watchers;

use crate::error::{Error, ErrorKind, Result};
use clap::error::{ContextKind, ErrorKind as UsageKind};
use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

const EXAMPLES: &str = "\
Examples:
  whitecap scene.pbrt                               Render on the GPU if it works, else on the CPU
  whitecap --gpu --spp 64 --denoise -o a.png s.pbrt A quick, clean picture
  whitecap --watch --tonemap agx -o a.png s.pbrt    A new picture each time the scene is saved
  whitecap --turntable 60 -o frame-##.png s.pbrt    Frames that circle the scene
  whitecap --checkpoint s.ckpt --resume s.pbrt      A long render that survives being stopped
  whitecap check scene.pbrt                         List every problem, without rendering
  whitecap diff --verdict new.exr old.exr           Fail if they differ by more than noise
  whitecap compare --html report.html scenes/       The CPU against each GPU tracer
  whitecap bench --markdown                         This machine's speed, ready to publish

Exit codes: 0 success, 1 other failure, 2 bad usage, 3 bad scene, 4 unusable GPU, 5 failed comparison,
130 or 143 stopped by SIGINT or SIGTERM, with the image written.";

/// A fast spectral path tracer for pbrt-v4 scenes, on NVIDIA GPUs and CPUs
#[derive(Parser)]
#[command(name = "whitecap", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    render: render::Arguments,
    #[command(flatten)]
    rewrite: rewrite::Arguments,
    #[command(flatten)]
    common: options::Common,
}

#[derive(Subcommand)]
enum Command {
    /// Load a scene and report all its problems, its size and the memory that it needs
    Check(check::Arguments),
    /// Measure how far an image, or a folder of them, is from its reference
    Diff(compare::diff::Arguments),
    /// Render scenes on several back ends, or against stored references, and report the differences
    Compare(compare::Arguments),
    /// Measure how fast this machine renders
    Bench(bench::Arguments),
    /// List the driver and the GPUs, and test each against the CPU
    Doctor(doctor::Arguments),
    /// Write a saved render, or one of its layers, as PNG, JPEG or another format
    Convert(convert::Arguments),
    /// Denoise a saved render
    Denoise(images::DenoiseArguments),
    /// Join the sample ranges or crop windows of one render
    Merge(images::MergeArguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Man { subcommand: Option<String> },
}

/// How the program ends. docs/command-line.md lists the codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    BadUsage = 2,
    BadScene = 3,
    UnusableGpu = 4,
    Different = 5,
    Interrupted = 130,
    Terminated = 143,
}

/// Flags of pbrt's that Whitecap lacks, and what to do instead.
const REFUSED: [(&[&str], &str); 2] = [
    (
        &["--interactive", "--fullscreen"],
        "--watch renders again whenever the scene is saved, and --display-server shows it in tev",
    ),
    (&["--log-utilization", "--pixelstats"], "see --stats and --aov"),
];

/// Reads the arguments, does what they ask, and reports any failure.
pub fn run_command_line() -> ExitCode {
    ExitCode::from(run_arguments(std::env::args_os().collect()))
}

/// What starts this program again. Inside Python that is a script, and not the process's executable.
static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The first of the `arguments` names the program. Returns the exit code.
pub fn run_arguments(arguments: Vec<OsString>) -> u8 {
    PROGRAM.get_or_init(|| arguments.first().map(PathBuf::from).unwrap_or_default());
    let outcome = Arguments::try_parse_from(arguments).map_or_else(answer, run);
    let exit = outcome.unwrap_or_else(report);
    // A result that was lost is a failure, whatever it said.
    terminal::check_output().map_or_else(report, |()| exit) as u8
}

fn report(error: Error) -> Exit {
    terminal::show_error(&error);
    match error.kind() {
        ErrorKind::Usage => Exit::BadUsage,
        ErrorKind::Scene => Exit::BadScene,
        ErrorKind::Gpu => Exit::UnusableGpu,
        ErrorKind::File | ErrorKind::Other => Exit::Failed,
    }
}

/// What to do about arguments that clap did not take: they ask for help, or are pbrt's, or are wrong.
fn answer(refusal: clap::Error) -> Result<Exit> {
    if !refusal.use_stderr() {
        terminal::print(refusal.render().ansi());
        return Ok(Exit::Success);
    }
    let flag = refusal.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    match REFUSED.iter().find(|(flags, _)| refusal.kind() == UsageKind::UnknownArgument && flags.contains(&&*flag)) {
        Some((_, advice)) => Err(Error::usage(format!("pbrt's {flag} is not supported: {advice}"))),
        None => refusal.exit(),
    }
}

fn run(arguments: Arguments) -> Result<Exit> {
    arguments.common.apply()?;
    if arguments.rewrite.is_given() {
        let render = &arguments.render;
        return rewrite::run(&arguments.rewrite, &render.scenes, render.scene.load_options(), &render.outfile);
    }
    let Some(command) = arguments.command else { return render::run(&arguments.render) };
    let mut text = Vec::new();
    match command {
        Command::Check(arguments) => return check::run(&arguments),
        Command::Diff(arguments) => return compare::diff::run(&arguments),
        Command::Compare(arguments) => return compare::run(&arguments),
        Command::Bench(arguments) => return bench::run(&arguments),
        Command::Doctor(arguments) => return doctor::run(&arguments),
        Command::Convert(arguments) => return convert::run(&arguments),
        Command::Denoise(arguments) => return images::denoise(&arguments),
        Command::Merge(arguments) => return images::merge(&arguments),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Arguments::command(), "whitecap", &mut text)
        }
        Command::Man { subcommand } => {
            let mut program = Arguments::command();
            program.build();
            let page = subcommand.map_or(Some(&program), |name| program.find_subcommand(name));
            let page = page.ok_or_else(|| Error::usage("there is no such subcommand"))?;
            clap_mangen::Man::new(page.clone()).render(&mut text).expect("memory takes any write");
        }
    }
    terminal::print(String::from_utf8_lossy(&text));
    Ok(Exit::Success)
}

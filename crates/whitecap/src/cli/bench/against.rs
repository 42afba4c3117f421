//! `bench --against`: this program and another take turns at a scene, so that both meet the same load.
//!
//! Each turn is a process of its own, on either side, and needs only what the first release's `bench --json` offers.

use super::results::{Measurement, Results};
use super::speed::Comparison;
use super::{Arguments, name_of, scene_file};
use crate::cli::{Exit, PROGRAM, terminal};
use crate::error::{Error, Result};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const MOST_RUNS_PER_TURN: f64 = 20.0;
const NO_EDITS: &[&str] = &["--no-edits"];

/// This program's results, for one scene.
pub fn measure(path: &Path, other_program: &Path, arguments: &Arguments) -> Result<Results> {
    let own_program = PROGRAM.get().expect("the command line names its program");
    let (scene, _folder) = scene_file(path)?;
    let turn = |program: &Path, runs, flags: &[&str]| take_turn(program, &scene, runs, flags, arguments);
    let bar = terminal::progress_bar("Measuring", "{msg}", arguments.time_limit.as_secs()).with_message(name_of(path));

    // These turns fill the caches, and their times do not count.
    let start = Instant::now();
    let mut results = turn(own_program, 1, NO_EDITS)?;
    let own = &mut results.scenes[0];
    own.name = name_of(path);
    let runs = runs_per_turn(start.elapsed().as_secs_f64(), own.run_seconds[0]);
    let other = Measurement { name: name_of(path), ..turn(other_program, 1, &[])?.scenes.remove(0) };
    other.check_alike(&own.conditions)?;
    // A program that times no edits is too old to know the flag.
    let other_flags = if other.edit_seconds.is_empty() { &[] } else { NO_EDITS };

    let mut log_ratios = Vec::new();
    let mut run_seconds = Vec::new();
    let mut waiting_seconds = Vec::new();
    loop {
        // Who goes first alternates, which cancels a steady drift.
        let (own_turn, other_turn) = if log_ratios.len() % 2 == 0 {
            (turn(own_program, runs, NO_EDITS)?, turn(other_program, runs, other_flags)?)
        } else {
            let other_turn = turn(other_program, runs, other_flags)?;
            (turn(own_program, runs, NO_EDITS)?, other_turn)
        };
        log_ratios.push(speed_ratio(&own_turn.scenes[0], &other_turn.scenes[0]).ln());
        run_seconds.extend(&own_turn.scenes[0].run_seconds);
        waiting_seconds.extend(&own_turn.scenes[0].waiting_seconds);
        bar.set_position(start.elapsed().as_secs());
        if log_ratios.len() < arguments.runs.into() {
            continue;
        }
        let comparison = Comparison::of_rounds(&log_ratios, [own, &other], arguments.tolerance);
        if !comparison.inconclusive || start.elapsed() >= arguments.time_limit {
            own.set_runs(run_seconds);
            own.waiting_seconds = waiting_seconds;
            own.comparison = Some(comparison);
            return Ok(results);
        }
    }
}

/// On a busy machine, most of the difference between two runs is how long each waited for a processor.
fn speed_ratio(own: &Measurement, other: &Measurement) -> f64 {
    match own.undisturbed_rate().zip(other.undisturbed_rate()) {
        Some((own_rate, other_rate)) => own_rate / other_rate,
        None => own.samples_per_second.median / other.samples_per_second.median,
    }
}

/// Enough that a turn spends half its time on timed runs, from one that had a single run.
fn runs_per_turn(turn_seconds: f64, run_seconds: f64) -> u32 {
    ((turn_seconds - run_seconds) / run_seconds).ceil().clamp(1.0, MOST_RUNS_PER_TURN) as u32
}

fn take_turn(program: &Path, scene: &Path, runs: u32, flags: &[&str], arguments: &Arguments) -> Result<Results> {
    let mut command = Command::new(program);
    command.args(["bench", "--json", "--quiet", "--runs", &runs.to_string()]).args(arguments.workload_flags());
    let output = command.args(flags).arg("--").arg(scene).stdin(Stdio::null()).stderr(Stdio::piped()).output();
    let output = output.map_err(|cause| Error::other(format!("cannot run {}: {cause}", program.display())))?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        let message = format!("{} failed ({}):\n{}", program.display(), output.status, message.trim_end());
        let lacks_gpu = output.status.code() == Some(Exit::UnusableGpu as i32);
        return Err(if lacks_gpu { Error::gpu(message) } else { Error::other(message) });
    }
    let unreadable = |cause| Error::other(format!("cannot read the output of {}: {cause}", program.display()));
    let results = Results::parse(&String::from_utf8_lossy(&output.stdout)).map_err(unreadable)?;
    match &results.scenes[..] {
        [scene] if !scene.run_seconds.is_empty() => Ok(results),
        _ => Err(unreadable("it does not have the one scene that was asked for".into())),
    }
}

#[test]
fn waiting_is_left_out_only_if_both_programs_report_it() {
    let turn = |seconds: f64, waiting_seconds: &[f64]| {
        let conditions = super::results::Conditions { width: 1, height: 1, samples_per_pixel: 1, ..Default::default() };
        let mut turn = Measurement { conditions, waiting_seconds: waiting_seconds.into(), ..Measurement::default() };
        turn.set_runs(vec![seconds]);
        turn
    };
    assert_eq!(speed_ratio(&turn(2.0, &[1.0]), &turn(1.0, &[0.0])), 1.0);
    assert_eq!(speed_ratio(&turn(2.0, &[1.0]), &turn(1.0, &[])), 0.5);
}

//! What identifies a render, so that it can be resumed, merged from parts, or replayed.

use crate::develop::window;
use crate::error::{Failure, Result};
use crate::passes::Tally;
use std::path::{Path, PathBuf};
use whitecap_film::Sums;
use whitecap_film::checkpoint::{self, Job, Progress};
use whitecap_scene::{LoadOptions, Loaded};

/// The flags that make a sample of a pixel come out as it does in this render. A switch has no value.
fn flags(scene: &Loaded, options: &LoadOptions) -> Vec<(&'static str, String)> {
    let view = &scene.view;
    let mut flags = vec![
        ("--seed", view.sampler.seed.to_string()),
        ("--resolution", format!("{}x{}", view.film.resolution.x, view.film.resolution.y)),
        ("--maxdepth", view.integrator.max_depth.to_string()),
    ];
    flags.extend(options.displacement_edge_scale.map(|scale| ("--displacement-edge-scale", scale.to_string())));
    let switches = [
        ("--exact-layers", options.exact_layers),
        ("--disable-pixel-jitter", !view.sampler.pixel_jitter),
        ("--disable-wavelength-jitter", !view.sampler.wavelength_jitter),
        ("--disable-texture-filtering", !view.integrator.texture_filtering),
    ];
    flags.extend(switches.into_iter().filter(|&(_, on)| on).map(|(name, _)| (name, String::new())));
    flags
}

/// The number of samples is left out, so that a finished render can be resumed with more.
pub fn identify(scene: &Loaded, options: &LoadOptions) -> Job {
    let entry = |(name, value): (&str, String)| {
        (format!("setting {name}"), if value.is_empty() { "set".into() } else { value })
    };
    let files = ("hash of the scene's files".into(), format!("{:016x}", scene.hash));
    Job(flags(scene, options).into_iter().map(entry).chain([files]).collect())
}

/// The command that takes one sample again, on the CPU.
pub fn replay_command(files: &[PathBuf], scene: &Loaded, options: &LoadOptions, [x, y, sample]: [u32; 3]) -> String {
    let mut words =
        vec![format!("whitecap --cpu --debugstart {x},{y},{sample} --spp {}", scene.view.sampler.samples_per_pixel)];
    words.extend(flags(scene, options).iter().map(|(name, value)| format!("{name} {value}").trim_end().into()));
    words.extend(files.iter().map(|file| format!("'{}'", file.display().to_string().replace('\'', r"'\''"))));
    words.join(" ")
}

pub fn save_checkpoint(path: &Path, job: &Job, scene: &Loaded, tally: &Tally, sums: &Sums) -> Result<()> {
    let progress = Progress {
        job: job.clone(),
        window: window(&scene.view.film).to_string(),
        samples: tally.samples.clone(),
        render_seconds: tally.seconds,
        dropped_samples: tally.report.dropped_samples,
    };
    Ok(checkpoint::write(path, &progress, &sums.values)?)
}

/// Reads a checkpoint of this job, whose samples must start at `first_sample`.
pub fn load_checkpoint(path: &Path, job: &Job, scene: &Loaded, first_sample: u32) -> Result<(Tally, Vec<f64>)> {
    let (saved, sums) = checkpoint::read(path)?;
    let (film, window) = (&scene.view.film, window(&scene.view.film));
    let difference = if let Some(difference) = job.difference(&saved.job) {
        difference
    } else if saved.window != window.to_string() {
        format!("the pixels are {window}, not {}", saved.window)
    } else if saved.samples.start != first_sample || saved.samples.end < first_sample {
        format!("the first sample is {first_sample}, not {}", saved.samples.start)
    } else if sums.len() != window.pixel_count() * Sums::values_per_pixel(film.buckets as usize) {
        "the film has other channels".into()
    } else {
        let mut tally = Tally { samples: saved.samples, seconds: saved.render_seconds, ..Tally::default() };
        tally.report.dropped_samples = saved.dropped_samples;
        return Ok((tally, sums));
    };
    Err(Failure::Usage(format!(
        "cannot resume from {}, since the render has changed: {difference}. Undo the change, or leave out --resume to start again",
        path.display()
    )))
}

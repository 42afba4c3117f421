//! The figures that `--stats` and `check` print.

use super::terminal::{print_json, print_row};
use crate::passes::Tally;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::Duration;
use whitecap_scene::{Counts, Loaded};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Figures by name.
pub type Table = BTreeMap<&'static str, u64>;

pub fn scene_counts(counts: Counts) -> Table {
    let Counts { triangles, other_shapes, vertices, instances, materials, textures, lights, media } = counts;
    let names = ["triangles", "other_shapes", "vertices", "instances", "materials", "textures", "lights", "media"];
    let counts = [triangles, other_shapes, vertices, instances, materials, textures, lights, media];
    names.into_iter().zip(counts.map(|count| count as u64)).collect()
}

pub fn total_by_kind(sizes: impl IntoIterator<Item = (&'static str, u64)>) -> Table {
    let mut totals = Table::new();
    sizes
        .into_iter()
        .filter(|&(_, bytes)| bytes > 0)
        .for_each(|(kind, bytes)| *totals.entry(kind).or_default() += bytes);
    totals
}

pub fn print_counts(counts: &Table) {
    counts.iter().for_each(|(name, &count)| print_row(&name.replace('_', " "), HumanCount(count)));
}

pub fn print_memory(title: &str, bytes: &Table) {
    print_row(title, HumanBytes(bytes.values().sum()));
    bytes.iter().for_each(|(kind, &bytes)| print_row(&format!("  {kind}"), HumanBytes(bytes)));
}

#[derive(Serialize)]
pub struct Stats {
    version: &'static str,
    backend: String,
    width: u32,
    height: u32,
    samples_per_pixel: u32,
    samples_per_second: f64,
    load_seconds: f64,
    first_sample_seconds: f64,
    render_seconds: f64,
    total_seconds: f64,
    /// Like the rays, these leave out whatever came before a resumed render.
    passes: u32,
    closest_hit_rays: u64,
    shadow_rays: u64,
    dropped_samples: u64,
    stage_seconds: BTreeMap<String, f64>,
    scene: Table,
    gpu_bytes: Table,
}

impl Stats {
    /// `times` are from the program's start: to the end of loading, to the first sample, and to now.
    pub fn new(
        scene: &Loaded,
        backend: String,
        tally: &Tally,
        gpu_bytes: Vec<(&'static str, u64)>,
        times: [Duration; 3],
    ) -> Self {
        let [load_seconds, first_sample_seconds, total_seconds] = times.map(|time| time.as_secs_f64());
        let (film, report) = (&scene.view.film, &tally.report);
        Self {
            version: env!("CARGO_PKG_VERSION"),
            backend,
            width: film.size.x,
            height: film.size.y,
            samples_per_pixel: tally.samples_per_pixel(),
            samples_per_second: f64::from(film.pixel_count()) * f64::from(tally.samples_per_pixel()) / tally.seconds,
            load_seconds,
            first_sample_seconds,
            render_seconds: tally.seconds,
            total_seconds,
            passes: tally.passes,
            closest_hit_rays: report.closest_hit_rays,
            shadow_rays: report.shadow_rays,
            dropped_samples: report.dropped_samples,
            stage_seconds: report.stage_times.iter().map(|(stage, time)| (stage.clone(), time.as_secs_f64())).collect(),
            scene: scene_counts(scene.counts),
            gpu_bytes: total_by_kind(gpu_bytes),
        }
    }

    pub fn summary(&self) -> String {
        let rate = self.samples_per_second / 1e6;
        format!("{} spp in {:.2} s, {rate:.2} Msamples/s", self.samples_per_pixel, self.render_seconds)
    }

    pub fn print(&self, format: Format) {
        if let Format::Json = format {
            return print_json(self);
        }
        let print_time = |name: &str, seconds: f64| print_row(name, format_args!("{seconds:.3} s"));
        print_row("back end", &self.backend);
        print_row("image", format_args!("{}x{}, {}", self.width, self.height, self.summary()));
        print_time("scene loaded after", self.load_seconds);
        print_time("first sample after", self.first_sample_seconds);
        print_time("rendering", self.render_seconds);
        self.stage_seconds.iter().for_each(|(stage, &seconds)| print_time(&format!("  {stage}"), seconds));
        print_time("finished after", self.total_seconds);
        print_row("passes", self.passes);
        print_row("closest-hit rays", HumanCount(self.closest_hit_rays));
        print_row("shadow rays", HumanCount(self.shadow_rays));
        print_row("samples left out", HumanCount(self.dropped_samples));
        print_counts(&self.scene);
        if !self.gpu_bytes.is_empty() {
            print_memory("GPU memory", &self.gpu_bytes);
        }
    }
}

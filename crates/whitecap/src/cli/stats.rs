//! The figures that `--stats` and `check` print.

use super::program_share::ProgramShare;
use super::terminal::{print_json, print_row};
use crate::{Image, NoiseProgress, Renderer};
use indicatif::{HumanBytes, HumanCount};
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::time::Duration;
use whitecap_scene::Counts;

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

/// Writes stages that have been renamed under the name that earlier versions wrote, too.
pub fn with_former_stage_names<S: Serializer>(seconds: &BTreeMap<String, f64>, out: S) -> Result<S::Ok, S::Error> {
    const FORMER_NAMES: [(&str, &str); 3] =
        [("intersect_subsurface", "resurface"), ("sample_medium", "fly"), ("shade_ambient_occlusion", "survey")];
    let mut all = seconds.clone();
    all.extend(FORMER_NAMES.iter().filter_map(|&(name, former)| Some((former.into(), *seconds.get(name)?))));
    all.serialize(out)
}

#[derive(Serialize)]
pub struct Stats {
    version: &'static str,
    backend: String,
    width: u32,
    height: u32,
    samples_per_pixel: u32,
    samples_per_second: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    noise: Option<NoiseProgress>,
    load_seconds: f64,
    first_sample_seconds: f64,
    render_seconds: f64,
    total_seconds: f64,
    /// Like the rays, these leave out whatever came before a resumed render.
    passes: u32,
    closest_hit_rays: u64,
    shadow_rays: u64,
    dropped_samples: u64,
    #[serde(serialize_with = "with_former_stage_names")]
    stage_seconds: BTreeMap<String, f64>,
    scene: Table,
    program_share: ProgramShare,
    gpu_bytes: Table,
}

/// Times since the program's start.
pub struct Milestones {
    pub loaded: Duration,
    pub first_sample: Duration,
    pub written: Duration,
}

impl Stats {
    pub fn new(renderer: &Renderer, image: &Image, milestones: Milestones) -> Self {
        let statistics = image.statistics();
        let samples = f64::from(image.width() * image.height()) * statistics.mean_samples_per_pixel();
        let stage_seconds = statistics.stage_times.iter().map(|(stage, time)| (stage.clone(), time.as_secs_f64()));
        Self {
            version: env!("CARGO_PKG_VERSION"),
            backend: renderer.description().into(),
            width: image.width(),
            height: image.height(),
            samples_per_pixel: image.samples_per_pixel(),
            samples_per_second: samples / statistics.render_time.as_secs_f64(),
            noise: statistics.noise,
            load_seconds: milestones.loaded.as_secs_f64(),
            first_sample_seconds: milestones.first_sample.as_secs_f64(),
            render_seconds: statistics.render_time.as_secs_f64(),
            total_seconds: milestones.written.as_secs_f64(),
            passes: statistics.passes,
            closest_hit_rays: statistics.closest_hit_rays,
            shadow_rays: statistics.shadow_rays,
            dropped_samples: statistics.dropped_samples,
            stage_seconds: stage_seconds.collect(),
            scene: scene_counts(renderer.scene().loaded.counts),
            program_share: ProgramShare::default(),
            gpu_bytes: statistics.gpu_bytes.clone(),
        }
    }

    /// Apart, since it may have to build a BVH.
    pub fn with_program_share(self, renderer: &Renderer) -> Self {
        let loaded = &renderer.scene().loaded;
        Self { program_share: ProgramShare::measure(&loaded.flat, &loaded.view), ..self }
    }

    pub fn summary(&self) -> String {
        let rate = self.samples_per_second / 1e6;
        let samples = match self.noise {
            Some(noise) => {
                format!("{noise}, with {:.0} spp on average and at most {}", noise.mean_samples, self.samples_per_pixel)
            }
            None => format!("{} spp", self.samples_per_pixel),
        };
        format!("{samples} in {:.2} s, {rate:.2} Msamples/s", self.render_seconds)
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
        let [primitives, tests] = [self.program_share.primitives, self.program_share.tests].map(|share| 100.0 * share);
        print_row("left to OptiX programs", format_args!("{primitives:.1}% of primitives, {tests:.1}% of tests"));
        if !self.gpu_bytes.is_empty() {
            print_memory("GPU memory", &self.gpu_bytes);
        }
    }
}

//! What a benchmark records.
//!
//! These types are the JSON that people keep. A new field must be optional, and none may change its name or meaning.

use super::speed::Comparison;
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use whitecap_film::compare::noise::Noise;

pub const FORMAT: u32 = 1;
pub const CLEAN_NOISE: f64 = 0.02;
/// Fewer say nothing about the noise.
pub const FEWEST_RUNS: usize = 3;
/// A normal distribution's standard deviation over its median absolute deviation.
const DEVIATION_SCALE: f64 = 1.4826;

#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    pub version: String,
    pub driver: Option<String>,
    /// Of the process, over all the scenes.
    pub peak_host_bytes: Option<u64>,
    pub scenes: Vec<Measurement>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    #[serde(flatten)]
    pub conditions: Conditions,
    pub samples_per_second: Rate,
    pub rays_per_second: Rate,
    pub run_seconds: Vec<f64>,
    /// On the CPU, the part of each run for which other work kept the average thread waiting. Only Linux tells.
    #[serde(default)]
    pub waiting_seconds: Vec<f64>,
    /// After one run. None if the image has no noise.
    pub image_noise: Option<Noise>,
    /// To bring that to `CLEAN_NOISE`, if it fell with the root of the samples.
    pub seconds_to_clean: Option<f64>,
    pub load_seconds: f64,
    /// For the acceleration structure, and for the copy to a GPU.
    pub build_seconds: f64,
    /// For compiling and allocating, before the first sample.
    pub start_seconds: f64,
    #[serde(serialize_with = "crate::cli::stats::with_former_stage_names")]
    pub stage_seconds: BTreeMap<String, f64>,
    /// From an edit until the next render can start, by what is edited.
    #[serde(default)]
    pub edit_seconds: BTreeMap<String, f64>,
    pub gpu_bytes: Option<u64>,
    pub comparison: Option<Comparison>,
}

/// What two measurements must share to be compared. The version and the driver are what a comparison is about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions {
    pub backend: String,
    pub tracer: Option<String>,
    pub device: String,
    pub threads: Option<usize>,
    pub width: u32,
    pub height: u32,
    pub samples_per_pixel: u32,
    pub max_depth: u32,
    /// None where the scene is path traced as it asks, which is all that older results have.
    pub integrator: Option<String>,
    pub scene_hash: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Rate {
    pub median: f64,
    /// The standard deviation as a share of the median, estimated so that one disturbed run does not count.
    pub spread: f64,
}

impl Results {
    pub fn parse(text: &str) -> Result<Self, String> {
        let foreign = |cause| format!("it is not what `whitecap bench --json` prints ({cause})");
        let value: Value = serde_json::from_str(text).map_err(foreign)?;
        if let Some(format) = value["format"].as_u64().filter(|&format| format != u64::from(FORMAT)) {
            return Err(format!("its format is {format}, and this version of Whitecap reads {FORMAT}"));
        }
        serde_json::from_value(value).map_err(foreign)
    }

    pub fn joined(mut self, later: Self) -> Self {
        self.peak_host_bytes = self.peak_host_bytes.max(later.peak_host_bytes);
        self.scenes.extend(later.scenes);
        self
    }

    pub fn scene(&self, name: &str) -> Option<&Measurement> {
        self.scenes.iter().find(|scene| scene.name == name)
    }
}

impl Conditions {
    /// In one run.
    pub fn samples(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height) * u64::from(self.samples_per_pixel)
    }
}

impl Measurement {
    /// The median rate if no thread had been kept waiting. None on a GPU, and from a version that does not say.
    pub fn undisturbed_rate(&self) -> Option<f64> {
        let seconds =
            Vec::from_iter(self.run_seconds.iter().zip(&self.waiting_seconds).map(|(run, waiting)| run - waiting));
        let is_known = !seconds.is_empty() && seconds.iter().all(|&seconds| seconds > 0.0);
        is_known.then(|| Rate::of(self.conditions.samples(), &seconds).median)
    }

    /// Replaces the runs, and all that follows from their times.
    pub fn set_runs(&mut self, run_seconds: Vec<f64>) {
        let samples = self.conditions.samples();
        let rays_per_sample = self.rays_per_second.median / self.samples_per_second.median;
        let rate = Rate::of(samples, &run_seconds);
        self.samples_per_second = rate;
        self.rays_per_second = Rate { median: rays_per_sample * rate.median, ..rate };
        self.seconds_to_clean =
            self.image_noise.map(|noise| (noise.level / CLEAN_NOISE).powi(2) * samples as f64 / rate.median);
        self.run_seconds = run_seconds;
    }

    /// The failure names every difference.
    pub fn check_alike(&self, now: &Conditions) -> Result<()> {
        let [before, now] = [&self.conditions, now].map(|conditions| json!(conditions));
        let differing = now.as_object().into_iter().flatten().filter(|&(name, value)| before[name] != *value);
        let differences: Vec<_> =
            differing.map(|(name, value)| format!("{name} was {} and is {value}", before[name])).collect();
        if differences.is_empty() {
            return Ok(());
        }
        Err(Error::usage(format!("the runs of {} are not alike: {}", self.name, differences.join("; "))))
    }
}

impl Rate {
    /// Of doing `count` things in each of at least one run.
    pub fn of(count: u64, run_seconds: &[f64]) -> Self {
        let rates = run_seconds.iter().map(|seconds| seconds.max(1e-9).recip());
        let middle = median(rates.clone());
        let deviation = median(rates.map(|rate| (rate - middle).abs()));
        Self { median: count as f64 * middle, spread: DEVIATION_SCALE * deviation / middle }
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Every later version must read this.
    pub const FIRST_FORMAT: &str = r#"{
        "format": 1, "version": "0.1.0", "driver": "580", "peak_host_bytes": 1048576,
        "scenes": [{
            "name": "a|b", "backend": "gpu", "tracer": "cuda", "device": "Card", "threads": null,
            "width": 40, "height": 30, "samples_per_pixel": 64, "max_depth": 8, "scene_hash": "00ff",
            "samples_per_second": {"median": 2e6, "spread": 0.01}, "rays_per_second": {"median": 9e6, "spread": 0.01},
            "run_seconds": [1, 1, 1], "load_seconds": 0.5, "build_seconds": 0.25, "start_seconds": 0.125,
            "stage_seconds": {"shade": 0.25, "trace": 0.75}, "gpu_bytes": 2048, "comparison": null
        }]
    }"#;

    #[test]
    fn one_disturbed_run_moves_neither_median_nor_spread() {
        for slowest in [1.0 / 8.0, 100.0] {
            let rate = Rate::of(3, &[1.0 / 9.0, slowest, 1.0 / 10.0, 1.0 / 11.0, 1.0 / 12.0]);
            assert!((rate.median - 30.0).abs() < 1e-9 && (rate.spread - 0.14826).abs() < 1e-9, "{rate:?}");
        }
        assert_eq!(Rate::of(1, &[1.0, 0.5]).median, 1.5);
        assert_eq!(Rate::of(1, &[2.0]).spread, 0.0);
    }

    #[test]
    fn unlike_runs_are_refused_by_name() {
        let earlier = &Results::parse(FIRST_FORMAT).unwrap().scenes[0];
        earlier.check_alike(&earlier.conditions).unwrap();
        let now = Conditions { tracer: Some("optix".into()), max_depth: 5, ..earlier.conditions.clone() };
        let message = earlier.check_alike(&now).unwrap_err().to_string();
        assert!(message.contains("max_depth was 8 and is 5") && message.contains("tracer was \"cuda\""), "{message}");
    }

    #[test]
    fn added_fields_are_passed_over_and_other_formats_refused() {
        let with = |text| Results::parse(&FIRST_FORMAT.replace(r#""format": 1"#, text));
        with(r#""format": 1, "later": true"#).unwrap();
        assert!(with(r#""format": 2"#).unwrap_err().contains("format is 2"));
        assert!(Results::parse("[]").unwrap_err().contains("bench --json"));
    }
}

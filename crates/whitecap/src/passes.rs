//! One image in the making: a range of samples, taken in passes that are sized by time.

use crate::engine::Engine;
use crate::error::Result;
use crate::layers;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};
use whitecap_film::Sums;
use whitecap_film::adaptive::{Adaptive, NoiseProgress};
use whitecap_shading::view::View;
use whitecap_wavefront::backend::{BackendError, Pass, PassReport};
use whitecap_wavefront::curriculum::Curriculum;

/// Long enough to hide a pass's start and tail, and short enough to report progress and to stop promptly.
const PASS_SECONDS: f64 = 0.25;
/// The camera samples in a first pass, which has no rate to go by.
const FIRST_PASS_PER_MULTIPROCESSOR: u32 = 1 << 19;
const FIRST_CPU_PASS: u32 = 16 << 10;
/// Under a time limit, it is this many times smaller, so as not to overrun a short one.
const FIRST_PASS_CAUTION: u32 = 4;
/// A very short pass gives a poor estimate of the rate.
const MOST_GROWTH: f64 = 16.0;

/// What a render has done so far. Passes, rays and stages leave out whatever came before a checkpoint.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The sample indices that every pixel has, unless it has stopped at a noise level.
    pub samples: Range<u32>,
    /// How far it is from its [noise level](crate::Settings::noise), if it has one.
    pub noise: Option<NoiseProgress>,
    /// From the start of the first pass to the end of the last.
    pub render_time: Duration,
    /// How many passes took the samples.
    pub passes: u32,
    /// Rays that looked for the nearest surface.
    pub closest_hit_rays: u64,
    /// Rays that tested whether a light is seen.
    pub shadow_rays: u64,
    /// Samples that were not finite, and were left out.
    pub dropped_samples: u64,
    /// The pixel's x and y, and the sample index, of one of those.
    pub dropped_example: Option<[u32; 3]>,
    /// By the stage's name, under [`Settings::time_stages`](crate::Settings::time_stages).
    pub stage_times: BTreeMap<String, Duration>,
    /// The bytes held on the GPU, by what they hold.
    pub gpu_bytes: BTreeMap<&'static str, u64>,
}

impl Statistics {
    pub(crate) fn starting_at(sample: u32) -> Self {
        Self { samples: sample..sample, ..Self::default() }
    }

    /// Over the pixels, which differ only in a render to a noise level.
    pub fn mean_samples_per_pixel(&self) -> f64 {
        self.noise.map_or(self.samples_per_pixel().into(), |noise| noise.mean_samples)
    }

    /// The most samples that a pixel has.
    pub fn samples_per_pixel(&self) -> u32 {
        self.samples.end - self.samples.start
    }

    fn add(&mut self, time: Duration, report: PassReport) {
        self.render_time = self.render_time.saturating_add(time);
        self.closest_hit_rays += report.closest_hit_rays;
        self.shadow_rays += report.shadow_rays;
        self.dropped_samples += report.dropped_samples;
        self.dropped_example = self.dropped_example.or(report.dropped_example);
        for (stage, time) in report.stage_times {
            *self.stage_times.entry(stage).or_default() += time;
        }
    }
}

#[derive(Clone, Copy)]
struct PassTiming {
    samples_per_pixel: u32,
    time: Duration,
}

pub(crate) struct Passes<'a> {
    pub engine: &'a mut Engine,
    view: View,
    /// The index after the last sample to take.
    end: u32,
    pub statistics: Statistics,
    /// The index after the last sample in the layers. A checkpoint holds none, so after one they have to catch up.
    layers_end: u32,
    curriculum: Curriculum,
    previous: Option<PassTiming>,
    last_end: Option<Instant>,
    pub adaptive: Option<Adaptive>,
}

impl<'a> Passes<'a> {
    pub fn begin(engine: &'a mut Engine, view: &View, samples: Range<u32>) -> Result<Self> {
        Self::resume(engine, view, Statistics::starting_at(samples.start), None, samples.end)
    }

    /// Goes on from the `sums` that `statistics` describe, up to the sample index `end`.
    pub fn resume(
        engine: &'a mut Engine,
        view: &View,
        mut statistics: Statistics,
        sums: Option<&[f64]>,
        end: u32,
    ) -> Result<Self> {
        engine.begin(view, sums)?;
        statistics.gpu_bytes = engine.backend.device_memory().into_iter().collect();
        Ok(Self {
            engine,
            view: *view,
            end,
            layers_end: statistics.samples.start,
            statistics,
            curriculum: Curriculum::new(view),
            previous: None,
            last_end: None,
            adaptive: None,
        })
    }

    /// From here on, pixels stop at a noise level.
    pub fn adapt(&mut self, adaptive: Adaptive) {
        self.end = self.end.min(adaptive.end());
        self.statistics.noise = Some(adaptive.progress(self.statistics.samples.end));
        self.adaptive = Some(adaptive);
    }

    pub fn remaining(&self) -> u32 {
        self.end.saturating_sub(self.statistics.samples.end)
    }

    /// The samples that the layers lack for a picture that ends at the sample index `end`.
    fn missing_from_layers(&self, end: u32) -> u32 {
        let first = self.statistics.samples.start;
        let enough = self.adaptive.as_ref().map_or(u32::MAX, Adaptive::fewest_samples);
        let needed = layers::samples_needed(self.view.integrator.layers, end - first, enough);
        (first + needed).saturating_sub(self.layers_end)
    }

    /// Whether the picture and the layers have all their samples.
    pub fn is_complete(&self) -> bool {
        self.work_left() == 0
    }

    fn work_left(&self) -> u32 {
        self.remaining().max(self.missing_from_layers(self.statistics.samples.end))
    }

    /// The samples a pixel that suit the next pass, going by the last one's rate. It is one at least.
    pub fn next_size(&self, time_left: Option<Duration>) -> u32 {
        let first = match &self.engine.device.gpu {
            Some(gpu) => gpu.card().multiprocessors * FIRST_PASS_PER_MULTIPROCESSOR,
            None => FIRST_CPU_PASS,
        };
        let first = if time_left.is_some() { first / FIRST_PASS_CAUTION } else { first };
        let count = match self.previous {
            Some(PassTiming { samples_per_pixel, time }) => {
                paced(samples_per_pixel, time.as_secs_f64(), self.work_left(), time_left)
            }
            None => first / (self.view.film.pixel_count() + self.view.light_paths()),
        };
        count.max(1)
    }

    /// Adds `count` samples to every pixel of the picture and of the layers, or as many as each lacks.
    pub fn take(&mut self, count: u32) -> Result<()> {
        let end = self.statistics.samples.end.saturating_add(count);
        self.advance(count)?;
        while self.statistics.samples.end < end.min(self.end) {
            self.advance(end - self.statistics.samples.end)?;
        }
        Ok(())
    }

    /// The same, but it stops where other pixels go on or the guide has a lesson due. In that case, the next calls spend
    /// their work on the lesson.
    pub fn advance(&mut self, count: u32) -> Result<()> {
        let first = self.statistics.samples.end;
        let before_lesson = self.curriculum.next_due().saturating_sub(first);
        if before_lesson == 0 && self.remaining() > 0 {
            return self.study(u64::from(count) * u64::from(self.view.film.pixel_count()));
        }
        let picture = self.samples_from(first, count.min(self.remaining()).min(before_lesson));
        let layers = self.samples_from(self.layers_end, count.min(self.missing_from_layers(picture.end)));
        self.run(Pass { picture, layers })
    }

    fn study(&mut self, paths: u64) -> Result<()> {
        let start = Instant::now();
        let report = self.curriculum.study(self.engine.backend.as_mut(), paths);
        let report = report.map_err(|cause| self.engine.failure(cause))?;
        self.account(start, report);
        Ok(())
    }

    /// Counts the work, and the time since the last work ended or else since `start`.
    fn account(&mut self, start: Instant, report: PassReport) {
        let now = Instant::now();
        let time = now - self.last_end.replace(now).unwrap_or(start);
        self.statistics.add(time.saturating_sub(report.compile_time), report);
    }

    /// Up to `count` sample indices that the same pixels take.
    fn samples_from(&self, first: u32, count: u32) -> Range<u32> {
        let stop = self.adaptive.as_ref().map_or(u32::MAX, |adaptive| adaptive.next_stop(first));
        first..stop.min(first + count)
    }

    fn render(&mut self, pass: &Pass) -> Result<PassReport, BackendError> {
        let backend = &mut self.engine.backend;
        let Some(adaptive) = &mut self.adaptive else { return backend.pass(pass) };
        let mut report = PassReport::default();
        for run in pass.runs() {
            let only_if = |wanted: bool| if wanted { run.samples.clone() } else { 0..0 };
            backend.choose_pixels(&adaptive.pixels_taking(run.samples.start))?;
            report.add(&backend.pass(&Pass { picture: only_if(run.to_picture), layers: only_if(run.to_layers) })?);
        }
        if !pass.picture.is_empty() {
            if Adaptive::is_due(pass.picture.end) {
                adaptive.update(
                    &Sums { values: backend.sums()?, buckets: self.view.film.buckets as usize },
                    pass.picture.end,
                );
                self.end = self.end.min(adaptive.end());
            }
            self.statistics.noise = Some(adaptive.progress(pass.picture.end));
        }
        Ok(report)
    }

    fn run(&mut self, pass: Pass) -> Result<()> {
        let samples_per_pixel = pass.picture.len().max(pass.layers.len()) as u32;
        if samples_per_pixel == 0 {
            return Ok(());
        }
        let start = Instant::now();
        let report = self.render(&pass).map_err(|cause| self.engine.failure(cause))?;
        let time = start.elapsed();
        log::debug!("samples {}:{} took {time:.1?}", pass.picture.start, pass.picture.end);
        self.account(start, report);
        self.statistics.samples.end += pass.picture.len() as u32;
        self.statistics.passes += 1;
        self.layers_end = pass.layers.end;
        self.previous = Some(PassTiming { samples_per_pixel, time });
        Ok(())
    }

    /// Keeps a pause since the last pass out of the render's time.
    #[cfg(feature = "cli")]
    pub fn leave_out(&mut self, pause: Duration) {
        self.last_end = self.last_end.map(|end| end + pause);
    }

    /// Gives the layers a sample if they have none, as after a checkpoint that no pass has followed.
    pub fn start_layers(&mut self) -> Result<()> {
        let samples = self.statistics.samples.clone();
        if self.layers_end > samples.start {
            return Ok(());
        }
        let layers = samples.start..samples.start + self.missing_from_layers(samples.end).min(1);
        self.run(Pass { picture: samples.end..samples.end, layers })
    }

    /// A GPU has to copy its film, so call this only when an image is needed.
    pub fn sums(&self) -> Result<Sums<'_>> {
        let values = self.engine.backend.sums().map_err(|cause| self.engine.failure(cause))?;
        Ok(Sums { values, buckets: self.view.film.buckets as usize })
    }

    pub fn layer_sums(&self) -> Result<Cow<'_, [f64]>> {
        self.engine.backend.layer_sums().map_err(|cause| self.engine.failure(cause))
    }
}

/// The samples a pixel for the pass after one that took `count` in `seconds`.
fn paced(count: u32, seconds: f64, remaining: u32, time_left: Option<Duration>) -> u32 {
    let fitting = |time: f64| f64::from(count) * (time / seconds.max(1e-9)).min(MOST_GROWTH);
    // A small remainder joins this pass, rather than paying for one of its own.
    let wanted = if fitting(1.5 * PASS_SECONDS) >= remaining.into() { remaining } else { fitting(PASS_SECONDS) as u32 };
    time_left.map_or(wanted, |time| wanted.min(fitting(time.as_secs_f64()).ceil() as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_approach_their_time() {
        assert_eq!(paced(10, 0.125, 1000, None), 20);
        assert_eq!(paced(10, 0.125, 28, None), 28);
        assert_eq!(paced(10, 0.0, 1000, None), 160);
        assert_eq!(paced(10, 0.125, 1000, Some(Duration::from_micros(62_500))), 5);
    }
}

//! One image in the making: a range of samples, taken in passes that are sized by time.

use crate::engine::Engine;
use crate::error::Result;
use std::ops::Range;
use std::time::{Duration, Instant};
use whitecap_film::Sums;
use whitecap_shading::view::View;
use whitecap_wavefront::backend::PassReport;

/// Long enough to hide a pass's start and tail, and short enough to report progress and to stop promptly.
const PASS_SECONDS: f64 = 0.25;
/// The camera samples in a first pass, which has no rate to go by.
const FIRST_GPU_PASS: u32 = 32 << 20;
const FIRST_CPU_PASS: u32 = 16 << 10;
/// A very short pass gives a poor estimate of the rate.
const MOST_GROWTH: f64 = 16.0;

/// What the passes so far add up to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// The sample indices that every pixel has.
    pub samples: Range<u32>,
    /// From the start of the first pass to the end of the last.
    pub seconds: f64,
    pub passes: u32,
    pub report: PassReport,
}

impl Tally {
    pub fn starting_at(sample: u32) -> Self {
        Self { samples: sample..sample, ..Self::default() }
    }

    pub fn samples_per_pixel(&self) -> u32 {
        self.samples.end - self.samples.start
    }
}

/// Bounds on the next pass. It takes one sample a pixel at least, whatever they say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Budget {
    pub time: Option<Duration>,
    /// Exactly this many samples a pixel, in place of a pass sized by time.
    pub samples: Option<u32>,
}

pub(crate) struct Passes<'a> {
    pub engine: &'a mut Engine,
    view: View,
    end: u32,
    pub tally: Tally,
    /// The end of the previous pass, its samples a pixel and its seconds.
    previous: Option<(Instant, u32, f64)>,
}

impl<'a> Passes<'a> {
    pub fn begin(engine: &'a mut Engine, view: &View, samples: Range<u32>) -> Result<Self> {
        Self::resume(engine, view, Tally::starting_at(samples.start), None, samples.end)
    }

    /// Goes on from the `sums` that `tally` describes, up to the sample index `end`.
    pub fn resume(engine: &'a mut Engine, view: &View, tally: Tally, sums: Option<&[f64]>, end: u32) -> Result<Self> {
        engine.begin(view, sums)?;
        Ok(Self { engine, view: *view, end, tally, previous: None })
    }

    pub fn remaining(&self) -> u32 {
        self.end.saturating_sub(self.tally.samples.end)
    }

    pub fn step(&mut self, budget: Budget) -> Result<()> {
        let first = if self.engine.device.is_some() { FIRST_GPU_PASS } else { FIRST_CPU_PASS };
        let count = budget.samples.unwrap_or_else(|| match self.previous {
            Some((_, count, seconds)) => paced(count, seconds, self.remaining(), budget.time),
            None => first / self.view.film.pixel_count(),
        });
        let count = count.max(1).min(self.remaining());
        let (from, start) = (self.tally.samples.end, Instant::now());
        let report = self.engine.backend.pass(from..from + count).map_err(|cause| self.engine.failure(cause))?;
        let end = Instant::now();
        log::debug!("samples {from}:{} took {:.1?}", from + count, end - start);
        self.tally.report.add(&report);
        self.tally.passes += 1;
        self.tally.samples.end += count;
        self.tally.seconds += (end - self.previous.map_or(start, |(previous_end, ..)| previous_end)).as_secs_f64();
        self.previous = Some((end, count, (end - start).as_secs_f64()));
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Sums> {
        while self.remaining() > 0 {
            self.step(Budget::default())?;
        }
        self.sums()
    }

    /// Copies the film from the device, so call it only when an image is needed.
    pub fn sums(&mut self) -> Result<Sums> {
        let values = self.engine.backend.sums().map_err(|cause| self.engine.failure(cause))?;
        Ok(Sums { values, buckets: self.view.film.buckets as usize })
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

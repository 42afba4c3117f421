//! Rendering to a noise level: how many samples each pixel takes.
//!
//! A pixel's noise is the standard error of its colour, relative to the colour plus `BLACK`. It is estimated whenever
//! the sample index reaches a power of two, from the film's sums alone, so the choice depends on no pass or clock.
//!
//! The samples' variance overstates the error of Sobol points. The change in a pixel's mean since it had half its
//! samples measures the true error (Dammertz et al. 2010), but too roughly for one pixel. So the variance is scaled by
//! the ratio of the two over a neighbourhood. A pixel that has missed a rare bright path takes its neighbours' variance.

use crate::Sums;
use crate::image::{map_pixels, surroundings};
use glam::{UVec2, Vec3};
use rayon::prelude::*;
use std::fmt;

/// As in pbrt's mean relative squared error.
const BLACK: f32 = 0.01;
/// Of a neighbourhood, in pixels.
const RADIUS: usize = 3;
/// The sample index at which means are first kept. The first estimate is at twice this.
const FIRST_MEANS: u32 = 8;
/// Between two powers of two, pixels stop at this many sample indices.
const STOPS_PER_DOUBLING: u32 = 4;
const UNDECIDED: u32 = u32::MAX;

pub struct Adaptive {
    level: f32,
    size: UVec2,
    pixels: Vec<Pixel>,
}

#[derive(Clone, Copy)]
struct Pixel {
    /// At the last power of two.
    earlier_mean: Vec3,
    /// The squared noise times the number of samples.
    variance: f32,
    /// The index after its last sample.
    end: u32,
}

/// Two measures of a pixel's squared noise, each times its number of samples.
#[derive(Clone, Copy)]
struct Measures {
    from_variance: f32,
    /// Only for a pixel that has doubled its samples.
    from_change: Option<f32>,
}

/// How far a render is from its noise level.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct NoiseProgress {
    /// The level that was asked for.
    pub level: f32,
    /// The root mean square of the pixels' estimated noise, from the sixteenth sample on.
    pub reached: Option<f32>,
    /// Of the pixels, those that have reached the level.
    pub share_done: f32,
    /// The samples that a pixel has, on average.
    pub mean_samples: f64,
}

impl fmt::Display for NoiseProgress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(reached) = self.reached {
            write!(f, "noise {reached:.4}, ")?;
        }
        write!(f, "{}% of the pixels at {}", (1000.0 * self.share_done).floor() / 10.0, self.level)
    }
}

impl Adaptive {
    pub fn new(level: f32, size: UVec2) -> Self {
        let fresh = Pixel { earlier_mean: Vec3::ZERO, variance: 0.0, end: UNDECIDED };
        Self { level, size, pixels: vec![fresh; size.element_product() as usize] }
    }

    /// The state, for a checkpoint.
    pub fn values(&self) -> Vec<f64> {
        let values = |&Pixel { earlier_mean: Vec3 { x, y, z }, variance, end }| {
            [x.into(), y.into(), z.into(), variance.into(), end.into()]
        };
        self.pixels.iter().flat_map(values).collect()
    }

    /// Takes what `values` gave off the end of a checkpoint's.
    pub fn restore_from_end(&mut self, values: &mut Vec<f64>) {
        let values = values.split_off(values.len().saturating_sub(5 * self.pixels.len()));
        for (pixel, &[x, y, z, variance, end]) in self.pixels.iter_mut().zip(values.as_chunks().0) {
            *pixel = Pixel {
                earlier_mean: Vec3::new(x as f32, y as f32, z as f32),
                variance: variance as f32,
                end: end as u32,
            };
        }
    }

    /// Every pixel takes this many samples. The lower the level, the rarer the paths that must not be missed.
    pub fn fewest_samples(&self) -> u32 {
        ((2.0 / self.level).clamp(32.0, 4096.0) as u32).next_power_of_two()
    }

    /// The first sample index after `index` at which pixels may stop, or `update` has work to do.
    pub fn next_stop(&self, index: u32) -> u32 {
        if index < self.fewest_samples() {
            return (index + 1).next_power_of_two().max(FIRST_MEANS);
        }
        let step = (1 << index.ilog2()) / STOPS_PER_DOUBLING;
        (index / step + 1).saturating_mul(step)
    }

    /// The index after the last sample that any pixel is known to need, or more.
    pub fn end(&self) -> u32 {
        self.pixels.par_iter().map(|pixel| pixel.end).max().unwrap_or(0)
    }

    /// The numbers of the pixels that take the sample `index`.
    pub fn pixels_taking(&self, index: u32) -> Vec<u32> {
        (0..self.pixels.len() as u32)
            .into_par_iter()
            .filter(|&number| self.pixels[number as usize].end > index)
            .collect()
    }

    /// Whether `update` must be called once the samples before `index` are taken.
    pub fn is_due(index: u32) -> bool {
        index >= FIRST_MEANS && index.is_power_of_two()
    }

    /// Estimates the noise of the pixels that are still going, and fixes the end of those that need under twice `taken`.
    pub fn update(&mut self, sums: &Sums, taken: u32) {
        let means = sums.means();
        let measures = self.measures(&means, &sums.variances(), taken);
        self.pixels = map_pixels(self.size, |x, y| {
            let number = y * self.size.x as usize + x;
            let mut pixel = self.pixels[number];
            if pixel.end == UNDECIDED && taken > FIRST_MEANS {
                let around = surroundings(self.size, x, y, RADIUS).map(|number| measures[number]);
                pixel.variance = estimate(measures[number], around);
                pixel.end = self.end_for(pixel.variance, taken);
            }
            Pixel { earlier_mean: means[number], ..pixel }
        });
    }

    fn measures(&self, means: &[Vec3], variances: &[Vec3], taken: u32) -> Vec<Measures> {
        let measure = |((pixel, &mean), &variance): ((&Pixel, &Vec3), &Vec3)| {
            let scale = (mean.abs() + BLACK).recip();
            let change = (mean - pixel.earlier_mean) * scale;
            Measures {
                from_variance: (variance * scale * scale).element_sum() / 3.0,
                from_change: (pixel.end >= taken).then_some(change.length_squared() / 3.0 * taken as f32),
            }
        };
        self.pixels.par_iter().zip(means).zip(variances).map(measure).collect()
    }

    fn end_for(&self, variance: f32, taken: u32) -> u32 {
        let needed = (variance / (self.level * self.level)).ceil();
        // A pixel that needs the whole next doubling is judged again after it.
        if taken < self.fewest_samples() || needed > taken as f32 * (2.0 - 1.0 / STOPS_PER_DOUBLING as f32) {
            return UNDECIDED;
        }
        (needed as u32).max(taken).next_multiple_of(taken / STOPS_PER_DOUBLING)
    }

    /// Once the samples before the index `taken` are taken.
    pub fn progress(&self, taken: u32) -> NoiseProgress {
        let mut squared_noise = 0.0;
        let mut done = 0.0;
        let mut samples = 0.0;
        for pixel in &self.pixels {
            let count = pixel.end.min(taken);
            squared_noise += f64::from(pixel.variance / count as f32);
            done += f64::from(pixel.end <= taken);
            samples += f64::from(count);
        }
        let pixels = self.pixels.len() as f64;
        NoiseProgress {
            level: self.level,
            reached: (taken >= 2 * FIRST_MEANS).then_some((squared_noise / pixels).sqrt() as f32),
            share_done: (done / pixels) as f32,
            mean_samples: samples / pixels,
        }
    }
}

/// A pixel's squared noise times its number of samples.
fn estimate(own: Measures, neighbourhood: impl Iterator<Item = Measures>) -> f32 {
    let mut count = 0.0;
    let mut variance = 0.0;
    let mut predicted = 0.0;
    let mut observed = 0.0;
    for neighbour in neighbourhood {
        count += 1.0;
        variance += neighbour.from_variance;
        if let Some(change) = neighbour.from_change {
            predicted += neighbour.from_variance;
            observed += change;
        }
    }
    let stratification = if observed < predicted { observed / predicted } else { 1.0 };
    stratification * own.from_variance.max(variance / count)
}

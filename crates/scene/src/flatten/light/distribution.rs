//! Builds the tables that sample a sky's texels.

use crate::flatten::tables::{FLOATS, LIGHT_INDICES, Tables};
use glam::Vec4;
use rayon::prelude::*;
use std::f64::consts::PI;
use whitecap_shading::light::distribution::{Distribution, GUIDE_LEN};
use whitecap_shading::light::picture::Picture;

/// The first three are `InfiniteLight`'s.
#[derive(Clone, Copy, Default)]
pub(super) struct Sampling {
    pub threshold: f32,
    pub density: f32,
    pub distribution: Distribution,
    /// Of the texels' scales over the threshold.
    pub mean_excess: f32,
}

pub(super) fn build(picture: Picture, tables: &mut Tables) -> Sampling {
    let size = picture.width as usize;
    let texels = &tables.flat.vectors[picture.start as usize..][..size * size];
    // Row by row, so that the sum does not depend on the threads.
    let row_sum = |row: &[Vec4]| row.iter().map(|texel| f64::from(texel.w)).sum::<f64>();
    let row_sums: Vec<f64> = texels.par_chunks(size).map(row_sum).collect();
    let mean = row_sums.iter().sum::<f64>() / texels.len() as f64;
    let threshold = mean as f32;
    let excess = |texel: &Vec4| f64::from((texel.w - threshold).max(0.0));
    let mut lines: Vec<Line> = texels.par_chunks(size).map(|row| Line::new(row.iter().map(excess))).collect();
    lines.push(Line::new(lines.iter().map(|line| line.total)));

    let mean_excess = lines[size].total / texels.len() as f64;
    // A sky that is uniform up to rounding is left to BSDF sampling.
    if mean_excess <= 1e-4 * mean {
        return Sampling { threshold, ..Sampling::default() };
    }
    let sum = |index: usize| lines[index / (size + 1)].sums[index % (size + 1)];
    let sums = tables.store_in_parallel(FLOATS, (0..lines.len() * (size + 1)).into_par_iter().map(sum)).start;
    let guides = lines.iter().flat_map(|line| line.guide.iter().copied()).collect::<Vec<_>>();
    Sampling {
        threshold,
        density: (1.0 / (4.0 * PI * mean_excess)) as f32,
        distribution: Distribution { sums, guides: tables.store(LIGHT_INDICES, guides).start },
        mean_excess: mean_excess as f32,
    }
}

struct Line {
    total: f64,
    sums: Vec<f32>,
    guide: Vec<u32>,
}

impl Line {
    fn new(weights: impl Iterator<Item = f64> + Clone) -> Self {
        let total: f64 = weights.clone().sum();
        let running = weights.scan(0.0, |sum, weight| {
            *sum += weight;
            Some(if total > 0.0 { (*sum / total) as f32 } else { 1.0 })
        });
        let sums: Vec<f32> = std::iter::once(0.0).chain(running).collect();
        let entry = |part: u32| {
            let [low, high] = [part, part + 1].map(|end| end as f32 / GUIDE_LEN as f32);
            let first = sums.partition_point(|&sum| sum <= low) - 1;
            let last = sums.partition_point(|&sum| sum < high) - 1;
            (last << 16 | first) as u32
        };
        Self { total, guide: (0..GUIDE_LEN).map(entry).collect(), sums }
    }
}

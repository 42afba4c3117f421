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
    let texels = picture.start as usize..picture.start as usize + size * size;
    let mean = row_sums(&tables.flat.vectors[texels.clone()], size, |texel| texel.w.into()).iter().sum::<f64>()
        / texels.len() as f64;
    let threshold = mean as f32;
    let excess = |texel: &Vec4| f64::from((texel.w - threshold).max(0.0));
    let row_totals = row_sums(&tables.flat.vectors[texels.clone()], size, excess);
    let total: f64 = row_totals.iter().sum();
    let mean_excess = total / texels.len() as f64;
    // A sky that is uniform up to rounding is left to BSDF sampling.
    if mean_excess <= 1e-4 * mean {
        return Sampling { threshold, ..Sampling::default() };
    }

    // A line for each row, and one that chooses among the rows.
    let sums = tables.store_in_parallel(FLOATS, rayon::iter::repeat_n(0.0, (size + 1) * (size + 1)));
    let lines = &mut tables.flat.floats[sums.start as usize..sums.range().end as usize];
    let (row_lines, last_line) = lines.split_at_mut(size * (size + 1));
    let rows = (row_lines.par_chunks_mut(size + 1), tables.flat.vectors[texels].par_chunks(size), &row_totals);
    rows.into_par_iter().for_each(|(line, row, &total)| accumulate(line, row.iter().map(excess), total));
    accumulate(last_line, row_totals.into_iter(), total);
    let guides: Vec<u32> = lines.par_chunks(size + 1).flat_map_iter(guide).collect();
    Sampling {
        threshold,
        density: (1.0 / (4.0 * PI * mean_excess)) as f32,
        distribution: Distribution { sums: sums.start, guides: tables.store(LIGHT_INDICES, guides).start },
        mean_excess: mean_excess as f32,
    }
}

/// Each row is summed in order, so that nothing depends on the threads.
fn row_sums(texels: &[Vec4], size: usize, term: impl Fn(&Vec4) -> f64 + Sync) -> Vec<f64> {
    texels.par_chunks(size).map(|row| row.iter().map(&term).sum()).collect()
}

/// Follows the line's zero with the running sums of the `weights`, as shares of their `total`.
fn accumulate(line: &mut [f32], weights: impl Iterator<Item = f64>, total: f64) {
    let mut sum = 0.0;
    for (share, weight) in line[1..].iter_mut().zip(weights) {
        sum += weight;
        *share = if total > 0.0 { (sum / total) as f32 } else { 1.0 };
    }
}

/// For each equal part of the unit interval, the first and the last entry of the line that it meets.
fn guide(line: &[f32]) -> impl Iterator<Item = u32> {
    (0..GUIDE_LEN).map(|part| {
        let [low, high] = [part, part + 1].map(|end| end as f32 / GUIDE_LEN as f32);
        let first = line.partition_point(|&sum| sum <= low) - 1;
        let last = line.partition_point(|&sum| sum < high) - 1;
        (last << 16 | first) as u32
    })
}

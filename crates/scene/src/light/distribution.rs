//! Builds the tables that sample a sky's texels.

use glam::Vec4;
use rayon::prelude::*;
use std::f64::consts::PI;
use whitecap_shading::light::InfiniteLight;
use whitecap_shading::light::distribution::{Distribution, GUIDE_LEN};
use whitecap_shading::scene::FlatScene;

/// Sets the light's threshold, density and distribution, and returns the mean excess of its texels' scales.
pub(super) fn build(flat: &mut FlatScene, light: &mut InfiniteLight) -> f32 {
    let size = light.picture.width as usize;
    let texels = &flat.vectors[light.picture.start as usize..][..size * size];
    let mean = texels.iter().map(|texel| f64::from(texel.w)).sum::<f64>() / texels.len() as f64;
    light.threshold = mean as f32;
    let excess = |texel: &Vec4| f64::from((texel.w - light.threshold).max(0.0));
    let mut lines: Vec<Line> = texels.par_chunks(size).map(|row| Line::new(row.iter().map(excess))).collect();
    lines.push(Line::new(lines.iter().map(|line| line.total)));

    let mean_excess = lines[size].total / texels.len() as f64;
    // A sky that is uniform up to rounding is left to BSDF sampling.
    if mean_excess <= 1e-4 * mean {
        return 0.0;
    }
    light.density = (1.0 / (4.0 * PI * mean_excess)) as f32;
    light.distribution = Distribution { sums: flat.floats.len() as u32, guides: flat.light_indices.len() as u32 };
    for line in lines {
        flat.floats.extend(line.sums);
        flat.light_indices.extend(line.guide);
    }
    mean_excess as f32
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
            let (first, last) =
                (sums.partition_point(|&sum| sum <= low) - 1, sums.partition_point(|&sum| sum < high) - 1);
            (last << 16 | first) as u32
        };
        Self { total, guide: (0..GUIDE_LEN).map(entry).collect(), sums }
    }
}

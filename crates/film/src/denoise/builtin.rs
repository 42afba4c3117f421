//! A denoiser with no dependency: an edge-avoiding à-trous wavelet filter (Dammertz et al. 2010) whose colour weights
//! follow the variance, which is filtered along with the image (Schied et al. 2017).

use super::Noisy;
use crate::image::{map_pixels, neighbourhood};
use glam::{UVec2, Vec3};

/// Each doubles the distance between taps.
const LEVELS: usize = 4;
const KERNEL: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
/// The differences at which a neighbour's weight falls to 1/e: in standard deviations, in albedo and in normal.
const COLOUR_WIDTH: f32 = 2.0;
const ALBEDO_WIDTH: f32 = 0.3;
const NORMAL_WIDTH: f32 = 0.35;
/// Added to the albedo before dividing by it, so that a black surface's highlights are not amplified.
const ALBEDO_FLOOR: f32 = 0.1;

pub fn denoise(noisy: &Noisy) -> Vec<Vec3> {
    let Noisy { size, colours, .. } = noisy;
    let (width, height) = (size.x as usize, size.y as usize);
    let flat = vec![Vec3::ONE; colours.len()];
    let (albedos, normals) = noisy.guides.as_ref().map_or((&flat, &flat), |guides| (&guides.albedos, &guides.normals));

    // Only the lighting is filtered, which keeps textures sharp.
    let texture = |index: usize| albedos[index] + ALBEDO_FLOOR;
    let mut lighting: Vec<_> = (0..colours.len()).map(|index| colours[index] / texture(index)).collect();
    let mut variances = match &noisy.variances {
        Some(variances) => (0..colours.len()).map(|index| variances[index] / texture(index).powf(2.0)).collect(),
        None => spatial_variances(*size, &lighting),
    };

    for step in (0..LEVELS).map(|level| 1 << level) {
        // A pixel's own estimate is itself noisy.
        let steady = box_mean(*size, &variances);
        let filtered = map_pixels(*size, |x, y| {
            let centre = y * width + x;
            let taps = |at: usize, length: usize| {
                let tap = move |(i, weight): (usize, f32)| {
                    Some(((at + i * step).checked_sub(2 * step).filter(|&at| at < length)?, weight))
                };
                (0usize..).zip(KERNEL).filter_map(tap)
            };
            let (mut sum, mut variance, mut total) = (Vec3::ZERO, Vec3::ZERO, 0.0);
            for (row, row_weight) in taps(y, height) {
                for (column, column_weight) in taps(x, width) {
                    let other = row * width + column;
                    let noise = (steady[centre] + steady[other]).element_sum() + 1e-20;
                    let distance = lighting[centre].distance_squared(lighting[other]) / (COLOUR_WIDTH.powi(2) * noise)
                        + albedos[centre].distance_squared(albedos[other]) / ALBEDO_WIDTH.powi(2)
                        + normals[centre].distance_squared(normals[other]) / NORMAL_WIDTH.powi(2);
                    let weight = row_weight * column_weight * (-distance).exp();
                    sum += weight * lighting[other];
                    variance += weight * weight * variances[other];
                    total += weight;
                }
            }
            (sum / total, variance / (total * total))
        });
        (lighting, variances) = filtered.into_iter().unzip();
    }
    (0..colours.len()).map(|index| lighting[index] * texture(index)).collect()
}

fn box_mean(size: UVec2, values: &[Vec3]) -> Vec<Vec3> {
    let (width, height) = (size.x as usize, size.y as usize);
    map_pixels(size, |x, y| {
        let (rows, columns) = (neighbourhood(y, 1, height), neighbourhood(x, 1, width));
        let count = rows.len() * columns.len();
        rows.flat_map(|row| &values[row * width..][columns.clone()]).sum::<Vec3>() / count as f32
    })
}

/// For an image that does not say how noisy it is: each pixel's departure from its neighbours.
fn spatial_variances(size: UVec2, values: &[Vec3]) -> Vec<Vec3> {
    values.iter().zip(box_mean(size, values)).map(|(value, mean)| (value - mean) * (value - mean)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::Measure;
    use crate::denoise::Guides;

    #[test]
    fn noise_goes_while_textures_and_shadows_stay() {
        let size = UVec2::new(48, 32);
        let albedos = map_pixels(size, |x, y| Vec3::splat(if (x / 3 + y / 3) % 2 == 0 { 0.2 } else { 0.8 }));
        let clean = map_pixels(size, |x, y| albedos[y * 48 + x] * if x < 20 { 0.1 } else { 1.0 });
        let uniform = |index: usize| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) as f32 / u64::MAX as f32;
        let colours: Vec<_> =
            clean.iter().enumerate().map(|(index, colour)| colour * (0.7 + 0.6 * uniform(index))).collect();
        let variances = Some(clean.iter().map(|colour| 0.03 * colour * colour).collect());
        let guides = Some(Guides { albedos, normals: vec![Vec3::Z; clean.len()] });
        let noisy = Noisy { size, colours, guides, variances };
        let error = |colours: &[Vec3]| Measure::RelativeSquared.mean(colours, &clean);
        assert!(error(&denoise(&noisy)) < error(&noisy.colours) / 5.0);
    }

    #[test]
    fn a_clean_pixel_is_left_alone() {
        let noisy = Noisy { size: UVec2::ONE, colours: vec![Vec3::X], guides: None, variances: None };
        assert!(denoise(&noisy)[0].abs_diff_eq(Vec3::X, 1e-6));
    }
}

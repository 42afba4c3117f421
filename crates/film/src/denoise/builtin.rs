//! A denoiser with no dependency: an edge-avoiding à-trous wavelet filter (Dammertz et al. 2010) whose colour weights
//! follow the variance, which is filtered along with the image (Schied et al. 2017).

use super::Noisy;
use crate::image::{map_pixels, surroundings};
use glam::{UVec2, Vec3};

/// Each doubles the distance between taps.
const LEVELS: usize = 4;
const KERNEL: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
/// The differences at which a neighbour's weight falls to 1/e: in standard deviations, and in the guides.
const COLOUR_WIDTH: f32 = 2.0;
const GUIDE_WIDTH: f32 = 0.4;
/// Added to the albedo before dividing by it, so that a black surface's highlights are not amplified.
const ALBEDO_FLOOR: f32 = 0.3;

#[derive(Clone, Copy, Default)]
struct Pixel {
    /// The colour over the albedo. Filtering only this keeps textures sharp.
    lighting: Vec3,
    /// Of the lighting, summed over its channels.
    variance: f32,
    /// Lighting taken from fireflies. It is spread by the guides alone, since colour weights would lose its energy.
    spill: Vec3,
}

pub fn denoise(noisy: &Noisy) -> Vec<Vec3> {
    let Noisy { size, colours, .. } = noisy;
    let flat = vec![Vec3::ONE; colours.len()];
    let (albedos, normals) = noisy.guides.as_ref().map_or((&flat, &flat), |guides| (&guides.albedos, &guides.normals));
    let texture = |index: usize| albedos[index] + ALBEDO_FLOOR;
    let lighting: Vec<_> = (0..colours.len()).map(|index| colours[index] / texture(index)).collect();

    let mut pixels = map_pixels(*size, |x, y| {
        let index = y * size.x as usize + x;
        let (own, neighbours) = (lighting[index], || surroundings(*size, x, y, 1).map(|index| lighting[index]));
        let variance = match &noisy.variances {
            Some(variances) => (variances[index] / (texture(index) * texture(index))).element_sum(),
            None => own.distance_squared(neighbours().sum::<Vec3>() / neighbours().count() as f32),
        };
        // A firefly comes from a few samples, and is brighter than all but one of its neighbours.
        let third_brightest = neighbours().map(Vec3::length).fold([0.0f32; 3], |[first, second, third], next| {
            [first.max(next), second.max(first.min(next)), third.max(second.min(next))]
        })[2];
        let is_firefly = own.length() > third_brightest && 4.0 * variance > own.length_squared();
        let kept = if is_firefly { third_brightest / own.length() } else { 1.0 };
        Pixel { lighting: kept * own, variance: kept * kept * variance, spill: (1.0 - kept) * own }
    });
    for level in 0..LEVELS {
        pixels = filter(*size, &pixels, albedos, normals, 1 << level);
    }
    pixels.iter().enumerate().map(|(index, pixel)| (pixel.lighting + pixel.spill) * texture(index)).collect()
}

fn filter(size: UVec2, pixels: &[Pixel], albedos: &[Vec3], normals: &[Vec3], step: usize) -> Vec<Pixel> {
    let (width, height) = (size.x as usize, size.y as usize);
    // A pixel that missed the rare bright paths underestimates its variance, so its neighbours raise it. Unlike their
    // mean, their median does not carry the variance of a lamp's edge into the dark pixels beside it.
    let steady = map_pixels(size, |x, y| {
        let (mut around, mut count) = ([0.0; 9], 0);
        for index in surroundings(size, x, y, 1) {
            (around[count], count) = (pixels[index].variance, count + 1);
        }
        let median = around[..count].select_nth_unstable_by(count / 2, f32::total_cmp).1;
        median.max(pixels[y * width + x].variance)
    });
    let taps = |at: usize, length: usize| {
        let position = move |i: usize| (at + i * step).checked_sub(2 * step).filter(|&at| at < length);
        KERNEL.into_iter().enumerate().filter_map(move |(i, weight)| Some((position(i)?, weight)))
    };
    map_pixels(size, |x, y| {
        let centre = y * width + x;
        let (mut sum, mut total, mut guided_total) = (Pixel::default(), 0.0, 0.0);
        for (row, row_weight) in taps(y, height) {
            for (column, column_weight) in taps(x, width) {
                let other = row * width + column;
                let apart =
                    albedos[centre].distance_squared(albedos[other]) + normals[centre].distance_squared(normals[other]);
                let guided = row_weight * column_weight * (-apart / GUIDE_WIDTH.powi(2)).exp();
                // A quiet pixel does not take on a noisy one, however uncertain that is (Rousselle et al. 2012).
                let noise = steady[centre] + steady[other].min(2.0 * steady[centre]) + 1e-20;
                let apart = pixels[centre].lighting.distance_squared(pixels[other].lighting);
                let weight = guided * (-apart / (COLOUR_WIDTH.powi(2) * noise)).exp();
                sum.lighting += weight * pixels[other].lighting;
                sum.variance += weight * weight * pixels[other].variance;
                sum.spill += guided * pixels[other].spill;
                (total, guided_total) = (total + weight, guided_total + guided);
            }
        }
        Pixel {
            lighting: sum.lighting / total,
            variance: sum.variance / (total * total),
            spill: sum.spill / guided_total,
        }
    })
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
    fn a_shadow_beside_a_noisy_edge_stays_dark() {
        // By rows, the colour and its deviation: a ceiling, a lamp's shadow on it, the lamp's edge and the lamp.
        let rows = [(0.1, 0.02), (0.1, 0.02), (0.1, 0.02), (0.003, 0.002), (1.7, 1.4), (17.0, 0.8), (17.0, 0.8)];
        let size = UVec2::new(16, 7);
        let colours = map_pixels(size, |_, y| Vec3::splat(rows[y].0));
        let variances = Some(map_pixels(size, |_, y| Vec3::splat(rows[y].1 * rows[y].1)));
        let shadow = denoise(&Noisy { size, colours, guides: None, variances })[3 * 16 + 8];
        assert!(shadow.x < 0.01, "{shadow}");
    }

    #[test]
    fn a_clean_pixel_is_left_alone() {
        let noisy = Noisy { size: UVec2::ONE, colours: vec![Vec3::X], guides: None, variances: None };
        assert!(denoise(&noisy)[0].abs_diff_eq(Vec3::X, 1e-6));
    }
}

//! The denoisers that run on the CPU, and what every denoiser is given.

pub mod builtin;
pub mod oidn;
mod transparent;

use crate::image::{lit_quantile, surroundings};
use crate::{Image, channels, display};
use glam::{UVec2, Vec3};
use rayon::prelude::*;

/// A render's colours, and whatever it has to guide a denoiser. All values are finite.
pub struct Noisy {
    pub size: UVec2,
    pub colours: Vec<Vec3>,
    pub guides: Option<Guides>,
    /// Of each pixel's mean.
    pub variances: Option<Vec<Vec3>>,
}

pub struct Guides {
    /// In [0, 1].
    pub albedos: Vec<Vec3>,
    /// In [-1, 1], and shorter than one where a pixel sees several surfaces or none.
    pub normals: Vec<Vec3>,
}

/// Squares of this stay finite.
const BRIGHTEST: f32 = 1e12;
/// Enough to tell how bright a picture is.
const QUANTILE_PIXELS: usize = 300_000;

/// The channels within a range, and black where they are not finite.
fn clamped(image: &Image, names: channels::Triple, least: f32, most: f32) -> Option<Vec<Vec3>> {
    let clamp = |value: Vec3| if value.is_finite() { value.map(|x| x.clamp(least, most)) } else { Vec3::ZERO };
    image.map_triple(names, clamp)
}

impl Guides {
    fn of(image: &Image, albedo: channels::Triple, normal: channels::Triple) -> Option<Self> {
        Some(Self { albedos: clamped(image, albedo, 0.0, 1.0)?, normals: clamped(image, normal, -1.0, 1.0)? })
    }
}

/// Fewer than four samples say too little about their variance.
fn variances_of_means(image: &Image) -> Option<Vec<Vec3>> {
    image.header.samples_per_pixel.filter(|&count| count >= 4)?;
    let variances = clamped(image, channels::VARIANCE, 0.0, BRIGHTEST * BRIGHTEST)?;
    Some(variances.into_par_iter().zip(image.sample_counts()?).map(|(variance, count)| variance / count).collect())
}

/// The indices of the pixels above `limit` that belong to a lamp. Unlike a firefly, a lamp has an inside.
fn find_lamps(size: UVec2, brightness: &[f32], limit: f32) -> Vec<usize> {
    let is_bright = |index: &usize| brightness[*index] > limit;
    let around = |index: usize, radius| surroundings(size, index % size.x as usize, index / size.x as usize, radius);
    let is_inside = |index: usize| around(index, 1).filter(is_bright).count() >= 5;
    (0..brightness.len()).into_par_iter().filter(is_bright).filter(|&index| around(index, 2).any(is_inside)).collect()
}

/// The image's colours after `denoise`, which may be run twice.
pub fn denoise_image<E>(image: &Image, denoise: impl FnMut(&Noisy) -> Result<Vec<Vec3>, E>) -> Result<Vec<Vec3>, E> {
    let Some(alphas) = display::transparency(image) else { return Noisy::of(image).denoise_around_lamps(denoise) };
    let in_range = |&alpha: &f32| if alpha > 0.0 { alpha.min(1.0) } else { 0.0 };
    transparent::denoise(Noisy::of(image), &Vec::from_iter(alphas.iter().map(in_range)), denoise)
}

impl Noisy {
    /// Without guides of its own, an image's first-hit layers serve, so a pbrt `gbuffer` file works too.
    pub fn of(image: &Image) -> Self {
        Self {
            size: image.window.size,
            colours: clamped(image, channels::COLOUR, -BRIGHTEST, BRIGHTEST).expect("an image has R, G and B"),
            guides: Guides::of(image, channels::GUIDE_ALBEDO, channels::GUIDE_NORMAL)
                .or_else(|| Guides::of(image, channels::ALBEDO, channels::SHADING_NORMAL)),
            variances: variances_of_means(image),
        }
    }

    /// Runs `denoise` so that lamps leave no halo, which every denoiser gives a source thousands of times as bright as
    /// its surroundings. The surroundings come from a second run, in which the lamps are dimmed.
    pub fn denoise_around_lamps<E>(
        mut self,
        mut denoise: impl FnMut(&Self) -> Result<Vec<Vec3>, E>,
    ) -> Result<Vec<Vec3>, E> {
        let mut colours = denoise(&self)?;
        let brightness: Vec<_> = self.colours.par_iter().map(|colour| colour.max_element()).collect();
        let spaced_out = brightness.iter().copied().step_by(1 + brightness.len() / QUANTILE_PIXELS);
        let limit = 8.0 * lit_quantile(spaced_out, 0.9).unwrap_or(0.0);
        let lamps = find_lamps(self.size, &brightness, limit);
        if lamps.is_empty() {
            return Ok(colours);
        }
        for &index in &lamps {
            if let Some(variances) = &mut self.variances {
                // The networks also misjudge a lamp's own brightness, which is known better than that.
                let margin = 2.0 * std::mem::take(&mut variances[index]).map(f32::sqrt);
                colours[index] = colours[index].clamp(self.colours[index] - margin, self.colours[index] + margin);
            }
            self.colours[index] *= limit / brightness[index];
        }
        let mut without_halos = denoise(&self)?;
        for index in lamps {
            without_halos[index] = colours[index];
        }
        Ok(without_halos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::map_pixels;

    #[test]
    fn a_lamp_keeps_its_brightness_and_leaves_no_halo() {
        let size = UVec2::splat(20);
        let colours = map_pixels(size, |x, y| Vec3::splat(if x.max(y) < 3 { 5000.0 } else { 1.0 }));
        let noisy = Noisy { size, colours, guides: None, variances: Some(vec![Vec3::ZERO; 400]) };
        let blur = |noisy: &Noisy| {
            Ok::<_, ()>(map_pixels(size, |x, y| {
                surroundings(size, x, y, 1).map(|index| noisy.colours[index] / 9.0).sum()
            }))
        };
        let denoised = noisy.denoise_around_lamps(blur).unwrap();
        assert!(denoised[2].x == 5000.0 && denoised[3].x < 3.0);
    }
}

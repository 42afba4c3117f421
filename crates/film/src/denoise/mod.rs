//! The denoisers that run on the CPU, and what every denoiser is given.

pub mod builtin;
pub mod oidn;

use crate::{Image, channels};
use glam::{UVec2, Vec3};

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

impl Noisy {
    /// Without guides of its own, an image's first-hit layers serve, so a pbrt `gbuffer` file works too.
    pub fn of(image: &Image) -> Self {
        let within = |names, least: f32, most: f32| {
            let tame = |value: Vec3| if value.is_finite() { value.map(|x| x.clamp(least, most)) } else { Vec3::ZERO };
            image.triple(names).map(|values| values.into_iter().map(tame).collect::<Vec<_>>())
        };
        let guides =
            |albedo, normal| Some(Guides { albedos: within(albedo, 0.0, 1.0)?, normals: within(normal, -1.0, 1.0)? });
        // Squares of these stay finite.
        const BRIGHTEST: f32 = 1e12;
        let count = image.header.samples_per_pixel.filter(|&count| count >= 4);
        let variances = count.zip(within(channels::VARIANCE, 0.0, BRIGHTEST * BRIGHTEST));
        Self {
            size: image.window.size,
            colours: within(channels::COLOUR, -BRIGHTEST, BRIGHTEST).expect("an image has R, G and B"),
            guides: guides(channels::GUIDE_ALBEDO, channels::GUIDE_NORMAL)
                .or_else(|| guides(channels::ALBEDO, channels::SHADING_NORMAL)),
            variances: variances.map(|(count, values)| values.into_iter().map(|value| value / count as f32).collect()),
        }
    }
}

//! Spectra, textures, and the values that may be either.

use super::TextureId;
use crate::assets::picture::{Encoding, TextureImage};
use crate::assets::ptex::Ptex;
use crate::colour::{ColourSpace, Dense};
use glam::{Vec2, Vec3};
use std::sync::Arc;
use whitecap_shading::image::Wrap;
use whitecap_shading::texture::lookup;
use whitecap_shading::texture::noise::Octaves;

#[derive(Clone)]
pub(crate) enum Spectrum {
    /// Whether it is a reflectance, a coefficient or a light depends on what reads it.
    Rgb(ColourSpace, Vec3),
    /// In kelvin.
    Blackbody(f32),
    /// Wavelength and value, by rising wavelength.
    Samples(Arc<[[f32; 2]]>),
    /// Built in, or from a file.
    Named(String, Arc<Dense>),
}

impl Spectrum {
    pub fn srgb(rgb: Vec3) -> Self {
        Self::Rgb(ColourSpace::Srgb, rgb)
    }
}

/// What a material or a texture reads. Where a spectrum is read, a number is the same at every wavelength.
#[derive(Clone)]
pub(crate) enum Input {
    Number(f32),
    Spectrum(Spectrum),
    Texture(TextureId),
}

#[derive(Clone)]
pub(crate) struct Texture {
    /// Otherwise its values are spectra.
    pub is_float: bool,
    pub kind: TextureKind,
}

#[derive(Clone)]
pub(crate) enum TextureKind {
    Constant(Input),
    Scale {
        texture: Input,
        factor: Input,
        /// A spectrum that takes the place of `factor`. Only pbrt-v3 can say so.
        tint: Option<Box<Input>>,
    },
    /// From the first input to the second, as `amount` goes from zero to one.
    Blend {
        inputs: [Input; 2],
        amount: Amount,
    },
    /// The corners at (s, t) = (0, 0), (1, 0), (0, 1) and (1, 1).
    Bilerp {
        corners: Box<[Input; 4]>,
        mapping: Mapping,
    },
    Image {
        image: ImageMap,
        mapping: Mapping,
    },
    Ptex(PtexMap),
    Fbm(Octaves),
    Wrinkled(Octaves),
    Windy,
    Marble {
        octaves: Octaves,
        variation: f32,
        scale: f32,
    },
}

impl TextureKind {
    pub fn inputs(&self) -> Vec<&Input> {
        match self {
            Self::Constant(value) => vec![value],
            Self::Scale { texture, factor, tint } => [texture, factor].into_iter().chain(tint.as_deref()).collect(),
            Self::Blend { inputs: [first, second], amount: Amount::Input(amount) } => vec![first, second, amount],
            Self::Blend { inputs, .. } => inputs.iter().collect(),
            Self::Bilerp { corners, .. } => corners.iter().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(crate) enum Amount {
    Input(Input),
    /// How squarely the surface faces this direction.
    Facing(Vec3),
    /// Without a mapping they are solid.
    Checks(Option<Mapping>),
    Dots(Mapping),
}

/// From a point on a surface to a flat texture's (s, t).
#[derive(Clone, Copy)]
pub(crate) enum Mapping {
    Uv { scale: Vec2, offset: Vec2 },
    Planar { axes: [Vec3; 2], offset: Vec2 },
    Spherical,
    Cylindrical,
}

#[derive(Clone)]
pub(crate) struct ImageMap {
    pub file: Arc<TextureImage>,
    pub wrap: Wrap,
    pub filter: lookup::Filter,
    pub max_anisotropy: f32,
    pub scale: f32,
    pub invert: bool,
}

#[derive(Clone)]
pub(crate) struct PtexMap {
    pub file: Arc<Ptex>,
    pub encoding: Encoding,
    pub scale: f32,
}

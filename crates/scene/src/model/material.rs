//! Materials.

use super::{Input, MaterialId, Spectrum};
use crate::assets::measured::Measurement;
use crate::assets::picture::TextureImage;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Material {
    pub kind: MaterialKind,
    /// Hair, interfaces and mixes have none.
    pub relief: Option<Relief>,
}

#[derive(Clone)]
pub(crate) enum Relief {
    /// A height that does not vary has no effect.
    Bump(Input),
    Normals(Arc<TextureImage>),
}

#[derive(Clone)]
pub(crate) enum MaterialKind {
    /// It only separates media.
    Interface,
    Diffuse {
        reflectance: Input,
    },
    DiffuseTransmission {
        reflectance: Input,
        transmittance: Input,
        scale: f32,
    },
    Conductor {
        metal: Metal,
        roughness: Roughness,
    },
    Dielectric {
        eta: RefractiveIndex,
        roughness: Roughness,
    },
    ThinDielectric {
        eta: RefractiveIndex,
    },
    CoatedDiffuse {
        coat: Box<Coat>,
        reflectance: Input,
    },
    CoatedConductor {
        coat: Box<Coat>,
        metal: Metal,
        roughness: Roughness,
    },
    Hair(Box<Hair>),
    Measured(Arc<Measurement>),
    Subsurface(Box<Subsurface>),
    /// `amount` is the chance of the second.
    Mix {
        inputs: [MaterialId; 2],
        amount: Input,
    },
}

#[derive(Clone)]
pub(crate) struct Roughness {
    pub u: Input,
    pub v: Input,
    /// Otherwise the values are the microfacets' alpha.
    pub remap: bool,
}

#[derive(Clone)]
pub(crate) enum RefractiveIndex {
    Constant(f32),
    Dispersive(Spectrum),
}

impl RefractiveIndex {
    /// Indices beyond this range overflow in Fresnel's equations.
    pub fn check(eta: f32) -> Result<(), &'static str> {
        if (1e-3..=1e3).contains(&eta) { Ok(()) } else { Err("an index of refraction must be from 0.001 to 1000") }
    }
}

#[derive(Clone)]
pub(crate) enum Metal {
    Reflectance(Input),
    Complex { eta: Input, k: Input },
}

/// A dielectric boundary over a layer that may scatter.
#[derive(Clone)]
pub(crate) struct Coat {
    pub eta: RefractiveIndex,
    pub roughness: Roughness,
    pub thickness: Input,
    pub albedo: Input,
    pub g: Input,
    /// The most steps of a random walk through it, and the walks for each value.
    pub max_depth: u32,
    pub walks: u32,
}

#[derive(Clone)]
pub(crate) struct Hair {
    pub pigment: Pigment,
    pub eta: Input,
    pub longitudinal_roughness: Input,
    pub azimuthal_roughness: Input,
    /// Of its scales, in degrees.
    pub tilt: Input,
}

#[derive(Clone)]
pub(crate) enum Pigment {
    Absorption(Input),
    Reflectance(Input),
    Melanin { eumelanin: Input, pheomelanin: Input },
}

#[derive(Clone)]
pub(crate) struct Subsurface {
    pub interior: Interior,
    pub g: f32,
    pub eta: f32,
    pub scale: f32,
    pub roughness: Roughness,
}

#[derive(Clone)]
pub(crate) enum Interior {
    Coefficients { absorption: Input, scattering: Input },
    Reflectance { reflectance: Input, mean_free_path: Input },
}

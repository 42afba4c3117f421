//! Participating media.

use super::Spectrum;
use crate::assets::voxels::Voxels;
use glam::{UVec3, Vec3};
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Medium {
    pub kind: MediumKind,
    /// The mean cosine of its phase function.
    pub g: f32,
    /// Multiplies both coefficients.
    pub scale: f32,
    /// Whether its transform starts at the camera's position, as pbrt has it for a medium that comes before the camera.
    pub follows_camera: bool,
}

#[derive(Clone)]
pub(crate) enum MediumKind {
    Homogeneous {
        coefficients: Coefficients,
        emission: Option<Spectrum>,
        emission_scale: f32,
    },
    Grid {
        coefficients: Coefficients,
        lattice: Lattice,
        density: Numbers,
        emission: Option<Spectrum>,
        emission_scale: Option<Numbers>,
        /// It takes the place of `emission`.
        temperature: Option<Numbers>,
        kelvins: Kelvins,
    },
    /// Three numbers for each voxel. It has at least one of the two coefficients.
    RgbGrid {
        lattice: Lattice,
        absorption: Option<Numbers>,
        scattering: Option<Numbers>,
        emission: Option<Numbers>,
        emission_scale: f32,
    },
    Cloud {
        coefficients: Coefficients,
        corners: [Vec3; 2],
        density: f32,
        wispiness: f32,
        frequency: f32,
    },
    Sparse {
        coefficients: Coefficients,
        grids: Arc<SparseGrids>,
        emission_scale: f32,
        kelvins: Kelvins,
    },
}

/// At a density of one.
#[derive(Clone)]
pub(crate) struct Coefficients {
    pub absorption: Spectrum,
    pub scattering: Spectrum,
}

/// The values of a lattice, with x varying fastest.
pub(crate) type Numbers = Arc<Vec<f32>>;

/// A box cut into voxels.
#[derive(Clone, Copy)]
pub(crate) struct Lattice {
    pub corners: [Vec3; 2],
    pub counts: UVec3,
}

/// A temperature grid's value means `(value - offset) × scale` kelvin.
#[derive(Clone, Copy)]
pub(crate) struct Kelvins {
    pub offset: f32,
    pub scale: f32,
}

/// The two grids that a medium takes from a NanoVDB file.
pub(crate) struct SparseGrids {
    pub density: Voxels<f32>,
    pub temperature: Option<Voxels<f32>>,
}

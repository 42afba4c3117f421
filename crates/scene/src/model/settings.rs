//! The film, the pixel filter and the integrator.

use crate::film::Output;
use glam::Vec2;

#[derive(Clone)]
pub(crate) struct Film {
    pub output: Output,
    /// This and the two windows are checked only once the overrides are known.
    pub resolution: [i64; 2],
    /// x0, x1, y0 and y1, as fractions of the frame.
    pub crop_window: Option<[f32; 4]>,
    pub pixel_bounds: Option<[i32; 4]>,
    /// Of a spectral film; otherwise zero.
    pub buckets: u32,
    /// In nanometres.
    pub bucket_range: [f32; 2],
    /// The name of a built-in one.
    pub sensor: String,
    /// In kelvin.
    pub white_balance: Option<f32>,
    pub iso: f32,
    pub exposure: Exposure,
    pub max_component: f32,
}

/// What multiplies a film's ISO.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exposure {
    /// The shutter's time, and the share of the light that a lens lets through.
    Physical,
    /// One, as in pbrt-v3. Behind a lens, it holds in the middle of the frame.
    Unit,
}

pub(crate) struct Filter {
    pub profile: FilterProfile,
    pub radius: Vec2,
}

#[derive(Clone, Copy)]
pub(crate) enum FilterProfile {
    Box,
    Triangle,
    Gaussian { sigma: f32 },
    Mitchell { b: f32, c: f32 },
    Sinc { tau: f32 },
}

/// How light is followed through a scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntegratorKind {
    /// Path tracing without media and subsurface scattering.
    Path,
    /// Path tracing with them.
    VolPath,
    /// Bidirectional path tracing, which also serves pbrt's `mlt` and `lightpath`.
    Bdpt,
    /// Photon mapping, without media.
    Sppm,
    /// How much of the sky each surface sees.
    AmbientOcclusion,
}

impl IntegratorKind {
    /// As pbrt's `Integrator` directive has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::VolPath => "volpath",
            Self::Bdpt => "bdpt",
            Self::Sppm => "sppm",
            Self::AmbientOcclusion => "ambientocclusion",
        }
    }

    /// Whether pbrt's integrator of this name renders media and subsurface scattering.
    pub(crate) fn renders_volumes(self) -> bool {
        matches!(self, Self::VolPath | Self::Bdpt)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Integrator {
    pub kind: IntegratorKind,
    /// Whether the scene asks for one that we lack, for which `kind` stands in.
    pub is_substitute: bool,
    pub volumes: bool,
    pub max_depth: u32,
    pub regularize: bool,
    pub texture_filtering: bool,
    /// See `Overrides::guide`. pbrt has no such parameter.
    pub guide: Option<bool>,
    /// How far ambient occlusion looks.
    pub occlusion_distance: f32,
    /// Of `Sppm`'s first iteration, in world units.
    pub photon_radius: Option<f32>,
    pub photons_per_iteration: Option<u32>,
}

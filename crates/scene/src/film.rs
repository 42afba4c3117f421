//! The `Film` directive.

use crate::{Loader, Params, Result};
use glam::Vec2;
use whitecap_shading::view::Film;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Rgb,
    GBuffer,
    Spectral,
}

/// What the scene says about the image file.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub filename: String,
    pub kind: Kind,
    pub save_fp16: bool,
    /// Of red, green, blue and white.
    pub chromaticities: [Vec2; 4],
    /// Otherwise in camera space.
    pub gbuffer_in_world_space: bool,
    /// Of the sensor, in metres.
    pub diagonal: f32,
}

/// Applies the options' resolution, crop window, pixel bounds and `quick`. The shutter is open for `exposure_time`.
pub(crate) fn create(loader: &mut Loader, params: &Params, exposure_time: f32) -> Result<(Film, Output)> {
    todo!()
}

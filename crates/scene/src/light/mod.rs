//! The `LightSource` and `AreaLightSource` directives. They set their own bits in the scene's features.

use crate::{Loader, Params, Result};
use glam::DMat4;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct State {}

/// All geometry is in place, and the scene's bounds are known.
pub(crate) fn create(loader: &mut Loader, params: &Params, render_from_light: DMat4) -> Result<()> {
    todo!()
}

/// Makes one light for each of `primitives`, which are all those of `geometry`, and sets its `first_light` (and
/// `NEEDS_DERIVATIVES`, if emission reads them). One directive's `params` may come with many geometries.
pub(crate) fn create_area(loader: &mut Loader, params: &Params, geometry: u32, primitives: Range<u32>) -> Result<()> {
    todo!()
}

/// The last step of a load without errors. `integrator` holds `lightsampler`.
pub(crate) fn finish(loader: &mut Loader, integrator: &Params) -> Result<()> {
    todo!()
}

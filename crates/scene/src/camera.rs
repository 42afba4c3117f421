//! The `Camera` directive.

use crate::film::Output;
use crate::{Loader, Params, Result};
use glam::DMat4;
use whitecap_shading::camera::Camera;
use whitecap_shading::view::Film;

/// The camera, and `ndc_from_camera` if it is a projection. It moves if the two transforms, which hold at `times` and
/// can be inverted, differ. The caller sets its medium.
pub(crate) fn create(
    loader: &mut Loader,
    params: &Params,
    render_from_camera: [DMat4; 2],
    times: [f32; 2],
    film: &Film,
    output: &Output,
) -> Result<(Camera, Option<DMat4>)> {
    todo!()
}

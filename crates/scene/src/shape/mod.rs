//! The shapes that are not triangles, and the refinement of meshes.

mod curve;
mod displacement;
mod patch;
mod quadric;
mod subdivision;
#[cfg(test)]
mod tests;

use crate::{Loader, Params, Result};
pub(crate) use displacement::displace;
use glam::{DMat3, DMat4};
pub(crate) use patch::{patch, split_flat_patches};
pub(crate) use subdivision::subdivide;
use whitecap_shading::shape::Geometry;

/// Appends a `sphere`, `disk`, `cylinder` or `curve` to the scene's shapes, as any number of them, and returns their
/// `Geometry` flags. The transform can be inverted. `reversed` is the state of `ReverseOrientation`.
pub(crate) fn create(
    loader: &mut Loader,
    params: &Params,
    render_from_object: DMat4,
    reversed: bool,
    emits: bool,
) -> Result<u32> {
    match &*params.kind {
        "curve" => curve::create(loader, params, render_from_object)?,
        _ => quadric::create(loader, params, render_from_object)?,
    }
    // In pbrt a mirroring turns these shapes inside out for a ray that hits them, but not for the light they cast.
    let inside_out = render_from_object.determinant() < 0.0 && !emits;
    Ok(if reversed != inside_out { Geometry::FLIPPED } else { 0 })
}

/// The factor by which a transform scales every length, if there is one.
fn uniform_scale(transform: DMat4) -> Option<f32> {
    let linear = DMat3::from_mat4(transform);
    let scale = linear.determinant().abs().cbrt();
    (linear.transpose() * linear / scale.powi(2)).abs_diff_eq(DMat3::IDENTITY, 4e-6).then_some(scale as f32)
}

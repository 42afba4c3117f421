//! The shapes that are not triangles, and the refinement of meshes.

use crate::mesh::Mesh;
use crate::{Loader, Params, Result};
use glam::DMat4;
use whitecap_shading::shape::{Shape, Vertex};

/// Appends a `sphere`, `disk`, `cylinder` or `curve` to the scene's shapes, as any number of them, and returns their
/// `Geometry` flags. The transform can be inverted. `reversed` is the state of `ReverseOrientation`.
pub(crate) fn create(loader: &mut Loader, params: &Params, render_from_object: DMat4, reversed: bool) -> Result<u32> {
    todo!()
}

/// The bilinear patch on four of the scene's `vertices`, in the order of `Mesh::patches`, unless it has no area. Its
/// geometry has the same flags as a triangle mesh's.
pub(crate) fn patch(vertices: &[Vertex], corners: [u32; 4]) -> Option<Shape> {
    todo!()
}

/// Applies a `loopsubdiv`'s levels to its control mesh, which has only positions and triangles.
pub(crate) fn subdivide(params: &Params, control: Mesh) -> Result<Mesh> {
    todo!()
}

/// Applies a `plymesh`'s `displacement`, which is given. All textures are defined by now.
pub(crate) fn displace(loader: &mut Loader, params: &Params, mesh: Mesh, render_from_object: DMat4) -> Result<Mesh> {
    todo!()
}

//! Meshes on their way into the scene.

use crate::{Loader, Params, Result, limits};
use glam::{DMat3, DMat4, Vec2, Vec3};
use rayon::prelude::*;
use whitecap_shading::shape::{Geometry, Vertex};

/// In object space. Each attribute is empty or has one entry per position, and every index is in range.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Mesh {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub triangles: Vec<[u32; 3]>,
    /// Bilinear patches, by their corners at (u, v) = (0, 0), (1, 0), (0, 1) and (1, 1).
    pub patches: Vec<[u32; 4]>,
}

/// In the space of its prototype, with no triangle that lacks area.
pub(crate) struct PlacedMesh {
    pub vertices: Vec<Vertex>,
    pub tangents: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub patches: Vec<[u32; 4]>,
    /// Of its `Geometry`.
    pub flags: u32,
}

/// A `trianglemesh` or a `bilinearmesh`.
pub(crate) fn from_params(loader: &mut Loader, params: &Params) -> Result<Mesh> {
    // These serve Ptex, and the sampling of emitters.
    params.ignore(&["faceIndices", "emissionfilename"]);
    let mut mesh = control_mesh(loader, params)?;
    let count = mesh.positions.len();
    mesh.normals = per_vertex(loader, params, "N", params.vec3s("N"), count);
    mesh.uvs = per_vertex(loader, params, "uv", params.vec2s("uv"), count);
    if params.kind == "trianglemesh" {
        mesh.tangents = per_vertex(loader, params, "S", params.vec3s("S"), count);
    }
    Ok(mesh)
}

/// Only the positions and the faces.
pub(crate) fn control_mesh(loader: &mut Loader, params: &Params) -> Result<Mesh> {
    let mut mesh = Mesh { positions: params.vec3s("P"), ..Mesh::default() };
    let is_given = params.peek("P").is_some_and(|param| param.floats().len() == 3 * mesh.positions.len());
    params.require(is_given, "P", "the positions are needed, as \"point3 P\"")?;
    match &*params.kind {
        "bilinearmesh" => mesh.patches = faces(loader, params, mesh.positions.len())?,
        _ => mesh.triangles = faces(loader, params, mesh.positions.len())?,
    }
    Ok(mesh)
}

fn faces<const N: usize>(loader: &mut Loader, params: &Params, vertices: usize) -> Result<Vec<[u32; N]>> {
    let indices = params.integers("indices");
    if indices.is_empty() && vertices == N {
        return Ok(vec![std::array::from_fn(|corner| corner as u32)]);
    }
    params.require(!indices.is_empty() || vertices == 0, "indices", "the faces are needed, as \"integer indices\"")?;
    if let Some(index) = indices.iter().find(|&&index| index < 0 || index as usize >= vertices) {
        return Err(params.error("indices", format!("index {index} is out of range: \"P\" has {vertices} points")));
    }
    let (faces, excess) = indices.as_chunks::<N>();
    if !excess.is_empty() {
        loader.warn(params, "indices", format!("a face takes {N}, so the last {} are ignored", excess.len()));
    }
    Ok(faces.iter().map(|face| face.map(i32::cast_unsigned)).collect())
}

fn per_vertex<T>(loader: &mut Loader, params: &Params, name: &str, values: Vec<T>, vertices: usize) -> Vec<T> {
    if values.is_empty() || values.len() == vertices {
        return values;
    }
    loader.warn(params, name, format!("ignored, because it has {} values for {vertices} points", values.len()));
    Vec::new()
}

impl Mesh {
    /// The transform may flatten the mesh. `reversed` is the state of `ReverseOrientation`.
    pub fn place(mut self, transform: DMat4, reversed: bool) -> Result<PlacedMesh, String> {
        const VERTICES_PER_TASK: usize = 1 << 14;
        let linear = DMat3::from_mat4(transform);
        let (DMat3 { x_axis: x, y_axis: y, z_axis: z }, determinant) = (linear, linear.determinant());
        // The inverse transpose, or for a flattening transform its direction.
        let divisor = if crate::describe::inverse(transform).is_some() { determinant } else { 1.0 };
        let for_normals =
            DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) / if reversed { -divisor } else { divisor };
        let vertex = |index: usize| {
            let normal = self.normals.get(index).map(|normal| (for_normals * normal.as_dvec3()).as_vec3());
            let Vec2 { x: u, y: v } = self.uvs.get(index).copied().unwrap_or_default();
            let position = transform.transform_point3(self.positions[index].as_dvec3()).as_vec3();
            // Shading falls back on the face's normal where it finds zero.
            Vertex { position, u, normal: normal.filter(|n| n.length_squared().is_finite()).unwrap_or_default(), v }
        };
        let vertices: Vec<Vertex> = match self.positions.len() {
            few @ ..VERTICES_PER_TASK => (0..few).map(vertex).collect(),
            many => (0..many).into_par_iter().with_min_len(VERTICES_PER_TASK).map(vertex).collect(),
        };
        let in_range = |vertex: &Vertex| vertex.position.abs().cmple(Vec3::splat(limits::COORDINATE)).all();
        if let Some(index) = vertices.iter().position(|vertex| !in_range(vertex)) {
            let (position, limit) = (vertices[index].position, limits::COORDINATE);
            return Err(format!("vertex {index} ends up at {position:?}, past the limit of {limit:e} from the camera"));
        }
        self.triangles.retain(|&[a, b, c]| {
            let position = |index: u32| vertices[index as usize].position;
            (position(b) - position(a)).cross(position(c) - position(a)).abs().max_element().is_normal()
        });
        let tangent = |tangent: &Vec3| Some((linear * tangent.as_dvec3()).as_vec3()).filter(|t| t.is_finite());
        let tangents: Vec<Vec3> = self.tangents.iter().map(|given| tangent(given).unwrap_or_default()).collect();
        let flag = |flag: u32, condition: bool| if condition { flag } else { 0 };
        let flags = flag(Geometry::FLIPPED, reversed != (divisor < 0.0))
            | flag(Geometry::HAS_NORMALS, vertices.iter().any(|vertex| vertex.normal != Vec3::ZERO))
            | flag(Geometry::HAS_UVS, !self.uvs.is_empty())
            | flag(Geometry::HAS_TANGENTS, !tangents.is_empty());
        Ok(PlacedMesh { vertices, tangents, triangles: self.triangles, patches: self.patches, flags })
    }
}

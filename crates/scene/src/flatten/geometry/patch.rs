//! Bilinear patches, and the recognition of those that two triangles can stand for.

use crate::assets::Mesh;
use glam::Vec3;
use whitecap_shading::math::Bounds;
use whitecap_shading::shape::{Patch, Shape, Vertex};

/// The bilinear patch on four of the scene's `vertices`, in the order of `Mesh::patches`, unless it has no area. Its
/// geometry has the same flags as a triangle mesh's.
pub(super) fn patch(vertices: &[Vertex], corners: [u32; 4]) -> Option<Shape> {
    let points @ [a, b, c, d] = corners.map(|corner| vertices[corner as usize].position);
    let has_area = (b - a).cross(c - a) != Vec3::ZERO || (b - d).cross(c - d) != Vec3::ZERO;
    has_area.then(|| Shape::Patch(Patch { parallelogram: is_affine(points), corners }))
}

/// How much of a patch its material and alpha read, besides positions and normals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reads {
    Nothing,
    Uvs,
    /// For bumps or anisotropy.
    Tangents,
}

/// Replaces patches by triangles, which trace much faster, wherever the picture stays the same. The mesh must not emit,
/// since a light's `power` applies to each primitive.
pub(super) fn split_patches(mesh: &mut Mesh, reads: Reads) {
    let mesh_size = Bounds::around(mesh.positions.iter().copied()).size().length();
    mesh.split_patches(|mesh, corners| {
        let Some(quad) = Quad::new(mesh, corners) else { return false };
        match reads {
            Reads::Nothing => quad.is_near_triangles(mesh_size, None),
            Reads::Uvs => quad.uvs.is_some() && quad.is_near_triangles(mesh_size, quad.uvs),
            Reads::Tangents => quad.has_tangents_of_triangles(),
        }
    });
}

/// A patch's corners a, b, c and d, which would make the triangles abd and adc.
struct Quad {
    points: [Vec3; 4],
    normals: Option<[Vec3; 4]>,
    uvs: Option<[Vec3; 4]>,
    /// Its mean normal and the area that it covers when seen along that.
    normal: Vec3,
    area: f32,
}

impl Quad {
    /// Nothing if it has no area.
    fn new(mesh: &Mesh, corners: [u32; 4]) -> Option<Self> {
        let corners = corners.map(|corner| corner as usize);
        let points @ [a, b, c, d] = corners.map(|corner| mesh.positions[corner]);
        let across = (d - a).cross(c - b);
        Some(Self {
            points,
            normals: (!mesh.normals.is_empty()).then(|| corners.map(|corner| mesh.normals[corner])),
            uvs: (!mesh.uvs.is_empty()).then(|| corners.map(|corner| mesh.uvs[corner].extend(0.0))),
            normal: across.try_normalize()?,
            area: 0.5 * across.length(),
        })
    }

    /// Compares the two surfaces at the patch's centre, where they differ most.
    fn is_near_triangles(&self, mesh_size: f32, uvs: Option<[Vec3; 4]>) -> bool {
        /// How far the surface or its texture may move: as a share of the quad's width, and of the whole mesh's size,
        /// which makes it less than a pixel where the mesh fills the frame.
        const MOST_SHIFT_PER_WIDTH: f32 = 0.02;
        const MOST_SHIFT_PER_MESH: f32 = 5e-4;
        /// How far a shading normal may turn, in radians.
        const MOST_TURN: f32 = 2e-3;

        let [a, b, c, d] = self.points;
        let length = a.distance(d).max(b.distance(c));
        let most_shift = (MOST_SHIFT_PER_WIDTH * self.area / length).min(MOST_SHIFT_PER_MESH * mesh_size);
        let Some(weights) = self.weights_of_centre() else { return false };
        let on_triangle = |values: [Vec3; 4]| (0..4).map(|corner| values[corner] * weights[corner]).sum::<Vec3>();
        let shift = |values: [Vec3; 4]| {
            let offsets = values.map(|value| value - values[0]);
            on_triangle(offsets).distance(offsets.iter().sum::<Vec3>() / 4.0)
        };
        let keeps_texture = uvs.is_none_or(|uvs @ [p, q, r, s]| {
            shift(uvs) <= p.distance(s).max(q.distance(r)) * most_shift / length + tolerance(uvs)
        });
        let turn = match self.normals {
            Some(normals) => {
                on_triangle(normals).normalize_or_zero().distance(normals.iter().sum::<Vec3>().normalize_or_zero())
            }
            // Each triangle leans by about this much.
            None => 2.0 * ((b - a).dot(self.normal).abs() - tolerance(self.points)) * length / self.area,
        };
        shift(self.points) <= most_shift + tolerance(self.points) && turn <= MOST_TURN && keeps_texture
    }

    /// The corners' weights at the point of the triangles that lies over the patch's centre. Nothing unless it is convex.
    fn weights_of_centre(&self) -> Option<[f32; 4]> {
        let [a, b, c, d] = self.points.map(|point| point - self.points[0]);
        let area = |p: Vec3, q: Vec3, r: Vec3| (q - p).cross(r - q).dot(self.normal);
        if [area(a, b, d), area(b, d, c), area(d, c, a), area(c, a, b)].iter().any(|&area| area < 0.0) {
            return None;
        }
        let centre = (a + b + c + d) / 4.0;
        // It lies in the larger triangle.
        Some(if area(a, b, d) >= area(a, d, c) {
            [area(centre, b, d), area(a, centre, d), 0.0, area(a, b, centre)].map(|part| part / area(a, b, d))
        } else {
            [area(centre, d, c), 0.0, area(a, d, centre), area(a, centre, c)].map(|part| part / area(a, d, c))
        })
    }

    /// A patch has a triangle's derivatives only where it is flat and the texture runs along its edges, unmirrored.
    fn has_tangents_of_triangles(&self) -> bool {
        let Some(uvs @ [p, q, r, _]) = self.uvs else { return false };
        let is_aligned = (p.y == q.y && p.x == r.x || p.x == q.x && p.y == r.y) && (q - p).cross(r - p).z > 0.0;
        let is_flat_shaded = self.normals.is_none_or(|normals @ [first, ..]| {
            normals.iter().all(|other| other.abs_diff_eq(first, 1e-5 * first.length()))
                && first.normalize().dot(self.normal) > 0.999_99
        });
        is_affine(self.points) && is_affine(uvs) && is_aligned && is_flat_shaded
    }
}

/// Whether bilinear interpolation between the corners is linear.
pub(super) fn is_affine(corners @ [a, b, c, d]: [Vec3; 4]) -> bool {
    (b - a).abs_diff_eq(d - c, tolerance(corners))
}

/// What rounding may have done to the values, if that is little beside their differences.
fn tolerance(values: [Vec3; 4]) -> f32 {
    let largest = |from: Vec3| values.iter().fold(0.0, |most, value| (value - from).abs().max_element().max(most));
    (8.0 * f32::EPSILON * largest(Vec3::ZERO)).min(1e-3 * largest(values[0]))
}

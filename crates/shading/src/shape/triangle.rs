//! A triangle's surface at a hit.

use super::{Derivatives, Geometry, Surface, Vertex};
use crate::math::{Frame, face_forward, normalize};
use crate::{Features, Scene};
use glam::{Vec2, Vec3, vec2};

#[inline(always)]
pub fn vertices(scene: Scene, [a, b, c]: [u32; 3]) -> [Vertex; 3] {
    [scene.vertices().at(a), scene.vertices().at(b), scene.vertices().at(c)]
}

/// The texture coordinates of the corners.
#[inline(always)]
pub fn uvs(geometry: &Geometry, [a, b, c]: &[Vertex; 3]) -> [Vec2; 3] {
    match geometry.is(Geometry::HAS_UVS) {
        true => [vec2(a.u, a.v), vec2(b.u, b.v), vec2(c.u, c.v)],
        false => [Vec2::ZERO, Vec2::X, Vec2::ONE],
    }
}

/// See `Surface::clearance`. It covers the rounding of the position and that of a tracer's test, which grows with the
/// triangle's size.
#[inline(always)]
pub fn clearance(first: Vec3, edge1: Vec3, edge2: Vec3, normal: Vec3) -> f32 {
    let extent = edge1.abs() + edge2.abs();
    f32::EPSILON * (2.0 * (first.abs() + extent).dot(normal.abs()) + 3.0 * extent.max_element())
}

/// The surface where the second and third vertex have the weights `u` and `v`.
#[inline(always)]
pub fn surface(scene: Scene, geometry: &Geometry, indices: [u32; 3], u: f32, v: f32) -> Surface {
    let [a, b, c] = vertices(scene, indices);
    let edge1 = b.position - a.position;
    let edge2 = c.position - a.position;
    // Scaled first, since the square of a tiny triangle's area underflows.
    let wound = edge1.cross(edge2);
    let wound = normalize(wound * (1.0 / wound.abs().max_element()));
    let mut normal = if geometry.is(Geometry::FLIPPED) { -wound } else { wound };
    let mut shading_normal = normal;
    if scene.has(Features::VERTEX_NORMALS) && geometry.is(Geometry::HAS_NORMALS) {
        let blend = a.normal * (1.0 - u - v) + b.normal * u + c.normal * v;
        if blend.length_squared() > 1e-30 {
            shading_normal = normalize(blend);
            normal = face_forward(normal, shading_normal);
        }
    }
    let [first_uv, second_uv, third_uv] = uvs(geometry, &[a, b, c]);
    let step1 = second_uv - first_uv;
    let step2 = third_uv - first_uv;
    let mut surface = Surface {
        position: a.position + (edge1 * u + edge2 * v),
        clearance: clearance(a.position, edge1, edge2, normal),
        normal,
        shading_normal,
        uv: first_uv + step1 * u + step2 * v,
        geometry: *geometry,
        ..Surface::default()
    };
    if surface.has_derivatives(scene) {
        let any = Frame::from_z(wound);
        let (dpdu, dpdv) = by_uv([step1, step2], [edge1, edge2], (any.x, any.y));
        let (dndu, dndv) = by_uv([step1, step2], [b.normal - a.normal, c.normal - a.normal], (Vec3::ZERO, Vec3::ZERO));
        let (shading_dpdu, shading_dpdv) = if geometry.is(Geometry::HAS_NORMALS | Geometry::HAS_TANGENTS) {
            shading_tangents(shading_normal, tangent(scene, geometry, indices, vec2(u, v), dpdu))
        } else {
            (dpdu, dpdv)
        };
        surface.derivatives = Derivatives { dpdu, dpdv, shading_dpdu, shading_dpdv, dndu, dndv };
    }
    surface
}

/// A quantity's derivatives by u and v, from its changes and those of (u, v) along two edges. It is `otherwise` where
/// the texture coordinates are degenerate.
#[inline(always)]
fn by_uv([step1, step2]: [Vec2; 2], [change1, change2]: [Vec3; 2], otherwise: (Vec3, Vec3)) -> (Vec3, Vec3) {
    let determinant = step1.perp_dot(step2);
    let inverse = 1.0 / determinant;
    let by_u = (change1 * step2.y - change2 * step1.y) * inverse;
    let by_v = (change2 * step1.x - change1 * step2.x) * inverse;
    if determinant.abs() < 1e-9 { otherwise } else { (by_u, by_v) }
}

/// The mesh's own tangent where it has one, and otherwise `dpdu`.
#[inline(always)]
fn tangent(scene: Scene, geometry: &Geometry, indices: [u32; 3], weights: Vec2, dpdu: Vec3) -> Vec3 {
    if !geometry.is(Geometry::HAS_TANGENTS) {
        return dpdu;
    }
    let at = |i: usize| scene.vectors().at(indices[i].wrapping_add(geometry.tangent_offset)).truncate();
    let blend = at(0) * (1.0 - weights.x - weights.y) + at(1) * weights.x + at(2) * weights.y;
    if blend == Vec3::ZERO { dpdu } else { blend }
}

/// Two vectors perpendicular to `normal`, of which the first is nearest to `tangent`.
#[inline(always)]
fn shading_tangents(normal: Vec3, tangent: Vec3) -> (Vec3, Vec3) {
    let bitangent = normal.cross(tangent);
    let any = Frame::from_z(normal);
    if bitangent == Vec3::ZERO { (any.x, any.y) } else { (bitangent.cross(normal), bitangent) }
}

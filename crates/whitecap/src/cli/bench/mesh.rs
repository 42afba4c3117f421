//! The geometry that the built-in scenes are made of.

use glam::{Vec2, Vec3, vec2, vec3};
use std::f32::consts::PI;
use whitecap_shading::texture::noise::noise;

#[derive(Default)]
pub struct Mesh {
    points: Vec<Vec3>,
    /// Like the `uvs`, one for each point or none.
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    triangles: Vec<[u32; 3]>,
}

impl Mesh {
    pub fn quads(corners: impl IntoIterator<Item = [Vec3; 4]>) -> Self {
        let points: Vec<_> = corners.into_iter().flatten().collect();
        let halves = |first| [[first, first + 1, first + 2], [first, first + 2, first + 3]];
        Self { triangles: (0..points.len() as u32).step_by(4).flat_map(halves).collect(), points, ..Self::default() }
    }

    /// Stretches a texture over each quad.
    pub fn textured(self) -> Self {
        let corners = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
        Self { uvs: corners.into_iter().cycle().take(self.points.len()).collect(), ..self }
    }

    /// Each is given by its lowest and highest corners.
    pub fn boxes(extents: impl IntoIterator<Item = (Vec3, Vec3)>) -> Self {
        const SIDES: [[u8; 4]; 6] =
            [[0, 1, 3, 2], [5, 4, 6, 7], [0, 4, 5, 1], [2, 3, 7, 6], [4, 0, 2, 6], [1, 5, 7, 3]];
        Self::quads(extents.into_iter().flat_map(|(low, high)| {
            let corner = |bits: u8| Vec3::select([4, 2, 1].map(|bit| bits & bit != 0).into(), high, low);
            SIDES.map(|side| side.map(corner))
        }))
    }

    pub fn floor(half_side: f32) -> Self {
        Self::quads([rectangle(Vec3::ZERO, half_side * Vec3::Z, half_side * Vec3::X)])
    }

    /// A ball of 4 `rings`² triangles with smooth normals, whose bumps depend on where it is.
    pub fn blob(centre: Vec3, radius: f32, rings: u32) -> Self {
        let mut mesh = Self::default();
        let columns = 2 * rings + 1;
        for (ring, column) in (0..=rings).flat_map(|ring| (0..columns).map(move |column| (ring, column))) {
            let uv = vec2(0.5 * column as f32, ring as f32) / rings as f32;
            // The poles are left open by a hair, so that no triangle is degenerate.
            let down = Vec2::from_angle(1e-3 + (PI - 2e-3) * uv.y);
            let around = Vec2::from_angle(2.0 * PI * uv.x);
            let direction = vec3(down.y * around.x, down.x, down.y * around.y);
            let bumps = 0.22 * noise(centre + 1.6 * direction) + 0.06 * noise(centre + 4.0 * direction);
            mesh.points.push(centre + radius * (1.0 + bumps) * direction);
            mesh.uvs.push(uv);
            if ring > 0 && column > 0 {
                let here = ring * columns + column;
                let above = here - columns;
                mesh.triangles.extend([[above - 1, above, here], [above - 1, here, here - 1]]);
            }
        }
        mesh.normals = vec![Vec3::ZERO; mesh.points.len()];
        for triangle in &mesh.triangles {
            let [a, b, c] = triangle.map(|index| mesh.points[index as usize]);
            triangle.iter().for_each(|&index| mesh.normals[index as usize] += (b - a).cross(c - a));
        }
        mesh.normals.iter_mut().for_each(|normal| *normal = normal.normalize());
        mesh
    }

    pub fn to_ply(&self) -> Vec<u8> {
        let mut names = vec!["x", "y", "z"];
        names.extend(if self.normals.is_empty() { &[][..] } else { &["nx", "ny", "nz"] });
        names.extend(if self.uvs.is_empty() { &[][..] } else { &["u", "v"] });
        let mut bytes = format!(
            "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty float {}\n\
             element face {}\nproperty list uchar uint vertex_indices\nend_header\n",
            self.points.len(),
            names.join("\nproperty float "),
            self.triangles.len()
        )
        .into_bytes();
        for (index, point) in self.points.iter().enumerate() {
            let mut put = |values: &[f32]| values.iter().for_each(|value| bytes.extend(value.to_le_bytes()));
            put(point.as_ref());
            put(self.normals.get(index).map_or(&[], |normal| normal.as_ref()));
            put(self.uvs.get(index).map_or(&[], |uv| uv.as_ref()));
        }
        for triangle in &self.triangles {
            bytes.push(3);
            bytes.extend(triangle.map(u32::to_le_bytes).as_flattened());
        }
        bytes
    }
}

/// It faces along `across` × `up`, which are half its sides.
pub fn rectangle(centre: Vec3, across: Vec3, up: Vec3) -> [Vec3; 4] {
    [centre - across - up, centre + across - up, centre + across + up, centre - across + up]
}

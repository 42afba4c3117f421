//! Makes a coat's table on the host, by integrating over the boundary that the random walk uses.

use super::{COLUMNS, ROWS};
use crate::bsdf::dielectric::Dielectric;
use crate::bsdf::layered::{light_weight, transmittance, walk_weight};
use crate::bsdf::microfacet::Alpha;
use crate::math::{FRAC_1_PI, sqr, sqrt};
use glam::{Vec2, Vec3, Vec3Swizzles, Vec4, uvec3, vec3, vec4};

/// A coat of one roughness.
struct Boundary {
    alpha: Alpha,
    eta: f32,
    thickness: f32,
}

impl Boundary {
    /// One sample of each of a row's three runs.
    fn seen_from_above(&self, cos: f32, u: Vec2) -> Vec3 {
        let top = Dielectric::new(self.alpha, self.eta, upward(cos.max(1e-4)));
        let reflected = top.sample_reflection(u).map_or(0.0, |bounce| bounce.weight);
        let Some(bounce) = top.sample_transmission(u) else { return Vec3::X * reflected };
        let transmitted = bounce.weight * transmittance(self.thickness, bounce.direction);
        let base_pdf = bounce.direction.z.abs() * FRAC_1_PI;
        let weights = light_weight(&bounce, base_pdf) + walk_weight(&top, &bounce, base_pdf);
        vec3(reflected, transmitted, transmitted * (weights - 1.0))
    }

    /// One sample of R and of the mean of T.
    fn averages(&self, u: Vec3) -> Vec3 {
        let direction = upward(sqrt(u.z));
        let through = |direction| transmittance(self.thickness, direction);
        let bounce = Dielectric::new(self.alpha, 1.0 / self.eta, direction).sample_reflection(u.xy());
        let returned = bounce.map_or(0.0, |bounce| bounce.weight * through(bounce.direction) * through(direction));
        vec3(returned, self.seen_from_above(direction.z, u.xy()).y, 0.0)
    }
}

fn upward(cos: f32) -> Vec3 {
    vec3(sqrt(1.0 - cos * cos), 0.0, cos)
}

/// The mean over a rank-one lattice in the unit cube, whose generator is (`stride`, 1, `stride`²).
fn integrate(count: u32, stride: u32, f: impl Fn(Vec3) -> Vec3) -> Vec3 {
    let point = |i: u32| ((uvec3(stride, 1, stride * stride) * i % count).as_vec3() + 0.5) / count as f32;
    (0..count).map(|i| f(point(i))).sum::<Vec3>() / count as f32
}

pub fn tabulate(eta: f32, thickness: f32) -> Vec<Vec4> {
    let mut edges = Vec::new();
    for row in 0..=ROWS {
        let coat = Boundary { alpha: Alpha::new(Vec2::splat(sqr(row as f32 / ROWS as f32))), eta, thickness };
        let cosines = (0..=COLUMNS).map(|column| sqr(column as f32 / COLUMNS as f32));
        let nodes = Vec::from_iter(cosines.map(|cos| integrate(233, 89, |u| coat.seen_from_above(cos, u.xy()))));
        edges.push((nodes, integrate(2039, 653, |u| coat.averages(u))));
    }
    let mut table = Vec::new();
    for ((low, low_averages), (high, high_averages)) in edges.iter().zip(&edges[1..]) {
        for run in 0..3 {
            let cell = |at: usize| vec4(low[at][run], low[at + 1][run], high[at][run], high[at + 1][run]);
            table.extend((0..COLUMNS as usize).map(cell));
        }
        table.push(vec4(low_averages.x, high_averages.x, low_averages.y, high_averages.y));
    }
    table
}

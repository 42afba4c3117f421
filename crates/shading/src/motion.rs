//! Transforms that change while the shutter is open.
//!
//! As in pbrt, each end is split into translation × rotation × stretch (Shoemake and Duff 1992). The rotation turns
//! at a constant rate the shorter way round, and the other two are interpolated linearly.

use crate::math::{Affine, Bounds, clamp, length, rsqrt, sin_cos};
use crate::shape::Placement;
use glam::{Vec3, Vec4, vec3};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Motion {
    /// The stretch and the translation at the start, and how much they change until the end.
    start: Affine,
    change: Affine,
    /// Two perpendicular quaternions. The rotation starts at the first and moves `angle` radians towards the second.
    arc: [Vec4; 2],
    angle: f32,
    start_time: f32,
    inverse_duration: f32,
}

impl Motion {
    /// From `render_from_object` at the two `times`. Both must be invertible.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn new(keys: [glam::DMat4; 2], times: [f32; 2]) -> Self {
        let [(first, start), (last, end)] = keys.map(decompose);
        let last = if first.dot(last) < 0.0 { -last } else { last };
        let across = last - first * first.dot(last);
        Self {
            start: start.as_mat4().into(),
            change: (end - start).as_mat4().into(),
            arc: [first, across.normalize_or_zero()].map(|quaternion| quaternion.as_vec4()),
            angle: across.length().atan2(first.dot(last)) as f32,
            start_time: times[0],
            inverse_duration: 1.0 / (times[1] - times[0]).max(1e-30),
        }
    }

    #[inline(always)]
    pub fn placement_at(&self, time: f32) -> Placement {
        let render_from_object = self.at(clamp((time - self.start_time) * self.inverse_duration, 0.0, 1.0));
        Placement { render_from_object, object_from_render: inverse(&render_from_object) }
    }

    /// How far from `placement_at` a tracer that blends keys of its own may put a point of the object.
    #[inline(always)]
    pub fn slack(&self, point: Vec3) -> f32 {
        let size = Vec3::splat(point.abs().max_element());
        let blended = self.start.abs().vector(size) + self.change.abs().point(size);
        // Where the motion starts is only rounded.
        let rounded = self.start.abs().point(Vec3::ZERO);
        f32::EPSILON * (24.0 * blended + 8.0 * rounded).max_element()
    }

    /// When it starts and ends.
    pub fn times(&self) -> [f32; 2] {
        [self.start_time, self.start_time + 1.0 / self.inverse_duration]
    }

    /// `render_from_object` in doubles, for a `progress` from zero to one.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn exactly_at(&self, progress: f64) -> glam::DAffine3 {
        use glam::{DAffine3, DMat3, DQuat, Mat4};
        let (sin, cos) = (f64::from(self.angle) * progress).sin_cos();
        let rotation = DQuat::from_vec4(self.arc[0].as_dvec4() * cos + self.arc[1].as_dvec4() * sin).normalize();
        let rest = Mat4::from(self.start).as_dmat4() + Mat4::from(self.change).as_dmat4() * progress;
        DAffine3::from_mat3_translation(DMat3::from_quat(rotation) * DMat3::from_mat4(rest), rest.w_axis.truncate())
    }

    /// A box around all the places that `object` visits.
    pub fn swept_bounds(&self, object: Bounds) -> Bounds {
        const STEPS: u32 = 16;
        if object.is_empty() {
            return object;
        }
        let stops = (0..=STEPS).map(|step| self.at(step as f32 / STEPS as f32).bounds(object));
        let visited = stops.fold(Bounds::EMPTY, Bounds::union);
        // Between two stops a point strays from the chord by at most its acceleration × step² / 8.
        let farthest = |map: Affine| object.corners().iter().fold(0.0, |most, &p| length(map.vector(p)).max(most));
        let growth = farthest(self.change);
        let turn = 2.0 * self.angle;
        let reach = farthest(self.start) + growth;
        let stray = turn * (turn * reach + 2.0 * growth) / (8 * STEPS * STEPS) as f32;
        // The GPU's sine is approximate.
        let margin = stray + 1e-5 * reach;
        Bounds { min: visited.min - margin, max: visited.max + margin }
    }

    #[inline(always)]
    fn at(&self, progress: f32) -> Affine {
        let (sin, cos) = sin_cos(self.angle * progress);
        let quaternion = self.arc[0] * cos + self.arc[1] * sin;
        let [x, y, z, w] = (quaternion * rsqrt(0.5 * quaternion.length_squared())).to_array();
        let blend = |row: usize| self.start.rows[row] + self.change.rows[row] * progress;
        let stretch = Affine { rows: [blend(0), blend(1), blend(2)] };
        let row = |rotation: Vec3, row: usize| stretch.transposed_vector(rotation).extend(stretch.rows[row].w);
        Affine {
            rows: [
                row(vec3(1.0 - (y * y + z * z), x * y - w * z, x * z + w * y), 0),
                row(vec3(x * y + w * z, 1.0 - (x * x + z * z), y * z - w * x), 1),
                row(vec3(x * z - w * y, y * z + w * x, 1.0 - (x * x + y * y)), 2),
            ],
        }
    }
}

#[inline(always)]
fn inverse(map: &Affine) -> Affine {
    let [a, b, c] = [map.rows[0].truncate(), map.rows[1].truncate(), map.rows[2].truncate()];
    let x = b.cross(c);
    let y = c.cross(a);
    let z = a.cross(b);
    let scale = crate::math::rounded_div(1.0, a.dot(x));
    let row = |cofactors: Vec3| (cofactors * scale).extend(-(cofactors * scale).dot(map.translation()));
    Affine { rows: [row(vec3(x.x, y.x, z.x)), row(vec3(x.y, y.y, z.y)), row(vec3(x.z, y.z, z.z))] }
}

/// The rotation as a quaternion, and a matrix of the stretch and the translation. A mirroring goes into the stretch.
#[cfg(not(target_arch = "nvptx64"))]
fn decompose(key: glam::DMat4) -> (glam::DVec4, glam::DMat4) {
    use glam::{DMat3, DMat4, DQuat};
    let linear = DMat3::from_mat4(key);
    // Newton's iteration for the polar decomposition, scaled by the determinant (Higham 1986).
    let mut rotation = linear;
    for _ in 0..64 {
        let unit = rotation / rotation.determinant().cbrt();
        rotation = (unit + unit.inverse().transpose()) * 0.5;
        if rotation.abs_diff_eq(unit, 1e-12) {
            break;
        }
    }
    let rest = DMat4 { w_axis: key.w_axis, ..DMat4::from_mat3(rotation.transpose() * linear) };
    (DQuat::from_mat3(&rotation).into(), rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::{DMat4, DQuat, Mat4, dvec3};

    fn key(progress: f64, mirror: f64) -> DMat4 {
        let rotation = DQuat::from_axis_angle(dvec3(0.6, 0.0, 0.8), 0.3 + 2.9 * progress);
        let scale = dvec3(mirror * (1.0 + progress), 2.0, 0.5 + 3.0 * progress);
        DMat4::from_scale_rotation_translation(scale, rotation, dvec3(4.0 * progress, 1.0, -progress))
    }

    #[test]
    fn each_part_is_interpolated_on_its_own_and_rests_outside_the_times() {
        for mirror in [1.0, -1.0] {
            let motion = Motion::new([key(0.0, mirror), key(1.0, mirror)], [1.0, 3.0]);
            for (time, progress) in [(0.0, 0.0), (1.5, 0.25), (2.4, 0.7), (9.0, 1.0)] {
                let Placement { render_from_object, object_from_render } = motion.placement_at(time);
                assert!(Mat4::from(render_from_object).abs_diff_eq(key(progress, mirror).as_mat4(), 1e-5));
                assert!(Mat4::from(object_from_render).abs_diff_eq(key(progress, mirror).inverse().as_mat4(), 1e-5));
            }
        }
    }

    #[test]
    fn swept_bounds_hold_every_moment_and_little_more() {
        let motion = Motion::new([key(0.0, 1.0), key(1.0, 1.0)], [0.0, 1.0]);
        let object = Bounds { min: vec3(1.0, -2.0, 3.0), max: vec3(2.0, 1.0, 5.0) };
        let moments = (0..=999).map(|i| motion.placement_at(i as f32 / 999.0).render_from_object.bounds(object));
        let visited = moments.fold(Bounds::EMPTY, Bounds::union);
        let swept = motion.swept_bounds(object);
        assert_eq!(swept.union(visited), swept);
        assert!(swept.size().cmplt(visited.size() * 1.05).all());
    }
}

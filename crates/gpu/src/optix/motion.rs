//! Our motions as OptiX's motion transforms.
//!
//! OptiX splits a key into translation × rotation × an upper triangular matrix, and blends each part linearly. That is
//! not pbrt's path, so a motion gets as many keys as it takes for the two to agree to within rounding.

use super::Optix;
use super::builder::KIND;
use crate::{Buffer, Result};
use glam::{DAffine3, DMat3, DQuat, DVec3};
use rayon::prelude::*;
use whitecap_optix_sys::{self as sys, OptixTraversableHandle, function};
use whitecap_shading::motion::Motion;

/// Half a turn takes 64. Only a stretch that changes along oblique axes takes more.
const MOST_SEGMENTS: u32 = 1024;
/// Relative to the longest axis. `Motion::slack` allows for it.
const TOLERANCE: f64 = 4.0 * f32::EPSILON as f64;

/// For each structure, one that moves it. They lie in a buffer that is added to `storage`.
pub fn transforms(
    optix: &Optix,
    moving: &[(OptixTraversableHandle, Motion)],
    storage: &mut Vec<Buffer>,
) -> Result<Vec<OptixTraversableHandle>> {
    let each: Vec<_> = moving.par_iter().map(|(child, motion)| transform(*child, motion)).collect();
    let buffer = optix.device().upload(KIND, &each.concat())?;
    let mut address = buffer.address();
    storage.push(buffer);
    let mut handles = vec![0; moving.len()];
    for (words, handle) in each.iter().zip(&mut handles) {
        let kind = sys::OPTIX_TRAVERSABLE_TYPE_SRT_MOTION_TRANSFORM;
        // SAFETY: a transform of this kind lies at the address.
        optix.call("placing a moving instance", |_| unsafe {
            function!(optixConvertPointerToTraversableHandle)(optix.handle(), address, kind, handle)
        })?;
        address += size_of_val(words.as_slice()) as u64;
    }
    Ok(handles)
}

/// The words of an SRT motion transform, whose length varies, padded so that another can follow.
fn transform(child: OptixTraversableHandle, motion: &Motion) -> Vec<u32> {
    let keys = keys(motion);
    let [begin, end] = motion.times().map(f32::to_bits);
    let mut words = vec![child as u32, (child >> 32) as u32, keys.len() as u32, begin, end, 0, 0, 0];
    words.extend(keys.iter().flat_map(Key::numbers).map(|number| (number as f32).to_bits()));
    words.resize(words.len().next_multiple_of(sys::OPTIX_TRANSFORM_BYTE_ALIGNMENT as usize / size_of::<u32>()), 0);
    words
}

/// At equal steps of time.
fn keys(motion: &Motion) -> Vec<Key> {
    let mut segments = 1;
    loop {
        let exact = |step: f64| motion.exactly_at(step / f64::from(segments));
        let mut keys: Vec<Key> = Vec::new();
        for step in 0..=segments {
            keys.push(Key::new(exact(step.into()), keys.last()));
        }
        // A blend of rotations strays farthest near its quarters.
        let is_close = |(pair, step): (&[Key], u32)| {
            [0.25, 0.75]
                .iter()
                .all(|&share| error(pair[0].blend(&pair[1], share), exact(f64::from(step) + share)) < TOLERANCE)
        };
        if segments == MOST_SEGMENTS || keys.windows(2).zip(0..).all(is_close) {
            return keys;
        }
        segments *= 2;
    }
}

/// Of the linear part, since translations are blended exactly.
fn error(blend: DMat3, exact: DAffine3) -> f64 {
    let longest = |map: DMat3| map.x_axis.length().max(map.y_axis.length()).max(map.z_axis.length());
    longest(blend - exact.matrix3) / longest(exact.matrix3)
}

struct Key {
    translation: DVec3,
    rotation: DQuat,
    triangular: DMat3,
}

impl Key {
    /// By Gram-Schmidt. A mirroring goes into the triangular part.
    fn new(map: DAffine3, previous: Option<&Self>) -> Self {
        let x = map.x_axis.normalize_or(DVec3::X);
        let y = map.y_axis.reject_from_normalized(x).normalize_or(x.any_orthonormal_vector());
        let frame = DMat3::from_cols(x, y, x.cross(y));
        let rotation = DQuat::from_mat3(&frame);
        let is_opposed = previous.is_some_and(|previous| previous.rotation.dot(rotation) < 0.0);
        Self {
            translation: map.translation,
            rotation: if is_opposed { -rotation } else { rotation },
            triangular: frame.transpose() * map.matrix3,
        }
    }

    /// The linear part that OptiX finds on the way to the next key.
    fn blend(&self, next: &Self, share: f64) -> DMat3 {
        let triangular = self.triangular * (1.0 - share) + next.triangular * share;
        DMat3::from_quat(self.rotation.lerp(next.rotation, share)) * triangular
    }

    /// The rows of the triangular part, each followed by a pivot of zero; the rotation; and the translation.
    fn numbers(&self) -> [f64; 16] {
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = self.triangular;
        let [qx, qy, qz, qw] = self.rotation.to_array();
        let [tx, ty, tz] = self.translation.to_array();
        [x.x, y.x, z.x, 0.0, y.y, z.y, 0.0, z.z, 0.0, qx, qy, qz, qw, tx, ty, tz]
    }
}

#[test]
fn the_keys_are_few_and_follow_the_motion_within_its_slack() {
    use glam::{DMat4, dvec3, vec3};
    let tilt = |angle: f64| DMat4::from_axis_angle(dvec3(0.6, 0.0, 0.8), angle);
    let start = tilt(1.0) * DMat4::from_scale(dvec3(-1.0, 2.0, 3.0)) * tilt(0.4);
    let shift = DMat4::from_translation(dvec3(1.0, 2.0, 3.0));
    let stretch = DMat4::from_scale(dvec3(1.5, 1.0, 0.8));
    for (end, most_keys) in
        [(shift * start, 2), (tilt(0.2) * start, 9), (tilt(3.0) * start, 65), (start * stretch, 1025)]
    {
        let motion = Motion::new([start, end], [2.0, 4.0]);
        let keys = keys(&motion);
        assert!(keys.len() <= most_keys && motion.times() == [2.0, 4.0], "{}", keys.len());
        let point = vec3(1.0, -2.0, 0.5);
        for progress in (0..256).map(|step| f64::from(step) / 256.0) {
            let place = progress * (keys.len() - 1) as f64;
            let [from, to] = [&keys[place as usize], &keys[place as usize + 1]];
            let theirs =
                from.blend(to, place.fract()) * point.as_dvec3() + from.translation.lerp(to.translation, place.fract());
            let ours = motion.placement_at(2.0 + 2.0 * progress as f32).render_from_object.point(point);
            assert!(ours.distance(theirs.as_vec3()) < 0.5 * motion.slack(point), "{ours} and {theirs}");
        }
    }
}

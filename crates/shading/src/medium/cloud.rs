//! pbrt's procedural cloud: five octaves of noise, warped by two more, over a floor that is solid below y = 0.

use crate::math::clamp;
use crate::texture::noise::noise;
use glam::{Vec3, vec3};

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Cloud {
    pub density: f32,
    pub wispiness: f32,
    pub frequency: f32,
}

/// The frequency and amplitude of each octave.
#[inline(always)]
fn octaves(count: u32, first: (f32, f32)) -> impl Iterator<Item = (f32, f32)> {
    core::iter::successors(Some(first), |&(frequency, amplitude)| Some((frequency * 1.99, amplitude * 0.5)))
        .take(count as usize)
}

impl Cloud {
    /// From zero to one.
    #[inline(never)]
    pub(super) fn density_at(&self, point: Vec3) -> f32 {
        const STEP: f32 = 0.01;
        let mut warped = point * self.frequency;
        for (frequency, amplitude) in octaves(if self.wispiness > 0.0 { 2 } else { 0 }, (10.0, 0.05 * self.wispiness)) {
            let near = |step: Vec3| noise(warped * frequency + step * STEP);
            warped += (vec3(near(Vec3::X), near(Vec3::Y), near(Vec3::Z)) - near(Vec3::ZERO)) * (amplitude / STEP);
        }
        let billow: f32 =
            octaves(5, (1.0, 0.5)).map(|(frequency, amplitude)| amplitude * noise(warped * frequency)).sum();
        (clamp(4.5 * self.density * (1.0 - point.y) * billow, 0.0, 1.0) + (1.0 - 2.0 * point.y).max(0.0)).min(1.0)
    }
}

//! Gradient noise (Perlin 2002), and its sums over octaves.

use super::mapping::Coordinates;
use crate::math::{clamp, floor, lerp, log2, smooth_step, to_i32, to_u32};
use core::hint::select_unpredictable;
use glam::{Vec3, vec3};

/// Perlin's permutation, which fixes the patterns that scenes were made with.
static PERMUTATION: [u8; 256] = [
    151, 160, 137, 91, 90, 15, 131, 13, 201, 95, 96, 53, 194, 233, 7, 225, 140, 36, 103, 30, 69, 142, 8, 99, 37, 240,
    21, 10, 23, 190, 6, 148, 247, 120, 234, 75, 0, 26, 197, 62, 94, 252, 219, 203, 117, 35, 11, 32, 57, 177, 33, 88,
    237, 149, 56, 87, 174, 20, 125, 136, 171, 168, 68, 175, 74, 165, 71, 134, 139, 48, 27, 166, 77, 146, 158, 231, 83,
    111, 229, 122, 60, 211, 133, 230, 220, 105, 92, 41, 55, 46, 245, 40, 244, 102, 143, 54, 65, 25, 63, 161, 1, 216,
    80, 73, 209, 76, 132, 187, 208, 89, 18, 169, 200, 196, 135, 130, 116, 188, 159, 86, 164, 100, 109, 198, 173, 186,
    3, 64, 52, 217, 226, 250, 124, 123, 5, 202, 38, 147, 118, 126, 255, 82, 85, 212, 207, 206, 59, 227, 47, 16, 58, 17,
    182, 189, 28, 42, 223, 183, 170, 213, 119, 248, 152, 2, 44, 154, 163, 70, 221, 153, 101, 155, 167, 43, 172, 9, 129,
    22, 39, 253, 19, 98, 108, 110, 79, 113, 224, 232, 178, 185, 112, 104, 218, 246, 97, 228, 251, 34, 242, 193, 238,
    210, 144, 12, 191, 179, 162, 241, 81, 51, 145, 235, 249, 14, 239, 107, 49, 192, 214, 31, 181, 199, 106, 157, 184,
    84, 204, 176, 115, 121, 50, 45, 127, 4, 150, 254, 138, 236, 205, 93, 222, 114, 67, 29, 24, 72, 243, 141, 128, 195,
    78, 66, 215, 61, 156, 180,
];

/// Within about [-1, 1], and zero at whole coordinates.
#[inline(never)]
pub fn noise(point: Vec3) -> f32 {
    let cell = vec3(floor(point.x), floor(point.y), floor(point.z));
    let offset = point - cell;
    let fade = offset * offset * offset * (10.0 + offset * (6.0 * offset - 15.0));
    let x = to_i32(cell.x) & 255;
    let y = to_i32(cell.y) & 255;
    let z = to_i32(cell.z) & 255;
    let permute = |index: i32| i32::from(PERMUTATION[(index & 255) as usize]);
    let edge = |hash: i32, offset: Vec3| {
        lerp(slope(permute(hash + z), offset), slope(permute(hash + z + 1), offset - Vec3::Z), fade.z)
    };
    let face = |hash: i32, offset: Vec3| {
        lerp(edge(permute(hash + y), offset), edge(permute(hash + y + 1), offset - Vec3::Y), fade.y)
    };
    lerp(face(permute(x), offset), face(permute(x + 1), offset - Vec3::X), fade.x)
}

/// The product of `offset` with a direction to an edge of a cube. Four of the twelve are repeated, in pbrt's order.
#[inline(always)]
fn slope(hash: i32, offset: Vec3) -> f32 {
    let is_among = |pairs: u32| pairs >> (hash >> 1 & 7) & 1 == 1;
    let first = select_unpredictable(is_among(0b0100_1111), offset.x.to_bits(), offset.y.to_bits());
    let second = select_unpredictable(is_among(0b0100_0011), offset.y.to_bits(), offset.z.to_bits());
    let signed = |bits: u32, sign: i32| f32::from_bits(bits ^ sign.cast_unsigned() << 31);
    signed(first, hash) + signed(second, hash >> 1)
}

/// A sum of noise at doubling frequencies.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Octaves {
    pub count: u32,
    /// Each octave's amplitude over the one before.
    pub roughness: f32,
}

impl Octaves {
    /// Fractional Brownian motion.
    #[inline(always)]
    pub fn fbm(self, at: Coordinates) -> f32 {
        self.sum(at.point, self.resolved(at), false)
    }

    /// The sum of the octaves' magnitudes.
    #[inline(always)]
    pub fn turbulence(self, at: Coordinates) -> f32 {
        self.sum(at.point, self.resolved(at), true)
    }

    /// How many octaves are coarser than the samples can show.
    #[inline(always)]
    fn resolved(self, at: Coordinates) -> f32 {
        clamp(-1.0 - 0.5 * log2(at.dx.length_squared().max(at.dy.length_squared())), 0.0, self.count as f32)
    }

    /// Octaves beyond `resolved` fade to their mean.
    #[inline(never)]
    fn sum(self, mut point: Vec3, resolved: f32, absolute: bool) -> f32 {
        let mean = if absolute { 0.2 } else { 0.0 };
        let mut sum = 0.0;
        let mut amplitude = 1.0;
        for octave in 0..self.count {
            let fade = smooth_step((resolved - octave as f32 - 0.3) * 2.5);
            let value = if fade > 0.0 { noise(point) } else { 0.0 };
            sum += amplitude * lerp(mean, if absolute { value.abs() } else { value }, fade);
            // Not quite two, so that the octaves' zeros do not coincide.
            point *= 1.99;
            amplitude *= self.roughness;
        }
        // pbrt counts the mean of the first unresolved octave twice.
        (0..to_u32(resolved)).fold(mean, |extra, _| extra * self.roughness) + sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_zero_on_the_lattice_and_continuous_across_it() {
        assert_eq!(noise(vec3(3.0, -7.0, 255.0)), 0.0);
        for x in [-1.0, 0.0, 17.0, 256.0] {
            let before = noise(vec3(x - 1e-3, 0.3, -4.6));
            let after = noise(vec3(x + 1e-3, 0.3, -4.6));
            assert!(before != 0.0 && (before - after).abs() < 5e-3);
        }
    }

    #[test]
    fn unresolved_octaves_give_their_mean() {
        let octaves = Octaves { count: 2, roughness: 0.5 };
        let at = Coordinates { point: Vec3::splat(0.4), dx: Vec3::X, dy: Vec3::Y };
        assert_eq!(octaves.fbm(at), 0.0);
        assert!((octaves.turbulence(at) - 0.2 * (1.0 + 1.0 + 0.5)).abs() < 1e-6);
    }
}

//! Images in the scene's texels: the one decoder of every back end.
//!
//! Lookups return linear RGB; a single channel is repeated three times. Rows run from the top, and `st` is (0, 0) at the
//! top left corner and (1, 1) at the bottom right.

use crate::Scene;
use crate::math::{floor, from_half, to_i32};
use glam::{IVec2, UVec2, Vec2, Vec3, ivec2, uvec2, vec2, vec3};

/// How one channel of a texel is stored. Samples are packed into words from the low end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Sample {
    #[default]
    Byte,
    Half,
    Float,
}

/// What lies beyond an image's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Wrap {
    Repeat,
    Clamp,
    Black,
    /// The neighbours in the equal-area square of a sphere.
    Octahedral,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Image {
    /// In the scene's texels. The coarser levels of a MIP map follow the finest without a gap.
    pub start: u32,
    /// The start of the linear values of the 256 bytes in the scene's floats.
    pub decoding: u32,
    pub width: u16,
    pub height: u16,
    pub sample: Sample,
    /// Samples in a texel: one, or four, or three if they are floats.
    pub channels: u8,
    /// The one channel that is read, or `Image::RGB`.
    pub channel: u8,
}

impl Image {
    pub const RGB: u8 = u8::MAX;

    #[inline(always)]
    pub fn size(self) -> UVec2 {
        uvec2(self.width.into(), self.height.into())
    }

    #[inline(always)]
    pub fn texel(self, scene: Scene, x: u32, y: u32) -> Vec3 {
        self.weighted_sum(scene, [Tap { texel: y * self.size().x + x, weight: 1.0 }])
    }

    #[inline(always)]
    pub fn bilinear(self, scene: Scene, st: Vec2, wrap: Wrap) -> Vec3 {
        self.weighted_sum(scene, Level { first: 0, size: self.size().as_ivec2(), wrap }.taps(st, true))
    }

    /// A level of a MIP map, whose sides are powers of two. Level zero is the finest.
    #[inline(always)]
    pub fn level(self, level: u32, wrap: Wrap) -> Level {
        let size = self.size();
        // Levels shrink fourfold until the short side is one texel, and twofold after that.
        let area = size.x * size.y;
        let long = size.max_element();
        let quartered = level.min(log2_exact(size.min_element()));
        let first = (area - (area >> (2 * quartered))) / 3 * 4 + 2 * ((long >> quartered) - (long >> level));
        Level { first, size: (size >> level).max(UVec2::ONE).as_ivec2(), wrap }
    }

    /// The level of a MIP map that is a single texel.
    #[inline(always)]
    pub fn coarsest_level(self) -> u32 {
        log2_exact(self.size().max_element())
    }

    /// The format is tested once for all taps, so that their loads are in flight together.
    #[inline(always)]
    pub fn weighted_sum<const N: usize>(self, scene: Scene, taps: [Tap; N]) -> Vec3 {
        let word = |index: u32| scene.texels().at(self.start + index);
        let byte = |bits: u32| scene.floats().at(self.decoding + (bits & 255));
        let float = |index: u32| f32::from_bits(word(index));
        let sample = |texel: u32| texel * u32::from(self.channels) + u32::from(self.channel);
        let mut rgb = Vec3::ZERO;
        let mut single = 0.0;
        macro_rules! add {
            ($sum:ident, |$texel:ident| $value:expr) => {
                for i in 0..N {
                    let Tap { texel: $texel, weight } = taps[i];
                    $sum += $value * weight;
                }
            };
        }
        match (self.sample, self.channel) {
            (Sample::Byte, Self::RGB) => add!(rgb, |i| {
                let bits = word(i);
                vec3(byte(bits), byte(bits >> 8), byte(bits >> 16))
            }),
            (Sample::Half, Self::RGB) => add!(rgb, |i| {
                let red_green = word(2 * i);
                let blue = word(2 * i + 1);
                vec3(from_half(red_green), from_half(red_green >> 16), from_half(blue))
            }),
            (Sample::Float, Self::RGB) => add!(rgb, |i| {
                let red = i * u32::from(self.channels);
                vec3(float(red), float(red + 1), float(red + 2))
            }),
            (Sample::Byte, _) => add!(single, |i| byte(word(sample(i) / 4) >> (sample(i) % 4 * 8))),
            (Sample::Half, _) => add!(single, |i| from_half(word(sample(i) / 2) >> (sample(i) % 2 * 16))),
            (Sample::Float, _) => add!(single, |i| float(sample(i))),
        }
        rgb + single
    }
}

#[inline(always)]
fn log2_exact(power_of_two: u32) -> u32 {
    31 - power_of_two.leading_zeros()
}

/// A texel, counted from an image's first, and its share of a lookup.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tap {
    pub texel: u32,
    pub weight: f32,
}

/// One grid of texels within an image.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub first: u32,
    pub size: IVec2,
    pub wrap: Wrap,
}

impl Level {
    /// `st` in texels, brought near enough to the grid for integers to hold it.
    #[inline(always)]
    pub fn position(self, st: Vec2) -> Vec2 {
        let st = if self.wrap == Wrap::Repeat { st - vec2(floor(st.x), floor(st.y)) } else { st };
        st.max(Vec2::splat(-4.0)).min(Vec2::splat(5.0)) * self.size.as_vec2()
    }

    /// The four texels around `st`. Without `blend`, the nearest has all the weight.
    #[inline(always)]
    pub fn taps(self, st: Vec2, blend: bool) -> [Tap; 4] {
        let position = self.position(st) - if blend { 0.5 } else { 0.0 };
        let corner = vec2(floor(position.x), floor(position.y));
        let high = if blend { position - corner } else { Vec2::ZERO };
        let low = 1.0 - high;
        let corner = ivec2(to_i32(corner.x), to_i32(corner.y));
        [
            self.tap(corner, low.x * low.y),
            self.tap(corner + IVec2::X, high.x * low.y),
            self.tap(corner + IVec2::Y, low.x * high.y),
            self.tap(corner + IVec2::ONE, high.x * high.y),
        ]
    }

    /// A grid repeats once on each side, and is clamped beyond that.
    #[inline(always)]
    pub fn tap(self, mut texel: IVec2, mut weight: f32) -> Tap {
        let last = self.size - 1;
        let before = texel.cmplt(IVec2::ZERO);
        let after = texel.cmpgt(last);
        let outside = before | after;
        if outside.any() {
            match self.wrap {
                Wrap::Repeat => {
                    texel = IVec2::select(before, texel + self.size, IVec2::select(after, texel - self.size, texel));
                }
                Wrap::Clamp => {}
                Wrap::Black => weight = 0.0,
                Wrap::Octahedral => {
                    texel = IVec2::select(before, -texel, IVec2::select(after, last + self.size - texel, texel));
                    texel = IVec2::select(glam::bvec2(outside.y, outside.x), last - texel, texel);
                }
            }
            texel = texel.max(IVec2::ZERO).min(last);
        }
        Tap { texel: self.first + (texel.y * self.size.x + texel.x) as u32, weight }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_follow_each_other() {
        for (width, height) in [(1, 1), (8, 8), (32, 4), (1, 16), (16384, 16384)] {
            let image = Image { width, height, ..Image::default() };
            let mut next = 0;
            for level in (0..=image.coarsest_level()).map(|level| image.level(level, Wrap::Clamp)) {
                assert_eq!(level.first, next);
                next += level.size.element_product() as u32;
            }
            assert_eq!(image.level(image.coarsest_level(), Wrap::Clamp).size, IVec2::ONE);
        }
    }

    #[test]
    fn each_wrap_finds_its_texel() {
        let tap = |wrap, x, y| Level { first: 0, size: ivec2(3, 4), wrap }.tap(ivec2(x, y), 1.0);
        assert_eq!(tap(Wrap::Repeat, -1, 4).texel, 2);
        assert_eq!(tap(Wrap::Clamp, -1, 4).texel, 9);
        assert_eq!(tap(Wrap::Octahedral, 3, 0).texel, 11);
        assert_eq!((tap(Wrap::Black, 3, 0).weight, tap(Wrap::Black, 2, 3).weight), (0.0, 1.0));
    }

    #[test]
    fn wild_coordinates_stay_inside() {
        for wrap in [Wrap::Repeat, Wrap::Clamp, Wrap::Black, Wrap::Octahedral] {
            for s in [f32::NAN, f32::INFINITY, -1e30, -1e-9] {
                let taps = Level { first: 0, size: ivec2(3, 4), wrap }.taps(vec2(s, -s), true);
                assert!(taps.iter().all(|tap| tap.texel < 12 && (0.0..=1.0).contains(&tap.weight)));
            }
        }
    }
}

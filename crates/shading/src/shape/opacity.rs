//! What is known of a triangle's alpha before any ray meets it, so that few hits have to read a texture.

use super::alpha_threshold;
use crate::Scene;
use crate::math::to_u32;
use crate::ray::{Hit, Ray};

/// The numbers are those of OptiX's opacity micromaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Opacity {
    Clear = 0,
    Opaque = 1,
    Unknown = 2,
}

impl Opacity {
    /// Where a ray meets a triangle that has alpha. If it is unknown, only `passes_alpha` can tell.
    #[inline(always)]
    pub fn at(scene: Scene, ray: &Ray, hit: &Hit) -> Self {
        if hit.primitive >= scene.opacity_maps().len() {
            return Self::Unknown;
        }
        let map = scene.opacity_maps().at(hit.primitive);
        let cell = |weight: f32| to_u32(weight * map.side() as f32).min(map.side() - 1);
        let AlphaRange { low, high } = map.cell(scene, cell(hit.u), cell(hit.v));
        let threshold = to_u32(255.0 * alpha_threshold(ray, hit));
        match (threshold < low.into(), threshold < high.into()) {
            (true, _) => Self::Opaque,
            (false, true) => Self::Unknown,
            (false, false) => Self::Clear,
        }
    }
}

/// Bounds on the alpha of a region, in 255ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AlphaRange {
    pub low: u8,
    pub high: u8,
}

impl AlphaRange {
    pub const ANY: Self = Self { low: 0, high: 255 };

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// To every ray.
    pub fn opacity(self) -> Opacity {
        match self {
            Self { high: 0, .. } => Opacity::Clear,
            Self { low: 255, .. } => Opacity::Opaque,
            _ => Opacity::Unknown,
        }
    }

    /// As in the scene's `alpha_ranges`, which hold two in a word.
    pub fn pack(ranges: &[Self]) -> impl Iterator<Item = u32> {
        let word = |[a, b]: [Self; 2]| u32::from_le_bytes([a.low, a.high, b.low, b.high]);
        ranges.chunks(2).map(move |pair| word([pair[0], pair[pair.len() - 1]]))
    }

    pub fn all_in(words: &[u32]) -> impl Iterator<Item = Self> {
        words.iter().flat_map(|&word| [0, 1].map(|half| Self::unpack(word, half)))
    }

    #[inline(always)]
    fn unpack(word: u32, half: u32) -> Self {
        let bits = word >> (16 * half);
        Self { low: bits as u8, high: (bits >> 8) as u8 }
    }
}

/// A square grid of `AlphaRange`s over a triangle's barycentric u and v.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct OpacityMap(u32);

impl OpacityMap {
    const LEVEL_BITS: u32 = 3;
    pub const FINEST_LEVEL: u32 = (1 << Self::LEVEL_BITS) - 1;

    /// Of 2^`level` cells each way, which start at this word of the scene's `alpha_ranges`, row by row.
    pub const fn new(first_word: u32, level: u32) -> Self {
        Self(first_word << Self::LEVEL_BITS | level)
    }

    #[inline(always)]
    pub fn level(self) -> u32 {
        self.0 & Self::FINEST_LEVEL
    }

    #[inline(always)]
    pub fn side(self) -> u32 {
        1 << self.level()
    }

    /// Columns count along u, and rows along v.
    #[inline(always)]
    pub fn cell(self, scene: Scene, column: u32, row: u32) -> AlphaRange {
        let index = row << self.level() | column;
        AlphaRange::unpack(scene.alpha_ranges().at((self.0 >> Self::LEVEL_BITS) + index / 2), index % 2)
    }
}

//! What is known of a triangle's alpha before any ray meets it, so that few hits have to read a texture.

use crate::Scene;
use crate::math::to_u32;
use crate::ray::Hit;

/// Of a region. The numbers are those of OptiX's opacity micromaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Opacity {
    Clear = 0,
    Opaque = 1,
    /// Only `passes_alpha` can tell.
    Unknown = 2,
}

impl Opacity {
    /// Where a ray meets a triangle that has alpha.
    #[inline(always)]
    pub fn at(scene: Scene, hit: &Hit) -> Self {
        if hit.primitive >= scene.opacity_maps().len() {
            return Self::Unknown;
        }
        let map = scene.opacity_maps().at(hit.primitive);
        let cell = |weight: f32| to_u32(weight * map.side() as f32).min(map.side() - 1);
        map.cell(scene, cell(hit.u), cell(hit.v))
    }
}

/// A square grid over a triangle's barycentric u and v, with two bits of the scene's `opacities` for each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct OpacityMap(u32);

impl OpacityMap {
    pub const CELLS_PER_WORD: u32 = 16;
    const LEVEL_BITS: u32 = 4;

    /// Of 2^`level` cells each way, which start at this word, row by row.
    pub const fn new(first_word: u32, level: u32) -> Self {
        Self(first_word << Self::LEVEL_BITS | level)
    }

    /// Of one cell. The scene's `opacities` start with these three.
    pub const fn uniform(opacity: Opacity) -> Self {
        Self::new(opacity as u32, 0)
    }

    #[inline(always)]
    pub fn level(self) -> u32 {
        self.0 % (1 << Self::LEVEL_BITS)
    }

    #[inline(always)]
    pub fn side(self) -> u32 {
        1 << self.level()
    }

    /// Columns count along u, and rows along v.
    #[inline(always)]
    pub fn cell(self, scene: Scene, column: u32, row: u32) -> Opacity {
        let index = row << self.level() | column;
        let word = scene.opacities().at((self.0 >> Self::LEVEL_BITS) + index / Self::CELLS_PER_WORD);
        match word >> (index % Self::CELLS_PER_WORD * 2) & 3 {
            0 => Opacity::Clear,
            1 => Opacity::Opaque,
            _ => Opacity::Unknown,
        }
    }

    /// The words that hold these cells.
    pub fn pack(cells: &[Opacity]) -> impl Iterator<Item = u32> {
        let word = |cells: &[Opacity]| cells.iter().rev().fold(0, |word, &cell| word << 2 | cell as u32);
        cells.chunks(Self::CELLS_PER_WORD as usize).map(word)
    }
}

//! One cell of the guide: the sums that a lesson gathers, and what paths read.
//!
//! Its directions are a square histogram in the equal-area map of the sphere.

use crate::Table;
use crate::math::search::last_where;
use crate::math::warp::{sphere_from_square, square_from_sphere};
use crate::math::{ONE_MINUS_EPSILON, PI, clamp, lerp, sqr, sqrt, to_u32};
use glam::{Vec2, Vec3, vec2};

const SIDE: u32 = 16;
pub const BINS: u32 = SIDE * SIDE;
const BLUR: f32 = 0.03;
/// The rest of a lobe's samples stay its own, which bounds the harm of a wrong histogram.
const MOST_GUIDED_SHARE: f32 = 0.6;
/// A histogram that this many paths have added to gets half of that share.
const HALF_TRUSTED_FINDS: f32 = 100.0;
/// In a picture with less noise than this, the share falls: a coarse histogram would add more than it takes away.
const LOW_NOISE: f32 = 0.25;
/// Roulette starts from this many visits that behaved as plain roulette expects.
const PRIOR_VISITS: f32 = 50.0;
/// The shares of a path's time that the rest of it takes, and that one light sample does.
const PATH_COST: f32 = 0.35;
const LIGHT_COST: f32 = 0.12;

/// The words of a cell's sums. After these come its bins.
pub struct CellSums;

impl CellSums {
    pub const VISITS: u32 = 0;
    /// The visits whose paths went on to find light.
    pub const FINDS: u32 = 1;
    /// The second moments of what the rest of the path and what the light sample added, per throughput.
    pub const PATH_MOMENT: u32 = 2;
    pub const LIGHT_MOMENT: u32 = 3;
    /// One over the squared brightness of each visitor's pixel.
    pub const IMPORTANCE_MOMENT: u32 = 4;
    pub const FIRST_BIN: u32 = 5;
    pub const WORDS: u32 = Self::FIRST_BIN + BINS;
    /// Moments and bins are summed as integers, in steps of this.
    pub const MOMENT_UNIT: f32 = 1.0 / (1 << 24) as f32;
}

/// What roulette knows of a cell. All are zero in one that has learnt nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Worth {
    /// Times a typical visitor's throughput, the chance that it should go on, and that it should sample a light.
    pub path: f32,
    pub light: f32,
    /// One over the brightness of that visitor's pixel.
    pub importance: f32,
}

/// A run of floats in the guide.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub(super) table: Table<'a, f32>,
    pub(super) start: u32,
}

impl Cell<'_> {
    const GUIDED_SHARE: u32 = 0;
    const PATH_WORTH: u32 = 1;
    const LIGHT_WORTH: u32 = 2;
    const IMPORTANCE: u32 = 3;
    /// The probability before each row, and then before each bin. Both end with one.
    const ROWS: u32 = 4;
    const BINS: u32 = Self::ROWS + SIDE + 1;
    pub const FLOATS: u32 = (Self::BINS + BINS + 1).next_multiple_of(8);

    #[inline(always)]
    fn at(&self, offset: u32) -> f32 {
        self.table.at(self.start + offset)
    }

    /// The share of a diffuse lobe's samples that follow the histogram instead.
    #[inline(always)]
    pub(super) fn guided_share(&self) -> f32 {
        self.at(Self::GUIDED_SHARE)
    }

    #[inline(always)]
    pub(super) fn worth(&self) -> Worth {
        Worth {
            path: self.at(Self::PATH_WORTH),
            light: self.at(Self::LIGHT_WORTH),
            importance: self.at(Self::IMPORTANCE),
        }
    }

    #[inline(always)]
    pub(super) fn sample(&self, u: Vec2) -> Vec3 {
        // An interval of these sums, and how far along it the target is.
        let invert = |first: u32, target: f32| {
            let interval = last_where(0, SIDE - 1, |index| self.at(first + index) <= target);
            let low = self.at(first + interval);
            let high = self.at(first + interval + 1);
            (interval, clamp((target - low) / (high - low), 0.0, ONE_MINUS_EPSILON))
        };
        let (row, down) = invert(Self::ROWS, u.y);
        let target = lerp(self.at(Self::ROWS + row), self.at(Self::ROWS + row + 1), u.x);
        let (column, right) = invert(Self::BINS + row * SIDE, target);
        sphere_from_square(vec2(column as f32 + right, row as f32 + down) * (1.0 / SIDE as f32))
    }

    /// The density of `sample` within a bin.
    #[inline(always)]
    pub(super) fn pdf(&self, bin: u32) -> f32 {
        (self.at(Self::BINS + bin + 1) - self.at(Self::BINS + bin)) * (BINS as f32 / (4.0 * PI))
    }

    #[inline(always)]
    pub(super) fn bin_of(direction: Vec3) -> u32 {
        let [x, y] = square_from_sphere(direction).to_array().map(|t| to_u32(t * SIDE as f32).min(SIDE - 1));
        y * SIDE + x
    }

    /// Writes a cell's floats from its sums. `noise` is the relative variance of one sample of the picture.
    #[inline(always)]
    pub fn build(sum: impl Fn(u32) -> f32, noise: f32, write: impl Fn(u32, f32)) {
        let visits = sum(CellSums::VISITS);
        let finds = sum(CellSums::FINDS);
        // A term that takes the share `cost` of a path's time deserves the chance √(moment / (cost × noise)).
        let worth = |moment: u32, cost: f32, prior: f32| {
            let learnt = sum(moment) * CellSums::MOMENT_UNIT / (cost * noise);
            if visits > 0.0 { sqrt((learnt + sqr(prior) * PRIOR_VISITS) / (visits + PRIOR_VISITS)) } else { 0.0 }
        };
        write(Self::PATH_WORTH, worth(CellSums::PATH_MOMENT, PATH_COST, 2.0));
        write(Self::LIGHT_WORTH, worth(CellSums::LIGHT_MOMENT, LIGHT_COST, 8.0));
        write(Self::IMPORTANCE, sqrt(sum(CellSums::IMPORTANCE_MOMENT) * CellSums::MOMENT_UNIT / visits.max(1.0)));

        let weight = |bin: u32| blurred(&sum, bin);
        let total: f32 = if finds > 0.0 { (0..BINS).map(weight).sum() } else { 0.0 };
        let trust = if total > 0.0 { finds / (finds + HALF_TRUSTED_FINDS) } else { 0.0 };
        write(Self::GUIDED_SHARE, MOST_GUIDED_SHARE * trust * (noise / LOW_NOISE).min(1.0));
        if total == 0.0 {
            return;
        }
        let mut before = 0.0;
        for bin in 0..=BINS {
            let probability = if bin < BINS { (before / total).min(1.0) } else { 1.0 };
            write(Self::BINS + bin, probability);
            if bin % SIDE == 0 {
                write(Self::ROWS + bin / SIDE, probability);
            }
            before += weight(bin.min(BINS - 1));
        }
    }
}

/// A bin's sum with a little of its four neighbours'. Each edge of the square is folded onto itself.
#[inline(always)]
fn blurred(sum: &impl Fn(u32) -> f32, bin: u32) -> f32 {
    const LAST: u32 = SIDE - 1;
    let at = |x: u32, y: u32| sum(CellSums::FIRST_BIN + y * SIDE + x);
    let x = bin % SIDE;
    let y = bin / SIDE;
    let left = if x > 0 { at(x - 1, y) } else { at(x, LAST - y) };
    let right = if x < LAST { at(x + 1, y) } else { at(x, LAST - y) };
    let up = if y > 0 { at(x, y - 1) } else { at(LAST - x, y) };
    let down = if y < LAST { at(x, y + 1) } else { at(LAST - x, y) };
    at(x, y) + BLUR * (left + right + up + down)
}

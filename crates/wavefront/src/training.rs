//! The stages that teach the guide. A lesson's paths add nothing to the picture.
//!
//! In a lesson, each sample has a run of entries in the wave's radiance: what it found at each depth, and then a record
//! of the vertex at each depth. What a vertex's direction was worth is the sum of the entries after its own.

use crate::column::Column;
use crate::state::{Count, Wave};
use glam::{UVec2, Vec4, uvec2};
use whitecap_shading::Scene;
use whitecap_shading::math::sqr;
use whitecap_shading::transport::FilmSample;
use whitecap_shading::transport::guiding::{Cell, CellSums, Record};

/// Samples for each of a lesson's pixels: enough to tell a pixel's brightness, against which noise is judged.
pub const SAMPLES_PER_PIXEL: u32 = 64;
/// This is added to a pixel's brightness, since noise hardly shows in the dark.
const DARKEST: f32 = 0.1;
/// Noise is summed as integers, in steps of this.
pub const NOISE_UNIT: f32 = 1.0 / (1u64 << 32) as f32;

/// How many entries of the wave's radiance each sample has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Entries {
    pub per_sample: u32,
    /// This depth's entry also takes all that comes later.
    pub last_depth: u32,
}

impl Entries {
    pub const PICTURE: Self = Self { per_sample: 1, last_depth: 0 };
    /// Enough to tell direct light from the rest.
    pub const PROBE: Self = Self { per_sample: 2, last_depth: 1 };
    pub const LESSON: Self = Self { per_sample: 16, last_depth: 7 };

    #[inline(always)]
    pub fn of_radiance(self, sample: u32, depth: u32) -> u32 {
        sample * self.per_sample + depth.min(self.last_depth)
    }

    #[inline(always)]
    fn of_record(self, sample: u32, depth: u32) -> u32 {
        sample * self.per_sample + self.last_depth + 1 + depth
    }
}

/// What the stages of a lesson work on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Training {
    /// See `CellSums`.
    pub sums: Column<i64>,
    /// The guide's cells, for `build_guide` to write.
    pub cells: Column<f32>,
    /// For each of the batch's pixels, the brightness that its noise is relative to.
    pub references: Column<f32>,
    /// The relative variance of one sample, once the lesson has measured it.
    pub noise: f32,
}

/// Where on the full frame a lesson's pixel is. They spread evenly (Roberts's R2 sequence), whatever the crop.
#[inline(always)]
pub fn place_of_pixel(scene: Scene, number: u32) -> UVec2 {
    let along = |step: u32, size: u32| ((u64::from(number.wrapping_mul(step)) * u64::from(size)) >> 32) as u32;
    uvec2(along(0xc13f_a9a9, scene.film().resolution.x), along(0x91e1_0da5, scene.film().resolution.y))
}

impl Wave<'_> {
    /// Makes it a wave of this lesson.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn for_lesson(mut self, lesson: &crate::curriculum::Lesson) -> Self {
        self.entries = lesson.entries();
        self.guide.next_grid = lesson.grid;
        self
    }

    #[inline(always)]
    fn records(&self) -> Column<Record> {
        // SAFETY: a record is as large and as aligned as a spectrum, and any bytes make one.
        unsafe { self.radiance.cast() }
    }

    #[inline(always)]
    pub(crate) fn record(&self, sample: u32, depth: u32, record: Record) {
        if depth < self.entries.last_depth {
            self.records().write(self.entries.of_record(sample, depth), record);
        }
    }

    /// Each wavelength's share of the sample's brightness.
    #[inline(always)]
    fn brightness_weights(&self, scene: Scene, sample: u32) -> Vec4 {
        FilmSample::new(scene, self.batch.locate(scene, sample).1).brightness_weights(scene)
    }

    /// Zero if it is not finite.
    #[inline(always)]
    fn brightness(&self, weights: Vec4, sample: u32, depth: u32) -> f32 {
        let brightness = self.radiance.read(self.entries.of_radiance(sample, depth)).dot(weights);
        if brightness.abs() < 1e15 { brightness } else { 0.0 }
    }
}

/// After the last round: finds the brightness and the noise of the batch's `nth` pixel.
#[inline(always)]
pub fn measure_noise(scene: Scene, wave: &Wave, nth: u32) {
    // Of all light and of indirect light: the sum, and the sum of squares.
    let mut sums = Vec4::ZERO;
    for sample in nth * SAMPLES_PER_PIXEL..(nth + 1) * SAMPLES_PER_PIXEL {
        let weights = wave.brightness_weights(scene, sample);
        let indirect: f32 = (1..wave.entries.last_depth + 1).map(|depth| wave.brightness(weights, sample, depth)).sum();
        let all = wave.brightness(weights, sample, 0) + indirect;
        sums += Vec4::new(all, sqr(all), indirect, sqr(indirect));
    }
    let [mean, mean_square, indirect_mean, indirect_mean_square] = (sums / SAMPLES_PER_PIXEL as f32).to_array();
    let reference = mean.max(0.0) + DARKEST;
    wave.training.references.write(nth, reference);
    let add = |count: Count, value: f32| wave.add_to_wide_counter(count, (value.min(1e3) / NOISE_UNIT) as i64);
    add(Count::Noise, (mean_square - sqr(mean)) / sqr(reference));
    add(Count::IndirectNoise, (indirect_mean_square - sqr(indirect_mean)) / sqr(reference));
}

/// Adds what each vertex of the sample was worth to its cell.
#[inline(always)]
pub fn learn(scene: Scene, wave: &Wave, sample: u32) {
    let importance = 1.0 / wave.training.references.read(sample / SAMPLES_PER_PIXEL);
    let weights = wave.brightness_weights(scene, sample) * importance;
    let mut later = wave.brightness(weights, sample, wave.entries.last_depth);
    for depth in (0..wave.entries.last_depth).rev() {
        let here = wave.brightness(weights, sample, depth);
        let record = wave.records().read(wave.entries.of_record(sample, depth));
        if record.light_weight > 0.0 {
            let sums = wave.training.sums.starting_at(u64::from(record.cell * CellSums::WORDS));
            let add_moment =
                |word: u32, moment: f32| sums.atomic_add(word, (moment.min(1e6) / CellSums::MOMENT_UNIT) as i64);
            sums.atomic_add(CellSums::VISITS, 1);
            add_moment(CellSums::IMPORTANCE_MOMENT, sqr(importance));
            if here != 0.0 {
                add_moment(CellSums::LIGHT_MOMENT, sqr(here) * record.light_weight);
            }
            if later != 0.0 {
                sums.atomic_add(CellSums::FINDS, 1);
                add_moment(CellSums::PATH_MOMENT, sqr(later) * record.path_weight);
                add_moment(CellSums::FIRST_BIN + record.bin, later.abs());
            }
        }
        later += here;
    }
}

impl Training {
    /// After the last batch: makes one cell of the next guide.
    #[inline(always)]
    pub fn build_cell(&self, cell: u32) {
        let Training { sums, cells, noise, .. } = *self;
        let sum = |word: u32| sums.read(cell * CellSums::WORDS + word) as f32;
        Cell::build(sum, noise, |offset, value| cells.write(cell * Cell::FLOATS + offset, value));
    }
}

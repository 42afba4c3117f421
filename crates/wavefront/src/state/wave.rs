//! The argument of every stage.

use super::counters::Count;
use super::rays::{Hits, Paths, Shadows};
use super::subpaths::{Connections, PendingSplat};
use crate::batch::Batch;
use crate::column::{Column, Counter};
use crate::light_cache::LightCache;
use crate::training::{Entries, Training};
use glam::Vec4;
use whitecap_shading::scene::SceneData;
use whitecap_shading::spectrum::Spectrum;
use whitecap_shading::transport::guiding::Guide;
use whitecap_shading::transport::{LayerSums, Path, PixelSums, Shadow};
use whitecap_shading::{Scene, Table};

/// Everything that a launch works on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wave<'a> {
    pub paths: Paths,
    pub survivors: Paths,
    pub hits: Hits,
    pub shadows: Shadows,
    /// If `finds_blockers_first`, the shadow rays that `occlude` has left to `attenuate`.
    pub unblocked: Column<u32>,
    pub connections: Connections,
    /// For each shadow ray of a light path, its place on the film and its sample index.
    pub splats: Column<PendingSplat>,
    pub light_cache: LightCache,
    /// For each queue, `capacity` indices of paths.
    pub queues: Column<u32>,
    /// The queue of each geometry.
    pub geometry_queues: Table<'a, u32>,
    /// What each sample of the batch has gathered. For light paths, what arrives along each shadow ray.
    pub radiance: Column<Spectrum>,
    pub entries: Entries,
    pub guide: Guide<'a>,
    pub training: Training,
    /// The film, from the pixel `film_start` on.
    pub sums: Column<f64>,
    /// For each sample of the batch, a value for each layer.
    pub layer_values: Column<Vec4>,
    /// The film's layers, likewise.
    pub layer_sums: Column<LayerSums>,
    pub counters: Column<u32>,
    pub batch: Batch,
    pub film_start: u32,
    /// How many samples of the batch need no path. Only the CPU skips any, and it knows which.
    pub skipped: u32,
    pub capacity: u32,
    /// With one queue, paths are shaded in place, unsorted.
    pub queue_count: u32,
    /// The queue that this launch shades.
    pub queue: u32,
    /// See `Plan`.
    pub finds_blockers_first: bool,
}

impl Wave<'_> {
    pub const ESCAPED_QUEUE: u32 = 0;
    /// In scenes with media.
    pub const MEDIUM_QUEUE: u32 = 1;

    #[inline(always)]
    pub fn paths_to_start(&self) -> u32 {
        self.batch.samples() - self.skipped
    }

    #[inline(always)]
    pub fn counter(&self, count: Count) -> Counter {
        Counter { words: self.counters, index: count as u32 }
    }

    #[inline(always)]
    pub fn queue_counter(&self, queue: u32) -> Counter {
        Counter { words: self.counters, index: Count::FirstQueue as u32 + queue * Count::SPACING }
    }

    /// For a counter of two words that starts at an even one.
    #[inline(always)]
    pub fn add_to_wide_counter(&self, count: Count, amount: i64) {
        // SAFETY: the counters are aligned, and any bytes make an integer.
        unsafe { self.counters.cast::<i64>() }.atomic_add(count as u32 / 2, amount);
    }

    /// Where the radiance that a sample's path finds at its current depth belongs.
    #[inline(always)]
    pub fn entry(&self, sample: u32, path: &Path) -> u32 {
        self.entries.of_radiance(sample, path.status.depth())
    }

    /// No two threads of a launch hold the same sample, and launches are ordered, so this needs no atomics.
    #[inline(always)]
    pub fn add_radiance(&self, sample: u32, radiance: Spectrum) {
        self.radiance.write(sample, self.radiance.read(sample) + radiance);
    }

    /// Which pixel of `sums` and `layer_sums` is the batch's `nth`.
    #[inline(always)]
    pub fn film_index(&self, nth: u32) -> u32 {
        self.batch.pixel_number(nth) - self.film_start
    }

    /// The sums of the batch's `nth` pixel: the first few as one entry, and all of them.
    #[inline(always)]
    pub fn pixel_sums(&self, scene: Scene, nth: u32) -> (Column<PixelSums>, Column<f64>) {
        let all = self.sums.starting_at(u64::from(self.film_index(nth)) * u64::from(PixelSums::stride(&scene.film())));
        // SAFETY: a pixel's sums start with a `PixelSums`, and are an even number of doubles, which keeps them aligned.
        (unsafe { all.cast() }, all)
    }

    /// Counts a sample that is not finite.
    #[inline(always)]
    pub fn drop_sample(&self, sample: u32) {
        if self.counter(Count::Dropped).fetch_add(1) == 0 {
            let (nth, index) = self.batch.split(sample);
            self.counter(Count::DroppedPixel).set(self.batch.pixel_number(nth));
            self.counter(Count::DroppedIndex).set(index);
        }
    }

    /// Returns its index among the survivors.
    #[inline(always)]
    pub fn push_survivor(&self, scene: Scene, path: &Path, sample: u32) -> u32 {
        let index = self.counter(Count::Survivors).claim();
        self.survivors.write(scene, index, path, sample);
        index
    }

    #[inline(always)]
    pub fn push_shadow(&self, scene: Scene, shadow: &Shadow, sample: u32) {
        self.shadows.write(scene, self.counter(Count::Shadows).claim(), shadow, sample);
    }
}

/// The parameters of an OptiX launch, whose programs take no arguments.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OptixParameters<'a> {
    pub scene: SceneData<'a>,
    pub wave: Wave<'a>,
}

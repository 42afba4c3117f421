//! Path state, as a structure of arrays with 16-byte entries.
//!
//! Paths move: shading reads one set of columns and appends the survivors to the other, so every launch reads and
//! writes dense memory. Radiance stays, in one entry for each sample of the batch. A path takes 64 bytes in each set,
//! its hit 16 and its shadow ray 48. The other columns exist only for scenes that need them.

use crate::batch::Batch;
use crate::column::{Column, Counter};
use glam::Vec3;
use whitecap_shading::material::SubsurfaceEntry;
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::scene::SceneData;
use whitecap_shading::spectrum::{Spectrum, Wavelengths};
use whitecap_shading::transport::{Path, Shadow, Status};
use whitecap_shading::{Features, NONE, Scene, Table};

/// A vector, and whatever fills its entry.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Packed<T>(Vec3, T);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct History {
    wavelength: f32,
    eta_scale: f32,
    last_pdf: f32,
    last_normal: u32,
}

/// What only some scenes' rays carry.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Extras {
    key: u32,
    time: f32,
    medium: u32,
    wavelength: f32,
}

impl Extras {
    const NEEDED_BY: Features = Features::union([Features::ALPHA, Features::MOTION, Features::MEDIA]);
    const UNUSED: Self = Self { key: 0, time: 0.0, medium: NONE, wavelength: 0.0 };

    #[inline(always)]
    fn read(scene: Scene, column: Column<Self>, index: u32) -> Self {
        if scene.has(Self::NEEDED_BY) { column.read(index) } else { Self::UNUSED }
    }

    #[inline(always)]
    fn write(self, scene: Scene, column: Column<Self>, index: u32) {
        if scene.has(Self::NEEDED_BY) {
            column.write(index, self);
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Paths {
    /// With the sample's number in the batch.
    origins: Column<Packed<u32>>,
    directions: Column<Packed<Status>>,
    pub throughputs: Column<Spectrum>,
    histories: Column<History>,
    extras: Column<Extras>,
    /// Without interfaces or curves, a path last scattered at its ray's origin.
    last_positions: Column<Packed<u32>>,
    pub subsurface_entries: Column<SubsurfaceEntry>,
}

impl Paths {
    const LAST_POSITIONS_NEEDED_BY: Features = Features::union([Features::INTERFACE, Features::CURVES]);

    #[inline(always)]
    pub fn ray(&self, scene: Scene, index: u32) -> Ray {
        let Extras { key, time, .. } = Extras::read(scene, self.extras, index);
        Ray {
            origin: self.origins.read(index).0,
            direction: self.directions.read(index).0,
            t_max: Ray::ENDLESS,
            time,
            key,
        }
    }

    #[inline(always)]
    pub fn status(&self, index: u32) -> Status {
        self.directions.read(index).1
    }

    /// The path, and its sample's number.
    #[inline(always)]
    pub fn read(&self, scene: Scene, batch: &Batch, index: u32) -> (Path, u32) {
        let (ray, sample) = (self.ray(scene, index), self.origins.read(index).1);
        let History { wavelength, eta_scale, last_pdf, last_normal } = self.histories.read(index);
        let path = Path {
            ray,
            throughput: self.throughputs.read(index),
            status: self.status(index),
            random: batch.locate(scene, sample).1,
            wavelength,
            wavelengths: Wavelengths::sample(wavelength),
            medium: Extras::read(scene, self.extras, index).medium,
            eta_scale,
            last_pdf,
            last_position: if Self::has_last_positions(scene) { self.last_positions.read(index).0 } else { ray.origin },
            last_normal,
        };
        (path, sample)
    }

    #[inline(always)]
    pub fn write(&self, scene: Scene, index: u32, path: &Path, sample: u32) {
        let Path { ray, wavelength, eta_scale, last_pdf, last_normal, medium, .. } = *path;
        self.origins.write(index, Packed(ray.origin, sample));
        self.directions.write(index, Packed(ray.direction, path.status));
        self.throughputs.write(index, path.throughput);
        self.histories.write(index, History { wavelength, eta_scale, last_pdf, last_normal });
        Extras { key: ray.key, time: ray.time, medium, wavelength }.write(scene, self.extras, index);
        if Self::has_last_positions(scene) {
            self.last_positions.write(index, Packed(path.last_position, 0));
        }
    }

    #[inline(always)]
    fn has_last_positions(scene: Scene) -> bool {
        scene.has(Self::LAST_POSITIONS_NEEDED_BY)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hits {
    /// t, u and v, with the primitive.
    places: Column<Packed<u32>>,
    instances: Column<u32>,
}

impl Hits {
    /// In place of a primitive: the path scatters in its medium at t.
    pub const IN_MEDIUM: u32 = NONE - 1;

    /// Of the first hit's t, u, v and primitive.
    pub fn address(&self) -> u64 {
        self.places.address(0)
    }

    #[inline(always)]
    pub fn read(&self, scene: Scene, index: u32) -> Hit {
        let Packed(Vec3 { x: t, y: u, z: v }, primitive) = self.places.read(index);
        let instance = if scene.has(Features::INSTANCES) { self.instances.read(index) } else { NONE };
        Hit { t, instance, primitive, u, v }
    }

    #[inline(always)]
    pub fn write(&self, scene: Scene, index: u32, hit: &Hit) {
        self.places.write(index, Packed(Vec3::new(hit.t, hit.u, hit.v), hit.primitive));
        if scene.has(Features::INSTANCES) {
            self.instances.write(index, hit.instance);
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shadows {
    /// With the sample's number in the batch.
    origins: Column<Packed<u32>>,
    /// With `t_max`.
    directions: Column<Packed<f32>>,
    radiances: Column<Spectrum>,
    extras: Column<Extras>,
}

impl Shadows {
    /// The shadow ray, and its sample's number.
    #[inline(always)]
    pub fn read(&self, scene: Scene, index: u32) -> (Shadow, u32) {
        let (Packed(origin, sample), Packed(direction, t_max)) =
            (self.origins.read(index), self.directions.read(index));
        let Extras { key, time, medium, wavelength } = Extras::read(scene, self.extras, index);
        let ray = Ray { origin, direction, t_max, time, key };
        (Shadow { ray, radiance: self.radiances.read(index), medium, wavelength }, sample)
    }

    #[inline(always)]
    fn write(&self, scene: Scene, index: u32, shadow: &Shadow, sample: u32) {
        let Shadow { ray, radiance, medium, wavelength } = *shadow;
        self.origins.write(index, Packed(ray.origin, sample));
        self.directions.write(index, Packed(ray.direction, ray.t_max));
        self.radiances.write(index, radiance);
        Extras { key: ray.key, time: ray.time, medium, wavelength }.write(scene, self.extras, index);
    }
}

/// The wavefront's counters.
#[derive(Clone, Copy)]
pub enum Count {
    /// Paths in this round, and how many of them are new.
    Live,
    Fresh,
    /// Samples of the batch that have been started.
    Started,
    /// Rays of earlier rounds of the batch, in two words each.
    ClosestHitRays,
    ShadowRays = 5,
    /// Samples that were not finite, and the number of one of them.
    Dropped = 7,
    DroppedExample,
    /// Those below change during a launch, and each has a cache line to itself.
    Survivors = Self::SPACING as isize,
    Shadows = 2 * Self::SPACING as isize,
    /// How far the tracer has come in the paths and in the shadow rays.
    PathCursor = 3 * Self::SPACING as isize,
    ShadowCursor = 4 * Self::SPACING as isize,
    FirstQueue = 5 * Self::SPACING as isize,
}

impl Count {
    const SPACING: u32 = 64;
    /// The words that the host reads.
    pub const REPORTED: usize = Self::DroppedExample as usize + 1;
    pub const WORDS: usize = Self::FirstQueue as usize + (Wave::MOST_QUEUES * Self::SPACING) as usize;
}

/// Everything that a launch works on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wave<'a> {
    pub paths: Paths,
    pub survivors: Paths,
    pub hits: Hits,
    pub shadows: Shadows,
    /// For each queue, `capacity` indices of paths.
    pub queues: Column<u32>,
    /// The queue of each geometry.
    pub geometry_queues: Table<'a, u32>,
    /// What each sample of the batch has gathered.
    pub radiance: Column<Spectrum>,
    /// The film, from the batch's first pixel on.
    pub sums: Column<f64>,
    pub counters: Column<u32>,
    pub batch: Batch,
    pub capacity: u32,
    /// With one queue, paths are shaded in place, unsorted.
    pub queue_count: u32,
    /// The queue that this launch shades.
    pub queue: u32,
}

impl Wave<'_> {
    pub const MOST_QUEUES: u32 = 16;
    pub const ESCAPED_QUEUE: u32 = 0;
    /// In scenes with media.
    pub const MEDIUM_QUEUE: u32 = 1;

    #[inline(always)]
    pub fn counter(&self, count: Count) -> Counter {
        Counter { words: self.counters, index: count as u32 }
    }

    #[inline(always)]
    pub fn queue_counter(&self, queue: u32) -> Counter {
        Counter { words: self.counters, index: Count::FirstQueue as u32 + queue * Count::SPACING }
    }

    /// No two threads of a launch hold the same sample, and launches are ordered, so this needs no atomics.
    #[inline(always)]
    pub fn gather(&self, sample: u32, radiance: Spectrum) {
        self.radiance.write(sample, self.radiance.read(sample) + radiance);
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

#[cfg(not(target_arch = "nvptx64"))]
mod layout {
    use super::*;
    use crate::plan::Plan;

    /// Hands out consecutive pieces of one allocation.
    struct Arena {
        next: u64,
    }

    impl Arena {
        fn column<T: Copy>(&mut self, len: u32) -> Column<T> {
            let address = self.next;
            self.next += (u64::from(len) * size_of::<T>() as u64).next_multiple_of(Wave::ALIGNMENT);
            // SAFETY: `Wave::new`'s promise; the pieces are disjoint, and all entries are plain numbers.
            unsafe { Column::new(address, len as usize) }
        }
    }

    impl Wave<'_> {
        pub const ALIGNMENT: u64 = 256;

        /// A wavefront of `capacity` paths, for batches of up to `samples`. The caller sets `sums`, `batch` and
        /// `geometry_queues`.
        ///
        /// # Safety
        /// Wherever and whenever it is used, `address` must be an aligned, initialised allocation of `Wave::bytes`
        /// that nothing else refers to.
        pub unsafe fn new(plan: &Plan, capacity: u32, samples: u32, address: u64) -> Self {
            Self::lay_out(plan, capacity, samples, &mut Arena { next: address })
        }

        pub fn bytes(plan: &Plan, capacity: u32, samples: u32) -> u64 {
            let mut arena = Arena { next: 0 };
            Self::lay_out(plan, capacity, samples, &mut arena);
            arena.next
        }

        fn lay_out(plan: &Plan, capacity: u32, samples: u32, arena: &mut Arena) -> Self {
            let only_with = |features: Features| if plan.features.intersects(features) { capacity } else { 0 };
            let mut paths = || Paths {
                origins: arena.column(capacity),
                directions: arena.column(capacity),
                throughputs: arena.column(capacity),
                histories: arena.column(capacity),
                extras: arena.column(only_with(Extras::NEEDED_BY)),
                last_positions: arena.column(only_with(Paths::LAST_POSITIONS_NEEDED_BY)),
                subsurface_entries: arena.column(only_with(Features::SUBSURFACE)),
            };
            let queue_count = plan.queues.len() as u32;
            Self {
                paths: paths(),
                survivors: paths(),
                hits: Hits { places: arena.column(capacity), instances: arena.column(only_with(Features::INSTANCES)) },
                shadows: Shadows {
                    origins: arena.column(capacity),
                    directions: arena.column(capacity),
                    radiances: arena.column(capacity),
                    extras: arena.column(only_with(Extras::NEEDED_BY)),
                },
                queues: arena.column(if queue_count > 1 { queue_count * capacity } else { 0 }),
                geometry_queues: Table::new(&[]),
                radiance: arena.column(samples),
                sums: arena.column(0),
                counters: arena.column(Count::WORDS as u32),
                batch: Batch::default(),
                capacity,
                queue_count,
                queue: 0,
            }
        }
    }
}

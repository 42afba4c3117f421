//! The columns that hold paths, their hits and their shadow rays.

use super::spectrum::StoredSpectrum;
use super::subpaths::Subpath;
use crate::batch::Batch;
#[cfg(not(target_arch = "nvptx64"))]
use crate::column::Arena;
use crate::column::Column;
use glam::Vec3;
use whitecap_shading::material::SubsurfaceEntry;
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::spectrum::Wavelengths;
use whitecap_shading::transport::{FilmSample, Path, Shadow, Status};
use whitecap_shading::{Features, NONE, Scene};

/// A vector, and a word that fills the rest of its 16 bytes.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Packed<T>(Vec3, T);

/// See the fields of `Path`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Weights {
    throughput: StoredSpectrum,
    importance: f32,
    /// The sample's number in the batch.
    sample: u32,
    #[cfg(not(target_arch = "nvptx64"))]
    padding: [u32; 2],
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
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Paths {
    /// With the density of the last scattering event.
    origins: Column<Packed<f32>>,
    directions: Column<Packed<Status>>,
    weights: Column<Weights>,
    extras: Column<Extras>,
    last_normals: Column<u32>,
    /// Without interfaces or curves, a path last scattered at its ray's origin.
    last_positions: Column<Packed<u32>>,
    pub subsurface_entries: Column<SubsurfaceEntry>,
    pub(super) subpaths: Column<Subpath>,
}

impl Paths {
    /// Any other path draws its wavelengths again, which is quicker than loading them.
    const EXTRAS_NEEDED_BY: Features = Features::union([Extras::NEEDED_BY, Features::BIDIRECTIONAL]);
    const LAST_NORMALS_NEEDED_BY: Features = Features::union([Features::LIGHT_TREE, Features::BIDIRECTIONAL]);
    const LAST_POSITIONS_NEEDED_BY: Features = Features::union([Features::INTERFACE, Features::CURVES]);
    /// Without these, only a path that has met a light needs to know where it came from.
    const DEPARTURES_NEEDED_BY: Features = Features::union([Features::SHAPES, Features::MEDIA, Features::INTERFACE]);

    /// Room for `len` paths of a scene with these features.
    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn new(arena: &mut Arena, len: u32, features: Features) -> Self {
        Self {
            origins: arena.column(len),
            directions: arena.column(len),
            weights: arena.column(len),
            extras: arena.column_if(features.intersects(Self::EXTRAS_NEEDED_BY), len),
            last_normals: arena.column_if(features.intersects(Self::LAST_NORMALS_NEEDED_BY), len),
            last_positions: arena.column_if(features.intersects(Self::LAST_POSITIONS_NEEDED_BY), len),
            subsurface_entries: arena.column_if(features.intersects(Features::SUBSURFACE), len),
            subpaths: arena.column_if(features.intersects(Features::BIDIRECTIONAL), len),
        }
    }

    /// Tells a wave's paths from its survivors.
    pub fn address(&self) -> u64 {
        self.origins.address(0)
    }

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
        let (path, sample) = self.read_arrival(scene, batch, index);
        (self.with_departure(scene, index, path), sample)
    }

    /// The same, but it may lack the ray's origin and the last scattering event.
    #[inline(always)]
    pub fn read_arrival(&self, scene: Scene, batch: &Batch, index: u32) -> (Path, u32) {
        let Weights { throughput, importance, sample, .. } = self.weights.read(index);
        let Packed(direction, status) = self.directions.read(index);
        let random = batch.locate(scene, sample).1;
        let Extras { key, time, medium, wavelength } = match scene.has(Self::EXTRAS_NEEDED_BY) {
            true => self.extras.read(index),
            false => Extras { wavelength: FilmSample::new(scene, random).wavelength, ..Extras::UNUSED },
        };
        let path = Path {
            ray: Ray { origin: Vec3::NAN, direction, t_max: Ray::ENDLESS, time, key },
            throughput: throughput.get(),
            status,
            random,
            wavelength,
            wavelengths: Wavelengths::sample(wavelength),
            medium,
            importance,
            last_pdf: f32::NAN,
            last_position: Vec3::NAN,
            last_normal: 0,
        };
        (if scene.has(Self::DEPARTURES_NEEDED_BY) { self.with_departure(scene, index, path) } else { path }, sample)
    }

    /// Fills in what `read_arrival` left out.
    #[inline(always)]
    pub fn with_departure(&self, scene: Scene, index: u32, path: Path) -> Path {
        let Packed(origin, last_pdf) = self.origins.read(index);
        let has_position = scene.has(Self::LAST_POSITIONS_NEEDED_BY);
        Path {
            ray: Ray { origin, ..path.ray },
            last_pdf,
            last_position: if has_position { self.last_positions.read(index).0 } else { origin },
            last_normal: if scene.has(Self::LAST_NORMALS_NEEDED_BY) { self.last_normals.read(index) } else { 0 },
            ..path
        }
    }

    #[inline(always)]
    pub fn write(&self, scene: Scene, index: u32, path: &Path, sample: u32) {
        let Path { ray, wavelength, medium, .. } = *path;
        self.origins.write(index, Packed(ray.origin, path.last_pdf));
        self.directions.write(index, Packed(ray.direction, path.status));
        self.write_weights(index, path, sample);
        if scene.has(Self::EXTRAS_NEEDED_BY) {
            self.extras.write(index, Extras { key: ray.key, time: ray.time, medium, wavelength });
        }
        if scene.has(Self::LAST_NORMALS_NEEDED_BY) {
            self.last_normals.write(index, path.last_normal);
        }
        if scene.has(Self::LAST_POSITIONS_NEEDED_BY) {
            self.last_positions.write(index, Packed(path.last_position, 0));
        }
    }

    /// Enough for a path of which only the throughput has changed.
    #[inline(always)]
    pub fn write_weights(&self, index: u32, path: &Path, sample: u32) {
        let weights = Weights {
            throughput: StoredSpectrum::new(path.throughput, path.wavelength),
            importance: path.importance,
            sample,
            #[cfg(not(target_arch = "nvptx64"))]
            padding: [0; 2],
        };
        self.weights.write(index, weights);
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

    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn new(arena: &mut Arena, len: u32, features: Features) -> Self {
        Self { places: arena.column(len), instances: arena.column_if(features.intersects(Features::INSTANCES), len) }
    }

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
    radiances: Column<StoredSpectrum>,
    extras: Column<Extras>,
}

impl Shadows {
    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn new(arena: &mut Arena, len: u32, features: Features) -> Self {
        Self {
            origins: arena.column(len),
            directions: arena.column(len),
            radiances: arena.column(len),
            extras: arena.column_if(features.intersects(Extras::NEEDED_BY), len),
        }
    }

    /// The shadow ray, and its sample's number.
    #[inline(always)]
    pub fn read(&self, scene: Scene, index: u32) -> (Shadow, u32) {
        let Packed(origin, sample) = self.origins.read(index);
        let Packed(direction, t_max) = self.directions.read(index);
        let Extras { key, time, medium, wavelength } = Extras::read(scene, self.extras, index);
        let ray = Ray { origin, direction, t_max, time, key };
        (Shadow { ray, radiance: self.radiances.read(index).get(), medium, wavelength }, sample)
    }

    #[inline(always)]
    pub(crate) fn write(&self, scene: Scene, index: u32, shadow: &Shadow, sample: u32) {
        let Shadow { ray, radiance, medium, wavelength } = *shadow;
        self.origins.write(index, Packed(ray.origin, sample));
        self.directions.write(index, Packed(ray.direction, ray.t_max));
        self.radiances.write(index, StoredSpectrum::new(radiance, wavelength));
        if scene.has(Extras::NEEDED_BY) {
            self.extras.write(index, Extras { key: ray.key, time: ray.time, medium, wavelength });
        }
    }
}

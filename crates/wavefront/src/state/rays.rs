//! The columns that hold paths, their hits and their shadow rays.

use super::subpaths::Subpath;
use crate::batch::Batch;
#[cfg(not(target_arch = "nvptx64"))]
use crate::column::Arena;
use crate::column::Column;
use glam::Vec3;
use whitecap_shading::material::SubsurfaceEntry;
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::spectrum::{Spectrum, Wavelengths};
use whitecap_shading::transport::{Path, Shadow, Status};
use whitecap_shading::{Features, NONE, Scene};

/// A vector, and a word that fills the rest of its 16 bytes.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Packed<T>(Vec3, T);

/// See the fields of `Path`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct History {
    wavelength: f32,
    importance: f32,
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
    pub(super) subpaths: Column<Subpath>,
}

impl Paths {
    const LAST_POSITIONS_NEEDED_BY: Features = Features::union([Features::INTERFACE, Features::CURVES]);

    /// Room for `len` paths of a scene with these features.
    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn new(arena: &mut Arena, len: u32, features: Features) -> Self {
        Self {
            origins: arena.column(len),
            directions: arena.column(len),
            throughputs: arena.column(len),
            histories: arena.column(len),
            extras: arena.column_if(features.intersects(Extras::NEEDED_BY), len),
            last_positions: arena.column_if(features.intersects(Self::LAST_POSITIONS_NEEDED_BY), len),
            subsurface_entries: arena.column_if(features.intersects(Features::SUBSURFACE), len),
            subpaths: arena.column_if(features.intersects(Features::BIDIRECTIONAL), len),
        }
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
        let ray = self.ray(scene, index);
        let sample = self.origins.read(index).1;
        let History { wavelength, importance, last_pdf, last_normal } = self.histories.read(index);
        let path = Path {
            ray,
            throughput: self.throughputs.read(index),
            status: self.status(index),
            random: batch.locate(scene, sample).1,
            wavelength,
            wavelengths: Wavelengths::sample(wavelength),
            medium: Extras::read(scene, self.extras, index).medium,
            importance,
            last_pdf,
            last_position: if Self::has_last_positions(scene) { self.last_positions.read(index).0 } else { ray.origin },
            last_normal,
        };
        (path, sample)
    }

    #[inline(always)]
    pub fn write(&self, scene: Scene, index: u32, path: &Path, sample: u32) {
        let Path { ray, wavelength, importance, last_pdf, last_normal, medium, .. } = *path;
        self.origins.write(index, Packed(ray.origin, sample));
        self.directions.write(index, Packed(ray.direction, path.status));
        self.throughputs.write(index, path.throughput);
        self.histories.write(index, History { wavelength, importance, last_pdf, last_normal });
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
    radiances: Column<Spectrum>,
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
        (Shadow { ray, radiance: self.radiances.read(index), medium, wavelength }, sample)
    }

    #[inline(always)]
    pub(crate) fn write(&self, scene: Scene, index: u32, shadow: &Shadow, sample: u32) {
        let Shadow { ray, radiance, medium, wavelength } = *shadow;
        self.origins.write(index, Packed(ray.origin, sample));
        self.directions.write(index, Packed(ray.direction, ray.t_max));
        self.radiances.write(index, radiance);
        Extras { key: ray.key, time: ray.time, medium, wavelength }.write(scene, self.extras, index);
    }
}

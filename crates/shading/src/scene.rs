//! The flat scene: plain arrays, with indices for pointers, and the handle through which shading reads them.

use crate::view::View;
use crate::{Features, Table, bvh, camera, filter, light, material, medium, motion, shape, texture};
use glam::Vec4;

/// Declares the scene once: as the host's vectors, as the block that the GPU reads, and as `Scene`'s accessors.
macro_rules! scene {
    (
        view { $($view:ident: $View:ty,)* }
        constants { $($(#[$constant_doc:meta])* $constant:ident: $Constant:ty,)* }
        tables { $($(#[$table_doc:meta])* $table:ident: $Entry:ty => $kind:literal,)* }
    ) => {
        /// Everything that the loader produces and a back end needs, except the view. A clone shares the tables.
        #[cfg(not(target_arch = "nvptx64"))]
        #[derive(Clone, Default)]
        pub struct FlatScene {
            pub features: Features,
            $($(#[$constant_doc])* pub $constant: $Constant,)*
            $($(#[$table_doc])* pub $table: crate::Shared<$Entry>,)*
        }

        /// A scene and a view, with the tables at their addresses on one device.
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct SceneData<'a> {
            pub view: View,
            pub features: Features,
            $($constant: $Constant,)*
            $(pub $table: Table<'a, $Entry>,)*
            /// Not part of the flat scene: the back ends that trace rays themselves add it.
            pub bvh: Table<'a, bvh::Block>,
        }

        #[cfg(not(target_arch = "nvptx64"))]
        impl FlatScene {
            /// The scene as the host reads it, without a BVH.
            pub fn data(&self, view: &View) -> SceneData<'_> {
                SceneData {
                    view: *view,
                    features: self.features | view.features(),
                    $($constant: self.$constant,)*
                    $($table: Table::new(&self.$table),)*
                    bvh: Table::new(&[]),
                }
            }

            pub fn tables(&self) -> Vec<HostTable<'_>> {
                vec![$(HostTable::new($kind, &self.$table),)*]
            }
        }

        #[cfg(not(target_arch = "nvptx64"))]
        impl SceneData<'_> {
            /// The same scene with its tables at other addresses: those of `FlatScene::tables`, and then the BVH's.
            ///
            /// # Safety
            /// Each address must hold a copy of its table wherever and whenever the result is read.
            pub unsafe fn relocated(mut self, addresses: &[u64]) -> Self {
                let mut addresses = addresses.iter().copied();
                let mut next_address = || addresses.next().expect("one address for each table");
                // SAFETY: the caller's promise.
                unsafe {
                    $(self.$table = Table::from_address(next_address(), self.$table.len() as usize);)*
                    self.bvh = Table::from_address(next_address(), self.bvh.len() as usize);
                }
                self
            }
        }

        impl<'a> Scene<'a> {
            $(accessor!($view: $View, view.$view);)*
            $(accessor!($constant: $Constant, $constant);)*
            $(accessor!($table: Table<'a, $Entry>, $table);)*
            accessor!(bvh: Table<'a, bvh::Block>, bvh);
        }
    };
}

macro_rules! accessor {
    ($name:ident: $Type:ty, $($field:ident).+) => {
        #[inline(always)]
        pub fn $name(self) -> $Type {
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: `Scene::of_launch` promised a `SceneData` at the start of the block.
            return unsafe { crate::memory::device::load_parameter(core::mem::offset_of!(SceneData, $($field).+)) };
            #[cfg(not(target_arch = "nvptx64"))]
            self.data.$($field).+
        }
    };
}

scene! {
    view {
        camera: camera::Camera,
        filter: filter::Filter,
        film: crate::view::Film,
        sampler: crate::sampler::Sampler,
        integrator: crate::view::Integrator,
    }
    constants {
        /// Of all geometry, over the whole shutter interval.
        bounds: crate::math::Bounds,
        lighting: light::Lighting,
        light_paths: crate::transport::bidirectional::LightPaths,
    }
    tables {
        vertices: shape::Vertex => "geometry",
        /// Grouped by prototype; see `Prototype`.
        primitives: shape::Primitive => "geometry",
        /// Each primitive's face in a Ptex file. Empty if no mesh names any.
        face_indices: u32 => "geometry",
        /// One for each primitive, up to the last triangle whose alpha is an image.
        opacity_maps: shape::OpacityMap => "geometry",
        alpha_ranges: u32 => "geometry",
        shapes: shape::Shape => "geometry",
        quadrics: shape::Quadric => "geometry",
        curves: shape::Curve => "geometry",
        /// Of distorted curves.
        placements: shape::Placement => "geometry",
        geometries: shape::Geometry => "geometry",
        /// The first is the geometry outside any instance.
        prototypes: shape::Prototype => "geometry",
        instances: shape::Instance => "instances",
        motions: motion::Motion => "instances",

        materials: material::Material => "materials",
        measured: crate::bsdf::measured::MeasuredData => "materials",

        image_lookups: texture::lookup::ImageLookup => "textures",
        texture_steps: texture::graph::Step => "textures",
        ptex_textures: texture::ptex::PtexTexture => "textures",
        ptex_faces: texture::ptex::Face => "textures",
        /// The samples of all images, packed into words.
        texels: u32 => "textures",

        lights: light::Light => "lights",
        infinite_lights: light::InfiniteLight => "lights",
        /// The first is the root.
        light_nodes: light::tree::Node => "lights",
        /// For each node, the slot that refers to it, or `NONE`.
        light_parents: u32 => "lights",
        /// The guide tables and summed-area tables of skies.
        light_indices: u32 => "lights",
        /// These three are empty unless paths start at the lights.
        emitters: light::emitter::Emitter => "lights",
        targets: light::emitter::Target => "lights",
        /// See `Filter::evaluate`.
        filter_values: f32 => "lookup tables",

        media: medium::Medium => "media",
        density_ranges: medium::DensityRange => "media",
        /// Where each brick of a grid starts.
        bricks: u32 => "media",
        voxels: f32 => "media",

        /// Dense spectra, distributions and other runs of numbers.
        floats: f32 => "lookup tables",
        /// The same, for data that is read four numbers at a time.
        vectors: Vec4 => "lookup tables",
    }
}

/// How much of the acceleration structure an edit makes a back end build again.
#[cfg(not(target_arch = "nvptx64"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rebuilt {
    Nothing,
    /// The tree over the instances, but not those of their prototypes.
    TopLevel,
    Everything,
}

#[cfg(not(target_arch = "nvptx64"))]
impl FlatScene {
    /// Shares with a scene that was loaded apart whichever of the costly tables are equal.
    pub fn share_equal_tables(&mut self, other: &Self) {
        macro_rules! share {
            ($($table:ident),*) => { $(self.$table.share_if_equal(&other.$table);)* };
        }
        share!(opacity_maps, alpha_ranges);
        share!(
            vertices, primitives, shapes, quadrics, curves, placements, prototypes, instances, motions, texels, voxels
        );
    }

    /// From which tables the two still share. Alpha shows in the prototypes' runs and in the opacity maps,
    /// so no acceleration structure depends on geometries or materials.
    pub fn rebuilt_since(&self, earlier: &Self) -> Rebuilt {
        let same_primitives = self.vertices.is_same(&earlier.vertices)
            && self.primitives.is_same(&earlier.primitives)
            && self.opacity_maps.is_same(&earlier.opacity_maps)
            && self.alpha_ranges.is_same(&earlier.alpha_ranges)
            && self.shapes.is_same(&earlier.shapes)
            && self.quadrics.is_same(&earlier.quadrics)
            && self.curves.is_same(&earlier.curves)
            && self.placements.is_same(&earlier.placements)
            && self.prototypes.is_same(&earlier.prototypes);
        // The camera's motion is in the same table.
        let same_motions =
            self.motions.is_same(&earlier.motions) || !self.features.intersects(Features::MOVING_INSTANCES);
        match (same_primitives, self.instances.is_same(&earlier.instances) && same_motions) {
            (true, true) => Rebuilt::Nothing,
            (true, false) => Rebuilt::TopLevel,
            (false, _) => Rebuilt::Everything,
        }
    }
}

/// A table's bytes, for copying to a device.
#[cfg(not(target_arch = "nvptx64"))]
pub struct HostTable<'a> {
    /// What a report on memory calls it.
    pub kind: &'static str,
    /// Some may be padding.
    pub bytes: &'a [core::mem::MaybeUninit<u8>],
}

#[cfg(not(target_arch = "nvptx64"))]
impl<'a> HostTable<'a> {
    pub fn new<T: Copy>(kind: &'static str, entries: &'a [T]) -> Self {
        // SAFETY: the same memory for the same time, and any byte is a valid `MaybeUninit`.
        Self { kind, bytes: unsafe { core::slice::from_raw_parts(entries.as_ptr().cast(), size_of_val(entries)) } }
    }
}

/// Shading's access to the scene. On the GPU it has no size: the scene is in constant memory.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    #[cfg(not(target_arch = "nvptx64"))]
    data: &'a SceneData<'a>,
    #[cfg(not(target_arch = "nvptx64"))]
    features: Features,
    #[cfg(target_arch = "nvptx64")]
    data: core::marker::PhantomData<&'a ()>,
}

#[cfg(not(target_arch = "nvptx64"))]
impl<'a> Scene<'a> {
    pub fn new(data: &'a SceneData<'a>) -> Self {
        Self { data, features: data.features }
    }

    /// The scene as a kernel compiled for `features` sees it.
    #[inline(always)]
    pub fn specialised(self, features: Features) -> Self {
        Self { features, ..self }
    }

    #[inline(always)]
    pub fn features(self) -> Features {
        self.features
    }

    /// Whether the scene uses any of `features`. Guard every optional piece of code with it.
    #[inline(always)]
    pub fn has(self, features: Features) -> bool {
        self.features.intersects(features)
    }
}

#[cfg(target_arch = "nvptx64")]
impl Scene<'static> {
    /// # Safety
    /// The module's `params` block must start with a `SceneData` whose tables are on this device.
    #[inline(always)]
    pub unsafe fn of_launch() -> Self {
        Self { data: core::marker::PhantomData }
    }
}

#[cfg(target_arch = "nvptx64")]
impl Scene<'_> {
    /// The host writes the mask over the four numbers below before the driver compiles the module. The whole test is hidden
    /// from LLVM, which would merge it with its neighbours into bit arithmetic that the driver cannot fold.
    #[inline(always)]
    pub fn has(self, features: Features) -> bool {
        macro_rules! word_has {
            ($bits:expr, $low:literal, $high:literal) => {
                $bits != 0 && {
                    let any: u32;
                    // SAFETY: arithmetic on constants.
                    unsafe {
                        core::arch::asm!(
                            concat!(
                                "{{ .reg .b32 %low, %high; mov.b64 {{%low, %high}}, {1}; and.b32 %low, %low, ", $low,
                                "; and.b32 %high, %high, ", $high, "; or.b32 {0}, %low, %high; }}"
                            ),
                            // The unused top bit keeps LLVM from sharing the constant's register with a variable.
                            out(reg32) any, in(reg64) $bits | 1 << 63,
                            options(pure, nomem, nostack),
                        );
                    }
                    any != 0
                }
            };
        }
        word_has!(features.0 as u64, "0xFEA70000", "0xFEA70001")
            || word_has!((features.0 >> 64) as u64, "0xFEA70002", "0xFEA70003")
    }
}

//! OptiX's acceleration structures, built from the scene's tables where they lie on the card.
//!
//! A prototype has up to two structures, since triangles and other shapes cannot share one. A primitive's index is its
//! index in the scene. An instance's id is its index plus one, which leaves zero for the geometry outside instances.

use super::Optix;
use super::builder::{self, KIND};
use super::micromaps::{Assignment, Micromaps};
use super::pipeline::HitGroup;
use crate::{Buffer, DeviceScene, Result};
use glam::{Mat4, Vec3};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use whitecap_optix_sys::{self as sys, OptixBuildInput, OptixTraversableHandle};
use whitecap_shading::math::{Affine, Bounds};
use whitecap_shading::scene::{FlatScene, SceneData};
use whitecap_shading::shape::{Primitive, Vertex};
use whitecap_shading::view::View;
use whitecap_shading::{NONE, Scene, Span};

static OPAQUE: u32 = sys::OPTIX_GEOMETRY_FLAG_DISABLE_ANYHIT;
static ALPHA_TESTED: u32 = sys::OPTIX_GEOMETRY_FLAG_NONE;

#[derive(Default)]
pub struct Acceleration {
    /// Zero, which every ray misses, for an empty scene.
    pub root: OptixTraversableHandle,
    parts: BTreeMap<Part, OptixTraversableHandle>,
    parts_storage: Vec<Buffer>,
    top_level_storage: Vec<Buffer>,
    micromaps: Option<Micromaps>,
}

/// What a pipeline must know of the structures that it traverses, besides the scene's features.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Graph {
    /// Without a level of instances.
    pub is_one_mesh: bool,
    pub has_micromaps: bool,
}

impl Graph {
    pub fn of(scene: &FlatScene) -> Self {
        let has_shapes = scene.prototypes.first().is_some_and(|world| world.shapes.len > 0);
        Self { is_one_mesh: scene.instances.is_empty() && !has_shapes, has_micromaps: !scene.opacity_maps.is_empty() }
    }
}

/// What one bottom-level structure holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Triangles {
        prototype: u32,
    },
    Shapes {
        prototype: u32,
    },
    /// A cube from -1 to 1, stretched over the path of each moving instance, which is then traced in software.
    MotionBox,
}

struct Placed {
    part: Part,
    instance: u32,
    transform: Affine,
}

fn placements(scene: Scene) -> Vec<Placed> {
    let still = |prototype: u32, instance, transform| {
        let runs = scene.prototypes()[prototype];
        let parts = [
            (Part::Triangles { prototype }, runs.opaque_triangles.len + runs.alpha_triangles.len),
            (Part::Shapes { prototype }, runs.shapes.len),
        ];
        parts.into_iter().filter(|&(_, len)| len > 0).map(move |(part, _)| Placed { part, instance, transform })
    };
    let mut placements = Vec::new();
    if !scene.prototypes().is_empty() {
        placements.extend(still(0, NONE, Affine::IDENTITY));
    }
    for index in 0..scene.instances().len() {
        let instance = scene.instances()[index];
        if instance.motion == NONE {
            placements.extend(still(instance.prototype, index, instance.placement.render_from_object));
        } else if !scene.prototypes()[instance.prototype].primitives().is_empty() {
            let bounds = instance.bounds(scene);
            // The margin covers the rounding of the transform, and keeps that of a flat box invertible.
            let margin = 1e-5 * bounds.min.abs().max(bounds.max.abs()).max_element().max(1e-5);
            let transform = Mat4::from_translation(bounds.centre()) * Mat4::from_scale(bounds.size() / 2.0 + margin);
            placements.push(Placed { part: Part::MotionBox, instance: index, transform: transform.into() });
        }
    }
    placements
}

impl Acceleration {
    /// Builds the top level anew, and the parts that are not there yet. Those that are must be of the same primitives.
    pub fn updated(mut self, optix: &Optix, scene: &DeviceScene) -> Result<Self> {
        self.top_level_storage.clear();
        let placements = placements(Scene::new(&scene.on_host(&View::default())));
        let missing: BTreeSet<Part> =
            placements.iter().map(|placed| placed.part).filter(|part| !self.parts.contains_key(part)).collect();
        if !missing.is_empty() {
            self.build_parts(optix, scene, missing)?;
        }
        self.root = match placements.first() {
            None => 0,
            Some(world) if Graph::of(scene.flat()).is_one_mesh => self.parts[&world.part],
            Some(_) => self.build_top_level(optix, &placements)?,
        };
        Ok(self)
    }

    fn build_parts(&mut self, optix: &Optix, scene: &DeviceScene, parts: BTreeSet<Part>) -> Result<()> {
        let on_host = scene.on_host(&View::default());
        let host = Scene::new(&on_host);
        // SAFETY: only the tables' addresses and lengths are read here.
        let on_card = unsafe { scene.on_card(&View::default()) };

        let mut boxes = Vec::new();
        let mut box_offsets = Vec::new();
        for part in &parts {
            box_offsets.push(size_of_val(boxes.as_slice()) as u64);
            part.add_boxes(host, &mut boxes);
        }
        let boxes = optix.device().upload(KIND, &boxes)?;
        // OptiX takes these addresses by pointer, so they stay here until the builds are over.
        let box_addresses: Vec<u64> = box_offsets.iter().map(|offset| boxes.address() + offset).collect();
        let vertices = on_card.vertices.address();

        if self.micromaps.is_none() && Graph::of(scene.flat()).has_micromaps {
            self.micromaps = Some(Micromaps::build(optix, host)?);
        }
        let mut assignments = BTreeMap::new();
        for part in &parts {
            if let (Some(micromaps), &Part::Triangles { prototype }) = (&self.micromaps, part) {
                assignments
                    .insert(prototype, micromaps.assign(optix, host, host.prototypes()[prototype].alpha_triangles)?);
            }
        }

        let inputs = |(part, boxes): (&Part, &u64)| match *part {
            Part::Triangles { prototype } => {
                let runs = host.prototypes()[prototype];
                let micromaps = assignments.get(&prototype);
                let runs = [(runs.opaque_triangles, &OPAQUE, None), (runs.alpha_triangles, &ALPHA_TESTED, micromaps)];
                let filled = runs.into_iter().filter(|(run, ..)| run.len > 0);
                filled.map(|(run, flags, micromaps)| triangles(&on_card, &vertices, run, flags, micromaps)).collect()
            }
            Part::Shapes { prototype } => vec![custom_primitives(boxes, host.prototypes()[prototype].shapes)],
            Part::MotionBox => vec![custom_primitives(boxes, Span { start: 0, len: 1 })],
        };
        let inputs = parts.iter().zip(&box_addresses).map(inputs).collect();
        // SAFETY: the inputs point at the locals above, and at the scene's tables on the card.
        let handles = unsafe { builder::build(optix, inputs, &mut self.parts_storage) }?;
        self.parts.extend(parts.into_iter().zip(handles));
        Ok(())
    }

    fn build_top_level(&mut self, optix: &Optix, placements: &[Placed]) -> Result<OptixTraversableHandle> {
        let instance = |placed: &Placed| sys::OptixInstance {
            transform: std::array::from_fn(|i| placed.transform.rows[i / 4][i % 4]),
            instanceId: placed.instance.wrapping_add(1),
            sbtOffset: placed.part.hit_group() as u32,
            visibilityMask: 255,
            flags: 0,
            traversableHandle: self.parts[&placed.part],
            pad: [0; 2],
        };
        let instances = optix.device().upload(KIND, &placements.iter().map(instance).collect::<Vec<_>>())?;
        let mut input = OptixBuildInput { type_: sys::OPTIX_BUILD_INPUT_TYPE_INSTANCES, ..Default::default() };
        input.__bindgen_anon_1.instanceArray = sys::OptixBuildInputInstanceArray {
            instances: instances.address(),
            numInstances: placements.len() as u32,
            instanceStride: 0,
        };
        // SAFETY: the input points at `instances`, and those at structures in our storage.
        let handles = unsafe { builder::build(optix, vec![vec![input]], &mut self.top_level_storage) }?;
        Ok(handles[0])
    }
}

impl Part {
    fn hit_group(self) -> HitGroup {
        match self {
            Self::Triangles { .. } => HitGroup::Triangles,
            Self::Shapes { .. } => HitGroup::Shapes,
            Self::MotionBox => HitGroup::MovingInstances,
        }
    }

    /// OptiX knows a primitive that is not a triangle by its box alone.
    fn add_boxes(self, scene: Scene, boxes: &mut Vec<Bounds>) {
        match self {
            Self::Triangles { .. } => {}
            Self::Shapes { prototype } => {
                let shapes = scene.prototypes()[prototype].shapes.range().into_par_iter();
                boxes.par_extend(shapes.map(|index| scene.primitives()[index].bounds(scene)));
            }
            Self::MotionBox => boxes.push(Bounds { min: Vec3::NEG_ONE, max: Vec3::ONE }),
        }
    }
}

fn triangles(
    scene: &SceneData,
    vertices: &u64,
    run: Span,
    flags: &'static u32,
    micromaps: Option<&Assignment>,
) -> OptixBuildInput {
    const { assert!(std::mem::offset_of!(Vertex, position) == 0 && std::mem::offset_of!(Primitive, indices) == 0) };
    let mut input = OptixBuildInput { type_: sys::OPTIX_BUILD_INPUT_TYPE_TRIANGLES, ..Default::default() };
    input.__bindgen_anon_1.triangleArray = sys::OptixBuildInputTriangleArray {
        vertexBuffers: vertices,
        numVertices: scene.vertices.len(),
        vertexFormat: sys::OPTIX_VERTEX_FORMAT_FLOAT3,
        vertexStrideInBytes: size_of::<Vertex>() as u32,
        indexBuffer: scene.primitives.address() + u64::from(run.start) * size_of::<Primitive>() as u64,
        numIndexTriplets: run.len,
        indexFormat: sys::OPTIX_INDICES_FORMAT_UNSIGNED_INT3,
        indexStrideInBytes: size_of::<Primitive>() as u32,
        flags,
        numSbtRecords: 1,
        primitiveIndexOffset: run.start,
        opacityMicromap: micromaps.map(Assignment::input).unwrap_or_default(),
        ..Default::default()
    };
    input
}

/// Their intersection programs test alpha themselves.
fn custom_primitives(boxes: &u64, run: Span) -> OptixBuildInput {
    let mut input = OptixBuildInput { type_: sys::OPTIX_BUILD_INPUT_TYPE_CUSTOM_PRIMITIVES, ..Default::default() };
    input.__bindgen_anon_1.customPrimitiveArray = sys::OptixBuildInputCustomPrimitiveArray {
        aabbBuffers: boxes,
        numPrimitives: run.len,
        strideInBytes: size_of::<Bounds>() as u32,
        flags: &OPAQUE,
        numSbtRecords: 1,
        primitiveIndexOffset: run.start,
        ..Default::default()
    };
    input
}

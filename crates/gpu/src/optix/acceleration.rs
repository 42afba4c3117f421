//! OptiX's acceleration structures, built from the scene's tables where they lie on the card.
//!
//! A prototype has up to two structures, since triangles and other shapes cannot share one. A primitive's index is its
//! index in the scene. An instance's id is its index plus one, which leaves zero for the geometry outside instances.

use super::Optix;
use super::builder::{self, KIND};
use super::micromaps::{Assignment, Micromaps};
use super::motion;
use super::pipeline::HitGroup;
use crate::{Buffer, DeviceScene, Result};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use whitecap_optix_sys::{self as sys, OptixBuildInput, OptixTraversableHandle};
use whitecap_shading::math::{Affine, Bounds};
use whitecap_shading::scene::{FlatScene, SceneData};
use whitecap_shading::shape::{Instance, Primitive, Vertex};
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
        Self { is_one_mesh: scene.instances.is_empty() && !has_shapes, has_micromaps: Micromaps::would_help(scene) }
    }
}

/// What one bottom-level structure holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    prototype: u32,
    kind: HitGroup,
}

struct Placed {
    part: Part,
    instance: u32,
    transform: Affine,
    /// As in `Instance`.
    motion: u32,
}

fn placements(scene: Scene) -> Vec<Placed> {
    let mut placements = Vec::new();
    let mut place = |prototype: u32, instance, transform, motion| {
        let runs = scene.prototypes()[prototype];
        let triangles = runs.opaque_triangles.len + runs.alpha_triangles.len;
        for (kind, count) in [(HitGroup::Triangles, triangles), (HitGroup::Shapes, runs.shapes.len)] {
            if count > 0 {
                placements.push(Placed { part: Part { prototype, kind }, instance, transform, motion });
            }
        }
    };
    if !scene.prototypes().is_empty() {
        place(0, NONE, Affine::IDENTITY, NONE);
    }
    for index in 0..scene.instances().len() {
        let Instance { placement, prototype, motion } = scene.instances()[index];
        place(prototype, index, if motion == NONE { placement.render_from_object } else { Affine::IDENTITY }, motion);
    }
    placements
}

impl Acceleration {
    /// Builds the top level anew, and the parts that are not there yet. Those that are must be of the same primitives.
    pub fn updated(mut self, optix: &Optix, scene: &DeviceScene) -> Result<Self> {
        self.top_level_storage.clear();
        let graph = Graph::of(scene.flat());
        let on_host = scene.on_host(&View::default());
        let host = Scene::new(&on_host);
        if graph.has_micromaps && self.micromaps.is_none() {
            self.micromaps = Some(Micromaps::build(optix, host)?);
        }
        let placements = placements(host);
        let missing: BTreeSet<Part> =
            placements.iter().map(|placed| placed.part).filter(|part| !self.parts.contains_key(part)).collect();
        if !missing.is_empty() {
            self.build_parts(optix, scene, host, missing)?;
        }
        self.root = match placements.first() {
            None => 0,
            Some(world) if graph.is_one_mesh => self.parts[&world.part],
            Some(_) => self.build_top_level(optix, host, &placements)?,
        };
        Ok(self)
    }

    fn build_parts(&mut self, optix: &Optix, scene: &DeviceScene, host: Scene, parts: BTreeSet<Part>) -> Result<()> {
        // OptiX knows a primitive that is not a triangle by its box alone.
        let mut boxes: Vec<Bounds> = Vec::new();
        let mut box_offsets = Vec::new();
        let mut assignments = BTreeMap::new();
        for part in &parts {
            let runs = host.prototypes()[part.prototype];
            box_offsets.push(size_of_val(boxes.as_slice()) as u64);
            if part.kind == HitGroup::Shapes {
                boxes
                    .par_extend(runs.shapes.range().into_par_iter().map(|index| host.primitives()[index].bounds(host)));
            } else if let Some(micromaps) = &self.micromaps {
                assignments.insert(part, micromaps.assign(optix, host, runs.alpha_triangles)?);
            }
        }
        let boxes = optix.device().upload(KIND, &boxes)?;
        // SAFETY: only the tables' addresses and lengths are read here.
        let on_card = unsafe { scene.on_card(&View::default()) };
        // OptiX takes these addresses by pointer, so they stay here until the builds are over.
        let box_addresses: Vec<u64> = box_offsets.iter().map(|offset| boxes.address() + offset).collect();
        let vertices = on_card.vertices.address();

        let inputs = |(part, boxes): (&Part, &u64)| {
            let runs = host.prototypes()[part.prototype];
            if part.kind == HitGroup::Shapes {
                return vec![custom_primitives(boxes, runs.shapes)];
            }
            let runs =
                [(runs.opaque_triangles, &OPAQUE, None), (runs.alpha_triangles, &ALPHA_TESTED, assignments.get(part))];
            let filled = runs.into_iter().filter(|(run, ..)| run.len > 0);
            filled.map(|(run, flags, micromaps)| triangles(&on_card, &vertices, run, flags, micromaps)).collect()
        };
        let inputs = parts.iter().zip(&box_addresses).map(inputs).collect();
        // SAFETY: the inputs point at the locals above, and at the scene's tables and micromaps on the card.
        let handles = unsafe { builder::build(optix, inputs, &mut self.parts_storage) }?;
        self.parts.extend(parts.iter().copied().zip(handles));
        Ok(())
    }

    fn build_top_level(&mut self, optix: &Optix, host: Scene, placements: &[Placed]) -> Result<OptixTraversableHandle> {
        let moving = placements.iter().filter(|placed| placed.motion != NONE);
        let moving: Vec<_> = moving.map(|placed| (self.parts[&placed.part], host.motions()[placed.motion])).collect();
        let mut transforms = motion::transforms(optix, &moving, &mut self.top_level_storage)?.into_iter();
        let instance = |placed: &Placed| sys::OptixInstance {
            transform: std::array::from_fn(|i| placed.transform.rows[i / 4][i % 4]),
            instanceId: placed.instance.wrapping_add(1),
            sbtOffset: placed.part.kind as u32,
            visibilityMask: 255,
            flags: 0,
            traversableHandle: match placed.motion {
                NONE => self.parts[&placed.part],
                _ => transforms.next().expect("each moving part has a transform"),
            },
            pad: [0; 2],
        };
        let instances = optix.device().upload(KIND, &placements.iter().map(instance).collect::<Vec<_>>())?;
        let mut input = OptixBuildInput { type_: sys::OPTIX_BUILD_INPUT_TYPE_INSTANCES, ..Default::default() };
        input.__bindgen_anon_1.instanceArray = sys::OptixBuildInputInstanceArray {
            instances: instances.address(),
            numInstances: placements.len() as u32,
            instanceStride: 0,
        };
        // SAFETY: the input points at `instances`, and those at structures and transforms in our storage.
        let handles = unsafe { builder::build(optix, vec![vec![input]], &mut self.top_level_storage) }?;
        Ok(handles[0])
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

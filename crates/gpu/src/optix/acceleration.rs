//! OptiX's acceleration structures, built from the scene's tables where they lie on the card.
//!
//! A prototype has up to two structures, since triangles and other shapes cannot share one. A primitive's index is its
//! index in the scene. An instance's id is its index plus one, which leaves zero for the geometry outside instances.

use super::Optix;
use super::pipeline::HitGroup;
use crate::{Buffer, Result};
use glam::{Mat4, Vec3};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use whitecap_optix_sys::{self as sys, OptixBuildInput, OptixTraversableHandle, function};
use whitecap_shading::math::{Affine, Bounds};
use whitecap_shading::scene::SceneData;
use whitecap_shading::shape::{Primitive, Vertex};
use whitecap_shading::{NONE, Scene, Span};

const KIND: &str = "acceleration structure";
/// Structures are built together up to this size before compaction, so that small ones share allocations and waits.
const BATCH_BYTES: usize = 64 << 20;

static OPAQUE: u32 = sys::OPTIX_GEOMETRY_FLAG_DISABLE_ANYHIT;
static ALPHA_TESTED: u32 = sys::OPTIX_GEOMETRY_FLAG_NONE;

pub struct Acceleration {
    /// Zero, which every ray misses, for an empty scene.
    pub root: OptixTraversableHandle,
    _storage: Vec<Buffer>,
}

/// Whether the scene needs no level of instances.
pub fn is_one_mesh(scene: &SceneData) -> bool {
    scene.instances.is_empty() && (scene.prototypes.is_empty() || scene.prototypes[0].shapes.len == 0)
}

impl Acceleration {
    /// `host` and `device` are the same scene, with its tables on the host and on the card.
    pub fn build(optix: &Optix, host: &SceneData, device: &SceneData) -> Result<Self> {
        let placements = placements(Scene::new(host));
        let mut builder = Builder { optix, storage: Vec::new() };
        let handles =
            builder.geometry(Scene::new(host), device, placements.iter().map(|placed| placed.part).collect())?;
        let root = match placements.first() {
            None => 0,
            Some(world) if is_one_mesh(host) => handles[&world.part],
            Some(_) => builder.instances(&placements, &handles)?,
        };
        Ok(Self { root, _storage: builder.storage })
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

struct Builder<'a> {
    optix: &'a Optix,
    storage: Vec<Buffer>,
}

/// The inputs of one structure, and the memory that building it takes.
struct Job {
    inputs: Vec<OptixBuildInput>,
    sizes: sys::OptixAccelBufferSizes,
}

const OPTIONS: sys::OptixAccelBuildOptions = sys::OptixAccelBuildOptions {
    buildFlags: sys::OPTIX_BUILD_FLAG_ALLOW_COMPACTION | sys::OPTIX_BUILD_FLAG_PREFER_FAST_TRACE,
    operation: sys::OPTIX_BUILD_OPERATION_BUILD,
    motionOptions: sys::OptixMotionOptions { numKeys: 0, flags: 0, timeBegin: 0.0, timeEnd: 0.0 },
};

impl Builder<'_> {
    fn geometry(
        &mut self,
        host: Scene,
        device: &SceneData,
        parts: BTreeSet<Part>,
    ) -> Result<BTreeMap<Part, OptixTraversableHandle>> {
        let mut boxes: Vec<Bounds> = Vec::new();
        let first_box = |part: &Part| {
            let first = boxes.len();
            match *part {
                Part::Triangles { .. } => {}
                Part::Shapes { prototype } => {
                    let shapes = host.prototypes()[prototype].shapes.range().into_par_iter();
                    boxes.par_extend(shapes.map(|index| host.primitives()[index].bounds(host)));
                }
                Part::MotionBox => boxes.push(Bounds { min: Vec3::NEG_ONE, max: Vec3::ONE }),
            }
            (first * size_of::<Bounds>()) as u64
        };
        let box_offsets: Vec<u64> = parts.iter().map(first_box).collect();
        let boxes = self.optix.device().upload(KIND, &boxes)?;
        // OptiX takes these addresses by pointer, so they stay here until the builds are over.
        let box_addresses: Vec<u64> = box_offsets.iter().map(|offset| boxes.address() + offset).collect();
        let vertices = device.vertices.address();

        let inputs = |(part, boxes): (&Part, &u64)| match *part {
            Part::Triangles { prototype } => {
                let runs = host.prototypes()[prototype];
                let runs = [(runs.opaque_triangles, &OPAQUE), (runs.alpha_triangles, &ALPHA_TESTED)].into_iter();
                runs.filter(|(run, _)| run.len > 0)
                    .map(|(run, flags)| triangles(device, &vertices, run, flags))
                    .collect()
            }
            Part::Shapes { prototype } => vec![custom_primitives(boxes, host.prototypes()[prototype].shapes)],
            Part::MotionBox => vec![custom_primitives(boxes, Span { start: 0, len: 1 })],
        };
        // SAFETY: the inputs point at the locals above, and at the scene's tables on the card.
        let handles = unsafe { self.build(parts.iter().zip(&box_addresses).map(inputs)) }?;
        Ok(parts.into_iter().zip(handles).collect())
    }

    fn instances(
        &mut self,
        placements: &[Placed],
        handles: &BTreeMap<Part, OptixTraversableHandle>,
    ) -> Result<OptixTraversableHandle> {
        let instance = |placed: &Placed| sys::OptixInstance {
            transform: std::array::from_fn(|i| placed.transform.rows[i / 4][i % 4]),
            instanceId: placed.instance.wrapping_add(1),
            sbtOffset: match placed.part {
                Part::Triangles { .. } => HitGroup::Triangles,
                Part::Shapes { .. } => HitGroup::Shapes,
                Part::MotionBox => HitGroup::MovingInstances,
            } as u32,
            visibilityMask: 255,
            flags: 0,
            traversableHandle: handles[&placed.part],
            pad: [0; 2],
        };
        let instances = self.optix.device().upload(KIND, &placements.iter().map(instance).collect::<Vec<_>>())?;
        let mut input = OptixBuildInput { type_: sys::OPTIX_BUILD_INPUT_TYPE_INSTANCES, ..Default::default() };
        input.__bindgen_anon_1.instanceArray = sys::OptixBuildInputInstanceArray {
            instances: instances.address(),
            numInstances: placements.len() as u32,
            instanceStride: 0,
        };
        // SAFETY: the input points at `instances`, and those at structures in our storage.
        Ok(unsafe { self.build([vec![input]].into_iter()) }?[0])
    }

    /// One compacted structure for each list of inputs. OptiX checks their counts against the card's limits.
    ///
    /// # Safety
    /// Whatever the inputs point at, on the host and on the card, must be live.
    unsafe fn build(
        &mut self,
        structures: impl Iterator<Item = Vec<OptixBuildInput>>,
    ) -> Result<Vec<OptixTraversableHandle>> {
        let (mut handles, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
        let mut structures = structures.peekable();
        while let Some(inputs) = structures.next() {
            let (context, mut sizes) = (self.optix.handle(), Default::default());
            // SAFETY: the caller's promise.
            self.optix.call("sizing an acceleration structure", |_| unsafe {
                function!(optixAccelComputeMemoryUsage)(
                    context,
                    &OPTIONS,
                    inputs.as_ptr(),
                    inputs.len() as u32,
                    &mut sizes,
                )
            })?;
            batch.push(Job { inputs, sizes });
            bytes += sizes.outputSizeInBytes;
            if bytes >= BATCH_BYTES || structures.peek().is_none() {
                // SAFETY: the caller's promise.
                handles.extend(unsafe { self.build_batch(&std::mem::take(&mut batch)) }?);
                bytes = 0;
            }
        }
        Ok(handles)
    }

    /// # Safety
    /// As for `build`.
    unsafe fn build_batch(&mut self, jobs: &[Job]) -> Result<Vec<OptixTraversableHandle>> {
        const ACTION: &str = "building an acceleration structure";
        let (optix, device) = (self.optix, self.optix.device());
        let (loose_offsets, loose_bytes) = pack(jobs.iter().map(|job| job.sizes.outputSizeInBytes));
        let scratch_bytes = jobs.iter().map(|job| job.sizes.tempSizeInBytes).max().unwrap_or(0);
        device.check_fits(&[(KIND, (loose_bytes + scratch_bytes) as u64)])?;
        let (loose, scratch) = (device.alloc(KIND, loose_bytes)?, device.alloc(KIND, scratch_bytes)?);
        let sizes = device.alloc(KIND, jobs.len() * size_of::<usize>())?;

        let mut handles = vec![0; jobs.len()];
        for (i, Job { inputs, sizes: needs }) in jobs.iter().enumerate() {
            let result = sizes.address() + (i * size_of::<usize>()) as u64;
            let emit = sys::OptixAccelEmitDesc { result, type_: sys::OPTIX_PROPERTY_TYPE_COMPACTED_SIZE };
            // SAFETY: the buffers have the sizes that OptiX asked for, and the stream runs one build at a time.
            optix.call(ACTION, |stream| unsafe {
                function!(optixAccelBuild)(
                    optix.handle(),
                    stream,
                    &OPTIONS,
                    inputs.as_ptr(),
                    inputs.len() as u32,
                    scratch.address(),
                    scratch.len(),
                    loose.address() + loose_offsets[i],
                    needs.outputSizeInBytes,
                    &mut handles[i],
                    &emit,
                    1,
                )
            })?;
        }
        device.synchronize(ACTION)?;
        drop(scratch);

        let sizes = sizes.read::<usize>(0, jobs.len())?;
        let (offsets, bytes) = pack(sizes.iter().copied());
        let compact = device.alloc(KIND, bytes)?;
        for ((handle, offset), size) in handles.iter_mut().zip(offsets).zip(sizes) {
            // SAFETY: the structure is in `loose`, and its place in `compact` has the size that its build gave.
            optix.call(ACTION, |stream| unsafe {
                function!(optixAccelCompact)(optix.handle(), stream, *handle, compact.address() + offset, size, handle)
            })?;
        }
        device.synchronize(ACTION)?;
        self.storage.push(compact);
        Ok(handles)
    }
}

/// Where structures of these sizes start in one buffer, and its size.
fn pack(sizes: impl Iterator<Item = usize>) -> (Vec<u64>, usize) {
    let (mut offsets, mut end) = (Vec::new(), 0);
    for size in sizes {
        offsets.push(end as u64);
        end += size.next_multiple_of(sys::OPTIX_ACCEL_BUFFER_BYTE_ALIGNMENT as usize);
    }
    (offsets, end)
}

fn triangles(scene: &SceneData, vertices: &u64, run: Span, flags: &'static u32) -> OptixBuildInput {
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

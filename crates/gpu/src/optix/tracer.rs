//! A scene that OptiX can trace, and the launches of its ray-generation programs.

use super::Optix;
use super::acceleration::{Acceleration, is_one_mesh};
use super::pipeline::{Header, Pipeline};
use crate::{Buffer, Ptx, Result};
use whitecap_optix_sys::{self as sys, function};
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::scene::SceneData;

const PROBE: &str = "__raygen__probe";
const KIND: &str = "launch parameters";

/// An entry of the shader binding table. Ray-generation programs find the scene's root in theirs.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Record {
    header: Header,
    root: sys::OptixTraversableHandle,
}

pub struct OptixTracer {
    optix: Optix,
    pipeline: Pipeline,
    records: Buffer,
    /// For messages, one for each ray-generation program.
    actions: Vec<String>,
    _acceleration: Acceleration,
}

impl OptixTracer {
    /// `host` and `device` are the same scene, with its tables on the host and on the card. The `programs`, named in
    /// full, are compiled for the features of `device`.
    pub fn new(optix: &Optix, host: &SceneData, device: &SceneData, programs: &[&str]) -> Result<Self> {
        let programs = [programs, &[PROBE]].concat();
        let (pipeline, acceleration) = rayon::join(
            || Pipeline::new(optix, Ptx::OPTIX, device.features, is_one_mesh(host), &programs),
            || Acceleration::build(optix, host, device),
        );
        let (pipeline, acceleration) = (pipeline?, acceleration?);
        let records: Vec<_> =
            pipeline.headers.iter().map(|&header| Record { header, root: acceleration.root }).collect();
        Ok(Self {
            optix: optix.clone(),
            pipeline,
            records: optix.device().upload(KIND, &records)?,
            actions: programs.iter().map(|name| format!("running `{name}`")).collect(),
            _acceleration: acceleration,
        })
    }

    /// Queues `width` threads, at most 2³⁰, of the program with this index among those given to `new`.
    ///
    /// # Safety
    /// `params` must be the address on the card of `size` bytes that start with the scene's `SceneData`. With them the
    /// program must stay inside live buffers. No other thread may be launching.
    pub unsafe fn launch(&self, program: usize, params: u64, size: usize, width: u32) -> Result<()> {
        let (action, programs, stride) = (&self.actions[program], self.actions.len(), size_of::<Record>());
        let record = |index: usize| self.records.address() + (index * stride) as u64;
        let table = sys::OptixShaderBindingTable {
            raygenRecord: record(program),
            missRecordBase: record(programs),
            missRecordStrideInBytes: stride as u32,
            missRecordCount: 1,
            hitgroupRecordBase: record(programs + 1),
            hitgroupRecordStrideInBytes: stride as u32,
            hitgroupRecordCount: (self.pipeline.headers.len() - programs - 1) as u32,
            ..Default::default()
        };
        // SAFETY: the caller's promise. The records and the structures that they lead to outlive the stream's work.
        self.optix.call(action, |stream| unsafe {
            function!(optixLaunch)(self.pipeline.pipeline.handle, stream, params, size, &table, width, 1, 1)
        })?;
        self.optix.device().launched(action)
    }

    /// For checks: each ray's closest hit, and whether it is occluded. `scene` is the one on the card.
    pub fn probe(&mut self, scene: &SceneData, rays: &[Ray]) -> Result<Vec<(Hit, bool)>> {
        let device = self.optix.device();
        let (input, hits) = (device.upload(KIND, rays)?, device.alloc(KIND, rays.len() * size_of::<Hit>())?);
        let occluded = device.alloc(KIND, rays.len())?;
        let params = device.alloc(KIND, size_of::<SceneData>() + size_of::<[u64; 3]>())?;
        params.write(0, &[*scene])?;
        params.write(size_of::<SceneData>(), &[input.address(), hits.address(), occluded.address()])?;
        // SAFETY: these are the parameters that the probe reads, and its arrays have an entry for each thread.
        unsafe { self.launch(self.actions.len() - 1, params.address(), params.len(), rays.len() as u32) }?;
        let (hits, occluded) = (hits.read::<Hit>(0, rays.len())?, occluded.read::<u8>(0, rays.len())?);
        Ok(hits.into_iter().zip(occluded).map(|(hit, occluded)| (hit, occluded != 0)).collect())
    }
}

//! A scene that OptiX can trace, and the launches of its ray-generation programs.

use super::Optix;
use super::acceleration::{Acceleration, is_one_mesh};
use super::pipeline::{Header, Pipeline};
use crate::{Buffer, Ptx, Result};
use whitecap_optix_sys::{self as sys, function};
use whitecap_shading::scene::SceneData;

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
        let (pipeline, acceleration) = rayon::join(
            || Pipeline::new(optix, Ptx::OPTIX, device.features, is_one_mesh(host), programs),
            || Acceleration::build(optix, host, device),
        );
        let (pipeline, acceleration) = (pipeline?, acceleration?);
        let records: Vec<_> =
            pipeline.headers.iter().map(|&header| Record { header, root: acceleration.root }).collect();
        Ok(Self {
            optix: optix.clone(),
            pipeline,
            records: optix.device().upload("shader binding table", &records)?,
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
}

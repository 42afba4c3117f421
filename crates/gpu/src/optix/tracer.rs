//! A scene that OptiX can trace, and the launches of its ray-generation programs.

use super::Optix;
use super::acceleration::{Acceleration, Graph};
use super::pipeline::{Header, Pipeline};
use crate::{Buffer, DeviceScene, Ptx, Result};
use whitecap_optix_sys::{self as sys, function};
use whitecap_shading::Features;
use whitecap_shading::scene::Rebuilt;

/// An entry of the shader binding table. Ray-generation programs find the scene's root in theirs.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Record {
    header: Header,
    root: sys::OptixTraversableHandle,
}

/// The ray-generation programs, named in full, and the features that they are compiled for.
#[derive(PartialEq)]
pub struct RayPrograms {
    pub names: Vec<String>,
    pub features: Features,
}

pub struct OptixTracer {
    optix: Optix,
    programs: RayPrograms,
    /// What the pipeline is compiled for.
    graph: Graph,
    pipeline: Pipeline,
    acceleration: Acceleration,
    records: Buffer,
    #[cfg(test)]
    fault: Option<Fault>,
}

/// The ways in which a test can make OptiX fail after it has started.
#[cfg(test)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The program with this index.
    RefusesLaunch(usize),
    SeesNothing,
}

impl OptixTracer {
    pub fn new(optix: &Optix, scene: &DeviceScene, programs: RayPrograms) -> Result<Self> {
        let graph = Graph::of(scene.flat());
        let (pipeline, acceleration) = rayon::join(
            || Pipeline::new(optix, Ptx::OPTIX, programs.features, graph, &programs.names),
            || Acceleration::default().updated(optix, scene),
        );
        let mut tracer = Self {
            optix: optix.clone(),
            programs,
            graph,
            pipeline: pipeline?,
            acceleration: acceleration?,
            records: optix.device().alloc("shader binding table", 0)?,
            #[cfg(test)]
            fault: None,
        };
        tracer.write_records(tracer.acceleration.root)?;
        Ok(tracer)
    }

    /// Follows an edit that has been applied to `scene`.
    pub fn updated(mut self, scene: &DeviceScene, rebuilt: Rebuilt, programs: RayPrograms) -> Result<Self> {
        let graph = Graph::of(scene.flat());
        if programs != self.programs || graph != self.graph {
            self.pipeline = Pipeline::new(&self.optix, Ptx::OPTIX, programs.features, graph, &programs.names)?;
            self.programs = programs;
            self.graph = graph;
        } else if rebuilt == Rebuilt::Nothing {
            return Ok(self);
        }
        if rebuilt == Rebuilt::Everything {
            self.acceleration = Acceleration::default();
        }
        if rebuilt != Rebuilt::Nothing {
            self.acceleration = self.acceleration.updated(&self.optix, scene)?;
        }
        self.write_records(self.acceleration.root)?;
        Ok(self)
    }

    fn write_records(&mut self, root: sys::OptixTraversableHandle) -> Result<()> {
        let records: Vec<_> = self.pipeline.headers.iter().map(|&header| Record { header, root }).collect();
        self.records.refill(&records)
    }

    #[cfg(test)]
    pub fn inject(&mut self, fault: Fault) {
        self.fault = Some(fault);
        if fault == Fault::SeesNothing {
            self.write_records(0).unwrap();
        }
    }

    /// Queues `width` threads, at most 2³⁰, of the program with this index among the `RayPrograms`.
    ///
    /// # Safety
    /// `params` must be the address on the card of `size` bytes that start with the scene's `SceneData`. With them the
    /// program must stay inside live buffers. No other thread may be launching.
    pub unsafe fn launch(&self, program: usize, params: u64, size: usize, width: u32) -> Result<()> {
        let action = &format!("running `{}`", self.programs.names[program]);
        #[cfg(test)]
        if self.fault == Some(Fault::RefusesLaunch(program)) {
            const LAUNCH_FAILURE: sys::OptixResult = 7050;
            return self.optix.call(action, |_| LAUNCH_FAILURE);
        }
        let stride = size_of::<Record>();
        let record = |index: usize| self.records.address() + (index * stride) as u64;
        let miss = self.programs.names.len();
        let table = sys::OptixShaderBindingTable {
            raygenRecord: record(program),
            missRecordBase: record(miss),
            missRecordStrideInBytes: stride as u32,
            missRecordCount: 1,
            hitgroupRecordBase: record(miss + 1),
            hitgroupRecordStrideInBytes: stride as u32,
            hitgroupRecordCount: (self.pipeline.headers.len() - miss - 1) as u32,
            ..Default::default()
        };
        // SAFETY: the caller's promise. The records and the structures that they lead to outlive the stream's work.
        self.optix.call(action, |stream| unsafe {
            function!(optixLaunch)(self.pipeline.pipeline.handle, stream, params, size, &table, width, 1, 1)
        })?;
        self.optix.device().launched(action)
    }
}

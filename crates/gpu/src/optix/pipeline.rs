//! The compiled OptiX programs. Rays only traverse, so there are no closest-hit or miss programs to run.

use super::acceleration::Graph;
use super::{Optix, Owned};
use crate::error::Failure;
use crate::module::CompilerLog;
use crate::{Ptx, Result};
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use whitecap_optix_sys::{self as sys, OptixProgramGroupDesc, OptixResult, function};
use whitecap_shading::Features;

/// The records of the shader binding table. Rays have a stride of zero, so an instance's offset alone picks one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HitGroup {
    Triangles,
    Shapes,
}

pub type Header = [u8; sys::OPTIX_SBT_RECORD_HEADER_SIZE];

type Group = Owned<sys::OptixProgramGroup_t>;

pub struct Pipeline {
    pub pipeline: Owned<sys::OptixPipeline_t>,
    /// Of the ray-generation programs, then the miss program, then each `HitGroup`.
    pub headers: Vec<Header>,
    // Fields are dropped in order, and each of these outlives what was made from it.
    _groups: Vec<Group>,
    _module: Owned<sys::OptixModule_t>,
}

impl Pipeline {
    pub fn new(optix: &Optix, ptx: Ptx, features: Features, graph: Graph, programs: &[String]) -> Result<Self> {
        let compiler = Compiler { optix, ptx, features, options: compile_options(features, graph) };
        let module = compiler.module()?;
        let groups = compiler.groups(&module, programs)?;
        let pipeline = compiler.link(&groups)?;
        if features.intersects(Features::MOVING_INSTANCES) {
            make_room_for_motion(optix, &pipeline, &groups)?;
        }
        optix.device().count(|activity| activity.compilations += 1);

        let mut headers = vec![Header::default(); groups.len()];
        for (group, header) in groups.iter().zip(&mut headers) {
            // SAFETY: the group is live, and the header has the size that OptiX writes.
            let pack = |_| unsafe { function!(optixSbtRecordPackHeader)(group.handle, header.as_mut_ptr().cast()) };
            optix.call("filling the shader binding table", pack)?;
        }
        Ok(Self { pipeline, headers, _groups: groups, _module: module })
    }
}

/// The stacks that OptiX works out itself reach down two levels, and a motion transform is a third.
fn make_room_for_motion(optix: &Optix, pipeline: &Owned<sys::OptixPipeline_t>, groups: &[Group]) -> Result<()> {
    const ACTION: &str = "sizing the stacks";
    let mut generating = 0;
    let mut hitting = 0;
    for group in groups {
        let mut sizes = sys::OptixStackSizes::default();
        // SAFETY: the group is live, and part of the pipeline.
        optix.call(ACTION, |_| unsafe {
            function!(optixProgramGroupGetStackSize)(group.handle, &mut sizes, pipeline.handle)
        })?;
        generating = generating.max(sizes.cssRG);
        hitting = hitting.max(sizes.cssIS + sizes.cssAH);
    }
    // SAFETY: the pipeline is live.
    optix.call(ACTION, |_| unsafe {
        function!(optixPipelineSetStackSize)(pipeline.handle, 0, 0, generating + hitting, 3)
    })
}

fn compile_options(features: Features, graph: Graph) -> sys::OptixPipelineCompileOptions {
    let has_motion = features.intersects(Features::MOVING_INSTANCES);
    let custom = if features.intersects(Features::SHAPES) { sys::OPTIX_PRIMITIVE_TYPE_FLAGS_CUSTOM } else { 0 };
    sys::OptixPipelineCompileOptions {
        traversableGraphFlags: match graph.is_one_mesh {
            true => sys::OPTIX_TRAVERSABLE_GRAPH_FLAG_ALLOW_SINGLE_GAS,
            false if has_motion => sys::OPTIX_TRAVERSABLE_GRAPH_FLAG_ALLOW_ANY,
            false => sys::OPTIX_TRAVERSABLE_GRAPH_FLAG_ALLOW_SINGLE_LEVEL_INSTANCING,
        },
        usesMotionBlur: has_motion.into(),
        // See kernels/src/optix for what these hold.
        numPayloadValues: 1,
        numAttributeValues: 2,
        pipelineLaunchParamsVariableName: c"params".as_ptr(),
        usesPrimitiveTypeFlags: (sys::OPTIX_PRIMITIVE_TYPE_FLAGS_TRIANGLE | custom) as u32,
        allowOpacityMicromaps: graph.has_micromaps.into(),
        ..Default::default()
    }
}

/// In the order of `Pipeline::headers`. A hit group that the scene does not use is left empty.
fn describe_groups(module: sys::OptixModule, features: Features, programs: &[CString]) -> Vec<OptixProgramGroupDesc> {
    let group = |kind| OptixProgramGroupDesc { kind, ..Default::default() };
    let ray_generation = |name: &CString| {
        let mut group = group(sys::OPTIX_PROGRAM_GROUP_KIND_RAYGEN);
        group.__bindgen_anon_1.raygen = sys::OptixProgramGroupSingleModule { module, entryFunctionName: name.as_ptr() };
        group
    };
    let hit_group = |(feature, name): (Features, &'static CStr)| {
        let mut group = group(sys::OPTIX_PROGRAM_GROUP_KIND_HITGROUP);
        let mut programs = sys::OptixProgramGroupHitgroup::default();
        let program = if features.intersects(feature) { (module, name.as_ptr()) } else { (null_mut(), null()) };
        match feature {
            Features::ALPHA => (programs.moduleAH, programs.entryFunctionNameAH) = program,
            _ => (programs.moduleIS, programs.entryFunctionNameIS) = program,
        }
        group.__bindgen_anon_1.hitgroup = programs;
        group
    };
    let hit_groups = [(Features::ALPHA, c"__anyhit__alpha"), (Features::SHAPES, c"__intersection__shape")];
    let miss = group(sys::OPTIX_PROGRAM_GROUP_KIND_MISS);
    programs.iter().map(ray_generation).chain([miss]).chain(hit_groups.map(hit_group)).collect()
}

struct Compiler<'a> {
    optix: &'a Optix,
    ptx: Ptx<'a>,
    features: Features,
    options: sys::OptixPipelineCompileOptions,
}

impl Compiler<'_> {
    fn module(&self) -> Result<Owned<sys::OptixModule_t>> {
        let text = self.ptx.specialised(self.features);
        let module_options =
            sys::OptixModuleCompileOptions { debugLevel: sys::OPTIX_COMPILE_DEBUG_LEVEL_NONE, ..Default::default() };
        let mut module = null_mut();
        // SAFETY: the text has the length given, and the options point only at a static string.
        self.run(|log, size| unsafe {
            function!(optixModuleCreate)(
                self.optix.handle(),
                &module_options,
                &self.options,
                text.as_ptr().cast(),
                text.len(),
                log,
                size,
                &mut module,
            )
        })?;
        // SAFETY: the context has just made it.
        Ok(unsafe { self.optix.own(module, function!(optixModuleDestroy)) })
    }

    fn groups(&self, module: &Owned<sys::OptixModule_t>, programs: &[String]) -> Result<Vec<Group>> {
        let names: Vec<_> =
            programs.iter().map(|name| CString::new(name.as_str()).expect("a program's name has no zero")).collect();
        let descriptions = describe_groups(module.handle, self.features, &names);
        let mut handles = vec![null_mut(); descriptions.len()];
        // SAFETY: both arrays have the count given, and the descriptions point at `module` and `names`.
        self.run(|log, size| unsafe {
            function!(optixProgramGroupCreate)(
                self.optix.handle(),
                descriptions.as_ptr(),
                descriptions.len() as u32,
                &Default::default(),
                log,
                size,
                handles.as_mut_ptr(),
            )
        })?;
        // SAFETY: the context has just made them.
        let own = |group| unsafe { self.optix.own(group, function!(optixProgramGroupDestroy)) };
        Ok(handles.into_iter().map(own).collect())
    }

    fn link(&self, groups: &[Group]) -> Result<Owned<sys::OptixPipeline_t>> {
        let handles: Vec<_> = groups.iter().map(|group| group.handle).collect();
        let link_options = sys::OptixPipelineLinkOptions { maxTraceDepth: 1 };
        let mut pipeline = null_mut();
        // SAFETY: the groups are live, and were compiled with these options.
        self.run(|log, size| unsafe {
            function!(optixPipelineCreate)(
                self.optix.handle(),
                &self.options,
                &link_options,
                handles.as_ptr(),
                handles.len() as u32,
                log,
                size,
                &mut pipeline,
            )
        })?;
        // SAFETY: the context has just made it.
        Ok(unsafe { self.optix.own(pipeline, function!(optixPipelineDestroy)) })
    }

    /// Runs a step that takes a log and its size. If the disk cache fails it, it runs again without the cache.
    fn run(&self, mut step: impl FnMut(*mut std::ffi::c_char, &mut usize) -> OptixResult) -> Result<()> {
        let mut log = CompilerLog::new();
        let log_start = log.as_mut_ptr();
        let call = |_| match step(log_start, &mut { CompilerLog::CAPACITY }) {
            code @ sys::OPTIX_ERROR_DISK_CACHE_INVALID_PATH..=sys::OPTIX_ERROR_DISK_CACHE_INVALID_DATA => {
                log::info!("going on without OptiX's disk cache, which failed with error {code}");
                // SAFETY: the context is live.
                unsafe { function!(optixDeviceContextSetCacheEnabled)(self.optix.handle(), 0) };
                step(log_start, &mut { CompilerLog::CAPACITY })
            }
            code => code,
        };
        self.optix.call_explaining(call, |code, messages| {
            let device = self.optix.device();
            let feedback = log.text();
            let log = &format!("{messages}{}", if messages.contains(feedback.trim()) { "" } else { &feedback });
            Failure::Compilation { by: "OptiX", code, ptx: self.ptx, card: device.card(), log }
                .explain(device.machine())
        })
    }
}

//! The ray-generation programs of the wavefront's stages.

use super::{OptixTracer, launch_index, scene};
use whitecap_shading::Features;
use whitecap_shading::memory::device::load_parameter;
use whitecap_shading::transport::Shadow;
use whitecap_wavefront::stages;
use whitecap_wavefront::state::{Count, OptixParameters, Wave};

/// The host launches as many threads as there may be items; the counters know how many there are.
#[inline(always)]
fn run(count: impl Fn(&Wave) -> Count, stage: impl Fn(&Wave, u32)) {
    // SAFETY: the host launches these programs with an `OptixParameters`.
    let wave: Wave = unsafe { load_parameter(core::mem::offset_of!(OptixParameters, wave)) };
    if launch_index() < wave.counter(count(&wave)).get() {
        stage(&wave, launch_index());
    }
}

#[unsafe(no_mangle)]
extern "ptx-kernel" fn __raygen__trace() {
    run(|_| Count::Live, |wave, index| stages::trace(scene(), wave, &OptixTracer, index));
}

#[unsafe(no_mangle)]
extern "ptx-kernel" fn __raygen__occlude() {
    run(|_| Count::Shadows, |wave, index| stages::occlude(scene(), wave, &OptixTracer, index));
}

#[unsafe(no_mangle)]
extern "ptx-kernel" fn __raygen__attenuate() {
    if scene().has(Shadow::ATTENUATING) {
        run(stages::attenuated_rays, |wave, nth| stages::attenuate(scene(), wave, &OptixTracer, nth));
    }
}

#[unsafe(no_mangle)]
extern "ptx-kernel" fn __raygen__intersect_subsurface() {
    if scene().has(Features::SUBSURFACE) {
        run(|_| Count::Live, |wave, index| stages::intersect_subsurface(scene(), wave, &OptixTracer, index));
    }
}

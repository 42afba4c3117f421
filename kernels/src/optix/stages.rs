//! The ray-generation programs of the wavefront's stages.

use super::{OptixTracer, launch_index, scene};
use core::mem::{MaybeUninit, offset_of};
use whitecap_shading::Features;
use whitecap_shading::memory::device::load_parameter;
use whitecap_shading::transport::Shadow;
use whitecap_wavefront::stages;
use whitecap_wavefront::state::{Count, OptixParameters, Wave};

/// Loaded without a loop. LLVM would keep one so long, and every thread would copy the whole wave to its stack.
#[inline(always)]
fn wave() -> Wave<'static> {
    const WORDS: usize = size_of::<Wave>() / 8;
    const { assert!(WORDS <= 128 && align_of::<Wave>() >= 8) };
    let mut wave = MaybeUninit::<Wave>::uninit();
    let words = wave.as_mut_ptr().cast::<u64>();
    let load = |word| {
        if word < WORDS {
            // SAFETY: the host launches these programs with an `OptixParameters`.
            unsafe { words.add(word).write(load_parameter(offset_of!(OptixParameters, wave) + 8 * word)) };
        }
    };
    let load_128 = twice(twice(twice(twice(twice(twice(twice(load)))))));
    load_128(0);
    // SAFETY: the words cover it.
    unsafe { wave.assume_init() }
}

#[inline(always)]
fn twice(body: impl Fn(usize)) -> impl Fn(usize) {
    move |pair| {
        body(2 * pair);
        body(2 * pair + 1);
    }
}

/// The host launches as many threads as there may be items; the counters know how many there are.
#[inline(always)]
fn run(count: impl Fn(&Wave) -> Count, stage: impl Fn(&Wave, u32)) {
    let wave = wave();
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

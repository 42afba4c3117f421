//! The kernels that only scenes with media or subsurface scattering load.

use crate::launch::{for_each, kernels};
use whitecap_shading::bvh::BvhTracer;
use whitecap_wavefront::stages;
use whitecap_wavefront::state::Count;

kernels! {
    fn sample_medium(scene, wave) {
        for_each(wave.counter(Count::Live).get(), |index| stages::sample_medium(scene, wave, index));
    }

    fn attenuate(scene, wave) {
        let tracer = &BvhTracer(scene);
        for_each(wave.counter(stages::attenuated_rays(wave)).get(), |nth| stages::attenuate(scene, wave, tracer, nth));
    }

    fn intersect_subsurface(scene, wave) {
        let tracer = &BvhTracer(scene);
        for_each(wave.counter(Count::Live).get(), |index| stages::intersect_subsurface(scene, wave, tracer, index));
    }
}

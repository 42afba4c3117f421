//! The kernel for every quantity but radiance.

use crate::launch::{for_each, kernels};
use whitecap_wavefront::stages;
use whitecap_wavefront::state::Count;

kernels! {
    fn survey(scene, wave) {
        for_each(wave.counter(Count::Live).get(), |index| stages::survey(scene, wave, index));
    }
}

//! Runs code in the version that suits this processor and this scene.
//!
//! Like the GPU's kernels, the fast versions lose the code of features that they do not have. Every version gives the
//! same picture, since Rust never fuses or reorders arithmetic by itself.

use whitecap_shading::{Features, Scene};

/// Work that is compiled several times. `run` must be `#[inline(always)]`.
pub trait Kernel {
    type Output;
    /// A fast version leaves out every other feature.
    const COMMON: Features;

    fn run(self, scene: Scene) -> Self::Output;
}

#[inline(always)]
pub fn run<K: Kernel>(scene: Scene, kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if !scene.has(!K::COMMON) && avx2::is_available() {
        // SAFETY: the processor has the instructions.
        return unsafe { avx2::run(scene, kernel) };
    }
    run_portably(scene, kernel)
}

#[inline(never)]
pub fn run_portably<K: Kernel>(scene: Scene, kernel: K) -> K::Output {
    kernel.run(scene)
}

/// Starts an address on its way to the cache.
#[inline(always)]
pub fn prefetch(_address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a hint, which cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(_address as usize));
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::*;

    #[inline(always)]
    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx2,fma,bmi2,lzcnt,popcnt")]
    pub fn run<K: Kernel>(scene: Scene, kernel: K) -> K::Output {
        kernel.run(scene.specialised(scene.features() & K::COMMON))
    }
}

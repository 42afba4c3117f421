//! Runs code in the version that suits this processor and this scene.
//!
//! Like the GPU's kernels, the fast versions lose the code of features that they do not have. Every version gives the
//! same picture, since Rust never fuses or reorders arithmetic by itself.

use whitecap_shading::bvh::{BoxTest, Portable};
use whitecap_shading::{Features, Scene};

/// Work that is compiled several times. `run` must be `#[inline(always)]`.
pub trait Kernel {
    type Output;
    /// A fast version leaves out every other feature.
    const COMMON: Features;

    fn run<Boxes: BoxTest>(self, scene: Scene) -> Self::Output;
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
    kernel.run::<Portable>(scene)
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
    use std::arch::x86_64::*;
    use whitecap_shading::bvh::{Node, Slabs};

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
        kernel.run::<Avx2>(scene.specialised(scene.features() & K::COMMON))
    }

    struct Avx2;

    impl BoxTest for Avx2 {
        #[inline(always)]
        fn hits(node: &Node, slabs: &Slabs) -> u32 {
            // SAFETY: only `run` uses this type, and each load reads one array of eight bytes.
            unsafe {
                let (mut near, mut far) = (_mm256_setzero_ps(), _mm256_set1_ps(slabs.t_max));
                for (axis, planes) in node.planes.iter().enumerate() {
                    let (side, step) = ((slabs.signs >> axis & 1) as usize, _mm256_set1_ps(slabs.step[axis]));
                    let entries = _mm256_cvtepu8_epi32(_mm_loadl_epi64(planes[side].as_ptr().cast()));
                    let exits = _mm256_cvtepu8_epi32(_mm_loadl_epi64(planes[1 - side].as_ptr().cast()));
                    let entries = _mm256_fmadd_ps(_mm256_cvtepi32_ps(entries), step, _mm256_set1_ps(slabs.entry[axis]));
                    let exits = _mm256_fmadd_ps(_mm256_cvtepi32_ps(exits), step, _mm256_set1_ps(slabs.exit[axis]));
                    (near, far) = (_mm256_max_ps(entries, near), _mm256_min_ps(exits, far));
                }
                let met = _mm256_cmp_ps::<_CMP_LE_OQ>(near, far);
                let lanes = _mm256_castps_si256(met);
                let pairs = _mm_packs_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256::<1>(lanes));
                _mm256_movemask_ps(met) as u32 | (_mm_movemask_epi8(pairs) as u32) << 16
            }
        }
    }
}

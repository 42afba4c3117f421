//! Runs code in the version that suits this processor and this scene.
//!
//! Like the GPU's kernels, specialised versions lose the code of features that they do not have. Every version gives the
//! same picture, since Rust never fuses or reorders arithmetic by itself.

use whitecap_shading::bvh::{BoxTest, FloatSlabs};
use whitecap_shading::{Features, Scene};

/// Work that is compiled several times. `run` must be `#[inline(always)]`.
pub trait Kernel {
    type Output;

    fn run<Boxes: BoxTest>(self, scene: Scene) -> Self::Output;
}

/// Runs the kernel with the processor's best instructions, for any scene.
#[inline(always)]
pub fn run<K: Kernel>(scene: Scene, kernel: K) -> K::Output {
    run_specialised::<{ Features::ALL.0 }, K>(scene, kernel)
}

/// Like `run`, for a scene that has no features beyond `FEATURES`. All versions of a kernel share one portable one.
#[inline(always)]
pub fn run_specialised<const FEATURES: u128, K: Kernel>(scene: Scene, kernel: K) -> K::Output {
    debug_assert!(!scene.has(!Features(FEATURES)));
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: the processor has the instructions.
        return unsafe { avx2::run::<FEATURES, K>(scene, kernel) };
    }
    run_portably(scene, kernel)
}

#[inline(never)]
pub fn run_portably<K: Kernel>(scene: Scene, kernel: K) -> K::Output {
    kernel.run::<FloatSlabs>(scene)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::*;
    use glam::Vec3A;
    use std::arch::x86_64::*;
    use whitecap_shading::bvh::Node;
    use whitecap_shading::ray::Ray;
    use whitecap_shading::shape::sheared::ShearedRay;

    #[inline(always)]
    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx2,fma,bmi2,lzcnt,popcnt")]
    pub fn run<const FEATURES: u128, K: Kernel>(scene: Scene, kernel: K) -> K::Output {
        kernel.run::<Avx2>(scene.specialised(scene.features() & Features(FEATURES)))
    }

    /// The same test on all eight boxes at once.
    #[derive(Clone, Copy)]
    struct Avx2(FloatSlabs);

    impl BoxTest for Avx2 {
        #[inline(always)]
        fn new(ray: &Ray, sheared: &ShearedRay) -> Self {
            Self(FloatSlabs::new(ray, sheared))
        }

        #[inline(always)]
        fn hits(&self, node: &Node, _: &ShearedRay, t_max: f32) -> u32 {
            let ray = &self.0;
            let scale = node.header.cells_per_unit();
            let centre = Vec3A::from(node.header.centre()) - ray.origin * scale;
            // SAFETY: only `run` uses this type, and each load reads one aligned row.
            unsafe {
                let mut near = _mm256_setzero_ps();
                let mut far = _mm256_set1_ps(t_max * scale);
                for (axis, row) in node.axes.iter().enumerate() {
                    let both = _mm256_cvtepi16_epi32(_mm_load_si128(std::ptr::from_ref(row).cast()));
                    macro_rules! distances {
                        ($bit:expr) => {{
                            let planes =
                                _mm256_srai_epi32::<24>(_mm256_sllv_epi32(both, _mm256_set1_epi32((24 - $bit) as i32)));
                            let offsets = _mm256_add_ps(_mm256_cvtepi32_ps(planes), _mm256_set1_ps(centre[axis]));
                            _mm256_mul_ps(offsets, _mm256_set1_ps(ray.inverse_direction[axis]))
                        }};
                    }
                    near = _mm256_max_ps(near, distances!(ray.entry_bit[axis]));
                    far = _mm256_min_ps(far, distances!(8 - ray.entry_bit[axis]));
                }
                let far = _mm256_mul_ps(far, _mm256_set1_ps(1.0 + 2.0 * Self::MARGIN));
                _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(near, far)) as u32
            }
        }
    }
}

//! The CPU's tracers: the BVH with the widest box test that this processor has, and a check that needs no BVH.

use whitecap_shading::bvh::{BvhTracer, Portable};
use whitecap_shading::ray::{Hit, Ray, Tracer};
use whitecap_shading::shape::triangle::{self, ShearedRay};
use whitecap_shading::shape::{intersect_shape, passes_alpha};
use whitecap_shading::{NONE, Scene};

#[derive(Clone, Copy)]
pub struct CpuTracer<'a> {
    scene: Scene<'a>,
    #[cfg(target_arch = "x86_64")]
    has_avx2: bool,
}

impl<'a> CpuTracer<'a> {
    pub fn new(scene: Scene<'a>) -> Self {
        Self {
            scene,
            #[cfg(target_arch = "x86_64")]
            has_avx2: avx2::is_available(),
        }
    }
}

impl Tracer for CpuTracer<'_> {
    #[inline(never)]
    fn closest_hit(&self, ray: &Ray) -> Hit {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the processor has the instructions.
            return unsafe { avx2::closest_hit(self.scene, ray) };
        }
        portable(self.scene, ray, false)
    }

    #[inline(never)]
    fn occluded(&self, ray: &Ray) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the processor has the instructions.
            return unsafe { avx2::occluded(self.scene, ray) };
        }
        !portable(self.scene, ray, true).is_miss()
    }
}

#[inline(never)]
fn portable(scene: Scene, ray: &Ray, any_hit: bool) -> Hit {
    whitecap_shading::bvh::Traversal::new(ray).finish::<Portable>(scene, ray, any_hit)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::*;
    use std::arch::x86_64::*;
    use whitecap_shading::bvh::{BoxTest, Node, Slabs};

    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx2,fma,bmi2,lzcnt,popcnt")]
    pub fn closest_hit(scene: Scene, ray: &Ray) -> Hit {
        BvhTracer::<Avx2>::new(scene).closest_hit(ray)
    }

    #[target_feature(enable = "avx2,fma,bmi2,lzcnt,popcnt")]
    pub fn occluded(scene: Scene, ray: &Ray) -> bool {
        BvhTracer::<Avx2>::new(scene).occluded(ray)
    }

    struct Avx2;

    impl BoxTest for Avx2 {
        #[inline(always)]
        fn hits(node: &Node, slabs: &Slabs) -> u32 {
            // SAFETY: only the two functions above use this type, and each load reads one array of eight bytes.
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

/// The closest hit, found by trying every primitive of every instance whose bounds the ray meets. `None` if that would
/// take more than `budget` tests.
pub fn exhaustive_hit(scene: Scene, ray: &Ray, budget: usize) -> Option<Hit> {
    let met = |&instance: &u32| {
        scene.instances()[instance].bounds(scene).clip(ray.origin, ray.direction, ray.t_max).is_some()
    };
    let mut visits = vec![(NONE, *ray, scene.prototypes()[0])];
    visits.extend((0..scene.instances().len()).filter(met).map(|index| {
        let instance = scene.instances().entry(index);
        (index, instance.placement_at(scene, ray.time).to_object(ray), scene.prototypes()[instance.prototype])
    }));
    if visits.iter().map(|(.., prototype)| prototype.primitives().len()).sum::<usize>() > budget {
        return None;
    }
    let mut nearest = Hit { t: ray.t_max, ..Hit::MISS };
    for (instance, ray, prototype) in visits {
        let sheared = ShearedRay::new(ray.origin, ray.direction);
        for primitive in prototype.primitives() {
            let ray = Ray { t_max: nearest.t, ..ray };
            let hit = if prototype.shapes.range().contains(&primitive) {
                intersect_shape(scene, &ray, instance, primitive)
            } else {
                let corners = triangle::vertices(scene, scene.primitives()[primitive].indices);
                let [x, y, z] = sheared.axes.map(|axis| corners.map(|corner| corner.position[axis as usize]).into());
                (sheared.intersect(x, y, z, ray.t_max).map(|(t, u, v)| Hit { t, instance, primitive, u, v })).filter(
                    |hit| !prototype.alpha_triangles.range().contains(&primitive) || passes_alpha(scene, &ray, hit),
                )
            };
            nearest = hit.unwrap_or(nearest);
        }
    }
    Some(nearest)
}

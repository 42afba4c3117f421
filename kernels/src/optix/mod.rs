//! The programs of the OptiX pipeline: the tracer, the hit programs behind it, and the stages that use it.
//!
//! A ray's payload is its key, and a hit's attributes are u and v.

mod intrinsics;
mod stages;

pub use intrinsics::launch_index;
use whitecap_shading::memory::device::{load_parameter, load_read_only};
use whitecap_shading::ray::{Hit, Ray, Tracer};
use whitecap_shading::scene::SceneData;
use whitecap_shading::shape::Opacity;
use whitecap_shading::{Features, NONE, Scene, shape};

// Ray flags.
const DISABLE_ANY_HIT: u32 = 1;
const TERMINATE_ON_FIRST_HIT: u32 = 4;

#[inline(always)]
fn scene() -> Scene<'static> {
    // SAFETY: the host's `launch` demands that the parameters start with the scene.
    unsafe { Scene::of_launch() }
}

/// For ray-generation programs.
#[derive(Clone, Copy)]
pub struct OptixTracer;

impl OptixTracer {
    #[inline(always)]
    fn traverse(ray: &Ray, flags: u32) -> bool {
        let flags = if scene().has(Features::ALPHA) { flags } else { flags | DISABLE_ANY_HIT };
        // SAFETY: the host puts the scene's root in the record of each ray-generation program.
        unsafe { intrinsics::traverse(load_read_only(&*intrinsics::record_data::<u64>()), ray, flags) };
        intrinsics::is_hit() != 0
    }
}

impl Tracer for OptixTracer {
    #[inline(always)]
    fn closest_hit(&self, ray: &Ray) -> Hit {
        if !Self::traverse(ray, 0) {
            return Hit::MISS;
        }
        Hit {
            t: intrinsics::hit_t(),
            instance: instance(intrinsics::hit_instance_id),
            primitive: intrinsics::hit_primitive_index(),
            u: f32::from_bits(intrinsics::hit_attribute::<0>()),
            v: f32::from_bits(intrinsics::hit_attribute::<1>()),
        }
    }

    #[inline(always)]
    fn occluded(&self, ray: &Ray) -> bool {
        Self::traverse(ray, TERMINATE_ON_FIRST_HIT)
    }
}

/// An instance's id is its index plus one, and the id of all other geometry is zero.
#[inline(always)]
fn instance(id: impl FnOnce() -> u32) -> u32 {
    if scene().has(Features::INSTANCES) { id().wrapping_sub(1) } else { NONE }
}

/// The ray in the space of the current prototype, where nothing depends on its time.
#[inline(always)]
fn object_ray() -> Ray {
    let (origin, direction) = intrinsics::object_ray();
    Ray { origin, direction, t_max: intrinsics::ray_t_max(), time: 0.0, key: intrinsics::payload::<0>() }
}

// OptiX compiles every program of a module. The guards empty those that the pipeline leaves out.

#[unsafe(no_mangle)]
extern "ptx-kernel" fn __anyhit__alpha() {
    if scene().has(Features::ALPHA) {
        let ray = object_ray();
        let (u, v) = intrinsics::triangle_barycentrics();
        let instance = instance(intrinsics::instance_id);
        let primitive = intrinsics::primitive_index();
        let hit = Hit { t: ray.t_max, instance, primitive, u, v };
        let opacity = Opacity::at(scene(), &ray, &hit);
        if opacity == Opacity::Clear || opacity == Opacity::Unknown && !shape::passes_alpha(scene(), &ray, &hit) {
            intrinsics::ignore_intersection();
        }
    }
}

#[unsafe(no_mangle)]
extern "ptx-kernel" fn __intersection__shape() {
    if scene().has(Features::SHAPES) {
        let ray = object_ray();
        let instance = instance(intrinsics::instance_id);
        if let Some(hit) = shape::intersect_shape(scene(), &ray, instance, intrinsics::primitive_index()) {
            intrinsics::report_intersection(hit.t, hit.u, hit.v);
        }
    }
}

/// Answers both of the tracer's questions for an array of rays.
#[unsafe(no_mangle)]
extern "ptx-kernel" fn __raygen__probe() {
    let index = launch_index() as usize;
    // SAFETY: the host's `probe` puts these three arrays after the scene, with an entry for each thread.
    unsafe {
        let (rays, hits, occluded): (*const Ray, *mut Hit, *mut bool) = {
            let [rays, hits, occluded] = load_parameter::<[u64; 3]>(size_of::<SceneData>());
            (rays as _, hits as _, occluded as _)
        };
        let ray = rays.add(index).read();
        hits.add(index).write(OptixTracer.closest_hit(&ray));
        occluded.add(index).write(OptixTracer.occluded(&ray));
    }
}

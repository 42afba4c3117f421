//! Tracing without an acceleration structure, to check those that have one.

use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::shape::triangle::{self, ShearedRay};
use whitecap_shading::shape::{intersect_shape, passes_alpha};
use whitecap_shading::{NONE, Scene};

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

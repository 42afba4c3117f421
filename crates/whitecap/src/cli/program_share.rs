//! How much of the tracing RT cores would have to hand to programs: every shape that is not a triangle, and alpha that
//! no opacity micromap settles. It is counted on the host, so it needs no such card.

use glam::{Vec2, vec2};
use serde::Serialize;
use whitecap_bvh::Bvh;
use whitecap_shading::bvh::{Goal, LeafHeader, Stack, Step, Traversal};
use whitecap_shading::math::warp::uniform_sphere;
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::sampler::Rng;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{AlphaRange, Opacity, OpacityMap, Prototype, Surface};
use whitecap_shading::view::View;
use whitecap_shading::{Features, Scene};

const PATHS: u32 = 4096;
const RAYS_PER_PATH: u32 = 3;

/// Each is from zero to one.
#[derive(Clone, Copy, Default, Serialize)]
pub struct ProgramShare {
    /// That may need a program. An instance's count once.
    pub primitives: f64,
    /// Of the visits to leaves of our own BVH, along paths that start at the camera and bounce at random.
    pub tests: f64,
}

impl ProgramShare {
    pub fn measure(flat: &FlatScene, view: &View) -> Self {
        if !flat.features.intersects(Features::SHAPES | Features::ALPHA) {
            return Self::default();
        }
        let bvh = Bvh::new(&as_micromaps(flat));
        let data = bvh.data(view);
        let scene = Scene::new(&data);
        let mut tests = Tests::default();
        (0..PATHS).for_each(|path| tests.follow_path(scene, &mut Rng::new(path)));
        Self {
            primitives: primitives_with_programs(flat, scene) as f64 / flat.primitives.len() as f64,
            tests: tests.by_programs as f64 / tests.all.max(1) as f64,
        }
    }
}

/// A micromap knows nothing of a fractional alpha.
fn as_micromaps(flat: &FlatScene) -> FlatScene {
    let widen = |range: AlphaRange| if range.opacity() == Opacity::Unknown { AlphaRange::ANY } else { range };
    let ranges = Vec::from_iter(AlphaRange::all_in(&flat.alpha_ranges).map(widen));
    FlatScene { alpha_ranges: AlphaRange::pack(&ranges).collect(), ..flat.clone() }
}

fn primitives_with_programs(flat: &FlatScene, scene: Scene) -> usize {
    let is_settled = |map: &OpacityMap| map.level() == 0 && map.cell(scene, 0, 0).opacity() != Opacity::Unknown;
    let needs_program = |&triangle: &u32| !flat.opacity_maps.get(triangle as usize).is_some_and(is_settled);
    let of_prototype =
        |runs: &Prototype| runs.shapes.len as usize + runs.alpha_triangles.range().filter(needs_program).count();
    flat.prototypes.iter().map(of_prototype).sum()
}

#[derive(Default)]
struct Tests {
    all: u64,
    by_programs: u64,
}

impl Tests {
    fn follow_path(&mut self, scene: Scene, rng: &mut Rng) {
        let film = scene.film();
        let place = film.origin.as_vec2() + film.size.as_vec2() * vec2(rng.uniform(), rng.uniform());
        let time = scene.camera().shutter_open;
        let Some(first) = scene.camera().ray(scene, place, Vec2::splat(0.5), time) else { return };
        let mut ray =
            Ray { origin: first.origin, direction: first.direction, t_max: Ray::ENDLESS, time, key: rng.bits() };
        for _ in 0..RAYS_PER_PATH {
            let hit = self.trace(scene, &ray);
            if hit.is_miss() {
                return;
            }
            let surface = Surface::new(scene, &ray, &hit);
            let any = uniform_sphere(vec2(rng.uniform(), rng.uniform()));
            let direction = if any.dot(surface.normal) * ray.direction.dot(surface.normal) < 0.0 { any } else { -any };
            ray = Ray { origin: surface.ray_origin(direction), direction, key: rng.bits(), ..ray };
        }
    }

    fn trace(&mut self, scene: Scene, ray: &Ray) -> Hit {
        let mut traversal = <Traversal>::new(ray, Goal::ClosestHit);
        let stack = &mut Stack::default();
        while traversal.step != Step::Done {
            if traversal.step.needs_transform() {
                // SAFETY: all the steps get this one stack.
                unsafe { traversal.transform_ray(scene, stack, ray) };
            }
            // SAFETY: as above.
            let mut leaves = unsafe { traversal.visit_node(scene, stack) };
            while leaves.is_pending() {
                let is_shape =
                    scene.bvh()[leaves.next_block()].leaf().header.tags[0] & LeafHeader::KIND == LeafHeader::SHAPE;
                let needs_alpha = !traversal.visit_leaf(scene, &mut leaves, false);
                if needs_alpha {
                    traversal.visit_leaf(scene, &mut leaves, true);
                }
                self.all += 1;
                self.by_programs += u64::from(is_shape || needs_alpha);
            }
        }
        traversal.hit
    }
}

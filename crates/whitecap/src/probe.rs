//! What lies behind a pixel's centre. It is traced on the host, so the answer is the same for every back end.

use glam::{UVec2, Vec2};
use whitecap_bvh::Bvh;
use whitecap_cpu::CpuTracer;
use whitecap_shading::Scene;
use whitecap_shading::ray::{Hit, Ray, Tracer};
use whitecap_shading::scene::{FlatScene, SceneData};
use whitecap_shading::shape::Surface;
use whitecap_shading::view::View;

const MOST_SURFACES: usize = 255;

/// Builds its acceleration structure when it is first used, and then follows the scene's edits.
#[derive(Default)]
pub(crate) struct Probe(Option<Bvh>);

impl Probe {
    pub fn look(&mut self, flat: &FlatScene, view: &View) -> Sight<'_> {
        let bvh = self.0.get_or_insert_with(|| Bvh::new(flat));
        bvh.update(flat);
        let mut sharp = *view;
        sharp.camera.lens_radius = 0.0;
        Sight(bvh.data(&sharp))
    }
}

/// The scene through the middle of the lens, halfway through the shutter's time.
pub(crate) struct Sight<'a>(SceneData<'a>);

impl Sight<'_> {
    /// Every surface, the nearest first.
    pub fn surfaces(&self, pixel: UVec2) -> impl Iterator<Item = (Hit, Surface)> {
        let scene = Scene::new(&self.0);
        let camera = scene.camera();
        let time = camera.shutter_open.midpoint(camera.shutter_close);
        let centre = Vec2::splat(0.5);
        let first = camera.ray(scene, pixel.as_vec2() + centre, centre, time);
        let key = whitecap_shading::sampler::combine(pixel.x, pixel.y);
        let mut ray =
            first.map(|ray| Ray { origin: ray.origin, direction: ray.direction, t_max: Ray::ENDLESS, time, key });
        let next_surface = move || {
            let ray = ray.as_mut()?;
            let hit = Some(CpuTracer::new(scene).closest_hit(ray)).filter(|hit| !hit.is_miss())?;
            let surface = Surface::new(scene, ray, &hit);
            ray.origin = surface.ray_origin(ray.direction);
            Some((hit, surface))
        };
        std::iter::from_fn(next_surface).take(MOST_SURFACES)
    }

    /// The nearest that is more than the boundary of a medium.
    pub fn first_surface(&self, pixel: UVec2) -> Option<(Hit, Surface)> {
        let scene = Scene::new(&self.0);
        self.surfaces(pixel).find(|(_, surface)| !scene.materials()[surface.geometry.material].is_interface(scene))
    }
}

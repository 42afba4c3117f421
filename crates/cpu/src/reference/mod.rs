//! The reference integrator: one path at a time, depth first.

pub mod bidirectional;

use crate::canvas::{Canvas, Strip};
use crate::layers::{self, LayerValues};
use crate::tracer::CpuTracer;
use glam::{UVec2, uvec2};
use rayon::prelude::*;
use whitecap_shading::Scene;
use whitecap_shading::ray::{Hit, Tracer};
use whitecap_shading::sampler::PathRandom;
use whitecap_shading::shape::Surface;
use whitecap_shading::spectrum::Spectrum;
use whitecap_shading::texture::TextureContext;
use whitecap_shading::transport::guiding::{Guidable, Guide};
use whitecap_shading::transport::{FilmSample, LayerSums, MediumScatterer, Path, PixelSums, Shadow, SurfaceScatterer};
use whitecap_shading::view::Quantity;
use whitecap_wavefront::backend::{Pass, PassReport, SampleRun};

const SAMPLES_PER_TASK: u32 = 4096;

pub fn render(scene: Scene, guide: Option<Guide>, canvas: &mut Canvas, pass: &Pass) -> PassReport {
    let reports = canvas.strips(pass, SAMPLES_PER_TASK).into_par_iter().map(|strip| {
        let mut integrator = Integrator { guide, ..Integrator::new(scene) };
        integrator.strip(strip, pass);
        integrator.report
    });
    reports.reduce(PassReport::default, PassReport::merged)
}

struct Integrator<'a> {
    scene: Scene<'a>,
    tracer: CpuTracer<'a>,
    guide: Option<Guide<'a>>,
    report: PassReport,
}

impl<'a> Integrator<'a> {
    fn new(scene: Scene<'a>) -> Self {
        Self { scene, tracer: CpuTracer::new(scene), guide: None, report: PassReport::default() }
    }

    fn strip(&mut self, strip: Strip, pass: &Pass) {
        let film = self.scene.film();
        strip.for_each_pixel(self.scene, |number, sums, layer_sums| {
            let pixel = film.origin + uvec2(number % film.size.x, number / film.size.x);
            for run in pass.runs() {
                self.pixel(pixel, run, sums, layer_sums);
            }
        });
    }

    fn pixel(&mut self, pixel: UVec2, run: SampleRun, sums: &mut [f64], layer_sums: &mut [f64]) {
        let scene = self.scene;
        let mut head = PixelSums(std::array::from_fn(|index| sums[index]));
        for index in run.samples {
            let random = PathRandom::new(scene, pixel, index);
            let film = FilmSample::new(scene, random);
            let path = Path::from_camera(scene, pixel, random, &film);
            let mut layer_values = None;
            if run.to_picture {
                let value = match scene.integrator().quantity {
                    Quantity::AmbientOcclusion => self.ambient_occlusion(path),
                    Quantity::Radiance => self.radiance(path, |path, scatterer| {
                        if run.to_layers && path.status.depth() == 0 {
                            layer_values = Some(layers::from_first_hit(scene, path, scatterer));
                        }
                    }),
                };
                if let Some(colour) = film.colour(scene, value) {
                    head.add(colour, film.filter_weight);
                    film.add_to_buckets(scene, value, |index, term| sums[index as usize] += term);
                } else {
                    self.drop_sample(pixel, index);
                }
            }
            if run.to_layers {
                let values = layer_values.unwrap_or_else(|| layers::from_camera(scene, path));
                add_to_layers(layer_sums, &values, film.filter_weight);
            }
        }
        sums[..head.0.len()].copy_from_slice(&head.0);
    }

    /// Path tracing with next-event estimation, multiple importance sampling and Russian roulette. `observe` is shown
    /// each surface where the path is about to scatter, and `None` for the sky.
    fn radiance(&mut self, mut path: Path, mut observe: impl FnMut(&Path, Option<&SurfaceScatterer>)) -> Spectrum {
        let scene = self.scene;
        let mut radiance = Spectrum::ZERO;
        let mut subsurface_exit = None;
        while path.throughput != Spectrum::ZERO {
            let hit = subsurface_exit.take().unwrap_or_else(|| self.closest_hit(&path));
            log_segment(&path, &hit, radiance);

            if path.is_in_medium(scene) && !path.status.is_below_surface(scene) {
                let flight = path.sample_medium(scene, hit.t);
                radiance += flight.emitted;
                if path.throughput == Spectrum::ZERO {
                    break;
                }
                if let Some(t) = flight.scattered_at {
                    let scatterer = MediumScatterer::new(scene, &path, t);
                    if path.may_scatter(scene) && self.scatter(&mut path, &scatterer, &mut radiance) {
                        continue;
                    }
                    break;
                }
            }
            if hit.is_miss() {
                observe(&path, None);
                return radiance + path.sky_light(scene);
            }

            let mut surface = Surface::new(scene, &path.ray, &hit);
            radiance += path.emitted_light(scene, &surface).unwrap_or_default();
            let context = TextureContext::new(scene, &surface, path.ray.time);
            let material = path.material(scene, &surface, &context);
            if material.is_interface(scene) && path.cross_interface(&surface) {
                continue;
            }
            if material.is_interface(scene) || !path.may_scatter(scene) {
                break;
            }
            let scatterer = SurfaceScatterer::new(scene, &mut path, &mut surface, material, &context);
            observe(&path, Some(&scatterer));
            if !self.scatter(&mut path, &scatterer, &mut radiance) {
                break;
            }

            if path.status.is_below_surface(scene) {
                let entry = material.subsurface_entry(scene, &surface, &context, path.wavelengths);
                subsurface_exit = path.exit_subsurface(scene, &self.tracer, &entry.unwrap_or_default());
                if subsurface_exit.is_none() {
                    break;
                }
            }
        }
        radiance
    }

    /// Samples a light and the next direction. False if the path ends.
    fn scatter(&mut self, path: &mut Path, scatterer: &impl Guidable, radiance: &mut Spectrum) -> bool {
        let Self { scene, guide, .. } = *self;
        let connect = |shadow: &Shadow| *radiance += self.arriving(shadow);
        match guide {
            Some(guide) => path.scatter_guided(scene, &guide, scatterer, connect, |_| {}),
            None => path.scatter(scene, scatterer, connect),
        }
    }

    #[inline(never)]
    fn ambient_occlusion(&mut self, mut path: Path) -> Spectrum {
        let scene = self.scene;
        let mut value = Spectrum::ZERO;
        loop {
            let hit = self.closest_hit(&path);
            if !path.ambient_occlusion(scene, &hit, |shadow| value = self.unless_occluded(shadow)) {
                return value;
            }
        }
    }

    fn drop_sample(&mut self, pixel: UVec2, index: u32) {
        self.report.dropped_samples += 1;
        self.report.dropped_example.get_or_insert([pixel.x, pixel.y, index]);
    }

    fn closest_hit(&mut self, path: &Path) -> Hit {
        self.report.closest_hit_rays += 1;
        self.tracer.closest_hit(&path.ray)
    }

    fn arriving(&mut self, shadow: &Shadow) -> Spectrum {
        if !self.scene.has(Shadow::ATTENUATING) {
            return self.unless_occluded(shadow);
        }
        self.report.shadow_rays += 1;
        shadow.attenuated(self.scene, &self.tracer, false)
    }

    fn unless_occluded(&mut self, shadow: &Shadow) -> Spectrum {
        self.report.shadow_rays += 1;
        if self.tracer.occluded(&shadow.ray) { Spectrum::ZERO } else { shadow.radiance }
    }
}

/// For `--debugstart`.
fn log_segment(path: &Path, hit: &Hit, radiance: Spectrum) {
    let Path { ray, throughput, status, .. } = path;
    log::trace!("depth {}: {ray:?}, throughput {throughput}, {hit:?}, radiance {radiance}", status.depth());
}

fn add_to_layers(layer_sums: &mut [f64], values: &LayerValues, filter_weight: f32) {
    for (sums, &value) in layer_sums.as_chunks_mut().0.iter_mut().zip(values) {
        let mut layer = LayerSums(*sums);
        layer.add(value, filter_weight);
        *sums = layer.0;
    }
}

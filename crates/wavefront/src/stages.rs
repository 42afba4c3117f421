//! The stages, in the order of a round. Each is the work of one thread, and has the same name as a kernel and in reports.

use crate::state::{Count, Hits, Wave};
use crate::training::place_of_pixel;
use whitecap_shading::ray::{Hit, Tracer};
use whitecap_shading::sampler::PathRandom;
use whitecap_shading::shape::Surface;
use whitecap_shading::spectrum::Spectrum;
use whitecap_shading::texture::TextureContext;
use whitecap_shading::transport::guiding::Guidable;
use whitecap_shading::transport::{FilmSample, MediumScatterer, Path, Shadow, SurfaceScatterer};
use whitecap_shading::{Features, NONE, Scene};

/// One thread: closes the last round's queues of paths, and makes room for as many new paths as have ended.
#[inline(always)]
pub fn advance(wave: &Wave) {
    add_to_total(wave, Count::ClosestHitRays, wave.counter(Count::Live).get());
    let survivors = wave.counter(Count::Survivors).get();
    let started = wave.counter(Count::Started).get();
    let fresh = (wave.capacity - survivors).min(wave.paths_to_start() - started);
    wave.counter(Count::Live).set(survivors + fresh);
    wave.counter(Count::Fresh).set(fresh);
    wave.counter(Count::Started).set(started + fresh);
    for count in [Count::Survivors, Count::Connections, Count::PathCursor] {
        wave.counter(count).set(0);
    }
    for queue in 0..wave.queue_count {
        wave.queue_counter(queue).set(0);
    }
}

/// Adds to a counter of two words.
#[inline(always)]
fn add_to_total(wave: &Wave, total: Count, amount: u32) {
    let word = total as u32;
    let (low, carry) = wave.counters.read(word).overflowing_add(amount);
    wave.counters.write(word, low);
    wave.counters.write(word + 1, wave.counters.read(word + 1) + u32::from(carry));
}

/// Starts the `nth` of this round's fresh paths. `sample_of` gives the sample for each path that the batch starts.
#[inline(always)]
pub fn generate(scene: Scene, wave: &Wave, nth: u32, sample_of: impl Fn(u32) -> u32) {
    let (index, started) = fresh_path(wave, nth);
    let sample = sample_of(started);
    let (mut pixel, random) = wave.batch.locate(scene, sample);
    if wave.batch.is_lesson() {
        pixel = place_of_pixel(scene, wave.batch.first_pixel + wave.batch.split(sample).0);
    }
    wave.paths.write(scene, index, &Path::from_camera(scene, pixel, random, &FilmSample::new(scene, random)), sample);
    for entry in 0..wave.entries.per_sample {
        wave.radiance.write(sample * wave.entries.per_sample + entry, Spectrum::ZERO);
    }
    if scene.has(Features::BIDIRECTIONAL) {
        wave.radiance.write(wave.second_entry(sample), Spectrum::ZERO);
    }
}

/// The index of the `nth` of this round's fresh paths, and how many the batch has started before it.
#[inline(always)]
pub(crate) fn fresh_path(wave: &Wave, nth: u32) -> (u32, u32) {
    let before_end = wave.counter(Count::Fresh).get() - nth;
    (wave.counter(Count::Live).get() - before_end, wave.counter(Count::Started).get() - before_end)
}

#[inline(always)]
pub fn trace(scene: Scene, wave: &Wave, tracer: &impl Tracer, index: u32) {
    wave.hits.write(scene, index, &tracer.closest_hit(&wave.paths.ray(scene, index)));
}

/// For a path that is below a surface, probes for the point where it comes out, and makes that its hit.
#[inline(always)]
pub fn intersect_subsurface(scene: Scene, wave: &Wave, tracer: &impl Tracer, index: u32) {
    if !wave.paths.status(index).is_below_surface(scene) {
        return;
    }
    let (mut path, sample) = wave.paths.read(scene, &wave.batch, index);
    let exit = path.exit_subsurface(scene, tracer, &wave.paths.subsurface_entries.read(index));
    if exit.is_none() {
        path.throughput = Spectrum::ZERO;
    }
    wave.paths.write(scene, index, &path, sample);
    wave.hits.write(scene, index, &exit.unwrap_or(Hit::MISS));
}

/// Samples a free flight through the path's medium, where it may scatter or be absorbed before its hit.
#[inline(always)]
pub fn sample_medium(scene: Scene, wave: &Wave, index: u32) {
    let (mut path, sample) = wave.paths.read(scene, &wave.batch, index);
    if !path.is_in_medium(scene) || path.status.is_below_surface(scene) {
        return;
    }
    let flight = path.sample_medium(scene, wave.hits.read(scene, index).t);
    if flight.emitted != Spectrum::ZERO && !wave.batch.is_from_lights(scene) {
        wave.add_radiance(wave.entry(sample, &path), flight.emitted);
    }
    wave.paths.write_weights(index, &path, sample);
    if let Some(t) = flight.scattered_at {
        wave.hits.write(scene, index, &Hit { t, primitive: Hits::IN_MEDIUM, ..Hit::MISS });
    }
}

/// The queue that `sort` puts a path in. One that leaves a scene without a sky needs none.
#[inline(always)]
pub fn queue_of(scene: Scene, wave: &Wave, index: u32) -> Option<u32> {
    let hit = wave.hits.read(scene, index);
    if hit.is_miss() {
        scene.has(Features::SKIES).then_some(Wave::ESCAPED_QUEUE)
    } else if hit.primitive == Hits::IN_MEDIUM {
        Some(Wave::MEDIUM_QUEUE)
    } else {
        Some(wave.geometry_queues.at(scene.primitives().at(hit.primitive).geometry))
    }
}

/// How many paths this launch shades.
#[inline(always)]
pub fn queue_len(wave: &Wave) -> u32 {
    if wave.queue_count > 1 { wave.queue_counter(wave.queue).get() } else { wave.counter(Count::Live).get() }
}

/// The index of the `nth` of them.
#[inline(always)]
pub fn queued(wave: &Wave, nth: u32) -> u32 {
    if wave.queue_count > 1 { wave.queues.read(wave.queue * wave.capacity + nth) } else { nth }
}

/// Is shown a sample's number, its path, and the surface where that is about to scatter, or `None` for the sky.
pub trait Observer: Fn(u32, &Path, Option<&SurfaceScatterer>) {}
impl<F: Fn(u32, &Path, Option<&SurfaceScatterer>)> Observer for F {}

/// Gathers the light that the `nth` path of the queue has found, and scatters it.
#[inline(always)]
pub fn shade(scene: Scene, wave: &Wave, nth: u32, observe: impl Observer) {
    let index = queued(wave, nth);
    let hit = wave.hits.read(scene, index);
    let (mut path, sample) = wave.paths.read_arrival(scene, &wave.batch, index);
    if path.throughput == Spectrum::ZERO {
        return;
    }
    if hit.is_miss() {
        let path = wave.paths.with_departure(scene, index, path);
        observe(sample, &path, None);
        if scene.has(Features::SKY_HITS) {
            wave.add_radiance(wave.entry(sample, &path), path.sky_light(scene));
        }
    } else if scene.has(Features::MEDIUM_SCATTERING) && hit.primitive == Hits::IN_MEDIUM {
        let scatterer = MediumScatterer::new(scene, &path, hit.t);
        if path.may_scatter(scene) && scatter(scene, wave, &mut path, &scatterer, sample) {
            wave.push_survivor(scene, &path, sample);
        }
    } else if scene.has(Features::SURFACE_HITS) {
        shade_surface(scene, wave, &mut path, &hit, index, sample, observe);
    }
}

#[inline(always)]
fn shade_surface(
    scene: Scene,
    wave: &Wave,
    path: &mut Path,
    hit: &Hit,
    index: u32,
    sample: u32,
    observe: impl Observer,
) {
    let mut surface = Surface::new(scene, &path.ray, hit);
    if surface.light(scene) != NONE
        && let Some(radiance) = wave.paths.with_departure(scene, index, *path).emitted_light(scene, &surface)
    {
        wave.add_radiance(wave.entry(sample, path), radiance);
    }
    let context = TextureContext::new(scene, &surface, path.ray.time);
    let material = path.material(scene, &surface, &context);
    let survives = if material.is_interface(scene) {
        path.cross_interface(&surface)
    } else if path.may_scatter(scene) {
        let scatterer = SurfaceScatterer::new(scene, path, &mut surface, material, &context);
        observe(sample, &wave.paths.with_departure(scene, index, *path), Some(&scatterer));
        scatter(scene, wave, path, &scatterer, sample)
    } else {
        false
    };
    if survives {
        let index = wave.push_survivor(scene, path, sample);
        if path.status.is_below_surface(scene) {
            let entry = material.subsurface_entry(scene, &surface, &context, path.wavelengths);
            wave.survivors.subsurface_entries.write(index, entry.unwrap_or_default());
        }
    }
}

/// False if the path ends.
#[inline(always)]
fn scatter(scene: Scene, wave: &Wave, path: &mut Path, scatterer: &impl Guidable, sample: u32) -> bool {
    let entry = wave.entry(sample, path);
    let depth = path.status.depth();
    let connect = |shadow: &Shadow| wave.push_shadow(scene, shadow, entry);
    if scene.has(Features::GUIDED) {
        path.scatter_guided(scene, &wave.guide, scatterer, connect, |record| wave.record(sample, depth, record))
    } else {
        path.scatter(scene, scatterer, connect)
    }
}

/// Takes the place of `sample_medium`, `sort` and `shade` in a picture of ambient occlusion.
#[inline(always)]
pub fn shade_ambient_occlusion(scene: Scene, wave: &Wave, index: u32) {
    let (mut path, sample) = wave.paths.read(scene, &wave.batch, index);
    let hit = wave.hits.read(scene, index);
    if path.ambient_occlusion(scene, &hit, |shadow| wave.push_shadow(scene, shadow, sample)) {
        wave.push_survivor(scene, &path, sample);
    }
}

/// For a tracer that cannot say what occludes a ray.
#[inline(always)]
pub fn occlude(scene: Scene, wave: &Wave, tracer: &impl Tracer, index: u32) {
    let ray = &wave.shadows.read(scene, index).0.ray;
    if scene.has(Features::INTERFACE) && wave.finds_blockers_first {
        settle_shadow(scene, wave, index, &tracer.closest_hit(ray));
    } else if !tracer.occluded(ray) {
        settle_shadow(scene, wave, index, &Hit::MISS);
    }
}

/// In an entry of `Wave::unblocked`: the ray meets no surface at all.
const MEETS_NOTHING: u32 = 1 << 31;

/// The end of `occlude`, given any hit along the ray.
#[inline(always)]
pub fn settle_shadow(scene: Scene, wave: &Wave, index: u32, hit: &Hit) {
    if hit.is_miss() {
        let (Shadow { radiance, medium, .. }, sample) = wave.shadows.read(scene, index);
        if scene.has(Features::MEDIA) && wave.finds_blockers_first && medium != NONE {
            wave.unblocked.write(wave.counter(Count::Unblocked).claim(), index | MEETS_NOTHING);
        } else {
            wave.add_radiance(sample, radiance);
        }
    } else if scene.has(Features::INTERFACE) && wave.finds_blockers_first {
        let geometry = scene.geometries().entry(scene.primitives().at(hit.primitive).geometry);
        if scene.materials()[geometry.material].is_interface(scene) {
            wave.unblocked.write(wave.counter(Count::Unblocked).claim(), index);
        }
    }
}

/// The counter of the rays that `attenuate` follows.
#[inline(always)]
pub fn attenuated_rays(wave: &Wave) -> Count {
    if wave.finds_blockers_first { Count::Unblocked } else { Count::Shadows }
}

/// Follows the `nth` of them through media and interfaces.
#[inline(always)]
pub fn attenuate(scene: Scene, wave: &Wave, tracer: &impl Tracer, nth: u32) {
    let entry = if wave.finds_blockers_first { wave.unblocked.read(nth) } else { nth };
    let (shadow, sample) = wave.shadows.read(scene, entry & !MEETS_NOTHING);
    let radiance = shadow.attenuated(scene, tracer, entry & MEETS_NOTHING != 0);
    if radiance != Spectrum::ZERO {
        wave.add_radiance(sample, radiance);
    }
}

/// One thread. It is apart from `advance`, so that the next round need not wait for this one's shadow rays.
#[inline(always)]
pub fn close_shadows(wave: &Wave) {
    add_to_total(wave, Count::ShadowRays, wave.counter(Count::Shadows).get());
    for count in [Count::Shadows, Count::Unblocked, Count::ShadowCursor] {
        wave.counter(count).set(0);
    }
}

/// After the last round: adds the samples of the batch's `nth` pixel to the film.
#[inline(always)]
pub fn resolve(scene: Scene, wave: &Wave, nth: u32) {
    let batch = &wave.batch;
    let (head, all) = wave.pixel_sums(scene, nth);
    let pixel = batch.pixel(scene, nth);
    let mut sums = head.read(0);
    let count = batch.samples_per_pixel();
    let mut ahead = [Spectrum::ZERO; 4];
    for offset in 0..count {
        // Neighbouring threads are far apart in memory, so each reads four samples at once: a whole 64-byte transfer.
        let sample = nth * count + offset;
        if offset % 4 == 0 {
            let read = |step: u32| wave.radiance.read(sample + step.min(count - 1 - offset));
            ahead = [read(0), read(1), read(2), read(3)];
        }
        let value = ahead[0];
        ahead = [ahead[1], ahead[2], ahead[3], value];
        let film = FilmSample::new(scene, PathRandom::new(scene, pixel, batch.first_index + offset));
        if let Some(colour) = film.colour(scene, value) {
            sums.add(colour, film.filter_weight);
            film.add_to_buckets(scene, value, |index, term| all.write(index, all.read(index) + term));
        } else {
            wave.drop_sample(sample);
        }
    }
    head.write(0, sums);
}

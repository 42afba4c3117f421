//! Before an image is rendered, a few of its camera rays go through the real stages and are compared with the CPU's.
//! That catches a tracer that sees no geometry, and a driver that miscompiles.

use super::launcher::GpuLauncher;
use crate::Result;
use crate::error::Failure;
use glam::Vec4;
use rayon::prelude::*;
use whitecap_cpu::{CpuTracer, exhaustive_hit};
use whitecap_shading::ray::Tracer;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::transport::{FilmSample, Path};
use whitecap_shading::view::View;
use whitecap_shading::{NONE, Scene};
use whitecap_wavefront::batch::Batch;
use whitecap_wavefront::plan::{Plan, Stage};
use whitecap_wavefront::schedule::Launcher;

const RAYS: usize = 16;
/// OptiX scenes have no BVH on the host, so the CPU tries every primitive: about this many in all.
const TESTS: usize = 1 << 23;

pub fn check(launcher: &mut GpuLauncher, flat: &FlatScene, view: &View, plan: &Plan) -> Result<()> {
    let (data, film, storage) = (flat.data(view), view.film, launcher.storage);
    let (scene, has_bvh) = (Scene::new(&data), launcher.programs.optix().is_none());
    let rays = if has_bvh { RAYS } else { (TESTS / flat.primitives.len().max(1)).clamp(2, RAYS) };
    // Down the image in even steps, and across it by the golden ratio.
    let batches: Vec<Batch> = (0..rays)
        .flat_map(|ray| {
            let (across, down) = ((0.5 + 0.618_034 * ray as f32).fract(), (ray as f32 + 0.5) / rays as f32);
            let pixel = (down * film.size.y as f32) as u32 * film.size.x + (across * film.size.x as f32) as u32;
            Batch::cover(pixel..pixel + 1, 0..1, film.size.x, 1)
        })
        .collect();

    let mut on_card = Vec::new();
    for &batch in &batches {
        let wave = storage.wave(plan, batch);
        launcher.start(&wave)?;
        for stage in [Stage::Advance, Stage::Generate, Stage::Trace] {
            launcher.launch(stage, &wave, 1)?;
        }
        let hit: Vec4 = storage.state.read(storage.offset(wave.hits.address()), 1)?[0];
        on_card.push((hit.w.to_bits() != NONE).then_some(hit.x));
    }
    let on_host = batches.par_iter().map(|batch| {
        let (pixel, random) = batch.locate(scene, 0);
        let ray = Path::from_camera(scene, pixel, random, &FilmSample::new(scene, random)).ray;
        let hit =
            if has_bvh { CpuTracer::new(scene).closest_hit(&ray) } else { exhaustive_hit(scene, &ray, 2 * TESTS)? };
        Some((!hit.is_miss()).then_some(hit.t))
    });
    let pairs: Vec<_> = on_host.zip(on_card).filter_map(|(host, card)| Some((host?, card))).collect();
    match disagreement(&pairs) {
        Some(found) => {
            let tracer = if has_bvh { "cuda" } else { "optix" };
            Err(Failure::WrongHits { tracer, found: &found }.explain(launcher.device.machine()))
        }
        None => Ok(()),
    }
}

/// From each ray's distance on the CPU and on the GPU. Rounding may take a lone ray to the other side of an edge.
fn disagreement(pairs: &[(Option<f32>, Option<f32>)]) -> Option<String> {
    let differs = |pair: &&(Option<f32>, Option<f32>)| match **pair {
        (Some(host), Some(card)) => !((host - card).abs() / host).le(&1e-2),
        (host, card) => host.is_some() != card.is_some(),
    };
    let (wrong, informative) =
        (pairs.iter().filter(differs).count(), pairs.iter().filter(|pair| **pair != (None, None)).count());
    let (host, card) = pairs.iter().find(differs).filter(|_| wrong >= 2 && 2 * wrong > informative)?;
    let describe = |t: &Option<f32>| t.map_or("nothing".into(), |t| format!("a surface at distance {t}"));
    let example = format!("one finds {} on the GPU and {} on the CPU", describe(card), describe(host));
    Some(format!("{wrong} of {} camera rays differ; {example}", pairs.len()))
}

#[test]
fn missing_geometry_is_caught_and_a_ray_at_an_edge_is_not() {
    let (right, sky, lost) = ((Some(2.0), Some(2.0001)), (None, None), (Some(2.0), None));
    assert_eq!(disagreement(&[right, right, sky, lost]), None);
    assert_eq!(disagreement(&[sky, sky]), None);
    assert!(disagreement(&[(Some(1.0), Some(f32::NAN)), (Some(1.0), Some(3.0)), right]).is_some());
    assert_eq!(
        disagreement(&[sky, lost, sky, lost, sky]).unwrap(),
        "2 of 5 camera rays differ; one finds nothing on the GPU and a surface at distance 2 on the CPU"
    );
}

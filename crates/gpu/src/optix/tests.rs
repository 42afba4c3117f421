//! OptiX against the CPU's tracer, ray by ray, in validation mode.

use super::pipeline::Pipeline;
use super::{Optix, OptixTracer, RayPrograms};
use crate::tests::{altered, assert_explained, device, load};
use crate::{DeviceScene, Ptx, Result};
use glam::{Vec3, vec3};
use whitecap_bvh::Bvh;
use whitecap_scene::Loaded;
use whitecap_shading::bvh::BvhTracer;
use whitecap_shading::ray::{Hit, Ray, Tracer};
use whitecap_shading::sampler::{combine, unit_float};
use whitecap_shading::scene::SceneData;
use whitecap_shading::view::View;
use whitecap_shading::{Features, NONE, Scene};

const TRIANGLE: &str = r#"Shape "trianglemesh" "point3 P" [-1 -1 0  1 -1 0  0 1 0] "point2 uv" [0 0  1 0  0 1] "#;
const PROBE: &str = "__raygen__probe";
const RAYS: u32 = 20_000;

/// From the origin towards the square of side 4 at z = 3. Every fourth ends there.
fn ray(index: u32) -> Ray {
    let [x, y, time] = [0, 1, 2].map(|dimension| unit_float(combine(index, dimension)));
    let direction = vec3(4.0 * x - 2.0, 4.0 * y - 2.0, 3.0).normalize();
    let t_max = if index.is_multiple_of(4) { 3.2 } else { Ray::ENDLESS };
    Ray { origin: Vec3::ZERO, direction, t_max, time, key: combine(index, 3) }
}

/// Each ray's closest hit, and whether it is occluded.
fn probe(optix: &Optix, scene: &DeviceScene, view: &View, rays: &[Ray]) -> Result<Vec<(Hit, bool)>> {
    let device = optix.device();
    let programs = RayPrograms { names: vec![PROBE.into()], features: scene.on_host(view).features };
    let tracer = OptixTracer::new(optix, scene, programs)?;
    let input = device.upload("test", rays)?;
    let hits = device.alloc("test", rays.len() * size_of::<Hit>())?;
    let occluded = device.alloc("test", rays.len())?;
    let params = device.alloc("test", size_of::<SceneData>() + size_of::<[u64; 3]>())?;
    // SAFETY: it is only copied to the card.
    params.write(0, &[unsafe { scene.on_card(view) }])?;
    params.write(size_of::<SceneData>(), &[input.address(), hits.address(), occluded.address()])?;
    // SAFETY: these are the parameters that the probe reads, and its arrays have an entry for each thread.
    unsafe { tracer.launch(0, params.address(), params.len(), rays.len() as u32) }?;

    let hit = |[t, instance, primitive, u, v]: [u32; 5]| {
        let [t, u, v] = [t, u, v].map(f32::from_bits);
        Hit { t, instance, primitive, u, v }
    };
    let hits = hits.read(0, rays.len())?.into_iter().map(hit);
    let occluded = occluded.read::<u8>(0, rays.len())?.into_iter().map(|byte| byte != 0);
    Ok(hits.zip(occluded).collect())
}

/// Checks that both tracers agree, and returns the hits.
#[track_caller]
fn trace(world: &str) -> Vec<Hit> {
    let Loaded { flat, view, .. } = load(&format!(r#"WorldBegin LightSource "infinite" Translate 0 0 3 {world}"#));
    let device = device();
    let optix = Optix::open(&device).unwrap();
    let scene = DeviceScene::upload(&device, Bvh::new(&flat)).unwrap();
    let rays = Vec::from_iter((0..RAYS).map(ray));
    let answers = probe(&optix, &scene, &view, &rays).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(optix.0.log.take(), "");

    let on_host = scene.on_host(&view);
    let cpu = BvhTracer(Scene::new(&on_host));
    let disagreements = rays.iter().zip(&answers).filter_map(|(ray, &(hit, occluded))| {
        let expected = cpu.closest_hit(ray);
        let same =
            (hit.instance, hit.primitive, occluded) == (expected.instance, expected.primitive, !expected.is_miss());
        let near =
            hit.is_miss() || vec3(hit.t, hit.u, hit.v).abs_diff_eq(vec3(expected.t, expected.u, expected.v), 2e-3);
        (!(same && near)).then_some((hit, occluded, expected))
    });
    // Rounding may send a ray to the other side of an edge.
    let disagreements: Vec<_> = disagreements.collect();
    assert!(disagreements.len() <= 4, "{} disagreements: {:#?}", disagreements.len(), &disagreements[..4]);
    answers.into_iter().map(|(hit, _)| hit).filter(|hit| !hit.is_miss()).collect()
}

fn distinct(hits: &[Hit]) -> usize {
    hits.iter().map(|hit| (hit.instance, hit.primitive)).collect::<std::collections::HashSet<_>>().len()
}

#[test]
#[ignore = "needs a GPU"]
fn nothing_and_one_triangle() {
    assert_eq!(trace(""), []);
    let hits = trace(TRIANGLE);
    // It covers an eighth of the square.
    assert!(hits.len().abs_diff(RAYS as usize / 8) < 200, "{}", hits.len());
    assert!(hits.iter().all(|hit| (hit.instance, hit.primitive) == (NONE, 0)));
}

#[test]
#[ignore = "needs a GPU"]
fn instances_of_triangles_and_shapes() {
    let object = format!(r#"ObjectBegin "a" {TRIANGLE} Shape "sphere" "float radius" 0.3 ObjectEnd"#);
    let place = |x| {
        format!(r#"AttributeBegin Translate {x} 0 3 Rotate 20 0 1 1 Scale -0.5 1 2 ObjectInstance "a" AttributeEnd"#)
    };
    let world =
        format!(r#"{TRIANGLE} Shape "sphere" "float radius" 0.2 Identity {object} {} {}"#, place(-1.3), place(1.3));
    assert_eq!(distinct(&trace(&world)), 6);
}

#[test]
#[ignore = "needs a GPU"]
fn many_small_prototypes() {
    let object = |i: u32| {
        let [x, y] = [i % 40, i / 40].map(|cell| cell as f32 / 10.0 - 2.0);
        format!(
            r#"Identity ObjectBegin "{i}" {TRIANGLE} ObjectEnd Translate {x} {y} 3 Scale .05 .05 1 ObjectInstance "{i}" "#
        )
    };
    assert!(distinct(&trace(&(0..1600).map(object).collect::<String>())) > 1400);
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_shape() {
    let world = r#"
        Shape "sphere" "float radius" 0.5 "float zmin" -0.4 "float phimax" 300
        Translate 1 0 0 Shape "disk" "float radius" 0.4
        Translate -2 0 0 Shape "cylinder" "float radius" 0.3
        Translate 1 1 0 Shape "bilinearmesh" "point3 P" [0 0 0  1 0 0.3  0 1 0.3  1 1 0]
        Translate 0 -2 0 Shape "curve" "point3 P" [-1 0 0  0 0.3 0  0 -0.3 0  1 0 0] "float width" 0.1"#;
    assert!(distinct(&trace(world)) >= 5);
}

#[test]
#[ignore = "needs a GPU"]
fn alpha_that_is_constant_or_a_texture() {
    let texture = r#"Texture "t" "float" "checkerboard" "float uscale" 6 "float vscale" 6"#;
    let sphere = r#"Translate 1 1 0 Shape "sphere" "float radius" 0.5 "texture alpha" "t""#;
    let behind = format!(r#"Translate 0 0 1 {TRIANGLE} "texture alpha" "t" Translate 0 0 1 {TRIANGLE}"#);
    assert_eq!(distinct(&trace(&format!(r#"{texture} {TRIANGLE} "float alpha" 0.5 {behind} {sphere}"#))), 4);
}

#[test]
#[ignore = "needs a GPU"]
fn alpha_from_an_image_which_has_micromaps() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stripes.pfm");
    let texels = (0..64 * 64).flat_map(|texel| [0.0f32, 1.0, 0.5][(texel % 64 + texel / 128) / 12 % 3].to_le_bytes());
    std::fs::write(&path, Vec::from_iter(b"Pf 64 64 -1\n".iter().copied().chain(texels))).unwrap();
    let texture = format!(r#"Texture "t" "float" "imagemap" "string filename" {path:?}"#);
    let cut_out = format!(r#"{TRIANGLE} "texture alpha" "t" Translate 0 0 1"#);
    assert_eq!(
        distinct(&trace(&format!(r#"{texture} {TRIANGLE} "float alpha" 0.2 Translate 0 0 1 {cut_out} {cut_out}"#))),
        3
    );
}

#[test]
#[ignore = "needs a GPU"]
fn moving_instances() {
    let moving = format!(r#"ActiveTransform EndTime Translate 1 0 0 Rotate 40 0 0 1 ActiveTransform All {TRIANGLE}"#);
    assert_eq!(
        distinct(&trace(&format!(
            r#"{TRIANGLE} Translate 0 0 0.5 {moving} Translate 0 1 0 Shape "sphere" "float radius" 0.4"#
        ))),
        3
    );
}

#[test]
#[ignore = "needs a GPU"]
fn optix_explains_altered_ptx() {
    let optix = Optix::open(&device()).unwrap();
    // OptiX takes no notice of the version.
    for (text, remedy) in &altered(Ptx::OPTIX)[1..] {
        let pipeline =
            Pipeline::new(&optix, Ptx { text, ..Ptx::OPTIX }, Features::EMPTY, Default::default(), &[PROBE.into()]);
        assert_explained(pipeline.err(), remedy);
    }
}

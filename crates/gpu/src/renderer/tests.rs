//! Edits, fallback and scarce memory, on a real card.

use super::*;
use crate::optix::Fault;
use crate::tests::{device, device_with, load};
use crate::{Activity, DeviceOptions};
use whitecap_scene::Loaded;

const TRACERS: [TracerChoice; 2] = [TracerChoice::Cuda, TracerChoice::Optix];
const SAMPLES: u32 = 4;

/// A wall with these parameters, and before it two instances of a triangle and a sphere.
fn scene(material: &str, wall: &str, instance_x: f32) -> Loaded {
    load(&format!(
        r#"Camera "perspective" Film "rgb" "integer xresolution" 64 "integer yresolution" 48
        Sampler "zsobol" "integer pixelsamples" {SAMPLES}
        WorldBegin LightSource "infinite" Material {material}
        Shape "trianglemesh" "point3 P" [-30 -20 5  30 -20 5  0 40 5] {wall}
        ObjectBegin "a"
        Shape "trianglemesh" "point3 P" [-1 -1 0  1 -1 0  0 1 0] Shape "sphere" "float radius" 0.3
        ObjectEnd
        Translate -1 0 3 ObjectInstance "a" Translate {instance_x} 0 0.5 ObjectInstance "a""#
    ))
}

fn plain() -> Loaded {
    scene(r#""diffuse""#, "", 2.0)
}

fn render(renderer: &mut Renderer, view: &View) -> Vec<f64> {
    renderer.begin(view, None).unwrap_or_else(|error| panic!("{error}"));
    renderer.pass(&Pass { picture: 0..SAMPLES, layers: 0..0 }).unwrap_or_else(|error| panic!("{error}"));
    renderer.sums().unwrap().into_owned()
}

fn render_afresh(scene: &FlatScene, view: &View, choice: TracerChoice) -> Vec<f64> {
    render(&mut Renderer::new(device(), scene, choice, Some(view)).unwrap(), view)
}

/// Makes an edit of the plain scene, and checks that it changes the image to that of a new renderer. Returns what was
/// rebuilt, and what the device did until the image was begun.
fn edit(choice: TracerChoice, change: impl Fn(&mut FlatScene)) -> (Rebuilt, Activity) {
    let Loaded { mut flat, view, .. } = plain();
    let device = device();
    let mut renderer = Renderer::new(device.clone(), &flat, choice, None).unwrap();
    let unedited = render(&mut renderer, &view);

    change(&mut flat);
    device.count(|activity| *activity = Activity { compilations: activity.compilations, ..Activity::default() });
    let compilations = device.activity().compilations;
    let rebuilt = renderer.update(&flat).unwrap();
    renderer.begin(&view, None).unwrap();
    let activity = Activity { compilations: device.activity().compilations - compilations, ..device.activity() };

    let edited = render(&mut renderer, &view);
    assert!(edited != unedited && edited == render_afresh(&flat, &view, choice), "{choice:?}");
    (rebuilt, activity)
}

#[test]
#[ignore = "needs a GPU"]
fn a_colour_builds_compiles_allocates_and_checks_nothing() {
    let red = scene(r#""diffuse" "rgb reflectance" [0.8 0.1 0.1]"#, "", 2.0).flat;
    for choice in TRACERS {
        let (rebuilt, activity) = edit(choice, |flat| flat.materials = red.materials.clone());
        assert_eq!(rebuilt, Rebuilt::Nothing);
        assert_eq!(activity, Activity { uploaded_bytes: activity.uploaded_bytes, ..Activity::default() });
        assert!(activity.uploaded_bytes < 16 << 10, "{activity:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn moving_an_instance_builds_the_top_level_alone() {
    let moved = scene(r#""diffuse""#, "", 1.2).flat;
    for choice in TRACERS {
        let (rebuilt, activity) = edit(choice, |flat| flat.instances = moved.instances.clone());
        assert_eq!((rebuilt, activity.compilations, activity.self_checks), (Rebuilt::TopLevel, 0, 0));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_new_material_is_compiled_and_checked_without_a_build() {
    // Shadow rays pass through it, so OptiX needs another program.
    let interface = scene(r#""interface""#, "", 2.0).flat;
    for choice in TRACERS {
        let (rebuilt, activity) = edit(choice, |flat| {
            flat.features |= interface.features;
            flat.materials = interface.materials.clone();
        });
        assert_eq!((rebuilt, activity.self_checks), (Rebuilt::Nothing, 1));
        assert!(activity.compilations > 0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn alpha_builds_everything_again() {
    let veiled = scene(r#""diffuse""#, r#""float alpha" 0.5"#, 2.0).flat;
    for choice in TRACERS {
        let (rebuilt, activity) = edit(choice, |flat| *flat = veiled.clone());
        assert_eq!((rebuilt, activity.self_checks), (Rebuilt::Everything, 1));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn only_auto_goes_on_with_the_cuda_tracer_when_optix_fails_its_first_rays() {
    let Loaded { flat, view, .. } = plain();
    let expected = render_afresh(&flat, &view, TracerChoice::Cuda);
    for (fault, summary) in [
        (Fault::RefusesLaunch(0), "OptiX failed while running `__raygen__trace`"),
        (Fault::RefusesLaunch(1), "OptiX failed while running `__raygen__occlude`"),
        (Fault::SeesNothing, "optix tracer does not see the scene"),
    ] {
        let mut renderer = Renderer::new(device(), &flat, TracerChoice::Optix, None).unwrap();
        renderer.resident.as_mut().unwrap().programs.inject(fault);
        let error = renderer.begin(&view, None).unwrap_err().to_string();
        assert!(error.contains(summary) && error.contains("remedy:"), "{error}");

        // As on a card with RT cores.
        renderer.choice = TracerChoice::Auto;
        assert_eq!(renderer.tracer_name(), Some("optix"));
        assert!(render(&mut renderer, &view) == expected, "{fault:?}");
        assert_eq!(renderer.tracer_name(), Some("cuda"));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_wavefront_shrinks_when_the_free_memory_is_taken_away() {
    const LEFT: u64 = 200 << 20;
    let Loaded { flat, mut view, .. } = plain();
    view.sampler.samples_per_pixel = 1 << 16;
    let device = device();
    let mut renderer = Renderer::new(device.clone(), &flat, TracerChoice::Cuda, None).unwrap();
    let expected = render(&mut renderer, &view);
    assert!(renderer.storage.as_ref().unwrap().state.len() as u64 > LEFT);
    renderer.release();

    let reported = device.free_memory().unwrap();
    let _taken = device.alloc("another program", (reported - LEFT) as usize).unwrap();
    let storage = Storage::new(&device, &Plan::new(&flat, &view), &view, expected.len(), reported).unwrap();
    // Windows may page another allocation out instead of refusing this one.
    assert!(storage.state.len() as u64 <= LEFT || cfg!(windows));
    renderer.storage = Some(storage);
    assert!(render(&mut renderer, &view) == expected);
}

#[test]
#[ignore = "needs a GPU"]
fn an_edit_takes_memory_from_the_wavefront_and_one_that_is_too_large_can_be_undone() {
    let Loaded { flat, mut view, .. } = plain();
    view.sampler.samples_per_pixel = 1 << 16;
    let device = device_with(&DeviceOptions { memory_limit: Some(64 << 20), ..DeviceOptions::default() });
    let mut renderer = Renderer::new(device, &flat, TracerChoice::Cuda, None).unwrap();
    let expected = render(&mut renderer, &view);
    let with_texels = |bytes: usize| FlatScene { texels: vec![0; bytes / 4].into(), ..flat.clone() };

    renderer.update(&with_texels(48 << 20)).unwrap();
    assert!(render(&mut renderer, &view) == expected);
    assert!(renderer.update(&with_texels(80 << 20)).unwrap_err().to_string().contains("largest part is the textures"));
    assert!(renderer.begin(&view, None).is_err());
    renderer.update(&flat).unwrap();
    assert!(render(&mut renderer, &view) == expected);
}

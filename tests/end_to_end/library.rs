//! The public API.

use crate::sandbox::{SCENE, Sandbox, relative_error};
use std::ops::ControlFlow;
use whitecap::{Backend, ErrorKind, LoadOptions, Renderer, Scene, Settings};

fn renderer() -> Renderer {
    Renderer::new(Scene::from_text(SCENE, ".", &LoadOptions::new()).unwrap(), Backend::Cpu).unwrap()
}

#[test]
fn settings_give_what_editing_the_scene_would_and_do_not_linger() {
    let mut renderer = renderer();
    let first = renderer.render(&Settings::new()).unwrap();
    let settings = Settings::new().samples_per_pixel(8).seed(3).max_depth(2).resolution(20, 30).field_of_view(50.0);
    let moved = renderer.render(&settings.look_at([4.0, 3.0, 5.0], [0.0, 0.7, 0.0], [0.0, 1.0, 0.0])).unwrap();
    assert_eq!((moved.width(), moved.height(), moved.pixels().len()), (20, 30, 600));

    let sandbox = Sandbox::with_scene(&SCENE.replace("0 2 -6", "4 3 5").replace("35", "50"));
    moved.save(sandbox.path("moved.exr")).unwrap();
    let (moved, edited) =
        (sandbox.image("moved.exr"), sandbox.render("--cpu --spp 8 --seed 3 --maxdepth 2 --resolution 20x30"));
    assert!(relative_error(&moved, &edited) < 1e-4);
    assert!(moved.header.ndc_from_world.unwrap().abs_diff_eq(edited.header.ndc_from_world.unwrap(), 1e-4));
    assert!(renderer.render(&Settings::new()).unwrap().pixels() == first.pixels());
}

#[test]
fn a_cancelled_render_keeps_its_samples() {
    let mut reports = Vec::new();
    let image =
        renderer().render_with_progress(&Settings::new().samples_per_pixel(1 << 30).denoise(true), |progress| {
            reports.push(progress.samples_done);
            ControlFlow::Break(())
        });
    assert_eq!(reports, [image.unwrap().samples_per_pixel()]);
}

#[test]
fn errors_have_kinds() {
    assert_eq!(Scene::load("no such file.pbrt").unwrap_err().kind(), ErrorKind::Scene);
    let mut renderer = renderer();
    let new = Settings::new;
    let degenerate = new().look_at([0.0; 3], [0.0, 1.0, 0.0], [0.0, 1.0, 0.0]);
    for settings in [new().samples_per_pixel(0), new().resolution(0, 9), new().field_of_view(f32::NAN), degenerate] {
        assert_eq!(renderer.render(&settings).unwrap_err().kind(), ErrorKind::Usage);
    }
    assert_eq!(renderer.render(&new()).unwrap().save("image.tiff").unwrap_err().kind(), ErrorKind::File);
}

#[test]
fn a_scene_can_move_to_another_thread() {
    let scene = Scene::from_text(SCENE, ".", &LoadOptions::new()).unwrap();
    let mut renderer = std::thread::spawn(|| Renderer::new(scene, Backend::Wavefront)).join().unwrap().unwrap();
    let image = std::thread::spawn(move || renderer.render(&Settings::new())).join().unwrap().unwrap();
    assert_eq!(image.channel("G").unwrap()[7], image.pixels()[7][1]);
}

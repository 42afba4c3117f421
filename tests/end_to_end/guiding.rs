//! Guided paths: the same picture with less noise, and as repeatable as any other.

use crate::agreement;
use crate::sandbox::{Sandbox, assert_same_channels, relative_error};
use glam::Vec3;
use whitecap_film::compare::verdict::judge;

on_every_backend!(
    a_guided_picture_depends_on_the_scene_and_the_seed_alone,
    a_guide_lowers_the_noise_of_the_same_picture,
    favouring_the_sun_takes_nothing_from_other_lights
);

/// A floor that only sees a small, bright patch of wall, in which a light sample finds nothing.
const PATCH: &str = r#"Film "rgb" "integer xresolution" 32 "integer yresolution" 32
    Sampler "independent" "integer pixelsamples" 128
    LookAt 0 1 0  0 0 0  0 0 1 Camera "perspective" "float fov" 20
    WorldBegin
    LightSource "spot" "point3 from" [1 2 0] "point3 to" [2 2 0] "float coneangle" 25 "float scale" 60
    Shape "trianglemesh" "integer indices" [0 1 2  0 2 3] "point3 P" [-2 0 -2  2 0 -2  2 0 2  -2 0 2]
    Shape "trianglemesh" "integer indices" [0 1 2  0 2 3] "point3 P" [2 1 -1  2 3 -1  2 3 1  2 1 1]
    "#;

fn a_guided_picture_depends_on_the_scene_and_the_seed_alone(backend: &str) {
    let flags = format!("{backend} --guide on");
    agreement::threads_and_passes_do_not_matter(&flags);
    agreement::a_window_is_part_of_the_frame(&flags);
    agreement::a_resumed_render_is_the_uninterrupted_one(&flags);
    agreement::merged_parts_are_the_whole_render(&flags);
}

fn a_guide_lowers_the_noise_of_the_same_picture(backend: &str) {
    let sandbox = Sandbox::with_scene(PATCH);
    let render = |flags: &str| sandbox.render(&format!("{backend} --aov variance {flags}"));
    let converged = render("--guide off --spp 2048 --seed 1");
    let guided = render("--guide on");
    let verdict = judge(&guided, &converged);
    assert!(verdict.same(), "{verdict}");
    let gain = relative_error(&render("--guide off"), &converged) / relative_error(&guided, &converged);
    assert!(gain > 2.0, "the guide gives {gain} times less noise");
}

/// A floor that two suns and a lamp reach only by way of a rough mirror. Each has a colour of its own.
fn favouring_the_sun_takes_nothing_from_other_lights(backend: &str) {
    let sandbox = Sandbox::with_scene(
        r#"Film "rgb" "integer xresolution" 16 "integer yresolution" 16
        LookAt 0 0.2 0  0 0 0  0 0 1 Camera "perspective"
        WorldBegin
        LightSource "distant" "point3 from" [-1 0 0] "point3 to" [0 0 0] "rgb L" [1 0.1 0.1]
        LightSource "distant" "point3 from" [-1 0 0.2] "point3 to" [0 0 0] "rgb L" [0.1 1 0.1]
        LightSource "point" "point3 from" [-4 -0.01 0] "rgb I" [2 2 20]
        Shape "bilinearmesh" "point3 P" [-0.3 0 -0.3  0.3 0 -0.3  -0.3 0 0.3  0.3 0 0.3]
        Material "conductor" "rgb reflectance" [0.9 0.9 0.9] "float roughness" 0.1
        Shape "bilinearmesh" "point3 P" [1 0 -2  1 0 2  -1 2 -2  -1 2 2]"#,
    );
    let mean = |flags: &str| sandbox.render(&format!("{backend} --spp 1024 {flags}")).colours().iter().sum::<Vec3>();
    let ratio = mean("--guide on") / mean("--guide off");
    assert!(ratio.abs_diff_eq(Vec3::ONE, 0.02), "{ratio}");
}

#[test]
fn a_short_render_is_not_guided() {
    let sandbox = Sandbox::with_scene(PATCH);
    assert_same_channels(&sandbox.render("--wavefront"), &sandbox.render("--wavefront --guide off"));
}

#[test]
fn debugstart_learns_the_guide_before_it_takes_its_sample() {
    let sandbox = Sandbox::new();
    let colour = sandbox.render("--cpu --guide on --sample-range 5:6").colours()[18 * 32 + 9];
    assert!(colour.max_element() > 0.0);
    sandbox.run("--guide on --debugstart 9,18,5 scene.pbrt").exits(0).says(&colour.to_string());
}

#[test]
fn a_time_limit_does_not_end_in_the_first_lessons() {
    let image = Sandbox::new().render("--wavefront --guide on --time-limit 0");
    assert!(image.header.samples_per_pixel > Some(0) && image.colours().iter().any(|colour| colour.y > 0.0));
}

//! Scenes whose radiance is known exactly. They catch what comparing back ends cannot: a fault in shared shading.

use crate::sandbox::Sandbox;
use glam::Vec3;
use std::f32::consts::PI;

on_every_backend!(
    a_glowing_sphere_sums_its_bounces,
    a_point_light_fills_a_sphere,
    a_distant_light_follows_the_cosine_law,
    a_disk_light_has_its_form_factor,
    a_glass_slab_follows_fresnel,
    an_absorber_follows_beer_and_lambert,
    a_scattering_medium_vanishes_in_a_furnace,
    no_ray_slips_between_triangles,
);

/// The camera is at the origin, and sees a thin pencil along z.
fn render(backend: &str, depth: u32, world: &str) -> Vec<Vec3> {
    let scene = format!(
        r#"Film "rgb" "integer xresolution" 16 "integer yresolution" 16 "bool savefp16" false
        Integrator "volpath" "integer maxdepth" {depth}
        Camera "perspective" "float fov" 0.5
        WorldBegin
        {world}"#
    );
    Sandbox::with_scene(&scene).render(&format!("{backend} --spp 256")).colours()
}

#[track_caller]
fn assert_grey(backend: &str, depth: u32, world: &str, expected: f32) {
    let colours = render(backend, depth, world);
    let mean = colours.iter().sum::<Vec3>() / colours.len() as f32;
    assert!(mean.abs_diff_eq(Vec3::splat(expected), 0.01 * expected), "{mean}, not {expected}");
}

const GREY: &str = r#"Material "diffuse" "rgb reflectance" [0.5 0.5 0.5]"#;
const SKY: &str = r#"LightSource "infinite" "rgb L" [1 1 1]"#;

/// A wide square across the view, facing the camera.
fn wall(z: f32) -> String {
    format!(
        r#"Shape "trianglemesh" "integer indices" [0 2 1  0 3 2] "point3 P" [-50 -50 {z}  50 -50 {z}  50 50 {z}  -50 50 {z}]"#
    )
}

fn a_glowing_sphere_sums_its_bounces(backend: &str) {
    let world = format!(r#"{GREY} AreaLightSource "diffuse" "rgb L" [1 1 1] ReverseOrientation Shape "sphere""#);
    for depth in [0, 1, 3, 40] {
        assert_grey(backend, depth, &world, 2.0 - 0.5f32.powi(depth as i32));
    }
}

fn a_point_light_fills_a_sphere(backend: &str) {
    assert_grey(
        backend,
        40,
        &format!(r#"LightSource "point" {GREY} Shape "sphere" "float radius" 2"#),
        1.0 / (4.0 * PI),
    );
}

fn a_distant_light_follows_the_cosine_law(backend: &str) {
    let world = format!(r#"LightSource "distant" "point3 from" [0 0 0] "point3 to" [4 0 3] {GREY} {}"#, wall(1.0));
    assert_grey(backend, 5, &world, 0.5 * 0.6 / PI);
}

fn a_disk_light_has_its_form_factor(backend: &str) {
    let world =
        format!(r#"{GREY} {} AreaLightSource "diffuse" Shape "disk" "float height" -1 "float radius" 1"#, wall(1.0));
    assert_grey(backend, 1, &world, 0.5 / (1.0 + 4.0));
}

fn a_glass_slab_follows_fresnel(backend: &str) {
    let front = wall(1.0);
    let back = wall(2.0);
    let lamp = wall(3.0);
    let world = format!(
        r#"Material "dielectric" "float eta" 2 {front} ReverseOrientation {back}
        Material "diffuse" "rgb reflectance" [0 0 0] AreaLightSource "diffuse" "bool twosided" true {lamp}"#
    );
    let reflectance = 1.0 / 9.0;
    assert_grey(backend, 40, &world, (1.0 - reflectance) / (1.0 + reflectance));
}

fn ball_of_fog(absorption: f32, scattering: f32) -> String {
    format!(
        r#"{SKY} MakeNamedMedium "fog" "string type" "homogeneous" "float g" 0.4
        "spectrum sigma_a" [300 {absorption} 900 {absorption}] "spectrum sigma_s" [300 {scattering} 900 {scattering}]
        MediumInterface "fog" "" Material "interface" Translate 0 0 3 Shape "sphere""#
    )
}

fn an_absorber_follows_beer_and_lambert(backend: &str) {
    assert_grey(backend, 0, &ball_of_fog(0.4, 0.0), (-0.8f32).exp());
}

fn a_scattering_medium_vanishes_in_a_furnace(backend: &str) {
    assert_grey(backend, 200, &ball_of_fog(0.0, 2.0), 1.0);
}

/// The camera, inside a closed mesh under a sky, looks straight at a vertex that four triangles share.
fn no_ray_slips_between_triangles(backend: &str) {
    let world = format!(
        r#"{SKY} {GREY} Shape "trianglemesh" "point3 P" [0 0 3  1 1 0  -1 1 0  -1 -1 0  1 -1 0  0 0 -2]
        "integer indices" [0 1 2  0 2 3  0 3 4  0 4 1  5 2 1  5 3 2  5 4 3  5 1 4]"#
    );
    // Without jitter, the rays of the diagonal pixels meet the edges exactly.
    for flags in [backend, &format!("{backend} --disable-pixel-jitter")] {
        assert!(render(flags, 8, &world).iter().all(|&colour| colour == Vec3::ZERO));
    }
}

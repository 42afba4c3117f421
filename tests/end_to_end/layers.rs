//! Layers beside the colours, and the denoisers that use them.

use crate::sandbox::{SCENE, Sandbox, assert_same_channels, relative_error};
use glam::{Vec3, vec3};
use whitecap_film::{Channel, Image, channels, ids};

on_every_backend!(
    layers_describe_the_first_surface,
    a_gbuffer_has_the_channels_of_pbrt,
    a_spectral_film_has_its_buckets,
    ids_name_what_each_pixel_sees,
    guides_see_through_glass,
    albedo_is_clean_at_one_sample,
    layers_change_no_colour_and_do_not_depend_on_passes,
    a_render_that_runs_out_of_time_has_the_layers_of_its_samples,
    a_resumed_render_gathers_the_layers_of_its_earlier_samples,
    merged_parts_have_the_layers_of_the_whole_render,
    layers_see_through_media_at_any_depth,
    the_builtin_denoiser_lowers_the_error,
);

/// From (10, 0, 0), the camera looks along +x. A grey wall 4 away fills the right half of its view.
fn wall(film: &str, more: &str) -> Sandbox {
    Sandbox::with_scene(&format!(
        r#"Film {film} "integer xresolution" 8 "integer yresolution" 8 PixelFilter "box"
        Sampler "zsobol" "integer pixelsamples" 64
        LookAt 10 0 0  11 0 0  0 1 0 Camera "perspective" "float fov" 1
        WorldBegin
        LightSource "infinite" "spectrum L" [300 1 900 1]
        Material "diffuse" "rgb reflectance" [0.25 0.25 0.25]
        Shape "bilinearmesh" "point3 P" [14 -1 0  14 1 0  14 -1 -4  14 1 -4]
        {more}"#
    ))
}

const ON_THE_WALL: usize = 4 * 8 + 5;
const IN_THE_SKY: usize = 4 * 8 + 1;

#[track_caller]
fn assert_values(image: &Image, pixel: usize, expected: &[(&str, f32)]) {
    for &(name, expected) in expected {
        let value = image.channel(name).expect(name).values[pixel];
        assert!((value - expected).abs() < 0.02, "{name} is {value}, not {expected}");
    }
}

fn layers_describe_the_first_surface(backend: &str) {
    let image = wall(r#""rgb""#, "").render(&format!("{backend} --aov all"));
    assert_values(&image, ON_THE_WALL, &[("A", 1.0), ("Z", 4.0), ("Albedo.G", 0.25), ("Ns.X", -1.0), ("Ns.Y", 0.0)]);
    assert_values(&image, IN_THE_SKY, &[("A", 0.0), ("Z", 0.0), ("Albedo.G", 0.0), ("Ns.X", 0.0)]);
}

/// Behind a medium's boundary, from the left: two disks that share a geometry, two instances, a moving quad, and the sky.
const ROW: &str = r#"Film "rgb" "integer xresolution" 6 "integer yresolution" 1 Sampler "zsobol" "integer pixelsamples" 4
    Camera "orthographic" "float screenwindow" [0 6 -0.5 0.5] "float lensradius" 9
    WorldBegin LightSource "infinite" Translate 0.5 0 2
    Shape "disk" "float radius" 0.4
    Translate 1 0 0 Shape "disk" "float radius" 0.4
    MakeNamedMaterial "doré" "string type" "conductor" NamedMaterial "doré"
    AttributeBegin Identity ObjectBegin "tile"
    Shape "trianglemesh" "point3 P" [-0.4 -1 0  0.4 -1 0  0 1 0] ObjectEnd AttributeEnd
    Translate 1 0 0 ObjectInstance "tile" Translate 1 0 0 ObjectInstance "tile"
    Material "interface" Translate 1 0 -1 Shape "disk" "float radius" 9
    Material "diffuse" ActiveTransform EndTime Translate 0 0 1 ActiveTransform All Translate 0 0 1
    Shape "bilinearmesh" "point3 P" [-0.4 -1 0  0.4 -1 0  -0.4 1 0  0.4 1 0]"#;

#[track_caller]
fn assert_ids_of_row(image: &Image) {
    let names = |channel| Vec::from_iter(ids::names(&image.header, channel).into_values()).join(", ");
    assert_eq!(image.channel(ids::OBJECT).unwrap().values, [3.0, 4.0, 1.0, 2.0, 7.0, 0.0]);
    assert_eq!(
        names(ids::OBJECT),
        "tile, tile, disk at scene.pbrt:4, disk at scene.pbrt:5, bilinearmesh at scene.pbrt:12"
    );
    assert_eq!(image.channel(ids::MATERIAL).unwrap().values, [4.0, 4.0, 1.0, 1.0, 3.0, 0.0]);
    assert_eq!(names(ids::MATERIAL), "doré, diffuse at scene.pbrt:11, diffuse by default");
}

fn ids_name_what_each_pixel_sees(backend: &str) {
    assert_ids_of_row(&Sandbox::with_scene(ROW).render(&format!("{backend} --aov object,material")));
}

#[test]
fn ids_survive_resuming_merging_and_denoising() {
    let sandbox = Sandbox::with_scene(ROW);
    sandbox.render("--cpu --spp 2 --checkpoint saved");
    assert_ids_of_row(&sandbox.render("--cpu --checkpoint saved --resume --aov object,material --denoise=builtin"));
    let parts = [
        "--pixelbounds 0,3,0,1",
        "--pixelbounds 3,6,0,1 --sample-range 0:1",
        "--pixelbounds 3,6,0,1 --sample-range 1:4",
    ];
    for (index, part) in parts.iter().enumerate() {
        sandbox.run(&format!("--cpu --aov object,material {part} -o {index}.exr scene.pbrt")).exits(0);
    }
    sandbox.run("merge 0.exr 1.exr 2.exr -o whole.exr").exits(0);
    assert_ids_of_row(&sandbox.image("whole.exr"));
}

fn a_gbuffer_has_the_channels_of_pbrt(backend: &str) {
    let image = wall(r#""gbuffer""#, "").render(backend);
    let names = Vec::from_iter(image.channels.iter().map(|channel| channel.name.as_str())).join(" ");
    assert_eq!(
        names,
        "Albedo.B Albedo.G Albedo.R B G N.X N.Y N.Z Ns.X Ns.Y Ns.Z P.X P.Y P.Z R RelativeVariance.B \
         RelativeVariance.G RelativeVariance.R Variance.B Variance.G Variance.R dzdx dzdy u v"
    );
    assert_values(
        &image,
        ON_THE_WALL,
        &[("P.Z", 4.0), ("N.Z", -1.0), ("Ns.Z", -1.0), ("u", 0.5), ("v", 0.0), ("dzdx", 0.0)],
    );
    let in_world_space = wall(r#""gbuffer" "string coordinatesystem" "world""#, "").render(backend);
    assert_values(&in_world_space, ON_THE_WALL, &[("P.X", 14.0), ("N.X", -1.0)]);
}

fn a_spectral_film_has_its_buckets(backend: &str) {
    let image =
        wall(r#""spectral" "integer nbuckets" 2 "float lambdamin" 400 "float lambdamax" 700"#, "").render(backend);
    assert_eq!(image.header.text["spectralLayoutVersion"], "1.0");
    for name in ["S0.475,000nm", "S0.625,000nm"] {
        let values = &image.channel(name).expect(name).values;
        let reflectance = values[ON_THE_WALL] / values[IN_THE_SKY];
        assert!((reflectance - 0.25).abs() < 0.05, "{name}: {reflectance}");
    }
    assert_values(&image, IN_THE_SKY, &[("G", 0.95)]);
}

fn guides_see_through_glass(backend: &str) {
    let pane = r#"Material "thindielectric" "float eta" 1.01 Shape "bilinearmesh" "point3 P" [11 -1 -1  13 1 -1  11 -1 1  13 1 1]"#;
    let image = wall(r#""rgb""#, pane).render(&format!("{backend} --aov guides"));
    assert_values(&image, ON_THE_WALL, &[("GuideAlbedo.G", 0.25), ("GuideNormal.X", -1.0), ("GuideNormal.Y", 0.0)]);
}

fn albedo_is_clean_at_one_sample(backend: &str) {
    let albedos = |material: &str, samples: u32| {
        let wall =
            format!(r#"Material {material} Shape "bilinearmesh" "point3 P" [13 -1 -1  13 1 -1  13 -1 1  13 1 1]"#);
        let image = self::wall(r#""rgb""#, &wall).render(&format!("{backend} --aov albedo --spp {samples}"));
        image.triple(channels::ALBEDO).unwrap()
    };
    let worst_error = |albedos: Vec<Vec3>, expected: Vec3| {
        albedos.iter().map(|albedo| (albedo - expected).abs().max_element()).fold(0.0, f32::max)
    };
    assert!(worst_error(albedos(r#""diffuse" "rgb reflectance" [0.5 0.5 0.5]"#, 1), Vec3::splat(0.5)) < 1e-3);
    assert!(worst_error(albedos(r#""diffuse" "rgb reflectance" [0.8 0.3 0.1]"#, 1), vec3(0.8, 0.3, 0.1)) < 0.04);
    assert!(worst_error(albedos(r#""dielectric""#, 1), Vec3::ONE) < 1e-3);
    for material in [r#""conductor" "float roughness" 0.05"#, r#""coateddiffuse" "rgb reflectance" [0.1 0.4 0.8]"#] {
        let noisy = albedos(material, 1);
        assert!(noisy.iter().all(|albedo| albedo.min_element() >= 0.0 && albedo.max_element() <= 1.0));
        let error = worst_error(noisy, albedos(material, 32)[0]);
        assert!(error < 0.12, "{material}: {error}");
    }
}

/// With 300 samples, the layers have 32 that they share with the picture and five that they take later.
const ALL_LAYERS: &str = "--aov all --resolution 12x8 --spp 300";

fn gbuffer() -> Sandbox {
    Sandbox::with_scene(&SCENE.replace(r#"Film "rgb""#, r#"Film "gbuffer""#))
}

pub fn layers_change_no_colour_and_do_not_depend_on_passes(backend: &str) {
    let sandbox = gbuffer();
    let expected = sandbox.render(&format!("{backend} {ALL_LAYERS}"));
    for flags in ["--pass-samples 7", "--pass-samples 300", "--nthreads 3"] {
        assert!(sandbox.render(&format!("{backend} {ALL_LAYERS} {flags}")).channels == expected.channels, "{flags}");
    }
    let plain = Sandbox::new().render(&format!("{backend} --resolution 12x8 --spp 300"));
    assert!(plain.colours() == expected.colours());
}

fn a_render_that_runs_out_of_time_has_the_layers_of_its_samples(backend: &str) {
    let sandbox = gbuffer();
    let stopped = sandbox.render(&format!("{backend} --aov all --resolution 12x8 --spp 1000000000 --time-limit 0.05s"));
    let taken = stopped.header.samples_per_pixel.unwrap();
    let whole = sandbox.render(&format!("{backend} --aov all --resolution 12x8 --spp {taken}"));
    // Below 64 samples, a pixel's footprint depends on how many were asked for.
    let is_comparable = |channel: &&Channel| !channel.name.starts_with("dzd");
    assert!(stopped.channels.iter().filter(is_comparable).eq(whole.channels.iter().filter(is_comparable)));
}

fn a_resumed_render_gathers_the_layers_of_its_earlier_samples(backend: &str) {
    let sandbox = Sandbox::new();
    let whole = sandbox.render(&format!("{backend} {ALL_LAYERS}"));
    sandbox
        .render(&format!("{backend} --resolution 12x8 --spp 300 --checkpoint state --pass-samples 290 --time-limit 0"));
    // The second time, only the layers are left to do.
    for _ in 0..2 {
        let resumed = sandbox.render(&format!("{backend} {ALL_LAYERS} --checkpoint state --resume --pass-samples 4"));
        assert!(resumed.channels == whole.channels);
    }
}

fn merged_parts_have_the_layers_of_the_whole_render(backend: &str) {
    let sandbox = gbuffer();
    let flags = format!("{backend} --aov alpha,depth --spp 32");
    for (index, part) in ["0:2", "2:11", "11:32"].iter().enumerate() {
        sandbox.run(&format!("{flags} --sample-range {part} -o {index}.exr scene.pbrt")).exits(0);
    }
    sandbox.run("merge 2.exr 0.exr 1.exr -o merged.exr").exits(0);
    let mut whole = sandbox.render(&flags);
    whole.channels.retain(|channel| !channel.name.contains("Variance"));
    assert_same_channels(&sandbox.image("merged.exr"), &whole);
}

fn layers_see_through_media_at_any_depth(backend: &str) {
    let fog = r#"MakeNamedMedium "fog" "string type" "homogeneous" "float scale" 0.5
        MediumInterface "fog" "" Material "interface" Translate 12 0 0 Shape "sphere""#;
    for depth in [0, 5] {
        let image = wall(r#""rgb""#, fog).render(&format!("{backend} --aov all --maxdepth {depth}"));
        assert_values(&image, ON_THE_WALL, &[("A", 1.0), ("Z", 4.0), ("GuideAlbedo.G", 0.25), ("GuideNormal.X", -1.0)]);
        assert_values(&image, IN_THE_SKY, &[("A", 0.0), ("GuideNormal.X", 0.0)]);
    }
}

#[test]
fn json_has_the_former_names_of_stages_too() {
    let fog = r#"MakeNamedMedium "fog" "string type" "homogeneous" MediumInterface "fog" "" Shape "sphere""#;
    let sandbox = wall(r#""rgb""#, fog);
    let stats = sandbox.run("--wavefront --aov depth --stats=json -o out.exr scene.pbrt").exits(0).json();
    let stages = &stats["stage_seconds"];
    assert!(stages["resolve_layers"].is_number() && stages["sample_medium"].is_number(), "{stages}");
    assert_eq!(stages["fly"], stages["sample_medium"]);
}

fn lowers_the_error(backend: &str, denoiser: &str) {
    let sandbox = Sandbox::new();
    let flags = format!("{backend} --resolution 96x72");
    let reference = sandbox.render(&format!("{flags} --spp 128 --seed 1"));
    let plain = sandbox.render(&format!("{flags} --spp 4"));
    let denoised = sandbox.render(&format!("{flags} --spp 4 --denoise={denoiser}"));
    assert_eq!((denoised.header.text["whitecap.denoiser"].as_str(), denoised.channels.len()), (denoiser, 3));
    let before = relative_error(&plain, &reference);
    let after = relative_error(&denoised, &reference);
    assert!(after < before / 2.0, "from {before} to {after}");

    assert!(sandbox.image("out.noisy.exr").colours() == plain.colours());
    sandbox.run(&format!("denoise out.noisy.exr --denoiser {denoiser}")).exits(0);
    assert!(relative_error(&sandbox.image("out.noisy.denoised.exr"), &denoised) < 1e-6);
}

fn the_builtin_denoiser_lowers_the_error(backend: &str) {
    lowers_the_error(backend, "builtin");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_optix_denoiser_lowers_the_error() {
    lowers_the_error("--gpu", "optix");
}

#[test]
#[ignore = "needs Open Image Denoise"]
fn oidn_lowers_the_error() {
    lowers_the_error("--cpu", "oidn");
}

#[test]
fn a_missing_denoiser_is_named_before_the_render() {
    let output =
        Sandbox::new().run("--cpu --denoise=oidn --oidn-path nowhere.so scene.pbrt").exits(1).says("nowhere.so");
    assert!(!output.stderr.contains("Rendering"));
}

//! Files for a screen, and `convert`.

use crate::sandbox::{SCENE, Sandbox, relative_error};
use glam::Vec3;
use whitecap_film::Image;
use whitecap_film::file::png::linear_from_srgb;

fn largest_difference(image: &Image, expected: &[Vec3]) -> f32 {
    image.colours().iter().zip(expected).map(|(a, b)| (a - b).abs().max_element()).fold(0.0, f32::max)
}

#[test]
fn one_render_goes_to_several_files_and_only_those_for_a_screen_are_exposed() {
    let sandbox = Sandbox::new();
    let linear = sandbox.render("--cpu");
    sandbox.run("--cpu --exposure -1 --png16 -o a.exr -o a.pfm -o a.png -o a.jpg scene.pbrt").exits(0);
    assert!(sandbox.image("a.exr").channels == linear.channels && sandbox.image("a.pfm").colours() == linear.colours());
    let halved = Vec::from_iter(linear.colours().iter().map(|colour| (0.5 * colour).clamp(Vec3::ZERO, Vec3::ONE)));
    assert!(largest_difference(&sandbox.image("a.png"), &halved) < 2e-5);
    assert!(relative_error(&sandbox.image("a.jpg"), &sandbox.image("a.png")) < 0.01);

    sandbox.run("--cpu --exposure 1 scene.pbrt").exits(0).says("named.exr stays linear");
    sandbox.run("--cpu -o b.png -o ./b.png scene.pbrt").exits(2).says("would overwrite");
    sandbox.run("--cpu --exposure nan -o b.png scene.pbrt").exits(2);
}

#[test]
fn convert_gives_what_the_render_would_have() {
    let sandbox = Sandbox::new();
    let mut files = Vec::new();
    for flags in ["", "--tonemap agx", "--tonemap neutral", "--tonemap agx --exposure auto"] {
        sandbox.run(&format!("--cpu {flags} -o a.exr -o a.png scene.pbrt")).exits(0);
        sandbox.run(&format!("convert a.exr {flags} -o b.png")).exits(0);
        let [rendered, converted] = ["a.png", "b.png"].map(|name| std::fs::read(sandbox.path(name)).unwrap());
        assert!(rendered == converted && !files.contains(&rendered), "{flags}");
        files.push(rendered);
    }
    sandbox.run("convert a.exr -o a.exr").exits(2).says("would overwrite the input");
}

#[test]
fn denoise_shows_its_image_as_convert_does() {
    let sandbox = Sandbox::new();
    sandbox.render("--cpu --aov guides,variance");
    sandbox.run("denoise out.exr --denoiser builtin --tonemap agx -o a.exr -o a.png").exits(0);
    sandbox.run("convert a.exr --tonemap agx -o b.png").exits(0);
    assert!(sandbox.image("a.png") == sandbox.image("b.png"));
}

#[test]
fn a_clipped_picture_gets_advice_and_auto_exposure_undoes_the_iso() {
    let sandbox = Sandbox::new();
    sandbox.write("bright.pbrt", SCENE.replace(r#"Film "rgb""#, r#"Film "rgb" "float iso" 1600"#));
    assert!(!sandbox.run("--cpu -o a.png scene.pbrt").exits(0).stderr.contains("clipped"));
    sandbox.run("--cpu -o a.png bright.pbrt").exits(0).says("is clipped; try --tonemap");
    sandbox.run("--cpu --exposure auto -o a.png scene.pbrt").exits(0);
    assert!(!sandbox.run("--cpu --exposure auto -o b.png bright.pbrt").exits(0).stderr.contains("clipped"));
    assert!(largest_difference(&sandbox.image("a.png"), &sandbox.image("b.png").colours()) < 0.01);
}

#[test]
fn convert_takes_out_a_layer() {
    let sandbox = Sandbox::new();
    let image = sandbox.render("--cpu --aov albedo,normal,depth");
    let convert = |layer: &str| sandbox.run(&format!("convert out.exr --layer {layer} -o a.pfm -o a.png"));
    convert("albedo").exits(0);
    assert!(Some(sandbox.image("a.pfm").colours()) == image.triple(whitecap_film::channels::ALBEDO));
    convert("depth").exits(0);
    assert_eq!(sandbox.image("a.pfm").channel("G").unwrap().values, image.channel("Z").unwrap().values);
    convert("normal").exits(0);
    let floor = *sandbox.image("a.png").colours().last().unwrap();
    assert!(floor.abs_diff_eq(Vec3::new(0.5, 1.0, 0.5).map(linear_from_srgb), 0.005), "{floor}");
    convert("alpha").exits(2).says("it has Albedo, Ns, Z");
}

#[test]
fn the_noisy_image_can_be_left_out() {
    let sandbox = Sandbox::new();
    assert!(sandbox.render("--cpu --denoise=builtin --no-noisy").header.text.contains_key("whitecap.denoiser"));
    assert!(!sandbox.path("out.noisy.exr").exists());
}

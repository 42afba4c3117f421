//! Flags, files, messages and exit codes.

use crate::sandbox::{Output, SCENE, Sandbox, data, relative_error};
use glam::{Vec3, uvec2};
use whitecap_film::Precision;

on_every_backend!(
    the_header_describes_the_render,
    a_black_image_is_explained,
    a_sample_that_is_not_finite_can_be_replayed
);

fn the_header_describes_the_render(backend: &str) {
    let scene = SCENE.replace(r#""bool savefp16" false"#, r#"Integrator "randomwalk""#);
    let sandbox = Sandbox::with_scene(&scene);
    sandbox
        .run(&format!("{backend} --quiet --spp 3 --seed 7 --resolution 20x10 scene.pbrt"))
        .exits(0)
        .says("randomwalk");
    let image = sandbox.image("named.exr");
    let header = &image.header;
    assert_eq!((image.resolution, image.channels[0].precision), (uvec2(20, 10), Precision::Half));
    assert_eq!((header.samples_per_pixel, header.text["whitecap.seed"].as_str()), (Some(3), "7"));
    assert!(header.render_seconds.unwrap() > 0.0 && header.chromaticities.is_some());
    assert!(header.text["whitecap.substitutions"].contains("randomwalk"));
    assert_eq!(header.text["whitecap.backend"].contains("CPU"), !backend.contains("gpu"));
    assert!(header.camera_from_world.unwrap().transform_point3(Vec3::new(0.0, 2.0, -6.0)).length() < 1e-5);
    let centre = header.ndc_from_world.unwrap().project_point3(Vec3::new(0.0, 0.7, 0.0));
    assert!(centre.truncate().abs_diff_eq(glam::Vec2::splat(0.5), 1e-5));
}

fn a_black_image_is_explained(backend: &str) {
    let point = r#"LightSource "point""#;
    let sky = r#"LightSource "infinite""#;
    let fog = r#"MakeNamedMedium "fog" "string type" "homogeneous" "float scale" 1e6 MediumInterface "fog""#;
    let shells = r#"Scale 1.01 1.01 1.01 Shape "sphere" "#.repeat(300);
    for (scene, cause) in [
        (r#"WorldBegin Shape "sphere""#.into(), "no lights"),
        (format!(r#"WorldBegin {point} Translate 0 0 -5 Shape "sphere""#), "no geometry"),
        (format!(r#"WorldBegin Shape "sphere" Translate 0 9 0 {point}"#), "inside an object"),
        (format!(r#"{fog} Camera "perspective" WorldBegin {sky}"#), "too dense"),
        (format!(r#"WorldBegin {sky} Material "interface" {shells}"#), "255"),
        (format!(r#"WorldBegin {sky} "spectrum L" [0.4 1 0.7 1]"#), "no light emits"),
        (
            format!(r#"WorldBegin {point} Material "diffuse" "spectrum reflectance" [0.4 1 0.7 1] Shape "sphere""#),
            "every surface in view is black",
        ),
    ] {
        let output = Sandbox::with_scene(&scene).run(&format!("{backend} --quiet --resolution 8x8 scene.pbrt"));
        let output = output.exits(0).says("all black").says(cause);
        assert_eq!(output.stderr.contains("no geometry"), cause == "no geometry");
    }
}

fn a_sample_that_is_not_finite_can_be_replayed(backend: &str) {
    let overflow = r#"WorldBegin LightSource "point" "float scale" 1e29 Shape "sphere" "float radius" 1e-7"#;
    let sandbox = Sandbox::with_scene(overflow);
    let output = sandbox.run(&format!("{backend} --quiet --resolution 4x4 --seed 3 -o out.exr scene.pbrt")).exits(0);
    let output = output.says("not finite").says("--seed 3");
    assert!(sandbox.image("out.exr").colours().iter().all(|colour| colour.is_finite()));
    let command = output.stderr.split_once("whitecap ").unwrap().1.lines().next().unwrap();
    sandbox.run(&command.replace('\'', "")).exits(0).says("not finite");
}

#[test]
fn debugstart_takes_the_sample_that_the_render_took() {
    let sandbox = Sandbox::new();
    let colour = sandbox.render("--cpu --pixel 9,12 --sample-range 5:6").colours()[0];
    sandbox.run("--debugstart 9,12,5 scene.pbrt").exits(0).says(&colour.to_string());
    sandbox.run("--debugstart 9999,12,5 scene.pbrt").exits(3).says("holds no pixel");
    assert!(!sandbox.path("named.exr").exists());
}

#[test]
fn every_format_holds_the_picture() {
    let sandbox = Sandbox::new();
    let exr = sandbox.render("--cpu");
    sandbox.run("--cpu --outfile out.pfm scene.pbrt").exits(0);
    sandbox.run("--cpu --outfile=out.png scene.pbrt").exits(0);
    assert!(sandbox.image("out.pfm").colours() == exr.colours());
    let mut pixels = sandbox.image("out.png").colours().into_iter().zip(exr.colours());
    assert!(pixels.all(|(png, exr)| png.abs_diff_eq(exr.clamp(Vec3::ZERO, Vec3::ONE), 0.005)));
}

#[test]
fn quick_and_maxdepth_override_the_scene() {
    let sandbox = Sandbox::new();
    let quick = sandbox.render("--cpu --quick");
    assert_eq!((quick.resolution, quick.header.samples_per_pixel), (uvec2(8, 6), Some(1)));
    assert!(relative_error(&sandbox.render("--cpu --maxdepth 1"), &sandbox.render("--cpu")) > 0.01);
}

#[test]
fn the_integrator_and_the_camera_are_overridden_as_if_the_file_said_so() {
    let sandbox = Sandbox::new();
    let changed =
        SCENE.replace("0 2 -6", "-4 3 5").replace("35", "50").replace("WorldBegin", r#"Integrator "bdpt" WorldBegin"#);
    let flags = "--cpu --spp 2 --integrator bdpt --look-at -4,3,5,0,0.7,0 --fov 50";
    assert!(sandbox.render(flags).channels == Sandbox::with_scene(&changed).render("--cpu --spp 2").channels);
    for flags in ["--integrator mlt", "--look-at 1,2,3", "--fov 180"] {
        sandbox.run(&format!("{flags} scene.pbrt")).exits(2);
    }
}

#[test]
fn a_model_in_another_format_gets_one_message() {
    let sandbox = Sandbox::new();
    for (name, remedy) in [("a.obj", "assimp"), ("a.GLB", "assimp"), ("a.blend", "glTF"), ("a.ply", "plymesh")] {
        sandbox.write(name, b"v 0 0 0\nv 1 0 0\n\xff\0");
        let output = sandbox.run(&format!("--cpu {name}")).exits(3).says("not a pbrt scene").says(remedy);
        assert_eq!(output.stderr.trim().lines().count(), 1);
    }
}

#[test]
fn a_scene_may_come_in_pieces_or_on_standard_input() {
    let sandbox = Sandbox::new();
    let expected = sandbox.render("--cpu").channels;
    let (options, world) = SCENE.split_at(SCENE.find("WorldBegin").unwrap());
    sandbox.write("options.pbrt", options);
    sandbox.write("world.pbrt", world);
    for (files, input) in
        [("options.pbrt world.pbrt", "scene.pbrt"), ("", "scene.pbrt"), ("options.pbrt -", "world.pbrt")]
    {
        let input = std::fs::File::open(sandbox.path(input)).unwrap();
        Output::of(sandbox.command(&format!("--cpu {files}")).stdin(input)).exits(0);
        assert!(sandbox.image("named.exr").channels == expected, "{files}");
    }
}

#[test]
fn an_output_that_cannot_be_written_fails_before_the_render() {
    let sandbox = Sandbox::new();
    sandbox.write("folder.exr/file", "");
    for flags in ["-o missing/a.exr", "-o a.tiff", "-o folder.exr", "--checkpoint missing/state"] {
        let output = sandbox.run(&format!("--cpu {flags} scene.pbrt")).exits(1).says(flags.split_once(' ').unwrap().1);
        assert!(!output.stderr.contains("Rendering"));
    }
}

#[test]
fn exit_codes_tell_failures_apart() {
    let sandbox = Sandbox::new();
    for flags in [
        "--spp 0",
        "--cpu --gpu",
        "--resolution 5",
        "--resume",
        "--nonsense",
        "--cpu --sample-range 0:17",
        "--cpu --aov depth -o a.png",
    ] {
        sandbox.run(&format!("{flags} scene.pbrt")).exits(2);
    }
    sandbox.run("--cpu missing.pbrt").exits(3).says("missing.pbrt");
    sandbox.run("--gpu --gpu-device 999 scene.pbrt").exits(4);
    assert!(!sandbox.path("named.exr").exists());
}

#[test]
fn flags_of_pbrt_that_are_missing_are_refused_by_name() {
    for flag in ["--interactive", "--pixelstats"] {
        let name = flag.split('=').next().unwrap();
        Sandbox::new().run(&format!("{flag} scene.pbrt")).exits(2).says(&format!("pbrt's {name} is not supported"));
    }
}

#[test]
fn compare_takes_the_flags_that_the_gpus_errors_advise() {
    let sandbox = Sandbox::new();
    sandbox.run("compare --wavefront scene.pbrt").exits(0).says("ok   wavefront");
    sandbox.run("compare --cpu scene.pbrt").exits(0).says("ok   cpu");
    sandbox.run("compare --tracer cuda --gpu-device 999 scene.pbrt").exits(4);
    sandbox.run("compare --cpu --backends cuda scene.pbrt").exits(2);
}

#[test]
fn without_a_gpu_one_line_says_why_the_cpu_renders() {
    let output = Sandbox::new().run("--gpu-device 999 scene.pbrt").exits(0);
    let lines: Vec<_> = output.stderr.lines().collect();
    assert!(lines[0].starts_with("warning: using the CPU: ") && lines[1].contains("CPU wavefront"), "{lines:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_without_room_leaves_the_render_to_the_cpu_unless_it_is_asked_for() {
    let sandbox = Sandbox::new();
    // First the scene does not fit, and then the film.
    for limit in ["1", "8M"] {
        let flags = format!("--gpu-memory {limit} --resolution 512x512 --spp 1 --maxdepth 0 scene.pbrt");
        sandbox
            .run(&flags)
            .exits(0)
            .says("using the CPU: the GPU is out of memory")
            .says("remedy:")
            .says("spp: CPU wavefront");
        sandbox.run(&format!("--gpu {flags}")).exits(4).says("out of memory");
    }
}

#[test]
fn a_pipe_gets_plain_text_and_quiet_gets_none() {
    let sandbox = Sandbox::with_scene(&format!(r#"{SCENE} "float raduis" 2"#));
    let output = sandbox.run("--cpu scene.pbrt").exits(0).says("raduis");
    assert!(!output.stderr.contains(['\x1b', '\r']) && output.stdout.is_empty());
    assert_eq!(sandbox.run("--cpu --quiet scene.pbrt").exits(0).stderr, "");
    sandbox.run("--cpu --log-level verbose scene.pbrt").exits(0).says("verbose: samples 0:");
    sandbox.run("--cpu --strict scene.pbrt").exits(3).says("raduis");

    let mut forced = sandbox.command("check scene.pbrt");
    assert!(Output::of(forced.env("CLICOLOR_FORCE", "1")).stderr.contains('\x1b'));
    assert!(!Output::of(forced.env("NO_COLOR", "1")).stderr.contains('\x1b'));
}

#[test]
fn stats_come_as_text_or_json() {
    let sandbox = Sandbox::new();
    sandbox.run("--wavefront --stats scene.pbrt").exits(0).says("shadow rays");
    let stats = sandbox.run("--cpu --stats=json --maxdepth 0 scene.pbrt").exits(0).json();
    assert_eq!((&stats["closest_hit_rays"], &stats["scene"]["triangles"]), (&(32 * 24 * 16).into(), &2.into()));
}

#[test]
fn stats_give_the_share_that_rt_cores_leave_to_programs() {
    let sandbox = Sandbox::new();
    let shares = |shapes: &str| {
        sandbox.write("shares.pbrt", format!(r#"WorldBegin LightSource "infinite" Translate 0 0 3 {shapes}"#));
        let stats = sandbox.run("--cpu --stats=json --spp 1 --resolution 4x4 -o out.exr shares.pbrt").exits(0).json();
        ["primitives", "tests"].map(|name| stats["program_share"][name].as_f64().unwrap())
    };
    let triangle = r#"Shape "trianglemesh" "point3 P" [-2 -2 2  2 -2 2  0 2 2]"#;
    assert_eq!(shares(triangle), [0.0, 0.0]);
    assert_eq!(shares(r#"Shape "sphere""#), [1.0, 1.0]);
    let [primitives, tests] = shares(&format!(r#"{triangle} Translate 0 0 -1 {triangle} "float alpha" 0.5"#));
    assert!(primitives == 0.5 && tests > 0.02 && tests < 0.5, "{primitives} {tests}");
}

#[test]
fn check_reports_every_problem_at_once() {
    let sandbox = Sandbox::new();
    let report = sandbox.run("check --json scene.pbrt").exits(0).json();
    assert_eq!(report["scene"]["memory_bytes"]["film"], 32 * 24 * 64);
    sandbox.run("check scene.pbrt").exits(0).says("acceleration structure");
    assert!(!sandbox.path("named.exr").exists());

    let faults = [
        "WorldBegin",
        r#"Shape "plymesh" "string filename" "a.ply""#,
        r#"LightSource "infinite" "string filename" "b.exr""#,
    ];
    sandbox.write("bad.pbrt", faults.join("\n"));
    sandbox.run("check bad.pbrt").exits(3).says("a.ply").says("b.exr");
    let report = sandbox.run("check --json bad.pbrt").exits(3).json();
    assert_eq!(Vec::from_iter(report["problems"].as_array().unwrap().iter().map(|problem| &problem["line"])), [2, 3]);
}

#[test]
fn help_completions_and_the_manual_know_every_flag() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").exits(0).says("Examples:").stdout;
    let manual = std::fs::read_to_string(data("../docs/command-line.md")).unwrap();
    let completions = sandbox.run("completions bash").exits(0).stdout;
    let commands = help.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|&command| command != "help").chain([""]) {
        let page = sandbox.run(&format!("man {command}")).exits(0).stdout.replace('\\', "");
        let help = sandbox.run(&format!("{command} --help")).exits(0).stdout;
        let definitions = help.lines().filter(|line| line.trim_start().starts_with('-'));
        for flag in definitions.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--"))) {
            assert!([&manual, &completions, &page].iter().all(|text| text.contains(flag)), "{command} {flag}");
        }
    }
}

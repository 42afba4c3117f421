//! The picture depends on the scene and the seed, and on nothing else.

use crate::sandbox::{Output, SCENE, Sandbox, assert_same_channels, data, relative_error};

on_every_backend!(
    one_seed_gives_the_reference_picture,
    shadows_pass_through_media_beside_a_large_mesh,
    threads_and_passes_do_not_matter,
    a_window_is_part_of_the_frame,
    a_resumed_render_is_the_uninterrupted_one,
    a_checkpoint_resumes_on_another_backend,
    merged_parts_are_the_whole_render,
    without_jitter_every_sample_is_alike,
);

/// Rounding sends the odd path another way, so images of one seed are close but need not be equal.
fn one_seed_gives_the_reference_picture(backend: &str) {
    let sandbox = Sandbox::new();
    for name in ["cornell", "conductor", "dielectric-rough", "coateddiffuse", "instances"] {
        let render = |flags: &str| {
            let mut command = sandbox.command(&format!("{flags} --spp 16 --resolution 64x48 -o out.exr"));
            Output::of(command.arg(data(&format!("conformance/core/{name}.pbrt")))).exits(0);
            sandbox.image("out.exr")
        };
        let reference = render("--cpu");
        let (error, noise) =
            (relative_error(&render(backend), &reference), relative_error(&render("--cpu --seed 1"), &reference));
        assert!(error < 0.1 * noise, "{name}: {error} against noise of {noise}");
    }
}

/// With this many triangles a wavefront looks for opaque blockers first, which the reference never does.
fn shadows_pass_through_media_beside_a_large_mesh(backend: &str) {
    let world = r#"MakeNamedMedium "fog" "string type" "homogeneous" "float scale" 0.2
        LookAt 0 3 -6 0 0 0 0 1 0 Camera "perspective" "float fov" 50
        WorldBegin
        LightSource "distant" "point3 from" [1 2 0]
        Shape "trianglemesh" "point3 P" [-9 -1 -9  9 -1 -9  0 -1 9]
        Shape "loopsubdiv" "integer levels" 4 "point3 P" [0 3 0  -3 -1 -2  3 -1 -2  0 -1 3]
            "integer indices" [0 2 1  0 3 2  0 1 3  1 2 3]"#;
    let ball_of_fog = r#"Material "interface" MediumInterface "fog" "" Translate 1 0.5 0 Shape "sphere""#;
    let camera_in_fog = world.replace("LookAt", r#"MediumInterface "" "fog" LookAt"#).replace("distant", "point");
    for scene in [format!("{world} {ball_of_fog}"), camera_in_fog] {
        let sandbox = Sandbox::with_scene(&scene);
        let render = |flags: &str| sandbox.render(&format!("{flags} --spp 16 --resolution 32x32"));
        let reference = render("--cpu");
        let noise = relative_error(&render("--cpu --seed 1"), &reference);
        let error = relative_error(&render(backend), &reference);
        assert!(error < 0.1 * noise, "{error} against noise of {noise}");
    }
}

pub fn threads_and_passes_do_not_matter(backend: &str) {
    let sandbox = Sandbox::new();
    let expected = sandbox.render(&format!("{backend} --aov variance")).channels;
    for flags in ["--nthreads 1", "--nthreads 5", "--pass-samples 1", "--pass-samples 7", "--gpu-sync", "--stats"] {
        assert!(sandbox.render(&format!("{backend} --aov variance {flags}")).channels == expected, "{flags}");
    }
}

pub fn a_window_is_part_of_the_frame(backend: &str) {
    let sandbox = Sandbox::new();
    let frame = sandbox.render(backend);
    for (flags, window) in [
        ("--pixelbounds 3,20,5,9", "3,20,5,9"),
        ("--cropwindow .1,.5,.3,1", "4,16,8,24"),
        ("--pixel 31,7", "31,32,7,8"),
    ] {
        let part = sandbox.render(&format!("{backend} {flags}"));
        assert_eq!((part.window.to_string().as_str(), part.resolution), (window, frame.resolution));
        assert!(part.channels == frame.cropped(part.window).unwrap().channels, "{flags}");
    }
}

fn interrupt_after_five_samples(sandbox: &Sandbox, backend: &str) {
    let stopped = sandbox.render(&format!("{backend} --checkpoint state --pass-samples 5 --time-limit 0"));
    assert_eq!(stopped.header.samples_per_pixel, Some(5));
}

pub fn a_resumed_render_is_the_uninterrupted_one(backend: &str) {
    let sandbox = Sandbox::new();
    let whole = sandbox.render(backend);
    interrupt_after_five_samples(&sandbox, backend);
    // The second time, nothing is left to do.
    for samples_before in [5, 16] {
        let command = format!("{backend} --checkpoint state --resume scene.pbrt");
        sandbox.run(&command).exits(0).says(&format!("with {samples_before} spp"));
        assert!(sandbox.image("named.exr").channels == whole.channels);
    }
}

fn a_checkpoint_resumes_on_another_backend(backend: &str) {
    let sandbox = Sandbox::new();
    let whole = sandbox.render("--cpu");
    let other_seed = sandbox.render("--cpu --seed 1");
    for (first, second) in [(backend, "--cpu"), ("--cpu", backend)] {
        interrupt_after_five_samples(&sandbox, first);
        let resumed = sandbox.render(&format!("{second} --checkpoint state --resume"));
        assert!(relative_error(&resumed, &whole) < 0.1 * relative_error(&other_seed, &whole));
    }
}

pub fn merged_parts_are_the_whole_render(backend: &str) {
    merge_and_compare(SCENE, &format!("{backend} --spp 64 --aov variance"));
    // Negative lobes and buckets make weights differ from counts.
    let scene = SCENE.replace(r#"Film "rgb""#, r#"PixelFilter "mitchell" Film "spectral" "integer nbuckets" 3"#);
    merge_and_compare(&scene, &format!("{backend} --spp 64"));
}

fn merge_and_compare(scene: &str, flags: &str) {
    let sandbox = Sandbox::with_scene(scene);
    let parts = ["0:20", "20:45", "45:64 --pixelbounds 0,10,0,24", "45:64 --pixelbounds 10,32,0,24"];
    for (index, part) in parts.iter().enumerate() {
        sandbox.run(&format!("{flags} --sample-range {part} -o {index}.exr scene.pbrt")).exits(0);
    }
    sandbox.run("merge 3.exr 0.exr 2.exr 1.exr -o merged.exr").exits(0);
    let merged = sandbox.image("merged.exr");
    assert_eq!(merged.header.samples_per_pixel, Some(64));
    assert_same_channels(&merged, &sandbox.render(flags));
}

fn without_jitter_every_sample_is_alike(backend: &str) {
    let world = r#"WorldBegin AreaLightSource "diffuse" "rgb L" [1 0.5 0.2] Translate 0 0 2 Shape "sphere""#;
    let sandbox = Sandbox::with_scene(world);
    let varies = |flags| {
        let image = sandbox.render(&format!("{backend} --resolution 16x16 --maxdepth 0 --aov variance {flags}"));
        image.channel("Variance.R").unwrap().values.iter().any(|&variance| variance > 1e-4)
    };
    assert!(varies("--disable-pixel-jitter") && varies("--disable-wavelength-jitter"));
    assert!(!varies("--disable-pixel-jitter --disable-wavelength-jitter"));
}

//! `diff` and `compare`.

use crate::sandbox::{Output, SCENE, Sandbox, data};
use glam::{Vec3, uvec2};
use whitecap_film::{Image, file};

fn brighter(scene: &str) -> String {
    scene.replace(r#"Film "rgb""#, r#"Film "rgb" "float iso" 102"#)
}

#[test]
fn diff_measures_and_judges() {
    let sandbox = Sandbox::new();
    for (name, values) in [("a.exr", [2.99, 1.0]), ("b.pfm", [0.99, 1.0]), ("nan.exr", [f32::NAN, 1.0])] {
        file::write(&sandbox.path(name), &Image::from_colours(uvec2(2, 1), &values.map(Vec3::splat))).unwrap();
    }
    let figures = sandbox.run("diff a.exr b.pfm --json --metric MAE -o errors.exr").exits(0).json();
    for (name, expected) in [("mae", 1.0), ("mse", 2.0), ("mrse", 2.0)] {
        assert!((figures[name].as_f64().unwrap() - expected).abs() < 1e-6, "{figures}");
    }
    assert!(figures["flip"].as_f64().unwrap() > 0.1);
    assert_eq!(sandbox.image("errors.exr").colours(), [Vec3::splat(2.0), Vec3::ZERO]);
    sandbox.run("diff a.exr b.pfm --threshold 2.1").exits(0).says("MRSE");
    sandbox.run("diff a.exr b.pfm --threshold 1.9").exits(5).says("above the threshold");
    sandbox.run("diff a.exr b.pfm --threshold 0 --crop 1,2,0,1").exits(0);
    sandbox.run("diff a.exr b.pfm --crop 1,3,0,1").exits(2);
    sandbox.run("diff nan.exr b.pfm").exits(5).says("not finite");
    sandbox.run("diff a.exr missing.exr").exits(1).says("missing.exr");
    sandbox.render("--cpu");
    sandbox.run("diff a.exr out.exr").exits(2).says("2x1");
}

#[test]
fn the_verdict_passes_another_seed_and_fails_two_percent() {
    let sandbox = Sandbox::new();
    sandbox.write("brighter.pbrt", brighter(SCENE));
    for (name, rest) in [("a", "scene.pbrt"), ("b", "--seed 1 scene.pbrt"), ("c", "--seed 1 brighter.pbrt")] {
        sandbox.run(&format!("--cpu --spp 64 --resolution 64x48 --aov variance -o {name}.exr {rest}")).exits(0);
    }
    sandbox.run("diff --verdict b.exr a.exr").exits(0).says("the same");
    sandbox.run("diff --verdict c.exr a.exr").exits(5).says("different");
}

#[test]
fn compare_reports_against_stored_references_worst_first() {
    let sandbox = Sandbox::new();
    for name in ["a-good", "b-brighter", "deeper/c&broken"] {
        sandbox.write(&format!("scenes/{name}.pbrt"), SCENE);
    }
    sandbox.write("scenes/included.pbrt", r#"Shape "sphere""#);
    sandbox.run("compare scenes --backends wavefront").exits(0).says("3 passed, 0 failed");
    sandbox.run("compare scenes --references stored --update").exits(0);
    sandbox.run("compare scenes --references stored --seed 1").exits(0);

    sandbox.write("scenes/b-brighter.pbrt", brighter(SCENE));
    sandbox.write("scenes/deeper/c&broken.pbrt", r#"WorldBegin Shape "<script>""#);
    sandbox
        .run("compare scenes --references stored --html report.html --junit report.xml")
        .exits(5)
        .says("1 passed, 2 failed");
    assert!(sandbox.text("report.xml").contains(r#"tests="3" failures="1" errors="1""#));
    let page = sandbox.text("report.html");
    assert!(["c&#38;broken", "b-brighter", "a-good"].map(|name| page.find(name).unwrap()).is_sorted());
    assert_eq!((page.matches("<script>").count(), page.matches("data:image/png;base64,").count()), (1, 6));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_tracers_agree_with_the_cpu_on_every_conformance_scene() {
    Output::of(Sandbox::new().command("compare --quiet --spp 16").arg(data("conformance"))).exits(0);
}

use super::*;
use crate::testing::{errors_in, load_in, params, try_load_in};
use crate::{LoadOptions, Overrides, Source, Value};
use glam::vec3;
use std::io::Write;
use whitecap_shading::sampler::Sequence;

const SAMPLE: &str = "# A comment with \"quotes\" and [brackets]\nCamera \"perspective\" \"float fov\" [ 30 ]\nWorldBegin\n\
                      LightSource \"point\"\nTranslate 1 2 3 # more\nShape \"sphere\" \"float radius\" 2\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn text_reads_alike_however_it_is_saved() {
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(order).collect();
    let spellings: [Vec<u8>; 10] = [
        format!("\u{feff}{SAMPLE}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        SAMPLE.replace('\n', "\r\n").into(),
        SAMPLE.replace('\n', "\r").into(),
        SAMPLE.replace(' ', "\t").into(),
        SAMPLE.trim_end().into(),
        [b"# caf\xe9 \xff\n", SAMPLE.as_bytes()].concat(),
        SAMPLE.replace(" [ 30 ]", "[+3e1]").replace("\"float r", "\" float  r").into(),
        gzip(SAMPLE.as_bytes()),
    ];
    let expected = picture(&load(SAMPLE));
    for (index, bytes) in spellings.iter().enumerate() {
        let folder = folder_with(&[("scene.pbrt", bytes)]);
        let scene = crate::load(&[Source::File(folder.path().join("scene.pbrt"))], &LoadOptions::default()).unwrap();
        assert!(picture(&scene) == expected && scene.warnings.is_empty(), "spelling {index}");
    }
}

#[test]
fn parameters_keep_their_values() {
    let params = params(
        r#"Shape "x" "float a" 1 "float a" [2] "integer b" [-3 4.0 1e3 2000000000] "bool c" "true" "bool d" [false]
           "string e" "maps\tiles \"new\".png" "point f" [1 2 3] "color g" [.5 .5 1.] "integer h" 7"#,
    );
    assert_eq!((params.float("a", 0.0), params.float("h", 0.0), params.float("z", 9.0)), (2.0, 7.0, 9.0));
    assert_eq!(params.integers("b"), [-3, 4, 1000, 2_000_000_000]);
    assert_eq!((params.bool("c", false), params.bool("d", true)), (true, false));
    assert_eq!(params.string("e", ""), r#"maps\tiles "new".png"#);
    assert_eq!(
        (params.vec3("f", Vec3::ZERO), params.spectrum("g")),
        (vec3(1.0, 2.0, 3.0), Some(Value::Rgb([0.5, 0.5, 1.0])))
    );
    assert_eq!(params.problems().count(), 0);
}

#[test]
fn transforms_compose_as_in_pbrt() {
    let second_vertex = |transforms: &str| positions(&load_world(&format!("{transforms} {TRIANGLE}")))[1];
    for (transforms, expected) in [
        ("Translate 1 2 3 Scale 2 2 2", vec3(3.0, 2.0, 3.0)),
        ("Rotate 90 0 0 5", Vec3::Y),
        ("Scale 9 9 9 Transform [0 1 0 0  -1 0 0 0  0 0 1 0  4 5 6 1]", vec3(4.0, 6.0, 6.0)),
        ("Scale 2 2 2 ConcatTransform [1 0 0 0  0 1 0 0  0 0 1 0  4 5 6 1]", vec3(10.0, 10.0, 12.0)),
        ("Translate 5 0 0 CoordinateSystem \"a\" Identity CoordSysTransform \"a\"", vec3(6.0, 0.0, 0.0)),
        ("AttributeBegin Translate 5 0 0 AttributeEnd TransformBegin Scale 2 2 2 TransformEnd", Vec3::X),
        ("LookAt 0 0 0  0 1 0  0 0 1", Vec3::NEG_X),
    ] {
        assert!(second_vertex(transforms).abs_diff_eq(expected, 1e-6), "{transforms}");
    }
}

#[test]
fn the_camera_is_at_the_origin_without_loss_of_precision() {
    let camera = "LookAt 1e9 0 -5  1e9 0 0  0 1 0 Camera \"perspective\"";
    let scene = load(&format!(
        "{camera} WorldBegin Translate 1000000000.25 0 0 {TRIANGLE} CoordSysTransform \"camera\" {TRIANGLE}"
    ));
    assert_eq!([positions(&scene)[1], positions(&scene)[4]], [vec3(1.25, 0.0, 5.0), Vec3::X]);
    assert_eq!(scene.spaces.world_from_render.w_axis, glam::dvec4(1e9, 0.0, -5.0, 1.0));
}

#[test]
fn include_leaks_state_and_import_does_not() {
    let folder =
        folder_with(&[("parts/move.pbrt", b"Include \"parts/step.pbrt\""), ("parts/step.pbrt", b"Translate 0 0 1")]);
    let depth = |text: &str| positions(&load_in(folder.path(), &world(&format!("{text} {TRIANGLE}"))))[0].z;
    assert_eq!(depth(r#"Include "parts/move.pbrt" Include "Parts\MOVE.pbrt" Include "parts\\step.pbrt""#), 3.0);
    assert_eq!(depth(r#"Import "parts/move.pbrt""#), 0.0);
}

#[test]
fn parameters_go_on_after_an_included_file() {
    let folder = folder_with(&[("ball.pbrt", b"Shape \"sphere\"\n")]);
    let split = load_in(folder.path(), &world(r#"Include "ball.pbrt" "float radius" 3"#));
    assert_eq!(picture(&split), picture(&load_world(r#"Shape "sphere" "float radius" 3"#)));
}

#[test]
fn a_scene_may_be_split_over_sources_and_its_hash_covers_them() {
    let load_parts = |second: &str| {
        let folder = folder_with(&[("a.pbrt", b"WorldBegin Translate 0 0 2"), ("b.pbrt", second.as_bytes())]);
        crate::load(&["a.pbrt", "b.pbrt"].map(|name| Source::File(folder.path().join(name))), &LoadOptions::default())
    };
    let scene = load_parts(TRIANGLE).unwrap();
    assert_eq!(positions(&scene)[0], vec3(0.0, 0.0, 2.0));
    assert_eq!(scene.hash, load_parts(TRIANGLE).unwrap().hash);
    assert_ne!(scene.hash, load_parts(&TRIANGLE.replace('1', "2")).unwrap().hash);
}

#[test]
fn the_fingerprint_tells_which_file_has_which_contents() {
    let text = world(r#"Include "a" Shape "sphere" Include "b" Shape "disk""#);
    let hashes = |a: &str, b: &str| {
        let scene = load_in(folder_with(&[("a", a.as_bytes()), ("b", b.as_bytes())]).path(), &text);
        (scene.hash, scene.fingerprint)
    };
    let straight = hashes("Scale 2 2 2", "Translate 1 0 0");
    let swapped = hashes("Translate 1 0 0", "Scale 2 2 2");
    assert_eq!(straight, hashes("Scale 2 2 2", "Translate 1 0 0"), "in another folder");
    assert!(straight.0 == swapped.0 && straight.1 != swapped.1);
}

#[test]
fn names_that_are_not_utf_8_stay_apart() {
    let text = b"WorldBegin MakeNamedMaterial \"\xe0\" \"string type\" \"diffuse\" \
        MakeNamedMaterial \"\xe1\" \"string type\" \"conductor\" NamedMaterial \"\xe0\" Shape \"sphere\" ";
    let load_with = |more: &[u8]| {
        let folder = folder_with(&[("scene.pbrt", &[text, more].concat())]);
        #[cfg(target_os = "linux")]
        std::fs::write(folder.path().join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xe2")), "")
            .unwrap();
        crate::load(&[Source::File(folder.path().join("scene.pbrt"))], &LoadOptions::default())
    };
    let scene = load_with(b"LightSource \"point\"").unwrap();
    assert_eq!((scene.flat.geometries[0].material, warnings(&scene)), (1, String::new()));
    assert_says(&load_with(b"NamedMaterial \"\xe2\"").err().unwrap().to_string(), r#"unknown material "\xe2""#);
    #[cfg(target_os = "linux")]
    assert!(load_with(b"Include \"\xe2\"").is_ok() && load_with(b"Include \"\xe3\"").is_err());
}

#[test]
fn a_name_in_the_wrong_case_is_found_only_if_one_file_matches() {
    let folder = folder_with(&[("parts/one.pbrt", b""), ("parts/two.pbrt", b""), ("parts/TWO.pbrt", b"")]);
    let scene = load_in(folder.path(), &world(r#"Include "PARTS/One.pbrt" Include "parts/ONE.pbrt""#));
    assert_eq!(scene.paths_read(), [folder.path().join("parts/one.pbrt")]);
    #[cfg(target_os = "linux")]
    assert_says(&errors_in(folder.path(), &world(r#"Include "parts/Two.pbrt""#)), "cannot find");
}

#[test]
fn inclusion_is_bounded() {
    let mut files = vec![("self".into(), "Include \"other\"".into()), ("other".into(), "Import \"./self\"".into())];
    files.extend((0..70).map(|level| (format!("deep{level}"), format!("Include \"deep{}\"", level + 1))));
    files.extend((0..40).map(|level| (format!("wide{level}"), format!("Include \"wide{}\" ", level + 1).repeat(2))));
    let mut files: Vec<(&str, &[u8])> =
        files.iter().map(|(name, text): &(String, String)| (&**name, text.as_bytes())).collect();
    files.push(("wide40", b""));
    let folder = folder_with(&files);
    for (name, expected) in [("self", "includes itself"), ("deep0", "limit of 64 levels"), ("wide0", "included past")] {
        assert_says(&errors_in(folder.path(), &world(&format!("Include \"{name}\""))), expected);
    }
}

#[test]
fn gzip_expansion_is_bounded_and_damage_is_named() {
    let member = gzip(&vec![b' '; 1 << 20]);
    let folder = folder_with(&[("huge.gz", &member.repeat(100)), ("cut.gz", &member[..50])]);
    assert_says(&errors_in(folder.path(), &world("Include \"huge.gz\"")), "expands past the limit");
    assert_says(&errors_in(folder.path(), &world("Include \"cut.gz\"")), "gzip data is damaged");
}

#[test]
fn attributes_are_defaults_within_their_block() {
    let with_defaults = r#"AttributeBegin Attribute "shape" "float radius" 2 "float unheard" 1
        Shape "sphere" Shape "sphere" "float radius" 3 AttributeEnd Shape "sphere""#;
    let spelled_out = r#"Shape "sphere" "float radius" 2 Shape "sphere" "float radius" 3 Shape "sphere""#;
    let scene = load_world(with_defaults);
    assert_eq!((picture(&scene), warnings(&scene)), (picture(&load_world(spelled_out)), String::new()));
}

#[test]
fn samplers_and_integrators_follow_the_scene_unless_overridden() {
    let text = r#"Option "bool disablepixeljitter" true Option "seed" 7 Sampler "stratified" "integer xsamples" 3
        Integrator "path" "integer maxdepth" 9 "bool regularize" true WorldBegin"#;
    let whitecap_shading::view::View { sampler, integrator, .. } = load(text).view;
    assert_eq!((sampler.samples_per_pixel, sampler.seed, sampler.pixel_jitter), (12, 7, false));
    assert_eq!((integrator.max_depth, integrator.regularize, integrator.volumes), (9, true, false));

    let overrides = Overrides { samples_per_pixel: Some(5), seed: Some(1), max_depth: Some(2), ..Default::default() };
    let options = LoadOptions { overrides, ..Default::default() };
    let view = try_load_in("".as_ref(), text, &options).unwrap().view;
    assert_eq!((view.sampler.samples_per_pixel, view.sampler.seed, view.integrator.max_depth), (5, 1, 2));

    let view = load(r#"Sampler "independent" WorldBegin"#).view;
    assert_eq!((view.sampler.sequence, view.sampler.samples_per_pixel), (Sequence::Independent, 4));
    assert!(view.integrator.volumes);
}

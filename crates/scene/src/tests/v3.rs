//! Each of pbrt-v3's rules, against the same scene in pbrt-v4's terms.

use super::*;
use crate::Severity;
use crate::testing::{errors, load_in};
use glam::vec3;
use whitecap_shading::material::Model;

fn v3(world: &str) -> Loaded {
    load(&format!("Film \"image\" {} WorldEnd", super::world(world)))
}

#[track_caller]
fn assert_upgrades(old: &Loaded, new: &Loaded) {
    assert_eq!(picture(old), picture(new));
    let severities: Vec<_> = old.warnings.iter().map(|warning| warning.severity).collect();
    assert_eq!((severities, warnings(new)), (vec![Severity::Note], String::new()), "{}", warnings(old));
}

#[test]
fn the_version_is_decided_once_and_explained() {
    for (text, expected) in [
        (r#"Film "image" WorldBegin"#, "pbrt-v3, because its Film is \"image\""),
        (r#"Film "rgb" WorldBegin Material "matte" WorldEnd"#, "pbrt-v4, because its Film is one of pbrt-v4's"),
        ("WorldBegin\nWorldEnd # done\n\n", "pbrt-v3, because it ends with WorldEnd"),
        ("WorldBegin\r\nWorldEnd\r\n\x1a", "pbrt-v3, because it ends with WorldEnd"),
        (r#"Sampler "random" WorldBegin"#, "pbrt-v3, because its settings have pbrt-v3's names"),
        ("WorldBegin # WorldEnd", "pbrt-v4, because it has no sign of pbrt-v3"),
    ] {
        assert_eq!(load(text).version(), expected);
    }
    assert_says(&errors(r#"Film "rgb" WorldBegin NamedMaterial "none" WorldEnd"#), "unknown material");
}

#[test]
fn settings_upgrade() {
    for (old, new) in [
        (
            r#"Film "image" "float scale" 2 "float maxsampleluminance" 9"#,
            r#"Film "rgb" "float iso" 200 "float maxcomponentvalue" 9"#,
        ),
        (
            r#"PixelFilter "gaussian" "float alpha" 8 "float xwidth" 1"#,
            r#"PixelFilter "gaussian" "float sigma" .25 "float xradius" 1"#,
        ),
        (r#"Sampler "random""#, r#"Sampler "independent""#),
        (r#"Sampler "02sequence""#, r#"Sampler "paddedsobol""#),
        (r#"Integrator "whitted""#, r#"Integrator "path" "integer maxdepth" 1"#),
        (r#"Camera "environment""#, r#"Camera "spherical" "string mapping" "equirectangular""#),
        (
            r#"Camera "perspective" "float halffov" 10 "float shutterclose" .5"#,
            r#"Camera "perspective" "float fov" 20 "float shutterclose" .5 Film "rgb" "float iso" 200"#,
        ),
    ] {
        assert_upgrades(
            &load(&format!("{old} {} WorldEnd", world(""))),
            &load(&format!("Integrator \"path\" {new} {}", world(""))),
        );
    }
}

#[test]
fn the_world_upgrades() {
    let named = r#"MakeNamedMaterial "a" "string type" "diffuse" MakeNamedMaterial "b" "string type" "conductor""#;
    let painted = r#"Material "diffuse" "texture reflectance" "t""#;
    for (old, new) in [
        (
            r#"Material "matte" "color Kd" [.1 .2 .3] "float sigma" 9"#,
            r#"Material "diffuse" "rgb reflectance" [.1 .2 .3]"#,
        ),
        (
            r#"Material "plastic" "float roughness" .2 "bool remaproughness" false"#,
            r#"Material "coateddiffuse" "rgb reflectance" [.25 .25 .25] "float roughness" .2 "bool remaproughness" false"#,
        ),
        (
            r#"Material "metal" "float roughness" 1"#,
            r#"Material "conductor" "float roughness" 1.62142 "bool remaproughness" false"#,
        ),
        (
            r#"Material "uber" "rgb Ks" [0 0 0] "rgb Kd" [0 1 0] "rgb opacity" [1 1 1]"#,
            r#"Material "diffuse" "rgb reflectance" [0 1 0]"#,
        ),
        (
            r#"Material "uber" "rgb Ks" [0 0 0] "rgb Kt" [1 1 1] "float index" 2"#,
            r#"Material "dielectric" "float eta" 2"#,
        ),
        (r#"Material "glass" "float index" 1.3 "rgb Kt" [1 1 1]"#, r#"Material "dielectric" "float eta" 1.3"#),
        (r#"Material "mirror""#, r#"Material "conductor" "rgb reflectance" [.9 .9 .9]"#),
        (
            r#"Material "translucent" "rgb Kd" [0 1 0] "rgb transmit" [.2 .2 .2]"#,
            r#"Material "diffusetransmission" "rgb reflectance" [0 .5 0] "rgb transmittance" [0 .2 0]"#,
        ),
        (
            &format!(
                r#"{named} Material "mix" "string namedmaterial1" "a" "string namedmaterial2" "b" "rgb amount" [.2 .2 .2]"#
            ),
            &format!(r#"{named} Material "mix" "string materials" ["b" "a"] "float amount" .2"#),
        ),
        (
            &format!(
                r#"Texture "c" "color" "dots" Texture "t" "color" "scale" "rgb tex1" [1 .5 0] "texture tex2" "c" {painted}"#
            ),
            &format!(r#"Texture "t" "spectrum" "dots" "rgb inside" [1 .5 0] "rgb outside" [0 0 0] {painted}"#),
        ),
        (
            &format!(r#"Scale 2 2 2 Texture "t" "color" "windy" Identity {painted}"#),
            &format!(
                r#"Scale .5 .5 .5 Texture "n" "float" "windy" Identity Texture "t" "spectrum" "scale" "texture scale" "n" {painted}"#
            ),
        ),
        (
            r#"AreaLightSource "area" "rgb L" [1 2 3] "rgb scale" [2 1 1] "integer nsamples" 8"#,
            r#"AreaLightSource "diffuse" "rgb L" [2 2 3]"#,
        ),
        (
            r#"Scale 2 2 2 LightSource "point" "point from" [2 0 0] Identity"#,
            r#"Scale 2 2 2 LightSource "point" "point3 from" [1 0 0] Identity"#,
        ),
        (
            r#"Material "matte" "spectrum Kd" [600 .7 500 .1]"#,
            r#"Material "diffuse" "spectrum reflectance" [360 .1 500 .1 600 .7 830 .7]"#,
        ),
        (
            r#"TransformBegin Scale 2 2 2 Material "mirror" "rgb Kr" [1 0 0] TransformEnd"#,
            r#"Material "conductor" "rgb reflectance" [1 0 0]"#,
        ),
        (&format!(r#"{TRIANGLE} "float st" [0 0 2 0 0 2]"#), &format!(r#"{TRIANGLE} "point2 uv" [0 0 2 0 0 2]"#)),
        (
            &format!(r#"Material "mirror" {TRIANGLE} "rgb Kr" [1 0 0] Material "matte""#),
            &format!(
                r#"Material "conductor" "rgb reflectance" [.9 .9 .9] Material "conductor" "rgb reflectance" [1 0 0] {TRIANGLE} Material "diffuse""#
            ),
        ),
    ] {
        let new = load(&format!("Integrator \"path\" {}", world(&format!("{new} {TRIANGLE}"))));
        assert_upgrades(&v3(&format!("{old} {TRIANGLE}")), &new);
    }
}

#[test]
fn a_lights_spectrum_is_its_strength() {
    let strength = |scene: Loaded| scene.flat.lights[1].curve.scale;
    let light = r#"LightSource "point" "spectrum I" [400 12 700 12]"#;
    let as_in_v4 = strength(load_world(r#"LightSource "point" "spectrum I" [300 12 900 12] "float scale" 12"#));
    assert!((strength(v3(light)) / as_in_v4 - 1.0).abs() < 1e-5);
}

#[test]
fn what_is_not_defined_is_passed_over() {
    let scene = v3(&format!(
        r#"ObjectInstance "a" Material "mix" "string namedmaterial1" "b" "string namedmaterial2" "c"
           Material "mirror" "texture Kr" "d" NamedMaterial "e" {TRIANGLE} "texture alpha" "f""#
    ));
    assert_eq!(warnings(&scene).matches("is not defined").count(), 6);
    assert!(matches!(scene.flat.materials[scene.flat.geometries[0].material as usize].model, Model::Conductor));
}

#[test]
fn what_has_no_equivalent_is_a_substitution() {
    let scene = v3(r#"Material "fourier" "string bsdffile" "a.bsdf" Material "glass" "rgb Kt" [1 .5 .5]
        Material "disney" "float metallic" .5 "float spectrans" .5 "float sheen" 1"#);
    assert_eq!((scene.substitutions().count(), scene.warnings.len()), (3, 4), "{}", warnings(&scene));
    let has = |wanted: fn(&Model) -> bool| scene.flat.materials.iter().any(|material| wanted(&material.model));
    assert!(has(|model| matches!(model, Model::Conductor)) && has(|model| matches!(model, Model::Dielectric)));
}

#[test]
fn lost_shapes_become_meshes_on_their_surfaces() {
    let quarter_circle = r#""nurbs" "integer nu" 3 "integer uorder" 3 "float uknots" [0 0 0 1 1 1]
        "integer nv" 3 "integer vorder" 2 "float vknots" [0 0 1 2 2]
        "float Pw" [1 0 0 1  .70710678 .70710678 0 .70710678  0 1 0 1
                    1 0 1 1  .70710678 .70710678 .70710678 .70710678  0 1 1 1
                    1 0 2 1  .70710678 .70710678 1.41421356 .70710678  0 1 2 1]"#;
    /// The squared radius at each height.
    type Profile = fn(f32) -> f32;
    let shapes: [(&str, Profile, f32); 4] = [
        (r#""cone" "float height" 2"#, |z| (1.0 - z / 2.0).powi(2), 2.0),
        (r#""paraboloid" "float radius" 2 "float zmax" 4"#, |z| z, 4.0),
        (r#""hyperboloid" "point p1" [1 -1 -1] "point p2" [1 1 1]"#, |z| 1.0 + z * z, 1.0),
        (quarter_circle, |_| 1.0, 2.0),
    ];
    for (shape, profile, top) in shapes {
        let flat = v3(&format!("Shape {shape}")).flat;
        assert!((flat.bounds.max.z - top).abs() < 1e-5, "{shape}");
        for vertex in &flat.vertices {
            let at = vertex.position;
            assert!((at.truncate().length_squared() - profile(at.z)).abs() < 1e-4, "{shape}: {at}");
            let outwards = vec3(at.x, at.y, 0.5 * (profile(at.z - 0.01) - profile(at.z + 0.01)) / 0.02);
            assert!(outwards.length() < 1e-3 || vertex.normal.dot(outwards.normalize()) > 0.999, "{shape}: {at}");
        }
    }
    assert_says(&errors(r#"WorldBegin Shape "heightfield" "integer nu" 2 "integer nv" 2"#), "nu × nv heights");
}

#[test]
fn a_lens_exposes_like_a_pinhole_unless_it_is_told_not_to() {
    let folder = folder_with(&[("lens.dat", b"30 5 1.6 24\n80 8 1 22\n0 8 0 14\n-80 5 1.6 22\n-30 40 1 24\n")]);
    let exposure = |more: &str| {
        let text = format!(r#"Film "image" Camera "realistic" "string lensfile" "lens.dat" {more} WorldBegin"#);
        load_in(folder.path(), &text).view.film.exposure
    };
    assert!((exposure(r#""float aperturediameter" 1"#) / exposure(r#""float aperturediameter" 2"#) - 4.0).abs() < 0.1);
    assert_eq!(exposure(r#""bool simpleweighting" false"#), 1.0);
}

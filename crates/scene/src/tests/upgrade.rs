use super::*;
use crate::Severity;

#[track_caller]
fn assert_upgrades(old: &str, new: &str) {
    let [old_scene, new_scene] = [old, new].map(load);
    assert!(picture(&old_scene) == picture(&new_scene), "{old} is not {new}");
    let severities: Vec<_> = old_scene.warnings.iter().map(|warning| warning.severity).collect();
    assert_eq!((severities, warnings(&new_scene)), (vec![Severity::Note], String::new()), "{}", warnings(&old_scene));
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
        (r#"Integrator "directlighting""#, r#"Integrator "path" "integer maxdepth" 1"#),
        (r#"Camera "environment""#, r#"Camera "spherical" "string mapping" "equirectangular""#),
    ] {
        assert_upgrades(&format!("{old} {} WorldEnd", world("")), &format!("{new} {}", world("")));
    }
}

#[test]
fn the_world_upgrades() {
    let named = r#"MakeNamedMaterial "a" "string type" "diffuse" MakeNamedMaterial "b" "string type" "conductor""#;
    let checks = r#"Texture "c" "spectrum" "checkerboard" Texture "t" "spectrum" "scale""#;
    let painted = r#"Material "diffuse" "texture reflectance" "t""#;
    for (old, new) in [
        (
            r#"Material "matte" "color Kd" [.1 .2 .3] "float sigma" 9"#,
            r#"Material "diffuse" "rgb reflectance" [.1 .2 .3]"#,
        ),
        (r#"Material "plastic" "float roughness" .2"#, r#"Material "coateddiffuse" "float roughness" .2"#),
        (r#"Material "uber" "rgb Ks" [0 0 0] "float index" 2 "rgb opacity" [1 1 1]"#, r#"Material "diffuse""#),
        (r#"Material "glass" "float index" 1.3 "rgb Kt" [1 1 1]"#, r#"Material "dielectric" "float eta" 1.3"#),
        (r#"Material "mirror""#, r#"Material "conductor" "spectrum eta" "metal-Ag-eta" "spectrum k" "metal-Ag-k""#),
        (r#"Material "translucent" "rgb Kd" [0 1 0]"#, r#"Material "diffusetransmission" "rgb transmittance" [0 1 0]"#),
        (
            &format!(
                r#"{named} Material "mix" "string namedmaterial1" "a" "string namedmaterial2" "b" "rgb amount" [.2 .2 .2]"#
            ),
            &format!(r#"{named} Material "mix" "string materials" ["b" "a"] "float amount" .2"#),
        ),
        (
            &format!(r#"{checks} "rgb tex1" [.5 .5 .5] "texture tex2" "c" {painted}"#),
            &format!(r#"{checks} "float scale" .5 "texture tex" "c" {painted}"#),
        ),
        (
            r#"AreaLightSource "area" "blackbody L" [3000 4] "rgb scale" [2 2 2] "integer nsamples" 8"#,
            r#"AreaLightSource "diffuse" "blackbody L" 3000 "float scale" 8"#,
        ),
        (&format!(r#"{TRIANGLE} "float st" [0 0 2 0 0 2]"#), &format!(r#"{TRIANGLE} "point2 uv" [0 0 2 0 0 2]"#)),
    ] {
        assert_upgrades(&world(&format!("{old} {TRIANGLE}")), &world(&format!("{new} {TRIANGLE}")));
    }
}

#[test]
fn what_has_no_equivalent_is_named() {
    let scene = load_world(
        r#"Material "fourier" "string bsdffile" "a.bsdf" Shape "cone" "float height" 2
           Material "uber" "rgb opacity" [.5 .5 .5] "rgb Kr" [.1 .1 .1]"#,
    );
    assert_eq!(scene.substitutions().count(), 3);
    for name in ["\"fourier\"", "\"cone\"", "\"opacity\"", "\"Kr\": dropped"] {
        assert_says(&warnings(&scene), name);
    }
}

//! What edits touch, refuse and list. That they render as files do is tested end to end.

use super::*;
use crate::testing::{load_in, try_load_in};
use crate::{Edit, IntegratorKind, Item, ItemKind, LoadOptions, LookAt, Overrides, Value};
use ItemKind::{Instance, Light, Material, Medium, Shape, Texture};
use glam::{DMat4, dvec3};
use whitecap_shading::Features;
use whitecap_shading::scene::FlatScene;

const SCENE: &str = r#"LookAt 0 0 -5  0 0 0  0 1 0 Camera "perspective" "float fov" 40
WorldBegin
LightSource "infinite" "string filename" "map.pfm"
Texture "map" "spectrum" "imagemap" "string filename" "map.pfm"
Texture "tinted" "spectrum" "mix" "texture tex1" "map" "rgb tex2" [1 0 0]
MakeNamedMaterial "paint" "string type" "diffuse" "rgb reflectance" [.5 .2 .1]
MakeNamedMaterial "print" "string type" "coateddiffuse" "texture reflectance" "tinted"
MakeNamedMaterial "both" "string type" "mix" "string materials" ["paint" "print"]
MakeNamedMedium "fog" "string type" "uniformgrid" "integer nx" 2 "float density" [1 2]
NamedMaterial "paint" Shape "sphere"
NamedMaterial "both" MediumInterface "fog" "" Shape "disk" MediumInterface ""
ObjectBegin "thing" Shape "cylinder" ObjectEnd ObjectInstance "thing" Translate 1 0 0 ObjectInstance "thing"
AreaLightSource "diffuse" "rgb L" [1 2 3] Shape "trianglemesh" "point3 P" [0 0 2  1 0 2  0 1 2]"#;

fn folder() -> TempDir {
    let texels = [1f32, 2.0, 3.0, 9.0].map(f32::to_le_bytes).concat();
    folder_with(&[("map.pfm", &[&b"Pf 2 2 -1\n"[..], &texels].concat())])
}

/// Its files are gone, so an edit that read one again would fail.
fn scene() -> Loaded {
    load_in(folder().path(), SCENE)
}

fn item(kind: ItemKind, index: usize) -> Item {
    Item { kind, index }
}

fn set(parameters: &str) -> Edit {
    Edit::parse(parameters).unwrap()
}

fn moved(x: f64) -> Edit {
    Edit::Transform(DMat4::from_translation(dvec3(x, 0.0, 0.0)).to_cols_array())
}

fn look_from(x: f64) -> LookAt {
    LookAt { eye: [x, 0.0, -5.0], target: [x, 0.0, 0.0], up: [0.0, 1.0, 0.0] }
}

/// The tables that are no longer shared.
fn touched(old: &FlatScene, new: &FlatScene) -> String {
    macro_rules! compare {
        ($($table:ident)*) => { [$((stringify!($table), old.$table.is_same(&new.$table))),*] };
    }
    let tables = compare!(primitives vertices shapes prototypes geometries instances motions materials image_lookups
        texture_steps texels lights infinite_lights light_indices media density_ranges bricks voxels floats vectors);
    tables.iter().filter(|table| !table.1).map(|table| table.0).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_edit_touches_only_the_tables_that_it_changes() {
    for (item, edit, expected) in [
        (Item::CAMERA, set(r#""float fov" 20"#), ""),
        (Item::CAMERA, Edit::LookAt(look_from(3.0)), ""),
        (item(Material, 1), set(r#""rgb reflectance" [0 1 0]"#), "materials"),
        (item(Material, 2), set(r#""float roughness" 0.3"#), "materials"),
        (item(Texture, 1), set(r#""float amount" 0.3"#), "materials image_lookups texture_steps"),
        (item(Texture, 0), set(r#""string wrap" "clamp""#), "materials image_lookups texture_steps"),
        (item(Light, 0), moved(1.0), "infinite_lights"),
        (item(Light, 1), set(r#""rgb L" [3 2 1]"#), "lights infinite_lights"),
        (item(Medium, 0), set(r#""float g" 0.5"#), "media"),
        (item(Medium, 0), set(r#""rgb sigma_s" [1 2 3]"#), "media density_ranges"),
        (item(Instance, 0), moved(3.0), "instances"),
        (item(Instance, 1), Edit::Visible(false), "instances"),
        (item(Shape, 0), Edit::Material(2), "geometries"),
        (
            item(Shape, 0),
            moved(1.0),
            "primitives vertices shapes prototypes geometries instances lights infinite_lights",
        ),
    ] {
        let mut scene = scene();
        let before = scene.clone();
        assert_eq!(scene.edit(item, &edit).unwrap(), []);
        assert_eq!(touched(&before.flat, &scene.flat), expected, "{item:?} {edit:?}");
        assert_ne!(before.fingerprint, scene.fingerprint);
    }
}

#[test]
fn a_refused_edit_says_why_and_changes_nothing() {
    let mut scene = scene();
    let before = scene.clone();
    for (item, edit, cause) in [
        (Item::CAMERA, set(r#""float fov" 180"#), r#"Camera "perspective", parameter "fov": must be between"#),
        (item(Material, 1), set(r#""rgb reflectence" [0 1 0]"#), r#"did you mean "reflectance"?"#),
        (item(Material, 1), set(r#""float reflectance" 1"#), "because its type is float"),
        (item(Material, 1), set(r#""texture reflectance" "mop""#), r#"did you mean "map"?"#),
        (item(Material, 1), set(r#""string type" "interface""#), "cannot be mixed"),
        (item(Material, 3), set(r#""string materials" ["both" "paint"]"#), "in a cycle: both -> both"),
        (item(Material, 9), set(""), "there is no material 9"),
        (item(Texture, 1), set(r#""texture tex2" "tinted""#), "in a cycle"),
        (item(Texture, 0), set(r#""string filename" "gone.png""#), "cannot find"),
        (item(Light, 1), Edit::Parameters(vec![("scale".into(), Value::Float(f32::NAN))]), "a finite number"),
        (item(Light, 1), Edit::Parameters(vec![("scal".into(), Value::Default)]), r#"did you mean "scale"?"#),
        (item(Light, 1), set(r#""float scale" 1e35"#), "too bright"),
        (item(Light, 1), moved(1.0), "move its shapes"),
        (item(Medium, 0), set(r#""integer nx" 3"#), "has 2 values"),
        (item(Instance, 0), moved(1e20), "past the limit"),
        (item(Shape, 0), Edit::Transform([0.0; 16]), "cannot be inverted"),
        (item(Shape, 0), Edit::Transform([f64::NAN; 16]), "not affine"),
        (item(Shape, 0), Edit::Material(9), "there is no material 9"),
    ] {
        assert_says(&scene.edit(item, &edit).unwrap_err().to_string(), cause);
        assert_eq!(touched(&before.flat, &scene.flat), "");
        assert_eq!((scene.describe(item).ok(), scene.fingerprint), (before.describe(item).ok(), before.fingerprint));
    }
}

#[test]
fn warnings_are_returned_or_refused_when_strict() {
    let edit = set(r#""rgb reflectance" [2 0 0]"#);
    assert_says(&scene().edit(item(Material, 1), &edit).unwrap()[0].message, "clamped");
    let mut strict = try_load_in(folder().path(), SCENE, &LoadOptions { strict: true, ..Default::default() }).unwrap();
    assert!(strict.edit(item(Material, 1), &edit).is_err());
}

#[test]
fn items_are_listed_with_their_current_values() {
    let mut scene = scene();
    let counts = [Material, Texture, Light, Medium, Shape, Instance].map(|kind| scene.count(kind));
    assert_eq!(counts, [4, 2, 2, 1, 4, 2]);
    let paint = scene.find(Material, "paint").unwrap();
    let reflectance = |scene: &Loaded| scene.describe(paint).unwrap().parameters[0].clone();
    assert_eq!(reflectance(&scene), ("reflectance".into(), Value::Rgb([0.5, 0.2, 0.1])));
    assert_eq!(scene.describe(paint).unwrap().source, Some(("test.pbrt".into(), 6)));
    scene.edit(paint, &Edit::Parameters(vec![("reflectance".into(), Value::Default)])).unwrap();
    assert_eq!(reflectance(&scene).1, Value::Rgb([0.5; 3]));
    assert_eq!(scene.describe(item(Shape, 3)).unwrap().area_light, Some(1));
    assert_says(&scene.find(Material, "pant").unwrap_err().to_string(), r#"did you mean "paint"?"#);
    assert_says(&scene.find(Instance, "thing").unwrap_err().to_string(), "by its index");
    let [low, high] = scene.bounds().unwrap().map(glam::DVec3::from);
    assert!(low.abs_diff_eq(dvec3(-1.0, -1.0, -1.0), 1e-4) && high.abs_diff_eq(dvec3(2.0, 1.0, 2.0), 1e-4));
}

/// Of every part's parameters, but for the `type` of those with names.
fn given_names(Loaded { model, .. }: &Loaded) -> Vec<String> {
    let mut declarations = vec![&model.camera.declaration];
    declarations.extend(model.materials.iter().map(|part| &part.declaration));
    declarations.extend(model.textures.iter().map(|part| &part.declaration));
    declarations.extend(model.lights.iter().map(|part| &part.declaration));
    declarations.extend(model.media.iter().map(|part| &part.declaration));
    let names = declarations.iter().flat_map(|declaration| &declaration.given).map(|(name, _)| name.clone());
    let mut names: Vec<String> = names.filter(|name| name != "type").collect();
    names.sort();
    names
}

#[test]
fn a_listing_has_the_values_that_hold() {
    let material = r#"Attribute "material" "rgb reflectance" [1 0 0] Texture "t" "spectrum" "constant"
        Material "conductor" "texture reflectance" "t" "integer roughness" 1 "float vroughness" 0.5"#;
    let listed = load_world(material).describe(item(Material, 1)).unwrap().parameters;
    let expected = [
        ("reflectance", Value::Texture("t".into())),
        ("roughness", Value::Float(1.0)),
        ("uroughness", Value::Float(1.0)),
        ("vroughness", Value::Float(0.5)),
        ("remaproughness", Value::Bool(true)),
        ("displacement", Value::Float(0.0)),
    ];
    assert_eq!(listed, expected.map(|(name, value)| (name.into(), value)));
}

/// An edit reads an item's listed parameters again, so one that is not listed would be lost.
#[test]
fn every_parameter_survives_an_edit() {
    let lists = r#"LightSource "infinite" "string filename" "map.pfm" "point3 portal" [0 0 0  1 0 0  1 1 0  0 1 0]
        MakeNamedMedium "fire" "string type" "rgbgrid" "rgb sigma_a" [1 2 3] "rgb Le" [3 2 1]"#;
    let mut scene = load_in(folder().path(), &[include_str!("everything.pbrt"), lists].concat());
    let before = given_names(&scene);
    for kind in [ItemKind::Camera, Material, Texture, Light, Medium] {
        for item in (0..scene.count(kind)).map(|index| item(kind, index)) {
            let before = scene.describe(item).unwrap();
            scene.edit(item, &set("")).unwrap();
            assert_eq!(scene.describe(item).unwrap(), before);
        }
    }
    assert_eq!(given_names(&scene), before);
}

#[test]
fn thousands_of_edits_take_no_more_room_than_a_few() {
    let mut scene = scene();
    let mut sizes = Vec::new();
    for round in 0..400 {
        let number = 1.0 + round as f32 / 1000.0;
        scene.edit(item(Light, 0), &set(&format!(r#""float scale" {number}"#))).unwrap();
        scene.edit(item(Light, 1), &set(&format!(r#""blackbody L" {}"#, 3000.0 * number))).unwrap();
        scene.edit(item(Texture, 0), &set(&format!(r#""float scale" {number}"#))).unwrap();
        scene.edit(item(Medium, 0), &set(&format!(r#""float density" [1 {number}]"#))).unwrap();
        scene.edit(item(Instance, 0), &Edit::Material(round % 3)).unwrap();
        sizes.push(scene.flat.tables().iter().map(|table| table.bytes.len()).sum::<usize>());
    }
    assert_eq!(sizes[399], sizes[3]);
}

#[test]
fn render_space_follows_only_a_camera_that_goes_far() {
    let origin = |scene: &Loaded| scene.spaces.world_from_render.w_axis.x;
    let mut scene = scene();
    scene.edit(Item::CAMERA, &Edit::LookAt(look_from(20.0))).unwrap();
    assert_eq!(origin(&scene), 0.0);
    scene.recentre().unwrap();
    assert_eq!(origin(&scene), 20.0);

    scene.set_overrides(&Overrides { look_at: Some(look_from(1e7)), ..Default::default() }).unwrap();
    assert_eq!(origin(&scene), 1e7);
    scene.set_overrides(&Overrides::default()).unwrap();
    assert_eq!(origin(&scene), 20.0);

    scene.edit(item(Shape, 3), &moved(1e7 + 0.125)).unwrap();
    scene.edit(Item::CAMERA, &Edit::LookAt(look_from(1e7))).unwrap();
    assert_eq!(positions(&scene)[0], glam::vec3(0.125, 0.0, 7.0));
}

#[test]
fn media_and_their_warning_follow_the_integrator() {
    for discard_model in [false, true] {
        let mut scene =
            try_load_in(folder().path(), SCENE, &LoadOptions { discard_model, ..Default::default() }).unwrap();
        let mut with = |integrator| {
            scene.set_overrides(&Overrides { integrator, ..Default::default() }).unwrap();
            (scene.flat.features.intersects(Features::GRID_MEDIA), warnings(&scene))
        };
        let ignored = "Integrator \"path\": it ignores media and subsurface scattering; \"volpath\" renders them\n";
        assert_eq!(with(Some(IntegratorKind::Path)), (false, ignored.into()));
        assert_eq!(with(None), (true, String::new()));
        assert_eq!(scene.edit(Item::CAMERA, &set("")).is_err(), discard_model);
    }
}

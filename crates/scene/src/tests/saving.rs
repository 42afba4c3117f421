//! What a written scene keeps. That it renders as its original does is tested end to end.

use super::*;
use crate::colour::ColourSpace;
use crate::testing::load_in;
use glam::{uvec2, vec3};
use whitecap_film::Image;

#[test]
fn a_converted_panorama_keeps_its_colour_space_and_its_illuminance() {
    for space in [ColourSpace::Srgb, ColourSpace::Rec2020] {
        let folder = folder_with(&[]);
        let mut image = Image::from_colours(uvec2(4, 2), &[vec3(0.9, 0.3, 0.1); 8]);
        image.header.chromaticities = Some(space.chromaticities());
        whitecap_film::file::write(&folder.path().join("sky.exr"), &image).unwrap();
        let text = r#"WorldBegin LightSource "infinite" "string filename" "sky.exr" "float illuminance" 3"#;
        let original = load_in(folder.path(), text);
        let saved = String::from_utf8(original.to_pbrt(folder.path(), false).unwrap().text).unwrap();
        assert_says(&saved, "panorama_00001.exr");
        let sky = |scene: &Loaded| format!("{:?} {:?}", scene.flat.infinite_lights, scene.flat.vectors);
        assert!(sky(&load_in(folder.path(), &saved)) == sky(&original), "{space:?}");
    }
}

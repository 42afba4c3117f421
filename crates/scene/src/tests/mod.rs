//! The loader as a whole, from text and files to the flat scene.

mod assembly;
mod cameras;
mod edits;
mod films;
mod grammar;
mod materials;
mod messages;
mod mutations;
mod ply;
mod ptex;
mod saving;
mod textures;
mod v3;

use crate::Loaded;
use crate::testing::load;
use glam::Vec3;
use tempfile::TempDir;

const TRIANGLE: &str = r#" Shape "trianglemesh" "point3 P" [0 0 0  1 0 0  0 1 0] "#;

/// A scene with a light, so that it loads without a warning.
fn world(text: &str) -> String {
    format!("WorldBegin LightSource \"point\"\n{text}")
}

fn load_world(text: &str) -> Loaded {
    load(&world(text))
}

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

fn positions(scene: &Loaded) -> Vec<Vec3> {
    scene.flat.vertices.iter().map(|vertex| vertex.position).collect()
}

fn warnings(scene: &Loaded) -> String {
    scene.warnings.iter().map(|warning| format!("{}\n", warning.message)).collect()
}

/// All that a render depends on, for comparing two ways to write one scene.
fn picture(Loaded { flat, view, .. }: &Loaded) -> String {
    let geometry = (&flat.vertices, &flat.primitives, &flat.geometries, &flat.shapes, &flat.instances);
    format!(
        "{view:?} {geometry:?} {:?}",
        (&flat.materials, &flat.texture_steps, &flat.quadrics, &flat.lights, &flat.media, &flat.floats)
    )
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is missing from:\n{text}");
}

//! `--pixelmaterial`: the shapes and materials behind a pixel.

use super::{Exit, edits, terminal};
use crate::error::Result;
use crate::probe::Probe;
use crate::{Error, Item, ItemKind, Scene};
use glam::UVec2;

/// Follows the ray through the pixel's centre straight on, past every surface.
pub fn run(scene: &Scene, pixel: UVec2) -> Result<Exit> {
    let loaded = &scene.loaded;
    if !pixel.cmplt(loaded.view.film.resolution).all() {
        return Err(Error::usage(format!("--pixelmaterial {},{} is outside the frame", pixel.x, pixel.y)));
    }
    let print = |label: &str, item| scene.describe(item).map(|item| terminal::print_line(edits::heading(label, &item)));
    let mut distance = 0.0;
    for (hit, surface) in Probe::default().look(&loaded.flat, &loaded.view).surfaces(pixel) {
        distance += hit.t;
        let (shape, instance) = loaded.items_hit(&hit);
        print(&format!("at {distance:.4}, shape"), shape)?;
        if let Some(instance) = instance {
            print("  object", instance)?;
        }
        let index = surface.geometry.material as usize;
        print(&format!("  material:{index}"), Item { kind: ItemKind::Material, index })?;
    }
    terminal::print_line("the sky");
    Ok(Exit::Success)
}

//! Builds the BVH that `whitecap_shading::bvh` describes: a binary tree by the surface area heuristic, then the
//! cheapest way to collapse it to eight-wide nodes. The result does not depend on the number of threads.

mod binary;
mod collapse;
mod wide;

use binary::{Item, Tree};
use rayon::prelude::*;
use whitecap_shading::bvh::LeafRow;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::View;
use whitecap_shading::{NONE, Scene};

/// Fills the scene's BVH tables.
pub fn build(flat: &mut FlatScene) {
    build_prototypes(flat, &vec![true; flat.prototypes.len()]);
}

/// The same for the prototypes of moving instances alone, which is all that the OptiX tracer needs.
pub fn build_moving(flat: &mut FlatScene) {
    let mut wanted = vec![false; flat.prototypes.len()];
    for instance in flat.instances.iter().filter(|instance| instance.motion != NONE) {
        wanted[instance.prototype as usize] = true;
    }
    build_prototypes(flat, &wanted);
}

fn build_prototypes(flat: &mut FlatScene, wanted: &[bool]) {
    let data = flat.data(&View::default());
    let scene = Scene::new(&data);
    let trees: Vec<Tree> = (wanted.par_iter().enumerate())
        .map(|(prototype, &wanted)| Tree::build(if wanted { items(scene, prototype as u32) } else { Vec::new() }))
        .collect();
    let (nodes, tags) = wide::emit(&trees);
    drop(trees);
    let leaves: Vec<[LeafRow; 3]> = tags.par_iter().map(|&tag| leaf(scene, tag)).collect();
    (flat.bvh_nodes, flat.bvh_leaves) = (nodes, leaves.into_flattened());
}

fn items(scene: Scene, index: u32) -> Vec<Item> {
    let prototype = scene.prototypes()[index];
    let primitives = prototype.primitives().into_par_iter().map(|primitive| {
        let kind = if prototype.shapes.range().contains(&primitive) {
            LeafRow::SHAPE
        } else if prototype.alpha_triangles.range().contains(&primitive) {
            LeafRow::ALPHA_TRIANGLE
        } else {
            LeafRow::OPAQUE_TRIANGLE
        };
        Item::new(scene.primitives()[primitive].bounds(scene), kind | primitive)
    });
    let instances = (0..if index == 0 { scene.instances().len() } else { 0 })
        .into_par_iter()
        .map(|instance| Item::new(scene.instances()[instance].bounds(scene), LeafRow::INSTANCE | instance));
    let mut items: Vec<Item> = primitives.chain(instances).collect();
    items.retain(Item::is_finite);
    items
}

fn leaf(scene: Scene, tag: u32) -> [LeafRow; 3] {
    let mut rows = [LeafRow { tag, ..LeafRow::default() }; 3];
    if tag & LeafRow::KIND < LeafRow::SHAPE {
        let [a, b, c] = scene.primitives()[tag & !LeafRow::KIND].indices.map(|index| scene.vertices()[index].position);
        for (axis, row) in rows.iter_mut().enumerate() {
            row.coordinates = glam::vec3(a[axis], b[axis], c[axis]);
        }
    }
    rows
}

//! What goes into a tree's leaves: instances, shapes, and triangles, in pairs where neighbours share an edge.

use crate::binary::Item;
use crate::pairs::{Corners, Triangle, pair_up, turns};
use crate::parallel::concat;
use crate::splitting::split_slanted_leaves;
use glam::{Vec3, vec4};
use rayon::prelude::*;
use std::ops::Range;
use whitecap_shading::Scene;
use whitecap_shading::bvh::{Block, Leaf, LeafHeader};
use whitecap_shading::math::Bounds;

/// The triangles among which one thread looks for pairs.
const RUN: usize = 4096;

pub fn primitives(scene: Scene, prototype_index: u32) -> Vec<Item> {
    let prototype = scene.prototypes()[prototype_index];
    let triangles = |all: Range<u32>, kind: u32| {
        let runs = all.clone().into_par_iter().step_by(RUN);
        runs.map(move |first| {
            let run = first..all.end.min(first + RUN as u32);
            pair_up(run.filter_map(|primitive| finite_triangle(scene, kind | primitive)))
        })
    };
    let shape = |shape: u32| Item::new(scene.primitives()[shape].bounds(scene), LeafHeader::SHAPE | shape);
    let mut runs: Vec<_> = triangles(prototype.opaque_triangles.range(), LeafHeader::OPAQUE_TRIANGLE).collect();
    runs.par_extend(triangles(prototype.alpha_triangles.range(), LeafHeader::ALPHA_TRIANGLE));
    runs.push(prototype.shapes.range().into_par_iter().map(shape).filter(Item::is_finite).collect());
    let mut items = concat(runs);
    split_slanted_leaves(scene, &mut items);
    items
}

fn finite_triangle(scene: Scene, tag: u32) -> Option<Triangle> {
    let corners = corners(scene, tag);
    let item = Item::new(Bounds::around(corners), tag);
    corners.iter().all(|corner| corner.is_finite()).then_some(Triangle { corners, item })
}

/// Those of a leaf: none, one or two.
pub fn triangles(scene: Scene, item: &Item) -> impl Iterator<Item = Corners> {
    item.tags().into_iter().filter(|&tag| tag < LeafHeader::SHAPE).map(move |tag| corners(scene, tag))
}

fn corners(scene: Scene, tag: u32) -> Corners {
    scene.primitives()[tag & !LeafHeader::KIND].indices.map(|index| scene.vertices()[index].position)
}

pub fn block(scene: Scene, item: &Item) -> Block {
    let tags = item.tags();
    let mut quad = [Vec3::ZERO; 4];
    let mut turned = [0; 2];
    let mut triangles = triangles(scene, item);
    if let Some(first) = triangles.next() {
        let mut fourth = first[0];
        if let Some(second) = triangles.next() {
            turned = turns(&first, &second).expect("a pair shares an edge");
            fourth = second[(turned[1] + 1) % 3];
        }
        quad = [first[turned[0]], first[(turned[0] + 1) % 3], first[(turned[0] + 2) % 3], fourth];
    }
    let axes = [0, 1, 2].map(|axis| vec4(quad[0][axis], quad[1][axis], quad[2][axis], quad[3][axis]));
    Block { leaf: Leaf { axes, header: LeafHeader { tags, turns: turned.map(|turn| turn as u32) } } }
}

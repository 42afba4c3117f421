//! What goes into a tree's leaves: instances, shapes, and triangles, in pairs where neighbours share an edge.

use super::binary::{Extent, Item, Tree};
use super::subtree::Subtree;
use glam::{Vec3, vec4};
use rayon::prelude::*;
use std::ops::Range;
use whitecap_shading::bvh::{Block, Leaf, LeafHeader};
use whitecap_shading::math::Bounds;
use whitecap_shading::{NONE, Scene};

/// How far down the list a triangle looks for its partner, and the runs that are paired by one thread.
const PARTNER_WINDOW: usize = 8;
const RUN: usize = 4096;
/// The most that a pair's box may have of the area of its triangles' boxes.
const LOOSEST_PAIR: f32 = 1.25;
/// The most boxes that are moved to bound all the instances.
const INSTANCE_BOXES: u32 = 1 << 20;

type Triangle = [Vec3; 3];

pub fn primitives(scene: Scene, prototype_index: u32) -> Vec<Item> {
    let prototype = scene.prototypes()[prototype_index];
    let triangles = |all: Range<u32>, kind: u32| {
        let runs = all.clone().into_par_iter().step_by(RUN);
        runs.flat_map_iter(move |first| pair_up(scene, first..all.end.min(first + RUN as u32), kind))
    };
    let shapes = (prototype.shapes.range().into_par_iter())
        .map(|shape| Item::new(scene.primitives()[shape].bounds(scene), [LeafHeader::SHAPE | shape, NONE]));
    triangles(prototype.opaque_triangles.range(), LeafHeader::OPAQUE_TRIANGLE)
        .chain(triangles(prototype.alpha_triangles.range(), LeafHeader::ALPHA_TRIANGLE))
        .chain(shapes.filter(Item::is_finite))
        .collect()
}

pub fn instances<'a>(
    scene: Scene<'a>,
    tree_of: impl Fn(u32) -> &'a Tree + Send + Sync,
) -> impl ParallelIterator<Item = Item> {
    let count = scene.instances().len();
    let levels = (INSTANCE_BOXES / count.max(1)).clamp(1, 512).ilog2();
    let item = move |index: u32| {
        let instance = scene.instances().entry(index);
        let (tree, map) = (Subtree::whole(tree_of(instance.prototype)), &instance.placement.render_from_object);
        let bounds = if instance.motion == NONE {
            tree.moved_bounds(map, levels, Bounds::EMPTY)
        } else {
            instance.bounds(scene)
        };
        Item::new(bounds, [LeafHeader::INSTANCE | index, NONE])
    };
    (0..count).into_par_iter().map(item).filter(Item::is_finite)
}

fn pair_up(scene: Scene, primitives: Range<u32>, kind: u32) -> Vec<Item> {
    let single = |primitive: u32| {
        let corners = corners(scene, primitive);
        let item = Item::new(Bounds::around(corners), [kind | primitive, NONE]);
        corners.iter().all(|corner| corner.is_finite()).then_some((corners, item))
    };
    let mut left: Vec<Option<(Triangle, Item)>> = primitives.map(single).collect();
    let mut items = Vec::with_capacity(left.len());
    for index in 0..left.len() {
        let Some((corners, item)) = left[index] else { continue };
        let suits = |(other_corners, other): &mut (Triangle, Item)| {
            let [own, others] = [&item, other].map(Item::extent);
            own.union(others).half_area() <= LOOSEST_PAIR * [own, others].map(Extent::half_area).iter().sum::<f32>()
                && turns(&corners, other_corners).is_some()
        };
        let partner = left[index + 1..].iter_mut().take(PARTNER_WINDOW).find_map(|other| other.take_if(suits));
        items.push(partner.map_or(item, |(_, partner)| item.paired_with(&partner)));
    }
    items
}

fn corners(scene: Scene, tag: u32) -> Triangle {
    scene.primitives()[tag & !LeafHeader::KIND].indices.map(|index| scene.vertices()[index].position)
}

/// `LeafHeader::turns` for two triangles that run along one edge in opposite directions.
fn turns(first: &Triangle, second: &Triangle) -> Option<[usize; 2]> {
    let mut both = (0..3).flat_map(|a| (0..3).map(move |b| [a, b]));
    both.find(|&[a, b]| first[a] == second[(b + 2) % 3] && first[(a + 2) % 3] == second[b])
}

pub fn block(scene: Scene, tags: [u32; 2]) -> Block {
    let (mut quad, mut turned) = ([Vec3::ZERO; 4], [0; 2]);
    if tags[0] & LeafHeader::KIND < LeafHeader::SHAPE {
        let first = corners(scene, tags[0]);
        let mut fourth = first[0];
        if tags[1] != NONE {
            let second = corners(scene, tags[1]);
            turned = turns(&first, &second).expect("a pair shares an edge");
            fourth = second[(turned[1] + 1) % 3];
        }
        quad = [first[turned[0]], first[(turned[0] + 1) % 3], first[(turned[0] + 2) % 3], fourth];
    }
    let axes = [0, 1, 2].map(|axis| vec4(quad[0][axis], quad[1][axis], quad[2][axis], quad[3][axis]));
    Block { leaf: Leaf { axes, header: LeafHeader { tags, turns: turned.map(|turn| turn as u32) } } }
}

//! Writes binary trees out as the blocks of eight-wide ones, one level of all of them at a time.

use super::binary::{Extent, Tree};
use super::leaves;
use super::subtree::Subtree;
use glam::{DVec3, Vec3, Vec3A};
use rayon::prelude::*;
use whitecap_shading::Scene;
use whitecap_shading::bvh::{Block, DEEPEST, Node, NodeHeader, Planes, WIDTH};

/// The blocks that one thread writes at a time.
const RUN: usize = 512;
/// A subtree that spans less of a node keeps a grid of its own, as its boxes would be a few cells each.
const SMALLEST_CUT: f32 = 1.0 / 64.0;
/// Of a cell's size, which keeps positions in cells finite.
const LEAST_EXPONENT: i32 = -60;

/// The blocks, starting with each tree's root.
pub fn emit(scene: Scene, trees: &[Tree]) -> Vec<Block> {
    let mut level: Vec<_> = trees.iter().map(Subtree::whole).collect();
    let mut blocks = Vec::with_capacity(trees.iter().map(|tree| 1 + tree.items.len() * 3 / 2).sum());
    for depth in 0..=DEEPEST {
        let is_leaf = |subtree: &Subtree| depth > 0 && subtree.items.len() == 1;
        let first = blocks.len();
        blocks.par_extend(level.par_iter().map(|subtree| match is_leaf(subtree) {
            true => leaves::block(scene, subtree.items[0].tags()),
            false => Block { node: Node::default() },
        }));
        // A node's first block counts from its run's first child, until the runs are joined.
        let runs = blocks[first..].par_chunks_mut(RUN).zip(level.par_chunks(RUN));
        let children = runs.map(|(blocks, subtrees)| {
            let mut children = Vec::new();
            for (block, subtree) in blocks.iter_mut().zip(subtrees).filter(|(_, subtree)| !is_leaf(subtree)) {
                block.node = open(*subtree, DEEPEST - 1 - depth, &mut children);
            }
            children
        });
        let (children, mut first_child): (Vec<_>, _) = (children.collect(), blocks.len());
        for ((blocks, subtrees), children) in blocks[first..].chunks_mut(RUN).zip(level.chunks(RUN)).zip(&children) {
            for (block, _) in blocks.iter_mut().zip(subtrees).filter(|(_, subtree)| !is_leaf(subtree)) {
                block.node.header.first_block = block.node().header.first_block + first_child as u32;
            }
            first_child += children.len();
        }
        level = children.concat();
    }
    blocks
}

/// The node at the top of `subtree`. What is in its slots is added to `children`.
fn open<'a>(subtree: Subtree<'a>, levels_left: usize, children: &mut Vec<Subtree<'a>>) -> Node {
    let first = children.len();
    if subtree.height() > 3 * levels_left {
        subtree.cut_evenly(WIDTH.ilog2(), children);
    } else if !subtree.items.is_empty() {
        subtree.cut(WIDTH, subtree.extent().size() * SMALLEST_CUT, children);
    }
    let slots = assign_slots(subtree.extent(), &children[first..]);
    children.truncate(first);
    children.extend(slots.iter().flatten());
    let mut node = node(subtree.extent(), slots);
    node.header.first_block = first as u32;
    node
}

/// Puts each part in the slot whose corner of the node it is nearest to, by exchanges.
fn assign_slots<'a>(whole: Extent, parts: &[Subtree<'a>]) -> [Option<Subtree<'a>>; WIDTH] {
    let mut offsets = [Vec3A::ZERO; WIDTH];
    for (offset, part) in offsets.iter_mut().zip(parts) {
        *offset = part.extent().key() - whole.key();
    }
    let corner = |slot: usize| Vec3A::from_array([1, 2, 4].map(|bit| if slot & bit == 0 { -1.0 } else { 1.0 }));
    let fit: [[f32; WIDTH]; WIDTH] = offsets.map(|offset| std::array::from_fn(|slot| offset.dot(corner(slot))));
    let mut part_in: [usize; WIDTH] = std::array::from_fn(|slot| slot);
    for _ in 0..WIDTH {
        let before = part_in;
        for (a, b) in (0..WIDTH).flat_map(|a| (0..a).map(move |b| (a, b))) {
            if fit[part_in[a]][b] + fit[part_in[b]][a] > fit[part_in[a]][a] + fit[part_in[b]][b] {
                part_in.swap(a, b);
            }
        }
        if part_in == before {
            break;
        }
    }
    part_in.map(|part| parts.get(part).copied())
}

/// Rounds every box outwards, to the finest grid that holds them all.
fn node(whole: Extent, slots: [Option<Subtree>; WIDTH]) -> Node {
    let mask =
        |holds: fn(Subtree) -> bool| (0..WIDTH).map(|slot| u8::from(slots[slot].is_some_and(holds)) << slot).sum();
    let (filled_slots, leaf_slots) = (mask(|_| true), mask(|part| part.items.len() == 1));
    if filled_slots == 0 {
        return Node { axes: Default::default(), header: NodeHeader::new(Vec3::ZERO, 0, 0, 0) };
    }
    let (min, max, last_plane) = (whole.min.as_dvec3(), whole.max.as_dvec3(), f64::from(Planes::LAST));
    let finest = (((max - min).max_element() / (2.0 * last_plane)).log2().ceil() as i32).max(LEAST_EXPONENT);
    let on_grid = |header: &NodeHeader, Extent { min, max }| {
        let in_cells = |p: Vec3A| p.as_dvec3() * f64::from(header.cells_per_unit()) - header.centre().as_dvec3();
        [in_cells(min) - Planes::MARGIN, in_cells(max) + Planes::MARGIN]
    };
    let header = (finest..)
        .map(|exponent| {
            NodeHeader::new(((min + max) / 2f64.powi(exponent + 1)).as_vec3(), exponent, filled_slots, leaf_slots)
        })
        .find(|header| on_grid(header, whole).iter().all(|corner| corner.abs().cmple(DVec3::splat(last_plane)).all()))
        .expect("a grid holds any finite box");
    let mut axes = [Planes::default(); 3];
    for (slot, part) in slots.into_iter().enumerate() {
        let Some([lower, upper]) = part.map(|part| on_grid(&header, part.extent())) else { continue };
        for (axis, Planes(planes)) in axes.iter_mut().enumerate() {
            // Truncating a positive number rounds it down, without a call to the maths library.
            let floor = |x: f64| ((x + 128.0) as i32 - 128) as i8;
            planes[slot] = [floor(lower[axis]), -floor(-upper[axis])];
        }
    }
    Node { axes, header }
}

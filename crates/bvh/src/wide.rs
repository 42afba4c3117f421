//! Writes binary trees out as the blocks of eight-wide ones, one level of all of them at a time.

use crate::binary::{Extent, Item};
use crate::parallel::concat;
use crate::subtree::Subtree;
use glam::{DVec3, Vec3, Vec3A};
use rayon::prelude::*;
use whitecap_shading::bvh::{Block, DEEPEST, LeafHeader, Node, NodeHeader, Planes, Slots, WIDTH};

/// The blocks that one thread writes at a time.
const RUN: usize = 512;
/// A subtree that spans less of a node keeps a grid of its own, as its boxes would be a few cells each.
pub const SMALLEST_CUT: f32 = 1.0 / 64.0;
/// Of a cell's size, which keeps positions in cells finite.
const LEAST_EXPONENT: i32 = -60;

/// Appends a node for each of `roots`, in order, and then all that is below them.
pub fn append(blocks: &mut Vec<Block>, roots: Vec<Subtree>, block_of_item: impl Fn(&Item) -> Block + Sync) {
    let mut level = roots;
    for depth in 0..=DEEPEST {
        let is_node = |subtree: &Subtree| depth == 0 || subtree.items.len() != 1;
        let first = blocks.len();
        blocks.par_extend(level.par_iter().map(|subtree| match is_node(subtree) {
            true => Block { node: Node::default() },
            false => block_of_item(&subtree.items[0]),
        }));

        // Each run of nodes numbers its children from zero.
        let runs = blocks[first..].par_chunks_mut(RUN).zip(level.par_chunks(RUN));
        let children_by_run = runs.map(|(blocks, subtrees)| {
            let mut children = Vec::new();
            for (block, subtree) in blocks.iter_mut().zip(subtrees).filter(|(_, subtree)| is_node(subtree)) {
                block.node = open(*subtree, DEEPEST - 1 - depth, &mut children);
            }
            children
        });
        let children_by_run: Vec<_> = children_by_run.collect();

        // Only now is it known where in the table each run's children start.
        let mut end = blocks.len();
        let start_of = |children: &Vec<_>| {
            end += children.len();
            (end - children.len()) as u32
        };
        let starts: Vec<u32> = children_by_run.iter().map(start_of).collect();
        (blocks[first..].par_chunks_mut(RUN), level.par_chunks(RUN), starts).into_par_iter().for_each(
            |(blocks, subtrees, start)| {
                for (block, _) in blocks.iter_mut().zip(subtrees).filter(|(_, subtree)| is_node(subtree)) {
                    block.node.header.first_block = block.node().header.first_block + start;
                }
            },
        );
        level = concat(children_by_run);
    }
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
    let mut kinds = Slots::default();
    for (slot, part) in slots.iter().enumerate() {
        match part.map(|part| part.items) {
            None => {}
            Some([item]) if item.subtree_root().is_some() => kinds.nodes |= 1 << slot,
            Some([item]) if item.tags()[0] >= LeafHeader::INSTANCE => kinds.instances |= 1 << slot,
            Some([_]) => kinds.leaves |= 1 << slot,
            Some(_) => kinds.nodes |= 1 << slot,
        }
    }
    if kinds == Slots::default() {
        return Node { axes: Default::default(), header: NodeHeader::new(Vec3::ZERO, 0, kinds) };
    }
    let header = finest_grid(whole, kinds);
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

fn finest_grid(whole: Extent, kinds: Slots) -> NodeHeader {
    let [min, max] = [whole.min.as_dvec3(), whole.max.as_dvec3()];
    let last_plane = f64::from(Planes::LAST);
    let finest = (((max - min).max_element() / (2.0 * last_plane)).log2().ceil() as i32).max(LEAST_EXPONENT);
    let grid = |exponent: i32| {
        let centre_in_cells = (min + max) / 2f64.powi(exponent + 1);
        NodeHeader::new(centre_in_cells.as_vec3(), exponent, kinds)
    };
    let is_inside = |corner: &DVec3| corner.abs().cmple(DVec3::splat(last_plane)).all();
    (finest..)
        .map(grid)
        .find(|header| on_grid(header, whole).iter().all(is_inside))
        .expect("a grid holds any finite box")
}

/// The box's lower and upper corner, in cells from the centre of the node's grid.
fn on_grid(header: &NodeHeader, Extent { min, max }: Extent) -> [DVec3; 2] {
    let in_cells = |point: Vec3A| point.as_dvec3() * f64::from(header.cells_per_unit()) - header.centre().as_dvec3();
    [in_cells(min) - Planes::MARGIN, in_cells(max) + Planes::MARGIN]
}

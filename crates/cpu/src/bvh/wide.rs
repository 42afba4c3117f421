//! Writes binary trees out as compressed eight-wide nodes, one level of all of them at a time.

use super::binary::{Extent, Fork, Tree};
use glam::{DVec3, Vec3A};
use rayon::prelude::*;
use whitecap_shading::bvh::{DEEPEST, Node, Slabs, WIDTH};

#[derive(Clone, Copy)]
struct Subtree<'a> {
    tree: &'a Tree,
    first_item: u32,
    items: u32,
    first_fork: u32,
}

impl<'a> Subtree<'a> {
    fn fork(self) -> Option<&'a Fork> {
        (self.items > 1).then(|| &self.tree.forks[self.first_fork as usize])
    }

    fn is_leaf(self) -> bool {
        self.fork().is_none_or(|fork| fork.choices.is_leaf)
    }

    fn extent(self) -> Extent {
        match self.fork() {
            Some(fork) => Extent { min: fork.bounds.min.into(), max: fork.bounds.max.into() },
            None => self.tree.items[self.first_item as usize].extent(),
        }
    }

    fn tags(self) -> impl Iterator<Item = u32> + 'a {
        self.tree.items[self.first_item as usize..][..self.items as usize].iter().map(|item| item.tag)
    }

    /// Cuts it into at most `slots` subtrees: the cheapest ones, or with `evenly` the shallowest.
    fn cut(self, slots: usize, evenly: bool, parts: &mut Vec<Self>) {
        let halves = (slots > 1).then_some((slots / 2, slots / 2));
        let share = |fork: &Fork| if evenly { halves } else { fork.choices.share(slots) };
        let Some((fork, (left_slots, right_slots))) = self.fork().and_then(|fork| Some((fork, share(fork)?))) else {
            return parts.extend((self.items > 0).then_some(self));
        };
        let Self { first_item, items, first_fork, .. } = self;
        let left = fork.left_items;
        Self { items: left, first_fork: first_fork + 1, ..self }.cut(left_slots, evenly, parts);
        Self { first_item: first_item + left, items: items - left, first_fork: first_fork + left, ..self }.cut(
            right_slots,
            evenly,
            parts,
        );
    }
}

/// What a run of nodes on one level comes to. The nodes' indices count from the run's own children and tags.
#[derive(Default)]
struct Run<'a> {
    nodes: Vec<Node>,
    children: Vec<Subtree<'a>>,
    tags: Vec<u32>,
}

/// The nodes, starting with each tree's root, and the tags of the leaves.
pub fn emit(trees: &[Tree]) -> (Vec<Node>, Vec<u32>) {
    let (mut nodes, mut tags) = (Vec::new(), Vec::new());
    let mut level: Vec<_> = trees
        .iter()
        .map(|tree| Subtree { tree, first_item: 0, items: tree.items.len() as u32, first_fork: 0 })
        .collect();
    for levels_left in (0..DEEPEST).rev() {
        let runs: Vec<Run> = level.par_chunks(256).map(|subtrees| emit_run(subtrees, levels_left)).collect();
        let next_level_start = nodes.len() + level.len();
        level.clear();
        for run in runs {
            let (first_child, first_leaf) = ((next_level_start + level.len()) as u32, tags.len() as u32);
            nodes.extend(run.nodes.iter().map(|node| Node {
                first_child: node.first_child + first_child,
                first_leaf: node.first_leaf + first_leaf,
                ..*node
            }));
            level.extend(run.children);
            tags.extend(run.tags);
        }
    }
    assert!(level.is_empty(), "the binary tree is too tall");
    (nodes, tags)
}

fn emit_run<'a>(subtrees: &[Subtree<'a>], levels_left: usize) -> Run<'a> {
    let (mut run, mut parts) = (Run::default(), Vec::new());
    for subtree in subtrees {
        parts.clear();
        let too_tall = subtree.fork().is_some_and(|fork| usize::from(fork.choices.height) > 3 * levels_left);
        subtree.cut(WIDTH, too_tall, &mut parts);
        let mut node =
            Node { first_child: run.children.len() as u32, first_leaf: run.tags.len() as u32, ..Node::default() };
        if !parts.is_empty() {
            let slots = assign_slots(subtree.extent(), &parts);
            quantise(&mut node, subtree.extent(), slots.map(|part| part.map(Subtree::extent)));
            for (slot, part) in slots.into_iter().enumerate().filter_map(|(slot, part)| Some((slot, part?))) {
                if part.is_leaf() {
                    node.contents |= ((1 << part.items) - 1) << (16 + 2 * slot);
                    run.tags.extend(part.tags());
                } else {
                    node.contents |= 1 << slot;
                    run.children.push(part);
                }
            }
        }
        run.nodes.push(node);
    }
    run
}

/// Puts each part in the slot whose corner of the node it is nearest to, by exchanges. Leaves have no order.
fn assign_slots<'a>(whole: Extent, parts: &[Subtree<'a>]) -> [Option<Subtree<'a>>; WIDTH] {
    let mut offsets = [Vec3A::ZERO; WIDTH];
    for (offset, part) in offsets.iter_mut().zip(parts).filter(|(_, part)| !part.is_leaf()) {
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

/// Rounds every box outwards to the node's grid.
fn quantise(node: &mut Node, whole: Extent, boxes: [Option<Extent>; WIDTH]) {
    let cell = ((whole.max - whole.min) / 254.99).max(Vec3A::splat(1e-30)).to_array();
    let cell = cell.map(|size| f32::from_bits((size.to_bits() + 0xffff) & !0xffff));
    (node.origin, node.cell_xy, node.cell_z) = (whole.min.into(), cell[0].to_bits() | cell[1].to_bits() >> 16, cell[2]);
    let (origin, inverse_cell) = (whole.min.as_dvec3(), DVec3::from_array(cell.map(f64::from)).recip());
    let margin = f64::from(Slabs::MARGIN);
    for (slot, extent) in boxes.into_iter().enumerate() {
        let Some(Extent { min, max }) = extent else { continue };
        let lower = (min.as_dvec3() - origin) * inverse_cell * (1.0 - margin);
        let upper = (max.as_dvec3() - origin) * inverse_cell * (1.0 + margin);
        for (axis, [lowers, uppers]) in node.planes.iter_mut().enumerate() {
            (lowers[slot], uppers[slot]) = (lower[axis] as u8, 255 - (255.0 - upper[axis]) as u8);
        }
    }
}

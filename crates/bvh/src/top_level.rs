//! The world's tree, which is all that is built again when instances move.
//!
//! It holds the instances side by side with the world's own primitives, so a ray pays for no second level where it
//! meets no instance. A world too large to sort again quickly gets a tree of its own once, and the top level holds
//! a few thousand of that tree's subtrees instead.

use crate::binary::{Item, Tree};
use crate::outline::Outline;
use crate::subtree::Subtree;
use crate::{leaves, reinsertion, wide};
use rayon::prelude::*;
use whitecap_shading::bvh::{Block, LeafHeader, WIDTH};
use whitecap_shading::{NONE, Scene};

/// A world of up to this many leaves goes into the top level leaf by leaf.
pub const MOST_LOOSE_ITEMS: usize = 1 << 14;
/// A larger one is cut into at least this many parts.
const FEWEST_WORLD_PARTS: usize = 1 << 10;
/// The most boxes that are transformed to bound all the instances.
const MOST_INSTANCE_BOXES: u32 = 1 << 20;
/// How finely it is rearranged, which takes about half a millisecond.
const REINSERTED_PARTS: usize = 1 << 9;

pub struct TopLevel {
    /// The leaves or subtrees of the world's own primitives.
    pub world: Vec<Item>,
    /// One for each prototype.
    pub outlines: Vec<Outline>,
    /// Where the top level starts in the table of blocks.
    pub first_block: usize,
}

impl TopLevel {
    /// Replaces the top level in `blocks`.
    pub fn build(&self, scene: Scene, blocks: &mut Vec<Block>) {
        let mut items = self.world.clone();
        items.par_extend(self.instances(scene));
        let tree = reinsertion::improve(Tree::build(items), REINSERTED_PARTS);

        // A node's children are consecutive, so a subtree's root is copied to its place among them.
        let roots = self.world.iter().filter_map(Item::subtree_root).max().map_or(0, |last| last + 1);
        let roots = blocks[..roots].to_vec();
        blocks.truncate(self.first_block);
        wide::append(blocks, vec![Subtree::whole(&tree)], |item| match item.subtree_root() {
            Some(root) => roots[root],
            None => leaves::block(scene, item),
        });
        blocks[0] = blocks[self.first_block];
    }

    fn instances(&self, scene: Scene) -> impl ParallelIterator<Item = Item> {
        let count = scene.instances().len();
        let levels = (MOST_INSTANCE_BOXES / count.max(1)).max(1).ilog2();
        let item = move |index: u32| {
            let instance = scene.instances().entry(index);
            let outline = &self.outlines[instance.prototype as usize];
            let bounds = match instance.motion {
                NONE => outline.transformed_bounds(&instance.placement.render_from_object, levels),
                _ => instance.bounds(scene),
            };
            Item::new(bounds, LeafHeader::INSTANCE | index)
        };
        (0..count).into_par_iter().map(item).filter(Item::is_finite)
    }
}

/// Cuts along the boundaries of the wide nodes that the whole tree would have, so that rays visit no more nodes.
pub fn cut_world<'a>(world: Subtree<'a>, parts: &mut Vec<Subtree<'a>>) {
    let most_items = world.items.len() / FEWEST_WORLD_PARTS;
    let mut pending = vec![world];
    while let Some(subtree) = pending.pop() {
        match subtree.items.len() {
            0 => {}
            count if count <= most_items => parts.push(subtree),
            _ => subtree.cut(WIDTH, subtree.extent().size() * wide::SMALLEST_CUT, &mut pending),
        }
    }
}

/// The items that stand for `parts`. The roots of those that are not single leaves are the blocks from `first_root` on.
pub fn items_of(parts: &[Subtree], first_root: usize) -> Vec<Item> {
    let mut next_root = first_root;
    let item = |part: &Subtree| match part.items {
        [leaf] => *leaf,
        _ => {
            next_root += 1;
            Item::of_subtree(part.extent().into(), next_root - 1)
        }
    };
    parts.iter().map(item).collect()
}

const _: () = assert!(MOST_LOOSE_ITEMS >= FEWEST_WORLD_PARTS, "a part may have one item, or cutting would not end");

//! Improves the top of a binary tree, by moving each subtree to where it adds the least area (Bittner, Hapala and
//! Havran 2013).
//!
//! Splitting from the top down buries a room's walls among its small things, and leaves all their boxes large.

use crate::binary::{Extent, Fork, Item, TALLEST, Tree};
use crate::collapse::Costs;
use crate::parallel::blank;
use crate::subtree::Subtree;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::successors;

/// The first round moves about twice this many subtrees, and each later round twice as many as the last.
const FIRST_PARTS: usize = 128;
/// Below this sum of the rounds' average savings, the gain is not worth a copy of the tree.
const LEAST_SAVING: f32 = 0.03;

/// The tree with its top rearranged, down to at most `most_parts` subtrees that stay as they are.
pub fn improve(tree: Tree, most_parts: usize) -> Tree {
    if tree.items.len() < 3 {
        return tree;
    }
    let mut top = Top::new(Subtree::whole(&tree));
    let mut saving = 0.0;
    let mut parts = FIRST_PARTS;
    while parts <= most_parts {
        top.open_largest(parts);
        saving += top.move_all();
        parts *= 2;
    }
    if saving < LEAST_SAVING || top.height() > TALLEST as usize {
        return tree;
    }
    top.into_tree()
}

struct Node<'a> {
    extent: Extent,
    parent: Option<usize>,
    contents: Contents<'a>,
}

#[derive(Clone, Copy)]
enum Contents<'a> {
    Children([usize; 2]),
    Part(Subtree<'a>),
}

/// A tree whose nodes can be linked anew.
struct Top<'a> {
    nodes: Vec<Node<'a>>,
    root: usize,
    /// The parts that have yet to be opened, by the bits of their area.
    closed: BinaryHeap<(u32, usize)>,
}

impl<'a> Top<'a> {
    fn new(whole: Subtree<'a>) -> Self {
        let mut top = Self { nodes: Vec::new(), root: 0, closed: BinaryHeap::new() };
        top.add_part(whole, None);
        top
    }

    fn add_part(&mut self, part: Subtree<'a>, parent: Option<usize>) -> usize {
        let index = self.nodes.len();
        self.nodes.push(Node { extent: part.extent(), parent, contents: Contents::Part(part) });
        self.closed.push((self.area(index).to_bits(), index));
        index
    }

    /// Replaces the largest part by its children until there are `parts`.
    fn open_largest(&mut self, parts: usize) {
        while self.nodes.len() < 2 * parts - 1
            && let Some((_, index)) = self.closed.pop()
        {
            if let Contents::Part(part) = self.nodes[index].contents
                && let Some(children) = part.children()
            {
                self.nodes[index].contents =
                    Contents::Children(children.map(|child| self.add_part(child, Some(index))));
            }
        }
    }

    /// Returns the average saving.
    fn move_all(&mut self) -> f32 {
        let mut order = Vec::from_iter(0..self.nodes.len());
        order.sort_by_cached_key(|&node| Reverse(self.nodes[node].parent.map(|fork| self.area(fork).to_bits())));
        order.iter().filter_map(|&node| self.move_to_best_place(node)).sum::<f32>() / order.len() as f32
    }

    /// Moves the node along with the fork above it. Returns the area that is saved, as a share of that fork's.
    fn move_to_best_place(&mut self, node: usize) -> Option<f32> {
        let fork = self.nodes[node].parent?;
        let fork_area = self.area(fork);
        let sibling = self.children(fork)?.into_iter().find(|&child| child != node)?;
        self.put_in_place_of(fork, sibling);
        let freed_area = fork_area - self.refit_above(sibling);

        let mut best = Place { beside: sibling, added_area: freed_area };
        self.search(self.root, self.nodes[node].extent, 0.0, &mut best);
        self.put_in_place_of(best.beside, fork);
        self.nodes[fork].contents = Contents::Children([best.beside, node]);
        self.nodes[best.beside].parent = Some(fork);
        self.nodes[fork].extent = self.nodes[best.beside].extent.union(self.nodes[node].extent);
        self.refit_above(fork);
        (best.beside != sibling).then(|| ((freed_area - best.added_area) / fork_area).min(1.0))
    }

    /// Looks at and below `node` for a better place for `moved`, which makes the nodes above grow by `growth`.
    fn search(&self, node: usize, moved: Extent, growth: f32, best: &mut Place) {
        let added_area = growth + self.nodes[node].extent.union(moved).half_area();
        // Rounding must not count as a gain, or equal boxes would form a chain.
        if added_area < 0.9999 * best.added_area {
            *best = Place { beside: node, added_area };
        }
        let growth = added_area - self.area(node);
        for child in self.children(node).into_iter().flatten() {
            if growth + moved.half_area() < 0.9999 * best.added_area {
                self.search(child, moved, growth, best);
            }
        }
    }

    fn put_in_place_of(&mut self, old: usize, new: usize) {
        let parent = self.nodes[old].parent;
        self.nodes[new].parent = parent;
        match parent.map(|parent| &mut self.nodes[parent].contents) {
            Some(Contents::Children(children)) => children[usize::from(children[1] == old)] = new,
            _ => self.root = new,
        }
    }

    /// Returns how much the area of the node's ancestors has grown.
    fn refit_above(&mut self, mut node: usize) -> f32 {
        let mut growth = 0.0;
        while let Some(parent) = self.nodes[node].parent
            && let Some([left, right]) = self.children(parent)
        {
            let extent = self.nodes[left].extent.union(self.nodes[right].extent);
            growth += extent.half_area() - self.area(parent);
            self.nodes[parent].extent = extent;
            node = parent;
        }
        growth
    }

    fn area(&self, node: usize) -> f32 {
        self.nodes[node].extent.half_area()
    }

    fn children(&self, node: usize) -> Option<[usize; 2]> {
        match self.nodes[node].contents {
            Contents::Children(children) => Some(children),
            Contents::Part(_) => None,
        }
    }

    fn height(&self) -> usize {
        let height_through = |node: &Node| match node.contents {
            Contents::Part(part) => part.height() + successors(node.parent, |&above| self.nodes[above].parent).count(),
            Contents::Children(_) => 0,
        };
        self.nodes.iter().map(height_through).max().unwrap_or(0)
    }

    fn item_count(&self, node: usize) -> usize {
        match self.nodes[node].contents {
            Contents::Children([left, right]) => self.item_count(left) + self.item_count(right),
            Contents::Part(part) => part.items.len(),
        }
    }

    fn into_tree(self) -> Tree {
        let count = self.item_count(self.root);
        let mut tree = Tree { items: blank(count), forks: blank(count - 1) };
        self.write(self.root, &mut tree.items, &mut tree.forks);
        tree
    }

    fn write(&self, node: usize, items: &mut [Item], forks: &mut [Fork]) -> Costs {
        let [left, right] = match self.nodes[node].contents {
            Contents::Children(children) => children,
            Contents::Part(part) => {
                items.copy_from_slice(part.items);
                forks.copy_from_slice(part.forks);
                return part.costs();
            }
        };
        let left_count = self.item_count(left);
        let (left_items, right_items) = items.split_at_mut(left_count);
        let (left_forks, right_forks) = forks[1..].split_at_mut(left_count - 1);
        let (left_costs, right_costs) =
            rayon::join(|| self.write(left, left_items, left_forks), || self.write(right, right_items, right_forks));
        let (costs, choices) = Costs::of_fork(self.area(node), &left_costs, &right_costs);
        forks[0] = Fork { bounds: self.nodes[node].extent.into(), left_items: left_count as u32, choices };
        costs
    }
}

struct Place {
    /// The node that becomes the moved one's sibling.
    beside: usize,
    added_area: f32,
}

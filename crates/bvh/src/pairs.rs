//! Puts triangles that share an edge in one leaf, where a ray tests both for little more than the price of one.

use crate::binary::Item;
use glam::Vec3;
use std::iter::successors;

/// The most that a pair's box may have of the area of its triangles' boxes.
const LOOSEST_PAIR: f32 = 1.25;

pub type Corners = [Vec3; 3];

#[derive(Clone, Copy)]
pub struct Triangle {
    pub corners: Corners,
    pub item: Item,
}

impl Triangle {
    /// The area of the pair's box over that of both triangles' boxes, if they can be paired.
    fn looseness_with(&self, other: &Self) -> Option<f32> {
        let together = self.item.extent().union(other.item.extent()).half_area();
        let apart = self.item.extent().half_area() + other.item.extent().half_area();
        (together <= LOOSEST_PAIR * apart && turns(&self.corners, &other.corners).is_some()).then(|| together / apart)
    }
}

/// `LeafHeader::turns` for two triangles that run along one edge in opposite directions.
pub fn turns(first: &Corners, second: &Corners) -> Option<[usize; 2]> {
    let mut both = (0..3).flat_map(|a| (0..3).map(move |b| [a, b]));
    both.find(|&[a, b]| first[a] == second[(b + 2) % 3] && first[(a + 2) % 3] == second[b])
}

/// A leaf for each pair, and for each triangle that finds no partner.
pub fn pair_up(triangles: impl Iterator<Item = Triangle>) -> Vec<Item> {
    // Most meshes list the halves of a quad together.
    let mut items = Vec::new();
    let mut singles = Vec::new();
    let mut triangles = triangles.peekable();
    while let Some(triangle) = triangles.next() {
        match triangles.next_if(|next| triangle.looseness_with(next).is_some()) {
            Some(next) => items.push(triangle.item.paired_with(&next.item)),
            None => singles.push(triangle),
        }
    }

    let edges = EdgeTable::new(&singles);
    let mut is_taken = vec![false; singles.len()];
    for (index, triangle) in singles.iter().enumerate() {
        if std::mem::replace(&mut is_taken[index], true) {
            continue;
        }
        let free = edges.neighbours(&triangle.corners).filter(|&other| !is_taken[other]);
        let candidates = free.filter_map(|other| Some((triangle.looseness_with(&singles[other])?, other)));
        match candidates.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, partner)) => {
                is_taken[partner] = true;
                items.push(triangle.item.paired_with(&singles[partner].item));
            }
            None => items.push(triangle.item),
        }
    }
    items
}

/// A hash table of directed edges, three for each triangle, in chains.
struct EdgeTable {
    first_in_bucket: Vec<Option<u32>>,
    next_in_bucket: Vec<Option<u32>>,
}

impl EdgeTable {
    /// Bounds the search where many triangles have the same edge.
    const LONGEST_CHAIN: usize = 4;

    fn new(triangles: &[Triangle]) -> Self {
        let buckets = (4 * triangles.len()).next_power_of_two();
        let mut table = Self { first_in_bucket: vec![None; buckets], next_in_bucket: Vec::new() };
        let edges = triangles.iter().flat_map(|&Triangle { corners: [a, b, c], .. }| [[a, b], [b, c], [c, a]]);
        for (number, edge) in (0..).zip(edges) {
            let bucket = table.bucket(edge);
            table.next_in_bucket.push(table.first_in_bucket[bucket].replace(number));
        }
        table
    }

    /// The triangles that may run along one of these edges in the other direction.
    fn neighbours(&self, &[a, b, c]: &Corners) -> impl Iterator<Item = usize> {
        let chain = |edge| {
            let first = self.first_in_bucket[self.bucket(edge)];
            successors(first, |&number| self.next_in_bucket[number as usize]).take(Self::LONGEST_CHAIN)
        };
        [[b, a], [c, b], [a, c]].into_iter().flat_map(chain).map(|number| number as usize / 3)
    }

    fn bucket(&self, [from, to]: [Vec3; 2]) -> usize {
        let words = (from + 3.0 * to).to_array().map(f32::to_bits);
        words.into_iter().fold(0, whitecap_shading::sampler::combine) as usize & (self.first_in_bucket.len() - 1)
    }
}

//! Gives a long, slanted leaf several small boxes in place of one that is mostly empty (Ernst and Greiner 2007).
//!
//! Each box gets a copy of the whole leaf. A ray may test it twice, and then gets the same answer, even with alpha.

use crate::binary::{Extent, Item};
use crate::leaves;
use crate::parallel::RUN;
use glam::{DVec3, Vec3A};
use rayon::prelude::*;
use whitecap_shading::Scene;

/// Halves boxes for as long as that saves the area of an average one, so the leaves can double at most.
pub fn split_slanted_leaves(scene: Scene, items: &mut Vec<Item>) {
    let area_of = |run: &[Item]| run.iter().map(|item| f64::from(item.extent().half_area())).sum();
    let total_area: f64 = items.par_chunks(RUN).map(area_of).collect::<Vec<f64>>().iter().sum();
    let least_saving = (total_area / items.len() as f64) as f32;
    // Halving a diagonal saves half of its box, and no triangle saves more.
    let large = items.par_iter_mut().filter(|item| item.extent().half_area() > 2.0 * least_saving);
    let copies = large.flat_map_iter(|item| {
        let polygons = leaves::triangles(scene, item).map(|corners| corners.map(DVec3::from).to_vec()).collect();
        let mut boxes = Vec::new();
        Piece { polygons, extent: item.extent() }.split(item.extent(), least_saving, &mut boxes);
        *item = item.with_extent(boxes.pop().expect("a piece has a box"));
        let leaf = *item;
        boxes.into_iter().map(move |extent| leaf.with_extent(extent))
    });
    let copies: Vec<Item> = copies.collect();
    items.extend(copies);
}

/// The part of a leaf's triangles that lies in a box.
struct Piece {
    polygons: Vec<Vec<DVec3>>,
    extent: Extent,
}

impl Piece {
    fn split(self, leaf: Extent, least_saving: f32, boxes: &mut Vec<Extent>) {
        let halves = [-1.0, 1.0].map(|side| self.half(side, leaf));
        let saving = self.extent.half_area() - halves[0].extent.half_area() - halves[1].extent.half_area();
        // A shape has no polygons, and its halves save minus infinity.
        if saving > least_saving {
            halves.into_iter().for_each(|half| half.split(leaf, least_saving, boxes));
        } else {
            boxes.push(self.extent);
        }
    }

    /// What lies on one side of the middle of the longest axis.
    fn half(&self, side: f64, leaf: Extent) -> Self {
        let axis = (self.extent.max - self.extent.min).max_position();
        let middle = f64::from(self.extent.key()[axis]) / 2.0;
        let height = |point: DVec3| side * (point[axis] - middle);
        let polygons: Vec<_> = self.polygons.iter().map(|polygon| clip(polygon, height)).collect();

        // The triangle test's rounding grows with the whole triangle.
        let margin = 8.0 * f32::EPSILON * leaf.min.abs().max(leaf.max.abs()).max_element();
        let points = polygons.iter().flatten().map(|point| Vec3A::from(point.as_vec3()));
        let around = |point: Vec3A| Extent { min: (point - margin).max(leaf.min), max: (point + margin).min(leaf.max) };
        Self { extent: points.map(around).fold(Extent::EMPTY, Extent::union), polygons }
    }
}

/// The part of a convex polygon whose `height` is not negative.
fn clip(polygon: &[DVec3], height: impl Fn(DVec3) -> f64) -> Vec<DVec3> {
    let mut kept = Vec::with_capacity(polygon.len() + 1);
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        if height(from) >= 0.0 {
            kept.push(from);
        }
        if height(from) * height(to) < 0.0 {
            kept.push(from.lerp(to, height(from) / (height(from) - height(to))));
        }
    }
    kept
}

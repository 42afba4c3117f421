//! The opacity maps of the triangles whose alpha is an image. Triangles with the same uvs, as leaves have, share one.

use glam::{IVec2, Vec2, vec2};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use whitecap_shading::Scene;
use whitecap_shading::image::Wrap;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{AlphaRange, Opacity, OpacityMap, triangle};
use whitecap_shading::texture::lookup::ImageLookup;
use whitecap_shading::view::View;

/// Finer maps would settle a few more hits, and miss the cache more often.
const TEXELS_PER_CELL: f32 = 4.0;
/// A coarser map would settle next to nothing.
const COARSEST_LEVEL: u32 = 2;
/// All maps get coarser until they have no more cells than this, which bounds their memory and the time to make them.
const MOST_CELLS: u64 = 1 << 22;

/// Fills the scene's `opacity_maps` and `alpha_ranges`.
pub(super) fn classify(flat: &mut FlatScene) {
    let data = flat.data(&View::default());
    let scene = Scene::new(&data);
    let images = outlines_by_lookup(flat, scene);
    let outlines = || images.values().flatten();
    let cells = |finest: u32| outlines().map(|outline| 1 << (2 * outline.level(finest))).sum::<u64>();
    let finest = (COARSEST_LEVEL..=OpacityMap::FINEST_LEVEL)
        .rfind(|&level| cells(level) <= MOST_CELLS)
        .unwrap_or(COARSEST_LEVEL);

    let count = outlines().flat_map(|outline| &outline.primitives).max().map_or(0, |&last| last as usize + 1);
    // The triangles in between get the first word, which says nothing.
    let mut maps = vec![OpacityMap::new(0, 0); count];
    let mut words = if count == 0 { Vec::new() } else { AlphaRange::pack(&[AlphaRange::ANY]).collect() };
    for (&lookup, outlines) in &images {
        let coverage = Coverage::new(scene, scene.image_lookups()[lookup]);
        let grids: Vec<_> = outlines.par_iter().map(|outline| outline.cells(&coverage, finest)).collect();
        for (outline, cells) in outlines.iter().zip(grids) {
            let map = OpacityMap::new(words.len() as u32, cells.len().ilog(4));
            words.extend(AlphaRange::pack(&cells));
            outline.primitives.iter().for_each(|&primitive| maps[primitive as usize] = map);
        }
    }
    flat.opacity_maps = maps.into();
    flat.alpha_ranges = words.into();
}

fn outlines_by_lookup(flat: &FlatScene, scene: Scene) -> BTreeMap<u32, Vec<Outline>> {
    let mut images = BTreeMap::<u32, Vec<Outline>>::new();
    let mut known = HashMap::new();
    for index in flat.prototypes.iter().flat_map(|prototype| prototype.alpha_triangles.range()) {
        let primitive = scene.primitives()[index];
        let geometry = &scene.geometries()[primitive.geometry];
        let Some(lookup) = geometry.alpha.as_lookup() else { continue };
        let uvs = triangle::uvs(geometry, &triangle::vertices(scene, primitive.indices));
        let outlines = images.entry(lookup).or_default();
        let place = *known.entry((lookup, uvs.map(|uv| uv.to_array().map(f32::to_bits)))).or_insert_with(|| {
            outlines.push(Outline::new(&scene.image_lookups()[lookup], uvs));
            outlines.len() - 1
        });
        outlines[place].primitives.push(index);
    }
    images
}

/// Where some triangles lie in an image, in texels.
struct Outline {
    corner: Vec2,
    edges: [Vec2; 2],
    /// Covers the rounding of a hit's place.
    margin: Vec2,
    primitives: Vec<u32>,
}

impl Outline {
    fn new(lookup: &ImageLookup, uvs: [Vec2; 3]) -> Self {
        let size = lookup.image.size().as_vec2();
        let [a, b, c] = uvs.map(|uv| (uv * lookup.uv_scale + lookup.uv_offset) * size);
        let largest_uv = uvs[0].abs().max(uvs[1].abs()).max(uvs[2].abs());
        let largest_term = (largest_uv * lookup.uv_scale.abs() + lookup.uv_offset.abs() + 1.0) * size;
        Self { corner: a, edges: [b - a, c - a], margin: 32.0 * f32::EPSILON * largest_term, primitives: Vec::new() }
    }

    fn level(&self, finest: u32) -> u32 {
        let longest = self.edges[0].abs().max(self.edges[1].abs()).max_element();
        ((longest / TEXELS_PER_CELL).log2().ceil() as u32).clamp(COARSEST_LEVEL, finest)
    }

    /// Row by row, or one cell if the whole triangle is clear or opaque.
    fn cells(&self, coverage: &Coverage, finest: u32) -> Vec<AlphaRange> {
        let whole = self.range(coverage, &[Vec2::ZERO, Vec2::X, Vec2::Y]);
        if whole.opacity() != Opacity::Unknown {
            return vec![whole];
        }
        let side = 1 << self.level(finest);
        let cell = |column: u32, row: u32| {
            if column + row >= side {
                return AlphaRange::ANY;
            }
            let first = vec2(column as f32, row as f32);
            self.range(coverage, &[Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(|step| (first + step) / side as f32))
        };
        (0..side * side).map(|index| cell(index % side, index / side)).collect()
    }

    /// Of the box around points with these barycentric coordinates.
    fn range(&self, coverage: &Coverage, points: &[Vec2]) -> AlphaRange {
        let places = || points.iter().map(|point| self.corner + self.edges[0] * point.x + self.edges[1] * point.y);
        let low = places().fold(Vec2::INFINITY, Vec2::min);
        let high = places().fold(Vec2::NEG_INFINITY, Vec2::max);
        coverage.between(low - self.margin, high + self.margin)
    }
}

/// The alpha of an image's texels, and of its blocks of 2x2, 4x4 and so on. Its sides are powers of two.
struct Coverage {
    levels: Vec<Vec<AlphaRange>>,
    size: IVec2,
    wrap: Wrap,
}

impl Coverage {
    fn new(scene: Scene, lookup: ImageLookup) -> Self {
        let size = lookup.image.size();
        let texel = |index: u32| {
            range_around(lookup.unclamped_number(lookup.image.texel(scene, index % size.x, index / size.x)))
        };
        let texels = (0..size.element_product()).into_par_iter().map(texel).collect();
        let mut coverage = Self { levels: vec![texels], size: size.as_ivec2(), wrap: lookup.wrap };
        for level in 1..=lookup.image.coarsest_level() {
            let size = coverage.size_of(level);
            let block = |index: i32| {
                let first = 2 * IVec2::new(index % size.x, index / size.x);
                coverage.of_blocks(level - 1, first, first + 1)
            };
            let blocks = (0..size.element_product()).into_par_iter().map(block).collect();
            coverage.levels.push(blocks);
        }
        coverage
    }

    fn size_of(&self, level: u32) -> IVec2 {
        (self.size >> level).max(IVec2::ONE)
    }

    /// Of every lookup in a box, which is given in texels.
    fn between(&self, low: Vec2, high: Vec2) -> AlphaRange {
        /// Beyond this, floats cannot tell texels apart.
        const FARTHEST: f32 = (1 << 24) as f32;
        /// More blocks fit the box more tightly, and take longer to read.
        const MOST_BLOCKS_ACROSS: i32 = 4;
        if !(low.abs().cmplt(Vec2::splat(FARTHEST)) & high.abs().cmplt(Vec2::splat(FARTHEST))).all() {
            return AlphaRange::ANY;
        }
        let mut first = (low - 0.5).floor().as_ivec2();
        let mut last = (high + 0.5).floor().as_ivec2();
        let inside = |texel: IVec2| texel.clamp(IVec2::ZERO, self.size - 1);
        match self.wrap {
            Wrap::Repeat => last = last.min(first + self.size),
            Wrap::Clamp => [first, last] = [first, last].map(inside),
            _ if first != inside(first) || last != inside(last) => return AlphaRange::ANY,
            _ => {}
        }
        let level = ((last - first).max_element() / MOST_BLOCKS_ACROSS).max(1).ilog2();
        self.of_blocks(level, first >> level, last >> level)
    }

    /// The image repeats.
    fn of_blocks(&self, level: u32, first: IVec2, last: IVec2) -> AlphaRange {
        let size = self.size_of(level);
        let blocks = &self.levels[level as usize];
        let block = |x: i32, y: i32| blocks[((y & (size.y - 1)) * size.x + (x & (size.x - 1))) as usize];
        let row = |y: i32| (first.x..=last.x).map(move |x| block(x, y));
        (first.y..=last.y).flat_map(row).fold(block(first.x, first.y), AlphaRange::union)
    }
}

fn range_around(alpha: f32) -> AlphaRange {
    /// Rounding may leave a white texel's mean of three channels just short of one.
    const OPAQUE: f32 = 1.0 - 2.0 * f32::EPSILON;
    /// Covers the rounding of a blend.
    const MARGIN: f32 = 1e-3;
    match alpha {
        ..=0.0 => AlphaRange { low: 0, high: 0 },
        OPAQUE.. => AlphaRange { low: 255, high: 255 },
        _ => AlphaRange { low: (255.0 * alpha - MARGIN) as u8, high: (255.0 * alpha + MARGIN).ceil() as u8 },
    }
}

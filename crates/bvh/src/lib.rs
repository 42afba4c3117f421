//! Internal to Whitecap, with no stable API: builds the BVH that `whitecap_shading::bvh` traverses.
//!
//! Triangles are paired into leaves, and slanted leaves get several boxes. Each tree is first a binary one, by the surface
//! area heuristic. The world's is improved by reinsertion, and all are collapsed to eight-wide nodes in the cheapest way.
//! The result depends on the scene alone: not on the number of threads, nor on the edits that led to it.

mod binary;
mod collapse;
mod exhaustive;
mod leaves;
mod outline;
mod pairs;
mod parallel;
mod reinsertion;
mod splitting;
mod subtree;
mod top_level;
mod wide;

use binary::Tree;
pub use exhaustive::exhaustive_hit;
use outline::Outline;
use rayon::prelude::*;
use std::ops::Range;
use subtree::Subtree;
use top_level::TopLevel;
use whitecap_shading::bvh::Block;
use whitecap_shading::scene::{FlatScene, HostTable, Rebuilt, SceneData};
use whitecap_shading::view::View;
use whitecap_shading::{Scene, Table};

/// How finely the world's tree is rearranged, which takes about 15 ms. A single object's gains little.
const REINSERTED_PARTS: usize = 1 << 13;

/// A scene with the BVH that is built for it.
pub struct Bvh {
    scene: FlatScene,
    /// The root of each prototype, the blocks below those roots, and last the top level. Empty if it is `unbuilt`.
    blocks: Vec<Block>,
    /// Without instances there is none, and the world is one more prototype.
    top_level: Option<TopLevel>,
}

impl Bvh {
    pub fn new(scene: &FlatScene) -> Self {
        let mut bvh = Self::unbuilt(scene);
        bvh.build_prototypes();
        bvh.build_top_level();
        bvh
    }

    /// For OptiX, which has trees of its own. Edits leave it unbuilt.
    pub fn unbuilt(scene: &FlatScene) -> Self {
        Self { scene: scene.clone(), blocks: Vec::new(), top_level: None }
    }

    /// Follows an edit of the scene, and says what that took.
    pub fn update(&mut self, edited: &FlatScene) -> Rebuilt {
        let rebuilt = edited.rebuilt_since(&self.scene);
        self.scene = edited.clone();
        if rebuilt == Rebuilt::Everything && !self.blocks.is_empty() {
            self.build_prototypes();
        }
        if rebuilt != Rebuilt::Nothing {
            self.build_top_level();
        }
        rebuilt
    }

    pub fn scene(&self) -> &FlatScene {
        &self.scene
    }

    /// The scene as the host traces it.
    pub fn data(&self, view: &View) -> SceneData<'_> {
        let mut data = self.scene.data(view);
        data.bvh = Table::new(&self.blocks);
        data
    }

    /// The scene's tables and then the blocks, as `SceneData::relocated` orders them.
    pub fn tables(&self) -> Vec<HostTable<'_>> {
        let mut tables = self.scene.tables();
        tables.push(HostTable::new("acceleration structure", &self.blocks));
        tables
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The only blocks that change when the top level is rebuilt.
    pub fn top_level_blocks(&self) -> Vec<Range<usize>> {
        self.top_level.as_ref().map_or(Vec::new(), |top| vec![0..1, top.first_block..self.blocks.len()])
    }

    fn build_prototypes(&mut self) {
        // The old blocks are freed before the new ones are built.
        self.blocks = Vec::new();
        let data = self.scene.data(&View::default());
        let scene = Scene::new(&data);
        let prototypes = 0..scene.prototypes().len();
        let has_top_level = prototypes.len() > 1;

        let mut items: Vec<_> =
            prototypes.into_par_iter().map(|prototype| leaves::primitives(scene, prototype)).collect();
        let most_blocks = items.iter().map(|items| 1 + items.len() * 3 / 2).sum::<usize>();
        let is_world_loose = has_top_level && items[0].len() <= top_level::MOST_LOOSE_ITEMS;
        let loose_items = if is_world_loose { std::mem::take(&mut items[0]) } else { Vec::new() };
        let mut trees: Vec<Tree> = items.into_par_iter().map(Tree::build).collect();
        let world = std::mem::take(&mut trees[0]);
        trees[0] = reinsertion::improve(world, REINSERTED_PARTS);

        let mut roots: Vec<Subtree> = trees.iter().map(Subtree::whole).collect();
        let mut world_parts = Vec::new();
        if has_top_level {
            // The top level takes the world's place as the first root.
            top_level::cut_world(std::mem::take(&mut roots[0]), &mut world_parts);
            roots.extend(world_parts.iter().filter(|part| part.items.len() > 1));
        }
        self.blocks.reserve_exact(most_blocks + 2 * (world_parts.len() + self.scene.instances.len()));
        wide::append(&mut self.blocks, roots, |item| leaves::block(scene, item));

        self.top_level = has_top_level.then(|| TopLevel {
            world: [loose_items, top_level::items_of(&world_parts, trees.len())].concat(),
            outlines: trees.par_iter().map(|tree| Outline::new(Subtree::whole(tree))).collect(),
            first_block: self.blocks.len(),
        });
    }

    fn build_top_level(&mut self) {
        if let Some(top_level) = &self.top_level {
            top_level.build(Scene::new(&self.scene.data(&View::default())), &mut self.blocks);
        }
    }
}

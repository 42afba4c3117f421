//! Geometry: the primitives, in the order that `Prototype` describes, their instances, and all bounds.
//!
//! What cannot be seen sets no feature: objects without instances, and instances of empty objects. A change to a
//! primitive makes them all again, as it does the BVH. Instances and materials change without that.

mod batch;
mod curve;
mod displacement;
mod instances;
mod mesh;
mod opacity;
mod origins;
mod oversized;
mod patch;
mod quadric;
mod sources;
mod subdivision;
#[cfg(test)]
mod tests;

pub(crate) use mesh::can_place;

use super::Update;
use super::tables::{Lease, Tables, VECTORS};
use super::texture::{Slots, TextureUse, Textures};
use crate::diagnostics::Diagnostics;
use crate::model::{Alpha, Input, LightId, MediumId, Shape, SurfaceAttributes, TextureId};
use batch::{Batch, Batches, Groups};
use glam::{DMat3, DMat4, DVec3};
use instances::Instances;
use patch::Reads;
use rayon::prelude::*;
use sources::ShapeSources;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use whitecap_shading::math::Bounds;
use whitecap_shading::ray::Hit;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{self, Geometry, Primitive, Prototype};
use whitecap_shading::texture::FloatSlot;
use whitecap_shading::view::View;
use whitecap_shading::{Features, NONE, Scene, Span};

#[derive(Clone, Default)]
pub(super) struct Layout {
    /// One for each of the flat scene's geometries. Their ranges count its primitives.
    batches: Arc<Vec<Batch>>,
    groups: Arc<Groups>,
    instances: Instances,
    sources: Arc<ShapeSources>,
    alphas: Arc<Alphas>,
    dependencies: Arc<Dependencies>,
    pub usage: Arc<Usage>,
}

/// What the primitives were made from, besides the shapes.
#[derive(Default)]
struct Dependencies {
    displacements: Vec<TextureUse>,
    /// The surfaces of the patches that may have become triangles, each with what it read.
    patches: Vec<(SurfaceAttributes, Reads)>,
    leases: Vec<Lease>,
}

/// Of the geometry that can be seen.
#[derive(Default)]
pub(super) struct Usage {
    features: Features,
    /// Those that a ray can enter through a surface.
    pub media: BTreeSet<MediumId>,
    pub triangles: usize,
    pub other_shapes: usize,
}

/// A geometry that shines.
pub(super) struct EmittingGeometry {
    pub light: LightId,
    pub geometry: usize,
    pub primitives: Range<u32>,
}

/// The slots of the alpha textures.
#[derive(Default)]
struct Alphas {
    slots: BTreeMap<TextureId, FloatSlot>,
    uses: Vec<TextureUse>,
    _leases: Vec<Lease>,
}

impl Alphas {
    fn new(ids: BTreeSet<TextureId>, textures: &Textures, tables: &mut Tables, diagnostics: &mut Diagnostics) -> Self {
        let mut maker = Slots::new(textures, tables);
        let mut slot = |id| diagnostics.check(maker.float(&Input::Texture(id))).unwrap_or(FloatSlot::constant(1.0));
        let slots = ids.into_iter().map(|id| (id, slot(id))).collect();
        Self { slots, uses: maker.uses, _leases: tables.take_leases() }
    }

    fn slot(&self, alpha: Alpha) -> FloatSlot {
        match alpha {
            Alpha::Constant(value) => FloatSlot::constant(value),
            Alpha::Texture(id) => self.slots[&id],
        }
    }

    fn reads(&self, surface: &SurfaceAttributes, flat: &FlatScene) -> Reads {
        let material = &flat.materials[surface.material.index()];
        // A mix does not say whether its inputs are oriented.
        let may_be_oriented = material.oriented || material.features.intersects(Features::BUMP | Features::MIX);
        let features = material.features | self.slot(surface.alpha).features();
        match (features.intersects(Features::DERIVATIVES | Features::TEXTURES), may_be_oriented) {
            (false, _) => Reads::Nothing,
            (true, false) => Reads::Uvs,
            (true, true) => Reads::Tangents,
        }
    }
}

fn is_cut_out(alpha: FloatSlot) -> bool {
    alpha.as_constant().is_none_or(|alpha| alpha < 1.0)
}

/// How much of the geometry a change makes stale. Each includes the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Nothing,
    Surfaces,
    Primitives,
}

impl Layout {
    /// The materials are up to date, and `needs_changed` says whether their features are new. Returns whether the
    /// primitives were made again.
    pub fn update(
        &mut self,
        update: Update,
        shapes: Arc<Vec<Shape>>,
        textures: &Textures,
        needs_changed: bool,
        tables: &mut Tables,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let mut stale = Stale::Primitives;
        if let Some(previous) = update.previous {
            stale =
                self.follow_shapes(&previous.shapes, &shapes).max(self.follow_textures(textures, tables, diagnostics));
            stale = stale.max(if needs_changed { Stale::Surfaces } else { Stale::Nothing });
            if stale < Stale::Primitives && self.patches_are_stale(&tables.flat) {
                stale = Stale::Primitives;
            }
            if stale < Stale::Primitives && !Arc::ptr_eq(&previous.instances, &update.model.instances) {
                stale = stale.max(self.instances.place_again(update, &self.groups, tables, diagnostics));
            }
        }
        if stale == Stale::Primitives {
            self.rebuild(update, Arc::unwrap_or_clone(shapes), textures, tables, diagnostics);
        }
        if stale >= Stale::Surfaces {
            self.update_surfaces(&mut tables.flat);
        }
        stale == Stale::Primitives
    }

    pub fn features(&self) -> Features {
        self.usage.features | self.instances.features
    }

    /// The model's shape that a hit is on, and the model's instance that placed it.
    pub fn sources_of(&self, flat: &FlatScene, hit: &Hit) -> (usize, Option<usize>) {
        let instance = self.instances.sources.get(hit.instance as usize).filter(|&&source| source != NONE);
        (self.sources.of(flat.primitives[hit.primitive as usize]), instance.map(|&source| source as usize))
    }

    pub fn emitters(&self) -> impl Iterator<Item = EmittingGeometry> {
        self.batches.iter().enumerate().filter_map(|(geometry, batch)| {
            Some(EmittingGeometry { light: batch.surface.area_light?, geometry, primitives: batch.range.clone() })
        })
    }

    /// Gives a shape its new material in place, if it has a geometry to itself. An emitter's lights depend on whether it
    /// shares one, and patches depend on their material.
    fn follow_shapes(&mut self, old: &Arc<Vec<Shape>>, new: &Arc<Vec<Shape>>) -> Stale {
        if Arc::ptr_eq(old, new) {
            return Stale::Nothing;
        }
        let mut repainted = 0;
        for (old, new) in old.iter().zip(new.iter()) {
            let is_repainted = old.attributes != new.attributes;
            let is_plain = new.attributes.area_light.is_none() && !new.form.has_patches();
            if !Arc::ptr_eq(&old.transform, &new.transform) || old.visible != new.visible || is_repainted && !is_plain {
                return Stale::Primitives;
            }
            repainted += usize::from(is_repainted && new.visible);
        }
        for batch in Arc::make_mut(&mut self.batches) {
            if let Some(shape) = batch.only_shape.filter(|&shape| batch.surface != new[shape as usize].attributes) {
                batch.surface = new[shape as usize].attributes;
                repainted -= 1;
            }
        }
        if repainted == 0 && old.len() == new.len() { Stale::Surfaces } else { Stale::Primitives }
    }

    fn follow_textures(&mut self, textures: &Textures, tables: &mut Tables, diagnostics: &mut Diagnostics) -> Stale {
        if textures.have_changed(&self.dependencies.displacements) {
            return Stale::Primitives;
        }
        if !textures.have_changed(&self.alphas.uses) {
            return Stale::Nothing;
        }
        let new = Alphas::new(self.alphas.slots.keys().copied().collect(), textures, tables, diagnostics);
        // A constant decides whether its primitives exist, and in which run.
        let constants = |alphas: &Alphas| alphas.slots.values().map(|slot| slot.as_constant()).collect::<Vec<_>>();
        let stale = if constants(&new) == constants(&self.alphas) { Stale::Surfaces } else { Stale::Primitives };
        self.alphas = Arc::new(new);
        stale
    }

    fn patches_are_stale(&self, flat: &FlatScene) -> bool {
        self.dependencies.patches.iter().any(|(surface, was)| self.alphas.reads(surface, flat) != *was)
    }

    fn rebuild(
        &mut self,
        update: Update,
        shapes: Vec<Shape>,
        textures: &Textures,
        tables: &mut Tables,
        diagnostics: &mut Diagnostics,
    ) {
        let texture = |shape: &Shape| if let Alpha::Texture(id) = shape.attributes.alpha { Some(id) } else { None };
        self.alphas = Arc::new(Alphas::new(shapes.iter().filter_map(texture).collect(), textures, tables, diagnostics));
        let (mut batches, mut groups, mut dependencies) =
            batch::collect(update, shapes, &self.alphas, Slots::new(textures, tables), diagnostics);
        store_vectors(&mut batches, tables);
        dependencies.leases = tables.take_leases();
        self.dependencies = Arc::new(dependencies);

        // An emitter with an alpha of zero still shines.
        let is_opaque_somewhere = |alpha| self.alphas.slot(alpha).as_constant().is_none_or(|alpha| alpha > 0.0);
        batches.list.retain(|batch| batch.surface.area_light.is_some() || is_opaque_somewhere(batch.surface.alpha));
        batches.list.iter().for_each(|batch| groups.is_filled[batch.group as usize] = true);
        self.instances = Instances::place(update, &groups, tables, diagnostics);
        self.groups = Arc::new(groups);
        self.sources = Arc::new(std::mem::take(&mut batches.sources));
        self.lay_out(batches, &mut tables.flat);
        find_prototype_bounds(&mut tables.flat);
        instances::find_bounds(&mut tables.flat, diagnostics);
    }

    /// Fills the tables of primitives. Each geometry still lacks its material and alpha.
    fn lay_out(&mut self, collected: Batches, flat: &mut FlatScene) {
        let Batches { mut list, indices, faces, .. } = collected;
        // The run of its prototype that a batch joins: opaque triangles, cut-out triangles, or other shapes.
        let run = |batch: &Batch| {
            let kind =
                if batch.of_triangles { usize::from(is_cut_out(self.alphas.slot(batch.surface.alpha))) } else { 2 };
            (self.instances.prototype_of(batch.group), kind)
        };
        list.retain(|batch| run(batch).0 != NONE);
        list.sort_by_key(run);

        let mut primitives = Vec::with_capacity(list.iter().map(|batch| batch.range.len()).sum());
        let mut face_indices = Vec::new();
        let mut prototypes = Vec::new();
        let mut remaining = list.iter_mut().zip(0..).peekable();
        for prototype in 0..self.instances.prototype_count() {
            let mut runs = [Span::default(); 3];
            for (kind, span) in runs.iter_mut().enumerate() {
                span.start = primitives.len() as u32;
                while let Some((batch, geometry)) = remaining.next_if(|(batch, _)| run(batch) == (prototype, kind)) {
                    if !faces.is_empty() {
                        face_indices.extend(batch.range.clone().map(|index| *faces.get(index as usize).unwrap_or(&0)));
                    }
                    let own = indices[batch.range.start as usize..batch.range.end as usize].iter();
                    batch.range =
                        Span::append(&mut primitives, own.map(|&indices| Primitive { indices, geometry })).range();
                }
                span.len = primitives.len() as u32 - span.start;
            }
            let [opaque_triangles, alpha_triangles, shapes] = runs;
            prototypes.push(Prototype { opaque_triangles, alpha_triangles, shapes, bounds: Bounds::EMPTY });
        }

        flat.vertices = collected.vertices.into();
        flat.shapes = collected.shapes.into();
        flat.quadrics = collected.quadrics.into();
        flat.curves = collected.curves.into();
        flat.placements = collected.placements.into();
        flat.primitives = primitives.into();
        flat.face_indices = face_indices.into();
        flat.opacity_maps = Default::default();
        flat.alpha_ranges = Default::default();
        flat.prototypes = prototypes.into();
        flat.geometries = list.iter().map(bare_geometry).collect();
        self.batches = Arc::new(list);
    }

    /// Gives each geometry its material and alpha, writing only those that change, and sums up what they use.
    fn update_surfaces(&mut self, flat: &mut FlatScene) {
        let mut usage = Usage::default();
        let mut has_new_alpha = false;
        for (index, batch) in self.batches.iter().enumerate() {
            let SurfaceAttributes { material, inside, outside, alpha, .. } = batch.surface;
            let alpha = self.alphas.slot(alpha);
            let mut features = flat.materials[material.index()].features | batch.features;
            let mut flags = batch.flags;
            if features.intersects(Features::DERIVATIVES) {
                flags |= Geometry::NEEDS_DERIVATIVES;
            }
            if is_cut_out(alpha) {
                flags |= Geometry::HAS_ALPHA;
                // Alpha is never filtered.
                features |= Features::ALPHA | alpha.features() & !Features::DERIVATIVES;
            }
            let old = flat.geometries[index];
            has_new_alpha |= old.alpha != alpha;
            if old.material != material.0 || old.flags != flags || old.alpha != alpha {
                flat.geometries[index] = Geometry { material: material.0, flags, alpha, ..old };
            }

            if self.instances.shows(batch.group) {
                usage.features |= features | Features::VERTEX_NORMALS.when(flags & Geometry::HAS_NORMALS != 0);
                *(if batch.of_triangles { &mut usage.triangles } else { &mut usage.other_shapes }) += batch.range.len();
                if inside != outside {
                    usage.media.extend(inside.into_iter().chain(outside));
                }
            }
        }
        self.usage = Arc::new(usage);
        if has_new_alpha {
            opacity::classify(flat);
        }
    }
}

fn bare_geometry(batch: &Batch) -> Geometry {
    let index = |medium: Option<MediumId>| medium.map_or(NONE, |medium| medium.0);
    Geometry {
        first_primitive: batch.range.start,
        inside: index(batch.surface.inside),
        outside: index(batch.surface.outside),
        tangent_offset: batch.tangent_offset,
        ..Geometry::default()
    }
}

/// Moves the tangents and the ribbons' normals into the scene's vectors, and makes their indices follow.
fn store_vectors(batches: &mut Batches, tables: &mut Tables) {
    let start = tables.store(VECTORS, std::mem::take(&mut batches.vectors)).start;
    for batch in batches.list.iter_mut().filter(|batch| batch.of_triangles && batch.flags & Geometry::HAS_TANGENTS != 0)
    {
        batch.tangent_offset = batch.tangent_offset.wrapping_add(start);
    }
    for shape in &mut batches.shapes {
        if let shape::Shape::Curve(piece) = shape
            && piece.normals != NONE
        {
            piece.normals += start;
        }
    }
}

fn union_of<T: Sync>(items: &[T], bounds: impl Fn(&T) -> Bounds + Sync) -> Bounds {
    const ITEMS_PER_TASK: usize = 1 << 14;
    let of_chunk = |chunk: &[T]| chunk.iter().map(&bounds).fold(Bounds::EMPTY, Bounds::union);
    if items.len() <= ITEMS_PER_TASK {
        return of_chunk(items);
    }
    items.par_chunks(ITEMS_PER_TASK).map(of_chunk).reduce(Bounds::default, Bounds::union)
}

fn find_prototype_bounds(flat: &mut FlatScene) {
    let data = flat.data(&View::default());
    let scene = Scene::new(&data).specialised(Features::ALL);
    let of_prototype = |prototype: &Prototype| {
        let Range { start, end } = prototype.primitives();
        union_of(&flat.primitives[start as usize..end as usize], |primitive| primitive.bounds(scene))
    };
    let bounds: Vec<Bounds> = flat.prototypes.par_iter().map(of_prototype).collect();
    flat.prototypes.iter_mut().zip(bounds).for_each(|(prototype, bounds)| prototype.bounds = bounds);
}

/// An estimate of how near the geometry comes to either viewpoint, from a few hundred primitives. Each counts by its
/// farthest corner, since rounding matters only beside its size.
pub(super) fn viewing_distance(flat: &FlatScene, viewpoints: [DVec3; 2]) -> f64 {
    fn spread<T>(items: &[T]) -> impl Iterator<Item = &T> {
        const SAMPLES: usize = 128;
        items.iter().step_by(items.len().div_ceil(SAMPLES).max(1))
    }
    let data = flat.data(&View::default());
    let scene = Scene::new(&data).specialised(Features::ALL);
    let bounds_of = |primitive: u32| flat.primitives[primitive as usize].bounds(scene);
    let in_world = flat.prototypes[0].primitives();
    let primitives = spread(&flat.primitives[..in_world.len()]).map(|primitive| primitive.bounds(scene));
    let geometries = spread(&flat.geometries).map(|geometry| geometry.first_primitive).filter(|i| in_world.contains(i));
    let instances = spread(&flat.instances).map(|instance| {
        let first = flat.prototypes[instance.prototype as usize].primitives().start;
        instance.placement.render_from_object.bounds(bounds_of(first))
    });

    let mut nearest = f64::INFINITY;
    for Bounds { min, max } in primitives.chain(geometries.map(bounds_of)).chain(instances) {
        for point in viewpoints {
            let farthest_corner = (min.as_dvec3() - point).abs().max((max.as_dvec3() - point).abs());
            nearest = nearest.min(farthest_corner.length());
        }
    }
    nearest
}

/// The factor by which a transform scales every length, if there is one.
fn uniform_scale(transform: DMat4) -> Option<f32> {
    let linear = DMat3::from_mat4(transform);
    let scale = linear.determinant().abs().cbrt();
    (linear.transpose() * linear / scale.powi(2)).abs_diff_eq(DMat3::IDENTITY, 4e-6).then_some(scale as f32)
}

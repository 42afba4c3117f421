//! From the model to the flat scene. It knows the tables, and nothing of pbrt's text.
//!
//! Each stage compares the model with the one before, and makes again only what differs. A table that no stage writes
//! stays shared with the back ends, which is how they know what to keep.

mod geometry;
mod light;
mod light_paths;
mod material;
mod medium;
pub(crate) mod spectrum;
mod tables;
mod texture;
mod view;

pub(crate) use geometry::can_place;
pub(crate) use light::RgbImage;
pub use view::Spaces;

use crate::diagnostics::{Diagnostics, Severity};
use crate::model::{Model, Parts};
use crate::options::LoadOptions;
use glam::{DMat4, DVec3};
use std::sync::Arc;
use tables::{Lease, Tables};
use whitecap_shading::Features;
use whitecap_shading::ray::Hit;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::{Quantity, View};

/// An instance's primitives count once, however often it is placed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub triangles: usize,
    pub other_shapes: usize,
    pub vertices: usize,
    pub instances: usize,
    pub materials: usize,
    pub textures: usize,
    pub lights: usize,
    pub media: usize,
}

/// The flat scene, and what each of its parts was made from. A clone is cheap, so a change is tried on one.
#[derive(Clone, Default)]
pub(crate) struct Flattener {
    tables: Tables,
    /// Of render space, in the world.
    pub origin: DVec3,
    textures: texture::Textures,
    materials: material::Materials,
    geometry: geometry::Layout,
    media: medium::Media,
    lights: light::Lights,
    view_leases: Vec<Lease>,
    pub counts: Counts,
}

/// What every stage starts from.
#[derive(Clone, Copy)]
struct Update<'a> {
    /// Without its shapes, which are handed over separately.
    model: &'a Model,
    /// What the tables were made from, unless they are to be made anew.
    previous: Option<&'a Model>,
    /// A translation.
    render_from_world: DMat4,
}

impl Update<'_> {
    /// Whether any part of one kind is new.
    fn changes_any<T>(&self, parts: impl Fn(&Model) -> &Parts<T>) -> bool {
        self.previous.is_none_or(|previous| !Arc::ptr_eq(parts(previous), parts(self.model)))
    }

    fn changes<T>(&self, parts: impl Fn(&Model) -> &Parts<T>, index: usize) -> bool {
        self.previous.is_none_or(|previous| !Arc::ptr_eq(&parts(previous)[index], &parts(self.model)[index]))
    }
}

impl Flattener {
    pub fn new(options: &LoadOptions) -> Self {
        let mut flattener = Self { materials: material::Materials::new(options.exact_layers), ..Self::default() };
        flattener.tables.copies_images = options.reloadable;
        flattener
    }

    pub fn flat(&self) -> &FlatScene {
        &self.tables.flat
    }

    pub fn share_equal_tables(&mut self, other: &FlatScene) {
        self.tables.flat.share_equal_tables(other);
    }

    pub fn sources_of(&self, hit: &Hit) -> (usize, Option<usize>) {
        self.geometry.sources_of(self.flat(), hit)
    }

    /// Flattens all but the view, in a space that starts at `origin`. `previous` is the model of the last call. Each
    /// mesh that nobody else holds is freed as soon as it is in the tables. After an error, the tables are of no use.
    pub fn update_world(
        &mut self,
        mut model: Model,
        previous: Option<&Model>,
        origin: DVec3,
        diagnostics: &mut Diagnostics,
    ) {
        let shapes = std::mem::take(&mut model.shapes);
        let previous = previous.filter(|_| origin == self.origin);
        self.origin = origin;
        let update = Update { model: &model, previous, render_from_world: DMat4::from_translation(-origin) };
        let tables = &mut self.tables;
        tables.forget_unused();

        self.textures.update(update, diagnostics);
        let needs_changed = self.materials.update(update, &shapes, &self.textures, tables, diagnostics);
        let is_rebuilt = self.geometry.update(update, shapes, &self.textures, needs_changed, tables, diagnostics);
        self.media.update(update, tables, diagnostics);
        self.lights.update(update, is_rebuilt, &self.geometry, tables, diagnostics);
        tables.is_loaded = true;

        self.counts = Counts {
            triangles: self.geometry.usage.triangles,
            other_shapes: self.geometry.usage.other_shapes,
            vertices: tables.flat.vertices.len(),
            instances: tables.flat.instances.len(),
            materials: model.materials.len(),
            textures: model.textures.len(),
            lights: self.lights.count(),
            media: model.media.len(),
        };
    }

    /// Follows `update_world`, and completes the scene's features, which depend on the integrator.
    pub fn update_view(&mut self, model: &Model, diagnostics: &mut Diagnostics) -> (View, Spaces) {
        let (view, spaces) = view::flatten(model, self.origin, &mut self.tables, diagnostics);
        self.view_leases = self.tables.take_leases();

        let entered = self.geometry.usage.media.iter().copied().chain(model.camera_medium);
        let entered = entered.chain(model.light_media.iter().flatten().copied().filter(|_| view.light_paths() > 0));
        let media = self.media.features(entered);
        let features = self.geometry.features() | self.lights.features() | media.when(view.integrator.volumes);
        self.tables.flat.features = features;

        let is_lit = self.counts.lights > 0 || media.intersects(Features::EMISSIVE_MEDIA);
        if !is_lit && view.integrator.quantity == Quantity::Radiance && !diagnostics.has_errors() {
            diagnostics.add(Severity::Warning, "the scene has no lights, so the image is black".into());
        }
        if !view.integrator.volumes && (media != Features::EMPTY || features.intersects(Features::SUBSURFACE)) {
            let message = "it ignores media and subsurface scattering; \"volpath\" renders them";
            model.integrator.declaration.warn(diagnostics, "", message);
        }
        if !diagnostics.has_errors() {
            light_paths::prepare(&mut self.tables.flat, &view);
        }
        (view, spaces)
    }

    /// Frees what only `update_world` needs.
    pub fn discard_world(&mut self) {
        self.textures = texture::Textures::default();
    }

    /// Whether a camera at `eye` would see rounding errors in a render space that starts at `origin`.
    pub fn is_too_far(&self, eye: DVec3, origin: DVec3) -> bool {
        /// At this ratio, rounding moves the nearest things by about a fiftieth of a pixel.
        const MOST_OFFSET_PER_DISTANCE: f64 = 256.0;
        let viewpoints = [eye, origin].map(|point| point - self.origin);
        eye != origin
            && eye.distance(origin) > MOST_OFFSET_PER_DISTANCE * geometry::viewing_distance(self.flat(), viewpoints)
    }
}

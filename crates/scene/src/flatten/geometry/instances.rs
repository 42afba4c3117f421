//! Instances, and the prototypes that they need.

use super::batch::Groups;
use super::{Stale, union_of};
use crate::diagnostics::{Diagnostics, Error, Severity, about};
use crate::flatten::Update;
use crate::flatten::tables::{Lease, MOTIONS, Tables};
use crate::limits;
use crate::model::inverse;
use glam::{DMat4, Vec3};
use std::sync::Arc;
use whitecap_shading::motion::Motion;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{Instance, Placement};
use whitecap_shading::view::View;
use whitecap_shading::{Features, NONE, Scene};

#[derive(Clone, Default)]
pub(super) struct Instances {
    /// For each group, its prototype in the flat scene, or `NONE`. One that is no longer shown keeps its prototype.
    prototypes: Arc<Vec<u32>>,
    /// For each group.
    is_shown: Arc<Vec<bool>>,
    /// For each instance of the flat scene, the model's, or `NONE` for a shape that moves.
    pub sources: Arc<Vec<u32>>,
    pub features: Features,
    _leases: Vec<Lease>,
}

impl Instances {
    /// Numbers the prototypes in the order in which they are first shown.
    pub fn place(update: Update, groups: &Groups, tables: &mut Tables, diagnostics: &mut Diagnostics) -> Self {
        let placed = Placed::all(update, groups, diagnostics);
        let mut prototypes = vec![NONE; groups.is_filled.len()];
        let mut count = 0;
        for group in placed.groups() {
            if prototypes[group] == NONE {
                prototypes[group] = count;
                count += 1;
            }
        }
        placed.store(Arc::new(prototypes), tables)
    }

    /// Places them all with the prototypes that there are, unless one is lacking.
    pub fn place_again(
        &mut self,
        update: Update,
        groups: &Groups,
        tables: &mut Tables,
        diagnostics: &mut Diagnostics,
    ) -> Stale {
        if update.model.instances.iter().any(|instance| groups.of(instance.object, instance.material).is_none()) {
            return Stale::Primitives;
        }
        let placed = Placed::all(update, groups, diagnostics);
        if placed.groups().any(|group| self.prototypes[group] == NONE) {
            return Stale::Primitives;
        }
        let old = std::mem::replace(self, placed.store(self.prototypes.clone(), tables));
        find_bounds(&mut tables.flat, diagnostics);
        if old.is_shown == self.is_shown { Stale::Nothing } else { Stale::Surfaces }
    }

    pub fn prototype_of(&self, group: u32) -> u32 {
        self.prototypes[group as usize]
    }

    pub fn prototype_count(&self) -> u32 {
        self.prototypes.iter().filter(|&&prototype| prototype != NONE).count() as u32
    }

    pub fn shows(&self, group: u32) -> bool {
        self.is_shown[group as usize]
    }
}

/// Instances that still name their groups for prototypes, and count their motions from zero.
struct Placed {
    instances: Vec<Instance>,
    sources: Vec<u32>,
    motions: Vec<Motion>,
    times: [f32; 2],
}

impl Placed {
    fn all(update: Update, groups: &Groups, diagnostics: &mut Diagnostics) -> Self {
        let model = update.model;
        let mut placed = Self {
            instances: Vec::with_capacity(model.instances.len()),
            sources: Vec::new(),
            motions: Vec::new(),
            times: model.times,
        };
        for &(part, keys) in &groups.moving_parts[Groups::WORLD as usize] {
            placed.add(groups, part, keys);
        }
        placed.sources.resize(placed.instances.len(), NONE);
        for (instance, source) in model.instances.iter().zip(0..).filter(|(instance, _)| instance.visible) {
            let mut warn = |severity, message: &str| {
                let message = about("ObjectInstance", &model.objects[instance.object.index()], "", message);
                diagnostics.add(severity, Error::at(instance.location, message));
            };
            let group = groups.of(instance.object, instance.material).expect("each instance has a group");
            let world_from_prototype = DMat4::from_translation(groups.origins[group as usize]);
            let place = |key: DMat4| update.render_from_world * key * world_from_prototype;
            let start = place(instance.transform.start);
            let end = if instance.transform.is_moving() { place(instance.transform.keys()[1]) } else { start };
            if !placed.add(groups, group, [start, end]) {
                warn(Severity::Warning, "its transform cannot be inverted, so it is left out");
            }
            // There are only two levels, so each moving part of an object is an instance of its own.
            for &(part, [part_start, part_end]) in &groups.moving_parts[group as usize] {
                if placed.add(groups, part, [start * part_start, end * part_end]) && instance.transform.is_moving() {
                    warn(Severity::Substitution, "it moves and has moving parts; the two motions are joined into one");
                }
            }
            placed.sources.resize(placed.instances.len(), source);
        }
        placed
    }

    /// Returns false if the group has primitives and a key cannot be inverted.
    fn add(&mut self, groups: &Groups, group: u32, keys @ [start, end]: [DMat4; 2]) -> bool {
        if !groups.is_filled[group as usize] {
            return true;
        }
        let Some(inverted) = inverse(start).filter(|_| start == end || inverse(end).is_some()) else { return false };
        let placement =
            Placement { render_from_object: start.as_mat4().into(), object_from_render: inverted.as_mat4().into() };
        let mut motion = NONE;
        if start != end && self.times[0] < self.times[1] {
            motion = self.motions.len() as u32;
            self.motions.push(Motion::new(keys, self.times));
        }
        self.instances.push(Instance { placement, prototype: group, motion });
        true
    }

    /// The world, and then each instance's.
    fn groups(&self) -> impl Iterator<Item = usize> {
        let shown = self.instances.iter().map(|instance| instance.prototype);
        [Groups::WORLD].into_iter().chain(shown).map(|group| group as usize)
    }

    fn store(mut self, prototypes: Arc<Vec<u32>>, tables: &mut Tables) -> Instances {
        let mut is_shown = vec![false; prototypes.len()];
        self.groups().for_each(|group| is_shown[group] = true);
        let features = Features::INSTANCES.when(!self.instances.is_empty())
            | Features::MOVING_INSTANCES.when(!self.motions.is_empty());
        let first_motion = tables.store(MOTIONS, self.motions).start;
        for instance in &mut self.instances {
            instance.prototype = prototypes[instance.prototype as usize];
            if instance.motion != NONE {
                instance.motion += first_motion;
            }
        }
        tables.flat.instances = self.instances.into();
        Instances {
            prototypes,
            is_shown: Arc::new(is_shown),
            sources: Arc::new(self.sources),
            features,
            _leases: tables.take_leases(),
        }
    }
}

/// The scene's, from its prototypes'.
pub(super) fn find_bounds(flat: &mut FlatScene, diagnostics: &mut Diagnostics) {
    let data = flat.data(&View::default());
    let of_instances = union_of(&flat.instances, |instance| instance.bounds(Scene::new(&data)));
    flat.bounds = of_instances.union(flat.prototypes[0].bounds);
    let reach = flat.bounds.min.abs().max(flat.bounds.max.abs());
    if !flat.bounds.is_empty() && !reach.cmple(Vec3::splat(limits::COORDINATE)).all() {
        diagnostics
            .report(format!("the scene reaches past the limit of {:e} from the camera", limits::COORDINATE).into());
    }
}

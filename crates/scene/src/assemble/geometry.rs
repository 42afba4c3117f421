//! Puts the primitives in the order that `Prototype` describes, places the instances, and finds all bounds.
//!
//! What cannot be seen is left out, and sets no feature: objects without instances, and instances of empty objects.

use super::Looks;
use crate::describe::{Batch, Description, InstanceUse, Shapes, inverse};
use crate::diagnostics::Severity;
use crate::{Loader, limits};
use glam::{DMat4, Vec3};
use rayon::prelude::*;
use std::ops::Range;
use whitecap_shading::math::Bounds;
use whitecap_shading::motion::Motion;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{Geometry, Instance, Placement, Primitive, Prototype};
use whitecap_shading::texture::FloatSlot;
use whitecap_shading::view::View;
use whitecap_shading::{Features, NONE, Scene, Span};

/// A geometry whose lights are still to be made.
pub(super) struct Emitter {
    pub area_light: u32,
    pub geometry: u32,
    pub primitives: Range<u32>,
}

pub(super) fn lay_out(scene: &mut Description, view: &View, looks: &Looks) -> Vec<Emitter> {
    let (loader, mut shapes) = (&mut scene.loader, std::mem::take(&mut scene.shapes));
    let alpha = |batch: &Batch| looks.alpha(&batch.look);
    // An emitter with an alpha of zero still shines.
    shapes.batches.retain(|batch| batch.look.area_light != NONE || alpha(batch).as_constant().is_none_or(|a| a > 0.0));
    let order = place_instances(loader, &shapes, scene.settings.times);
    shapes.batches.retain(|batch| order[batch.prototype as usize] != NONE);
    let run = |batch: &Batch| match batch.of_triangles {
        true => usize::from(is_cut_out(alpha(batch))),
        false => 2,
    };
    shapes.batches.sort_by_key(|batch| (order[batch.prototype as usize], run(batch)));

    let flat = &mut loader.flat;
    flat.primitives.reserve_exact(shapes.batches.iter().map(|batch| batch.indices.len()).sum());
    let (mut batches, mut emitters) = (shapes.batches.iter().peekable(), Vec::new());
    for prototype in 0..order.iter().filter(|&&index| index != NONE).count() as u32 {
        let [opaque_triangles, alpha_triangles, other_shapes] = [0, 1, 2].map(|wanted| {
            let start = flat.primitives.len() as u32;
            while let Some(batch) = batches.next_if(|b| (order[b.prototype as usize], run(b)) == (prototype, wanted)) {
                let (geometry, material) = (flat.geometries.len() as u32, looks.material(&batch.look));
                let primitives =
                    add_geometry(flat, batch, &shapes.indices[batch.indices.clone()], material, alpha(batch));
                if batch.look.area_light != NONE {
                    emitters.push(Emitter { area_light: batch.look.area_light, geometry, primitives });
                }
            }
            Span { start, len: flat.primitives.len() as u32 - start }
        });
        flat.prototypes.push(Prototype {
            opaque_triangles,
            alpha_triangles,
            shapes: other_shapes,
            bounds: Bounds::EMPTY,
        });
    }
    find_bounds(flat, view);
    let Bounds { min, max } = flat.bounds;
    if !flat.bounds.is_empty() && !min.abs().max(max.abs()).cmple(Vec3::splat(limits::COORDINATE)).all() {
        loader.report(format!("the scene reaches past the limit of {:e} from the camera", limits::COORDINATE).into());
    }
    emitters
}

fn is_cut_out(alpha: FloatSlot) -> bool {
    alpha.as_constant().is_none_or(|alpha| alpha < 1.0)
}

/// Returns its primitives.
fn add_geometry(
    flat: &mut FlatScene,
    batch: &Batch,
    indices: &[[u32; 3]],
    material: u32,
    alpha: FloatSlot,
) -> Range<u32> {
    let mut features = flat.materials[material as usize].features;
    let mut flags = batch.flags;
    if features.intersects(Features::DERIVATIVES) {
        flags |= Geometry::NEEDS_DERIVATIVES;
    }
    if is_cut_out(alpha) {
        flags |= Geometry::HAS_ALPHA;
        // Alpha is never filtered.
        features |= Features::ALPHA | alpha.features() & !Features::DERIVATIVES;
    }
    if !batch.of_triangles {
        features = indices.iter().fold(features, |all, &[shape, ..]| all | flat.shapes[shape as usize].features());
    }
    flat.features |= features | Features::VERTEX_NORMALS.when(flags & Geometry::HAS_NORMALS != 0);
    let geometry = flat.geometries.len() as u32;
    let primitives = Span::append(&mut flat.primitives, indices.iter().map(|&indices| Primitive { indices, geometry }));
    flat.geometries.push(Geometry {
        material,
        flags,
        first_primitive: primitives.start,
        inside: batch.look.inside,
        outside: batch.look.outside,
        alpha,
        tangent_offset: batch.tangent_offset,
        ..Geometry::default()
    });
    primitives.range()
}

/// Returns the scene's index for each of the description's prototypes, or `NONE` if it is not needed.
fn place_instances(loader: &mut Loader, shapes: &Shapes, times: [f32; 2]) -> Vec<u32> {
    shapes.objects.undefined("object").for_each(|error| loader.report(error));
    let mut is_filled = vec![false; shapes.prototypes.len()];
    shapes.batches.iter().for_each(|batch| is_filled[batch.prototype as usize] = true);
    let (mut order, mut needed) = (vec![NONE; shapes.prototypes.len()], 1);
    order[0] = 0;
    let flat = &mut loader.flat;
    flat.instances.reserve_exact(shapes.instances.len());
    let mut place = |prototype: u32, keys: [DMat4; 2]| {
        if is_filled[prototype as usize] {
            let placement = placement(keys)?;
            let index = &mut order[prototype as usize];
            if *index == NONE {
                (*index, needed) = (needed, needed + 1);
            }
            let moves = keys[0] != keys[1] && times[0] < times[1];
            let motion = if moves { Span::append(&mut flat.motions, [Motion::new(keys, times)]).start } else { NONE };
            flat.instances.push(Instance { placement, prototype: *index, motion });
            flat.features |= Features::INSTANCES | Features::MOVING_INSTANCES.when(moves);
        }
        Some(())
    };
    shapes.prototypes[0].moving.iter().for_each(|&(prototype, keys)| _ = place(prototype, keys));
    for InstanceUse { object, location, start, end } in &shapes.instances {
        let object = &shapes.objects.entries[*object as usize];
        let Some(prototype) = object.definition else { continue };
        let mut warn = |severity, message: &str| {
            loader.diagnostics.add(severity, Some(*location), format!("ObjectInstance \"{}\": {message}", object.name));
        };
        let keys = [*start, *end.as_deref().unwrap_or(start)];
        if place(prototype, keys).is_none() {
            warn(Severity::Warning, "its transform cannot be inverted, so it is left out");
        }
        // There are only two levels, so each moving part of an object is an instance of its own.
        for &(part, [part_start, part_end]) in &shapes.prototypes[prototype as usize].moving {
            if place(part, [keys[0] * part_start, keys[1] * part_end]).is_some() && end.is_some() {
                warn(Severity::Substitution, "it moves and has moving parts; the two motions are joined into one");
            }
        }
    }
    order
}

fn placement([start, end]: [DMat4; 2]) -> Option<Placement> {
    let object_from_render = inverse(start).filter(|_| start == end || inverse(end).is_some())?.as_mat4().into();
    Some(Placement { render_from_object: start.as_mat4().into(), object_from_render })
}

fn find_bounds(flat: &mut FlatScene, view: &View) {
    fn union_of<T: Sync>(items: &[T], bounds: impl Fn(&T) -> Bounds + Sync) -> Bounds {
        let of_chunk = |chunk: &[T]| chunk.iter().map(&bounds).fold(Bounds::EMPTY, Bounds::union);
        items.par_chunks(1 << 14).map(of_chunk).reduce(Bounds::default, Bounds::union)
    }
    let data = flat.data(view);
    let of_prototype = |prototype: &Prototype| {
        let Range { start, end } = prototype.primitives();
        union_of(&flat.primitives[start as usize..end as usize], |primitive| primitive.bounds(Scene::new(&data)))
    };
    let bounds: Vec<Bounds> = flat.prototypes.par_iter().map(of_prototype).collect();
    flat.prototypes.iter_mut().zip(bounds).for_each(|(prototype, bounds)| prototype.bounds = bounds);
    let data = flat.data(view);
    flat.bounds =
        union_of(&flat.instances, |instance| instance.bounds(Scene::new(&data))).union(flat.prototypes[0].bounds);
}

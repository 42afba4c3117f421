//! From the description to the flat scene: creates what was put off, in the order in which the parts need one another.

mod geometry;
mod ply_shapes;

use crate::context::NamedMaterial;
use crate::describe::{Alpha, Description, Look, MaterialUse};
use crate::diagnostics::Severity;
use crate::picture::{self, Encoding};
use crate::{Counts, LoadError, Loaded, Loader, light, medium, texture};
use std::mem::take;
use whitecap_shading::texture::FloatSlot;
use whitecap_shading::view::{Quantity, View};
use whitecap_shading::{Features, NONE};

pub(crate) fn assemble(mut scene: Description) -> Result<Loaded, LoadError> {
    let (view, output, spaces) = scene.settings.view(&mut scene.loader);
    let textures = scene.textures.len();
    let ply_meshes =
        ply_shapes::read_while(&mut scene, |scene| texture::define(&mut scene.loader, take(&mut scene.textures)));
    let looks = Looks { materials: create_materials(&mut scene), alphas: create_alphas(&mut scene) };
    ply_shapes::add(&mut scene, ply_meshes, &looks);
    let emitters = geometry::lay_out(&mut scene, &view, &looks);
    let media_features = create_media(&mut scene, &view);
    create_lights(&mut scene, &emitters);

    let Description { mut loader, settings, lights, .. } = scene;
    let is_lit = !lights.is_empty() || !emitters.is_empty() || media_features.intersects(Features::EMISSIVE_MEDIA);
    if loader.diagnostics.error_count() == 0 {
        let finished = light::finish(&mut loader, &settings.integrator);
        loader.conclude(&settings.integrator, finished);
        if !is_lit && view.integrator.quantity == Quantity::Radiance {
            loader.diagnostics.add(Severity::Warning, None, "the scene has no lights, so the image is black".into());
        }
    }
    if view.integrator.volumes {
        loader.flat.features |= media_features;
    } else if media_features != Features::EMPTY || loader.flat.features.intersects(Features::SUBSURFACE) {
        loader.warn(&settings.integrator, "", "it ignores media and subsurface scattering; \"volpath\" renders them");
    }

    let Loader { flat, diagnostics, files, options, .. } = loader;
    let warnings = diagnostics.verdict(options.strict)?;
    let other_shapes = flat.prototypes.iter().map(|prototype| prototype.shapes.len as usize).sum();
    let counts = Counts {
        triangles: flat.primitives.len() - other_shapes,
        other_shapes,
        vertices: flat.vertices.len(),
        instances: flat.instances.len(),
        materials: flat.materials.len(),
        textures,
        lights: lights.len() + emitters.iter().map(|emitter| emitter.primitives.len()).sum::<usize>(),
        media: flat.media.len(),
    };
    Ok(Loaded { flat, view, output, spaces, warnings, counts, hash: files.hash() })
}

/// What the numbers in a `Look` stand for.
struct Looks {
    materials: Vec<u32>,
    alphas: Vec<FloatSlot>,
}

impl Looks {
    fn material(&self, look: &Look) -> u32 {
        self.materials[look.material as usize]
    }

    fn alpha(&self, look: &Look) -> FloatSlot {
        match look.alpha {
            Alpha::Constant(value) => FloatSlot::constant(value),
            Alpha::Texture(number) => self.alphas[number as usize],
        }
    }
}

/// The scene's index for each of the description's materials. One that fails gets the default's.
fn create_materials(scene: &mut Description) -> Vec<u32> {
    let loader = &mut scene.loader;
    let defined = loader.named_materials.values().filter_map(NamedMaterial::definition).collect::<Vec<_>>();
    let inline = scene
        .materials
        .iter()
        .filter_map(|used| if let MaterialUse::Inline(params) = used { Some(params) } else { None });
    picture::preload(loader, inline.chain(defined.iter().map(|params| &**params)), "normalmap", Encoding::Linear);
    let create = |material: MaterialUse| match material {
        MaterialUse::Inline(params) => {
            let created = loader.add_material(&params);
            loader.conclude(&params, created)
        }
        MaterialUse::Named(name, location) => {
            loader.named_material(&name).map_err(|error| loader.report(error.or_at(location))).ok()
        }
    };
    let indices = take(&mut scene.materials).into_iter().map(create).map(Option::unwrap_or_default).collect();
    // Mistakes in those that nothing uses are reported too.
    scene.material_names.iter().for_each(|name| _ = loader.named_material(name));
    indices
}

fn create_alphas(scene: &mut Description) -> Vec<FloatSlot> {
    let users = scene.shapes.alpha_textures.entries.iter().filter_map(|entry| entry.definition.as_ref());
    let create = |params| {
        let slot = texture::float_slot(&mut scene.loader, params, "alpha", 1.0);
        scene.loader.conclude(params, slot).unwrap_or(FloatSlot::constant(1.0))
    };
    users.map(create).collect()
}

/// Returns the features of those that a ray can enter.
fn create_media(scene: &mut Description, view: &View) -> Features {
    let loader = &mut scene.loader;
    scene.media.undefined("medium").for_each(|error| loader.report(error));
    let mut features = vec![Features::EMPTY; scene.media.entries.len()];
    for (entry, features) in take(&mut scene.media.entries).into_iter().zip(&mut features) {
        let Some((params, render_from_medium)) = entry.definition else { continue };
        let created = medium::create(loader, &params, render_from_medium);
        if let Some((medium, needed)) = loader.conclude(&params, created) {
            loader.flat.media.push(medium);
            *features = needed;
        }
    }
    let boundaries = loader.flat.geometries.iter().filter(|geometry| geometry.inside != geometry.outside);
    let entered = boundaries.flat_map(|geometry| [geometry.inside, geometry.outside]).chain([view.camera.medium]);
    entered.filter(|&medium| medium != NONE).fold(Features::EMPTY, |all, medium| all | features[medium as usize])
}

fn create_lights(scene: &mut Description, emitters: &[geometry::Emitter]) {
    let loader = &mut scene.loader;
    for emitter in emitters {
        let params = &scene.area_lights[emitter.area_light as usize];
        let created = light::create_area(loader, params, emitter.geometry, emitter.primitives.clone());
        loader.conclude(params, created);
    }
    for (params, render_from_light) in &scene.lights {
        let created = light::create(loader, params, *render_from_light, scene.settings.render_from_world);
        loader.conclude(params, created);
    }
}

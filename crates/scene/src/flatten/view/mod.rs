//! The view: camera, film, filter, sampler and integrator. It is made anew each time, around tables that are kept.

mod aperture;
mod camera;
mod film;
mod filter;
mod lens;
mod sensor;

use super::tables::Tables;
use crate::diagnostics::{Diagnostics, Severity};
use crate::model::{self, IntegratorKind, Model};
use glam::{DMat4, DVec3};
use whitecap_shading::camera::Projection;
use whitecap_shading::view::{Algorithm, Guiding, Integrator, Quantity, View};

/// Where the camera is when its motion starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spaces {
    /// A translation.
    pub world_from_render: DMat4,
    /// pbrt's `worldToCamera`.
    pub camera_from_world: DMat4,
    /// pbrt's `worldToNDC`, for the cameras that are projections.
    pub ndc_from_world: Option<DMat4>,
}

/// What cannot be made is reported, and keeps its default.
pub(super) fn flatten(
    model: &Model,
    origin: DVec3,
    tables: &mut Tables,
    diagnostics: &mut Diagnostics,
) -> (View, Spaces) {
    let render_from_world = DMat4::from_translation(-origin);
    let film = film::create(model, tables, diagnostics);
    let film = diagnostics.check(film);
    let camera = film.and_then(|film| diagnostics.check(camera::create(model, render_from_world, &film, tables)));
    let mut view = View {
        camera: camera.unwrap_or_default(),
        film: film.unwrap_or_default(),
        filter: filter::create(&model.filter.value, tables),
        sampler: model.sampler.value,
        integrator: integrator(model, tables, diagnostics),
    };
    if model.film.value.exposure == model::Exposure::Unit && view.camera.projection == Projection::Realistic {
        view.film.exposure /= lens::transmission(&view, &tables.flat);
    }
    let camera_from_world = model.camera.transform.start.inverse();
    let spaces = Spaces {
        world_from_render: render_from_world.inverse(),
        camera_from_world,
        ndc_from_world: camera::ndc_from_camera(&view.camera)
            .map(|ndc_from_camera| ndc_from_camera * camera_from_world),
    };
    (view, spaces)
}

fn integrator(model: &Model, tables: &mut Tables, diagnostics: &mut Diagnostics) -> Integrator {
    let given = &model.integrator.value;
    let declaration = &model.integrator.declaration;
    if given.max_depth > Integrator::DEEPEST {
        declaration.warn(diagnostics, "maxdepth", format!("paths end at the limit of {} bounces", Integrator::DEEPEST));
    }
    let mut integrator = Integrator {
        max_depth: given.max_depth.min(Integrator::DEEPEST),
        algorithm: match given.kind {
            IntegratorKind::Path | IntegratorKind::VolPath | IntegratorKind::AmbientOcclusion => Algorithm::PathTracing,
            IntegratorKind::Bdpt => Algorithm::Bidirectional,
            IntegratorKind::Sppm => Algorithm::Merging,
        },
        merge_radius: given.photon_radius.unwrap_or(0.0),
        light_paths: given.photons_per_iteration.unwrap_or(0),
        regularize: given.regularize,
        volumes: given.volumes,
        texture_filtering: given.texture_filtering,
        guiding: given.guide.map_or(Guiding::Auto, |guide| if guide { Guiding::On } else { Guiding::Off }),
        ..Integrator::default()
    };
    if given.kind == IntegratorKind::AmbientOcclusion {
        integrator.quantity = Quantity::AmbientOcclusion;
        integrator.occlusion_distance = given.occlusion_distance;
        integrator.occlusion_illuminant = tables.unit_illuminant(model.film.declaration.colour_space).dense;
    }
    if given.regularize && integrator.algorithm != Algorithm::PathTracing {
        let note = declaration.error("regularize", "ignored, because light paths find sharp caustics as they are");
        diagnostics.add(Severity::Note, note);
    }
    if given.is_substitute {
        let ours = if given.volumes { IntegratorKind::VolPath } else { IntegratorKind::Path };
        let message = format!("not supported; \"{}\" renders the scene instead", ours.name());
        diagnostics.add(Severity::Substitution, declaration.error("", message));
    }
    integrator
}

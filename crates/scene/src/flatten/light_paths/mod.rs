//! The tables that light paths need. They follow from the finished flat scene and the view, and only a bidirectional
//! render pays for them.

mod emitters;
mod targets;

use glam::Vec3;
use whitecap_shading::camera::Projection;
use whitecap_shading::filter::Filter;
use whitecap_shading::math::{PI, clamp};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::transport::bidirectional::{LightPaths, MergeRadius};
use whitecap_shading::view::{Algorithm, View};
use whitecap_shading::{NONE, Scene};

/// The first radius of merging, in pixels, where the scene gives none.
const RADIUS_IN_PIXELS: f32 = 2.0;
/// Splats and photons are summed as integers, in which a typical radiance is this large. A picture that is a million
/// times darker, because walls hide the brightest light, is still smooth, and a single term may be 2²⁸ times as bright.
const STEPS_IN_TYPICAL_RADIANCE: f32 = (1 << 26) as f32;

pub(crate) fn prepare(flat: &mut FlatScene, view: &View) {
    if view.light_paths() == 0 {
        return;
    }
    let eye = view.camera.placement.render_from_object.translation();
    let subject_distance = on_host(flat, view, |scene| targets::subject_distance(scene, eye));
    flat.targets = on_host(flat, view, |scene| targets::choose(scene, eye, subject_distance)).into();
    let (emitters, power) = on_host(flat, view, |scene| emitters::choose(scene, subject_distance));
    flat.emitters = emitters.into();
    flat.filter_values = filter_values(flat, view.filter).into();

    let typical_radiance = power / (4.0 * PI * PI * subject_distance * subject_distance);
    let (merge_radius, radius_follows_distance) = first_radius(view);
    flat.light_paths = LightPaths {
        count: view.light_paths(),
        noise_footprint: noise_footprint(view, subject_distance),
        merge_radius,
        radius_follows_distance,
        has_medium_boundaries: flat.geometries.iter().any(|geometry| geometry.inside != geometry.outside),
        radiance_unit: clamp(typical_radiance / STEPS_IN_TYPICAL_RADIANCE, 1e-36, 1e30),
    };
}

fn on_host<T>(flat: &FlatScene, view: &View, work: impl FnOnce(Scene) -> T) -> T {
    work(Scene::new(&flat.data(view)))
}

/// The radius, and whether it is that at unit distance from the camera.
fn first_radius(view: &View) -> (f32, bool) {
    let camera = &view.camera;
    let pixel = camera.pixel_size.abs().max_element();
    if view.integrator.merge_radius > 0.0 {
        (view.integrator.merge_radius, false)
    } else if camera.projection == Projection::Orthographic {
        (RADIUS_IN_PIXELS * pixel * camera.placement.render_from_object.vector(Vec3::X).length(), false)
    } else {
        ((RADIUS_IN_PIXELS * pixel).min(MergeRadius::WIDEST_ANGLE), true)
    }
}

fn noise_footprint(view: &View, subject_distance: f32) -> f32 {
    // A filter has most of its weight in half of its area.
    let splat = (2.0 * view.filter.radius.element_product()).max(2.0);
    if view.integrator.algorithm != Algorithm::Merging {
        return splat;
    }
    let distance = if view.camera.projection == Projection::Orthographic { 1.0 } else { subject_distance };
    let given = view.integrator.merge_radius / (view.camera.pixel_size.abs().max_element() * distance);
    splat + PI * clamp(given, RADIUS_IN_PIXELS, 1e4).powi(2)
}

/// See `Filter::evaluate`. Each of the places that camera rays take is shared between the two nearest nodes, so the
/// values describe just the filter that those rays see.
fn filter_values(flat: &FlatScene, filter: Filter) -> Vec<f32> {
    const LAST: usize = Filter::VALUES as usize - 1;
    let along = |axis: usize| {
        let radius = filter.radius[axis];
        if filter.quantiles == NONE {
            return [0.5 / radius; LAST + 1];
        }
        let steps = Filter::STEPS as usize;
        let mut shares = [0.0; LAST + 1];
        for quantile in &flat.floats[filter.quantiles as usize + axis * steps..][..steps] {
            let place = (2.0 * quantile.abs() - 1.0).abs() * LAST as f32;
            let node = (place as usize).min(LAST - 1);
            let share = quantile.signum() / steps as f32;
            shares[node] += share * (node as f32 + 1.0 - place);
            shares[node + 1] += share * (place - node as f32);
        }
        // A node stands for an interval on either side of the centre. The two at the ends stand for half as much.
        shares[0] *= 2.0;
        shares[LAST] *= 2.0;
        shares.map(|share| share * LAST as f32 / (2.0 * radius))
    };
    [along(0), along(1)].concat()
}

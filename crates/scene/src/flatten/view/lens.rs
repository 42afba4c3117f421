//! The `realistic` camera: its focus, and the parts of the lens that let light through.

use super::aperture;
use crate::diagnostics::Result;
use crate::flatten::tables::{Key, Tables, VECTORS};
use crate::model::{self, Declaration};
use glam::{DMat2, DVec2, Vec2, Vec4, dvec2, vec2, vec4};
use whitecap_shading::Scene;
use whitecap_shading::camera::{Camera, Lens, Projection};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::View;

const RINGS: u32 = 64;

/// A line of a lens file, in metres. The file runs from the scene to the film.
struct Element {
    /// Zero at the stop.
    curvature: f32,
    /// To the next surface.
    thickness: f32,
    /// The index of refraction on the scene's side over that on the film's.
    index_ratio: f32,
    opening: f32,
}

/// `diagonal` is the film's, in metres.
pub(super) fn camera(
    given: &model::Lens,
    declaration: &Declaration,
    resolution: Vec2,
    diagonal: f32,
    tables: &mut Tables,
) -> Result<Camera> {
    declaration.require(diagonal > 0.0, "", "the film's \"diagonal\" must be positive")?;
    let key = Key::new("lens").of(&given.surfaces).and(&[given.focus_distance, given.aperture_diameter, diagonal]);
    let (lens, magnification_distance) = tables
        .try_once(aperture::identify(&given.aperture, key), |tables| create(given, declaration, diagonal, tables))?;
    // The image on the film is upside down.
    let film_step = vec2(-1.0, 1.0) * diagonal / resolution.length();
    Ok(Camera {
        projection: Projection::Realistic,
        film_corner: -0.5 * film_step * resolution,
        film_step,
        pixel_size: film_step.abs() / magnification_distance,
        lens,
        ..Camera::default()
    })
}

/// The mean weight of the rays from the middle of the film.
pub(super) fn transmission(view: &View, flat: &FlatScene) -> f32 {
    const SIDE: u32 = 32;
    let data = flat.data(view);
    let middle = 0.5 * view.film.resolution.as_vec2();
    let on_lens = (0..SIDE * SIDE).map(|i| (vec2((i % SIDE) as f32, (i / SIDE) as f32) + 0.5) / SIDE as f32);
    let rays = on_lens.filter_map(|point| view.camera.ray(Scene::new(&data), middle, point, 0.0));
    let mean = rays.map(|ray| ray.weight).sum::<f32>() / (SIDE * SIDE) as f32;
    if mean.is_normal() { mean } else { 1.0 }
}

/// The focused lens, and the film's distance from its rear principal plane.
fn create(given: &model::Lens, declaration: &Declaration, diagonal: f32, tables: &mut Tables) -> Result<(Lens, f32)> {
    let elements = elements(given);
    let (mut z, magnification_distance) = focus(&elements, given.focus_distance).ok_or_else(|| {
        declaration.error("focusdistance", "the lens cannot focus there: it is too near, or the lens does not converge")
    })?;
    let mut surfaces = Vec::new();
    for (i, element) in elements.iter().rev().enumerate() {
        z += if i > 0 { element.thickness } else { 0.0 };
        surfaces.push(vec4(element.curvature, z, 1.0 / element.index_ratio, element.opening));
    }
    let (aperture, aperture_size) = aperture::create(&given.aperture, declaration, tables)?;
    let surfaces = tables.store(VECTORS, surfaces);
    let lens =
        Lens { surfaces, aperture, aperture_size, rings_per_metre: 2.0 * RINGS as f32 / diagonal, ..Lens::default() };
    let pupils = exit_pupils(Scene::new(&tables.flat.data(&View::default())), &lens);
    let is_open = pupils.iter().any(|&pupil| pupil != Vec4::ZERO);
    declaration.require(is_open, "lensfile", "no light gets through this lens")?;
    Ok((Lens { pupils: tables.store(VECTORS, pupils), ..lens }, magnification_distance))
}

fn elements(given: &model::Lens) -> Vec<Element> {
    let mut elements = Vec::new();
    let mut index_before = 1.0;
    for &[radius, thickness, index, diameter] in given.surfaces.iter() {
        let index = if index == 0.0 { 1.0 } else { index };
        let is_stop = radius == 0.0;
        elements.push(Element {
            curvature: if is_stop { 0.0 } else { 1000.0 / radius },
            thickness: thickness / 1000.0,
            index_ratio: if is_stop { 1.0 } else { index_before / index },
            opening: if is_stop { diameter.min(given.aperture_diameter) } else { diameter } / 2000.0,
        });
        index_before = index;
    }
    elements
}

/// The film's distance from the last surface, and from the rear principal plane, when what lies `distance` from the
/// film is sharp.
fn focus(elements: &[Element], distance: f32) -> Option<(f32, f32)> {
    // The paraxial map of a ray's height and slope, from the first surface to the last.
    let mut transfer = DMat2::IDENTITY;
    let mut gap = 0.0;
    let mut length = 0.0;
    for element in elements {
        let ratio = f64::from(element.index_ratio);
        let curvature = f64::from(element.curvature);
        let refraction = DMat2::from_cols(dvec2(1.0, (ratio - 1.0) * curvature), dvec2(0.0, ratio));
        transfer = refraction * DMat2::from_cols(DVec2::X, dvec2(gap, 1.0)) * transfer;
        length += gap;
        gap = element.thickness.into();
    }
    let focal_length = -1.0 / transfer.x_axis.y;
    let back_focus = transfer.x_axis.x * focal_length;
    let front_focus = transfer.y_axis.y * focal_length;
    // Newton's equation: the distances beyond the two focal points multiply to the focal length squared.
    let both = f64::from(distance) - length - front_focus - back_focus;
    let extension = 2.0 * focal_length.powi(2) / (both + (both.powi(2) - 4.0 * focal_length.powi(2)).sqrt());
    let film = back_focus + extension;
    (focal_length > 0.0 && extension > 0.0 && film > 0.0).then_some((film as f32, (focal_length + extension) as f32))
}

/// On the plane of the lens's first surface.
#[derive(Clone, Copy, Default)]
struct Rectangle {
    min: Vec2,
    max: Vec2,
}

impl Rectangle {
    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// About its centre, and no further than `limit` from the axis.
    fn grown(self, factor: f32, limit: f32) -> Self {
        let centre = 0.5 * (self.min + self.max);
        let half = 0.5 * factor * (self.max - self.min);
        Self { min: (centre - half).max(Vec2::splat(-limit)), max: (centre + half).min(Vec2::splat(limit)) }
    }

    /// Around the points of a grid over it that pass, and one cell wider all round.
    fn shrunk(self, passes: impl Fn(Vec2) -> bool) -> Option<Self> {
        // Even, so that the centre is tried.
        const CELLS: u32 = 48;
        let cell = (self.max - self.min) / CELLS as f32;
        let mut low = Vec2::INFINITY;
        let mut high = Vec2::NEG_INFINITY;
        for point in (0..=CELLS).flat_map(|y| (0..=CELLS).map(move |x| self.min + cell * vec2(x as f32, y as f32))) {
            if (point.cmplt(low) | point.cmpgt(high)).any() && passes(point) {
                low = low.min(point);
                high = high.max(point);
            }
        }
        (low.x <= high.x).then(|| Self { min: low - cell, max: high + cell })
    }
}

/// `Lens::pupils`. Each search starts from the pupil of the ring before, so a coarse grid finds even a tiny one.
fn exit_pupils(scene: Scene, lens: &Lens) -> Vec<Vec4> {
    let [_, rear_z, _, rear_radius] = scene.vectors()[lens.surfaces.start].to_array();
    let limit = 1.5 * rear_radius;
    let mut search = Rectangle { min: Vec2::splat(-limit), max: Vec2::splat(limit) };
    let mut at_edges = [None; RINGS as usize + 1];
    for (ring, found) in at_edges.iter_mut().enumerate() {
        let film = Vec2::X * (ring as f32 / lens.rings_per_metre);
        let towards = |point: Vec2| (point - film).extend(rear_z).normalize();
        for growth in [3.0, 2.0, 1.1] {
            search = search.grown(growth, limit);
            *found = search.shrunk(|point| lens.trace(scene, film.extend(0.0), towards(point)).is_some()).or(*found);
            search = found.unwrap_or(search);
        }
    }
    let rings = at_edges.windows(2).map(|edges| edges.iter().flatten().copied().reduce(Rectangle::union));
    rings.map(Option::unwrap_or_default).map(|pupil| Vec4::from((pupil.min, pupil.max))).collect()
}

//! What a caller asks of a load, and the settings that it may put in place of the scene's.

use crate::diagnostics::Result;
use crate::files::Progress;
use crate::limits;
use crate::model::{CameraKind, IntegratorKind, Model, Transform, inverse};
use glam::{DMat4, dvec3};
use std::path::PathBuf;
use std::sync::Arc;

/// Some of a scene's text. Paths resolve against the first source's folder.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    /// Its folder is the current one.
    Stdin,
    /// `name` stands for it in messages.
    Text {
        name: String,
        text: String,
        folder: PathBuf,
    },
}

#[derive(Clone, Default)]
pub struct LoadOptions {
    pub overrides: Overrides,
    /// Warnings are errors, in edits too.
    pub strict: bool,
    /// Coats are always random walks.
    pub exact_layers: bool,
    /// Multiplies the `edgelength` of displaced meshes.
    pub displacement_edge_scale: Option<f32>,
    /// Every surface is diffuse.
    pub force_diffuse: bool,
    /// Every image texture has its mean colour.
    pub disable_image_textures: bool,
    /// Frees meshes, grids and lights' images once they are flattened. Such a scene takes overrides, but no edit.
    pub discard_model: bool,
    /// Keeps a copy of each texture's image, so that `Loaded::reload` need not read it again.
    pub reloadable: bool,
    pub progress: Option<Progress>,
}

/// Settings of the view. Each that is set acts as if the scene's text said so, at a load or at any time after it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub resolution: Option<[u32; 2]>,
    /// x0, x1, y0 and y1, as fractions of the frame. This and `pixel_bounds` each replace both of the scene's.
    pub crop_window: Option<[f32; 4]>,
    /// x0, x1, y0 and y1.
    pub pixel_bounds: Option<[i32; 4]>,
    pub samples_per_pixel: Option<u32>,
    pub seed: Option<u32>,
    pub max_depth: Option<u32>,
    /// A quarter of the resolution each way, and one sample.
    pub quick: bool,
    pub integrator: Option<IntegratorKind>,
    /// Whether path tracing learns a guide. `None` leaves that to the render.
    pub guide: Option<bool>,
    pub look_at: Option<LookAt>,
    /// Of a perspective camera, in degrees.
    pub field_of_view: Option<f32>,
    pub disable_pixel_jitter: bool,
    pub disable_wavelength_jitter: bool,
    pub disable_texture_filtering: bool,
}

/// A camera at rest in the world, as pbrt's `LookAt` places it. One that mirrors its picture still does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LookAt {
    /// Where the camera is.
    pub eye: [f64; 3],
    /// A point in the middle of its picture.
    pub target: [f64; 3],
    /// A direction that points up in its picture.
    pub up: [f64; 3],
}

impl LookAt {
    /// What takes the place of the camera's transform `old`.
    pub(crate) fn transform(&self, old: &Transform) -> Result<Transform> {
        let mirror = DMat4::from_scale(dvec3(old.start.determinant().signum(), 1.0, 1.0));
        let camera_from_world = mirror * crate::pbrt::look_at(bytemuck::cast([self.eye, self.target, self.up]))?;
        Ok(Transform::still(
            inverse(camera_from_world).ok_or("LookAt: its numbers must be finite, and fit in 32 bits")?,
        ))
    }
}

impl Overrides {
    /// The model as it is with these settings.
    pub(crate) fn apply(&self, model: &Model) -> Result<Model> {
        let mut model = model.clone();
        self.apply_to_film(&mut model);
        self.apply_to_sampler(&mut model)?;
        self.apply_to_integrator(&mut model);
        self.apply_to_camera(&mut model)?;
        Ok(model)
    }

    fn apply_to_film(&self, model: &mut Model) {
        let film = &mut Arc::make_mut(&mut model.film).value;
        film.resolution = self.resolution.map_or(film.resolution, |sides| sides.map(i64::from));
        // A side that is out of range stays, to be refused.
        let quartered =
            |side: i64| if (1..=limits::RESOLUTION.into()).contains(&side) { (side / 4).max(1) } else { side };
        if self.quick {
            film.resolution = film.resolution.map(quartered);
        }
        if self.crop_window.is_some() || self.pixel_bounds.is_some() {
            film.crop_window = self.crop_window;
            film.pixel_bounds = self.pixel_bounds;
        }
    }

    fn apply_to_sampler(&self, model: &mut Model) -> Result<()> {
        if self.samples_per_pixel == Some(0) {
            return Err("a render needs at least one sample per pixel".into());
        }
        let sampler = &mut Arc::make_mut(&mut model.sampler).value;
        sampler.samples_per_pixel =
            self.samples_per_pixel.unwrap_or(if self.quick { 1 } else { sampler.samples_per_pixel });
        sampler.seed = self.seed.unwrap_or(sampler.seed);
        sampler.pixel_jitter &= !self.disable_pixel_jitter;
        sampler.wavelength_jitter &= !self.disable_wavelength_jitter;
        Ok(())
    }

    fn apply_to_integrator(&self, model: &mut Model) {
        let declared = Arc::make_mut(&mut model.integrator);
        let integrator = &mut declared.value;
        integrator.max_depth = self.max_depth.unwrap_or(integrator.max_depth);
        integrator.guide = self.guide;
        integrator.texture_filtering &= !self.disable_texture_filtering;
        if let Some(kind) = self.integrator {
            declared.declaration.kind = kind.name().into();
            integrator.kind = kind;
            integrator.is_substitute = false;
            integrator.volumes = kind.renders_volumes();
        }
    }

    fn apply_to_camera(&self, model: &mut Model) -> Result<()> {
        let camera = Arc::make_mut(&mut model.camera);
        if let Some(look_at) = &self.look_at {
            camera.transform = look_at.transform(&camera.transform)?;
        }
        match (&mut camera.value.kind, self.field_of_view) {
            (_, None) => {}
            (CameraKind::Perspective { field_of_view, .. }, Some(degrees)) => *field_of_view = degrees,
            (_, Some(_)) => return Err(camera.declaration.error("", "only a perspective camera has a field of view")),
        }
        Ok(())
    }
}

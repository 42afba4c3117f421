//! The public API. Every type is opaque, so that the crates behind it are free to change.

use crate::denoise::{self, Denoiser};
use crate::develop::develop;
use crate::engine::{Backend, Engine, Target};
use crate::error::{Error, Failure, Result};
use crate::layers::add_layers;
use crate::passes::{Budget, Passes};
use glam::{DVec3, Mat4, UVec2, Vec3};
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;
use whitecap_gpu::DeviceOptions;
use whitecap_scene::{Loaded, Source, camera, limits};
use whitecap_shading::view::Integrator;

/// What must be settled when a scene is loaded.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    strict: bool,
    exact_layers: bool,
}

impl LoadOptions {
    /// Options that leave the scene as it is written.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether every coat is rendered with pbrt's random walk, which is slower.
    pub fn exact_layers(self, exact_layers: bool) -> Self {
        Self { exact_layers, ..self }
    }

    /// Whether warnings are errors.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }
}

/// A pbrt scene, with all the files that it names, in memory.
pub struct Scene(Loaded);

impl Scene {
    /// Loads a pbrt-v4 or pbrt-v3 file. The error's message lists every problem, with file and line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &LoadOptions::new())
    }

    /// Loads a file with options.
    pub fn load_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self, Error> {
        Self::from_source(Source::File(path.as_ref().into()), options)
    }

    /// Loads a scene from its text. The files that it names are looked for in `folder`.
    pub fn from_text(text: &str, folder: impl AsRef<Path>, options: &LoadOptions) -> Result<Self, Error> {
        Self::from_source(
            Source::Text { name: "<text>".into(), text: text.into(), folder: folder.as_ref().into() },
            options,
        )
    }

    fn from_source(source: Source, &LoadOptions { strict, exact_layers }: &LoadOptions) -> Result<Self, Error> {
        let options = whitecap_scene::LoadOptions { strict, exact_layers, ..Default::default() };
        whitecap_scene::load(&[source], &options).map(Self).map_err(|cause| Error(cause.into()))
    }

    /// What the loader had to say, each with its file and line. The wording may change.
    pub fn warnings(&self) -> Vec<String> {
        self.0.warnings.iter().map(ToString::to_string).collect()
    }
}

/// What may change from one render of a scene to the next. Whatever is not set is as the scene has it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    samples_per_pixel: Option<u32>,
    seed: Option<u32>,
    max_depth: Option<u32>,
    resolution: Option<UVec2>,
    look_at: Option<[DVec3; 3]>,
    field_of_view: Option<f32>,
    denoise: bool,
}

impl Settings {
    /// The scene's own settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// At least one.
    pub fn samples_per_pixel(self, count: u32) -> Self {
        Self { samples_per_pixel: Some(count), ..self }
    }

    /// Renders with different seeds have independent noise.
    pub fn seed(self, seed: u32) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// The most times that a path scatters.
    pub fn max_depth(self, depth: u32) -> Self {
        Self { max_depth: Some(depth), ..self }
    }

    /// The frame's size in pixels, all of which is rendered. The view keeps its extent along the shorter side.
    pub fn resolution(self, width: u32, height: u32) -> Self {
        Self { resolution: Some(UVec2::new(width, height)), ..self }
    }

    /// Of a perspective camera, in degrees across the frame's shorter side.
    pub fn field_of_view(self, degrees: f32) -> Self {
        Self { field_of_view: Some(degrees), ..self }
    }

    /// Holds the camera still at `eye`, in world space, as pbrt's `LookAt` does. The camera keeps its lens, the medium
    /// around it and, if the scene mirrors it, its handedness.
    pub fn look_at(self, eye: [f64; 3], target: [f64; 3], up: [f64; 3]) -> Self {
        Self { look_at: Some([eye, target, up].map(DVec3::from)), ..self }
    }

    /// Whether to denoise, with the best denoiser that works: OptiX's on a GPU, Open Image Denoise, or Whitecap's own.
    pub fn denoise(self, denoise: bool) -> Self {
        Self { denoise, ..self }
    }

    fn apply(&self, scene: &mut Loaded) -> Result<()> {
        let (view, spaces) = (&mut scene.view, &mut scene.spaces);
        view.sampler.samples_per_pixel = self.samples_per_pixel.unwrap_or(view.sampler.samples_per_pixel);
        view.sampler.seed = self.seed.unwrap_or(view.sampler.seed);
        view.integrator.max_depth = self.max_depth.unwrap_or(view.integrator.max_depth);
        let refuse = |why: &str| Failure::Usage(why.into());
        if view.sampler.samples_per_pixel == 0 {
            return Err(refuse("a render needs at least one sample per pixel"));
        } else if view.integrator.max_depth > Integrator::DEEPEST {
            return Err(refuse(&format!("the depth can be at most {}", Integrator::DEEPEST)));
        }
        if let Some(size) = self.resolution {
            let (side, pixels) = (limits::RESOLUTION, limits::FILM_PIXELS);
            if size.max_element() > side || !(1..=pixels).contains(&size.as_u64vec2().element_product()) {
                return Err(refuse(&format!("a frame has from 1 to {side} pixels each way, and at most {pixels}")));
            }
            view.camera = camera::resized(&view.camera, view.film.resolution, size);
            (view.film.resolution, view.film.origin, view.film.size) = (size, UVec2::ZERO, size);
        }
        if let Some(degrees) = self.field_of_view {
            let zoomed = camera::zoomed(&view.camera, degrees);
            view.camera =
                zoomed.ok_or(refuse("a field of view is between 0 and 180 degrees, for a perspective camera"))?;
        }
        if let Some([eye, target, up]) = self.look_at {
            let render_from_world = spaces.world_from_render.inverse();
            let [eye, target] = [eye, target].map(|point| render_from_world.transform_point3(point));
            let aimed = camera::aimed(&view.camera, eye, target, up);
            view.camera =
                aimed.ok_or(refuse("look_at needs a target apart from the eye, and an up across the view"))?;
            spaces.camera_from_world =
                Mat4::from(view.camera.placement.object_from_render).as_dmat4() * render_from_world;
        }
        spaces.ndc_from_world = camera::ndc_from_camera(&view.camera).map(|matrix| matrix * spaces.camera_from_world);
        Ok(())
    }
}

/// How far a render has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The samples that each pixel has.
    pub samples_done: u32,
    /// The samples that each pixel will have.
    pub samples_per_pixel: u32,
    /// Since the first pass began.
    pub elapsed: Duration,
}

/// A scene on the device that renders it.
pub struct Renderer {
    engine: Engine,
    scene: Loaded,
}

impl Renderer {
    /// Moves the scene to the device and builds its acceleration structure.
    pub fn new(Scene(mut scene): Scene, backend: Backend) -> Result<Self, Error> {
        let target = Target::open(backend, &DeviceOptions::default()).map_err(Error)?;
        let engine = Engine::with_fallback(backend, target, std::mem::take(&mut scene.flat)).map_err(Error)?;
        Ok(Self { engine, scene })
    }

    /// For people: the back end, its tracer and its hardware. Under [`Backend::Auto`], the first render may change it.
    pub fn description(&self) -> &str {
        &self.engine.name
    }

    /// Renders an image. The same settings always give the same one.
    pub fn render(&mut self, settings: &Settings) -> Result<Image, Error> {
        self.render_with_progress(settings, |_| ControlFlow::Continue(()))
    }

    /// Calls `progress` after each pass, a few times a second. If it breaks, the image has the samples taken so far.
    pub fn render_with_progress(
        &mut self,
        settings: &Settings,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Image, Error> {
        let as_loaded = (self.scene.view, self.scene.spaces);
        let image = settings.apply(&mut self.scene).and_then(|()| self.render_view(settings.denoise, &mut progress));
        (self.scene.view, self.scene.spaces) = as_loaded;
        let image = image.map_err(Error)?;
        Ok(Image { pixels: image.colours().iter().map(Vec3::to_array).collect(), image })
    }

    fn render_view(
        &mut self,
        denoise: bool,
        progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<whitecap_film::Image> {
        let Self { engine, scene } = self;
        let samples_per_pixel = scene.view.sampler.samples_per_pixel;
        let mut passes = Passes::begin(engine, &scene.view, 0..samples_per_pixel)?;
        while passes.remaining() > 0 {
            passes.step(Budget::default())?;
            let (samples_done, elapsed) = (passes.tally.samples.end, Duration::from_secs_f64(passes.tally.seconds));
            if progress(&Progress { samples_done, samples_per_pixel, elapsed }).is_break() {
                break;
            }
        }
        let (sums, tally) = (passes.sums()?, passes.tally);
        if tally.report.dropped_samples > 0 {
            log::warn!("{} samples were not finite, and were left out", tally.report.dropped_samples);
        }
        let mut image = develop(scene, &engine.name, &tally, &sums);
        add_layers(&mut image, if denoise { &denoise::LAYERS } else { &[] }, engine, scene, tally.samples, &sums)?;
        if !denoise {
            return Ok(image);
        }
        let device = || engine.device.clone().ok_or_else(|| Failure::gpu("the render is on the CPU"));
        Denoiser::open(denoise::Choice::Auto, &device, None)?.apply(&image)
    }
}

/// A rendered picture: the film's crop window, if it has one.
#[derive(Clone)]
pub struct Image {
    image: whitecap_film::Image,
    pixels: Vec<[f32; 3]>,
}

impl Image {
    /// In pixels.
    pub fn width(&self) -> u32 {
        self.image.window.size.x
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        self.image.window.size.y
    }

    /// Linear red, green and blue in the film's colour space, row by row from the top left.
    pub fn pixels(&self) -> &[[f32; 3]] {
        &self.pixels
    }

    /// The values of a channel by its name in an EXR file, such as a `gbuffer` film's `Albedo.R`.
    pub fn channel(&self, name: &str) -> Option<&[f32]> {
        self.image.channel(name).map(|channel| channel.values.as_slice())
    }

    /// The samples that were taken, which are fewer than were asked for if the render was cancelled.
    pub fn samples_per_pixel(&self) -> u32 {
        self.image.header.samples_per_pixel.unwrap_or(0)
    }

    /// Writes an EXR, PNG or PFM file, as the extension says. An earlier file is replaced atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        whitecap_film::file::write(path.as_ref(), &self.image).map_err(|cause| Error(cause.into()))
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Scene").field("counts", &self.0.counts).finish_non_exhaustive()
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Renderer").field("description", &self.description()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Image").field("width", &self.width()).field("height", &self.height()).finish_non_exhaustive()
    }
}

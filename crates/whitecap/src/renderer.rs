//! The one way to render. The command line goes through it like any other caller.

use crate::denoise::{Denoiser, Denoisers};
use crate::develop::Frame;
use crate::device::{Backend, Device, GpuOptions};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::layers::Layer;
use crate::probe::Probe;
use crate::render::{Progress, Render};
use crate::scene::Scene;
use crate::settings::Settings;
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use whitecap_scene::film::Kind;

/// A scene on the device that renders it.
pub struct Renderer {
    pub(crate) engine: Engine,
    pub(crate) scene: Scene,
    pub(crate) probe: Probe,
    denoisers: Denoisers,
    has_begun: bool,
}

impl Renderer {
    /// Moves the scene to the device and builds its acceleration structure.
    pub fn new(scene: Scene, backend: Backend) -> Result<Self, Error> {
        Self::with_device(scene, &Device::open(backend, &GpuOptions::new())?)
    }

    /// Likewise, on a device of the caller's choice.
    pub fn with_device(scene: Scene, device: &Device) -> Result<Self, Error> {
        Self::expecting(None, scene, device)
    }

    /// If the first render's `settings` are known, its kernels and its denoiser get ready while the scene is built.
    pub(crate) fn expecting(settings: Option<&Settings>, mut scene: Scene, device: &Device) -> Result<Self> {
        scene.recentre_if_edited()?;
        let mut denoisers = Denoisers::new(device);
        if let Some(Settings { denoiser: Some(choice), oidn_path, .. }) = settings {
            denoisers.open_ahead(*choice, oidn_path.as_deref());
        }
        let view = settings.map(|settings| Frame::new(&scene.loaded, settings, &settings.gathered_layers()).view);
        let engine = Engine::new(device, &scene.loaded.flat, view.as_ref())?;
        Ok(Self { engine, scene, denoisers, probe: Probe::default(), has_begun: false })
    }

    /// The scene that it renders.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The scene, to [edit](Scene::edit) or to replace. The next render redoes only what has changed.
    pub fn scene_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }

    /// What renders, which is never [`Backend::Auto`] or [`Backend::Gpu`]. Under those, the first render may change it.
    pub fn backend(&self) -> Backend {
        self.engine.kind
    }

    /// For people: the back end, its tracer and its hardware. Under [`Backend::Auto`], the first render may change it.
    pub fn description(&self) -> &str {
        &self.engine.name
    }

    /// Renders an image. Without a time limit, the same settings always give the same one.
    pub fn render(&mut self, settings: &Settings) -> Result<Image, Error> {
        self.render_with_progress(settings, |_| ControlFlow::Continue(()))
    }

    /// Calls `progress` after each pass, a few times a second. If it breaks, the image has the samples taken so far.
    pub fn render_with_progress(
        &mut self,
        settings: &Settings,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Image, Error> {
        let mut render = self.start(settings)?;
        while !render.is_finished() {
            render.pass()?;
            if progress(&render.progress()).is_break() {
                break;
            }
        }
        let image = render.finish()?;
        let dropped = image.statistics().dropped_samples;
        if dropped > 0 {
            log::warn!("{dropped} samples were not finite, and were left out");
        }
        if settings.denoiser.is_some() { self.denoise(&image, settings) } else { Ok(image) }
    }

    /// Begins an image whose passes the caller takes. All compiling and allocating happens here.
    pub fn start(&mut self, settings: &Settings) -> Result<Render<'_>, Error> {
        self.begin(settings, None)
    }

    /// Like [`start`](Self::start), with the samples of a checkpoint. One of another scene or other settings is refused,
    /// but there may be more samples to take now.
    pub fn resume(&mut self, settings: &Settings, checkpoint: impl AsRef<Path>) -> Result<Render<'_>, Error> {
        self.begin(settings, Some(checkpoint.as_ref()))
    }

    fn begin(&mut self, settings: &Settings, checkpoint: Option<&Path>) -> Result<Render<'_>> {
        // A denoiser that is asked for by name must fail before the render. `Auto` has others to turn to.
        let can_open_meanwhile = settings.denoiser == Some(Denoiser::Auto)
            && self.denoisers.is_opening()
            && self.engine.has_room_for_denoiser();
        if settings.denoiser.is_some() && !can_open_meanwhile {
            self.prepare_denoiser(settings)?;
        }
        if !self.has_begun {
            self.scene.recentre_if_edited()?;
            self.has_begun = true;
        }
        Render::new(&mut self.engine, &mut self.probe, &self.scene, settings, checkpoint)
    }

    /// Denoises the image of [`Render::finish`], with the denoiser of the `settings` or else the best one. The guides
    /// and the variance stay only if the settings ask for those layers.
    pub fn denoise(&mut self, noisy: &Image, settings: &Settings) -> Result<Image, Error> {
        let mut kept = settings.layers.clone();
        if self.scene.loaded.output.kind == Kind::GBuffer {
            kept.push(Layer::Variance);
        }
        self.prepare_denoiser(settings)?;
        Ok(Image::new(self.denoisers.apply(&noisy.film, &kept)?, noisy.statistics()))
    }

    fn prepare_denoiser(&mut self, settings: &Settings) -> Result<()> {
        self.engine.make_room_for_denoiser();
        self.denoisers.prepare(settings.denoiser.unwrap_or_default(), settings.oidn_path.as_deref())
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Renderer").field("description", &self.description()).finish_non_exhaustive()
    }
}

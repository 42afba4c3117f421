//! One image in the making, for a caller that drives the passes itself.

use crate::develop::{Frame, PICTURE, add_weights, channel_count, develop};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::ids::id_layers;
use crate::image::Image;
use crate::job::{self, Checkpoint};
use crate::layers::{Layer, add_layer_weights, add_layers, add_opacities};
use crate::memory::{Needs, Reserve};
use crate::passes::{Passes, Statistics};
use crate::probe::Probe;
use crate::scene::Scene;
use crate::settings::Settings;
use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};
use whitecap_film::Header;
use whitecap_film::adaptive::{Adaptive, NoiseProgress};
use whitecap_film::checkpoint::Job;
use whitecap_film::ids::IdLayer;
use whitecap_film::merge::Label;
use whitecap_scene::IntegratorKind;

/// How far a render has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The samples that each pixel has.
    pub samples_done: u32,
    /// The samples that each pixel will have, at most.
    pub samples_per_pixel: u32,
    /// How far it is from its [noise level](Settings::noise), if it has one.
    pub noise: Option<NoiseProgress>,
    /// Since the first pass began.
    pub elapsed: Duration,
}

/// An image in the making. Between its passes, it can be looked at, saved or given up.
///
/// ```no_run
/// # use whitecap::{Backend, Renderer, Scene, Settings};
/// # let mut renderer = Renderer::new(Scene::load("scene.pbrt")?, Backend::Auto)?;
/// let mut render = renderer.start(&Settings::new())?;
/// while !render.is_finished() {
///     render.pass()?;
///     render.save_checkpoint("scene.checkpoint")?;
/// }
/// render.finish()?.save("scene.exr")?;
/// # Ok::<(), whitecap::Error>(())
/// ```
pub struct Render<'a> {
    passes: Passes<'a>,
    frame: Frame,
    job: Job,
    layers: Vec<Layer>,
    id_layers: Vec<IdLayer>,
    /// Whether the image is for `whitecap merge`: a range of the samples, or a window of the frame.
    is_part: bool,
    time_limit: Option<Duration>,
    first_pass_start: Option<Instant>,
    reserve: Reserve,
}

impl<'a> Render<'a> {
    pub(crate) fn new(
        engine: &'a mut Engine,
        probe: &mut Probe,
        scene: &Scene,
        settings: &Settings,
        checkpoint: Option<&Path>,
    ) -> Result<Self> {
        let checkpoint = checkpoint.map(Checkpoint::read).transpose()?;
        let mut seen = settings.apply(&scene.loaded)?;
        let path_tracer = checkpoint.as_ref().and_then(|checkpoint| checkpoint.path_tracer(&seen));
        if let Some(integrator) = path_tracer {
            seen = settings.clone().integrator(integrator).apply(&scene.loaded)?;
        }
        engine.update(&seen.flat)?;
        let layers = settings.gathered_layers();
        let id_layers = id_layers(&layers, &seen, probe)?;
        let frame = Frame::new(&seen, settings, &layers);
        let view = &frame.view;
        let job = job::identify(scene, &seen, view, settings.noise);
        let samples = settings.sample_range.clone().unwrap_or(0..view.sampler.samples_per_pixel);
        if samples.is_empty() {
            return Err(Error::usage("a range of samples needs one at least"));
        }
        let mut adaptive = settings.noise.map(|level| Adaptive::new(level, view.film.size));
        let mut passes = match checkpoint {
            Some(mut checkpoint) => {
                if let Some(adaptive) = &mut adaptive {
                    adaptive.restore_from_end(&mut checkpoint.sums);
                }
                let statistics = checkpoint.statistics(&job, &view.film, &samples)?;
                if let Some(name) = path_tracer.map(IntegratorKind::name) {
                    log::warn!(target: PICTURE, "the checkpoint's samples are path traced, so the render goes on with \"{name}\"");
                }
                Passes::resume(engine, view, statistics, Some(&checkpoint.sums), samples.end)?
            }
            None => Passes::begin(engine, view, samples)?,
        };
        if let Some(adaptive) = adaptive {
            passes.adapt(adaptive);
        }
        passes.engine.backend.time_stages(settings.time_stages);
        let is_part = settings.sample_range.is_some() || view.film.size != view.film.resolution;
        let needs = Needs::of(view, channel_count(view, &layers, is_part), settings.denoiser.is_some());
        Ok(Self {
            reserve: Reserve::new(view, &needs, passes.engine.on_gpu())?,
            passes,
            job,
            layers,
            id_layers,
            is_part,
            time_limit: settings.time_limit,
            first_pass_start: None,
            frame,
        })
    }

    /// Whether the samples are all taken, or the time is up.
    pub fn is_finished(&self) -> bool {
        // The clock starts with the first pass, so there always is one.
        self.is_complete() || self.first_pass_start.is_some() && self.time_left() == Some(Duration::ZERO)
    }

    /// Whether the samples are all taken, those of the layers too.
    pub(crate) fn is_complete(&self) -> bool {
        self.passes.is_complete()
    }

    fn time_left(&self) -> Option<Duration> {
        let elapsed = self.first_pass_start.map_or(Duration::ZERO, |start| start.elapsed());
        Some(self.time_limit?.saturating_sub(elapsed))
    }

    /// Adds samples to every pixel for about a quarter of a second. How they are split into passes changes no bit.
    pub fn pass(&mut self) -> Result<(), Error> {
        let count = self.passes.next_size(self.time_left());
        self.first_pass_start.get_or_insert_with(Instant::now);
        // The guide's lessons must not use up a time limit before the picture has a sample.
        if self.statistics().samples.is_empty() { self.passes.take(count) } else { self.passes.advance(count) }
    }

    /// Adds this many samples to every pixel, or fewer: as many as remain, or until pixels may stop at a noise level.
    pub fn pass_of(&mut self, samples_per_pixel: u32) -> Result<(), Error> {
        self.first_pass_start.get_or_insert_with(Instant::now);
        self.passes.take(samples_per_pixel)
    }

    /// Like `pass`, but with no more than this many samples.
    #[cfg(feature = "cli")]
    pub(crate) fn pass_of_at_most(&mut self, samples_per_pixel: u32) -> Result<()> {
        self.pass_of(self.passes.next_size(self.time_left()).min(samples_per_pixel))
    }

    /// The time that `work` takes counts neither as rendering nor toward the time limit.
    #[cfg(feature = "cli")]
    pub(crate) fn off_the_clock<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        let pause = start.elapsed();
        self.first_pass_start = self.first_pass_start.map(|start| start + pause);
        self.passes.leave_out(pause);
        result
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let statistics = self.statistics();
        let samples_done = statistics.samples_per_pixel();
        let samples_per_pixel = samples_done + self.passes.remaining();
        Progress { samples_done, samples_per_pixel, noise: statistics.noise, elapsed: statistics.render_time }
    }

    /// What the passes so far add up to.
    pub fn statistics(&self) -> &Statistics {
        &self.passes.statistics
    }

    /// For people: the back end, its tracer and its hardware.
    pub fn description(&self) -> &str {
        &self.passes.engine.name
    }

    /// The colours so far, with no layer but a transparent image's alpha. This copies the film from the GPU.
    pub fn preview(&mut self) -> Result<Image, Error> {
        self.reserve.lend(|| {
            let Passes { engine, statistics, .. } = &self.passes;
            let mut image = develop(&self.frame, &engine.name, statistics, &self.passes.sums()?);
            if self.frame.view.integrator.hides_sky {
                add_opacities(&mut image, &self.frame, &self.passes.layer_sums()?);
            }
            Ok(Image::new(image, statistics))
        })
    }

    /// Saves the exact state, for [`Renderer::resume`](crate::Renderer::resume) on any back end.
    pub fn save_checkpoint(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.reserve.lend(|| job::save_checkpoint(path.as_ref(), &self.job, &self.frame.view.film, &self.passes))
    }

    /// The image of the samples taken so far, with its layers. If the settings name a denoiser, the image is still noisy
    /// and has what [`Renderer::denoise`](crate::Renderer::denoise) needs.
    pub fn finish(mut self) -> Result<Image, Error> {
        self.passes.start_layers()?;
        self.reserve = Reserve::default();
        let mut image = self.develop_with_layers()?;
        self.id_layers.drain(..).for_each(|layer| layer.add_to(&mut image));
        // Denoising and saving get the film's memory. A GPU's is quicker kept for the next image.
        if !self.passes.engine.on_gpu() {
            self.passes.engine.backend.release();
        }
        Ok(Image::new(image, self.statistics()))
    }

    fn develop_with_layers(&self) -> Result<whitecap_film::Image> {
        let sums = self.passes.sums()?;
        let mut image = develop(&self.frame, self.description(), self.statistics(), &sums);
        image.header.set_text(Header::ARITHMETIC, self.passes.engine.arithmetic());
        let layer_sums = self.passes.layer_sums()?;
        add_layers(&mut image, &self.layers, &self.frame, &sums, &layer_sums);
        if self.is_part {
            let whole = self.frame.view.sampler.samples_per_pixel;
            // A window that has reached its noise level lacks no samples.
            let is_clean = self.statistics().noise.is_some() && self.passes.remaining() == 0;
            let samples = if is_clean { 0..whole } else { self.statistics().samples.clone() };
            if samples != (0..whole) {
                add_weights(&mut image, &self.frame.view.film, &sums);
                add_layer_weights(&mut image, &self.frame, &sums, &layer_sums);
            }
            Label::new(self.job.clone(), samples, whole).attach(&mut image.header);
        }
        Ok(image)
    }
}

impl fmt::Debug for Render<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Render").field("progress", &self.progress()).finish_non_exhaustive()
    }
}

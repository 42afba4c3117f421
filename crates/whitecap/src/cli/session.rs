//! A scene on its device, with the settings and the files that the command line asks for.

use super::outputs::{Outputs, tagged};
use super::overwrite::Files;
use super::render::Arguments;
use super::stats::{Milestones, Stats};
use super::terminal::PICTURE;
use super::watchers::{self, Watchers};
use super::{Exit, diagnosis};
use crate::error::Result;
use crate::{Device, Error, Image, Render, Renderer, Scene, Settings, denoise};
use std::time::{Duration, Instant};
use whitecap_film::file::Format;
use whitecap_scene::film::Kind;

pub struct Session<'a> {
    pub arguments: &'a Arguments,
    pub renderer: Renderer,
    pub settings: Settings,
    pub outputs: Outputs,
    /// When the scene began to load, and how long that took.
    start: Instant,
    loaded: Duration,
}

impl<'a> Session<'a> {
    pub fn new(arguments: &'a Arguments, scene: Scene, device: &Device, start: Instant) -> Result<Self> {
        let loaded = start.elapsed();
        let outputs = choose_outputs(arguments, &scene)?;
        let settings = settings(arguments, &scene)?;
        // An edit may call for other kernels.
        let renderer = Renderer::expecting((!arguments.edits.any()).then_some(&settings), scene, device)?;
        let mut session = Self { arguments, renderer, settings, outputs, start, loaded };
        session.edit_and_check()?;
        Ok(session)
    }

    pub fn replace_scene(&mut self, scene: Scene, start: Instant) -> Result<()> {
        self.start = start;
        self.loaded = start.elapsed();
        self.outputs = choose_outputs(self.arguments, &scene)?;
        *self.renderer.scene_mut() = scene;
        self.edit_and_check()
    }

    /// In this order, since an edit may bring in another file.
    fn edit_and_check(&mut self) -> Result<()> {
        self.arguments.edits.apply(&mut self.renderer)?;
        self.check_files_apart(&self.outputs)
    }

    pub fn check_files_apart(&self, outputs: &Outputs) -> Result<()> {
        let arguments = self.arguments;
        Files::default()
            .reads("a file of the scene", self.renderer.scene().loaded.paths_read())
            .reads("the cameras", &arguments.frames.cameras)
            .reads("the reference image", &arguments.watchers.errors.mse_reference_image)
            .reads("the denoiser's library", &arguments.oidn_path)
            .writes("the image", &outputs.paths)
            .writes("the noisy image", noisy_outputs(arguments, outputs).paths)
            .writes("the checkpoint", &arguments.watchers.checkpoint)
            .writes("the error log", &arguments.watchers.errors.mse_reference_out)
            .writes("the convergence table", &arguments.watchers.errors.convergence)
            .check_apart()
    }

    /// Renders one image and writes its files, unless `is_outdated` says that another is wanted instead.
    pub fn render_and_save(&mut self, is_outdated: &dyn Fn() -> bool) -> Result<Exit> {
        let arguments = self.arguments;
        let outputs = self.outputs.clone();
        let view = self.renderer.scene().loaded.view;
        let mut watchers = Watchers::new(&arguments.watchers, &view, &outputs)?;
        let mut render = start_or_resume(&mut self.renderer, &self.settings, &arguments.watchers)?;
        let samples = render.progress().samples_per_pixel;
        let goal =
            render.progress().noise.map_or("at".into(), |noise| format!("to noise {}, with at most", noise.level));
        log::info!(
            "Rendering {}x{} {goal} {samples} spp: {}",
            view.film.size.x,
            view.film.size.y,
            render.description()
        );
        let first_sample = self.start.elapsed();

        let exit = watchers.run(&mut render, is_outdated)?;
        if !render.is_finished() && is_outdated() {
            return Ok(exit);
        }
        // The image is written even if the checkpoint cannot be.
        let checkpointed = arguments.watchers.checkpoint.as_ref().map_or(Ok(()), |path| render.save_checkpoint(path));
        let noisy = render.finish()?;
        let image = self.denoise(noisy, &outputs)?;
        outputs.save(&image.film)?;
        let watched = watchers.finish(&image);

        let milestones = Milestones { loaded: self.loaded, first_sample, written: self.start.elapsed() };
        let stats = Stats::new(&self.renderer, &image, milestones);
        self.report_denoiser(&image);
        self.advise(&image)?;
        log::info!("Wrote {outputs}: {}", stats.summary());
        if let Some(format) = arguments.stats {
            stats.with_program_share(&self.renderer).print(format);
        }
        checkpointed.and(watched).map(|()| exit)
    }

    /// If that is asked for. It keeps the noisy image beside the `outputs`, and on any failure they get it instead.
    pub fn denoise(&mut self, noisy: Image, outputs: &Outputs) -> Result<Image> {
        if self.arguments.denoise.is_none() {
            return Ok(noisy);
        }
        let (denoised, kept) = rayon::join(
            || self.renderer.denoise(&noisy, &self.settings),
            || noisy_outputs(self.arguments, outputs).save(&noisy.film),
        );
        let denoised = kept.and(denoised);
        if denoised.is_err() {
            outputs.save(&noisy.film)?;
            log::warn!(target: PICTURE, "{outputs} has the image as it was rendered");
        }
        denoised
    }

    fn report_denoiser(&self, image: &Image) {
        let Some(denoiser) = image.film.header.text.get(denoise::ATTRIBUTE) else { return };
        match noisy_outputs(self.arguments, &self.outputs) {
            kept if kept.paths.is_empty() => log::info!("Denoised with {denoiser}"),
            kept => log::info!("Denoised with {denoiser}; the noisy image is {kept}"),
        }
    }

    /// Says what may be wrong with the picture.
    pub fn advise(&mut self, image: &Image) -> Result<()> {
        self.outputs.advise_if_clipped(&image.film);
        diagnosis::warn_about(image, &mut self.renderer, &self.arguments.scenes)
    }
}

/// The image's files, which are known to be writable and to suit what is asked for.
fn choose_outputs(arguments: &Arguments, scene: &Scene) -> Result<Outputs> {
    let paths = if arguments.outfile.is_empty() { vec![scene.output_path().into()] } else { arguments.outfile.clone() };
    let outputs = Outputs { paths, display: arguments.display };
    outputs.check_writable()?;
    noisy_outputs(arguments, &outputs).check_writable()?;
    outputs.warn_if_display_is_unused();
    if arguments.transparent && !outputs.any(|format| matches!(format, Format::Exr | Format::Png)) {
        return Err(Error::usage(format!("--transparent needs an .exr or .png file, not {outputs}")));
    }
    if !outputs.any(|format| format == Format::Exr) {
        if !arguments.aov.is_empty() || arguments.sample_range.is_some() {
            return Err(Error::usage(format!("--aov and --sample-range need an .exr file, not {outputs}")));
        } else if scene.loaded.output.kind != Kind::Rgb {
            log::warn!("{outputs} gets only the film's R, G and B; an .exr file holds the rest");
        }
    }
    Ok(outputs)
}

/// Where the image goes before it is denoised, if anywhere.
fn noisy_outputs(arguments: &Arguments, outputs: &Outputs) -> Outputs {
    let mut noisy = outputs.renamed(|path| tagged(path, "noisy"));
    if arguments.denoise.is_none() || arguments.no_noisy {
        noisy.paths.clear();
    }
    noisy
}

fn settings(arguments: &Arguments, scene: &Scene) -> Result<Settings> {
    let mut settings = Settings::new()
        .layers(arguments.aov.clone())
        .transparent(arguments.transparent)
        .time_stages(arguments.stats.is_some());
    if let Some(samples) = &arguments.sample_range {
        let count = scene.loaded.view.sampler.samples_per_pixel;
        if samples.end > count {
            return Err(Error::usage(format!(
                "--sample-range ends at {}, but the render has {count} samples per pixel; give every part the whole render's --spp",
                samples.end
            )));
        }
        settings = settings.sample_range(samples.clone());
    }
    if let Some(level) = arguments.watchers.noise {
        settings = settings.noise(level);
    }
    if let Some(limit) = arguments.watchers.time_limit {
        settings = settings.time_limit(limit);
    }
    if let Some(denoiser) = arguments.denoise {
        settings = settings.denoiser(denoiser);
    }
    if let Some(path) = &arguments.oidn_path {
        settings = settings.oidn_path(path);
    }
    Ok(settings)
}

fn start_or_resume<'a>(
    renderer: &'a mut Renderer,
    settings: &Settings,
    arguments: &watchers::Arguments,
) -> Result<Render<'a>> {
    let Some(path) = arguments.checkpoint.as_ref().filter(|_| arguments.resume) else {
        return renderer.start(settings);
    };
    if !path.exists() {
        log::info!("There is no {} yet, so the render starts from nothing", path.display());
        return renderer.start(settings);
    }
    let render = renderer.resume(settings, path)?;
    log::info!("Resuming from {} with {} spp", path.display(), render.progress().samples_done);
    Ok(render)
}

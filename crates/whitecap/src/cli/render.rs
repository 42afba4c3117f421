//! The default command: load, render, add layers, denoise, write.

use super::options::{self, BackendOptions, SceneOptions};
use super::stats::{self, Stats};
use super::watchers::{self, Watchers};
use super::{Exit, job, terminal, values};
use crate::denoise::{self, Denoiser};
use crate::develop::{PICTURE, add_weights, develop};
use crate::engine::{Backend, Engine};
use crate::error::{Failure, Result};
use crate::layers::{Layer, add_layers, render_quantity};
use crate::passes::{Passes, Tally};
use glam::Vec3;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;
use whitecap_film::checkpoint::Job;
use whitecap_film::file::{self, Format};
use whitecap_film::merge::Label;
use whitecap_film::{Image, Sums, channels};
use whitecap_scene::film::Kind;
use whitecap_scene::{LoadOptions, Loaded};
use whitecap_shading::view::Quantity;

#[derive(clap::Args)]
#[group(id = "render")]
pub struct Arguments {
    /// The files that make up the scene, in order; - or none is standard input
    #[arg(value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    /// The image to write: .exr, .png or .pfm [default: the scene's]
    #[arg(long, short, value_name = "FILE")]
    outfile: Option<PathBuf>,
    /// Denoise the image, and keep the noisy one as NAME.noisy.EXT
    #[arg(long, value_name = "DENOISER", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    denoise: Option<denoise::Choice>,
    /// Open Image Denoise's library, or its folder
    #[arg(long, value_name = "PATH", requires = "denoise")]
    oidn_path: Option<PathBuf>,
    /// Further layers for an EXR file, separated by commas
    #[arg(long, value_name = "LAYERS", value_delimiter = ',')]
    aov: Vec<Layer>,
    /// Take only samples A to B-1 of each pixel, as a part for `whitecap merge`
    #[arg(long, value_name = "A:B", value_parser = values::sample_range, conflicts_with = "denoise")]
    sample_range: Option<Range<u32>>,
    /// Take one sample of one pixel and print it, writing no image
    #[arg(long, value_name = "X,Y,SAMPLE", value_parser = values::numbers::<u32, 3>)]
    debugstart: Option<[u32; 3]>,
    /// Print times, rates and memory at the end
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    stats: Option<stats::Format>,
    #[command(flatten)]
    backend: BackendOptions,
    #[command(flatten)]
    scene: SceneOptions,
    #[command(flatten)]
    watchers: watchers::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    if let Some(sample) = arguments.debugstart {
        return replay(arguments, sample);
    }
    let start = Instant::now();
    let options = arguments.scene.load_options();
    arguments.outfile.as_deref().map(file::check_writable).transpose()?;
    let (scene, target) = std::thread::scope(|scope| {
        let target = scope.spawn(|| arguments.backend.device.open(arguments.backend.backend()));
        (options::load(&arguments.scenes, &options), target.join().expect("opening a back end does not panic"))
    });
    let mut scene = scene?;
    terminal::show_diagnostics(&scene.warnings);
    let (target, load_time) = (target?, start.elapsed());

    let flat = std::mem::take(&mut scene.flat);
    let render = Render::plan(arguments, &scene, &options)?;
    let mut watchers = Watchers::new(&arguments.watchers, &scene.view.film, &render.outfile)?;
    let (tally, earlier_sums) = render.starting_point()?;
    let mut engine = Engine::with_fallback(arguments.backend.backend(), target, flat)?;
    let device = || engine.device.clone().map_or_else(|| arguments.backend.device.open_device(), Ok);
    let open_denoiser = |choice| Denoiser::open(choice, &device, arguments.oidn_path.as_deref());
    let mut denoiser = arguments.denoise.map(open_denoiser).transpose()?;

    let mut passes = Passes::resume(&mut engine, &scene.view, tally, earlier_sums.as_deref(), render.samples.end)?;
    drop(earlier_sums);
    passes.engine.backend.time_stages(arguments.stats.is_some());
    let (name, size) = (passes.engine.name.clone(), scene.view.film.size);
    log::info!("Rendering {}x{} at {} spp: {name}", size.x, size.y, render.samples.len());
    let first_sample_time = start.elapsed();
    let save_checkpoint = |tally: &Tally, sums: &Sums| render.save_checkpoint(tally, sums);
    let save_image =
        |tally: &Tally, sums: &Sums| Ok(file::write(&render.outfile, &develop(&scene, &name, tally, sums))?);
    let exit = watchers.run(&mut passes, &save_checkpoint, &save_image)?;
    let (sums, tally) = (passes.sums()?, passes.tally);
    let device_memory = engine.backend.device_memory();

    // The image is written even if the checkpoint cannot be.
    let checkpointed = save_checkpoint(&tally, &sums);
    let image = render.write(&mut engine, denoiser.as_mut(), &tally, &sums)?;
    render.warn_about(&mut engine, &options, &tally, &image)?;
    watchers.finish(&image);
    let stats = Stats::new(&scene, name, &tally, device_memory, [load_time, first_sample_time, start.elapsed()]);
    log::info!("Wrote {}: {}", render.outfile.display(), stats.summary());
    if let Some(format) = arguments.stats {
        stats.print(format);
    }
    checkpointed.map(|()| exit)
}

/// What a render is to produce, once the scene is known.
struct Render<'a> {
    arguments: &'a Arguments,
    scene: &'a Loaded,
    job: Job,
    samples: Range<u32>,
    outfile: PathBuf,
}

impl<'a> Render<'a> {
    fn plan(arguments: &'a Arguments, scene: &'a Loaded, options: &LoadOptions) -> Result<Self> {
        let outfile = arguments.outfile.clone().unwrap_or_else(|| scene.output.filename.clone().into());
        if file::check_writable(&outfile)? != Format::Exr {
            if !arguments.aov.is_empty() || arguments.sample_range.is_some() {
                return Err(Failure::Usage(format!(
                    "--aov and --sample-range need an .exr file, not {}",
                    outfile.display()
                )));
            } else if scene.output.kind != Kind::Rgb {
                log::warn!("{} gets only the film's R, G and B; an .exr file holds the rest", outfile.display());
            }
        }
        if arguments.denoise.is_some() {
            file::check_writable(&tagged(&outfile, "noisy"))?;
        }
        let count = scene.view.sampler.samples_per_pixel;
        let samples = arguments.sample_range.clone().unwrap_or(0..count);
        if samples.end > count {
            return Err(Failure::Usage(format!(
                "--sample-range ends at {}, but the render has {count} samples per pixel; give every part the whole render's --spp",
                samples.end
            )));
        }
        Ok(Self { arguments, scene, job: job::identify(scene, options), samples, outfile })
    }

    fn starting_point(&self) -> Result<(Tally, Option<Vec<f64>>)> {
        match self.arguments.watchers.checkpoint.as_deref().filter(|_| self.arguments.watchers.resume) {
            Some(path) if path.exists() => {
                let (tally, sums) = job::load_checkpoint(path, &self.job, self.scene, self.samples.start)?;
                log::info!("Resuming from {} with {} spp", path.display(), tally.samples_per_pixel());
                return Ok((tally, Some(sums)));
            }
            Some(path) => log::info!("There is no {} yet, so the render starts from nothing", path.display()),
            None => {}
        }
        Ok((Tally::starting_at(self.samples.start), None))
    }

    fn save_checkpoint(&self, tally: &Tally, sums: &Sums) -> Result<()> {
        let path = self.arguments.watchers.checkpoint.as_deref();
        path.map_or(Ok(()), |path| job::save_checkpoint(path, &self.job, self.scene, tally, sums))
    }

    /// Whatever fails on the way, the noisy colours reach the output file.
    fn write(&self, engine: &mut Engine, denoiser: Option<&mut Denoiser>, tally: &Tally, sums: &Sums) -> Result<Image> {
        let (scene, film) = (self.scene, &self.scene.view.film);
        let mut image = develop(scene, &engine.name, tally, sums);
        let layers = [&self.arguments.aov[..], if denoiser.is_some() { &denoise::LAYERS } else { &[] }].concat();
        let layered = add_layers(&mut image, &layers, engine, scene, tally.samples.clone(), sums);

        let count = scene.view.sampler.samples_per_pixel;
        if self.arguments.sample_range.is_some() || film.size != film.resolution {
            Label::new(self.job.clone(), tally.samples.clone(), count).attach(&mut image.header);
            if tally.samples != (0..count) {
                add_weights(&mut image, film, sums);
            }
        }
        let denoised = layered.and_then(|()| denoiser.map(|denoiser| self.denoise(denoiser, &image)).transpose());
        match denoised {
            Ok(denoised) => image = denoised.unwrap_or(image),
            Err(failure) => {
                file::write(&self.outfile, &image)?;
                log::warn!(target: PICTURE, "{} has the image as it was rendered", self.outfile.display());
                return Err(failure);
            }
        }
        file::write(&self.outfile, &image)?;
        Ok(image)
    }

    fn denoise(&self, denoiser: &mut Denoiser, noisy: &Image) -> Result<Image> {
        let path = tagged(&self.outfile, "noisy");
        file::write(&path, noisy)?;
        let mut image = denoiser.apply(noisy)?;
        // Layers that were asked for stay, even those that the denoiser has used up.
        let asked = |layer| self.arguments.aov.contains(&layer) || self.arguments.aov.contains(&Layer::All);
        let variance = asked(Layer::Variance) || self.scene.output.kind == Kind::GBuffer;
        let kept = [
            (variance, [channels::VARIANCE, channels::RELATIVE_VARIANCE]),
            (asked(Layer::Guides), [channels::GUIDE_ALBEDO, channels::GUIDE_NORMAL]),
        ];
        let names = kept.iter().filter(|(asked, _)| *asked).flat_map(|(_, names)| names.as_flattened());
        image.channels.extend(names.filter_map(|name| noisy.channel(name)).cloned());
        log::info!("Denoised with {}; the noisy image is {}", denoiser.name(), path.display());
        Ok(image)
    }

    fn warn_about(&self, engine: &mut Engine, options: &LoadOptions, tally: &Tally, image: &Image) -> Result<()> {
        let report = &tally.report;
        if report.dropped_samples > 0 {
            let command = |sample| job::replay_command(&self.arguments.scenes, self.scene, options, sample);
            let advice = report.dropped_example.map(|sample| format!(". To take one again: {}", command(sample)));
            let (count, advice) = (report.dropped_samples, advice.unwrap_or_default());
            log::warn!(target: PICTURE, "{count} samples were not finite, and were left out{advice}");
        }
        let is_black = |name: &&str| {
            image.channel(name).is_some_and(|channel| channel.values.iter().all(|value| value.abs() < 1e-20))
        };
        if channels::COLOUR.iter().all(is_black) {
            log::warn!(target: PICTURE, "the image is all black: {}", self.why_black(engine, tally)?);
        }
        Ok(())
    }

    fn why_black(&self, engine: &mut Engine, tally: &Tally) -> Result<&'static str> {
        let (view, first) = (&self.scene.view, self.samples.start);
        Ok(if self.scene.counts.lights == 0 && view.integrator.quantity == Quantity::Radiance {
            "the scene has no lights"
        } else if view.film.exposure == 0.0 {
            "the film's iso or the shutter's time is zero"
        } else if tally.report.dropped_samples >= u64::from(view.film.pixel_count()) {
            "its samples were not finite"
        } else if render_quantity(engine, view, first..first + 1, Quantity::AlphaAndDepth)?
            .iter()
            .all(|&hit| hit == Vec3::ZERO)
        {
            "the camera sees no geometry and no sky; check LookAt and the transforms"
        } else if view.integrator.max_depth == 0 {
            "maxdepth is 0, and no light is in view"
        } else if engine.device.is_some() {
            "no light reaches what the camera sees. If --cpu shows a picture, run `whitecap doctor`"
        } else {
            "no light reaches what the camera sees; a light may face away, or the camera may be inside an object"
        })
    }
}

/// `picture.exr` with the tag `noisy` is `picture.noisy.exr`.
pub fn tagged(path: &Path, tag: &str) -> PathBuf {
    path.with_extension(tag).with_added_extension(path.extension().unwrap_or_default())
}

fn replay(arguments: &Arguments, [x, y, sample]: [u32; 3]) -> Result<Exit> {
    let (Ok(x), Ok(y), Some(end)) = (x.try_into(), y.try_into(), sample.checked_add(1)) else {
        return Err(Failure::Usage("--debugstart names a sample that no render has".into()));
    };
    let pixel_bounds = Some(options::bounds_of_pixel([x, y]));
    let options = LoadOptions { pixel_bounds, crop_window: None, ..arguments.scene.load_options() };
    let scene = options::load(&arguments.scenes, &options)?;
    let backend = Some(arguments.backend.backend()).filter(|&backend| backend != Backend::Auto).unwrap_or(Backend::Cpu);
    let mut engine = Engine::new(arguments.backend.device.open(backend)?, scene.flat)?;
    log::info!("Taking one sample: {}", engine.name);
    terminal::trace_paths();
    let mut passes = Passes::begin(&mut engine, &scene.view, sample..end)?;
    let (colour, report) = (passes.finish()?.means()[0], passes.tally.report);
    let value = if report.dropped_samples > 0 { "not finite".into() } else { format!("RGB {colour}") };
    let rays = format!("{} closest-hit and {} shadow rays", report.closest_hit_rays, report.shadow_rays);
    anstream::println!("pixel {x},{y} sample {sample}: {value}, after {rays}");
    Ok(Exit::Success)
}

//! `whitecap bench`: how fast this machine renders, in a form that can be published and compared.

mod against;
mod builder;
mod edits;
mod mesh;
mod print;
mod results;
mod scenes;
mod speed;
mod tracers;

use super::options::{self, BackendOptions};
use super::{Exit, system, terminal, values};
use crate::error::Result;
use crate::{Backend, Device, Error, IntegratorKind, LoadOptions, Render, Renderer, Scene, Settings, job};
use clap::value_parser;
use results::{Conditions, FEWEST_RUNS, FORMAT, Measurement, Rate, Results};
use speed::Comparison;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use whitecap_film::compare::noise;
use whitecap_shading::view::{Algorithm, Integrator};

const GPU_SAMPLES: u32 = 64;
const CPU_SAMPLES: u32 = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scene files, or the built-in cornell, studio, forest, city, cloud, garden, hedge, hall and pool [default: all]
    #[arg(value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    /// Samples per pixel in each run [default: 64 on a GPU, 8 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 20))]
    spp: Option<u32>,
    /// The frame's size in pixels [default: the scene's on a GPU, a quarter each way on the CPU]
    #[arg(long, value_name = "WxH", value_parser = values::resolution)]
    resolution: Option<[u32; 2]>,
    /// The most times that a path scatters [default: the scene's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(Integrator::DEEPEST)))]
    maxdepth: Option<u32>,
    /// How light is followed [default: the scene's]
    #[arg(long, value_name = "NAME", value_parser = values::integrator())]
    integrator: Option<IntegratorKind>,
    /// Learn where light comes from, for less noise in interiors
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    guide: values::Guide,
    /// Leave out the time of edits, for which each scene is loaded again
    #[arg(long)]
    no_edits: bool,
    /// Measure both of the GPU's tracers, and say which to choose
    #[arg(long, conflicts_with_all = ["cpu", "wavefront", "tracer", "baseline"])]
    both_tracers: bool,
    /// The timed runs of each scene, after one to warm up; a comparison takes more until it is clear
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..))]
    runs: u16,
    /// Fail if a scene is slower than in these results of --json
    #[arg(long, value_name = "FILE", group = "baseline")]
    compare: Option<PathBuf>,
    /// Fail if a scene is slower than with this other whitecap program, taking turns with it
    #[arg(long, value_name = "PROGRAM", group = "baseline")]
    against: Option<PathBuf>,
    /// How much longer a scene may take, such as 5% or 0.05
    #[arg(long, value_name = "SHARE", default_value = "3%", value_parser = share, requires = "baseline")]
    tolerance: f64,
    /// Call a scene's comparison inconclusive if it is not clear after this long
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = values::duration, requires = "baseline")]
    time_limit: Duration,
    /// Write each built-in scene to FOLDER/NAME/scene.pbrt, measuring nothing
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["baseline", "both_tracers", "json", "markdown"])]
    save: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Print the results as Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    backend: BackendOptions,
}

/// A bare 5 is refused, since it could mean either 5% or 500%.
fn share(text: &str) -> Result<f64, &'static str> {
    let share = values::quantity(text, &[("%", 0.01)]).filter(|&share| share < 1.0 || text.ends_with('%'));
    share.ok_or("expected a share such as 5% or 0.05")
}

impl Arguments {
    /// The flags that make another process do the same work.
    fn workload_flags(&self) -> Vec<String> {
        let mut flags = self.backend.flags();
        flags.push(format!("--nthreads={}", rayon::current_num_threads()));
        flags.extend(self.spp.map(|count| format!("--spp={count}")));
        flags.extend(self.resolution.map(|[width, height]| format!("--resolution={width}x{height}")));
        flags.extend(self.maxdepth.map(|depth| format!("--maxdepth={depth}")));
        flags.extend(self.integrator.map(|kind| format!("--integrator={}", kind.name())));
        flags.extend(self.guide.forced().map(|guide| format!("--guide={}", if guide { "on" } else { "off" })));
        flags
    }

    fn load_options(&self, device: &Device) -> LoadOptions {
        let on_gpu = device.card().is_some();
        let overrides = whitecap_scene::Overrides {
            samples_per_pixel: Some(self.spp.unwrap_or(if on_gpu { GPU_SAMPLES } else { CPU_SAMPLES })),
            quick: !on_gpu && self.resolution.is_none(),
            resolution: self.resolution,
            max_depth: self.maxdepth,
            integrator: self.integrator,
            guide: self.guide.forced(),
            ..Default::default()
        };
        LoadOptions(whitecap_scene::LoadOptions { overrides, ..Default::default() })
    }
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let built_in = scenes::BUILT_IN.map(|(name, _)| PathBuf::from(name));
    let paths = if arguments.scenes.is_empty() { &built_in } else { &arguments.scenes[..] };
    if let Some(path) = paths.iter().find(|&path| !built_in.contains(path) && !path.is_file()) {
        let known = scenes::BUILT_IN.map(|(name, _)| name).join(", ");
        return Err(Error::usage(format!("{} is neither a file nor a built-in scene ({known})", path.display())));
    }
    if let Some(folder) = &arguments.save {
        return paths.iter().try_for_each(|name| save(name, folder)).map(|()| Exit::Success);
    }
    if (arguments.compare.is_some() || arguments.against.is_some()) && usize::from(arguments.runs) < FEWEST_RUNS {
        return Err(too_few_runs());
    }
    let results = match &arguments.against {
        Some(program) => {
            let each = paths.iter().map(|path| against::measure(path, program, arguments));
            each.collect::<Result<Vec<_>>>()?.into_iter().reduce(Results::joined).expect("there is a scene")
        }
        None if arguments.both_tracers => {
            let optix = measure_all(paths, Backend::GpuOptix, arguments)?;
            optix.joined(measure_all(paths, Backend::GpuCuda, arguments)?)
        }
        None => measure_all(paths, arguments.backend.backend(), arguments)?,
    };
    if arguments.json {
        terminal::print_json(&results);
    } else {
        terminal::print(print::tables(&results, arguments.markdown));
    }
    if arguments.both_tracers {
        let (optix, cuda) = results.scenes.split_at(paths.len());
        log::info!("{}", tracers::advice(optix, cuda));
    }
    Ok(conclude(&results))
}

fn conclude(results: &Results) -> Exit {
    let mut exit = Exit::Success;
    for Measurement { name, comparison, .. } in &results.scenes {
        let Some(Comparison { ratio, noise, slower, inconclusive, .. }) = *comparison else { continue };
        let speed = format!("{ratio:.3} ± {:.1}% of the speed", 100.0 * noise);
        if slower {
            log::error!("{name} is slower than before, at {speed}");
            exit = Exit::Different;
        } else if inconclusive {
            log::warn!(
                target: terminal::PICTURE,
                "{name} is inconclusive, at {speed}; try a quieter machine, --against, or more --time-limit or --tolerance"
            );
        }
    }
    exit
}

fn measure_all(paths: &[PathBuf], backend: Backend, arguments: &Arguments) -> Result<Results> {
    let names: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
    let baseline = arguments.compare.as_deref().map(|path| read_baseline(path, &names)).transpose()?;
    // One table never mixes back ends.
    let device = arguments.backend.device.open(backend)?.without_fallback();
    let mut scenes = Vec::new();
    for (path, name) in paths.iter().zip(&names) {
        let earlier = baseline.as_ref().and_then(|baseline| baseline.scene(name));
        if baseline.is_some() && earlier.is_none() {
            log::warn!("the earlier results lack {name}, so it is not compared");
        }
        scenes.push(measure(path, &device, arguments, earlier)?);
    }
    // A scene that can be edited takes more memory than a render does, so the edits come after this.
    let peak_host_bytes = system::peak_resident_bytes();
    for (path, measurement) in paths.iter().zip(&mut scenes).filter(|_| !arguments.no_edits) {
        let (scene, _) = load(path, &arguments.load_options(&device))?;
        measurement.edit_seconds = edits::measure(&mut Renderer::with_device(scene, &device)?)?;
    }
    Ok(Results {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").into(),
        driver: device.driver(),
        peak_host_bytes,
        scenes,
    })
}

fn too_few_runs() -> Error {
    Error::usage(format!("to know the noise, a comparison needs --runs {FEWEST_RUNS} or more on both sides"))
}

/// A path that is not UTF-8 gets escapes, so that it is not taken for another.
fn name_of(path: &Path) -> String {
    path.to_str().map_or_else(|| path.as_os_str().as_encoded_bytes().escape_ascii().to_string(), String::from)
}

fn read_baseline(path: &Path, names: &[String]) -> Result<Results> {
    let text = std::fs::read_to_string(path).map_err(|cause| whitecap_film::Error::reading(path, cause))?;
    let baseline = Results::parse(&text).map_err(|cause| whitecap_film::Error::reading(path, cause))?;
    let earlier_runs = names.iter().filter_map(|name| baseline.scene(name)).map(|scene| scene.run_seconds.len());
    match earlier_runs.min() {
        None => Err(Error::usage(format!("{} has none of these scenes: {}", path.display(), names.join(", ")))),
        Some(runs) if runs < FEWEST_RUNS => Err(too_few_runs()),
        Some(_) => Ok(baseline),
    }
}

fn measure(path: &Path, device: &Device, arguments: &Arguments, earlier: Option<&Measurement>) -> Result<Measurement> {
    let mut options = arguments.load_options(device).editable(false);
    if earlier.is_some_and(|earlier| earlier.image_noise.is_none()) {
        // Results without a noise are compared by rate, and had no guide.
        options.0.overrides.guide = Some(false);
    }
    let (scene, load_seconds) = load(path, &options)?;
    terminal::show_diagnostics(&scene.loaded.warnings);
    let (mut renderer, build_seconds) = timed(|| Renderer::with_device(scene, device))?;

    let mut measurement = first_runs(path, device, &mut renderer)?;
    measurement.load_seconds = load_seconds;
    measurement.build_seconds = build_seconds;
    earlier.map(|earlier| earlier.check_alike(&measurement.conditions)).transpose()?;
    take_runs(&mut measurement, &mut renderer, arguments, earlier)?;
    // Timing the stages slows them, so it has a run of its own. The reference integrator has no stages.
    if renderer.backend() != Backend::Cpu {
        let staged = render(&mut renderer, &Settings::new().time_stages(true))?;
        let times = staged.statistics().stage_times.iter();
        measurement.stage_seconds = times.map(|(stage, time)| (stage.clone(), time.as_secs_f64())).collect();
    }
    Ok(measurement)
}

/// A run to warm up and the first that counts. They have different seeds, so together they show the noise.
fn first_runs(path: &Path, device: &Device, renderer: &mut Renderer) -> Result<Measurement> {
    let other_seed = Settings::new().seed(renderer.scene().loaded.view.sampler.seed.wrapping_add(1));
    let start = Instant::now();
    let mut warm_up = render(renderer, &other_seed)?;
    let start_seconds = start.elapsed().saturating_sub(warm_up.statistics().render_time).as_secs_f64();
    let other_image = warm_up.preview()?;
    drop(warm_up);
    // Only the first render settles the tracer.
    let conditions = conditions(device, renderer);
    let (mut first_run, waiting) = timed_run(renderer, &conditions)?;
    let image = first_run.preview()?;
    let statistics = image.statistics();
    let run_seconds = vec![statistics.render_time.as_secs_f64()];
    Ok(Measurement {
        name: name_of(path),
        samples_per_second: Rate::of(conditions.samples(), &run_seconds),
        rays_per_second: Rate::of(statistics.closest_hit_rays + statistics.shadow_rays, &run_seconds),
        conditions,
        run_seconds,
        waiting_seconds: Vec::from_iter(waiting),
        image_noise: noise::between_seeds(&image.film, &other_image.film),
        start_seconds,
        gpu_bytes: device.card().map(|_| statistics.gpu_bytes.values().sum()),
        ..Measurement::default()
    })
}

/// Up to `--runs`, and then while they may still settle the comparison with `earlier`.
fn take_runs(
    measurement: &mut Measurement,
    renderer: &mut Renderer,
    arguments: &Arguments,
    earlier: Option<&Measurement>,
) -> Result<()> {
    let bar =
        terminal::progress_bar("Measuring", "{msg}", arguments.runs.into()).with_message(measurement.name.clone());
    let start = Instant::now();
    let times_before = system::ProcessorTimes::now();
    let mut add_run = |measurement: &mut Measurement| -> Result<()> {
        let (run, waiting) = timed_run(renderer, &measurement.conditions)?;
        measurement.run_seconds.push(run.statistics().render_time.as_secs_f64());
        measurement.waiting_seconds.extend(waiting);
        Ok(())
    };
    while measurement.run_seconds.len() < arguments.runs.into() {
        bar.inc(1);
        add_run(measurement)?;
    }
    loop {
        measurement.set_runs(measurement.run_seconds.clone());
        let Some(earlier) = earlier else { return Ok(()) };
        let waiting = if measurement.gpu_bytes.is_some() { 0.0 } else { times_before.waiting_since() };
        let comparison = Comparison::with_earlier(measurement, earlier, waiting, arguments.tolerance);
        measurement.comparison = Some(comparison);
        // Beyond this, what is uncertain is the earlier runs.
        let is_futile = measurement.run_seconds.len() >= 10 * earlier.run_seconds.len();
        if !comparison.inconclusive || is_futile || start.elapsed() >= arguments.time_limit {
            return Ok(());
        }
        add_run(measurement)?;
    }
}

/// A built-in scene is written to a folder that goes when it is dropped, so that it loads as any scene does.
fn scene_file(path: &Path) -> Result<(PathBuf, Option<TempDir>)> {
    let Some(scene) = scenes::built_in(path) else { return Ok((path.into(), None)) };
    let folder = tempfile::tempdir().map_err(|cause| whitecap_film::Error::writing(&std::env::temp_dir(), cause))?;
    Ok((scene.save(folder.path())?, Some(folder)))
}

fn save(name: &Path, parent: &Path) -> Result<()> {
    let scene = scenes::built_in(name).ok_or_else(|| Error::usage(format!("{} is not built in", name.display())))?;
    let folder = parent.join(name);
    std::fs::create_dir_all(&folder).map_err(|cause| whitecap_film::Error::writing(&folder, cause))?;
    let path = scene.save(&folder)?;
    log::info!("Wrote {}", path.display());
    Ok(())
}

/// The scene, and the seconds that loading took.
fn load(path: &Path, options: &LoadOptions) -> Result<(Scene, f64)> {
    let (file, _folder) = scene_file(path)?;
    timed(|| options::load(&[file], options))
}

/// A run that counts, and its entry in `Measurement::waiting_seconds`.
fn timed_run<'a>(renderer: &'a mut Renderer, conditions: &Conditions) -> Result<(Render<'a>, Option<f64>)> {
    let mut run = renderer.start(&Settings::new())?;
    let before = system::ProcessorTimes::now();
    run.pass_of(run.progress().samples_per_pixel)?;
    Ok((run, conditions.threads.map(|threads| before.seconds_waited_since() / threads as f64)))
}

/// The whole image in one pass, so that every run does the same work.
fn render<'a>(renderer: &'a mut Renderer, settings: &Settings) -> Result<Render<'a>> {
    let mut render = renderer.start(settings)?;
    render.pass_of(render.progress().samples_per_pixel)?;
    Ok(render)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

fn conditions(device: &Device, renderer: &Renderer) -> Conditions {
    let processor = || system::processor_name().unwrap_or(std::env::consts::ARCH.into());
    let (backend, tracer) = match renderer.backend() {
        Backend::Cpu => ("cpu", None),
        Backend::Wavefront => ("wavefront", None),
        Backend::GpuOptix => ("gpu", Some("optix")),
        _ => ("gpu", Some("cuda")),
    };
    let scene = &renderer.scene().loaded;
    let view = &scene.view;
    let is_usual = view.integrator.algorithm == Algorithm::PathTracing && scene.overrides().integrator.is_none();
    Conditions {
        backend: backend.into(),
        tracer: tracer.map(String::from),
        device: device.card().map_or_else(processor, String::from),
        threads: device.card().is_none().then(rayon::current_num_threads),
        width: view.film.size.x,
        height: view.film.size.y,
        samples_per_pixel: view.sampler.samples_per_pixel,
        max_depth: view.integrator.max_depth,
        integrator: (!is_usual).then(|| job::integrator_of(view).name().into()),
        scene_hash: format!("{:016x}", scene.hash),
    }
}

/// Results can be compared across versions and systems only while these hashes stay.
#[test]
fn the_built_in_scenes_load_without_warnings_and_never_change() {
    let hashes = scenes::BUILT_IN.map(|(name, _)| {
        let (scene, _) = load(name.as_ref(), &LoadOptions::default()).unwrap();
        assert!(scene.warnings().is_empty(), "{name}: {:?}", scene.warnings());
        format!("{:016x}", scene.loaded.hash)
    });
    assert_eq!(
        hashes.join(" "),
        "1d163de891a2b031 9b6bbe2c5ec3aec3 da09fd36e35b2055 446324b54e705f4f 59234d25058efcc0 78a8a9fe3cdecee0 3b31a43bdc5899ff 178d6f9da70338df 3901ed22a2bb5031"
    );
}

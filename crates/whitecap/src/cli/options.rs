//! The groups of flags that several commands share.

use super::terminal;
use super::values::{self, byte_count, crop_window, numbers, pixel_bounds, positive, resolution};
use crate::error::Result;
use crate::{Backend, Device, Error, IntegratorKind, LoadOptions, LookAt, Scene};
use clap::{Args, ValueEnum, value_parser};
use log::LevelFilter;
use std::io::IsTerminal;
use std::path::PathBuf;
use whitecap_shading::view::Integrator;

#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct Common {
    /// Threads for work on the CPU [default: all]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(..=4096))]
    nthreads: Option<u16>,
    /// Print only errors, and warnings that the picture may be wrong
    #[arg(long, short, global = true)]
    quiet: bool,
    /// Print messages at or above this level
    #[arg(long, global = true, value_name = "LEVEL")]
    log_level: Option<LogLevel>,
    /// Add the messages to this file too
    #[arg(long, global = true, value_name = "FILE")]
    log_file: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogLevel {
    Verbose,
    Info,
    Warning,
    #[value(alias = "fatal")]
    Error,
}

impl Common {
    pub fn apply(&self) -> Result<()> {
        terminal::start(match self.log_level.unwrap_or(if self.quiet { LogLevel::Error } else { LogLevel::Info }) {
            LogLevel::Verbose => LevelFilter::Debug,
            LogLevel::Info => LevelFilter::Info,
            LogLevel::Warning => LevelFilter::Warn,
            LogLevel::Error => LevelFilter::Error,
        });
        if let Some(path) = &self.log_file {
            // A forgotten name would leave the scene to take the messages.
            if whitecap_film::file::is_image(path) || path.extension().is_some_and(|end| end == "pbrt" || end == "gz") {
                return Err(Error::usage(format!("--log-file would write into {}; name a log", path.display())));
            }
            terminal::copy_messages_to(path)
                .map_err(|cause| Error::other(format!("cannot write {}: {cause}", path.display())))?;
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.nthreads.unwrap_or(0).into()).build_global();
        pool.map_err(|cause| Error::other(format!("cannot start the threads ({cause}); try fewer with --nthreads")))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Back end")]
pub struct BackendOptions {
    /// Render with the reference integrator, on the CPU
    #[arg(long, conflicts_with_all = ["gpu", "wavefront", "tracer"])]
    cpu: bool,
    /// Render with the GPU's stages, on the CPU
    #[arg(long)]
    wavefront: bool,
    /// Render on the GPU, or fail
    #[arg(long)]
    gpu: bool,
    /// What traces rays on the GPU; implies --gpu
    #[arg(long)]
    tracer: Option<Tracer>,
    #[command(flatten)]
    pub device: GpuOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tracer {
    /// OptiX on cards with RT cores, and CUDA on others
    Auto,
    Optix,
    Cuda,
}

impl BackendOptions {
    /// As in pbrt, `--gpu` wins over `--wavefront`.
    pub fn backend(&self) -> Backend {
        match self.tracer {
            Some(Tracer::Optix) => Backend::GpuOptix,
            Some(Tracer::Cuda) => Backend::GpuCuda,
            Some(Tracer::Auto) => Backend::Gpu,
            None if self.gpu => Backend::Gpu,
            None if self.wavefront => Backend::Wavefront,
            None if self.cpu => Backend::Cpu,
            None => Backend::Auto,
        }
    }

    pub fn open(&self) -> Result<Device> {
        self.device.open(self.backend())
    }

    /// The same choices, for another process.
    pub fn flags(&self) -> Vec<String> {
        let backend = match self.backend() {
            Backend::Auto => None,
            Backend::Cpu => Some("--cpu"),
            Backend::Wavefront => Some("--wavefront"),
            Backend::Gpu => Some("--gpu"),
            Backend::GpuOptix => Some("--tracer=optix"),
            Backend::GpuCuda => Some("--tracer=cuda"),
        };
        let mut flags = vec![format!("--gpu-device={}", self.device.gpu_device)];
        flags.extend(backend.map(String::from));
        flags.extend(self.device.gpu_memory.map(|bytes| format!("--gpu-memory={bytes}")));
        flags.extend(self.device.gpu_sync.then(|| "--gpu-sync".into()));
        flags
    }
}

#[derive(Args)]
pub struct GpuOptions {
    /// Which GPU to use, as `whitecap doctor` numbers them
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    gpu_device: usize,
    /// The most GPU memory to use, such as 512M or 6G
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    gpu_memory: Option<u64>,
    /// Wait for every GPU launch, and name the stage that fails
    #[arg(long)]
    gpu_sync: bool,
}

impl GpuOptions {
    pub fn open(&self, backend: Backend) -> Result<Device> {
        Device::open(backend, &self.options())
    }

    pub fn options(&self) -> crate::GpuOptions {
        let options = crate::GpuOptions::new().card(self.gpu_device).synchronous(self.gpu_sync);
        match self.gpu_memory {
            Some(bytes) => options.memory_limit(bytes),
            None => options,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Scene")]
pub struct SceneOptions {
    /// Samples per pixel
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    spp: Option<u32>,
    /// Renders with different seeds have independent noise
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(i64).range(i64::from(i32::MIN)..=u32::MAX.into()))]
    seed: Option<i64>,
    /// The frame's size in pixels
    #[arg(long, value_name = "WxH", value_parser = resolution)]
    resolution: Option<[u32; 2]>,
    /// The most times that a path scatters
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(Integrator::DEEPEST)))]
    maxdepth: Option<u32>,
    /// How light is followed: bdpt and sppm find caustics
    #[arg(long, value_name = "NAME", value_parser = values::integrator())]
    integrator: Option<IntegratorKind>,
    /// Learn where light comes from, for less noise in interiors
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    guide: values::Guide,
    /// Place the camera: its eye, its target and, unless that is y, its up direction
    #[arg(long, value_name = "X,Y,Z,X,Y,Z[,X,Y,Z]", allow_hyphen_values = true, value_parser = values::look_at)]
    look_at: Option<LookAt>,
    /// The camera's field of view, across the frame's shorter side
    #[arg(long, value_name = "DEGREES", value_parser = values::field_of_view)]
    fov: Option<f32>,
    /// Render part of the frame, in fractions of it
    #[arg(long, value_name = "X0,X1,Y0,Y1", value_parser = crop_window, group = "window")]
    cropwindow: Option<[f32; 4]>,
    /// Render part of the frame, in pixels; the ends are excluded
    #[arg(long, value_name = "X0,X1,Y0,Y1", value_parser = pixel_bounds, group = "window")]
    pixelbounds: Option<[u32; 4]>,
    /// Render one pixel
    #[arg(long, value_name = "X,Y", value_parser = numbers::<u16, 2>, group = "window")]
    pixel: Option<[u16; 2]>,
    /// A quarter of the resolution each way, and one sample
    #[arg(long)]
    quick: bool,
    /// Treat warnings about the scene as errors
    #[arg(long)]
    strict: bool,
    /// Render every coat with pbrt's random walk, which is slower
    #[arg(long)]
    exact_layers: bool,
    /// Multiply the edge length that displaced meshes are refined to
    #[arg(long, value_name = "SCALE", value_parser = positive)]
    displacement_edge_scale: Option<f32>,
    /// Sample every pixel at its centre
    #[arg(long)]
    disable_pixel_jitter: bool,
    /// Give every path the same four wavelengths
    #[arg(long)]
    disable_wavelength_jitter: bool,
    /// Read the finest level of every texture
    #[arg(long)]
    disable_texture_filtering: bool,
    /// Give every image texture its mean colour
    #[arg(long)]
    disable_image_textures: bool,
    /// Make every surface diffuse
    #[arg(long)]
    force_diffuse: bool,
    /// Has no effect: the space is always pbrt's default, cameraworld
    #[arg(long, value_name = "SPACE", value_parser = ["camera", "cameraworld", "world"])]
    render_coord_sys: Option<String>,
}

impl SceneOptions {
    pub fn load_options(&self) -> LoadOptions {
        let overrides = whitecap_scene::Overrides {
            resolution: self.resolution,
            crop_window: self.cropwindow,
            pixel_bounds: self
                .pixel
                .map(bounds_of_pixel)
                .or(self.pixelbounds.map(|bounds| bounds.map(|end| end as i32))),
            samples_per_pixel: self.spp,
            seed: self.seed.map(|seed| seed as u32),
            max_depth: self.maxdepth,
            quick: self.quick,
            disable_pixel_jitter: self.disable_pixel_jitter,
            disable_wavelength_jitter: self.disable_wavelength_jitter,
            disable_texture_filtering: self.disable_texture_filtering,
            integrator: self.integrator,
            guide: self.guide.forced(),
            look_at: self.look_at,
            field_of_view: self.fov,
        };
        LoadOptions(whitecap_scene::LoadOptions {
            overrides,
            strict: self.strict,
            exact_layers: self.exact_layers,
            displacement_edge_scale: self.displacement_edge_scale,
            force_diffuse: self.force_diffuse,
            disable_image_textures: self.disable_image_textures,
            discard_model: true,
            reloadable: false,
            progress: None,
        })
    }
}

fn bounds_of_pixel(pixel: [u16; 2]) -> [i32; 4] {
    let [x, y] = pixel.map(i32::from);
    [x, x + 1, y, y + 1]
}

/// Loads the scene that `files` make up, behind a progress bar. `-`, or no file at all, is standard input.
pub fn load(files: &[PathBuf], options: &LoadOptions) -> Result<Scene> {
    if files.is_empty() && std::io::stdin().is_terminal() {
        return Err(Error::usage("name a scene file, or pipe a scene in; see whitecap --help"));
    }
    let files = if files.is_empty() { &["-".into()] } else { files };
    let bar = terminal::progress_bar("Loading", "{pos}/{len} files", 1);
    let shown = bar.clone();
    let show_progress = move |done: usize, known: usize| {
        shown.set_length(known as u64);
        shown.set_position(done as u64);
    };
    let scene = Scene::from_files(files, &options.clone().on_progress(show_progress));
    bar.finish_and_clear();
    scene
}

//! The default command: one image, a sequence of frames, or an image for each change to the scene.

use super::frames::{self, ONE_IMAGE_FLAGS};
use super::options::{self, BackendOptions, SceneOptions};
use super::outputs::{DisplayOptions, Outputs};
use super::session::Session;
use super::{Exit, edits, pick, stats, terminal, values, watch, watchers};
use crate::error::Result;
use crate::{Backend, Denoiser, Device, Error, Layer, Renderer, Scene, Settings};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
#[group(id = "render")]
pub struct Arguments {
    /// The files that make up the scene, in order; - or none is standard input
    #[arg(value_name = "SCENE")]
    pub scenes: Vec<PathBuf>,
    /// The image to write: .exr, .png, .jpg or .pfm. Give it again for more [default: the scene's]
    #[arg(long, short, value_name = "FILE")]
    pub outfile: Vec<PathBuf>,
    /// Denoise the image, and keep the noisy one as NAME.noisy.EXT
    #[arg(long, value_name = "DENOISER", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    pub denoise: Option<Denoiser>,
    /// Do not keep the noisy image
    #[arg(long, requires = "denoise")]
    pub no_noisy: bool,
    /// Open Image Denoise's library, or its folder
    #[arg(long, value_name = "PATH", requires = "denoise")]
    pub oidn_path: Option<PathBuf>,
    /// Further layers for an EXR file, separated by commas
    #[arg(long, value_name = "LAYERS", value_delimiter = ',')]
    pub aov: Vec<Layer>,
    /// Hide the sky from the camera, and write alpha
    #[arg(long)]
    pub transparent: bool,
    /// Take only samples A to B-1 of each pixel, as a part for `whitecap merge`
    #[arg(long, value_name = "A:B", value_parser = values::sample_range, conflicts_with = "denoise")]
    pub sample_range: Option<Range<u32>>,
    /// Take one sample of one pixel and print it, writing no image
    #[arg(long, value_name = "X,Y,SAMPLE", value_parser = values::numbers::<u32, 3>)]
    debugstart: Option<[u32; 3]>,
    /// Print the shapes and materials behind a pixel, writing no image
    #[arg(long, value_name = "X,Y", value_parser = values::numbers::<u32, 2>)]
    pixelmaterial: Option<[u32; 2]>,
    /// Render again whenever one of the scene's files is saved
    #[arg(long, conflicts_with_all = ONE_IMAGE_FLAGS)]
    watch: bool,
    /// Print times, rates and memory at the end
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub stats: Option<stats::Format>,
    #[command(flatten)]
    pub display: DisplayOptions,
    #[command(flatten)]
    pub backend: BackendOptions,
    #[command(flatten)]
    pub scene: SceneOptions,
    #[command(flatten)]
    pub edits: edits::Arguments,
    #[command(flatten)]
    pub frames: frames::Arguments,
    #[command(flatten)]
    pub watchers: watchers::Arguments,
}

impl Arguments {
    pub fn load(&self) -> Result<Scene> {
        let mut options = self.scene.load_options().editable(self.edits.any() || self.needs_model());
        options.0.reloadable = self.watch;
        let scene = options::load(&self.scenes, &options)?;
        terminal::show_diagnostics(&scene.loaded.warnings);
        Ok(scene)
    }

    /// A reload takes its meshes from the last scene, a frame's camera may be far from the scene's, and ids have names.
    fn needs_model(&self) -> bool {
        let has_ids = self.aov.contains(&Layer::Object) || self.aov.contains(&Layer::Material);
        self.watch || self.frames.cameras.is_some() || has_ids
    }

    /// The GPU's driver starts while the scene loads.
    fn load_and_open(&self, backend: Backend) -> Result<(Scene, Device)> {
        std::thread::scope(|scope| {
            let device = scope.spawn(|| Device::start_opening(backend, &self.backend.device.options()));
            Ok((self.load()?, device.join().expect("opening a back end does not panic")?))
        })
    }
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    if let Some(sample) = arguments.debugstart {
        return replay(arguments, sample);
    }
    if let Some(pixel) = arguments.pixelmaterial {
        return pick::run(
            &options::load(&arguments.scenes, &arguments.scene.load_options().editable(true))?,
            pixel.into(),
        );
    }
    Outputs { paths: arguments.outfile.clone(), display: arguments.display }.check_writable()?;
    if arguments.watch {
        return watch::run(arguments);
    }
    let start = Instant::now();
    let (scene, device) = arguments.load_and_open(arguments.backend.backend())?;
    let views = arguments.frames.views(&scene.loaded)?;
    let mut session = Session::new(arguments, scene, &device, start)?;
    if let Some(views) = views {
        return frames::run(session, &views);
    }
    let exit = session.render_and_save(&|| false)?;
    // The system frees it all at once, and far sooner.
    std::mem::forget(session);
    Ok(exit)
}

/// `--debugstart`.
fn replay(arguments: &Arguments, [x, y, sample]: [u32; 3]) -> Result<Exit> {
    let (Ok(column), Ok(row), Some(end)) = (i32::try_from(x), i32::try_from(y), sample.checked_add(1)) else {
        return Err(Error::usage("--debugstart names a sample that no render has"));
    };
    let backend = Some(arguments.backend.backend()).filter(|&backend| backend != Backend::Auto).unwrap_or(Backend::Cpu);
    let (mut scene, device) = arguments.load_and_open(backend)?;
    // As with --pixel, one outside the frame is an error in the scene.
    let pixel_bounds = Some([column, column.saturating_add(1), row, row.saturating_add(1)]);
    let overrides = whitecap_scene::Overrides { pixel_bounds, crop_window: None, ..*scene.loaded.overrides() };
    scene.loaded.set_overrides(&overrides)?;
    let mut renderer = Renderer::with_device(scene, &device)?;
    arguments.edits.apply(&mut renderer)?;
    let mut render = renderer.start(&Settings::new().sample_range(sample..end))?;
    log::info!("Taking one sample: {}", render.description());
    terminal::trace_paths();
    render.pass_of(1)?;

    let image = render.preview()?;
    let statistics = image.statistics();
    let colour = image.film.colours()[0];
    let value = if statistics.dropped_samples > 0 { "not finite".into() } else { format!("RGB {colour}") };
    let rays = format!("{} closest-hit and {} shadow rays", statistics.closest_hit_rays, statistics.shadow_rays);
    terminal::print_line(format_args!("pixel {x},{y} sample {sample}: {value}, after {rays}"));
    Ok(Exit::Success)
}

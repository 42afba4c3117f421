//! What happens between a render's passes: progress, preview, checkpoints, partial images, the error log, and stopping.

use super::preview::Preview;
use super::{Exit, terminal, values};
use crate::develop::{PICTURE, window};
use crate::error::{Failure, Result};
use crate::passes::{Budget, Passes, Tally};
use glam::Vec3;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use whitecap_film::compare::{Measure, matching_part};
use whitecap_film::{Image, Sums, file};
use whitecap_shading::view::Film;

#[derive(clap::Args)]
#[group(id = "watchers")]
#[command(next_help_heading = "Watching and stopping")]
pub struct Arguments {
    /// Stop after this much rendering, such as 90s or 5m, if the samples are not all taken by then
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    time_limit: Option<Duration>,
    /// Stream the image to tev, which listens at 127.0.0.1:14158 by default
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    display_server: Option<String>,
    /// Write the image every so often while it renders
    #[arg(long)]
    write_partial_images: bool,
    /// Save the render's state in this file, every so often and at the end
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints
    #[arg(long, value_name = "TIME", value_parser = values::duration, default_value = "60s")]
    checkpoint_interval: Duration,
    /// Go on from the checkpoint, if there is one yet
    #[arg(long, requires = "checkpoint")]
    pub resume: bool,
    /// Measure the mean squared error against this image after each pass
    #[arg(long, value_name = "FILE", requires = "mse_reference_out")]
    mse_reference_image: Option<PathBuf>,
    /// Write the errors here, as lines of "samples, error"
    #[arg(long, value_name = "FILE", requires = "mse_reference_image")]
    mse_reference_out: Option<PathBuf>,
    /// Take this many samples per pixel in each pass, rather than sizing passes by time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pass_samples: Option<u32>,
}

fn address(text: &str) -> Result<String, &'static str> {
    let valid = text.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
    valid.then(|| text.into()).ok_or("expected a host and a port, such as 127.0.0.1:14158")
}

/// Stores the state of the render somewhere.
pub type Save<'a> = &'a dyn Fn(&Tally, &Sums) -> Result<()>;

pub struct Watchers<'a> {
    arguments: &'a Arguments,
    pixel_count: u32,
    preview: Option<Preview>,
    error_log: Option<ErrorLog<'a>>,
}

impl<'a> Watchers<'a> {
    /// Opens every file first, so that none fails after the work is done.
    pub fn new(arguments: &'a Arguments, film: &Film, outfile: &Path) -> Result<Self> {
        arguments.checkpoint.as_deref().map(file::check_replaceable).transpose()?;
        let error_log = arguments.mse_reference_image.as_deref().zip(arguments.mse_reference_out.as_deref());
        let error_log =
            error_log.map(|(reference, path)| ErrorLog::open(reference, path, film, arguments.resume)).transpose()?;
        let preview = |address| Preview::start(address, outfile.display().to_string(), film.size);
        Ok(Self {
            arguments,
            pixel_count: film.pixel_count(),
            preview: arguments.display_server.clone().map(preview),
            error_log,
        })
    }

    /// The render loop. It ends when the samples are taken, the time is up or a signal comes.
    pub fn run(&mut self, passes: &mut Passes, save_checkpoint: Save, save_image: Save) -> Result<Exit> {
        let arguments = self.arguments;
        let signal = catch_signals()?;
        let (start, samples_before) = (Instant::now(), passes.tally.samples_per_pixel());
        let figures = "{msg}, {elapsed} so far, {eta} left";
        let bar = terminal::progress_bar("Rendering", figures, passes.remaining().into());
        let mut previews = Chore::thrifty(Duration::from_millis(200));
        let mut partial_images = Chore::thrifty(Duration::from_secs(1));
        let mut checkpoints = Chore::every(arguments.checkpoint_interval);
        let time_left = || arguments.time_limit.map(|limit| limit.saturating_sub(start.elapsed()));

        while passes.remaining() > 0 {
            // As in pbrt, an error log's passes double up to 64 samples, which suits a logarithmic plot.
            let doubling = self.error_log.as_ref().map(|_| passes.tally.samples_per_pixel().clamp(1, 64));
            passes.step(Budget { time: time_left(), samples: arguments.pass_samples.or(doubling) })?;

            let taken = passes.tally.samples_per_pixel();
            let rate = f64::from(taken - samples_before) * f64::from(self.pixel_count) / start.elapsed().as_secs_f64();
            bar.set_message(format!("{taken}/{} spp, {:.1} Msamples/s", taken + passes.remaining(), rate / 1e6));
            bar.set_position((taken - samples_before).into());
            if let Some(log) = &mut self.error_log {
                log.add(taken, &passes.sums()?.means())?;
            }
            match signal.load(Ordering::Relaxed) as i32 {
                _ if passes.remaining() == 0 => break,
                SIGINT => return Ok(Exit::Interrupted),
                SIGTERM => return Ok(Exit::Terminated),
                _ if time_left() == Some(Duration::ZERO) => break,
                _ => {}
            }

            if let Some(preview) = self.preview.as_mut().filter(|_| previews.is_due())
                && preview.is_ready()
            {
                previews.run(passes, |_, sums| {
                    preview.show(sums.means());
                    Ok(())
                })?;
            }
            if arguments.checkpoint.is_some() && checkpoints.is_due() {
                checkpoints.run(passes, save_checkpoint)?;
            }
            if arguments.write_partial_images && partial_images.is_due() {
                partial_images.run(passes, save_image)?;
            }
        }
        Ok(Exit::Success)
    }

    pub fn finish(self, image: &Image) {
        if let Some(preview) = self.preview {
            preview.finish(image.colours());
        }
    }
}

/// The number of the signal that asked to stop, or zero. A second Ctrl-C ends the program at once.
fn catch_signals() -> Result<Arc<AtomicUsize>> {
    let (received, stopping) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    // `timeout` and schedulers may send SIGTERM twice, to the process and to its group, so only Ctrl-C is counted.
    let registered = flag::register_conditional_shutdown(SIGINT, Exit::Interrupted as i32, stopping.clone())
        .and_then(|_| flag::register(SIGINT, stopping))
        .and_then(|_| flag::register_usize(SIGINT, received.clone(), SIGINT as usize))
        .and_then(|_| flag::register_usize(SIGTERM, received.clone(), SIGTERM as usize));
    registered.map(|_| received).map_err(|cause| Failure::Other(format!("cannot catch signals: {cause}")))
}

/// Something done with the film now and then.
struct Chore {
    interval: Duration,
    /// The wait is also at least this many times what the chore last took.
    cost_factor: u32,
    last: Instant,
    wait: Duration,
    warned: bool,
}

impl Chore {
    fn every(interval: Duration) -> Self {
        Self { interval, cost_factor: 0, last: Instant::now(), wait: interval, warned: false }
    }

    /// Due after the first pass, and never taking more than about a tenth of the time.
    fn thrifty(interval: Duration) -> Self {
        Self { cost_factor: 10, wait: Duration::ZERO, ..Self::every(interval) }
    }

    fn is_due(&self) -> bool {
        self.last.elapsed() >= self.wait
    }

    /// A file that cannot be written, on a full disk say, is no reason to lose the render.
    fn run(&mut self, passes: &mut Passes, chore: impl FnOnce(&Tally, &Sums) -> Result<()>) -> Result<()> {
        let (start, sums) = (Instant::now(), passes.sums()?);
        if let Err(failure) = chore(&passes.tally, &sums)
            && !std::mem::replace(&mut self.warned, true)
        {
            log::warn!(target: PICTURE, "{failure}; the earlier file is kept, and the render goes on");
        }
        (self.last, self.wait) = (Instant::now(), self.interval.max(start.elapsed() * self.cost_factor));
        Ok(())
    }
}

struct ErrorLog<'a> {
    reference: Vec<Vec3>,
    path: &'a Path,
    file: File,
}

impl<'a> ErrorLog<'a> {
    fn open(reference: &Path, path: &'a Path, film: &Film, append: bool) -> Result<Self> {
        let frame = Image { resolution: film.resolution, window: window(film), ..Image::default() };
        let reference = matching_part(file::read(reference)?, &frame)?.colours();
        let file = File::options().create(true).write(true).append(append).truncate(!append).open(path);
        Ok(Self { reference, path, file: file.map_err(|cause| whitecap_film::Error::writing(path, cause))? })
    }

    fn add(&mut self, samples: u32, colours: &[Vec3]) -> Result<()> {
        let error = Measure::Squared.mean(colours, &self.reference);
        Ok(writeln!(self.file, "{samples}, {error:.8e}")
            .map_err(|cause| whitecap_film::Error::writing(self.path, cause))?)
    }
}

//! A sequence of views from one load: `--turntable` and `--cameras`.

use super::outputs::{Exposure, Outputs};
use super::session::Session;
use super::{Exit, signals, terminal, values};
use crate::error::Result;
use crate::{Error, Image, LookAt, Settings};
use glam::{DQuat, DVec3};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};
use whitecap_scene::Loaded;

/// The flags that are about one image's progress.
pub const ONE_IMAGE_FLAGS: [&str; 4] = ["checkpoint", "mse_reference_image", "sample_range", "debugstart"];
/// To be saved, so that a disk that stalls for a moment does not hold up the render.
const FRAMES_WAITING: usize = 2;

#[derive(clap::Args)]
#[group(id = "sequence")]
#[command(next_help_heading = "Frames")]
#[command(group = clap::ArgGroup::new("frames")
    .conflicts_with_all(ONE_IMAGE_FLAGS)
    .conflicts_with_all(["watch", "stats", "display_server", "write_partial_images", "pass_samples"]))]
pub struct Arguments {
    /// Circle the scene in this many frames, numbered as in -o frame-###.png
    #[arg(long, value_name = "N", group = "frames", value_parser = clap::value_parser!(u16).range(1..))]
    turntable: Option<u16>,
    /// Render a frame for each line of this file, which has the numbers of --look-at
    #[arg(long, value_name = "FILE", group = "frames")]
    pub cameras: Option<PathBuf>,
    /// Leave the frames whose files exist, so that a sequence that was stopped goes on
    #[arg(long, requires = "frames")]
    skip_existing: bool,
}

impl Arguments {
    /// None for a single image.
    pub fn views(&self, scene: &Loaded) -> Result<Option<Vec<LookAt>>> {
        match (self.turntable, &self.cameras) {
            (Some(count), _) => Ok(Some(turntable(view_of(scene), count))),
            (None, path) => path.as_deref().map(read_cameras).transpose(),
        }
    }
}

/// The scene's camera. Unless `--look-at` gave a target, that is the point ahead which is nearest the middle of the
/// scene. Up is an axis, if that gives the same picture.
pub fn view_of(scene: &Loaded) -> LookAt {
    if let Some(given) = scene.overrides().look_at {
        return given;
    }
    let world_from_camera = scene.spaces.camera_from_world.inverse();
    let eye = world_from_camera.w_axis.truncate();
    let [up, forward] = [DVec3::Y, DVec3::Z].map(|axis| world_from_camera.transform_vector3(axis).normalize());
    let middle = scene.bounds().map_or(eye, |[least, greatest]| DVec3::from(least).midpoint(greatest.into()));
    let distance = Some((middle - eye).dot(forward)).filter(|&distance| distance > 0.0).unwrap_or(1.0);
    let is_upright = |axis: &DVec3| axis.dot(up) > 1e-3 && axis.dot(up.cross(forward)).abs() < 1e-4;
    let axes = [DVec3::Y, DVec3::Z, DVec3::X].into_iter().flat_map(|axis| [axis, DVec3::ZERO - axis]);
    let upright = axes.filter(is_upright).max_by(|a, b| a.dot(up).total_cmp(&b.dot(up)));
    LookAt { eye: eye.into(), target: (eye + distance * forward).into(), up: upright.unwrap_or(up).into() }
}

fn turntable(first: LookAt, count: u16) -> Vec<LookAt> {
    let target = DVec3::from(first.target);
    let view = |frame| {
        let angle = std::f64::consts::TAU * f64::from(frame) / f64::from(count);
        let turn = DQuat::from_axis_angle(DVec3::from(first.up).normalize(), angle);
        LookAt { eye: (target + turn * (DVec3::from(first.eye) - target)).into(), ..first }
    };
    (0..count).map(view).collect()
}

fn read_cameras(path: &Path) -> Result<Vec<LookAt>> {
    let text = std::fs::read_to_string(path).map_err(|cause| whitecap_film::Error::reading(path, cause))?;
    let mut views = Vec::new();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let numbers = line.split('#').next().unwrap_or_default().trim().trim_start_matches("LookAt");
        if !numbers.is_empty() {
            views.push(
                values::look_at(numbers).map_err(|why| Error::usage(format!("{}:{number}: {why}", path.display())))?,
            );
        }
    }
    if views.is_empty() { Err(Error::usage(format!("{} has no cameras", path.display()))) } else { Ok(views) }
}

/// `frame-###.png` is `frame-007.png` for the eighth.
fn numbered(pattern: &Path, frame: usize) -> Option<PathBuf> {
    let (before, after) = pattern.file_name()?.to_str()?.rsplit_once('#')?;
    let stem = before.trim_end_matches('#');
    let digits = 1 + before.len() - stem.len();
    Some(pattern.with_file_name(format!("{stem}{frame:0digits$}{after}")))
}

pub fn run(mut session: Session, views: &[LookAt]) -> Result<Exit> {
    if let Some(path) = session.outputs.paths.iter().find(|path| numbered(path, 0).is_none()) {
        return Err(Error::usage(format!(
            "{} has no place for a frame's number; try -o frame-###.png",
            path.display()
        )));
    }
    let settings_for = |view: &LookAt| session.settings.clone().look_at(view.eye, view.target, view.up);
    let settings: Vec<_> = views.iter().map(settings_for).collect();
    // One exposure for all, since each frame's own would flicker.
    if session.outputs.display.exposure == Some(Exposure::Auto) {
        let probe = settings[0].clone().samples_per_pixel(4).denoise(false);
        session.outputs.display.exposure = Some(Exposure::Stops(session.renderer.render(&probe)?.auto_exposure()));
    }
    let mut frames = Vec::new();
    for (index, settings) in settings.into_iter().enumerate() {
        let outputs = session.outputs.renamed(|path| numbered(path, index).expect("it has been checked"));
        let existing = outputs.paths.iter().filter(|path| path.exists()).count();
        if existing > 0 {
            session.check_files_apart(&outputs)?;
        }
        if !(session.arguments.frames.skip_existing && existing == outputs.paths.len()) {
            frames.push((settings, outputs));
        }
    }
    log::info!("Rendering {} of {} frames: {}", frames.len(), views.len(), session.renderer.description());

    // Frames are saved while the next ones render.
    let start = Instant::now();
    let (finished, to_save) = mpsc::sync_channel(FRAMES_WAITING);
    let (rendered, saved) = std::thread::scope(|scope| {
        let saver = scope.spawn(|| save_all(to_save));
        (render_all(&mut session, frames, finished), saver.join().expect("saving does not panic"))
    });
    let (count, render_time) = saved?;
    let seconds = start.elapsed().as_secs_f64();
    log::info!("Wrote {count} frames in {seconds:.2} s, of which {:.2} s was rendering", render_time.as_secs_f64());
    rendered
}

/// A frame that a signal cuts short is left out, so that `--skip-existing` does not take it for done.
fn render_all(
    session: &mut Session,
    frames: Vec<(Settings, Outputs)>,
    finished: SyncSender<(Image, Outputs)>,
) -> Result<Exit> {
    signals::catch()?;
    let bar = terminal::progress_bar("Rendering", "{pos}/{len} frames, {eta} left", frames.len() as u64);
    for (index, (settings, outputs)) in frames.into_iter().enumerate() {
        let mut render = session.renderer.start(&settings)?;
        while !render.is_finished() {
            if let Some(exit) = signals::received() {
                return Ok(exit);
            }
            render.pass()?;
        }
        let noisy = render.finish()?;
        let image = session.denoise(noisy, &outputs)?;
        if index == 0 {
            session.advise(&image)?;
        }
        if finished.send((image, outputs)).is_err() {
            break;
        }
        bar.inc(1);
    }
    Ok(Exit::Success)
}

/// How many frames there were, and how long they took to render.
fn save_all(frames: Receiver<(Image, Outputs)>) -> Result<(usize, Duration)> {
    let mut count = 0;
    let mut render_time = Duration::ZERO;
    for (image, outputs) in frames {
        outputs.save(&image.film)?;
        log::debug!("wrote {outputs}");
        count += 1;
        render_time += image.statistics().render_time;
    }
    Ok((count, render_time))
}

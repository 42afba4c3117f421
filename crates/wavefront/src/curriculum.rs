//! When the guide learns, how much, and whether it is worth having.
//!
//! Lessons double in size, and each is due before a fixed sample index. All of it follows from the scene, the full frame
//! and the seed, so a resumed render, a sample range and a crop learn the same guides again.

use crate::backend::{Backend, BackendError, PassReport};
use crate::training::{Entries, NOISE_UNIT, SAMPLES_PER_PIXEL};
use glam::Vec3;
use std::collections::VecDeque;
use std::ops::Range;
use whitecap_shading::camera::Projection;
use whitecap_shading::transport::guiding::{Cell, CellSums, Grid};
use whitecap_shading::view::{Algorithm, Guiding, Quantity, View};

/// Left to itself, the guide waits for this many samples in each pixel, and for this many in the frame.
const FIRST_INDEX: u64 = 64;
const FIRST_SAMPLES: u64 = 32 << 20;
/// `Guiding::On` takes this many lessons before the first sample.
const FIRST_LESSONS: u32 = 4;
/// A lesson is due once the picture has this many times its paths.
const SAMPLES_PER_LESSON_PATH: u64 = 8;
const MOST_LESSON_PATHS: u64 = 16 << 20;

/// The probe measures the noise without a guide. Lessons follow if one sample's relative variance is above
/// `LEAST_NOISE`, and indirect light makes most of it.
const PROBE_PIXELS: u32 = 4096;
const LEAST_NOISE: f32 = 0.25;
const LEAST_INDIRECT_SHARE: f32 = 0.7;
/// The guide is forgotten if a lesson this large has not brought noise times rays down to this share of the probe's.
/// A pixel's few samples hide much of the gain, so the share need not pay for the guide's own cost.
const TRIAL_PATHS: u64 = 6 << 20;
const MOST_COST: f32 = 0.92;

/// A lesson's paths for each cell in view, and the cells of the hash table for each of those.
const PATHS_PER_CELL: f32 = 64_000.0;
const TABLE_CELLS_PER_CELL: f32 = 512.0;
const MOST_CELLS: u32 = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    /// See `training::place_of_pixel`.
    pub pixels: Range<u32>,
    /// The probe's has no cells.
    pub grid: Grid,
}

impl Lesson {
    pub fn is_probe(&self) -> bool {
        self.grid.cells == 0
    }

    pub fn entries(&self) -> Entries {
        if self.is_probe() { Entries::PROBE } else { Entries::LESSON }
    }

    fn paths(&self) -> u64 {
        self.pixels.len() as u64 * u64::from(SAMPLES_PER_PIXEL)
    }
}

/// The bytes of a guide with this many cells, and those of a lesson's sums.
pub fn guide_bytes(cells: u32) -> [usize; 2] {
    [(cells * Cell::FLOATS) as usize * size_of::<f32>(), (cells * CellSums::WORDS) as usize * size_of::<i64>()]
}

/// One step that a back end takes.
#[derive(Clone, Debug)]
pub enum Step<'a> {
    /// Traces some of a lesson's pixels. They come in order, and the first starts the lesson.
    Trace { lesson: &'a Lesson, pixels: Range<u32> },
    /// Replaces the guide with what the lesson has taught. Paths follow it from then on.
    Build { lesson: &'a Lesson, noise: f32 },
    /// Paths follow no guide from then on.
    Forget,
}

pub struct Curriculum {
    /// Each with the sample index before which it is due.
    lessons: VecDeque<(u32, Lesson)>,
    /// Of the first of those lessons so far.
    pixels_done: u32,
    report: PassReport,
    /// Noise times rays as the probe found it, while the guide is still on trial.
    unguided_cost: Option<f32>,
}

impl Curriculum {
    pub fn new(view: &View) -> Self {
        Self { lessons: lessons(view), pixels_done: 0, report: PassReport::default(), unguided_cost: None }
    }

    /// The most cells that a guide can have in this render. Zero if it ends before the first lesson.
    pub fn most_cells(view: &View) -> u32 {
        let due = lessons(view).into_iter().filter(|(index, _)| *index < view.sampler.samples_per_pixel);
        due.map(|(_, lesson)| lesson.grid.cells).max().unwrap_or(0)
    }

    /// The first sample index that needs another lesson.
    pub fn next_due(&self) -> u32 {
        self.lessons.front().map_or(u32::MAX, |(index, _)| *index)
    }

    /// Goes on with the next lesson, for about this many paths.
    pub fn study(&mut self, backend: &mut dyn Backend, paths: u64) -> Result<PassReport, BackendError> {
        let Some((_, lesson)) = self.lessons.front().cloned() else { return Ok(PassReport::default()) };
        let first = lesson.pixels.start + self.pixels_done;
        let count = (paths / u64::from(SAMPLES_PER_PIXEL)).clamp(1, u64::from(lesson.pixels.end - first)) as u32;
        let mut report = backend.train(&Step::Trace { lesson: &lesson, pixels: first..first + count })?;
        self.pixels_done += count;
        self.report.add(&report);
        if first + count == lesson.pixels.end {
            self.lessons.pop_front();
            self.pixels_done = 0;
            if let Some(step) = self.conclude(&lesson) {
                report.add(&backend.train(&step)?);
            }
        }
        Ok(report)
    }

    /// What a finished lesson leads to.
    fn conclude<'a>(&mut self, lesson: &'a Lesson) -> Option<Step<'a>> {
        let report = std::mem::take(&mut self.report);
        let [noise, indirect_noise] = report.noise_sums.map(|sum| sum as f32 * NOISE_UNIT / lesson.pixels.len() as f32);
        // A shadow ray takes about half as long as another.
        let rays = (report.closest_hit_rays + report.shadow_rays / 2) as f32 / lesson.paths() as f32;
        if lesson.is_probe() {
            self.unguided_cost = Some(noise * rays);
            if noise < LEAST_NOISE || indirect_noise < LEAST_INDIRECT_SHARE * noise {
                self.lessons.clear();
            }
            return None;
        }
        let on_trial = self.unguided_cost.take_if(|_| lesson.paths() >= TRIAL_PATHS);
        if on_trial.is_some_and(|unguided| noise * rays > MOST_COST * unguided) {
            self.lessons.clear();
            return Some(Step::Forget);
        }
        Some(Step::Build { lesson, noise: noise.max(1e-6) })
    }
}

fn lessons(view: &View) -> VecDeque<(u32, Lesson)> {
    let integrator = view.integrator;
    let frame = view.film.resolution.as_u64vec2().element_product();
    let is_path_traced = integrator.algorithm == Algorithm::PathTracing && integrator.quantity == Quantity::Radiance;
    let mut lessons = VecDeque::new();
    if integrator.guiding == Guiding::Off || !is_path_traced || integrator.max_depth == 0 || frame == 0 {
        return lessons;
    }
    let is_optional = integrator.guiding == Guiding::Auto;
    let first_index = if is_optional { FIRST_INDEX.max((FIRST_SAMPLES / frame).next_power_of_two()) } else { 0 };
    if is_optional {
        lessons.push_back((first_index as u32, Lesson { pixels: 0..PROBE_PIXELS, grid: Grid::default() }));
    }

    let first_paths = if is_optional { 1 << 19 } else { (frame / 2).clamp(1 << 12, 1 << 19) };
    let sizes = (0..).map(|nth| (nth, first_paths << nth)).take_while(|&(_, paths)| paths <= MOST_LESSON_PATHS);
    let mut next_pixel = PROBE_PIXELS;
    for (nth, paths) in sizes {
        let is_up_front = !is_optional && nth < FIRST_LESSONS;
        let index = if is_up_front { 0 } else { (SAMPLES_PER_LESSON_PATH * paths / frame).max(first_index) };
        let pixels = next_pixel..next_pixel + (paths / u64::from(SAMPLES_PER_PIXEL)) as u32;
        next_pixel = pixels.end;
        lessons.push_back((index as u32, Lesson { pixels, grid: grid_for(view, paths) }));
    }
    lessons
}

/// The more paths there are to fill it, the finer it is.
fn grid_for(view: &View, paths: u64) -> Grid {
    let cells_in_view = (paths as f32 / PATHS_PER_CELL).max(8.0);
    let frame = view.camera.pixel_size.abs() * view.film.resolution.as_vec2();
    let width = (frame.element_product() / cells_in_view).sqrt();
    let scale = view.camera.placement.render_from_object.vector(Vec3::X).length();
    Grid {
        width: if view.camera.projection == Projection::Orthographic { [width * scale, 0.0] } else { [0.0, width] },
        cells: ((cells_in_view * TABLE_CELLS_PER_CELL) as u32).next_power_of_two().min(MOST_CELLS),
    }
}

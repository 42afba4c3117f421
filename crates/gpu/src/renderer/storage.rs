//! The card's memory for an image: the film, and as large a wavefront as is useful and fits.

use super::light_cache::FILLINGS;
use crate::{Buffer, Device, Mirror, Readback, Result};
use std::borrow::Cow;
use std::cell::RefCell;
use whitecap_shading::Table;
use whitecap_shading::view::{Film, View};
use whitecap_wavefront::backend::layer_sum_count;
use whitecap_wavefront::batch::Batch;
use whitecap_wavefront::column::Column;
use whitecap_wavefront::curriculum::guide_bytes;
use whitecap_wavefront::plan::Plan;
use whitecap_wavefront::schedule::Counts;
use whitecap_wavefront::state::{OptixParameters, Wave};

/// Enough that the start and end of a launch hardly matter, and few enough that a launch takes milliseconds on any card.
const PATHS_PER_MULTIPROCESSOR: u32 = 1 << 16;
/// How often the wavefront is refilled before a batch lets it run dry.
const SAMPLES_PER_PATH: u32 = 16;
const FEWEST_PATHS: u32 = 1 << 12;
/// The host runs this many rounds ahead of the counts that it has seen.
pub const ROUNDS_AHEAD: usize = 2;
/// The system cannot page a mirror out.
const MOST_MIRRORED_BYTES: usize = 1 << 30;

const WAVEFRONT: &str = "wavefront";

pub struct Storage {
    pub paths: u32,
    /// In one batch.
    pub samples: u32,
    pub state: Buffer,
    /// One `OptixParameters` for even rounds and one for odd.
    pub optix_parameters: Buffer,
    pub readbacks: RefCell<Vec<Readback<Counts>>>,
    geometry_queues: Buffer,
    /// The sums of the colours, and then those of the layers.
    sums: Buffer,
    /// Of the sums, from the second image on: a sequence repays it.
    pub mirror: Option<Mirror<f64>>,
    sum_count: usize,
    layer_sum_count: usize,
    /// See `Backend::choose_pixels`.
    chosen: Buffer,
    chosen_count: usize,
    /// The samples of the image that the wavefront was sized for.
    job: u64,
}

impl Storage {
    /// `free` is an estimate of the bytes that the card has left.
    pub fn new(device: &Device, plan: &Plan, view: &View, sum_count: usize, free: u64) -> Result<Self> {
        let film_bytes = film_bytes(view, sum_count);
        let least_wavefront = Wave::bytes(plan, FEWEST_PATHS, FEWEST_PATHS) as usize;
        let sums = device.alloc_all(&[("film", film_bytes), (WAVEFRONT, least_wavefront)])?.swap_remove(0);
        let geometry_queues = device.alloc(WAVEFRONT, size_of_val(plan.geometry_queues.as_slice()))?;
        let optix_parameters = device.alloc(WAVEFRONT, 2 * size_of::<OptixParameters>())?;
        let readbacks = (0..=ROUNDS_AHEAD).map(|_| Readback::new(device)).collect::<Result<_>>()?;

        let job = job_size(device, plan, view);
        // A quarter stays free, for the driver's stacks, edits and the desktop.
        let budget =
            free.saturating_sub((film_bytes + guide_bytes(plan.guide_cells).iter().sum::<usize>()) as u64) / 4 * 3;
        let ((paths, samples), state) =
            largest_that_fits(plan, most_paths(device), job, budget, |bytes| device.alloc(WAVEFRONT, bytes as usize))?;
        Ok(Self {
            paths,
            samples,
            state,
            optix_parameters,
            readbacks: RefCell::new(readbacks),
            geometry_queues,
            sums,
            mirror: None,
            sum_count: 0,
            layer_sum_count: 0,
            chosen: device.alloc("film", 0)?,
            chosen_count: 0,
            job,
        })
    }

    /// Whether it can serve another image as well as a new one would.
    pub fn suits(&self, device: &Device, plan: &Plan, view: &View, sum_count: usize) -> bool {
        self.sums.len() == film_bytes(view, sum_count)
            && job_size(device, plan, view) <= self.job
            && Wave::bytes(plan, self.paths, self.samples) <= self.state.len() as u64
    }

    /// Prepares for an image that it suits, from nothing or from `earlier` sums.
    pub fn start(&mut self, plan: &Plan, view: &View, sum_count: usize, earlier: Option<&[f64]>) -> Result<()> {
        match &mut self.mirror {
            Some(mirror) => mirror.outdate(),
            None if self.sum_count > 0 && self.sums.len() <= MOST_MIRRORED_BYTES => {
                self.mirror = Mirror::new(&self.sums).ok()
            }
            None => {}
        }
        self.sum_count = sum_count;
        self.layer_sum_count = layer_sum_count(view);
        self.chosen_count = 0;
        self.geometry_queues.refill(&plan.geometry_queues)?;
        self.sums.zero(0..self.sums.len())?;
        self.sums.write(0, earlier.unwrap_or_default())
    }

    pub fn choose_pixels(&mut self, device: &Device, pixels: &[u32]) -> Result<()> {
        // The list mostly shrinks, and allocating takes as long as a small pass.
        if self.chosen.len() < size_of_val(pixels) {
            self.chosen = device.alloc("film", size_of_val(pixels))?;
        }
        self.chosen_count = pixels.len();
        self.chosen.write(0, pixels)
    }

    /// How many pixels a pass takes.
    pub fn pixel_count(&self, film: &Film) -> u32 {
        if self.chosen_count > 0 { self.chosen_count as u32 } else { film.pixel_count() }
    }

    /// # Safety
    /// `plan` must be the one last given to `start`, a batch of pixels must end within `pixel_count`, and
    /// only the card may read or write through the result.
    pub unsafe fn wave(&self, plan: &Plan, batch: Batch) -> Wave<'_> {
        // SAFETY: each buffer has the size given, and lives as long as the borrow. Stages write path state before they
        // read it.
        unsafe {
            let film = Column::<f64>::new(self.sums.address(), self.sums.len() / size_of::<f64>());
            let chosen = Table::from_address(self.chosen.address(), self.chosen_count);
            Wave {
                batch: batch.among(chosen),
                sums: film,
                layer_sums: film.starting_at(self.sum_count as u64).cast(),
                geometry_queues: Table::from_address(self.geometry_queues.address(), plan.geometry_queues.len()),
                ..Wave::new(plan, self.paths, self.samples, self.state.address())
            }
        }
    }

    /// Where an address of the wave is in `state`.
    pub fn offset(&self, address: u64) -> usize {
        (address - self.state.address()) as usize
    }

    pub fn read_sums(&self) -> Result<Cow<'_, [f64]>> {
        self.read_film(0, self.sum_count)
    }

    pub fn read_layer_sums(&self) -> Result<Cow<'_, [f64]>> {
        self.read_film(self.sum_count, self.layer_sum_count)
    }

    fn read_film(&self, first: usize, count: usize) -> Result<Cow<'_, [f64]>> {
        Ok(match &self.mirror {
            _ if count == 0 => Cow::default(),
            Some(mirror) => mirror.read(&self.sums)?[first..][..count].into(),
            None => self.sums.read(first * size_of::<f64>(), count)?.into(),
        })
    }
}

const _: () = assert!(size_of::<OptixParameters>() <= 4096, "`params` has 4096 bytes");

fn film_bytes(view: &View, sum_count: usize) -> usize {
    (sum_count + layer_sum_count(view)) * size_of::<f64>()
}

pub fn most_paths(device: &Device) -> u32 {
    device.card().multiprocessors * PATHS_PER_MULTIPROCESSOR
}

/// The most samples that one batch of this image could have.
fn job_size(device: &Device, plan: &Plan, view: &View) -> u64 {
    let samples = u64::from(view.film.pixel_count().max(plan.light_paths)) * u64::from(view.sampler.samples_per_pixel);
    if plan.light_paths > 0 { samples.min((FILLINGS * most_paths(device)).into()) } else { samples }
}

/// The `sizes` for a budget, and their allocation. The budget is halved for as long as the card refuses.
fn largest_that_fits<T>(
    plan: &Plan,
    most_paths: u32,
    job: u64,
    mut budget: u64,
    allocate: impl Fn(u64) -> Result<T>,
) -> Result<((u32, u32), T)> {
    loop {
        let (paths, samples) = sizes(plan, most_paths, job, budget);
        let bytes = Wave::bytes(plan, paths, samples);
        match allocate(bytes) {
            Err(error) if error.is_out_of_memory && samples > FEWEST_PATHS => budget = bytes / 2,
            allocated => return Ok(((paths, samples), allocated?)),
        }
    }
}

/// The paths in flight and the samples in a batch, for a job of this many samples.
fn sizes(plan: &Plan, most_paths: u32, job: u64, bytes: u64) -> (u32, u32) {
    let job = job.clamp(FEWEST_PATHS.into(), u32::MAX.into()) as u32;
    let mut paths = most_paths.min(job);
    loop {
        let samples = paths.saturating_mul(SAMPLES_PER_PATH).min(job);
        if Wave::bytes(plan, paths, samples) <= bytes {
            return (paths, samples);
        } else if paths <= FEWEST_PATHS {
            return (FEWEST_PATHS, FEWEST_PATHS);
        }
        paths = (paths / 4 * 3).max(FEWEST_PATHS);
    }
}

#[test]
fn the_wavefront_shrinks_to_the_job_and_to_memory() {
    let plan = Plan::new(&Default::default(), &View::default());
    assert_eq!(sizes(&plan, 1 << 20, 1 << 40, u64::MAX), (1 << 20, 1 << 24));
    assert_eq!(sizes(&plan, 1 << 20, 10_000, u64::MAX), (10_000, 10_000));
    let (paths, samples) = sizes(&plan, 1 << 20, 1 << 40, 50 << 20);
    assert!((35 << 20..=50 << 20).contains(&Wave::bytes(&plan, paths, samples)));
    assert_eq!(sizes(&plan, 1 << 20, 1 << 40, 0), (FEWEST_PATHS, FEWEST_PATHS));
}

#[test]
fn the_wavefront_shrinks_until_the_card_gives_what_it_asks_for() {
    let plan = Plan::new(&Default::default(), &View::default());
    let refusal = crate::GpuError { summary: "full".into(), details: String::new(), is_out_of_memory: true };
    let on_card_with = |room: u64| {
        let allocate = |bytes| if bytes <= room { Ok(bytes) } else { Err(refusal.clone()) };
        largest_that_fits(&plan, 1 << 22, 1 << 40, u64::MAX, allocate).map(|(_, bytes)| bytes)
    };
    assert!((15 << 20..=50 << 20).contains(&on_card_with(50 << 20).unwrap()));
    let least = Wave::bytes(&plan, FEWEST_PATHS, FEWEST_PATHS);
    assert_eq!(on_card_with(least).unwrap(), least);
    assert_eq!(on_card_with(least - 1).unwrap_err().summary, "full");
}

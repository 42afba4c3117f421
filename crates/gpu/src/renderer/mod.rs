//! The wavefront on a GPU.

#[cfg(test)]
mod assembly;
mod first_rays;
mod guide;
mod kernels;
mod launcher;
mod light_cache;
mod programs;
mod resident;
mod storage;
#[cfg(test)]
mod tests;

use crate::optix::TracerChoice;
use crate::{Device, Result};
use guide::DeviceGuide;
use launcher::GpuLauncher;
use light_cache::CacheMemory;
use resident::Resident;
use std::borrow::Cow;
use std::time::Instant;
use storage::Storage;
use whitecap_shading::scene::{FlatScene, Rebuilt};
use whitecap_shading::view::View;
use whitecap_shading::{Features, Scene};
use whitecap_wavefront::backend::{Backend, BackendError, Pass, PassReport, check_sums};
use whitecap_wavefront::batch::Batch;
use whitecap_wavefront::curriculum::Step;
use whitecap_wavefront::plan::{Plan, Stage};
use whitecap_wavefront::schedule::{Launcher, Target, run_batch};
use whitecap_wavefront::state::Wave;

const NO_IMAGE: &str = "no image has been begun";

pub struct Renderer {
    device: Device,
    choice: TracerChoice,
    /// Missing only after an update that failed.
    resident: Option<Resident>,
    /// Kept from image to image.
    storage: Option<Storage>,
    light_cache: Option<CacheMemory>,
    image: Option<Image>,
    timed: bool,
}

/// An image in progress. The programs and the storage have been prepared for it.
struct Image {
    view: View,
    plan: Plan,
    guide: Option<DeviceGuide>,
    guide_was_refused: bool,
}

impl Image {
    /// # Safety
    /// As for `Storage::wave`.
    unsafe fn wave<'a>(&self, storage: &'a Storage, batch: Batch) -> Wave<'a> {
        // SAFETY: the caller's promise.
        let mut wave = unsafe { storage.wave(&self.plan, batch) };
        if let Some(guide) = &self.guide {
            // SAFETY: likewise.
            unsafe { guide.attach_to(&mut wave) };
        }
        wave
    }
}

impl Renderer {
    /// Builds the acceleration structure that the tracer needs, and copies the scene to the card. If the first
    /// image's view is known, its kernels are compiled at the same time.
    pub fn new(device: Device, scene: &FlatScene, choice: TracerChoice, first_view: Option<&View>) -> Result<Self> {
        let resident = Some(match first_view {
            Some(view) => Resident::load_for(&device, scene, choice, view)?,
            None => Resident::load(&device, scene, choice)?,
        });
        Ok(Self { device, choice, resident, storage: None, light_cache: None, image: None, timed: false })
    }

    /// Replaces all that is on the card.
    fn reload(&mut self, scene: &FlatScene) -> Result<()> {
        self.release();
        self.resident = None;
        self.resident = Some(Resident::load(&self.device, scene, self.choice)?);
        Ok(())
    }

    /// An old storage that does not suit is freed before the new one is sized.
    fn start_image(&mut self, resident: &mut Resident, view: &View, sums: Option<&[f64]>, count: usize) -> Result<()> {
        let plan = Plan::new(resident.scene.flat(), view);
        let mut suitable = self.storage.take().filter(|storage| storage.suits(&self.device, &plan, view, count));
        resident.prepare(&self.device, &plan, view)?;
        let on_host = resident.scene.on_host(view);
        self.light_cache.take_if(|cache| !cache.suits(&self.device, Scene::new(&on_host)));
        if plan.has(Features::BIDIRECTIONAL) && self.light_cache.is_none() {
            // The wavefront takes what memory the cache leaves.
            suitable = None;
            self.light_cache = Some(CacheMemory::new(&self.device, Scene::new(&on_host), self.device.free_memory()?)?);
        }
        let mut storage = match suitable {
            Some(storage) => storage,
            None => Storage::new(&self.device, &plan, view, count, self.device.free_memory()?)?,
        };
        storage.start(&plan, view, count, sums)?;
        if resident.needs_check(&self.device) {
            // SAFETY: both have just been prepared for this plan and view.
            unsafe { first_rays::check(&self.device, resident, &storage, &plan, view) }?;
            resident.mark_checked(&self.device);
        }
        self.storage = Some(storage);
        self.image = Some(Image { view: *view, plan, guide: None, guide_was_refused: false });
        Ok(())
    }

    /// Makes ready the guide's memory and the kernels for a step of its training. False if there is no room for a guide.
    fn prepare_step(&mut self, step: &Step) -> Result<bool, BackendError> {
        let (Some(resident), Some(image)) = (&mut self.resident, &mut self.image) else { return Err(NO_IMAGE.into()) };
        let is_guided = match *step {
            Step::Trace { lesson, .. } | Step::Build { lesson, .. } => !lesson.is_probe(),
            Step::Forget => false,
        };
        if !is_guided {
            image.guide = None;
        } else if image.guide.is_none() && !image.guide_was_refused {
            match DeviceGuide::new(&self.device, image.plan.guide_cells) {
                Err(error) if error.is_out_of_memory => {
                    log::warn!("the GPU has no room for a guide, so the render goes on as under --guide off");
                    image.guide_was_refused = true;
                }
                guide => image.guide = Some(guide?),
            }
        }
        let plan = image.plan.guided(image.guide.is_some());
        if plan.queues != image.plan.queues {
            resident.prepare(&self.device, &plan, &image.view)?;
            image.plan = plan;
        }
        match (step, &mut image.guide) {
            (Step::Trace { lesson, pixels }, Some(guide)) if pixels.start == lesson.pixels.start => {
                guide.start_lesson(lesson)?
            }
            (Step::Build { lesson, .. }, Some(guide)) => guide.grid = lesson.grid,
            _ => {}
        }
        Ok(!image.guide_was_refused)
    }

    fn in_progress(&self) -> Result<(&Resident, &Storage, &Image), BackendError> {
        match (&self.resident, &self.storage, &self.image) {
            (Some(resident), Some(storage), Some(image)) => Ok((resident, storage, image)),
            _ => Err(NO_IMAGE.into()),
        }
    }
}

impl Backend for Renderer {
    fn update(&mut self, scene: &FlatScene) -> Result<Rebuilt, BackendError> {
        self.image = None;
        match self.resident.take().map(|resident| resident.updated(scene)) {
            Some(Ok((resident, rebuilt))) => {
                self.resident = Some(resident);
                return Ok(rebuilt);
            }
            // The wavefront may hold the memory that the edit needs, or OptiX may have to give way.
            Some(Err(error)) => log::debug!("loading the whole scene again, since {error}"),
            None => {}
        }
        self.reload(scene)?;
        Ok(Rebuilt::Everything)
    }

    fn begin(&mut self, view: &View, sums: Option<&[f64]>) -> Result<(), BackendError> {
        let sum_count = check_sums(view, sums)?;
        self.image = None;
        let mut resident = self.resident.take().ok_or("the scene could not be put on the GPU")?;
        let started = self.start_image(&mut resident, view, sums, sum_count);
        let resident = self.resident.insert(resident);
        match started {
            Err(error) if resident.uses_optix() && self.choice == TracerChoice::Auto && !error.is_out_of_memory => {
                TracerChoice::warn_of_fallback(&error);
                let scene = resident.scene.flat().clone();
                self.choice = TracerChoice::Cuda;
                self.reload(&scene)?;
                self.begin(view, sums)
            }
            started => Ok(started?),
        }
    }

    fn choose_pixels(&mut self, pixels: &[u32]) -> Result<(), BackendError> {
        Ok(self.storage.as_mut().ok_or(NO_IMAGE)?.choose_pixels(&self.device, pixels)?)
    }

    fn pass(&mut self, pass: &Pass) -> Result<PassReport, BackendError> {
        if let Some(Storage { mirror: Some(mirror), .. }) = &mut self.storage {
            mirror.outdate();
        }
        let (resident, storage, image @ Image { view, plan, .. }) = self.in_progress()?;
        let on_host = resident.scene.on_host(view);
        // SAFETY: `start_image` prepared the programs and the storage for this image, and the waves are the storage's.
        let mut launcher = unsafe { GpuLauncher::new(&self.device, resident, storage, view, self.timed) }?;
        let scene = Scene::new(&on_host);
        let (bidirectional, pass) = pass.split_bidirectional(scene);
        let mut report = match &self.light_cache {
            // SAFETY: `start_image` prepared the cache too.
            Some(cache) => unsafe { cache.render(&mut launcher, storage, scene, plan, bidirectional) }?,
            None => PassReport::default(),
        };
        for run in pass.runs() {
            let capacity = run.batch_capacity(plan, storage.samples);
            for batch in Batch::cover(0..storage.pixel_count(&view.film), run.samples, view.film.size.x, capacity) {
                // SAFETY: the schedule only hands the wave to the launcher.
                let wave = unsafe { image.wave(storage, batch) };
                if run.to_picture {
                    report.add(&run_batch(&mut launcher, scene, plan, wave, Target::Picture)?);
                }
                if run.to_layers {
                    run_batch(&mut launcher, scene, plan, wave, Target::Layers)?;
                }
            }
        }
        self.device.synchronize("finishing a pass")?;
        launcher.report_times(&mut report)?;
        Ok(report)
    }

    fn train(&mut self, step: &Step) -> Result<PassReport, BackendError> {
        let start = Instant::now();
        if !self.prepare_step(step)? {
            return Ok(PassReport::default());
        }
        let mut report = PassReport { compile_time: start.elapsed(), ..PassReport::default() };
        let (resident, storage, image) = self.in_progress()?;
        let on_host = resident.scene.on_host(&image.view);
        // SAFETY: as in `pass`.
        let mut launcher = unsafe { GpuLauncher::new(&self.device, resident, storage, &image.view, self.timed) }?;
        // SAFETY: as in `pass`.
        let wave = |batch, lesson| unsafe { image.wave(storage, batch) }.for_lesson(lesson);
        match *step {
            Step::Trace { lesson, ref pixels } => {
                for batch in Batch::cover_lesson(pixels.clone(), lesson.entries(), storage.samples) {
                    let wave = wave(batch, lesson);
                    report.add(&run_batch(&mut launcher, Scene::new(&on_host), &image.plan, wave, Target::Lesson)?);
                }
            }
            Step::Build { lesson, noise } => {
                let mut wave = wave(Batch::default(), lesson);
                wave.training.noise = noise;
                launcher.launch(Stage::BuildGuide, &wave, lesson.grid.cells)?;
            }
            Step::Forget => {}
        }
        self.device.synchronize("training the guide")?;
        launcher.report_times(&mut report)?;
        Ok(report)
    }

    fn sums(&self) -> Result<Cow<'_, [f64]>, BackendError> {
        let (_, storage, _) = self.in_progress()?;
        Ok(storage.read_sums()?)
    }

    fn layer_sums(&self) -> Result<Cow<'_, [f64]>, BackendError> {
        let (_, storage, _) = self.in_progress()?;
        Ok(storage.read_layer_sums()?)
    }

    fn release(&mut self) {
        self.image = None;
        self.storage = None;
        self.light_cache = None;
    }

    fn time_stages(&mut self, on: bool) {
        self.timed = on;
    }

    fn tracer_name(&self) -> Option<&'static str> {
        Some(if self.resident.as_ref()?.uses_optix() { "optix" } else { "cuda" })
    }

    fn device_memory(&self) -> Vec<(&'static str, u64)> {
        self.device.memory_by_kind()
    }
}

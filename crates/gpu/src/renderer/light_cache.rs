//! The card's memory for light paths, and the order of the work that fills and reads it.

use super::launcher::GpuLauncher;
use super::storage::{Storage, most_paths};
use crate::{Buffer, Device, Result};
use std::ops::Range;
use whitecap_shading::{Features, Scene};
use whitecap_wavefront::backend::PassReport;
use whitecap_wavefront::batch::{Batch, Numbering};
use whitecap_wavefront::light_cache::LightCache;
use whitecap_wavefront::plan::{Plan, Stage};
use whitecap_wavefront::schedule::{Launcher, Target, run_batch};
use whitecap_wavefront::state::Wave;

/// The cache holds this many times the paths that are in flight, so that few rounds find the wavefront half empty.
pub const FILLINGS: u32 = 2;

pub struct CacheMemory {
    buffer: Buffer,
    /// How many sample indices it holds, and how many it would with memory to spare.
    indices: u32,
    wanted_indices: u32,
}

impl CacheMemory {
    /// It takes at most a third of the `free` bytes, unless one sample index needs more.
    pub fn new(device: &Device, scene: Scene, free: u64) -> Result<Self> {
        let wanted_indices = LightCache::indices_for(scene, FILLINGS * most_paths(device));
        let mut indices = (free / 3 / LightCache::bytes(scene, 1)).clamp(1, wanted_indices.into()) as u32;
        loop {
            match device.alloc("light paths", LightCache::bytes(scene, indices) as usize) {
                Err(error) if error.is_out_of_memory && indices > 1 => indices /= 2,
                allocated => return Ok(Self { buffer: allocated?, indices, wanted_indices }),
            }
        }
    }

    /// Whether it can serve another image as well as a new one would.
    pub fn suits(&self, device: &Device, scene: Scene) -> bool {
        LightCache::indices_for(scene, FILLINGS * most_paths(device)) <= self.wanted_indices
            && LightCache::bytes(scene, self.indices) == self.buffer.len() as u64
    }

    /// Adds `samples` to the picture, a cacheful of sample indices at a time.
    ///
    /// # Safety
    /// The cache must suit `scene`, and the launcher and the storage must have been prepared for it and for `plan`.
    pub unsafe fn render(
        &self,
        launcher: &mut GpuLauncher,
        storage: &Storage,
        scene: Scene,
        plan: &Plan,
        samples: Range<u32>,
    ) -> Result<PassReport> {
        let mut report = PassReport::default();
        for first in samples.clone().step_by(self.indices as usize) {
            let indices = first..samples.end.min(first.saturating_add(self.indices));
            // SAFETY: the buffer has that size, only the card uses it, and launches run in order.
            let mut light_cache = unsafe { LightCache::new(scene, self.indices, self.buffer.address()) };
            light_cache.first_index = first;
            self.buffer.zero(0..light_cache.bytes_to_clear())?;
            let waves = |count: u32, numbering: Numbering| {
                let batches = Batch::cover(0..count, indices.clone(), scene.film().size.x, storage.samples);
                // SAFETY: the caller's promise, and the schedule only hands the wave to the launcher.
                batches
                    .map(move |batch| Wave { light_cache, ..unsafe { storage.wave(plan, batch.numbered(numbering)) } })
            };

            for wave in waves(scene.light_paths().count, Numbering::LightPaths) {
                report.add(&run_batch(launcher, scene, plan, wave, Target::LightCache)?);
            }
            if plan.has(Features::MERGING) {
                for wave in waves(scene.light_paths().count, Numbering::LightPaths) {
                    launcher.launch(Stage::LinkPhotons, &wave, wave.batch.samples())?;
                }
            }
            for wave in waves(storage.pixel_count(&scene.film()), Numbering::ByIndex) {
                report.add(&run_batch(launcher, scene, plan, wave, Target::Picture)?);
            }
        }
        Ok(report)
    }
}

//! Queues stages on the card, a few rounds ahead of the counts that come back.
//!
//! A launch ends with a few slow rays on a card that is nearly idle. So a round's shadow rays go on a stream of their own,
//! beside the tracing of the next round.

use super::kernels::THREADS_PER_BLOCK;
use super::programs::Programs;
use super::resident::Resident;
use super::storage::{ROUNDS_AHEAD, Storage};
use crate::device::Stream;
use crate::{Device, Event, GpuError, Result};
use whitecap_shading::scene::SceneData;
use whitecap_shading::view::View;
use whitecap_wavefront::backend::PassReport;
use whitecap_wavefront::plan::Stage;
use whitecap_wavefront::schedule::{Counts, Launcher};
use whitecap_wavefront::state::{Count, OptixParameters, Wave};

pub struct GpuLauncher<'a> {
    device: &'a Device,
    programs: &'a Programs,
    storage: &'a Storage,
    scene: SceneData<'a>,
    /// Rounds begun in this batch, and the address of the first one's paths.
    rounds: usize,
    even_paths: u64,
    /// That of the last launch, and whether the side stream has work that the main one has not waited for.
    stream: Stream,
    has_side_work: bool,
    /// If stages are timed: the end of each, after the start of the first.
    marks: Option<Vec<(&'static str, Event)>>,
}

impl<'a> GpuLauncher<'a> {
    /// # Safety
    /// `resident` and `storage` must have been prepared for `view` and one plan. The launcher may be given only that
    /// plan's stages, and the storage's waves for it.
    pub unsafe fn new(
        device: &'a Device,
        resident: &'a Resident,
        storage: &'a Storage,
        view: &View,
        timed: bool,
    ) -> Result<Self> {
        // SAFETY: it is only copied to the card.
        let scene = unsafe { resident.scene.on_card(view) };
        let marks = if timed { Some(vec![("", device.record_event()?)]) } else { None };
        Ok(Self {
            device,
            programs: &resident.programs,
            storage,
            scene,
            rounds: 0,
            even_paths: 0,
            stream: Stream::Main,
            has_side_work: false,
            marks,
        })
    }

    /// Once the stream is idle.
    pub fn report_times(&self, report: &mut PassReport) -> Result<()> {
        for pair in self.marks.as_deref().unwrap_or_default().windows(2) {
            report.add_time(pair[1].0, pair[1].1.since(&pair[0].1)?);
        }
        Ok(())
    }

    /// Moves to the stream for `stage`, and has that wait for what the stage needs.
    fn choose_stream(&mut self, stage: Stage) -> Result<()> {
        // An OptiX pipeline runs one launch at a time, and a stage that is timed must have the card to itself.
        let overlaps = self.programs.optix().is_none() && self.marks.is_none();
        let stream = if overlaps && stage.is_for_shadows() { Stream::Side } else { Stream::Main };
        if stream == Stream::Side && self.stream == Stream::Main {
            self.device.order(Stream::Main, Stream::Side)?;
            self.has_side_work = true;
        } else if stream == Stream::Main && !stage.is_apart_from_shadows() {
            self.join_side_work()?;
        }
        self.stream = stream;
        Ok(())
    }

    fn join_side_work(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_side_work) { self.device.order(Stream::Side, Stream::Main) } else { Ok(()) }
    }

    /// For a kernel of which the card runs `at_once`.
    fn blocks(&self, stage: Stage, at_once: u32, items: u32) -> u32 {
        /// The tracer spreads a short queue over many warps.
        const FEWEST_RAYS_PER_BLOCK: u32 = 8;
        /// Other kernels give each block an equal share, and some finish sooner than others.
        const BLOCKS_IN_TURN: u32 = 8;
        match stage {
            // The other half of the card is for the next round's paths.
            Stage::Occlude if self.stream == Stream::Side => {
                at_once.div_ceil(2).min(items.div_ceil(FEWEST_RAYS_PER_BLOCK))
            }
            Stage::Trace | Stage::Occlude => at_once.min(items.div_ceil(FEWEST_RAYS_PER_BLOCK)),
            _ => (BLOCKS_IN_TURN * at_once).min(items.div_ceil(THREADS_PER_BLOCK)),
        }
    }

    fn counters(&self, wave: &Wave) -> usize {
        self.storage.offset(wave.counters.address(0))
    }
}

impl Launcher for GpuLauncher<'_> {
    type Error = GpuError;

    fn start(&mut self, wave: &Wave) -> Result<()> {
        self.rounds = 0;
        self.even_paths = wave.paths.address();
        if self.programs.optix().is_some() {
            let odd = Wave { paths: wave.survivors, survivors: wave.paths, ..*wave };
            self.storage
                .optix_parameters
                .write(0, &[*wave, odd].map(|wave| OptixParameters { scene: self.scene, wave }))?;
        }
        let counters = self.counters(wave);
        self.storage.state.zero(counters..counters + Count::WORDS * size_of::<u32>())
    }

    fn launch(&mut self, stage: Stage, wave: &Wave, items: u32) -> Result<()> {
        self.choose_stream(stage)?;
        if let Some((tracer, program)) = self.programs.optix_program(stage) {
            let size = size_of::<OptixParameters>();
            let is_odd = wave.paths.address() != self.even_paths;
            let parameters = self.storage.optix_parameters.address() + u64::from(is_odd) * size as u64;
            // SAFETY: `start` wrote the scene and this wave there, and the program stops at the wave's counts.
            unsafe { tracer.launch(program, parameters, size, items) }?;
        } else {
            let stage_kernel = self.programs.kernels.of(stage);
            let blocks = self.blocks(stage, stage_kernel.blocks, items);
            // SAFETY: every kernel takes a wave. This one lies in `storage`, and was laid out for the module's scene.
            unsafe { stage_kernel.kernel.launch(self.stream, blocks, THREADS_PER_BLOCK, wave) }?;
        }
        if let Some(marks) = &mut self.marks {
            marks.push((stage.name(), self.device.record_event()?));
        }
        Ok(())
    }

    fn recent_counts(&mut self, wave: &Wave) -> Result<Option<Counts>> {
        let mut readbacks = self.storage.readbacks.borrow_mut();
        let round = self.rounds;
        let ring = readbacks.len();
        readbacks[round % ring].start(&self.storage.state, self.counters(wave))?;
        self.rounds += 1;
        round.checked_sub(ROUNDS_AHEAD).map(|earlier| readbacks[earlier % ring].wait()).transpose()
    }

    fn final_counts(&mut self, wave: &Wave) -> Result<Counts> {
        self.join_side_work()?;
        Ok(self.storage.state.read(self.counters(wave), 1)?[0])
    }
}

//! The GPU's stages on the CPU. Each task runs a wavefront of its own, small enough for a core's cache.

use crate::canvas::{Canvas, Strip};
use crate::guide::SharedTraining;
use crate::launch::{Scratch, launch};
use crate::layers::LayerShortcut;
use crate::light_cache::{Block, SharedCache, runs_of_light_paths};
use rayon::prelude::*;
use std::convert::Infallible;
use std::ops::Range;
use std::time::Instant;
use whitecap_shading::transport::guiding::Guide;
use whitecap_shading::{Features, Scene, Table};
use whitecap_wavefront::backend::{Pass, PassReport, SampleRun};
use whitecap_wavefront::batch::{Batch, Numbering};
use whitecap_wavefront::column::Column;
use whitecap_wavefront::curriculum::Lesson;
use whitecap_wavefront::plan::{Plan, Stage};
use whitecap_wavefront::schedule::{Counts, Launcher, Target, run_batch};
use whitecap_wavefront::state::{Count, Wave};
use whitecap_wavefront::training::Training;

const PATHS: u32 = 1024;
const SAMPLES: u32 = 8 * PATHS;

/// What each thread needs to make a worker.
pub struct Team<'a> {
    pub scene: Scene<'a>,
    pub plan: &'a Plan,
    pub guide: Option<Guide<'a>>,
    pub timed: bool,
}

impl<'a> Team<'a> {
    pub fn render(&self, canvas: &mut Canvas, pass: &Pass, cache: Option<&SharedCache>) -> PassReport {
        self.share(canvas.strips(pass, SAMPLES), cache, |worker, strip| worker.render(strip, pass))
    }

    /// Shares the tasks among the threads, and waits for all.
    fn share<T: Send>(
        &self,
        tasks: Vec<T>,
        cache: Option<&SharedCache>,
        work: impl Fn(&mut Worker<'a>, T) -> PassReport + Sync + Send,
    ) -> PassReport {
        let hire = || Worker::new(self, cache);
        let reports = tasks.into_par_iter().map_init(hire, |worker, task| {
            let report = work(worker, task);
            report.merged(worker.times.as_mut().map(std::mem::take).unwrap_or_default())
        });
        reports.reduce(PassReport::default, PassReport::merged)
    }

    pub fn trace_lesson(&self, lesson: &Lesson, pixels: Range<u32>, shared: &SharedTraining) -> PassReport {
        self.share(Batch::cover_lesson(pixels, lesson.entries(), SAMPLES).collect(), None, |worker, batch| {
            let training = Training { references: worker.wave.training.references, ..shared.get() };
            worker.run(Wave { batch, training, ..worker.wave }.for_lesson(lesson), Target::Lesson)
        })
    }

    pub fn render_bidirectional(&self, canvas: &mut Canvas, indices: Range<u32>, cache: &SharedCache) -> PassReport {
        let light_batches = || {
            let runs = runs_of_light_paths(self.scene, &indices, SAMPLES).into_iter();
            let batches = runs.flat_map(|numbers| Batch::cover(numbers, indices.clone(), 1, SAMPLES));
            Vec::from_iter(batches.map(|batch| batch.numbered(Numbering::LightPaths)))
        };
        let mut report = self.share(light_batches(), Some(cache), |worker, batch| {
            worker.run(Wave { batch, ..worker.wave }, Target::LightCache)
        });
        if self.plan.has(Features::MERGING) {
            report.add(&self.share(light_batches(), Some(cache), |worker, batch| {
                let Ok(()) = worker.launch(Stage::LinkPhotons, &Wave { batch, ..worker.wave }, batch.samples());
                PassReport::default()
            }));
        }
        report.merged(self.render(canvas, &Pass { picture: indices, ..Pass::default() }, Some(cache)))
    }
}

struct Worker<'a> {
    scene: Scene<'a>,
    plan: &'a Plan,
    wave: Wave<'a>,
    /// What `wave` points into.
    _memory: Vec<Block>,
    scratch: Scratch,
    shortcut: LayerShortcut<'a>,
    times: Option<PassReport>,
}

impl<'a> Worker<'a> {
    fn new(&Team { scene, plan, guide, timed }: &Team<'a>, cache: Option<&SharedCache>) -> Self {
        let mut memory = vec![Block::ZEROS; Wave::bytes(plan, PATHS, SAMPLES) as usize / size_of::<Block>()];
        // SAFETY: the memory is aligned and large enough, and stays untouched beside the wave.
        let mut wave = unsafe { Wave::new(plan, PATHS, SAMPLES, memory.as_mut_ptr().expose_provenance() as u64) };
        wave.geometry_queues = Table::new(&plan.geometry_queues);
        wave.guide = guide.unwrap_or(wave.guide);
        wave.light_cache = cache.map_or(wave.light_cache, |cache| **cache);
        Self {
            scene,
            plan,
            wave,
            _memory: memory,
            scratch: Scratch::default(),
            shortcut: LayerShortcut::new(scene),
            times: timed.then(PassReport::default),
        }
    }

    fn render(&mut self, strip: Strip, pass: &Pass) -> PassReport {
        let address = |sums: &mut [f64]| sums.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: until the function returns, the strip's sums are used through these two columns alone.
        let sums = unsafe { Column::<f64>::new(address(strip.sums), strip.sums.len()) };
        // SAFETY: likewise, and on the host a `LayerSums` is only doubles.
        let layer_sums = unsafe { Column::<f64>::new(address(strip.layer_sums), strip.layer_sums.len()).cast() };

        let mut report = PassReport::default();
        for run in pass.runs() {
            let capacity = run.batch_capacity(self.plan, SAMPLES);
            for batch in Batch::cover(strip.pixels.clone(), run.samples.clone(), self.scene.film().size.x, capacity) {
                // SAFETY: the strip borrows the list, and covers only pixels that are in it.
                let batch = unsafe { batch.numbered(run.numbering(self.plan)).among(Table::new(strip.chosen)) };
                let wave = Wave { batch, film_start: strip.film_start, sums, layer_sums, ..self.wave };
                self.render_batch(wave, &run, &mut report);
            }
        }
        report
    }

    fn render_batch(&mut self, mut wave: Wave, run: &SampleRun, report: &mut PassReport) {
        self.shortcut.start_batch(if run.to_layers { wave.batch.samples() } else { 0 });
        if run.to_picture {
            report.add(&self.run(wave, Target::Picture));
        }
        if run.to_layers {
            wave.skipped = self.shortcut.list_the_rest();
            self.run(wave, Target::Layers);
        }
    }

    fn run(&mut self, wave: Wave, target: Target) -> PassReport {
        let Ok(report) = run_batch(self, self.scene, self.plan, wave, target);
        report
    }
}

impl Launcher for Worker<'_> {
    type Error = Infallible;

    fn start(&mut self, wave: &Wave) -> Result<(), Infallible> {
        (0..Count::WORDS as u32).for_each(|word| wave.counters.write(word, 0));
        Ok(())
    }

    fn launch(&mut self, stage: Stage, wave: &Wave, _: u32) -> Result<(), Infallible> {
        let start = self.times.is_some().then(Instant::now);
        launch(self.scene.specialised(self.plan.features_of(stage)), stage, wave, &mut self.scratch, &self.shortcut);
        if let (Some(times), Some(start)) = (&mut self.times, start) {
            times.add_time(stage.name(), start.elapsed());
        }
        Ok(())
    }

    fn recent_counts(&mut self, wave: &Wave) -> Result<Option<Counts>, Infallible> {
        self.final_counts(wave).map(Some)
    }

    fn final_counts(&mut self, wave: &Wave) -> Result<Counts, Infallible> {
        Ok(std::array::from_fn(|word| wave.counters.read(word as u32)))
    }
}

//! The schedule of a batch, the same on every device.

use crate::backend::PassReport;
use crate::plan::{Plan, Stage};
use crate::state::{Count, Wave};
use glam::uvec2;
use whitecap_shading::{Features, Scene};

/// The first of a wavefront's counters.
pub type Counts = [u32; Count::REPORTED];

/// A device that runs launches in order.
pub trait Launcher {
    type Error;

    /// Sets the counters to zero.
    fn start(&mut self, wave: &Wave) -> Result<(), Self::Error>;
    /// Need not wait. The stage has at most `items` things to do, and reads the true number from the counters.
    fn launch(&mut self, stage: Stage, wave: &Wave, items: u32) -> Result<(), Self::Error>;
    /// The counters as of some earlier call in this batch, if any have arrived. It must not let the device run dry.
    fn recent_counts(&mut self, wave: &Wave) -> Result<Option<Counts>, Self::Error>;
    /// Waits for every launch, and checks for errors.
    fn final_counts(&mut self, wave: &Wave) -> Result<Counts, Self::Error>;
}

/// What a batch adds its paths to.
#[derive(Clone, Copy)]
pub enum Target {
    Picture,
    Layers,
    /// When merging, `LinkPhotons` must follow the last batch.
    LightCache,
    Lesson,
}

/// Follows the paths of `wave.batch` to their ends, and adds them to `target`.
pub fn run_batch<L: Launcher>(
    launcher: &mut L,
    scene: Scene,
    plan: &Plan,
    wave: Wave,
    target: Target,
) -> Result<PassReport, L::Error> {
    let round: &[Stage] = match target {
        Target::Picture | Target::Lesson => &plan.round,
        Target::Layers => &Plan::LAYER_ROUND,
        Target::LightCache => &plan.light_round,
    };
    run_rounds(launcher, wave, round)?;
    let mut launch = |stage, items| launcher.launch(stage, &wave, items);
    match target {
        Target::Picture => launch(plan.resolve(), wave.batch.pixels)?,
        Target::Layers => launch(Stage::ResolveLayers, wave.batch.pixels)?,
        Target::LightCache if plan.has(Features::MERGING) => launch(Stage::CountPhotons, wave.batch.samples())?,
        Target::LightCache => {}
        Target::Lesson => {
            launch(Stage::MeasureNoise, wave.batch.pixels)?;
            if wave.guide.next_grid.cells > 0 {
                launch(Stage::Learn, wave.batch.samples())?;
            }
        }
    }
    Ok(batch_report(scene, launcher.final_counts(&wave)?))
}

/// Repeats `round` until every path has ended.
fn run_rounds<L: Launcher>(launcher: &mut L, mut wave: Wave, round: &[Stage]) -> Result<(), L::Error> {
    let samples = wave.paths_to_start();
    let mut most_live = wave.capacity.min(samples);
    let mut all_started = false;
    launcher.start(&wave)?;
    loop {
        launcher.launch(Stage::Advance, &wave, 1)?;
        if let Some(counts) = launcher.recent_counts(&wave)?
            && counts[Count::Started as usize] == samples
        {
            // From here on the wavefront can only shrink.
            most_live = counts[Count::Live as usize];
            all_started = counts[Count::Fresh as usize] == 0;
        }
        if most_live == 0 {
            return Ok(());
        }
        let mut most_items = most_live;
        for &stage in round {
            if all_started && matches!(stage, Stage::Generate | Stage::Emit) {
                continue;
            }
            wave.queue = stage.queue().unwrap_or(0);
            launcher.launch(stage, &wave, if stage == Stage::CloseShadows { 1 } else { most_items })?;
            if stage == Stage::Connect {
                // Each path may now have two shadow rays.
                most_items *= 2;
            }
        }
        core::mem::swap(&mut wave.paths, &mut wave.survivors);
    }
}

fn batch_report(scene: Scene, counts: Counts) -> PassReport {
    let wide = |count: Count| u64::from(counts[count as usize]) | u64::from(counts[count as usize + 1]) << 32;
    let dropped = counts[Count::Dropped as usize];
    let number = counts[Count::DroppedPixel as usize];
    let film = scene.film();
    let pixel = film.origin + uvec2(number % film.size.x, number / film.size.x);
    let index = counts[Count::DroppedIndex as usize];
    PassReport {
        closest_hit_rays: wide(Count::ClosestHitRays),
        shadow_rays: wide(Count::ShadowRays),
        dropped_samples: dropped.into(),
        dropped_example: (dropped > 0).then_some([pixel.x, pixel.y, index]),
        noise_sums: [Count::Noise, Count::IndirectNoise].map(|count| wide(count).cast_signed()),
        ..PassReport::default()
    }
}

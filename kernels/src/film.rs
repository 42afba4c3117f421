//! The kernels that start paths, keep their queues and add finished ones to the film or to the guide.

use crate::launch::{first_thread_and_count, for_each, kernels};
use whitecap_shading::NONE;
use whitecap_wavefront::state::Count;
use whitecap_wavefront::{stages, training, warp};

/// Paths for each lane of `sort`. All of a warp's share one atomic addition for each queue.
const SORTED_AT_ONCE: usize = 4;

kernels! {
    fn advance(_, wave) {
        for_each(1, |_| stages::advance(wave));
    }

    fn generate(scene, wave) {
        for_each(wave.counter(Count::Fresh).get(), |nth| stages::generate(scene, wave, nth, |sample| sample));
    }

    fn sort(scene, wave) {
        let (first_thread, threads) = first_thread_and_count();
        let live = wave.counter(Count::Live).get();
        let mut first = first_thread * SORTED_AT_ONCE as u32;
        while first < live {
            let index = |part: usize| first + part as u32 * warp::LANES + warp::lane();
            let mut queues = [NONE; SORTED_AT_ONCE];
            for (part, queue) in queues.iter_mut().enumerate() {
                // Reading past the end would need a branch, which would keep the loads from overlapping.
                let found = stages::queue_of(scene, wave, index(part).min(live - 1));
                *queue = found.filter(|_| index(part) < live).unwrap_or(NONE);
            }
            // Lane q counts for queue q.
            let mut total = 0;
            let mut ranks = [0; SORTED_AT_ONCE];
            for queue in 0..wave.queue_count {
                let mut count = 0;
                for (&own, rank) in queues.iter().zip(&mut ranks) {
                    let lanes = warp::ballot(own == queue);
                    *rank = if own == queue { count + warp::rank(lanes) } else { *rank };
                    count += lanes.count_ones();
                }
                total = if warp::lane() == queue { count } else { total };
            }
            let start = if total > 0 { wave.queue_counter(warp::lane()).fetch_add(total) } else { 0 };
            for (part, &queue) in queues.iter().enumerate() {
                let slot = warp::shuffle(warp::ALL, start, queue % warp::LANES) + ranks[part];
                if queue != NONE {
                    wave.queues.write(queue * wave.capacity + slot, index(part));
                }
            }
            first += threads * SORTED_AT_ONCE as u32;
        }
    }

    fn close_shadows(_, wave) {
        for_each(1, |_| stages::close_shadows(wave));
    }

    fn measure_noise(scene, wave) {
        for_each(wave.batch.pixels, |nth| training::measure_noise(scene, wave, nth));
    }

    fn learn(scene, wave) {
        for_each(wave.batch.samples(), |sample| training::learn(scene, wave, sample));
    }

    fn build_guide(_, wave) {
        for_each(wave.guide.next_grid.cells, |cell| wave.training.build_cell(cell));
    }

    fn resolve(scene, wave) {
        for_each(wave.batch.pixels, |nth| stages::resolve(scene, wave, nth));
    }
}

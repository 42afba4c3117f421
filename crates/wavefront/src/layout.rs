//! Lays out the wavefront that a plan needs in one allocation.

use crate::batch::Batch;
use crate::column::Arena;
use crate::light_cache::LightCache;
use crate::plan::Plan;
use crate::state::{Connections, Count, Hits, Paths, Shadows, Wave};
use crate::training::{Entries, SAMPLES_PER_PIXEL, Training};
use whitecap_shading::transport::guiding::{Grid, Guide};
use whitecap_shading::{Features, Table};

impl Wave<'_> {
    /// A wavefront of `capacity` paths, for batches of up to `samples`. The caller sets `sums`, `layer_sums`,
    /// `batch`, `geometry_queues` and `light_cache`.
    ///
    /// # Safety
    /// Wherever and whenever it is used, `address` must be an initialised allocation of `Wave::bytes`, aligned to 256,
    /// that nothing else refers to.
    pub unsafe fn new(plan: &Plan, capacity: u32, samples: u32, address: u64) -> Self {
        // SAFETY: the caller's promise.
        Self::lay_out(plan, capacity, samples, &mut unsafe { Arena::starting_at(address) })
    }

    pub fn bytes(plan: &Plan, capacity: u32, samples: u32) -> u64 {
        // SAFETY: the columns are dropped unused.
        let mut arena = unsafe { Arena::starting_at(0) };
        Self::lay_out(plan, capacity, samples, &mut arena);
        arena.end()
    }

    fn lay_out(plan: &Plan, capacity: u32, samples: u32, arena: &mut Arena) -> Self {
        let queue_count = plan.queues.len() as u32;
        let is_bidirectional = plan.features.intersects(Features::BIDIRECTIONAL);
        // A camera vertex then has a connection beside its light sample.
        let rays_per_vertex = if is_bidirectional { 2 } else { 1 };
        Self {
            paths: Paths::new(arena, capacity, plan.features),
            survivors: Paths::new(arena, capacity, plan.features),
            hits: Hits::new(arena, capacity, plan.features),
            shadows: Shadows::new(arena, rays_per_vertex * capacity, plan.features),
            unblocked: arena.column_if(plan.finds_blockers_first, rays_per_vertex * capacity),
            connections: Connections::new(arena, (rays_per_vertex - 1) * capacity, plan.features),
            splats: arena.column_if(is_bidirectional, capacity),
            light_cache: LightCache::empty(),
            queues: arena.column_if(queue_count > 1, queue_count * capacity),
            geometry_queues: Table::new(&[]),
            radiance: arena.column(rays_per_vertex * samples),
            entries: Entries::PICTURE,
            guide: Guide { cells: Table::new(&[]), grid: Grid::default(), next_grid: Grid::default() },
            training: Training {
                sums: arena.column(0),
                cells: arena.column(0),
                references: arena.column(samples / SAMPLES_PER_PIXEL),
                noise: 0.0,
            },
            sums: arena.column(0),
            layer_values: arena.column_if(plan.layers > 0, samples),
            layer_sums: arena.column(0),
            counters: arena.column(Count::WORDS as u32),
            batch: Batch::default(),
            film_start: 0,
            skipped: 0,
            capacity,
            queue_count,
            queue: 0,
            finds_blockers_first: plan.finds_blockers_first,
        }
    }
}

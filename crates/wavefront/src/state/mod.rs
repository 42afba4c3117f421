//! Path state, as a structure of arrays with 16-byte entries.
//!
//! Paths move: shading reads one set of columns and appends the survivors to the other, so every launch reads and
//! writes dense memory. Radiance stays, in one entry for each sample of the batch. A path takes 64 bytes in each set,
//! its hit 16 and its shadow ray 48. The other columns exist only for scenes that need them.

mod counters;
mod rays;
pub mod spectrum;
mod subpaths;
mod wave;

pub use counters::{Count, MOST_QUEUES};
pub use rays::{Hits, Paths, Shadows};
pub use subpaths::{Connections, PendingSplat};
pub use wave::{OptixParameters, Wave};

//! Path guiding: directions and Russian roulette that have been learnt from earlier paths.
//!
//! Space is cut into cells. Each has a histogram of directions that follows what they add to the picture, relative to
//! the pixel's brightness (Müller et al. 2017; Rath et al. 2020). It also has the factors for roulette by expected
//! contribution (Rath et al. 2022). The guide only changes the noise. Any guide gives the same picture.

mod cell;
mod glint;
mod grid;
mod scatter;

pub use cell::{BINS, Cell, CellSums};
pub use grid::Grid;
pub use scatter::{Guidable, Record};

use crate::Table;

/// What paths follow, and the grid that they teach meanwhile.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Guide<'a> {
    /// See `Cell`. It is empty before the first lesson.
    pub cells: Table<'a, f32>,
    pub grid: Grid,
    /// It has no cells outside a lesson.
    pub next_grid: Grid,
}

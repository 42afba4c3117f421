//! Statistical tests of everything that shading samples.

mod bsdfs;
mod chi_square;
mod shapes;

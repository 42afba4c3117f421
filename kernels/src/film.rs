//! The kernels that start paths and add finished ones to the film.

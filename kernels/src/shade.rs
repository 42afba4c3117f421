//! The kernels that shade surfaces.

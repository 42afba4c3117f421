//! The kernels that track rays through media.

//! The kernels of our own tracer.

//! A fast spectral path tracer for pbrt-v4 scenes, on NVIDIA GPUs and CPUs

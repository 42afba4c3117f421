//! Internal to Whitecap, with no stable API: shading, written once for the CPU and the GPU

//! Internal to Whitecap, with no stable API: the CUDA and OptiX back end

//! The ray-generation programs of the wavefront's stages.

//! Internal to Whitecap, with no stable API: the wavefront's stages, path state and schedule

//! Internal to Whitecap, with no stable API: the pbrt scene loader

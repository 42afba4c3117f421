//! Internal to Whitecap, with no stable API: the BVH builder and the CPU back ends

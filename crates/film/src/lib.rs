//! Internal to Whitecap, with no stable API: images, their files, comparison and CPU denoisers

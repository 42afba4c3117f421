//! Internal to Whitecap, with no stable API: the wavefront's stages, path state and schedule.
#![cfg_attr(target_arch = "nvptx64", no_std, feature(asm_experimental_arch))]

#[cfg(not(target_arch = "nvptx64"))]
pub mod backend;

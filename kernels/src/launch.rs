//! How a CUDA kernel finds its scene and its share of the work. Grids only fill the card, and threads loop.

use core::arch::asm;
use whitecap_wavefront::warp;

/// Declares kernels that take a `Wave`.
macro_rules! kernels {
    ($(fn $name:ident($scene:pat, $wave:ident) $body:block)*) => {$(
        /// # Safety
        /// `params` must hold the scene that the wave was laid out for, and blocks must be whole warps.
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(wave: whitecap_wavefront::state::Wave) {
            // SAFETY: the launcher's promise.
            let ($scene, $wave) = (unsafe { whitecap_shading::Scene::of_launch() }, &wave);
            $body
        }
    )*};
}
pub(crate) use kernels;

/// The number of the warp's first thread, and how many threads the launch has.
#[inline(always)]
pub fn first_thread_and_count() -> (u32, u32) {
    let (thread, block, threads, blocks): (u32, u32, u32, u32);
    // SAFETY: reads special registers.
    unsafe {
        asm!("mov.u32 {}, %tid.x;", "mov.u32 {}, %ctaid.x;", "mov.u32 {}, %ntid.x;", "mov.u32 {}, %nctaid.x;",
            out(reg32) thread, out(reg32) block, out(reg32) threads, out(reg32) blocks, options(pure, nomem, nostack));
    }
    ((block * threads + thread) & !(warp::LANES - 1), blocks * threads)
}

/// Runs `$body` for each `$index` below `$count`, with neighbours in one warp. A macro, since a closure of this size
/// would not be inlined.
macro_rules! for_each {
    ($index:ident in ..$count:expr => $body:expr) => {{
        let ((mut first, stride), count) = ($crate::launch::first_thread_and_count(), $count);
        while first < count {
            let $index = first + whitecap_wavefront::warp::lane();
            if $index < count {
                $body;
            }
            whitecap_wavefront::warp::converge();
            first += stride;
        }
    }};
}
pub(crate) use for_each;

//! Calls to large, rare functions that are not inlined.
//!
//! Such a call passes structures through memory, and LLVM then keeps the caller's own variables there. On the GPU that
//! would slow every scene, even those whose kernels lose the call.

/// Calls a function with copies of its arguments, and copies its result.
macro_rules! out_of_line {
    ($($function:ident)::+($($argument:expr),*)) => {
        $crate::out_of_line::copied($($function)::+($($crate::out_of_line::copied($argument)),*))
    };
}
pub(crate) use out_of_line;

/// A copy, made in registers, that the optimiser cannot merge with the original.
#[inline(always)]
pub fn copied<T: Copy>(value: T) -> T {
    #[cfg(target_arch = "nvptx64")]
    if size_of::<T>() > 8 && align_of::<T>() >= 4 {
        use core::mem::MaybeUninit;
        let mut copy = MaybeUninit::<T>::uninit();
        // SAFETY: the words cover both values, and `MaybeUninit` allows for padding.
        unsafe {
            for index in 0..size_of::<T>() / 4 {
                let mut word = (&raw const value).cast::<MaybeUninit<u32>>().add(index).read();
                core::arch::asm!("// {}", inout(reg32) word, options(pure, nomem, nostack));
                copy.as_mut_ptr().cast::<MaybeUninit<u32>>().add(index).write(word);
            }
            return copy.assume_init();
        }
    }
    value
}

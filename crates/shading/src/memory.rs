//! Read-only arrays that look the same from the host and from the GPU.

use core::marker::PhantomData;
use core::ops::{Index, Range};

/// The index that refers to nothing.
pub const NONE: u32 = u32::MAX;

/// A run of entries in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline(always)]
    pub fn range(self) -> Range<u32> {
        self.start..self.start + self.len
    }

    /// Appends `items` to `table` and returns where they went.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn append<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = table.len();
        table.extend(items);
        Self { start: start as u32, len: (table.len() - start) as u32 }
    }
}

/// A slice with a fixed layout. Indices are checked on the host only: the GPU runs the same code on the same data.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Table<'a, T: Copy> {
    address: u64,
    len: u64,
    entries: PhantomData<&'a [T]>,
}

impl<'a, T: Copy> Table<'a, T> {
    pub fn new(entries: &'a [T]) -> Self {
        Self { address: entries.as_ptr().expose_provenance() as u64, len: entries.len() as u64, entries: PhantomData }
    }

    /// # Safety
    /// Wherever the table is read, `address` must point at `len` entries that do not change during `'a`.
    pub unsafe fn from_address(address: u64, len: usize) -> Self {
        Self { address, len: len as u64, entries: PhantomData }
    }

    #[inline(always)]
    pub fn address(self) -> u64 {
        self.address
    }

    /// Where an entry is or would be, for a prefetch.
    #[inline(always)]
    pub fn address_of(self, index: u32) -> u64 {
        self.address + u64::from(index) * size_of::<T>() as u64
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        self.len as u32
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// A copy of an entry, by `load`.
    #[inline(always)]
    pub fn at(self, index: u32) -> T {
        // SAFETY: it is in a table.
        unsafe { load(self.entry(index)) }
    }

    /// An entry in place, for large entries of which a caller reads a part.
    #[inline(always)]
    pub fn entry(self, index: u32) -> &'a T {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!(u64::from(index) < self.len, "table index out of range");
        // SAFETY: the constructors vouch for `len` entries.
        unsafe { &*core::ptr::with_exposed_provenance::<T>(self.address as usize).add(index as usize) }
    }
}

impl<T: Copy> Index<u32> for Table<'_, T> {
    type Output = T;
    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        self.entry(index)
    }
}

/// Starts an address on its way to a CPU's cache.
#[inline(always)]
pub fn prefetch(_address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a hint, which cannot fault.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(core::ptr::without_provenance(_address as usize));
    }
}

/// A copy, through the GPU's read-only cache in the widest loads that the alignment allows.
///
/// # Safety
/// `source` must lie in a table.
#[inline(always)]
pub(crate) unsafe fn load<T: Copy>(source: &T) -> T {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: a table is constant and in global memory.
    return unsafe { device::load_read_only(source) };
    #[cfg(not(target_arch = "nvptx64"))]
    *source
}

/// Rust has no address spaces, so a plain read compiles to a generic load. These name the space.
#[cfg(target_arch = "nvptx64")]
pub mod device {
    use core::arch::asm;
    use core::mem::MaybeUninit;

    /// # Safety
    /// `source` must be in global memory that no thread writes during this launch.
    #[inline(always)]
    pub unsafe fn load_read_only<T: Copy>(source: &T) -> T {
        let width = const { if align_of::<T>() < 16 { align_of::<T>() } else { 16 } };
        if width < 4 {
            return *source;
        }
        let mut value = MaybeUninit::<T>::uninit();
        for offset in (0..size_of::<T>() / width).map(|chunk| chunk * width) {
            let (a, b, c, d): (u32, u32, u32, u32);
            // SAFETY: each chunk lies inside both values and is aligned to its width.
            unsafe {
                let from = (&raw const *source).byte_add(offset).expose_provenance();
                let to = value.as_mut_ptr().byte_add(offset);
                if width == 16 {
                    asm!("ld.global.nc.v4.b32 {{{}, {}, {}, {}}}, [{}];", out(reg32) a, out(reg32) b, out(reg32) c,
                        out(reg32) d, in(reg64) from, options(pure, nomem, nostack));
                    to.cast::<[u32; 4]>().write([a, b, c, d]);
                } else if width == 8 {
                    asm!("ld.global.nc.v2.b32 {{{}, {}}}, [{}];", out(reg32) a, out(reg32) b, in(reg64) from,
                        options(pure, nomem, nostack));
                    to.cast::<[u32; 2]>().write([a, b]);
                } else {
                    asm!("ld.global.nc.b32 {}, [{}];", out(reg32) a, in(reg64) from, options(pure, nomem, nostack));
                    to.cast::<u32>().write(a);
                }
            }
        }
        // SAFETY: the chunks cover the value.
        unsafe { value.assume_init() }
    }

    /// Reads the module's `params` block in constant memory, which instructions use without a register.
    ///
    /// # Safety
    /// The block must hold a `T` at `offset`.
    #[inline(always)]
    pub unsafe fn load_parameter<T: Copy>(offset: usize) -> T {
        const { assert!(align_of::<T>() >= 4) };
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the caller vouches for the bytes, and the words cover the value.
        unsafe {
            let block: usize;
            asm!("mov.u64 {}, params;", out(reg64) block, options(pure, nomem, nostack));
            if align_of::<T>() >= 8 {
                for i in 0..size_of::<T>() / 8 {
                    let word: u64;
                    asm!("ld.const.b64 {}, [{}];", out(reg64) word, in(reg64) block + offset + 8 * i,
                        options(pure, nomem, nostack));
                    value.as_mut_ptr().cast::<u64>().add(i).write(word);
                }
            } else {
                for i in 0..size_of::<T>() / 4 {
                    let word: u32;
                    asm!("ld.const.b32 {}, [{}];", out(reg32) word, in(reg64) block + offset + 4 * i,
                        options(pure, nomem, nostack));
                    value.as_mut_ptr().cast::<u32>().add(i).write(word);
                }
            }
            value.assume_init()
        }
    }
}

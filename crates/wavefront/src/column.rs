//! The writable arrays and counters of a wavefront. On the CPU each belongs to one thread, but for the light cache.

use crate::atomic;
use core::marker::PhantomData;
use whitecap_shading::Table;

/// An array of plain numbers that stages read and write, each thread at its own indices.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Column<T: Copy> {
    address: u64,
    len: u64,
    entries: PhantomData<*mut T>,
}

impl<T: Copy> Column<T> {
    /// # Safety
    /// Wherever and whenever the column is used, `address` must point at `len` aligned, initialised entries that
    /// nothing else refers to. Any bytes must make a valid `T`, and a `T` must have no padding.
    pub unsafe fn new(address: u64, len: usize) -> Self {
        Self { address, len: len as u64, entries: PhantomData }
    }

    #[inline(always)]
    pub fn address(self, index: u64) -> u64 {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!(index < self.len, "column index out of range");
        self.address + index * size_of::<T>() as u64
    }

    #[inline(always)]
    pub fn starting_at(self, index: u64) -> Self {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!(index <= self.len, "column index out of range");
        Self { address: self.address + index * size_of::<T>() as u64, len: self.len - index, ..self }
    }

    /// For reads that the GPU's caches should keep, since many threads want the same entries.
    ///
    /// # Safety
    /// No thread may write to the column during the launch.
    #[inline(always)]
    pub unsafe fn as_table<'a>(self) -> Table<'a, T> {
        // SAFETY: the caller's promise, and the constructor's.
        unsafe { Table::from_address(self.address, self.len as usize) }
    }

    /// # Safety
    /// `U` must meet the conditions of `new` at this address.
    #[inline(always)]
    pub unsafe fn cast<U: Copy>(self) -> Column<U> {
        Column {
            address: self.address,
            len: self.len * size_of::<T>() as u64 / size_of::<U>() as u64,
            entries: PhantomData,
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<T: Copy> Column<T> {
    #[inline(always)]
    pub fn read(self, index: u32) -> T {
        // SAFETY: the constructor's promise, and the index is checked.
        unsafe { core::ptr::with_exposed_provenance::<T>(self.address(index.into()) as usize).read() }
    }

    #[inline(always)]
    pub fn write(self, index: u32, value: T) {
        // SAFETY: as in `read`.
        unsafe { core::ptr::with_exposed_provenance_mut::<T>(self.address(index.into()) as usize).write(value) }
    }
}

/// Path state passes through once a launch. The `.cs` accesses mark it as first to be evicted, which leaves the caches
/// to the scene.
#[cfg(target_arch = "nvptx64")]
impl<T: Copy> Column<T> {
    const WIDTH: usize = if align_of::<T>() >= 16 { 16 } else { align_of::<T>() };

    #[inline(always)]
    pub fn read(self, index: u32) -> T {
        use core::arch::asm;
        let mut value = core::mem::MaybeUninit::<T>::uninit();
        for offset in (0..size_of::<T>() / Self::WIDTH).map(|chunk| chunk * Self::WIDTH) {
            let (a, b, c, d): (u32, u32, u32, u32);
            let from = self.address(index.into()) + offset as u64;
            // SAFETY: the constructor's promise; the CPU checks the same indices.
            unsafe {
                let to = value.as_mut_ptr().byte_add(offset);
                if Self::WIDTH == 16 {
                    asm!("ld.global.cs.v4.b32 {{{}, {}, {}, {}}}, [{}];", out(reg32) a, out(reg32) b, out(reg32) c,
                        out(reg32) d, in(reg64) from, options(pure, readonly, nostack));
                    to.cast::<[u32; 4]>().write([a, b, c, d]);
                } else if Self::WIDTH == 8 {
                    asm!("ld.global.v2.b32 {{{}, {}}}, [{}];", out(reg32) a, out(reg32) b, in(reg64) from,
                        options(pure, readonly, nostack));
                    to.cast::<[u32; 2]>().write([a, b]);
                } else {
                    asm!("ld.global.b32 {}, [{}];", out(reg32) a, in(reg64) from, options(pure, readonly, nostack));
                    to.cast::<u32>().write(a);
                }
            }
        }
        // SAFETY: the chunks cover the value.
        unsafe { value.assume_init() }
    }

    #[inline(always)]
    pub fn write(self, index: u32, value: T) {
        use core::arch::asm;
        for offset in (0..size_of::<T>() / Self::WIDTH).map(|chunk| chunk * Self::WIDTH) {
            let to = self.address(index.into()) + offset as u64;
            // SAFETY: as in `read`.
            unsafe {
                let from = (&raw const value).byte_add(offset);
                if Self::WIDTH == 16 {
                    let [a, b, c, d] = from.cast::<[u32; 4]>().read();
                    asm!("st.global.cs.v4.b32 [{}], {{{}, {}, {}, {}}};", in(reg64) to, in(reg32) a, in(reg32) b,
                        in(reg32) c, in(reg32) d, options(nostack));
                } else if Self::WIDTH == 8 {
                    let [a, b] = from.cast::<[u32; 2]>().read();
                    asm!("st.global.v2.b32 [{}], {{{}, {}}};", in(reg64) to, in(reg32) a, in(reg32) b, options(nostack));
                } else {
                    asm!("st.global.b32 [{}], {};", in(reg64) to, in(reg32) from.cast::<u32>().read(), options(nostack));
                }
            }
        }
    }
}

/// Hands out consecutive pieces of one allocation as columns of plain numbers.
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) struct Arena {
    next: u64,
}

#[cfg(not(target_arch = "nvptx64"))]
impl Arena {
    const ALIGNMENT: u64 = 256;

    /// # Safety
    /// The memory from `address` to the arena's eventual `end` must meet the conditions of `Column::new`.
    pub unsafe fn starting_at(address: u64) -> Self {
        Self { next: address }
    }

    pub fn end(&self) -> u64 {
        self.next
    }

    pub fn column<T: Copy>(&mut self, len: u32) -> Column<T> {
        self.long_column(len.into())
    }

    pub fn long_column<T: Copy>(&mut self, len: u64) -> Column<T> {
        let address = self.next;
        self.next += (len * size_of::<T>() as u64).next_multiple_of(Self::ALIGNMENT);
        // SAFETY: the constructor's promise, and the pieces are disjoint.
        unsafe { Column::new(address, len as usize) }
    }

    /// A column that is empty unless it is `needed`.
    pub fn column_if<T: Copy>(&mut self, needed: bool, len: u32) -> Column<T> {
        self.column(if needed { len } else { 0 })
    }
}

/// Entries that several threads change in one launch, on the CPU too.
impl Column<u32> {
    #[inline(always)]
    pub fn atomic_increment(self, index: u32) {
        let address = self.address(index.into());
        // SAFETY: the constructor's promise.
        unsafe { atomic::add(address, 1) };
    }

    /// Returns the value before.
    #[inline(always)]
    pub fn atomic_swap(self, index: u32, value: u32) -> u32 {
        // SAFETY: the constructor's promise.
        unsafe { atomic::swap(self.address(index.into()), value) }
    }
}

impl Column<i64> {
    #[inline(always)]
    pub fn atomic_add(self, index: u32, amount: i64) {
        // SAFETY: the constructor's promise.
        unsafe { atomic::add_wide(self.address(index.into()), amount) }
    }
}

/// A word that all threads of a launch may add to.
#[derive(Clone, Copy)]
pub struct Counter {
    pub(crate) words: Column<u32>,
    pub(crate) index: u32,
}

impl Counter {
    #[inline(always)]
    pub fn get(self) -> u32 {
        self.words.read(self.index)
    }

    #[inline(always)]
    pub fn set(self, value: u32) {
        self.words.write(self.index, value);
    }

    /// Returns the value before.
    #[inline(always)]
    pub fn fetch_add(self, amount: u32) -> u32 {
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: a column is in global memory.
        return unsafe { atomic::add(self.words.address(self.index.into()), amount) };
        #[cfg(not(target_arch = "nvptx64"))]
        {
            let before = self.get();
            self.set(before + amount);
            before
        }
    }

    /// The next free slot of the queue that this counts. The lanes of a warp share one addition and get consecutive
    /// slots, so all that call together must name the same counter.
    #[inline(always)]
    pub fn claim(self) -> u32 {
        #[cfg(target_arch = "nvptx64")]
        {
            use crate::warp;
            let lanes = warp::active();
            let leader = 31 - lanes.leading_zeros();
            let first = if warp::lane() == leader { self.fetch_add(lanes.count_ones()) } else { 0 };
            warp::shuffle(lanes, first, leader) + warp::rank(lanes)
        }
        #[cfg(not(target_arch = "nvptx64"))]
        self.fetch_add(1)
    }
}

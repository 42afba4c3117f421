//! Memory on the card, and copies to and from it. Every copy is ordered on the device's stream.

use crate::{Device, Event, Result};
use bytemuck::AnyBitPattern;
use cudarc::driver::{DriverError, result, sys};
use rayon::prelude::*;
use std::cell::Cell;
use std::ops::Range;

/// Bytes on the card, aligned to 256. Dropping them waits for the stream, so no launch can outlive them.
pub struct Buffer {
    device: Device,
    kind: &'static str,
    address: u64,
    len: usize,
}

impl Device {
    /// Uninitialised bytes. `kind` is what reports on memory call them.
    pub(crate) fn alloc(&self, kind: &'static str, len: usize) -> Result<Buffer> {
        // SAFETY: an allocation touches nothing. The driver refuses empty ones.
        let allocate = |_| match unsafe { result::malloc_sync(len.max(1)) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            result => result.map(Some),
        };
        let address = if len as u64 <= self.allowance() { self.call("allocating memory", allocate)? } else { None };
        let address = address.ok_or_else(|| self.out_of_memory(&[(kind, len)]))?;
        *self.held().entry(kind).or_default() += len as u64;
        self.count(|activity| activity.allocations += 1);
        Ok(Buffer { device: self.clone(), kind, address, len })
    }

    /// All of these kinds and sizes, or an error that lists them all.
    pub(crate) fn alloc_all(&self, wanted: &[(&'static str, usize)]) -> Result<Vec<Buffer>> {
        let buffers: Result<_> = wanted.iter().map(|&(kind, len)| self.alloc(kind, len)).collect();
        buffers.map_err(|error| if error.is_out_of_memory { self.out_of_memory(wanted) } else { error })
    }

    pub(crate) fn upload<T: Copy>(&self, kind: &'static str, values: &[T]) -> Result<Buffer> {
        let buffer = self.alloc(kind, size_of_val(values))?;
        buffer.write(0, values)?;
        Ok(buffer)
    }
}

impl Buffer {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The address of the `bytes` at `offset`, which must be inside.
    fn part(&self, offset: usize, bytes: usize) -> u64 {
        assert!(offset <= self.len && bytes <= self.len - offset, "a copy passes the end of its buffer");
        self.address + offset as u64
    }

    /// Copies to the byte `offset`, and waits for the stream.
    pub fn write<T: Copy>(&self, offset: usize, values: &[T]) -> Result<()> {
        // SAFETY: `part` checks the destination.
        unsafe { self.device.copy_in(&[self.part(offset, size_of_val(values))], values) }
    }

    /// Replaces the contents, and the allocation too unless it is about the right size. After a failure it is empty.
    pub fn refill<T: Copy>(&mut self, values: &[T]) -> Result<()> {
        /// A table that has grown once is likely to grow again.
        const MOST_SPARE_BYTES: usize = 1 << 20;
        let bytes = size_of_val(values);
        if !(bytes..=bytes + MOST_SPARE_BYTES).contains(&self.len) {
            // The old bytes are freed first, as there may not be room for both.
            *self = self.device.alloc(self.kind, 0)?;
            *self = self.device.alloc(self.kind, bytes + bytes.min(MOST_SPARE_BYTES))?;
        }
        self.write(0, values)
    }

    /// Copies from the byte `offset`, and waits for the stream.
    pub fn read<T: AnyBitPattern + Send>(&self, offset: usize, count: usize) -> Result<Vec<T>> {
        /// The system maps new pages as they are first written, which for a film takes longer than the copy.
        const VALUES_PER_THREAD: usize = 1 << 18;
        let mut values: Vec<T> = rayon::iter::repeat_n(T::zeroed(), count).with_min_len(VALUES_PER_THREAD).collect();
        let source = self.part(offset, count * size_of::<T>());
        // SAFETY: `part` checks the source, any bytes are a valid `T`, and the copy is waited for.
        let copy = |stream| unsafe { result::memcpy_dtoh_async(&mut values, source, stream) };
        self.device.call("copying results", copy)?;
        self.device.synchronize("copying results")?;
        Ok(values)
    }

    /// Clears these bytes without waiting.
    pub fn zero(&self, bytes: Range<usize>) -> Result<()> {
        let start = self.part(bytes.start, bytes.len());
        // SAFETY: `part` checks the range, and the buffer outlives the work on the stream.
        self.device.call("clearing memory", |stream| unsafe { result::memset_d8_async(start, 0, bytes.len(), stream) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and the stream is idle.
        self.device.release(|| unsafe { result::free_sync(self.address) });
        *self.device.held().entry(self.kind).or_default() -= self.len as u64;
    }
}

impl Device {
    /// # Safety
    /// `values` must fit at each of the `addresses`.
    pub(crate) unsafe fn copy_in<T: Copy>(&self, addresses: &[u64], values: &[T]) -> Result<()> {
        const ACTION: &str = "copying to it";
        if size_of_val(values) == 0 {
            return Ok(());
        }
        self.count(|activity| activity.uploaded_bytes += (addresses.len() * size_of_val(values)) as u64);
        // SAFETY: the caller vouches for the destinations, and `values` outlives the copies, which are waited for.
        let copy = |&address| self.call(ACTION, |stream| unsafe { result::memcpy_htod_async(address, values, stream) });
        let queued = addresses.iter().try_for_each(copy);
        self.synchronize(ACTION).and(queued)
    }
}

/// Uninitialised host memory, which the card fills at the bus's full speed and while the host goes on.
struct Pinned<T> {
    device: Device,
    start: *mut T,
    len: usize,
}

// SAFETY: the pointer is owned, like a box's.
unsafe impl<T: Send> Send for Pinned<T> {}

impl<T> Pinned<T> {
    fn new(device: &Device, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= 256 && size_of::<T>() > 0) };
        // SAFETY: an allocation touches nothing.
        let start = device.call("pinning host memory", |_| unsafe { result::malloc_host(len * size_of::<T>(), 0) })?;
        Ok(Self { device: device.clone(), start: start.cast(), len })
    }

    /// Queues a copy from the byte `offset`.
    ///
    /// # Safety
    /// The host must leave the values alone until the copy has ended.
    unsafe fn fill(&self, buffer: &Buffer, offset: usize) -> Result<()> {
        let bytes = self.len * size_of::<T>();
        let source = buffer.part(offset, bytes);
        // SAFETY: both ends outlive the work on the stream.
        let copy = |stream| unsafe { sys::cuMemcpyDtoHAsync_v2(self.start.cast(), source, bytes, stream) }.result();
        self.device.call("copying results", copy)
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and the stream is idle.
        self.device.release(|| unsafe { result::free_host(self.start.cast()) });
    }
}

/// A value that the card can fill while the host goes on launching.
pub struct Readback<T> {
    value: Pinned<T>,
    copied: Option<Event>,
}

impl<T: AnyBitPattern> Readback<T> {
    pub fn new(device: &Device) -> Result<Self> {
        let value = Pinned::<T>::new(device, 1)?;
        // SAFETY: it is large enough, and aligned to 256.
        unsafe { value.start.write(T::zeroed()) };
        Ok(Self { value, copied: None })
    }

    /// Queues a copy from the byte `offset`.
    pub fn start(&mut self, buffer: &Buffer, offset: usize) -> Result<()> {
        // SAFETY: the host reads the value only after the event.
        unsafe { self.value.fill(buffer, offset) }?;
        self.copied = Some(self.value.device.record_event()?);
        Ok(())
    }

    /// The value of the latest copy, or zeros before the first.
    pub fn wait(&self) -> Result<T> {
        self.copied.as_ref().map_or(Ok(()), Event::wait)?;
        // SAFETY: it is initialised, and no copy is under way.
        Ok(unsafe { self.value.start.read() })
    }
}

/// The host's copy of a buffer. It is slow to make, and then far quicker than `Buffer::read`.
pub struct Mirror<T> {
    values: Pinned<T>,
    is_current: Cell<bool>,
}

impl<T: AnyBitPattern> Mirror<T> {
    pub fn new(buffer: &Buffer) -> Result<Self> {
        Ok(Self { values: Pinned::new(&buffer.device, buffer.len / size_of::<T>())?, is_current: Cell::new(false) })
    }

    /// The buffer has changed, or is about to.
    pub fn outdate(&mut self) {
        self.is_current.set(false);
    }

    pub fn read(&self, buffer: &Buffer) -> Result<&[T]> {
        if !self.is_current.get() {
            // SAFETY: `outdate` has ended every borrow of the values, and the copy is waited for.
            unsafe { self.values.fill(buffer, 0) }?;
            buffer.device.synchronize("copying results")?;
            self.is_current.set(true);
        }
        // SAFETY: the copy has filled them, and any bytes are a valid `T`.
        Ok(unsafe { std::slice::from_raw_parts(self.values.start, self.values.len) })
    }
}

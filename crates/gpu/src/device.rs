//! One open card and its streams. The work on a stream runs in the order it was given.

use crate::Background;
use crate::error::{Failure, Result};
use crate::machine::{Card, Driver, Machine, OLDEST_CARD, OLDEST_CUDA};
use cudarc::driver::sys::{CUevent_flags, CUstream};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceOptions {
    pub index: usize,
    /// The most bytes that Whitecap allocates. The driver's own share is extra.
    pub memory_limit: Option<u64>,
    /// Wait for each launch, so that a failure names its stage, and run OptiX in its validation mode.
    pub synchronous: bool,
}

/// Totals of the work that an edit should mostly avoid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub allocations: u64,
    pub uploaded_bytes: u64,
    /// Of CUDA modules and OptiX pipelines.
    pub compilations: u64,
    /// Comparisons of an image's first rays with the CPU's.
    pub self_checks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// For everything but launches that ask for the other.
    Main,
    Side,
}

/// A shared handle, which any thread may use.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    streams: Background<Result<[Arc<CudaStream>; 2], DriverError>>,
    machine: Machine,
    options: DeviceOptions,
    /// The bytes in live buffers, by kind.
    held: Mutex<BTreeMap<&'static str, u64>>,
    activity: Mutex<Activity>,
}

impl Device {
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        let device = Self::start_opening(options)?;
        device.wait_until_open().map(|()| device)
    }

    /// Returns once the card is known to be usable. The first call that needs its context waits for that, and may fail.
    pub fn start_opening(options: &DeviceOptions) -> Result<Self> {
        let machine = Machine::describe();
        let index = options.index;
        machine.usable_card(index)?;
        let streams = Background::spawn(move || {
            let context = CudaContext::new(index)?;
            // SAFETY: those events would order the uses of cudarc's own buffers, and there are none.
            unsafe { context.disable_event_tracking() };
            Ok([context.new_stream()?, context.new_stream()?])
        });
        Ok(Self(Arc::new(Shared {
            streams,
            machine,
            options: *options,
            held: Mutex::default(),
            activity: Mutex::default(),
        })))
    }

    pub fn wait_until_open(&self) -> Result<()> {
        self.stream(Stream::Main).map(drop)
    }

    fn stream(&self, which: Stream) -> Result<&CudaStream> {
        let streams = self.0.streams.wait().as_ref();
        Ok(&streams.map_err(|&error| explain(self.machine(), "opening the card", error))?[which as usize])
    }

    pub fn machine(&self) -> &Machine {
        &self.0.machine
    }

    pub fn card(&self) -> &Card {
        &self.0.machine.cards[self.0.options.index]
    }

    pub fn options(&self) -> &DeviceOptions {
        &self.0.options
    }

    pub fn activity(&self) -> Activity {
        *self.0.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn count(&self, add: impl FnOnce(&mut Activity)) {
        add(&mut self.0.activity.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Waits for all work, and reports any failure of it as happening "while `action`".
    pub fn synchronize(&self, action: &str) -> Result<()> {
        for stream in [self.stream(Stream::Side)?, self.stream(Stream::Main)?] {
            self.call(action, |_| stream.synchronize())?;
        }
        Ok(())
    }

    /// Marks the present end of the main stream.
    pub(crate) fn record_event(&self) -> Result<Event> {
        let stream = self.stream(Stream::Main)?;
        let event = self.call("recording an event", |_| stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)))?;
        Ok(Event { device: self.clone(), event })
    }

    /// Makes later work on `waiting` wait for what `awaited` has been given so far.
    pub(crate) fn order(&self, awaited: Stream, waiting: Stream) -> Result<()> {
        let awaited = self.stream(awaited)?;
        let waiting = self.stream(waiting)?;
        self.call("ordering its work", |_| waiting.join(awaited))
    }

    /// About what may still be allocated, within the card and the limit. Other programs allocate too, Windows reports a
    /// budget, and with unified memory the system's caches count as used: only an allocation tells for certain.
    pub fn free_memory(&self) -> Result<u64> {
        let context = self.context()?;
        let (free, _) = self.call("asking for its free memory", |_| context.mem_get_info())?;
        Ok(self.allowance().min(free as u64))
    }

    pub fn memory_by_kind(&self) -> Vec<(&'static str, u64)> {
        self.held().iter().map(|(&kind, &bytes)| (kind, bytes)).filter(|&(_, bytes)| bytes > 0).collect()
    }

    pub(crate) fn out_of_memory(&self, wanted: &[(&str, usize)]) -> crate::GpuError {
        let wanted: &Vec<_> = &wanted.iter().map(|&(kind, bytes)| (kind, bytes as u64)).collect();
        let held = &self.memory_by_kind();
        let free = self.free_memory().unwrap_or(0);
        Failure::OutOfMemory { wanted, held, free, limit: self.0.options.memory_limit }.explain(self.machine())
    }

    /// What the limit leaves.
    pub(crate) fn allowance(&self) -> u64 {
        self.0.options.memory_limit.unwrap_or(u64::MAX).saturating_sub(self.held().values().sum())
    }

    pub(crate) fn held(&self) -> MutexGuard<'_, BTreeMap<&'static str, u64>> {
        self.0.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn context(&self) -> Result<&CudaContext> {
        Ok(self.stream(Stream::Main)?.context())
    }

    /// Calls the driver with this card current on the thread.
    pub(crate) fn call<T>(&self, action: &str, call: impl FnOnce(CUstream) -> Result<T, DriverError>) -> Result<T> {
        self.call_on(Stream::Main, action, call)
    }

    pub(crate) fn call_on<T>(
        &self,
        stream: Stream,
        action: &str,
        call: impl FnOnce(CUstream) -> Result<T, DriverError>,
    ) -> Result<T> {
        let stream = self.stream(stream)?;
        let result = stream.context().bind_to_thread().and_then(|()| call(stream.cu_stream()));
        result.map_err(|error| explain(self.machine(), action, error))
    }

    /// Follows every launch. `action` names it.
    pub(crate) fn launched(&self, action: &str) -> Result<()> {
        if self.0.options.synchronous { self.synchronize(action) } else { Ok(()) }
    }

    /// Frees something once no work can be using it. A failure of that work is sticky, so the next call reports it.
    pub(crate) fn release<T>(&self, free: impl FnOnce() -> T) {
        let _ = self.synchronize("freeing");
        free();
    }
}

impl Machine {
    /// The card of this index, if Whitecap can run on it.
    pub fn usable_card(&self, index: usize) -> Result<&Card> {
        let failure = match (&self.driver, self.cards.get(index)) {
            (None, _) => Failure::NoDriver,
            (Some(Driver { start_error: Some(code), .. }), _) => Failure::DriverStart { code: *code },
            (_, None) => Failure::NoSuchCard { index },
            // The card comes first, since a new driver does not help an old one.
            (_, Some(card)) if card.compute_capability < OLDEST_CARD => Failure::OldCard(card),
            (Some(driver), _) if driver.cuda < OLDEST_CUDA => Failure::OldDriver,
            (_, Some(card)) => return Ok(card),
        };
        Err(failure.explain(self))
    }
}

fn explain(machine: &Machine, action: &str, error: DriverError) -> crate::GpuError {
    let description = &error.error_string().unwrap_or(c"an unknown error").to_string_lossy();
    Failure::Cuda { action, code: error.0 as u32, description }.explain(machine)
}

/// A point in the stream.
pub struct Event {
    device: Device,
    event: CudaEvent,
}

impl Event {
    pub fn wait(&self) -> Result<()> {
        self.device.call("rendering", |_| self.event.synchronize())
    }

    /// The card's time between the two, once it has reached both.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let milliseconds = self.device.call("rendering", |_| earlier.event.elapsed_ms(&self.event))?;
        Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1000.0))
    }
}

//! OptiX: its context here, then the tracer and the denoiser that are built on it.

mod acceleration;
mod builder;
mod choice;
mod denoiser;
mod micromaps;
mod motion;
mod pipeline;
#[cfg(test)]
mod tests;
mod tracer;

pub use choice::TracerChoice;
pub use denoiser::Denoiser;
#[cfg(test)]
pub use tracer::Fault;
pub use tracer::{OptixTracer, RayPrograms};

use crate::error::Failure;
use crate::{Device, GpuError, Result};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};
use whitecap_optix_sys::{self as sys, OptixResult, function};

/// A shared handle to an OptiX context, which any thread may use.
#[derive(Clone)]
pub struct Optix(Arc<Context>);

struct Context {
    device: Device,
    handle: sys::OptixDeviceContext,
    /// Boxed, since OptiX holds its address.
    log: Box<Log>,
}

// SAFETY: OptiX's contexts may be used from any thread.
unsafe impl Send for Context {}
// SAFETY: and from several at once.
unsafe impl Sync for Context {}

impl Optix {
    /// In validation mode if the device is synchronous. A disk cache that does not open is done without.
    pub fn open(device: &Device) -> Result<Self> {
        let failure = |code, log: &str| Failure::OptixStart { code, log }.explain(device.machine());
        sys::FUNCTIONS.as_ref().map_err(|&code| failure(code, ""))?;
        let validating = device.options().synchronous;
        let log = Box::new(Log { problems: Mutex::default(), validating });
        let options = sys::OptixDeviceContextOptions {
            logCallbackFunction: Some(Log::receive),
            logCallbackData: (&raw const *log).cast_mut().cast(),
            logCallbackLevel: if log::log_enabled!(log::Level::Debug) { 4 } else { 3 },
            validationMode: match validating {
                true => sys::OPTIX_DEVICE_CONTEXT_VALIDATION_MODE_ALL,
                false => sys::OPTIX_DEVICE_CONTEXT_VALIDATION_MODE_OFF,
            },
        };
        let cuda = device.context()?.cu_ctx().cast();
        let mut handle = null_mut();
        // SAFETY: the result keeps both the CUDA context and the log alive.
        let create = |_| Ok(unsafe { function!(optixDeviceContextCreate)(cuda, &options, &mut handle) });
        match device.call("starting OptiX", create)? {
            sys::OPTIX_SUCCESS => Ok(Self(Arc::new(Context { device: device.clone(), handle, log }))),
            code => Err(failure(code, &log.take())),
        }
    }

    /// The generation of the card's RT cores, times ten, or zero if it has none.
    pub fn rt_core_version(&self) -> Result<u32> {
        let property = sys::OPTIX_DEVICE_PROPERTY_RTCORE_VERSION;
        let mut version = 0u32;
        // SAFETY: the property has the size given.
        self.call("asking about RT cores", |_| unsafe {
            function!(optixDeviceContextGetProperty)(self.handle(), property, (&raw mut version).cast(), 4)
        })?;
        Ok(version)
    }

    fn device(&self) -> &Device {
        &self.0.device
    }

    fn handle(&self) -> sys::OptixDeviceContext {
        self.0.handle
    }

    /// Calls OptiX with the device's stream. `action` completes "while …".
    fn call(&self, action: &str, call: impl FnOnce(*mut c_void) -> OptixResult) -> Result<()> {
        self.call_explaining(call, |code, log| Failure::Optix { action, code, log }.explain(self.device().machine()))
    }

    fn call_explaining(
        &self,
        call: impl FnOnce(*mut c_void) -> OptixResult,
        explain: impl FnOnce(OptixResult, &str) -> GpuError,
    ) -> Result<()> {
        match self.device().call("calling OptiX", |stream| Ok(call(stream.cast())))? {
            sys::OPTIX_SUCCESS => Ok(()),
            code => Err(explain(code, &self.0.log.take())),
        }
    }

    /// # Safety
    /// This context must have just made the object, and `destroy` must be the function that destroys it.
    unsafe fn own<T>(&self, handle: *mut T, destroy: unsafe extern "C" fn(*mut T) -> OptixResult) -> Owned<T> {
        Owned { optix: self.clone(), handle, destroy }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object holds the context, so none is left, and the stream is idle.
        self.device.release(|| unsafe { function!(optixDeviceContextDestroy)(self.handle) });
    }
}

/// A module, program group, pipeline or denoiser.
struct Owned<T> {
    optix: Optix,
    handle: *mut T,
    destroy: unsafe extern "C" fn(*mut T) -> OptixResult,
}

// SAFETY: OptiX's objects are not tied to a thread.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: a shared reference gives out only the pointer, whose every use is unsafe.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is ours, its context is alive, and the stream is idle.
        self.optix.device().release(|| unsafe { (self.destroy)(self.handle) });
    }
}

/// OptiX's messages, which say far more than its error codes.
struct Log {
    /// The errors and warnings that no failure has reported yet.
    problems: Mutex<String>,
    validating: bool,
}

impl Log {
    /// Levels 1 to 4 are fatal, error, warning and progress.
    unsafe extern "C" fn receive(level: u32, tag: *const c_char, message: *const c_char, log: *mut c_void) {
        // SAFETY: OptiX passes two C strings.
        let [tag, message] = [tag, message].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
        // SAFETY: it is the pointer that `Optix::open` gave it.
        let log = unsafe { &*log.cast::<Self>() };
        let line = format!("{tag}: {}\n", message.trim_end());
        let is_problem = level <= 3;
        log::log!(
            if is_problem && log.validating { log::Level::Warn } else { log::Level::Debug },
            "OptiX {}",
            line.trim_end()
        );
        if is_problem {
            log.problems.lock().unwrap_or_else(PoisonError::into_inner).push_str(&line);
        }
    }

    fn take(&self) -> String {
        std::mem::take(&mut self.problems.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

//! PTX compiled by the driver for one card and one set of features, and the kernels in it.

use crate::device::Stream;
use crate::error::Failure;
use crate::machine::OLDEST_CUDA_FOR_LIBRARIES;
use crate::{Device, Ptx, Result};
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUjit_option as JitOption};
use std::ffi::{CStr, CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use whitecap_shading::Features;

#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    device: Device,
    handle: sys::CUmodule,
    /// The module's owner, if it has one.
    library: Option<sys::CUlibrary>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Loaded {}
// SAFETY: and from several at once.
unsafe impl Sync for Loaded {}

impl Module {
    /// Several threads may load at once. The driver keeps what it compiles in its disk cache.
    pub fn load(
        device: &Device,
        ptx: Ptx,
        kernel: &str,
        features: Features,
        register_limit: Option<u32>,
    ) -> Result<Self> {
        let text = ptx.for_card(kernel, features, device.card().compute_capability);
        let text = CString::new(text).expect("PTX has no zero");
        let loaded = match Loaded::as_library(device, &text, register_limit)? {
            Some(loaded) => loaded,
            None => Loaded::as_module(device, &text, register_limit, ptx)?,
        };
        device.count(|activity| activity.compilations += 1);
        log::debug!("compiled `{kernel}`");
        Ok(Self(Arc::new(loaded)))
    }

    /// Fills the start of each module's `params` block for later launches, and waits for the stream.
    pub fn set_params<'a, T: Copy>(
        device: &Device,
        modules: impl IntoIterator<Item = &'a Self>,
        params: &T,
    ) -> Result<()> {
        let addresses = modules.into_iter().map(|module| module.params_address(size_of::<T>()));
        let addresses: Vec<u64> = addresses.collect::<Result<_>>()?;
        // SAFETY: they fit.
        unsafe { device.copy_in(&addresses, std::slice::from_ref(params)) }
    }

    fn params_address(&self, bytes: usize) -> Result<u64> {
        let Loaded { device, handle, .. } = &*self.0;
        let mut address = 0;
        let mut size = 0;
        // SAFETY: the module is loaded, and the outputs are live.
        let find =
            |_| unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut size, *handle, c"params".as_ptr()) }.result();
        device.call("looking for `params`", find)?;
        assert!(bytes <= size, "the parameters have outgrown their block");
        Ok(address)
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let symbol = CString::new(name).expect("a kernel's name has no zero");
        // SAFETY: the module is loaded.
        let find = |_| unsafe { result::module::get_function(self.0.handle, symbol) };
        let handle = self.0.device.call(&format!("looking for `{name}`"), find)?;
        Ok(Kernel { module: self.clone(), handle, action: format!("running `{name}`") })
    }
}

impl Loaded {
    /// The driver compiles libraries side by side, and modules one at a time with all other calls held up. `None` if it
    /// has no libraries, or refuses this one: `as_module` finds out why.
    fn as_library(device: &Device, text: &CStr, register_limit: Option<u32>) -> Result<Option<Self>> {
        if device.machine().driver.as_ref().is_none_or(|driver| driver.cuda < OLDEST_CUDA_FOR_LIBRARIES) {
            return Ok(None);
        }
        let (mut names, mut values): (Vec<_>, Vec<_>) = register_option(register_limit).into_iter().unzip();
        let mut library = null_mut();
        // SAFETY: the text ends in a zero, and the arrays have the count given.
        let load = |_| unsafe {
            let (names, values, count) = (names.as_mut_ptr(), values.as_mut_ptr(), names.len() as u32);
            Ok(sys::cuLibraryLoadData(
                &mut library,
                text.as_ptr().cast(),
                names,
                values,
                count,
                null_mut(),
                null_mut(),
                0,
            ))
        };
        if device.call("loading kernels", load)?.result().is_err() {
            return Ok(None);
        }
        let mut loaded = Self { device: device.clone(), handle: null_mut(), library: Some(library) };
        // SAFETY: the library is loaded, and its text and options are still there.
        let compile = |_| Ok(unsafe { sys::cuLibraryGetModule(&mut loaded.handle, library) });
        Ok(device.call("loading kernels", compile)?.result().is_ok().then_some(loaded))
    }

    fn as_module(device: &Device, text: &CStr, register_limit: Option<u32>, ptx: Ptx) -> Result<Self> {
        let mut log = CompilerLog::new();
        let mut notes = CompilerLog::new();
        let log_options = [
            (JitOption::CU_JIT_INFO_LOG_BUFFER, notes.as_mut_ptr().cast()),
            (JitOption::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, without_provenance_mut(CompilerLog::CAPACITY)),
            (JitOption::CU_JIT_ERROR_LOG_BUFFER, log.as_mut_ptr().cast()),
            (JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, without_provenance_mut(CompilerLog::CAPACITY)),
        ];
        let (mut names, mut values): (Vec<_>, Vec<_>) =
            log_options.into_iter().chain(register_option(register_limit)).unzip();
        let mut handle = null_mut();
        // SAFETY: the text ends in a zero, the arrays have the count given, and the logs have the size given.
        let load = |_| unsafe {
            let (names, values, count) = (names.as_mut_ptr(), values.as_mut_ptr(), names.len() as u32);
            Ok(sys::cuModuleLoadDataEx(&mut handle, text.as_ptr().cast(), count, names, values))
        };
        let code = device.call("loading kernels", load)?;
        // These codes are the compiler's. Others, such as a lack of memory, are the card's.
        if matches!(code as u32, 200..=303) {
            let log = &format!("{}\n{}", log.text(), notes.text());
            let failure = Failure::Compilation { by: "the driver", code: code as u32, ptx, card: device.card(), log };
            return Err(failure.explain(device.machine()));
        }
        device.call("loading kernels", |_| code.result())?;
        Ok(Self { device: device.clone(), handle, library: None })
    }
}

fn register_option(limit: Option<u32>) -> Option<(JitOption, *mut c_void)> {
    Some((JitOption::CU_JIT_MAX_REGISTERS, without_provenance_mut(limit? as usize)))
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: no kernel refers to the module, and the stream is idle.
        self.device.release(|| unsafe {
            match self.library {
                Some(library) => sys::cuLibraryUnload(library),
                None => sys::cuModuleUnload(self.handle),
            }
        });
    }
}

#[derive(Clone)]
pub struct Kernel {
    pub module: Module,
    handle: sys::CUfunction,
    /// For messages.
    action: String,
}

// SAFETY: as for its module.
unsafe impl Send for Kernel {}
// SAFETY: as for its module.
unsafe impl Sync for Kernel {}

impl Kernel {
    pub fn registers(&self) -> Result<u32> {
        self.attribute(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)
    }

    /// Each thread's stack and spills.
    pub fn local_bytes(&self) -> Result<u32> {
        self.attribute(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
    }

    fn attribute(&self, attribute: Attribute) -> Result<u32> {
        // SAFETY: the kernel keeps its module loaded.
        let ask = |_| unsafe { result::function::get_function_attribute(self.handle, attribute) };
        Ok(self.module.0.device.call(&self.action, ask)? as u32)
    }

    /// How many blocks of this many threads one multiprocessor runs at once.
    pub fn blocks_per_multiprocessor(&self, threads: u32) -> Result<u32> {
        // SAFETY: the kernel keeps its module loaded.
        let ask = |_| unsafe { result::occupancy::max_active_block_per_multiprocessor(self.handle, threads as i32, 0) };
        Ok(self.module.0.device.call(&self.action, ask)? as u32)
    }

    /// Queues a launch.
    ///
    /// # Safety
    /// The kernel must take one `A` by value. With that and the module's `params` it must stay inside live buffers.
    pub unsafe fn launch<A: Copy>(&self, stream: Stream, blocks: u32, threads: u32, argument: &A) -> Result<()> {
        let device = &self.module.0.device;
        let mut arguments = [(&raw const *argument).cast_mut().cast()];
        // SAFETY: the caller's promise. The driver copies the argument before it returns.
        let launch = |stream| unsafe {
            result::launch_kernel(self.handle, (blocks, 1, 1), (threads, 1, 1), 0, stream, &mut arguments)
        };
        device.call_on(stream, &self.action, launch)?;
        device.launched(&self.action)
    }
}

/// Room for a compiler's messages. The system commits only the pages that are written.
pub(crate) struct CompilerLog(Vec<u8>);

impl CompilerLog {
    pub const CAPACITY: usize = 16 << 20;

    pub fn new() -> Self {
        Self(vec![0; Self::CAPACITY])
    }

    pub fn as_mut_ptr(&mut self) -> *mut std::ffi::c_char {
        self.0.as_mut_ptr().cast()
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.0.split(|&byte| byte == 0).next().unwrap_or_default())
    }
}

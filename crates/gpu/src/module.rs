//! PTX compiled by the driver for one card and one set of features, and the kernels in it.

use crate::error::Failure;
use crate::{Device, Ptx, Result};
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUjit_option as JitOption};
use std::ffi::{CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;
use whitecap_shading::Features;

#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    device: Device,
    handle: sys::CUmodule,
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
        let mut text = ptx.for_card(kernel, features, device.card().compute_capability);
        text.push('\0');
        let mut errors = CompilerLog::new();
        let mut notes = CompilerLog::new();
        let number = |value: usize| without_provenance_mut::<c_void>(value);
        let mut options = vec![
            (JitOption::CU_JIT_ERROR_LOG_BUFFER, errors.as_mut_ptr().cast()),
            (JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, number(CompilerLog::CAPACITY)),
            (JitOption::CU_JIT_INFO_LOG_BUFFER, notes.as_mut_ptr().cast()),
            (JitOption::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, number(CompilerLog::CAPACITY)),
        ];
        options.extend(register_limit.map(|limit| (JitOption::CU_JIT_MAX_REGISTERS, number(limit as usize))));
        let (mut names, mut values): (Vec<_>, Vec<_>) = options.into_iter().unzip();

        let mut handle = null_mut();
        // SAFETY: the text ends in a zero, the arrays have the count given, and the logs have the size given.
        let load = |_| unsafe {
            Ok(sys::cuModuleLoadDataEx(
                &mut handle,
                text.as_ptr().cast(),
                names.len() as u32,
                names.as_mut_ptr(),
                values.as_mut_ptr(),
            ))
        };
        let code = device.call("loading kernels", load)?;
        let log = &format!("{}\n{}", errors.text(), notes.text());
        // These codes are the compiler's. Others, such as a lack of memory, are the card's.
        if matches!(code as u32, 200..=303) {
            let failure = Failure::Compilation { by: "the driver", code: code as u32, ptx, card: device.card(), log };
            return Err(failure.explain(device.machine()));
        }
        device.call("loading kernels", |_| code.result())?;
        device.count(|activity| activity.compilations += 1);
        log::debug!("compiled `{kernel}`{}", log.trim_end());
        Ok(Self(Arc::new(Loaded { device: device.clone(), handle })))
    }

    /// Fills the start of the module's `params` block for later launches, and waits for the stream.
    pub fn set_params<T: Copy>(&self, params: &T) -> Result<()> {
        let Loaded { device, handle } = &*self.0;
        let mut address = 0;
        let mut size = 0;
        // SAFETY: the module is loaded, and the outputs are live.
        let find =
            |_| unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut size, *handle, c"params".as_ptr()) }.result();
        device.call("looking for `params`", find)?;
        assert!(size_of::<T>() <= size, "the parameters have outgrown their block");
        // SAFETY: they fit.
        unsafe { device.copy_in(address, std::slice::from_ref(params)) }
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let symbol = CString::new(name).expect("a kernel's name has no zero");
        // SAFETY: the module is loaded.
        let find = |_| unsafe { result::module::get_function(self.0.handle, symbol) };
        let handle = self.0.device.call(&format!("looking for `{name}`"), find)?;
        Ok(Kernel { module: self.clone(), handle, action: format!("running `{name}`") })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: no kernel refers to the module, and the stream is idle.
        self.device.release(|| unsafe { result::module::unload(self.handle) });
    }
}

#[derive(Clone)]
pub struct Kernel {
    module: Module,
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
    pub unsafe fn launch<A: Copy>(&self, blocks: u32, threads: u32, argument: &A) -> Result<()> {
        let device = &self.module.0.device;
        let mut arguments = [(&raw const *argument).cast_mut().cast()];
        // SAFETY: the caller's promise. The driver copies the argument before it returns.
        let launch = |stream| unsafe {
            result::launch_kernel(self.handle, (blocks, 1, 1), (threads, 1, 1), 0, stream, &mut arguments)
        };
        device.call(&self.action, launch)?;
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

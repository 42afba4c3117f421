//! `whitecap._native`: the library, for the Python package beside this folder. That has the public API and its checks.
//!
//! Arrays cross as bytes in the machine's order, which needs neither NumPy's C API nor more than Python 3.10's stable ABI.
#![cfg(feature = "extension")]

mod image;
mod scene;
mod settings;

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::import_exception;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::RefCell;
use std::ffi::OsString;
use std::sync::{LazyLock, Mutex};
use whitecap::ErrorKind;

import_exception!(whitecap, Error);
import_exception!(whitecap, FileError);
import_exception!(whitecap, GpuError);
import_exception!(whitecap, SceneError);
import_exception!(whitecap, UsageError);

fn raised(error: whitecap::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Usage => UsageError::new_err(message),
        ErrorKind::Scene => SceneError::new_err(message),
        ErrorKind::Gpu => GpuError::new_err(message),
        ErrorKind::File => FileError::new_err(message),
        _ => Error::new_err(message),
    }
}

static IMPORTING_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

/// No thread survives a `fork`, so a process that came from one needs a pool in place of rayon's global one.
fn pool_after_fork() -> PyResult<Option<&'static ThreadPool>> {
    /// Locked only while attached to the interpreter, so never at a `fork`.
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let process = std::process::id();
    if process == *IMPORTING_PROCESS {
        return Ok(None);
    }
    let mut current = POOL.lock().expect("nothing panics under this lock");
    if current.is_none_or(|(owner, _)| owner != process) {
        let pool = ThreadPoolBuilder::new().build().map_err(|cause| Error::new_err(cause.to_string()))?;
        *current = Some((process, Box::leak(Box::new(pool))));
    }
    Ok(current.map(|(_, pool)| pool))
}

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record) {
        WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// Does the library's `work` while other Python threads run, and passes on its errors and warnings.
fn run<T: Send>(py: Python, work: impl FnOnce() -> Result<T, whitecap::Error> + Send) -> PyResult<T> {
    // Not on import, since the command has a logger of its own.
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
    let work = || (work(), WARNINGS.take());
    let (outcome, warnings) = match pool_after_fork()? {
        Some(pool) => py.detach(|| pool.install(work)),
        None => py.detach(work),
    };
    warn(py, warnings)?;
    outcome.map_err(raised)
}

fn warn(py: Python, messages: Vec<String>) -> PyResult<()> {
    for message in messages {
        py.import("whitecap._errors")?.call_method1("warn", (message,))?;
    }
    Ok(())
}

#[pyfunction]
fn command_line(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| whitecap::run_arguments(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{command_line, image::Image, scene::Scene};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        std::sync::LazyLock::force(&super::IMPORTING_PROCESS);
        Ok(())
    }
}

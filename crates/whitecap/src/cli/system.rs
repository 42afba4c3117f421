//! What Linux tells of the machine and of this process. Elsewhere there are no answers.

use super::values;

pub fn processor_name() -> Option<String> {
    fact("/proc/cpuinfo", "model name")
}

pub fn resident_bytes() -> Option<u64> {
    memory("VmRSS")
}

pub fn peak_resident_bytes() -> Option<u64> {
    memory("VmHWM")
}

/// In nanoseconds, summed over the process's threads.
#[derive(Clone, Copy, Default)]
pub struct ProcessorTimes {
    running: f64,
    /// Ready to run, while other work had the processors.
    waiting: f64,
}

impl ProcessorTimes {
    pub fn now() -> Self {
        let mut times = Self::default();
        for thread in std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
            let text = std::fs::read_to_string(thread.path().join("schedstat")).unwrap_or_default();
            let mut numbers = text.split_whitespace().map(|word| word.parse().unwrap_or(0.0));
            times.running += numbers.next().unwrap_or(0.0);
            times.waiting += numbers.next().unwrap_or(0.0);
        }
        times
    }

    pub fn seconds_waited_since(self) -> f64 {
        1e-9 * (Self::now().waiting - self.waiting).max(0.0)
    }

    /// The time spent waiting since then, over the time spent running.
    pub fn waiting_since(self) -> f64 {
        let now = Self::now();
        (now.waiting - self.waiting).max(0.0) / (now.running - self.running).max(1.0)
    }
}

fn memory(name: &str) -> Option<u64> {
    Some(values::quantity(&fact("/proc/self/status", name)?, &[("kB", 1024.0)])? as u64)
}

/// From a file of `name: value` lines.
fn fact(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().into()))
}

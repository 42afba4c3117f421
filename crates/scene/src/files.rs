//! Finding and reading the files that a scene names. Errors are complete sentences that name the path.

use crate::{Progress, limits};
use rayon::prelude::*;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Can be shared between threads.
#[derive(Default)]
pub(crate) struct Files {
    /// The top scene's folder, against which all paths resolve.
    folder: PathBuf,
    hash: AtomicU64,
    progress: Option<Progress>,
    /// The files that `in_parallel` has been given, and those that it has finished.
    expected: AtomicUsize,
    finished: AtomicUsize,
}

impl Files {
    pub fn new(folder: PathBuf, progress: Option<Progress>) -> Self {
        Self { folder, progress, ..Self::default() }
    }

    /// Runs `load` for each of `files` on all cores, and reports the progress.
    pub fn in_parallel<T: Send, R: Send>(&self, files: Vec<T>, load: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
        self.expected.fetch_add(files.len(), Relaxed);
        let report = |_: &R| {
            if let Some(progress) = &self.progress {
                progress(self.finished.fetch_add(1, Relaxed) + 1, self.expected.load(Relaxed));
            }
        };
        files.into_par_iter().with_max_len(1).map(load).inspect(report).collect()
    }

    /// The file that `name` means. Backslashes separate folders, and case may differ where only one file matches.
    pub fn resolve(&self, name: &str) -> Result<PathBuf, String> {
        let path = self.folder.join(name.replace('\\', "/"));
        match if path.exists() { Some(path.clone()) } else { match_ignoring_case(&path) } {
            // A device or a pipe may never end.
            Some(found) if found.is_file() => Ok(found),
            Some(found) => Err(format!("\"{name}\" is not a file (tried {})", found.display())),
            None => Err(format!("cannot find \"{name}\" (tried {})", path.display())),
        }
    }

    /// The file's bytes, expanded if it is gzipped. They become part of the scene's hash.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        let bytes = std::fs::read(path).map_err(|error| error.to_string());
        bytes.and_then(|bytes| self.take_in(bytes)).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
    }

    /// What `read` does to bytes that came from elsewhere.
    pub fn take_in(&self, bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        // A sum does not depend on the order in which threads finish.
        let hash = (u64::from(checksum.sum()) << 32 ^ bytes.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.hash.fetch_add(hash ^ hash >> 32, Relaxed);
        if bytes.starts_with(&[0x1f, 0x8b, 0x08]) { expand(&bytes) } else { Ok(bytes) }
    }

    /// Of everything read so far.
    pub fn hash(&self) -> u64 {
        self.hash.load(Relaxed)
    }
}

/// The finite numbers in a text file with `#` comments, such as a spectrum or a lens. An error does not name the file.
pub(crate) fn numbers(bytes: &[u8]) -> Result<Vec<f32>, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let mut numbers = Vec::new();
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        for word in line.split('#').next().unwrap_or("").split_whitespace() {
            let number = word.parse().ok().filter(|number: &f32| number.is_finite());
            numbers.push(number.ok_or_else(|| format!("\"{word:.40}\" on line {} is not a finite number", index + 1))?);
        }
    }
    Ok(numbers)
}

fn expand(packed: &[u8]) -> Result<Vec<u8>, String> {
    let most = (packed.len() as u64 * limits::GZIP_RATIO).max(limits::GZIP_FREE_BYTES);
    let mut bytes = Vec::new();
    let mut decoder = flate2::bufread::MultiGzDecoder::new(packed).take(most + 1);
    decoder.read_to_end(&mut bytes).map_err(|error| format!("its gzip data is damaged ({error})"))?;
    if bytes.len() as u64 > most {
        return Err(format!("it expands past the limit of {} times its size; unpack it first", limits::GZIP_RATIO));
    }
    Ok(bytes)
}

fn match_ignoring_case(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |folder, component| {
        let exact = folder.join(component);
        if exact.exists() || !matches!(component, Component::Normal(_)) {
            return Some(exact);
        }
        let wanted = component.as_os_str().to_string_lossy().to_lowercase();
        let names = Path::new(".").join(&folder).read_dir().ok()?.flatten().map(|entry| entry.file_name());
        let mut matches = names.filter(|name| name.to_string_lossy().to_lowercase() == wanted);
        matches.next().filter(|_| matches.next().is_none()).map(|name| folder.join(name))
    })
}

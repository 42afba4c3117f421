//! Finding and reading the files that a scene names. Errors are complete sentences that name the path.

use crate::{limits, text};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

/// Called from any thread with the number of files loaded, and the number known to be needed.
pub type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// Can be shared between threads.
#[derive(Default)]
pub(crate) struct Files {
    /// The top scene's folder, against which all paths resolve.
    folder: PathBuf,
    /// Each name that has been found. An edit must find it again without the disk, where the file may be gone.
    resolved: Mutex<HashMap<String, PathBuf>>,
    /// For each folder that was searched, its entries by their names in lower case; `None` where two share one.
    listings: Mutex<HashMap<PathBuf, HashMap<String, Option<OsString>>>>,
    record: Mutex<Record>,
    progress: Option<Progress>,
    /// The files that `in_parallel` has been given, and those that it has finished.
    expected: AtomicUsize,
    finished: AtomicUsize,
}

/// What has been read.
#[derive(Default)]
struct Record {
    /// Of each file's contents.
    hashes: BTreeMap<PathBuf, u64>,
    /// Over every time that a file or a text was taken in. A sum does not depend on the order in which threads finish.
    sum: u64,
}

/// No thread panics while it holds one of the loader's locks, and none leaves its data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The same on every machine and in every version, since checkpoints store what is made of it.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    let of_piece = |piece| {
        let mut checksum = flate2::Crc::new();
        checksum.update(piece);
        checksum
    };
    let mut checksum = flate2::Crc::new();
    bytes.par_chunks(1 << 22).map(of_piece).collect::<Vec<_>>().iter().for_each(|piece| checksum.combine(piece));
    scramble(u64::from(checksum.sum()) << 32 ^ bytes.len() as u64)
}

/// A hash of two, in order.
pub(crate) fn combine(first: u64, second: u64) -> u64 {
    scramble(scramble(scramble(first) ^ second))
}

fn scramble(bits: u64) -> u64 {
    let product = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

impl Files {
    pub fn new(folder: PathBuf, progress: Option<Progress>) -> Self {
        Self { folder, progress, ..Self::default() }
    }

    /// For another load, which will not read again what it has kept of the files that are not `changed`.
    pub fn renewed(&self, changed: &[PathBuf]) -> Self {
        let mut hashes = lock(&self.record).hashes.clone();
        hashes.retain(|path, _| !changed.contains(path));
        Self { record: Mutex::new(Record { hashes, sum: 0 }), ..Self::new(self.folder.clone(), None) }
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
    /// One that is not beside the scene may be in the current folder.
    pub fn resolve(&self, name: &str) -> Result<PathBuf, String> {
        if let Some(path) = self.path_of(name) {
            return Ok(path);
        }
        let relative = text::path(&name.replace('\\', "/"));
        let path = self.folder.join(&relative);
        let found = if path.exists() { Some(path.clone()) } else { self.match_ignoring_case(&path) };
        // As in pbrt.
        let found = found.or_else(|| relative.is_file().then_some(relative));
        let found = found.ok_or_else(|| format!("cannot find \"{name}\" (tried {})", path.display()))?;
        // A device or a pipe may never end.
        if !found.is_file() {
            return Err(format!("\"{name}\" is not a file (tried {})", found.display()));
        }
        lock(&self.resolved).insert(name.into(), found.clone());
        Ok(found)
    }

    fn match_ignoring_case(&self, path: &Path) -> Option<PathBuf> {
        let mut found = PathBuf::new();
        for component in path.components() {
            let exact = found.join(component);
            if exact.exists() || !matches!(component, Component::Normal(_)) {
                found = exact;
                continue;
            }
            let mut listings = lock(&self.listings);
            let listing = listings.entry(found.clone()).or_insert_with(|| list(&found));
            found.push(listing.get(&folded(component.as_os_str()))?.as_ref()?);
        }
        Some(found)
    }

    /// Ends a load or an edit: folders may have changed by the next one, and nobody waits for its progress.
    pub fn settle(&mut self) {
        self.listings = Mutex::default();
        self.progress = None;
    }

    /// The file's bytes, expanded if it is gzipped. They become part of the scene's hashes.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        let unreadable = |cause: String| format!("cannot read {}: {cause}", path.display());
        let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let contents = hash(&bytes);
        lock(&self.record).hashes.insert(path.into(), contents);
        self.count(contents);
        expand(bytes).map_err(unreadable)
    }

    /// What `read` does to bytes that came from elsewhere.
    pub fn take_in(&self, bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        self.count(hash(&bytes));
        expand(bytes)
    }

    /// Changes `hash` as reading a file once more would.
    pub fn count_again(&self, path: &Path) {
        let contents = lock(&self.record).hashes.get(path).copied();
        self.count(contents.unwrap_or(0));
    }

    fn count(&self, contents: u64) {
        let mut record = lock(&self.record);
        record.sum = record.sum.wrapping_add(contents);
    }

    /// Of the contents of everything read so far.
    pub fn hash(&self) -> u64 {
        lock(&self.record).sum
    }

    /// Of which name leads to which contents. It does not depend on the folder.
    pub fn hash_by_name(&self) -> u64 {
        let names: Vec<String> = lock(&self.resolved).keys().cloned().collect();
        names.iter().map(|name| self.hash_with_name(name)).fold(0, u64::wrapping_add)
    }

    /// Where a name has led, if it was ever resolved.
    pub fn path_of(&self, name: &str) -> Option<PathBuf> {
        lock(&self.resolved).get(name).cloned()
    }

    /// Of a name and, if it led to a file that was read, of that file's contents.
    pub fn hash_with_name(&self, name: &str) -> u64 {
        let contents = self.path_of(name).and_then(|path| lock(&self.record).hashes.get(&path).copied());
        combine(hash(name.as_bytes()), contents.unwrap_or(0))
    }

    pub fn paths_read(&self) -> Vec<PathBuf> {
        lock(&self.record).hashes.keys().cloned().collect()
    }
}

fn folded(name: &OsStr) -> String {
    text::decode(name.as_encoded_bytes()).to_lowercase()
}

fn list(folder: &Path) -> HashMap<String, Option<OsString>> {
    let mut listing = HashMap::new();
    for entry in Path::new(".").join(folder).read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        listing.entry(folded(&name)).and_modify(|only| *only = None).or_insert(Some(name));
    }
    listing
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

fn expand(packed: Vec<u8>) -> Result<Vec<u8>, String> {
    if !packed.starts_with(&[0x1f, 0x8b, 0x08]) {
        return Ok(packed);
    }
    let most = (packed.len() as u64 * limits::GZIP_RATIO).max(limits::GZIP_FREE_BYTES);
    let mut bytes = Vec::new();
    let mut decoder = flate2::bufread::MultiGzDecoder::new(packed.as_slice()).take(most + 1);
    decoder.read_to_end(&mut bytes).map_err(|error| format!("its gzip data is damaged ({error})"))?;
    if bytes.len() as u64 > most {
        return Err(format!("it expands past the limit of {} times its size; unpack it first", limits::GZIP_RATIO));
    }
    Ok(bytes)
}

#[test]
fn a_file_of_several_pieces_has_the_hash_of_one_checksum() {
    let bytes: Vec<u8> = (0..9_000_001u32).map(|index| (index % 251) as u8).collect();
    let mut whole = flate2::Crc::new();
    whole.update(&bytes);
    assert_eq!(hash(&bytes), scramble(u64::from(whole.sum()) << 32 ^ bytes.len() as u64));
}

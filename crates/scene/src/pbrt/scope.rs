//! What a parameter can name: textures, materials, spectra and files. A file is read once, however many name it.

use super::params::Params;
use crate::assets::measured::{self, Measurement};
use crate::assets::nanovdb;
use crate::assets::picture::{Doubts, Encoding, Picture, TextureImage};
use crate::assets::ptex::{self, Ptex, Sizes};
use crate::colour::{Dense, dense};
use crate::diagnostics::Result;
use crate::files::{self, Files, lock};
use crate::model::{Form, MaterialId, MeshFile, Model, SparseGrids, Spectrum, TextureId};
use crate::spelling::unknown;
use rayon::prelude::*;
use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use whitecap_shading::image::Wrap;

/// What decides a MIP map's contents.
pub(super) type MipMapSource = (PathBuf, Encoding, Wrap);

#[derive(Default)]
pub(crate) struct Scope {
    pub files: Files,
    /// Spectrum textures, then float textures, which have names of their own.
    pub(super) textures: [HashMap<String, TextureId>; 2],
    pub(super) materials: HashMap<String, MaterialId>,
    /// What was made of each file, or why nothing was.
    cache: Mutex<HashMap<(PathBuf, Purpose), Cached<dyn Any + Send + Sync>>>,
    /// The finest levels that every Ptex face goes without.
    dropped_ptex_levels: u8,
    /// Those of an earlier load, while the scene is read again.
    pub(super) meshes: HashMap<PathBuf, Arc<MeshFile>>,
}

type Cached<T> = Result<Arc<T>, String>;

/// What a file is read as.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Purpose {
    /// By its name and with no path, since it may be built in.
    Spectrum(String),
    Picture,
    /// The wrap is left out where it makes no difference.
    MipMap(Encoding, Option<Wrap>),
    NormalMap,
    Ptex,
    Measurement,
    Lens,
    /// The names of the density's and the temperature's.
    Grids([String; 2]),
}

fn warn_of_doubts(params: &Params, name: &'static str, doubts: Doubts) {
    if doubts.has_infinite_texels {
        params.warn(name, "the image has infinite texels, which are clamped to 65504");
    }
    if doubts.has_unknown_space {
        params.warn(name, "the image's chromaticities are of no known colour space, so sRGB is assumed");
    }
}

impl Scope {
    pub fn new(files: Files) -> Self {
        Self { files, ..Self::default() }
    }

    /// For reading the scene of this scope and `model` again. It keeps the large files that are not `changed`.
    pub fn renewed(&self, model: &Model, changed: &[PathBuf]) -> Self {
        let mut meshes = HashMap::new();
        for shape in model.shapes.iter() {
            if let Form::MeshFile(file) = &shape.form
                && !changed.contains(&file.path)
            {
                meshes.insert(file.path.clone(), file.clone());
            }
        }
        let mut cache = lock(&self.cache).clone();
        let is_kept = |purpose: &Purpose| !matches!(purpose, Purpose::Spectrum(_) | Purpose::Ptex | Purpose::Lens);
        cache.retain(|(path, purpose), _| is_kept(purpose) && !changed.contains(path));
        Self { meshes, cache: Mutex::new(cache), ..Self::new(self.files.renewed(changed)) }
    }

    /// Ends a load or an edit: frees the files that the model does not hold, and forgets failures, which may be mended.
    pub fn settle(&mut self) {
        self.files.settle();
        self.meshes.clear();
        lock(&self.cache).retain(|_, contents| contents.as_ref().is_ok_and(|contents| Arc::strong_count(contents) > 1));
    }

    fn cached<T: Any + Send + Sync>(&self, path: &Path, purpose: Purpose) -> Option<Cached<T>> {
        let contents = lock(&self.cache).get(&(path.into(), purpose))?.clone();
        Some(contents.map(|contents| contents.downcast().expect("each purpose has one type")))
    }

    fn keep<T: Any + Send + Sync>(&self, path: &Path, purpose: Purpose, contents: Result<T, String>) -> Cached<T> {
        let contents = contents.map(Arc::new);
        lock(&self.cache).insert((path.into(), purpose), contents.clone().map(|contents| contents as _));
        contents
    }

    fn read_once<T>(&self, path: &Path, purpose: Purpose, read: impl FnOnce() -> Result<T, String>) -> Cached<T>
    where
        T: Any + Send + Sync,
    {
        self.cached(path, purpose.clone()).unwrap_or_else(|| self.keep(path, purpose, read()))
    }

    /// The texture that the parameter `name` refers to, if it is one.
    pub(super) fn texture(&self, params: &Params, name: &'static str, is_float: bool) -> Result<Option<TextureId>> {
        const TYPES: [&str; 2] = ["spectrum texture", "float texture"];
        let Some(texture) = params.texture(name) else { return Ok(None) };
        let wanted = usize::from(is_float);
        let other = 1 - wanted;
        let cause = match self.textures[wanted].get(texture) {
            Some(&id) => return Ok(Some(id)),
            None if self.textures[other].contains_key(texture) => {
                format!("\"{texture}\" is a {}, but a {} is needed", TYPES[other], TYPES[wanted])
            }
            None => unknown(TYPES[wanted], texture, self.textures[wanted].keys().map(String::as_str)),
        };
        Err(params.error(name, cause))
    }

    pub(super) fn material(&self, name: &str) -> Result<MaterialId> {
        let missing = || unknown("material", name, self.materials.keys().map(String::as_str)).into();
        self.materials.get(name).copied().ok_or_else(missing)
    }

    /// The existing file that the string parameter `name` must name.
    pub(super) fn path(&self, params: &Params, name: &'static str) -> Result<PathBuf> {
        match params.string(name, "") {
            "" => Err(params.error(name, "a file name is needed")),
            given => self.files.resolve(given).map_err(|cause| params.error(name, cause)),
        }
    }

    /// A built-in spectrum, or else the one in the file of this name.
    pub(super) fn spectrum(&self, name: &str) -> Result<Spectrum, String> {
        let read = || dense::built_in(name).map_or_else(|| self.read_spectrum(name), Ok);
        Ok(Spectrum::Named(name.into(), self.read_once(Path::new(""), Purpose::Spectrum(name.into()), read)?))
    }

    fn read_spectrum(&self, name: &str) -> Result<Dense, String> {
        let missing = |cause| format!("{cause}, and as a name: {}", unknown("spectrum", name, dense::built_in_names()));
        let path = self.files.resolve(name).map_err(missing)?;
        let spectrum = files::numbers(&self.files.read(&path)?).and_then(|numbers| dense::from_pairs(&numbers));
        spectrum.map_err(|cause| format!("in {}: {cause}", path.display()))
    }

    /// The image of a light or an aperture.
    pub(super) fn picture(&self, params: &Params, name: &'static str) -> Result<Arc<Picture>> {
        let path = self.path(params, name)?;
        let read = || Picture::read(&self.files, &path, Encoding::Srgb);
        let picture = self.read_once(&path, Purpose::Picture, read).map_err(|cause| params.error(name, cause))?;
        warn_of_doubts(params, name, picture.doubts);
        Ok(picture)
    }

    /// Builds in parallel the MIP maps that `mip_map` will be asked for.
    pub(super) fn read_mip_maps(&self, sources: impl Iterator<Item = MipMapSource>) {
        let mut wraps: HashMap<(PathBuf, Encoding), HashSet<Wrap>> = HashMap::new();
        for (path, encoding, wrap) in sources.filter(|source| self.built_mip_map(source).is_none()) {
            wraps.entry((path, encoding)).or_default().insert(wrap);
        }
        self.files.in_parallel(Vec::from_iter(wraps), |((path, encoding), wraps)| self.build(&path, encoding, wraps));
    }

    fn build(&self, path: &Path, encoding: Encoding, wraps: HashSet<Wrap>) {
        let picture = Picture::read(&self.files, path, encoding);
        let wrap_matters = picture.as_ref().is_ok_and(Picture::needs_enlarging);
        for wrap in wraps.into_iter().take(if wrap_matters { usize::MAX } else { 1 }) {
            let pyramid = picture.as_ref().map_err(String::clone).and_then(|picture| picture.pyramid(wrap));
            _ = self.keep(
                path,
                Purpose::MipMap(encoding, wrap_matters.then_some(wrap)),
                pyramid.map(TextureImage::from),
            );
        }
    }

    fn built_mip_map(&self, (path, encoding, wrap): &MipMapSource) -> Option<Cached<TextureImage>> {
        [None, Some(*wrap)].into_iter().find_map(|wrap| self.cached(path, Purpose::MipMap(*encoding, wrap)))
    }

    pub(super) fn mip_map(&self, params: &Params, source: MipMapSource) -> Result<Arc<TextureImage>> {
        if self.built_mip_map(&source).is_none() {
            let (path, encoding, wrap) = &source;
            self.build(path, *encoding, HashSet::from([*wrap]));
        }
        let built = self.built_mip_map(&source).expect("it has been built");
        let image = built.map_err(|cause| params.error("filename", cause))?;
        warn_of_doubts(params, "filename", image.doubts);
        Ok(image)
    }

    /// Reads in parallel the images that `normal_map` will be asked for.
    pub(super) fn read_normal_maps<'a>(&self, names: impl Iterator<Item = &'a String>) {
        let paths: HashSet<PathBuf> = names.filter_map(|name| self.files.resolve(name).ok()).collect();
        paths.into_par_iter().for_each(|path| _ = self.read_normal_map(&path));
    }

    fn read_normal_map(&self, path: &Path) -> Cached<TextureImage> {
        self.read_once(path, Purpose::NormalMap, || Picture::read(&self.files, path, Encoding::Linear).map(Into::into))
    }

    pub(super) fn normal_map(&self, params: &Params) -> Result<Arc<TextureImage>> {
        let path = self.path(params, "normalmap")?;
        let image = self.read_normal_map(&path).map_err(|cause| params.error("normalmap", cause))?;
        warn_of_doubts(params, "normalmap", image.doubts);
        Ok(image)
    }

    /// Reads in parallel the files that `ptex` will be asked for, without as many of their finest levels as it takes to
    /// fit them in `budget` bytes. Returns a message if any are dropped.
    pub(super) fn read_ptex_files<'a>(&mut self, names: impl Iterator<Item = &'a str>, budget: u64) -> Option<String> {
        let paths: HashSet<PathBuf> = names.filter_map(|name| self.files.resolve(name).ok()).collect();
        // Each file is read twice, as all of them together may not fit in memory even while compressed.
        let sizes = paths.par_iter().map(|path| Sizes::of(&self.files.read(path).unwrap_or_default()));
        let sizes = sizes.reduce(Sizes::default, Sizes::plus);
        let dropped = sizes.levels_to_drop(budget);
        self.dropped_ptex_levels = dropped;
        self.files.in_parallel(Vec::from_iter(paths), |path| _ = self.read_ptex(&path));

        let [whole, kept] = [0, dropped].map(|levels| sizes.0[usize::from(levels)]);
        let [whole_mib, kept_mib, budget_mib] = [whole, kept, budget].map(|bytes| bytes.div_ceil(1 << 20));
        (kept < whole).then(|| {
            format!(
                "the Ptex files would take {whole_mib} MiB, past the budget of {budget_mib} MiB, so each face keeps 1/{} of \
                 its resolution and they take {kept_mib} MiB; Option \"integer ptexmemory\" sets the budget, in MiB",
                1 << dropped
            )
        })
    }

    fn read_ptex(&self, path: &Path) -> Cached<Ptex> {
        let explain = |cause| format!("cannot read {}: {cause}", path.display());
        let read = || ptex::read(&self.files.read(path)?, self.dropped_ptex_levels).map_err(explain);
        self.read_once(path, Purpose::Ptex, read)
    }

    pub(super) fn ptex(&self, params: &Params) -> Result<Arc<Ptex>> {
        self.read_ptex(&self.path(params, "filename")?).map_err(|cause| params.error("filename", cause))
    }

    pub(super) fn measurement(&self, params: &Params) -> Result<Arc<Measurement>> {
        let path = self.path(params, "filename")?;
        let explain = |cause| format!("{} is not a spectral BSDF: {cause}", path.display());
        let read = || measured::decode(&self.files.read(&path)?).map_err(explain);
        self.read_once(&path, Purpose::Measurement, read).map_err(|cause| params.error("filename", cause))
    }

    pub(super) fn lens(&self, params: &Params) -> Result<Arc<Vec<[f32; 4]>>> {
        let path = self.path(params, "lensfile")?;
        let read = || super::read::lens_surfaces(&files::numbers(&self.files.read(&path)?)?);
        self.read_once(&path, Purpose::Lens, read).map_err(|cause| params.error("lensfile", cause))
    }

    pub(super) fn sparse_grids(&self, params: &Params) -> Result<Arc<SparseGrids>> {
        let path = self.path(params, "filename")?;
        let names = [params.string("gridname", "density"), params.string("temperaturename", "temperature")];
        let purpose = Purpose::Grids(names.map(String::from));
        if let Some(grids) = self.cached(&path, purpose.clone()) {
            // Stored checkpoints hold a hash that counts such a file once for each medium.
            self.files.count_again(&path);
            return Ok(grids?);
        }
        let bytes = self.files.read(&path).map_err(|cause| params.error("filename", cause))?;
        let given = params.string("filename", "");
        let unreadable = |cause| params.error("filename", format!("cannot read \"{given}\": {cause}"));
        let file = nanovdb::File::open(&bytes).map_err(unreadable)?;
        let (density, temperature) = rayon::join(|| file.grid(names[0], 0.0), || file.grid(names[1], f32::MIN));
        let missing = || params.error("gridname", unknown("grid", names[0], file.names()));
        let grids = SparseGrids {
            density: density.map_err(unreadable)?.ok_or_else(missing)?,
            temperature: temperature.map_err(unreadable)?,
        };
        Ok(self.keep(&path, purpose, Ok(grids))?)
    }
}

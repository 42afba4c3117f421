//! A loaded scene: its model, and the flat scene that follows every change to it.

use crate::diagnostics::{Diagnostic, Diagnostics, LoadError, Severity};
use crate::files::{self, Files};
use crate::film::Output;
use crate::flatten::{Counts, Flattener, Spaces};
use crate::model::Model;
use crate::options::{LoadOptions, Overrides, Source};
use crate::pbrt::{self, Reading, Scope};
use crate::simplify;
use glam::DVec3;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::View;

/// A clone is cheap, and shares the tables until one of the two is changed.
#[derive(Clone)]
pub struct Loaded {
    /// After a change, it shares with the one before every table that the change left alone.
    pub flat: FlatScene,
    pub view: View,
    pub output: Output,
    pub spaces: Spaces,
    /// Notes, warnings and substitutions: those of the load, and those of the view as it is now.
    pub warnings: Vec<Diagnostic>,
    pub counts: Counts,
    /// Of the contents of every file that the load read. The options are not part of it.
    pub hash: u64,
    /// Like `hash`, but also of which file has which contents, and of the edits.
    pub fingerprint: u64,

    /// Without the overrides.
    pub(crate) model: Model,
    pub(crate) scope: Arc<Mutex<Scope>>,
    /// Of the text files, by their numbers in locations.
    pub(crate) file_names: Vec<String>,
    /// Where render space starts, unless an override takes the camera far from there.
    pub(crate) home: DVec3,
    /// Where the camera is, with the overrides.
    eye: DVec3,
    pub(crate) options: LoadOptions,
    pub(crate) flattener: Flattener,
    /// The messages among `warnings` that depend on the view.
    view_messages: Vec<String>,
}

// A change is made to copies, so a panic leaves the scene as it was.
impl UnwindSafe for Loaded {}
impl RefUnwindSafe for Loaded {}

/// Loads the scene that `sources` make up, in order.
pub fn load(sources: &[Source], options: &LoadOptions) -> Result<Loaded, LoadError> {
    let folder = match sources.first() {
        Some(Source::File(path)) => path.parent().map(PathBuf::from).unwrap_or_default(),
        Some(Source::Text { folder, .. }) => folder.clone(),
        _ => PathBuf::new(),
    };
    load_in(Scope::new(Files::new(folder, options.progress.clone())), sources, options)
}

fn load_in(scope: Scope, sources: &[Source], options: &LoadOptions) -> Result<Loaded, LoadError> {
    let mut diagnostics = Diagnostics::default();
    let Some(reading) = pbrt::read(sources, scope, &mut diagnostics) else {
        return Err(diagnostics.verdict(false).expect_err("only an error leaves nothing to flatten"));
    };
    let Reading { mut model, mut scope, sources_hash } = reading;
    model.displacement_edge_scale = options.displacement_edge_scale.unwrap_or(model.displacement_edge_scale);
    if options.force_diffuse || model.force_diffuse {
        simplify::force_diffuse(&mut model);
    }
    if options.disable_image_textures {
        simplify::disable_image_textures(&mut model);
    }
    let overridden = diagnostics.check(options.overrides.apply(&model)).unwrap_or_else(|| model.clone());
    let mut view_only = overridden.clone();
    view_only.discard_world();
    if options.discard_model {
        model.discard_world();
    }

    let home = overridden.camera.transform.middle();
    let mut flattener = Flattener::new(options);
    flattener.update_world(overridden, None, home, &mut diagnostics);
    if options.discard_model {
        flattener.discard_world();
    }
    let (view, spaces, view_messages) = update_view(&mut flattener, &view_only, &mut diagnostics);
    scope.settle();
    Ok(Loaded {
        flat: flattener.flat().clone(),
        view,
        output: model.film.value.output.clone(),
        spaces,
        file_names: diagnostics.file_names(),
        warnings: diagnostics.verdict(options.strict)?,
        counts: flattener.counts,
        hash: scope.files.hash(),
        fingerprint: files::combine(sources_hash, scope.files.hash_by_name()),
        model,
        scope: Arc::new(Mutex::new(scope)),
        home,
        eye: home,
        options: LoadOptions { progress: None, ..options.clone() },
        flattener,
        view_messages,
    })
}

/// Also returns the messages that the view adds to `diagnostics`.
fn update_view(flattener: &mut Flattener, model: &Model, diagnostics: &mut Diagnostics) -> (View, Spaces, Vec<String>) {
    let earlier = diagnostics.messages().len();
    let (view, spaces) = flattener.update_view(model, diagnostics);
    (view, spaces, diagnostics.messages().skip(earlier).map(String::from).collect())
}

impl Loaded {
    /// The scene as its `sources` have it now, without this one's edits. Of its meshes, images and grids, only those
    /// among `changed` are read again, which leaves the rest out of `hash`. Tables that come out the same are shared.
    pub fn reload(&self, sources: &[Source], changed: &[PathBuf]) -> Result<Self, LoadError> {
        let read_again = if self.options.reloadable { changed.to_vec() } else { self.paths_read() };
        let scope = files::lock(&self.scope).renewed(&self.model, &read_again);
        let mut loaded = load_in(scope, sources, &self.options)?;
        loaded.flattener.share_equal_tables(&self.flat);
        loaded.flat = loaded.flattener.flat().clone();
        Ok(loaded)
    }

    /// What is rendered differently than the scene asks.
    pub fn substitutions(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().filter(|warning| warning.severity == Severity::Substitution).map(|found| &*found.message)
    }

    /// The scene's own files too.
    pub fn paths_read(&self) -> Vec<PathBuf> {
        files::lock(&self.scope).files.paths_read()
    }

    /// The least and the greatest corner of all that can be seen, in the world and over all time.
    pub fn bounds(&self) -> Option<[[f64; 3]; 2]> {
        let bounds = self.flat.bounds;
        let in_world = |corner: glam::Vec3| (corner.as_dvec3() + self.flattener.origin).to_array();
        (!bounds.is_empty()).then(|| [bounds.min, bounds.max].map(in_world))
    }

    pub fn overrides(&self) -> &Overrides {
        &self.options.overrides
    }

    /// Replaces the overrides, and returns the new warnings. The same overrides always give the same scene: if they take
    /// the camera far away, render space goes with it, and comes back with the next ones.
    pub fn set_overrides(&mut self, overrides: &Overrides) -> Result<Vec<Diagnostic>, LoadError> {
        if overrides == self.overrides() {
            return Ok(Vec::new());
        }
        self.change(self.model.clone(), overrides.clone(), self.home, Diagnostics::default())
    }

    /// Flattens the scene again with the camera at the origin, where a load puts it. The picture is then that of a file
    /// with the same camera, to the bit.
    pub fn recentre(&mut self) -> Result<(), LoadError> {
        self.require_model()?;
        self.change(self.model.clone(), self.overrides().clone(), self.eye, Diagnostics::default()).map(drop)
    }

    pub(crate) fn require_model(&self) -> crate::diagnostics::Result<()> {
        if self.options.discard_model {
            Err("the scene was loaded to be rendered only, not listed or edited".into())
        } else {
            Ok(())
        }
    }

    /// Makes these the scene's, unless they have an error. Returns the warnings that the scene did not have.
    pub(crate) fn change(
        &mut self,
        model: Model,
        overrides: Overrides,
        home: DVec3,
        mut diagnostics: Diagnostics,
    ) -> Result<Vec<Diagnostic>, LoadError> {
        let overridden = overrides.apply(&model)?;
        let mut flattener = self.flattener.clone();
        let eye = overridden.camera.transform.middle();
        if !self.options.discard_model {
            let origin = if self.is_too_far(eye, home) { eye } else { home };
            flattener.update_world(overridden.clone(), Some(&self.model), origin, &mut diagnostics);
        }
        let (view, spaces, view_messages) = update_view(&mut flattener, &overridden, &mut diagnostics);
        let mut found = diagnostics.verdict(self.options.strict).map_err(LoadError::only_errors)?;

        self.warnings.retain(|old| view_messages.contains(&old.message) || !self.view_messages.contains(&old.message));
        found.retain(|new| self.warnings.iter().all(|old| old.message != new.message));
        self.warnings.extend(found.iter().filter(|new| view_messages.contains(&new.message)).cloned());
        self.view_messages = view_messages;
        self.flat = flattener.flat().clone();
        self.view = view;
        self.spaces = spaces;
        self.counts = flattener.counts;
        self.flattener = flattener;
        self.model = model;
        self.options.overrides = overrides;
        self.home = home;
        self.eye = eye;
        Ok(found)
    }

    /// Whether render space must move from `home` to `eye`. The answer for a camera that has not moved stays as it was,
    /// so that no other edit flattens the whole scene again.
    fn is_too_far(&self, eye: DVec3, home: DVec3) -> bool {
        if home == self.home && eye == self.eye {
            return self.flattener.origin != home;
        }
        self.flattener.is_too_far(eye, home)
    }
}

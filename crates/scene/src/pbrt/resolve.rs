//! From the collected directives to the model, once every name is known. The files are read here, on all cores.

use super::directives::{Pending, SceneText};
use super::names::Names;
use super::params::Params;
use super::{Scope, read};
use crate::assets::{Mesh, ply};
use crate::diagnostics::{Diagnostics, Location, Result, Severity};
use crate::limits;
use crate::model::{
    Alpha, Declared, Displacement, Form, Light, LightId, Material, MaterialId, Medium, MeshFile, Model,
};
use crate::model::{Part, Parts, Shape, Texture};
use std::path::PathBuf;
use std::sync::Arc;

pub(super) fn resolve(mut text: SceneText, mut scope: Scope, diagnostics: &mut Diagnostics) -> (Model, Scope) {
    scope.textures = std::mem::take(&mut text.texture_ids);
    scope.materials = text.materials.defined().map(|(name, number)| (name.into(), MaterialId(number))).collect();
    read_ptex_files(&text, &mut scope, diagnostics);
    let meshes = read_files(&text, &scope);
    let mut shapes = text.shapes;
    for ((index, params), mesh) in text.mesh_files.into_iter().zip(meshes) {
        if let Some(file) = params.conclude(mesh_file(&params, mesh, &scope), diagnostics) {
            shapes[index].form = Form::MeshFile(Arc::new(file));
        }
    }
    resolve_alphas(&mut shapes, text.alpha_textures, &scope, diagnostics);
    text.materials.report_undefined("material", diagnostics);
    text.media.report_undefined("medium", diagnostics);
    text.objects.report_undefined("object", diagnostics);

    let options = &text.options;
    let mut setting = |directive| text.settings.remove(directive).map(Pending::from);
    let mut reader = PartReader { scope: &scope, diagnostics };
    let model = Model {
        film: reader.read(setting("Film"), ["Film", "rgb"], read::film),
        camera: reader.read(text.camera, ["Camera", "perspective"], |params| read::camera(params, &scope)),
        camera_medium: text.camera_medium,
        filter: reader.read(setting("PixelFilter"), ["PixelFilter", "gaussian"], read::filter),
        sampler: reader.read(setting("Sampler"), ["Sampler", "zsobol"], |params| read::sampler(params, options)),
        integrator: reader.read(setting("Integrator"), ["Integrator", "volpath"], |p| read::integrator(p, options)),
        version: Default::default(),
        force_diffuse: options.force_diffuse,
        times: text.times.unwrap_or([0.0, 1.0]),
        displacement_edge_scale: options.displacement_edge_scale.unwrap_or(1.0),
        textures: Arc::new(text.textures.into_iter().map(|texture| reader.texture(texture)).collect()),
        materials: Arc::new(text.materials.into_definitions().map(|material| reader.material(material)).collect()),
        media: Arc::new(text.media.into_definitions().map(|medium| reader.medium(medium)).collect()),
        lights: reader.lights(text.lights, &mut shapes),
        light_media: text.light_media.into(),
        objects: Arc::new(text.objects.into_names().collect()),
        shapes: Arc::new(shapes),
        instances: Arc::new(text.instances),
    };
    (model, scope)
}

fn read_ptex_files(text: &SceneText, scope: &mut Scope, diagnostics: &mut Diagnostics) {
    let textures = text.textures.iter().map(|(texture, _)| &texture.params).filter(|params| params.kind == "ptex");
    let budget = u64::from(text.options.ptex_mebibytes.unwrap_or(limits::PTEX_MEBIBYTES)) << 20;
    if let Some(message) = scope.read_ptex_files(textures.map(|params| params.string("filename", "")), budget) {
        diagnostics.add(Severity::Substitution, message.into());
    }
}

type MeshResult = Result<(PathBuf, Mesh), String>;

/// Returns each mesh file's mesh. Textures' images wait in `scope`, as do their errors.
fn read_files(text: &SceneText, scope: &Scope) -> Vec<MeshResult> {
    let names: Vec<&str> = text.mesh_files.iter().map(|(_, params)| params.string("filename", "")).collect();
    let mut meshes = Vec::new();
    rayon::in_place_scope(|threads| {
        threads.spawn(|_| meshes = scope.files.in_parallel(names, |name| read_mesh(scope, name)));
        let imagemaps = text.textures.iter().map(|(texture, _)| &texture.params).filter(|p| p.kind == "imagemap");
        scope.read_mip_maps(imagemaps.filter_map(|params| read::mip_map_source(params, scope).ok()));
    });
    let normal_maps = text.materials.definitions().filter_map(|material| material.params.peek("normalmap"));
    scope.read_normal_maps(normal_maps.filter_map(|param| param.strings().first()));
    meshes
}

fn read_mesh(scope: &Scope, name: &str) -> MeshResult {
    if name.is_empty() {
        return Err("a file name is needed".into());
    }
    let path = scope.files.resolve(name)?;
    if let Some(earlier) = scope.meshes.get(&path) {
        return Ok((path, earlier.mesh.clone()));
    }
    let mesh = ply::read(&scope.files.read(&path)?).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok((path, mesh))
}

fn mesh_file(params: &Params, mesh: MeshResult, scope: &Scope) -> Result<MeshFile> {
    params.ignore(&["edgelength"]);
    let height = scope.texture(params, "displacement", true);
    let (path, mesh) = mesh.map_err(|cause| params.error("filename", cause))?;
    let displacement = height?.map(|height| {
        let edge_length = params.float("edgelength", 1.0);
        Displacement { height, edge_length, declaration: params.declaration() }
    });
    Ok(MeshFile { name: params.string("filename", "").into(), path, mesh, displacement })
}

fn resolve_alphas(shapes: &mut [Shape], users: Names<Params>, scope: &Scope, diagnostics: &mut Diagnostics) {
    let mut alphas = Vec::new();
    for params in users.definitions() {
        let texture = params.conclude(scope.texture(params, "alpha", true), diagnostics).flatten();
        alphas.push(texture.map_or(Alpha::default(), Alpha::Texture));
    }
    for shape in shapes {
        if let Alpha::Texture(number) = shape.attributes.alpha {
            shape.attributes.alpha = alphas[number.index()];
        }
    }
}

struct PartReader<'a> {
    scope: &'a Scope,
    diagnostics: &'a mut Diagnostics,
}

impl PartReader<'_> {
    /// A directive that is absent, or has an error, is the default `[directive, kind]` without parameters.
    fn read<T>(
        &mut self,
        pending: Option<Pending>,
        [directive, kind]: [&'static str; 2],
        read: impl Fn(&Params) -> Result<T>,
    ) -> Part<T> {
        let default = || Params::new(directive, kind, Location::default());
        let Pending { name, params, transform } = pending.unwrap_or_else(|| default().into());
        let value = params.conclude(read(&params), self.diagnostics);
        let value = value.unwrap_or_else(|| read(&default()).expect("a default is valid"));
        Arc::new(Declared { name, transform, declaration: params.declaration(), value })
    }

    fn texture(&mut self, (pending, is_float): (Pending, bool)) -> Part<Texture> {
        let scope = self.scope;
        self.read(Some(pending), ["Texture", "constant"], |params| read::texture(params, scope, is_float))
    }

    fn material(&mut self, pending: Option<Pending>) -> Part<Material> {
        let scope = self.scope;
        self.read(pending, ["Material", "diffuse"], |params| read::material(params, scope))
    }

    fn medium(&mut self, definition: Option<(Pending, bool)>) -> Part<Medium> {
        let scope = self.scope;
        let (pending, precedes_camera) = definition.unzip();
        let read = |params: &Params| read::medium(params, scope, precedes_camera == Some(true));
        self.read(pending, ["MakeNamedMedium", "homogeneous"], read)
    }

    /// Leaves out the area lights that no shape has.
    fn lights(&mut self, pending: Vec<Pending>, shapes: &mut [Shape]) -> Parts<Light> {
        let scope = self.scope;
        let mut has_shapes = vec![false; pending.len()];
        for light in shapes.iter().filter_map(|shape| shape.attributes.area_light) {
            has_shapes[light.index()] = true;
        }
        let mut lights = Vec::new();
        let mut ids = Vec::new();
        for (light, has_shapes) in pending.into_iter().zip(has_shapes) {
            ids.push(LightId(lights.len() as u32));
            let default = match light.params.directive {
                "LightSource" => ["LightSource", "point"],
                _ if has_shapes => ["AreaLightSource", "diffuse"],
                _ => continue,
            };
            lights.push(self.read(Some(light), default, |params| read::light(params, scope)));
        }
        for light in shapes.iter_mut().filter_map(|shape| shape.attributes.area_light.as_mut()) {
            *light = ids[light.index()];
        }
        Arc::new(lights)
    }
}

//! Writes a loaded scene, as it is now, as a pbrt-v4 file.

use crate::assets::picture::Picture;
use crate::assets::{Mesh, ply};
use crate::colour::ColourSpace;
use crate::files::{self, Files};
use crate::flatten::RgbImage;
use crate::loaded::Loaded;
use crate::model::{Exposure, Form, MeshFile, Model, ObjectId, Shape, Value};
use crate::{pbrt, text};
use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use whitecap_film::Image;

pub struct Saved {
    pub text: Vec<u8>,
    /// What pbrt-v4 cannot say.
    pub warnings: Vec<String>,
}

impl Loaded {
    /// Which version of pbrt the text was taken for, and why.
    pub fn version(&self) -> String {
        let version = self.model.version;
        format!("pbrt-v{}, because {}", if version.is_v3 { 3 } else { 4 }, version.evidence)
    }

    /// The scene without its overrides, as the text of a file in `folder`. It names the same images and meshes. Those
    /// that have to be new are written there, never over another: panoramas in the equal-area mapping, and with
    /// `to_ply` the large triangle meshes.
    pub fn to_pbrt(&self, folder: &Path, to_ply: bool) -> io::Result<Saved> {
        self.require_model().map_err(|error| io::Error::other(error.message))?;
        let scope = files::lock(&self.scope);
        let mut folder = Folder { path: folder.join(".").canonicalize()?, files: &scope.files, written: 0 };
        let mut model = self.model.clone();
        show_what_is_seen(&mut model);
        self.spell_out_exposure(&mut model);
        let warnings = drop_tints(&mut model);
        convert_panoramas(&mut model, &mut folder)?;
        if to_ply {
            move_meshes_to_files(&mut model, &mut folder)?;
        }
        Ok(Saved { text: text::encode(&pbrt::print(&model, &|name| folder.locate(name))), warnings })
    }

    fn spell_out_exposure(&self, model: &mut Model) {
        if model.film.value.exposure == Exposure::Unit {
            let iso = (100.0 * self.view.film.exposure / model.camera.value.exposure_time()).min(f32::MAX);
            Arc::make_mut(&mut model.film).declaration.set("iso", Value::Float(iso));
        }
    }
}

/// Where the text is going.
struct Folder<'a> {
    path: PathBuf,
    files: &'a Files,
    written: usize,
}

impl Folder<'_> {
    /// A file in the folder is named from there, and any other from the root.
    fn locate(&self, name: &str) -> String {
        let Some(path) = self.files.path_of(name) else { return name.into() };
        let parent = path.parent().and_then(|parent| parent.join(".").canonicalize().ok());
        let path = parent.zip(path.file_name()).map_or(path.clone(), |(parent, name)| parent.join(name));
        text::decode(path.strip_prefix(&self.path).unwrap_or(&path).as_os_str().as_encoded_bytes())
    }

    /// Returns the new file's name.
    fn add(&mut self, stem: &str, extension: &str, bytes: &[u8]) -> io::Result<String> {
        loop {
            self.written += 1;
            let name = format!("{stem}_{:05}.{extension}", self.written);
            let path = self.path.join(&name);
            if self.files.path_of(&name).is_none() && !path.exists() {
                let outcome = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(bytes));
                outcome.map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))?;
                return Ok(name);
            }
        }
    }
}

/// Leaves out what is hidden, and gives an instance with a material of its own an object of its own.
fn show_what_is_seen(model: &mut Model) {
    let shapes = Arc::make_mut(&mut model.shapes);
    let instances = Arc::make_mut(&mut model.instances);
    let objects = Arc::make_mut(&mut model.objects);
    shapes.retain(|shape| shape.visible);
    instances.retain(|instance| instance.visible);
    let mut copies = HashMap::new();
    for instance in instances {
        let Some(material) = instance.material.take() else { continue };
        let original = instance.object;
        instance.object = *copies.entry((original, material)).or_insert_with(|| {
            let copy = ObjectId(objects.len() as u32);
            objects.push(objects[original.index()].clone());
            let own: Vec<Shape> = shapes.iter().filter(|shape| shape.object == Some(original)).cloned().collect();
            for mut shape in own {
                shape.object = Some(copy);
                shape.attributes.material = material;
                shapes.push(shape);
            }
            copy
        });
    }
}

fn drop_tints(model: &mut Model) -> Vec<String> {
    let mut warnings = Vec::new();
    for texture in Arc::make_mut(&mut model.textures).iter_mut().filter(|texture| texture.declaration.has("tint")) {
        Arc::make_mut(texture).declaration.set("tint", Value::Default);
        let line = texture.declaration.location.line;
        warnings.push(format!("pbrt-v4 multiplies a texture by a number only, so a factor on line {line} is grey"));
    }
    warnings
}

fn convert_panoramas(model: &mut Model, folder: &mut Folder) -> io::Result<()> {
    let mut converted: HashMap<*const Picture, String> = HashMap::new();
    for light in Arc::make_mut(&mut model.lights).iter_mut().filter(|light| light.value.is_latitude_longitude) {
        let Some(image) = light.value.panorama() else { continue };
        let name = match converted.entry(Arc::as_ptr(image)) {
            Entry::Occupied(earlier) => earlier.into_mut(),
            Entry::Vacant(new) => new.insert(add_panorama(image, light.value.is_exr, folder)?),
        };
        Arc::make_mut(light).declaration.set("filename", Value::String(name.clone()));
    }
    Ok(())
}

/// An EXR stays one, since both its colour space and its `illuminance` depend on that.
fn add_panorama(latitude_longitude: &Picture, is_exr: bool, folder: &mut Folder) -> io::Result<String> {
    let square = RgbImage::panorama(latitude_longitude, true);
    let mut image = Image::from_colours(square.size, &square.texels);
    image.header.chromaticities = (square.space != ColourSpace::Srgb).then(|| square.space.chromaticities());
    let name = folder.add("panorama", if is_exr || square.space != ColourSpace::Srgb { "exr" } else { "pfm" }, &[])?;
    whitecap_film::file::write(&folder.path.join(&name), &image).map_err(io::Error::other)?;
    Ok(name)
}

/// As in pbrt, small meshes stay in the text, and so do those with tangents.
fn move_meshes_to_files(model: &mut Model, folder: &mut Folder) -> io::Result<()> {
    const FEWEST_INDICES: usize = 500;
    for shape in Arc::make_mut(&mut model.shapes) {
        if let Form::Mesh(mesh) = &shape.form
            && 3 * mesh.triangles.len() >= FEWEST_INDICES
            && mesh.tangents.is_empty()
        {
            let name = folder.add("mesh", "ply", &ply::write(mesh))?;
            let file = MeshFile { path: folder.path.join(&name), name, mesh: Mesh::default(), displacement: None };
            shape.form = Form::MeshFile(Arc::new(file));
        }
    }
    Ok(())
}

//! pbrt's grammar: reads directives and hands them to `Directives`. After a mistake it goes on at the next one.

mod tokens;
pub(super) mod transforms;
mod values;

use super::directives::{Block, Directives};
use super::params::{Param, Params};
use crate::diagnostics::{Location, Result};
use crate::files;
use crate::limits;
use crate::options::Source;
use crate::spelling::unknown;
use glam::DMat4;
use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::rc::Rc;
use tokens::{Cursor, Tokens};
use transforms::{affine, look_at, rotation};

/// Which side of `WorldBegin` a directive belongs on.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    After,
    Either,
}

/// The commonest come first.
const DIRECTIVES: [(&str, Side); 41] = [
    ("Shape", Side::After),
    ("AttributeBegin", Side::Either),
    ("AttributeEnd", Side::Either),
    ("ObjectInstance", Side::After),
    ("Translate", Side::Either),
    ("Rotate", Side::Either),
    ("Scale", Side::Either),
    ("Transform", Side::Either),
    ("ConcatTransform", Side::Either),
    ("Identity", Side::Either),
    ("LookAt", Side::Either),
    ("CoordinateSystem", Side::Either),
    ("CoordSysTransform", Side::Either),
    ("ActiveTransform", Side::Either),
    ("TransformTimes", Side::Before),
    ("TransformBegin", Side::Either),
    ("TransformEnd", Side::Either),
    ("ReverseOrientation", Side::After),
    ("ObjectBegin", Side::After),
    ("ObjectEnd", Side::After),
    ("Attribute", Side::Either),
    ("ColorSpace", Side::Either),
    ("Option", Side::Either),
    ("Include", Side::Either),
    ("Import", Side::After),
    ("Camera", Side::Before),
    ("Film", Side::Before),
    ("PixelFilter", Side::Before),
    ("Sampler", Side::Before),
    ("Integrator", Side::Before),
    ("Accelerator", Side::Before),
    ("WorldBegin", Side::Before),
    ("WorldEnd", Side::After),
    ("Texture", Side::After),
    ("Material", Side::After),
    ("MakeNamedMaterial", Side::After),
    ("NamedMaterial", Side::After),
    ("LightSource", Side::After),
    ("AreaLightSource", Side::After),
    ("MakeNamedMedium", Side::Either),
    ("MediumInterface", Side::Either),
];

fn directive_named(word: &str) -> Option<(&'static str, Side)> {
    DIRECTIVES.iter().find(|directive| directive.0 == word).copied()
}

pub(super) struct Parser<'a, 'd> {
    scene: &'a mut Directives<'d>,
    /// A file is read once, however often and by whatever name it is included.
    by_name: HashMap<String, Result<Cursor, String>>,
    by_path: HashMap<PathBuf, Cursor>,
    /// The files around the one that is being imported.
    importers: Vec<u32>,
    inclusions: usize,
}

impl<'a, 'd> Parser<'a, 'd> {
    pub fn new(scene: &'a mut Directives<'d>) -> Self {
        Self { scene, by_name: HashMap::new(), by_path: HashMap::new(), importers: Vec::new(), inclusions: 0 }
    }

    /// The hash of its text, if the source could be read.
    pub fn parse_source(&mut self, source: &Source) -> Option<u64> {
        let start = match source {
            Source::File(path) => self.open(path.clone()),
            Source::Text { name, text, .. } => self.take_in(name, text.clone().into()),
            Source::Stdin => self.read_stdin().map_err(|cause| format!("cannot read stdin: {cause}")),
        };
        let start = self.scene.diagnostics.check(start.map_err(Into::into))?;
        let hash = files::hash(start.text.as_bytes());
        self.parse(start);
        Some(hash)
    }

    fn read_stdin(&mut self) -> Result<Cursor, String> {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        self.take_in("<stdin>", bytes)
    }

    fn take_in(&mut self, name: &str, bytes: Vec<u8>) -> Result<Cursor, String> {
        let bytes = self.scene.files.take_in(bytes)?;
        Ok(self.add(name, &bytes))
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> Cursor {
        let text = Rc::new(crate::text::decode(bytes));
        let file = self.scene.diagnostics.add_file(name.into(), text.clone());
        Cursor { text, at: Location { file, offset: 0, line: 1 } }
    }

    fn open(&mut self, path: PathBuf) -> Result<Cursor, String> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        if !self.by_path.contains_key(&identity) {
            let bytes = self.scene.files.read(&path)?;
            let start = self.add(&path.display().to_string(), &bytes);
            self.by_path.insert(identity.clone(), start);
        }
        Ok(self.by_path[&identity].clone())
    }

    fn parse(&mut self, start: Cursor) {
        let mut tokens = Tokens::new(start);
        while tokens.peek().is_some() && self.inclusions <= limits::INCLUSIONS {
            let location = tokens.location();
            if let Err(error) = self.directive(&mut tokens, location) {
                self.scene.diagnostics.report(error.or_at(location));
                while tokens.peek().is_some() && directive_named(tokens.word()).is_none() {
                    tokens.skip();
                }
            }
        }
    }

    fn directive(&mut self, tokens: &mut Tokens, location: Location) -> Result<()> {
        let directive = next_directive(tokens, self.scene.in_world)?;
        let scene = &mut *self.scene;
        match directive {
            "Translate" => scene.state.concatenate(DMat4::from_translation(tokens.numbers()?.into()))?,
            "Scale" => scene.state.concatenate(DMat4::from_scale(tokens.numbers()?.into()))?,
            "Rotate" => scene.state.concatenate(rotation(tokens.numbers()?)?)?,
            "LookAt" => scene.state.concatenate(look_at(tokens.numbers()?)?)?,
            "ConcatTransform" => scene.state.concatenate(affine(tokens.numbers()?)?)?,
            "Transform" => scene.state.replace(affine(tokens.numbers()?)?),
            "Identity" => scene.state.replace(DMat4::IDENTITY),
            "ActiveTransform" => scene.state.active = active_keys(tokens)?,
            "TransformTimes" => scene.set_times(tokens.numbers()?)?,
            "CoordinateSystem" => scene.name_coordinate_system(&tokens.string()?),
            "CoordSysTransform" => scene.use_coordinate_system(&tokens.string()?, location),
            "ReverseOrientation" => scene.state.reversed ^= true,
            "ColorSpace" => scene.state.set_colour_space(&tokens.string()?)?,
            "TransformBegin" if scene.is_v3() => scene.begin(Block::Transform, location),
            "TransformEnd" if scene.is_v3() => scene.end(Block::Transform, location)?,
            "AttributeBegin" | "TransformBegin" => scene.begin(Block::Attributes, location),
            "AttributeEnd" | "TransformEnd" => scene.end(Block::Attributes, location)?,
            "ObjectBegin" => scene.begin_object(&tokens.string()?, location)?,
            "ObjectEnd" => scene.end(Block::Object, location)?,
            "ObjectInstance" => scene.add_instance(&tokens.string()?, location)?,
            "WorldBegin" => scene.begin_world(tokens.ends_with("WorldEnd"), location),
            "WorldEnd" => scene.end_world(location),
            "NamedMaterial" => scene.use_named_material(&tokens.string()?, location),
            "MediumInterface" => {
                let inside = tokens.string()?.into_owned();
                let outside = if tokens.peek() == Some(b'"') { tokens.string()?.into_owned() } else { inside.clone() };
                scene.set_media(&inside, &outside, location);
            }
            "Option" => option(scene, tokens, location)?,
            "Include" => {
                let start = self.included_file(tokens)?;
                tokens.include(start);
            }
            "Import" => self.import(tokens, location)?,
            "Texture" => texture(scene, tokens, location)?,
            _ => scene.add(with_parameters(directive, tokens, location)?)?,
        }
        Ok(())
    }

    /// Nothing after the file's name is looked at, so the file that holds the directive is still open.
    fn included_file(&mut self, tokens: &mut Tokens) -> Result<Cursor> {
        let name = tokens.string()?.into_owned();
        if !self.by_name.contains_key(&name) {
            let start = self.scene.files.resolve(&name).and_then(|path| self.open(path));
            self.by_name.insert(name.clone(), start);
        }
        let start = self.by_name[&name].clone()?;
        let open: Vec<u32> = self.importers.iter().copied().chain(tokens.open_files()).collect();
        self.inclusions += 1;
        if open.contains(&start.at.file) {
            Err(format!("\"{name}\" includes itself, in a cycle").into())
        } else if open.len() > limits::INCLUDE_DEPTH {
            Err(format!("files include one another past the limit of {} levels", limits::INCLUDE_DEPTH).into())
        } else if self.inclusions > limits::INCLUSIONS {
            Err(format!("files are included past the limit of {} times", limits::INCLUSIONS).into())
        } else {
            Ok(start)
        }
    }

    fn import(&mut self, tokens: &mut Tokens, location: Location) -> Result<()> {
        let start = self.included_file(tokens)?;
        let depth = self.importers.len();
        self.importers.extend(tokens.open_files());
        self.scene.begin(Block::Import, location);
        self.parse(start);
        self.importers.truncate(depth);
        self.scene.end_import(location)
    }
}

/// Takes a directive's word, which must be on its side of `WorldBegin`.
fn next_directive(tokens: &mut Tokens, in_world: bool) -> Result<&'static str> {
    let word = tokens.word();
    let Some((directive, side)) = directive_named(word) else {
        if (1..40).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return Err(unknown("directive", word, DIRECTIVES.map(|directive| directive.0)).into());
        }
        return Err(tokens.expected("a directive"));
    };
    tokens.skip();
    match (side, in_world) {
        (Side::Before, true) => Err(format!("{directive} cannot come after WorldBegin").into()),
        (Side::After, false) => Err(format!("{directive} must come after WorldBegin").into()),
        _ => Ok(directive),
    }
}

fn active_keys(tokens: &mut Tokens) -> Result<[bool; 2]> {
    let active = match tokens.word() {
        "All" => [true, true],
        "StartTime" => [true, false],
        "EndTime" => [false, true],
        _ => return Err(tokens.expected("All, StartTime or EndTime")),
    };
    tokens.skip();
    Ok(active)
}

fn texture(scene: &mut Directives, tokens: &mut Tokens, location: Location) -> Result<()> {
    let name = tokens.string()?.into_owned();
    let is_float = match &*tokens.string()? {
        "float" => true,
        "spectrum" | "color" => false,
        other => return Err(unknown("texture type", other, ["float", "spectrum"]).into()),
    };
    scene.add_texture(&name, is_float, with_parameters("Texture", tokens, location)?);
    Ok(())
}

/// The quoted word and the parameter list that most directives take.
fn with_parameters(directive: &'static str, tokens: &mut Tokens, location: Location) -> Result<Params> {
    let mut params = Params::new(directive, &tokens.string()?, location);
    params.list = tokens.parameters()?;
    Ok(params)
}

/// pbrt's manual puts a type before the option's name, and its parser does not. Both are taken.
fn option(scene: &mut Directives, tokens: &mut Tokens, location: Location) -> Result<()> {
    let name = tokens.string()?.split_whitespace().last().unwrap_or("").replace(['-', '_'], "").to_lowercase();
    let bracketed = tokens.take(b'[');
    let options = &mut scene.text.options;
    match &*name {
        "disablepixeljitter" => options.disable_pixel_jitter |= tokens.bool()?,
        "disablewavelengthjitter" => options.disable_wavelength_jitter |= tokens.bool()?,
        "disabletexturefiltering" => options.disable_texture_filtering |= tokens.bool()?,
        "displacementedgescale" => _ = options.displacement_edge_scale.get_or_insert(tokens.number()?),
        "ptexmemory" => {
            let mebibytes = u32::try_from(tokens.integer()?).map_err(|_| "the budget for Ptex cannot be negative")?;
            options.ptex_mebibytes.get_or_insert(mebibytes);
        }
        "seed" => options.seed = tokens.integer()?,
        // These two choose how pbrt works, not what it draws.
        "rendercoordsys" => _ = tokens.string()?,
        "wavefront" => _ = tokens.bool()?,
        "forcediffuse" => options.force_diffuse |= tokens.bool()?,
        "pixelstats" => {
            if tokens.bool()? {
                scene.warn(location, format!("Option \"{name}\" is not supported, and has no effect"));
            }
        }
        "msereferenceimage" | "msereferenceout" => {
            tokens.string()?;
            scene.warn(location, format!("Option \"{name}\" has no effect; give it on the command line"));
        }
        _ => return Err(format!("unknown option \"{name}\"").into()),
    }
    if bracketed && !tokens.take(b']') { Err(tokens.expected("`]`")) } else { Ok(()) }
}

/// A text that is only a parameter list.
pub(super) fn parameters(text: &str) -> Result<Vec<Param>> {
    let mut tokens = Tokens::new(Cursor { text: Rc::new(text.into()), at: Location::default() });
    let list = tokens.parameters()?;
    if tokens.peek().is_some() { Err(tokens.expected("a parameter, like \"float radius\" 2")) } else { Ok(list) }
}

/// The parameters of one directive that is written out in `text`.
#[cfg(test)]
pub(crate) fn params_of(text: &str) -> Params {
    let mut tokens = Tokens::new(Cursor { text: Rc::new(text.into()), at: Location::default() });
    let (directive, _) = directive_named(tokens.word()).expect("a directive");
    tokens.skip();
    with_parameters(directive, &mut tokens, Location::default()).expect("valid syntax")
}

//! The `Texture` directive, and parameters that may be textures.
//!
//! Directives become a graph of nodes. A node is compiled into the scene when a slot first asks for it, because what
//! its colours mean depends on the slot.

mod compile;
mod directive;
mod imagemap;
mod node;
#[cfg(test)]
mod tests;

use crate::colour::{self, Role};
use crate::spelling::unknown;
use crate::{Loader, Params, Result, limits};
use glam::DMat4;
use node::Node;
use std::collections::HashMap;
use std::rc::Rc;
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::texture::{FloatSlot, SpectrumSlot};

#[derive(Default)]
pub(crate) struct State {
    /// By whether it is a float texture, and its name.
    named: HashMap<(bool, String), Named>,
    /// The textures that are being created, outermost first.
    open: Vec<String>,
    images: imagemap::Images,
    float_slots: HashMap<String, FloatSlot>,
    spectrum_slots: HashMap<(String, Role), SpectrumSlot>,
}

/// Float and spectrum textures have separate names, and no name is defined twice.
#[derive(Clone)]
pub(crate) struct Definition {
    pub name: String,
    pub is_float: bool,
    pub params: Params,
    pub render_from_texture: DMat4,
}

/// A texture may read one that is defined after it.
#[derive(Clone)]
enum Named {
    Defined(Rc<Definition>),
    Open,
    Created(Result<Rc<Node>>),
}

/// Takes all of the scene's textures, in file order, before any slot is asked for. Each is closed with
/// `Loader::conclude`.
pub(crate) fn define(loader: &mut Loader, definitions: Vec<Definition>) {
    loader.textures.images = imagemap::Images::read(loader, &definitions);
    let definitions: Vec<_> = definitions.into_iter().map(Rc::new).collect();
    let key = |definition: &Definition| (definition.is_float, definition.name.clone());
    loader.textures.named = definitions.iter().map(|each| (key(each), Named::Defined(each.clone()))).collect();
    for definition in definitions {
        // Its errors are reported as it is created.
        let _ = referenced(loader, &definition.params, "", definition.is_float, &definition.name);
    }
}

/// The texture that the parameter `name` refers to.
fn referenced(loader: &mut Loader, params: &Params, name: &str, is_float: bool, texture: &str) -> Result<Rc<Node>> {
    let (State { named, open, .. }, key) = (&mut loader.textures, (is_float, texture.to_owned()));
    let [wanted, other] =
        if is_float { ["float texture", "spectrum texture"] } else { ["spectrum texture", "float texture"] };
    let definition = match named.get(&key).cloned() {
        Some(Named::Created(created)) => return created,
        Some(Named::Defined(definition)) if open.len() < limits::TEXTURE_DEPTH => Ok(definition),
        Some(Named::Defined(_)) => Err(node::too_deep()),
        Some(Named::Open) => Err(format!("the texture reads itself, in a cycle: {} -> {texture}", open.join(" -> "))),
        None if named.contains_key(&(!is_float, texture.into())) => {
            Err(format!("\"{texture}\" is a {other}, but a {wanted} is needed"))
        }
        None => Err(unknown(wanted, texture, named.keys().filter(|key| key.0 == is_float).map(|key| &*key.1))),
    };
    let definition = definition.map_err(|cause| params.error(name, cause))?;
    named.insert(key.clone(), Named::Open);
    open.push(texture.into());
    let created = directive::create(loader, &definition).map_err(|error| definition.params.placed(error));
    loader.textures.open.pop();
    loader.conclude(&definition.params, created.clone());
    loader.textures.named.insert(key, Named::Created(created.clone()));
    created
}

pub(crate) fn float_slot(loader: &mut Loader, params: &Params, name: &str, default: f32) -> Result<FloatSlot> {
    let value = params.float(name, default);
    let Some(texture) = params.texture(name) else { return Ok(FloatSlot::constant(value)) };
    if let Some(&slot) = loader.textures.float_slots.get(texture) {
        return Ok(slot);
    }
    let node = referenced(loader, params, name, true, texture)?;
    let slot = compile::float_slot(loader, &node)?;
    loader.textures.float_slots.insert(texture.into(), slot);
    Ok(slot)
}

pub(crate) fn spectrum_slot(
    loader: &mut Loader,
    params: &Params,
    name: &str,
    role: Role,
    default: SpectralCurve,
) -> Result<SpectrumSlot> {
    let curve = colour::spectrum(loader, params, name, role)?;
    let Some(texture) = params.texture(name) else { return Ok(SpectrumSlot::constant(curve.unwrap_or(default))) };
    let key = (texture.to_owned(), role);
    if let Some(&slot) = loader.textures.spectrum_slots.get(&key) {
        return Ok(slot);
    }
    let node = referenced(loader, params, name, false, texture)?;
    let slot = compile::spectrum_slot(loader, &node, role)?;
    loader.textures.spectrum_slots.insert(key, slot);
    Ok(slot)
}

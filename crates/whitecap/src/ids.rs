//! The layers `object` and `material`. A mean of ids names nothing, so each pixel has the id that its centre sees.

use crate::error::{Error, Result};
use crate::layers::Layer;
use crate::probe::Probe;
use crate::{Item, ItemKind};
use glam::uvec2;
use rayon::prelude::*;
use whitecap_film::ids::{self, IdLayer};
use whitecap_scene::Loaded;

/// A float holds no higher id exactly.
const MOST_IDS: usize = 1 << f32::MANTISSA_DIGITS;

/// Those among `layers`.
pub(crate) fn id_layers(layers: &[Layer], seen: &Loaded, probe: &mut Probe) -> Result<Vec<IdLayer>> {
    let mut wanted = vec![(Layer::Object, ids::OBJECT), (Layer::Material, ids::MATERIAL)];
    wanted.retain(|(layer, _)| layers.contains(layer));
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    // A scene that has discarded its model has no names.
    seen.describe(Item::CAMERA)?;
    if seen.count(ItemKind::Instance) + seen.count(ItemKind::Shape) > MOST_IDS {
        return Err(Error::usage(format!("a layer of ids can tell at most {MOST_IDS} objects apart")));
    }
    let sight = probe.look(&seen.flat, &seen.view);
    let film = seen.view.film;
    let items_at = |index: u32| {
        let (hit, surface) = sight.first_surface(film.origin + uvec2(index % film.size.x, index / film.size.x))?;
        let (shape, instance) = seen.items_hit(&hit);
        Some([instance.unwrap_or(shape), Item { kind: ItemKind::Material, index: surface.geometry.material as usize }])
    };
    let pixels: Vec<_> = (0..film.pixel_count()).into_par_iter().map(items_at).collect();
    let layer = |(layer, channel)| {
        let items = pixels
            .iter()
            .map(|items| items.map(|[object, material]| if layer == Layer::Object { object } else { material }));
        id_layer(channel, items, seen)
    };
    wanted.into_iter().map(layer).collect()
}

fn id_layer(channel: &'static str, pixels: impl Iterator<Item = Option<Item>>, seen: &Loaded) -> Result<IdLayer> {
    let mut layer = IdLayer { channel, ids: Vec::new(), names: Default::default() };
    for item in pixels {
        let id = item.map_or(0, |item| id_of(item, seen));
        layer.ids.push(id as f32);
        if let Some(item) = item.filter(|_| !layer.names.contains_key(&id)) {
            layer.names.insert(id, name_of(item, seen)?);
        }
    }
    Ok(layer)
}

/// From one: instances before shapes, and the default material after those of the text.
fn id_of(Item { kind, index }: Item, seen: &Loaded) -> usize {
    match kind {
        ItemKind::Material if index == 0 => seen.count(kind),
        ItemKind::Material => index,
        ItemKind::Instance => index + 1,
        _ => seen.count(ItemKind::Instance) + index + 1,
    }
}

/// What has no name goes by its type and its place in the text.
fn name_of(item: Item, seen: &Loaded) -> Result<String> {
    let description = seen.describe(item)?;
    let place = description.source.map_or("by default".into(), |(file, line)| format!("at {file}:{line}"));
    Ok(description.name.unwrap_or_else(|| format!("{} {place}", description.type_name)))
}

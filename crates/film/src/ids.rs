//! Channels that say what each pixel sees, and the names of their ids in the header. Zero is nothing.

use crate::{Header, Image, Precision};
use std::collections::BTreeMap;

pub const OBJECT: &str = "ObjectId";
pub const MATERIAL: &str = "MaterialId";
pub const CHANNELS: [&str; 2] = [OBJECT, MATERIAL];

pub struct IdLayer {
    pub channel: &'static str,
    pub ids: Vec<f32>,
    /// Of the ids that occur.
    pub names: BTreeMap<usize, String>,
}

impl IdLayer {
    pub fn add_to(self, image: &mut Image) {
        image.set_channel(self.channel, Precision::Float, self.ids);
        add_names(&mut image.header, self.channel, self.names);
    }
}

/// It holds a JSON object.
fn attribute(channel: &str) -> String {
    format!("whitecap.names.{channel}")
}

pub fn names(header: &Header, channel: &str) -> BTreeMap<usize, String> {
    header.text.get(&attribute(channel)).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub(crate) fn add_names(header: &mut Header, channel: &str, mut more: BTreeMap<usize, String>) {
    more.extend(names(header, channel));
    header.set_text(&attribute(channel), serde_json::json!(more));
}

//! `whitecap convert`: a saved render, or one of its layers, in another format.

use super::Exit;
use super::outputs::{DisplayOptions, Outputs};
use super::overwrite::Files;
use crate::error::{Error, Result};
use glam::{DVec3, Vec3};
use std::collections::BTreeSet;
use std::path::PathBuf;
use whitecap_film::file::png::linear_from_srgb;
use whitecap_film::file::{self, Format};
use whitecap_film::{Image, Precision, channels, display, ids};

#[derive(clap::Args)]
pub struct Arguments {
    /// A render, or any other image that Whitecap reads
    image: PathBuf,
    /// The image to write: .exr, .png, .jpg or .pfm. Give it again for more
    #[arg(long, short, value_name = "FILE", required = true)]
    outfile: Vec<PathBuf>,
    /// Take this in place of the colours: a layer of --aov, or channels such as P or u
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    #[command(flatten)]
    display: DisplayOptions,
}

/// The layers of `--aov` whose channels have another name.
const ALIASES: [(&str, &str); 6] = [
    ("object", ids::OBJECT),
    ("material", ids::MATERIAL),
    ("alpha", "A"),
    ("normal", "Ns"),
    ("depth", "Z"),
    ("guides", "GuideAlbedo"),
];

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let outputs = Outputs { paths: arguments.outfile.clone(), display: arguments.display };
    outputs.check_writable()?;
    outputs.warn_if_display_is_unused();
    Files::default().reads("the input", [&arguments.image]).writes("an output", &outputs.paths).check_apart()?;
    let image = file::read(&arguments.image)?;
    match &arguments.layer {
        Some(name) => {
            let layer = Layer::find(&image, name).ok_or_else(|| no_such_layer(arguments, &image, name))?;
            for path in &outputs.paths {
                let for_screen = Format::of(path).is_some_and(Format::is_displayed);
                Outputs { paths: vec![path.clone()], display: outputs.display }
                    .save(&layer.picture(&image, for_screen))?;
            }
        }
        None => {
            outputs.save(&image)?;
            outputs.advise_if_clipped(&image);
        }
    }
    log::info!("Wrote {outputs}");
    Ok(Exit::Success)
}

fn no_such_layer(arguments: &Arguments, image: &Image, name: &str) -> Error {
    let others = image.channels.iter().filter(|channel| !channels::COLOUR.contains(&channel.name.as_str()));
    let names: BTreeSet<_> = others.map(|channel| layer_of(&channel.name)).collect();
    let remedy = match names.is_empty() {
        true => "it has only colours, so render it with --aov".into(),
        false => format!("it has {}", Vec::from_iter(names).join(", ")),
    };
    Error::usage(format!("{} has no layer \"{name}\"; {remedy}", arguments.image.display()))
}

/// `Albedo` of `Albedo.R`. A channel that is not one of three is a layer by itself.
fn layer_of(channel: &str) -> &str {
    [".R", ".G", ".B", ".X", ".Y", ".Z"].iter().find_map(|suffix| channel.strip_suffix(suffix)).unwrap_or(channel)
}

struct Layer {
    values: Vec<Vec3>,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Colour,
    Vector,
    Scalar,
    Id,
}

impl Layer {
    fn find(image: &Image, name: &str) -> Option<Self> {
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, channel)| channel);
        let channel = |name: &str| image.channels.iter().find(|channel| channel.name.eq_ignore_ascii_case(name));
        let triple = |suffixes: [&str; 3]| {
            let [x, y, z] = suffixes.map(|suffix| Some(&channel(&format!("{name}{suffix}"))?.values));
            Some(x?.iter().zip(y?).zip(z?).map(|((&x, &y), &z)| Vec3::new(x, y, z)).collect())
        };
        if let Some(values) = triple([".R", ".G", ".B"]) {
            return Some(Self { values, kind: Kind::Colour });
        }
        if let Some(values) = triple([".X", ".Y", ".Z"]) {
            return Some(Self { values, kind: Kind::Vector });
        }
        let is_id = ids::CHANNELS.iter().any(|id| id.eq_ignore_ascii_case(name));
        Some(Self { values: triple([""; 3])?, kind: if is_id { Kind::Id } else { Kind::Scalar } })
    }

    /// The layer as the colours of an image like `source`.
    fn picture(&self, source: &Image, for_screen: bool) -> Image {
        let mut image = source.blank_copy();
        image.header.text.remove(display::TRANSPARENT);
        whitecap_film::merge::Label::detach(&mut image.header);
        if self.kind != Kind::Colour {
            image.header.chromaticities = None;
        }
        let values = if for_screen && self.kind != Kind::Colour { &self.scaled_for_screen() } else { &self.values };
        image.set_triple(channels::COLOUR, Precision::Float, values);
        image
    }

    /// Colours whose encoded values are the data, scaled into [0, 1]. For signed data, zero is at a half.
    fn scaled_for_screen(&self) -> Vec<Vec3> {
        if self.kind == Kind::Id {
            return self.values.iter().map(|id| false_colour(id.x)).collect();
        }
        let finite = self.values.iter().filter(|value| value.is_finite());
        let largest = finite.map(|value| value.abs().max_element()).fold(1.0, f32::max);
        let is_signed = self.kind == Kind::Vector || self.values.iter().any(|value| value.min_element() < 0.0);
        let encoded = |value: Vec3| if is_signed { 0.5 + 0.5 * value / largest } else { value / largest };
        self.values.iter().map(|&value| encoded(value).map(linear_from_srgb)).collect()
    }
}

/// Black for zero. Ids that are close get colours that are far apart, by Roberts's additive recurrence.
fn false_colour(id: f32) -> Vec3 {
    const STEPS: DVec3 = DVec3::new(0.819_172_513_4, 0.671_043_606_7, 0.549_700_477_9);
    (STEPS * f64::from(id)).fract().as_vec3().map(linear_from_srgb)
}

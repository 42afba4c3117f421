//! The choice of denoiser. Each is tried on a small image when it is opened, so that none fails only after a render.

use crate::error::{Failure, Result};
use crate::layers::Layer;
use glam::Vec3;
use std::path::Path;
use whitecap_film::denoise::oidn::Oidn;
use whitecap_film::denoise::{Noisy, builtin};
use whitecap_film::merge::Label;
use whitecap_film::{Image, channels};
use whitecap_gpu::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Choice {
    /// The first of the others that works
    Auto,
    /// NVIDIA's, from the driver
    Optix,
    /// Intel's Open Image Denoise, if it is installed
    Oidn,
    /// A variance-guided filter that needs nothing
    Builtin,
}

/// What a render must add to its image for `Denoiser::apply` to do its best.
pub(crate) const LAYERS: [Layer; 2] = [Layer::Guides, Layer::Variance];

pub(crate) enum Denoiser {
    Optix(whitecap_gpu::Denoiser),
    Oidn(Oidn),
    Builtin,
}

impl Denoiser {
    pub fn open(choice: Choice, device: &dyn Fn() -> Result<Device>, oidn_path: Option<&Path>) -> Result<Self> {
        match choice {
            Choice::Optix => whitecap_gpu::Denoiser::new(&device()?).map(Self::Optix).map_err(Failure::gpu),
            Choice::Oidn => Ok(Self::Oidn(Oidn::load(oidn_path)?)),
            Choice::Builtin => Ok(Self::Builtin),
            Choice::Auto if oidn_path.is_some() => Self::open(Choice::Oidn, device, oidn_path),
            Choice::Auto => {
                let attempt = |choice| Self::open(choice, device, None).inspect_err(|why| log::debug!("{why}")).ok();
                Ok(attempt(Choice::Optix).or_else(|| attempt(Choice::Oidn)).unwrap_or(Self::Builtin))
            }
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Optix(_) => "optix",
            Self::Oidn(_) => "oidn",
            Self::Builtin => "builtin",
        }
    }

    fn run(&mut self, noisy: &Noisy) -> Result<Vec<Vec3>> {
        let colours = match self {
            Self::Optix(optix) => {
                let plain = |values: &[Vec3]| Vec::from_iter(values.iter().map(Vec3::to_array));
                let flat = || [[1.0; 3], [0.0; 3]].map(|value| vec![value; noisy.colours.len()]);
                let [albedos, normals] =
                    noisy.guides.as_ref().map_or_else(flat, |guides| [plain(&guides.albedos), plain(&guides.normals)]);
                let colours =
                    optix.denoise(noisy.size.as_usizevec2().into(), &plain(&noisy.colours), &albedos, &normals);
                colours.map_err(Failure::gpu)?.into_iter().map(Vec3::from).collect()
            }
            Self::Oidn(oidn) => oidn.denoise(noisy)?,
            Self::Builtin => builtin::denoise(noisy),
        };
        if !colours.iter().all(|colour| colour.is_finite()) {
            return Err(Failure::Other(format!("the {} denoiser gave pixels that are not finite", self.name())));
        }
        Ok(colours)
    }

    /// The image with its colours denoised, and without the layers that describe its noise or only guide a denoiser.
    pub fn apply(&mut self, noisy: &Image) -> Result<Image> {
        let colours = Noisy::of(noisy).denoise_around_lamps(|noisy| self.run(noisy))?;
        let spent = [channels::GUIDE_ALBEDO, channels::GUIDE_NORMAL, channels::VARIANCE, channels::RELATIVE_VARIANCE];
        let kept = noisy.channels.iter().filter(|channel| !spent.as_flattened().contains(&channel.name.as_str()));
        let mut image = Image { channels: kept.cloned().collect(), ..noisy.blank_copy() };
        let precision = noisy.channel(channels::COLOUR[0]).expect("an image has R, G and B").precision;
        image.set_triple(channels::COLOUR, precision, &colours);
        image.header.set_text("whitecap.denoiser", self.name());
        Label::detach(&mut image.header);
        Ok(image)
    }
}

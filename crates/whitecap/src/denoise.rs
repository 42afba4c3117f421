//! The choice of denoiser. Each is tried on a small image when it is opened, so that few fail only after a render.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::layers::Layer;
use glam::Vec3;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use whitecap_film::denoise::oidn::Oidn;
use whitecap_film::denoise::{Guides, Noisy, builtin, denoise_image};
use whitecap_film::merge::Label;
use whitecap_film::{Image, channels};
use whitecap_gpu::Background;

/// What removes an image's noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Denoiser {
    /// The first of the others that works
    #[default]
    Auto,
    /// NVIDIA's, from the driver
    Optix,
    /// Intel's Open Image Denoise, if it is installed
    Oidn,
    /// A variance-guided filter that needs nothing
    Builtin,
}

/// What a render must add to its image for a denoiser to do its best.
pub(crate) const LAYERS: [Layer; 2] = [Layer::Guides, Layer::Variance];

/// The attribute of a denoised image's header that names the denoiser.
pub(crate) const ATTRIBUTE: &str = "whitecap.denoiser";

/// The denoiser that was last asked for. It stays open, since opening one takes longer than a small render.
pub(crate) struct Denoisers {
    device: Device,
    /// The choice, and the path of Open Image Denoise, that `open` answers.
    request: (Denoiser, Option<PathBuf>),
    open: Open,
    optix_ahead: Option<Background<whitecap_gpu::Result<whitecap_gpu::Denoiser>>>,
}

struct Open {
    /// Never `Auto`.
    kind: Denoiser,
    run: Box<Run>,
}

type Run = dyn FnMut(&Noisy) -> Result<Vec<Vec3>> + Send;

impl Denoisers {
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), request: (Denoiser::Builtin, None), open: Open::builtin(), optix_ahead: None }
    }

    /// If the choice starts with OptiX's denoiser, begins to open it. Under a limit, it would race the scene for memory.
    pub fn open_ahead(&mut self, choice: Denoiser, oidn_path: Option<&Path>) {
        let wants_optix = choice == Denoiser::Optix || choice == Denoiser::Auto && oidn_path.is_none();
        let gpu = self.device.gpu.clone().filter(|gpu| wants_optix && gpu.options().memory_limit.is_none());
        self.optix_ahead = gpu.map(|gpu| Background::spawn(move || whitecap_gpu::Denoiser::new(&gpu)));
    }

    pub fn is_opening(&self) -> bool {
        self.optix_ahead.is_some()
    }

    /// Opens the denoiser, unless it is open already.
    pub fn prepare(&mut self, choice: Denoiser, oidn_path: Option<&Path>) -> Result<()> {
        let request = (choice, oidn_path.map(PathBuf::from));
        if request != self.request {
            self.open = self.open(choice, oidn_path)?;
            self.request = request;
        }
        Ok(())
    }

    fn open(&mut self, choice: Denoiser, oidn_path: Option<&Path>) -> Result<Open> {
        match choice {
            Denoiser::Optix => {
                let mut optix = self.open_optix()?;
                Ok(Open { kind: choice, run: Box::new(move |noisy| run_optix(&mut optix, noisy)) })
            }
            Denoiser::Oidn => {
                let oidn = Oidn::load(oidn_path)?;
                Ok(Open { kind: choice, run: Box::new(move |noisy| Ok(oidn.denoise(noisy)?)) })
            }
            Denoiser::Builtin => Ok(Open::builtin()),
            Denoiser::Auto if oidn_path.is_some() => self.open(Denoiser::Oidn, oidn_path),
            Denoiser::Auto => Ok(self.first_that_opens(&[Denoiser::Optix, Denoiser::Oidn])),
        }
    }

    fn open_optix(&mut self) -> Result<whitecap_gpu::Denoiser> {
        let opened = match (self.optix_ahead.take(), &self.device.gpu) {
            (Some(opening), _) => opening.into_inner(),
            (None, Some(gpu)) => whitecap_gpu::Denoiser::new(gpu),
            (None, None) => whitecap_gpu::Denoiser::new(&self.device.options.open()?),
        };
        opened.map_err(Error::gpu)
    }

    fn first_that_opens(&mut self, choices: &[Denoiser]) -> Open {
        let attempt = |&choice| self.open(choice, None).inspect_err(|why| log::debug!("{why}")).ok();
        choices.iter().find_map(attempt).unwrap_or_else(Open::builtin)
    }

    /// The image with its colours denoised. Of the layers that describe its noise or guide a denoiser, only `kept` stay.
    pub fn apply(&mut self, noisy: &Image, kept: &[Layer]) -> Result<Image> {
        let colours = self.colours(noisy)?;
        let drops = |layer| !kept.contains(&layer) && !kept.contains(&Layer::All);
        let mut dropped = Vec::new();
        if drops(Layer::Guides) {
            dropped.extend([channels::GUIDE_ALBEDO, channels::GUIDE_NORMAL].as_flattened());
        }
        if drops(Layer::Variance) {
            dropped.extend([channels::VARIANCE, channels::RELATIVE_VARIANCE].as_flattened());
        }
        let channels = noisy.channels.iter().filter(|channel| !dropped.contains(&channel.name.as_str()));
        let mut image = Image { channels: channels.cloned().collect(), ..noisy.blank_copy() };
        let precision = noisy.channel(channels::COLOUR[0]).expect("an image has R, G and B").precision;
        image.set_triple(channels::COLOUR, precision, &colours);
        image.header.set_text(ATTRIBUTE, self.open.name());
        Label::detach(&mut image.header);
        Ok(image)
    }

    /// Under `Auto`, a denoiser that fails gives way to the next, for later images too.
    fn colours(&mut self, noisy: &Image) -> Result<Vec<Vec3>> {
        let why = match denoise_image(noisy, |noisy| self.open.denoise(noisy)) {
            Ok(colours) => return Ok(colours),
            Err(why) => why,
        };
        self.open = match (self.request.0, self.open.kind) {
            (Denoiser::Auto, Denoiser::Optix) => self.first_that_opens(&[Denoiser::Oidn]),
            (Denoiser::Auto, Denoiser::Oidn) => Open::builtin(),
            _ => return Err(why),
        };
        log::warn!("using the {} denoiser: {why}", self.open.name());
        self.colours(noisy)
    }
}

impl Open {
    fn builtin() -> Self {
        Self { kind: Denoiser::Builtin, run: Box::new(|noisy| Ok(builtin::denoise(noisy))) }
    }

    fn name(&self) -> String {
        format!("{:?}", self.kind).to_lowercase()
    }

    fn denoise(&mut self, noisy: &Noisy) -> Result<Vec<Vec3>> {
        let colours = (self.run)(noisy)?;
        if !colours.par_iter().all(|colour| colour.is_finite()) {
            return Err(Error::other(format!("the {} denoiser gave pixels that are not finite", self.name())));
        }
        Ok(colours)
    }
}

fn run_optix(optix: &mut whitecap_gpu::Denoiser, noisy: &Noisy) -> Result<Vec<Vec3>> {
    let blank = |value: Vec3| vec![value; noisy.colours.len()];
    let Guides { albedos, normals } = match &noisy.guides {
        Some(guides) => guides,
        None => &Guides { albedos: blank(Vec3::ONE), normals: blank(Vec3::ZERO) },
    };
    optix.denoise(noisy.size.as_usizevec2().into(), &noisy.colours, albedos, normals).map_err(Error::gpu)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, GpuOptions};

    fn denoise_with_broken(choice: Denoiser, kind: Denoiser, run: Box<Run>) -> Result<Image> {
        let device = Device::open(Backend::Cpu, &GpuOptions::new())?;
        let mut denoisers = Denoisers { request: (choice, None), open: Open { kind, run }, ..Denoisers::new(&device) };
        denoisers.apply(&Image::from_colours(glam::UVec2::splat(4), &[Vec3::ONE; 16]), &[])
    }

    #[test]
    fn only_auto_goes_on_from_a_denoiser_that_fails() {
        let fail = |_: &Noisy| Err(Error::gpu("out of memory"));
        let spoil = |_: &Noisy| Ok(vec![Vec3::NAN; 16]);
        let after_optix = denoise_with_broken(Denoiser::Auto, Denoiser::Optix, Box::new(fail)).unwrap();
        assert_ne!(after_optix.header.text[ATTRIBUTE], "optix");
        let after_oidn = denoise_with_broken(Denoiser::Auto, Denoiser::Oidn, Box::new(spoil)).unwrap();
        assert_eq!(after_oidn.header.text[ATTRIBUTE], "builtin");
        assert!(after_oidn.colours()[5].abs_diff_eq(Vec3::ONE, 1e-5));
        let named = denoise_with_broken(Denoiser::Optix, Denoiser::Optix, Box::new(fail));
        assert_eq!(named.unwrap_err().to_string(), "out of memory");
    }
}

//! `whitecap denoise` and `whitecap merge`: from saved renders to another image.

use super::Exit;
use super::options::GpuOptions;
use super::outputs::{DisplayOptions, Outputs, tagged};
use super::overwrite::Files;
use super::terminal::PICTURE;
use crate::denoise::{self, Denoisers};
use crate::error::{Error, Result};
use crate::{Backend, Denoiser};
use std::path::PathBuf;
use whitecap_film::merge::{Merged, Merger};
use whitecap_film::{channels, file};

#[derive(clap::Args)]
pub struct DenoiseArguments {
    /// A render, at best one made with --aov guides,variance
    image: PathBuf,
    /// The image to write. Give it again for more [default: NAME.denoised.EXT]
    #[arg(long, short, value_name = "FILE")]
    outfile: Vec<PathBuf>,
    /// Which denoiser to use
    #[arg(long, alias = "denoise", default_value = "auto")]
    denoiser: Denoiser,
    /// Open Image Denoise's library, or its folder
    #[arg(long, value_name = "PATH")]
    oidn_path: Option<PathBuf>,
    #[command(flatten)]
    device: GpuOptions,
    #[command(flatten)]
    display: DisplayOptions,
}

pub fn denoise(arguments: &DenoiseArguments) -> Result<Exit> {
    let noisy = file::read(&arguments.image)?;
    let mut outputs = Outputs { paths: arguments.outfile.clone(), display: arguments.display };
    if outputs.paths.is_empty() {
        outputs.paths.push(tagged(&arguments.image, "denoised"));
    }
    outputs.check_writable()?;
    outputs.warn_if_display_is_unused();
    Files::default().reads("the noisy image", [&arguments.image]).writes("the image", &outputs.paths).check_apart()?;
    if [channels::GUIDE_ALBEDO, channels::ALBEDO].iter().all(|names| noisy.channel(names[0]).is_none()) {
        log::warn!(
            "{} has no guides, so detail will blur; render with --aov guides,variance",
            arguments.image.display()
        );
    }
    let mut denoisers = Denoisers::new(&arguments.device.open(Backend::Cpu)?);
    denoisers.prepare(arguments.denoiser, arguments.oidn_path.as_deref())?;
    let image = denoisers.apply(&noisy, &[])?;
    outputs.save(&image)?;
    log::info!("Wrote {outputs}, denoised with {}", image.header.text[denoise::ATTRIBUTE]);
    Ok(Exit::Success)
}

#[derive(clap::Args)]
pub struct MergeArguments {
    /// EXR files rendered with --sample-range, --cropwindow or --pixelbounds
    #[arg(required = true, value_name = "PART")]
    parts: Vec<PathBuf>,
    /// The image to write
    #[arg(long, short, value_name = "FILE")]
    outfile: PathBuf,
    /// Succeed even if pixels or samples are missing
    #[arg(long)]
    allow_gaps: bool,
}

pub fn merge(arguments: &MergeArguments) -> Result<Exit> {
    file::check_writable(&arguments.outfile)?;
    Files::default().reads("a part", &arguments.parts).writes("the image", [&arguments.outfile]).check_apart()?;
    let mut merger = Merger::default();
    for path in &arguments.parts {
        merger.add(&path.display().to_string(), &file::read(path)?)?;
    }
    let Merged { image, gaps } = merger.finish()?;
    file::write(&arguments.outfile, &image)?;
    gaps.iter().for_each(|gap| log::warn!(target: PICTURE, "{gap}"));
    let outfile = arguments.outfile.display();
    if !gaps.is_empty() && !arguments.allow_gaps {
        return Err(Error::other(format!(
            "{outfile} is written, but has gaps; add the missing parts, or pass --allow-gaps"
        )));
    }
    log::info!("Wrote {outfile} from {} parts", arguments.parts.len());
    Ok(Exit::Success)
}

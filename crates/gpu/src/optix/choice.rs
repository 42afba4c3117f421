//! Which tracer a card gets.

use super::Optix;
use crate::machine::Card;
use crate::{Device, GpuError, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TracerChoice {
    /// OptiX on a card with RT cores, if it works. Otherwise ours, which is faster without them.
    #[default]
    Auto,
    Optix,
    Cuda,
}

impl TracerChoice {
    /// Opens OptiX and calls `build` if OptiX is to trace. `None` means that our own tracer is.
    pub fn start<T>(self, device: &Device, build: impl FnOnce(&Optix) -> Result<T>) -> Result<Option<T>> {
        self.decide(device.card(), |needs_rt_cores| {
            let optix = Optix::open(device)?;
            (!needs_rt_cores || optix.rt_core_version()? > 0).then(|| build(&optix)).transpose()
        })
    }

    pub(crate) fn tries_optix(self, card: &Card) -> bool {
        self == Self::Optix || self == Self::Auto && card.may_have_rt_cores()
    }

    pub(crate) fn warn_of_fallback(error: &GpuError) {
        log::warn!("using the CUDA tracer, since {error}");
    }

    /// `try_optix` is told whether to give up on a card without RT cores.
    fn decide<T>(self, card: &Card, try_optix: impl FnOnce(bool) -> Result<Option<T>>) -> Result<Option<T>> {
        match self {
            Self::Optix => try_optix(false),
            Self::Auto if self.tries_optix(card) => Ok(try_optix(true).unwrap_or_else(|error| {
                Self::warn_of_fallback(&error);
                None
            })),
            Self::Auto | Self::Cuda => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Failure;
    use crate::machine::{Machine, Version};

    fn card(major: u32, minor: u32) -> Card {
        Card { compute_capability: Version(major, minor), ..Card::default() }
    }

    #[test]
    fn auto_tries_optix_only_where_there_may_be_rt_cores() {
        let tries =
            |choice: TracerChoice, (major, minor)| choice.decide(&card(major, minor), |needs| Ok(Some(needs))).unwrap();
        for without in [(5, 0), (6, 1), (7, 0), (8, 0), (9, 0), (10, 0), (10, 3)] {
            assert_eq!(tries(TracerChoice::Auto, without), None);
            assert_eq!(tries(TracerChoice::Optix, without), Some(false));
        }
        for with in [(7, 5), (8, 6), (8, 9), (12, 0)] {
            assert_eq!(tries(TracerChoice::Auto, with), Some(true));
            assert_eq!(tries(TracerChoice::Cuda, with), None);
        }
    }

    #[test]
    fn only_auto_survives_a_failure_of_optix() {
        let fail = |_| Err::<Option<()>, _>(Failure::OptixStart { code: 7804, log: "" }.explain(&Machine::default()));
        assert_eq!(TracerChoice::Auto.decide(&card(8, 9), fail).unwrap(), None);
        assert!(TracerChoice::Optix.decide(&card(8, 9), fail).unwrap_err().summary.contains("libnvoptix.so.1"));
    }
}

//! What stays on the card from image to image: the scene, and the programs that are compiled for it.

use super::kernels::Kernels;
use super::programs::Programs;
use crate::optix::TracerChoice;
use crate::{Device, DeviceScene, Result};
use whitecap_bvh::Bvh;
use whitecap_shading::scene::{FlatScene, Rebuilt};
use whitecap_shading::view::View;
use whitecap_wavefront::plan::Plan;

pub struct Resident {
    pub scene: DeviceScene,
    pub programs: Programs,
    /// If this geometry has passed the check of the first rays, how many compilations the device had seen by then.
    checked_at: Option<u64>,
}

impl Resident {
    /// Meanwhile, it compiles the kernels for the `expected` view.
    pub fn load_for(device: &Device, flat: &FlatScene, choice: TracerChoice, expected: &View) -> Result<Self> {
        let mut kernels = Kernels::default();
        let mut resident = std::thread::scope(|scope| {
            // If this fails, so will `prepare`, which reports it.
            scope.spawn(|| kernels.compile(device, &Plan::new(flat, expected), choice.tries_optix(device.card())));
            Self::load(device, flat, choice)
        })?;
        resident.programs.kernels = kernels;
        Ok(resident)
    }

    pub fn load(device: &Device, flat: &FlatScene, choice: TracerChoice) -> Result<Self> {
        let with_optix = choice.start(device, |optix| {
            let scene = DeviceScene::upload(device, Bvh::unbuilt(flat))?;
            let programs = Programs::with_optix(optix, &scene)?;
            Ok(Self { scene, programs, checked_at: None })
        })?;
        if let Some(resident) = with_optix {
            return Ok(resident);
        }
        let scene = DeviceScene::upload(device, Bvh::new(flat))?;
        Ok(Self { scene, programs: Programs::default(), checked_at: None })
    }

    pub fn updated(self, edited: &FlatScene) -> Result<(Self, Rebuilt)> {
        let (scene, rebuilt) = self.scene.updated(edited)?;
        let programs = self.programs.updated(&scene, rebuilt)?;
        let checked_at = self.checked_at.filter(|_| rebuilt != Rebuilt::Everything);
        Ok((Self { scene, programs, checked_at }, rebuilt))
    }

    pub fn uses_optix(&self) -> bool {
        self.programs.optix().is_some()
    }

    /// Compiles what `plan` still needs, and gives the kernels the scene and the view.
    pub fn prepare(&mut self, device: &Device, plan: &Plan, view: &View) -> Result<()> {
        // SAFETY: it is only copied to the card.
        let on_card = unsafe { self.scene.on_card(view) };
        let uses_optix = self.uses_optix();
        self.programs.kernels.prepare(device, plan, uses_optix, &on_card)
    }

    /// The check is for faults of a compiler or a builder, so only new code or new geometry needs one.
    pub fn needs_check(&self, device: &Device) -> bool {
        self.checked_at != Some(device.activity().compilations)
    }

    pub fn mark_checked(&mut self, device: &Device) {
        self.checked_at = Some(device.activity().compilations);
    }
}

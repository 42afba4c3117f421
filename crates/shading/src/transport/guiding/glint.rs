//! The sun's glints on glossy surfaces, which make most of the noise in a sunlit room.
//!
//! Bounced paths meet them too seldom for a cell to learn them. But one that does meet a glint can tell, and should not
//! spend its light sample on the sky.

use super::Guidable;
use crate::light::InfiniteKind;
use crate::math::{ONE_MINUS_EPSILON, PI, clamp};
use crate::{Features, Scene};

/// The sun may be hidden, so the other lights must keep some of their samples.
const MOST_FAVOUR: f32 = 5.0;

/// Warps the number that picks a light, so that the odds of the first distant light rise by as much as the surface is
/// brighter towards it than a diffuse one. Returns the new number and the sample's weight.
#[inline(always)]
pub(super) fn favour_sun(scene: Scene, scatterer: &impl Guidable, u: f32) -> (f32, f32) {
    let lights = scene.infinite_lights();
    let count = if scene.has(Features::DISTANT_LIGHTS) { lights.len() } else { 0 };
    let Some(sun) = (0..count).map(|index| lights.at(index)).find(|light| light.kind == InfiniteKind::Distant) else {
        return (u, 1.0);
    };
    let favour = clamp(PI * scatterer.towards(scene, sun.frame.z).pdf, 1.0, MOST_FAVOUR);
    let extra = sun.probability * (favour - 1.0);
    let total = 1.0 + extra;
    let stretched = u * total;
    let start = sun.chosen_below - sun.probability;
    if stretched < start {
        (stretched, total)
    } else if stretched < sun.chosen_below + extra {
        ((start + (stretched - start) / favour).min(sun.chosen_below * ONE_MINUS_EPSILON), total / favour)
    } else {
        ((stretched - extra).min(ONE_MINUS_EPSILON), total)
    }
}

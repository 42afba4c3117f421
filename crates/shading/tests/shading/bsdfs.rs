//! Each BSDF's sampling against its density, its weights against its values, and its energy.

use crate::chi_square::{Estimate, assert_density_on_sphere, uniform_cube};
use crate::materials::{COSINES, Case, Seen, direction, grey, key, layers, rough};
use glam::{Vec3, vec2};
use whitecap_shading::bsdf::coated::Coat;
use whitecap_shading::bsdf::diffuse::NormalizedFresnel;
use whitecap_shading::bsdf::{BsdfSample, fresnel};
use whitecap_shading::material::{Material, Model, Subsurface};
use whitecap_shading::math::{PI, sqr, warp};
use whitecap_shading::sampler::Rng;
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::texture::SpectrumSlot;

impl Case {
    /// `tolerance` is how far a sample's weight may be from the value over the density.
    fn assert_consistent(&self, tolerance: f32) {
        for cos in COSINES {
            self.from(cos, |seen| {
                let sample = |rng: &mut Rng| {
                    let sample = seen.sample(rng).filter(|sample| sample.pdf > 0.0)?;
                    let found = seen.bsdf.evaluate(seen.scene, sample.direction, 0.0, 0);
                    let weight_error = (found.value.x / found.pdf - sample.weight.x).abs() / (sample.weight.x + 0.01);
                    let agree = (found.pdf / sample.pdf - 1.0).abs() < 0.02 && weight_error < tolerance;
                    assert!(agree || !(1e-2..1e4).contains(&sample.pdf), "{}: {sample:?} against {found:?}", seen.name);
                    Some(sample.direction)
                };
                assert_density_on_sphere(&seen.name, sample, |v| seen.bsdf.evaluate(seen.scene, v, 0.0, 0).pdf);
            });
        }
    }

    fn assert_albedo(&self, expected: f32, tolerance: f64) {
        for cos in COSINES {
            self.from(cos, |seen| seen.albedo().assert_near(&seen.name, expected, tolerance));
        }
    }
}

impl Seen<'_> {
    fn sample(&self, rng: &mut Rng) -> Option<BsdfSample> {
        self.bsdf.sample(self.scene, uniform_cube(rng), key(rng))
    }

    /// The share of the energy that is scattered.
    fn albedo(&self) -> Estimate {
        Estimate::new(&self.name, 20_000, |rng| self.sample(rng).map_or(0.0, |s| s.weight.x * sqr(s.eta)))
    }

    fn value(&self, incoming: Vec3) -> Estimate {
        Estimate::new(&self.name, 4000, |rng| self.bsdf.evaluate(self.scene, incoming, 0.0, key(rng)).value.x)
    }
}

#[test]
fn diffuse() {
    let colour = SpectrumSlot::constant(SpectralCurve::flat(0.7));
    let case = Case::new("diffuse", Material { colour, ..Material::new(Model::Diffuse) }.completed());
    case.assert_consistent(1e-3);
    case.assert_albedo(0.7, 1e-6);
}

#[test]
fn diffuse_transmission() {
    let base = rough(Model::DiffuseTransmission { scale: 2.0 }, [0.0; 2], 1.0, 0.1);
    let case = Case::new("leaf", Material { second_colour: Some(grey(0.3)), ..base });
    case.assert_consistent(1e-3);
    case.assert_albedo(0.8, 1e-5);
}

#[test]
fn conductor() {
    for alpha in [[0.15; 2], [0.7; 2], [0.1, 0.5], [1.5; 2]] {
        Case::new(format!("conductor {alpha:?}"), rough(Model::Conductor, alpha, 1.0, 0.6)).assert_consistent(1e-2);
    }
    Case::new("mirror", rough(Model::Conductor, [0.0; 2], 1.0, 1.0)).assert_albedo(1.0, 1e-3);
    // At alpha one and normal incidence, shadowing leaves 1 − ln 2.
    let case = Case::new("roughest", rough(Model::Conductor, [1.0; 2], 1.0, 1.0));
    case.from(1.0, |seen| seen.albedo().assert_near(&seen.name, 1.0 - 2f32.ln(), 1e-3));
}

#[test]
fn a_conductor_without_absorption_reflects_like_a_dielectric() {
    for (cos, eta) in [(1.0, 1.5), (0.5, 1.5), (0.1, 2.4), (0.9, 0.7), (0.3, 0.7)] {
        let metal = fresnel::Metal::new(glam::Vec4::splat(eta), glam::Vec4::ZERO);
        assert!((metal.reflectance(cos).x - fresnel::dielectric(cos, eta)).abs() < 1e-5, "{cos} {eta}");
    }
    assert!((fresnel::dielectric(1.0, 1.5) - 0.04).abs() < 1e-6);
    assert!((fresnel::Metal::from_reflectance(glam::Vec4::splat(0.6)).reflectance(1.0).x - 0.6).abs() < 1e-5);
}

#[test]
fn dielectric() {
    for (alpha, eta) in [([0.3; 2], 1.5), ([0.8; 2], 1.33), ([0.2, 0.6], 2.2)] {
        Case::new(format!("glass {alpha:?}"), rough(Model::Dielectric, alpha, eta, 0.0)).assert_consistent(2e-2);
    }
    Case::new("smooth glass", rough(Model::Dielectric, [0.0; 2], 1.5, 0.0)).assert_albedo(1.0, 1e-5);
    Case::new("polished glass", rough(Model::Dielectric, [0.005; 2], 1.5, 0.0)).assert_albedo(1.0, 2e-3);
    Case::new("no boundary", rough(Model::Dielectric, [0.5; 2], 1.0, 0.0)).assert_albedo(1.0, 1e-5);
}

#[test]
fn thin_dielectric() {
    let case = Case::new("sheet", rough(Model::ThinDielectric, [0.0; 2], 1.5, 0.0));
    case.assert_albedo(1.0, 1e-6);
    case.from(-1.0, |seen| {
        let reflected = Estimate::new("sheet", 50_000, |rng| f32::from(!seen.sample(rng).unwrap().transmitted));
        reflected.assert_near("sheet", 1.0 / 13.0, 0.0);
    });
}

#[test]
fn regularizing_widens_a_mirror() {
    let case = Case { regularize: true, ..Case::new("mirror", rough(Model::Conductor, [0.0; 2], 1.0, 1.0)) };
    case.from(1.0, |seen| seen.value(Vec3::Z).assert_near(&seen.name, 1.0 / (4.0 * PI * sqr(0.1)), 1e-3));
}

#[test]
fn coated_diffuse() {
    for alpha in [0.0, 0.15, 0.6] {
        Case::coated(alpha, 1.5, 0.01, 0.4).assert_consistent(0.3);
    }
    let mut white = Case::coated(0.0, 1.5, 0.0, 1.0);
    white.material.model = Model::CoatedDiffuse(Coat { table: 0, bounces: 50 });
    white.assert_albedo(1.0, 5e-3);
}

#[test]
fn the_closed_form_coat_matches_the_walk() {
    for (eta, thickness) in [(1.5, 0.01), (2.2, 0.3), (1.1, 0.0)] {
        let mut cheap = Case::coated(0.0, eta, thickness, 0.0);
        for (alpha, colour) in [(0.0, 1.0), (0.03, 0.5), (0.2, 0.1), (0.55, 0.9), (1.0, 0.4)] {
            let base = rough(layers(thickness, 0.0, None, 10), [alpha; 2], eta, colour);
            let name = format!("coat {alpha} {eta} {thickness} over {colour}");
            let walk = Case::new(name, base);
            cheap.material.roughness = base.roughness;
            cheap.material.colour = base.colour;
            for (cos, incoming) in [(0.95, direction(0.5, 2.0)), (0.5, direction(0.1, 4.0)), (0.1, Vec3::Z)] {
                let measure = |seen: &Seen| (seen.albedo(), seen.value(incoming));
                let found = cheap.from(cos, measure);
                let expected = walk.from(cos, measure);
                found.0.assert_near(&format!("albedo of {} from {cos}", walk.name), expected.0, 0.005);
                found.1.assert_near(&format!("value of {} from {cos}", walk.name), expected.1, 0.005);
            }
        }
    }
}

#[test]
fn white_layers_lose_nothing() {
    for (thickness, albedo, metal) in [(0.0, 0.0, None), (0.5, 1.0, None), (0.5, 1.0, Some(0.0))] {
        let material = rough(layers(thickness, albedo, metal, 1000), [0.0; 2], 1.5, 1.0);
        Case::new(format!("layers {thickness} {metal:?}"), material).assert_albedo(1.0, 3e-3);
    }
}

/// The walk's density is unknown, so its samples are compared with its values, on the two halves of the sky.
#[test]
fn layers_are_sampled_as_they_are_evaluated() {
    for (coat, albedo, metal) in [(0.0, 0.0, Some(0.4)), (0.0, 0.8, None), (0.0, 0.8, Some(0.3)), (0.4, 0.0, Some(0.0))]
    {
        let material = rough(layers(0.3, albedo, metal, 100), [coat; 2], 1.5, 0.8);
        Case::new(format!("layers {coat} {albedo} {metal:?}"), material).from(0.7, |seen| {
            for side in [Vec3::Y, Vec3::NEG_Y] {
                let sampled = Estimate::new(&seen.name, 40_000, |rng| {
                    seen.sample(rng).filter(|s| s.pdf > 0.0 && s.direction.dot(side) > 0.0).map_or(0.0, |s| s.weight.x)
                });
                let evaluated = Estimate::new("evaluated", 40_000, |rng| {
                    let v = warp::cosine_hemisphere(uniform_cube(rng).truncate());
                    let incoming = v.with_y(v.y.abs() * side.y);
                    seen.bsdf.evaluate(seen.scene, incoming, 0.0, key(rng)).value.x * 0.5 * PI / v.z.max(1e-6)
                });
                sampled.assert_near(&seen.name, evaluated, 0.0);
            }
        });
    }
}

#[test]
fn hair() {
    for (absorption, along, around) in [(0.5, 0.3, 0.3), (0.0, 0.6, 0.8), (3.0, 0.95, 0.2)] {
        Case::hair(absorption, along, around).assert_consistent(1e-2);
    }
}

#[test]
fn clear_hair_vanishes_in_a_white_furnace() {
    for (along, around) in [(0.01, 0.01), (0.2, 0.9), (1.0, 1.0)] {
        Case::hair(0.0, along, around).assert_albedo(1.0, 1e-4);
    }
    for (v, along, around) in [(0.02, 0.4, 0.5), (0.5, 0.7, 0.3), (0.9, 0.5, 1.0)] {
        Case { uv: vec2(0.0, v), ..Case::hair(0.0, along, around) }.from(0.6, |seen| {
            let value = |v: Vec3| 4.0 * PI * seen.bsdf.evaluate(seen.scene, v, 0.0, 0).value.x;
            let total =
                Estimate::new(&seen.name, 100_000, |rng| value(warp::uniform_sphere(uniform_cube(rng).truncate())));
            total.assert_near(&seen.name, 1.0, 0.0);
        });
    }
}

#[test]
fn light_emerges_from_below_the_surface() {
    let model = Model::Subsurface(Subsurface { table: 0, scale: 1.0, by_reflectance: false });
    let case = Case::new(
        "subsurface_exit",
        Material { subsurface_exit: NormalizedFresnel::new(1.33), ..Material::new(model) },
    );
    case.assert_consistent(1e-3);
    case.assert_albedo(sqr(1.33), 1e-4);
}

/// The loader's tests check the values, with a file.
#[test]
fn measured() {
    Case::measured().assert_consistent(2e-2);
}

//! pbrt's four RGB colour spaces.

use super::dense::{self, Dense, OBSERVER};
use super::fit::Fitter;
use glam::{DMat3, DVec3, Vec2, Vec3, vec2};
use std::sync::OnceLock;
use whitecap_shading::rgb;
use whitecap_shading::spectrum::SpectralCurve;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ColourSpace {
    #[default]
    Srgb,
    DciP3,
    Rec2020,
    Aces2065,
}

/// What follows from a space's primaries and illuminant.
struct Derived {
    illuminant: Dense,
    white: DVec3,
    xyz_from_rgb: DMat3,
    fitter: Fitter,
}

impl ColourSpace {
    /// By the names that the `ColorSpace` directive takes.
    pub const NAMES: [(&str, Self); 4] =
        [("srgb", Self::Srgb), ("dci-p3", Self::DciP3), ("rec2020", Self::Rec2020), ("aces2065-1", Self::Aces2065)];

    fn primaries(self) -> [Vec2; 3] {
        match self {
            Self::Srgb => [vec2(0.64, 0.33), vec2(0.3, 0.6), vec2(0.15, 0.06)],
            Self::DciP3 => [vec2(0.68, 0.32), vec2(0.265, 0.69), vec2(0.15, 0.06)],
            Self::Rec2020 => [vec2(0.708, 0.292), vec2(0.17, 0.797), vec2(0.131, 0.046)],
            Self::Aces2065 => [vec2(0.7347, 0.2653), vec2(0.0, 1.0), vec2(0.0001, -0.077)],
        }
    }

    fn derived(self) -> &'static Derived {
        static DERIVED: [OnceLock<Derived>; 4] = [const { OnceLock::new() }; 4];
        DERIVED[self as usize].get_or_init(|| {
            let name = if self == Self::Aces2065 { "illum-acesD60" } else { "stdillum-D65" };
            let illuminant = dense::built_in(name).expect("built in");
            let white = dense::integrate(&OBSERVER, &illuminant);
            let white = white / white.y;
            let [red, green, blue] = self.primaries().map(|xy| xy.extend(1.0 - xy.x - xy.y).as_dvec3());
            let primaries = DMat3::from_cols(red, green, blue);
            let xyz_from_rgb = primaries * DMat3::from_diagonal(primaries.inverse() * white);
            Derived { illuminant, white, xyz_from_rgb, fitter: Fitter::new(&illuminant, xyz_from_rgb) }
        })
    }

    /// Its luminance is one.
    pub(crate) fn illuminant(self) -> &'static Dense {
        &self.derived().illuminant
    }

    pub(crate) fn xyz_from_rgb(self) -> DMat3 {
        self.derived().xyz_from_rgb
    }

    pub fn luminance(self, rgb: Vec3) -> f32 {
        self.xyz_from_rgb().row(1).as_vec3().dot(rgb)
    }

    /// Of red, green, blue and white.
    pub fn chromaticities(self) -> [Vec2; 4] {
        let [red, green, blue] = self.primaries();
        let white = self.derived().white;
        [red, green, blue, (white.truncate() / white.element_sum()).as_vec2()]
    }

    pub(crate) fn from_chromaticities(given: [Vec2; 4]) -> Option<Self> {
        let matches = |space: &Self| space.chromaticities().iter().zip(given).all(|(a, b)| a.abs_diff_eq(b, 1e-3));
        Self::NAMES.into_iter().map(|(_, space)| space).find(matches)
    }

    /// An entry of the table that `whitecap_shading::rgb` describes. The files hold little-endian floats.
    #[inline]
    pub(crate) fn table_entry(self, index: u32) -> Vec3 {
        static TABLES: [&[u8]; 4] = [
            include_bytes!("../../data/srgb.rgb"),
            include_bytes!("../../data/dci-p3.rgb"),
            include_bytes!("../../data/rec2020.rgb"),
            include_bytes!("../../data/aces2065-1.rgb"),
        ];
        let float = |i: usize| f32::from_le_bytes(TABLES[self as usize].as_chunks().0[3 * index as usize + i]);
        Vec3::new(float(0), float(1), float(2))
    }

    /// The contents of the space's table file.
    pub fn fit_table(self) -> Vec<u8> {
        self.derived().fitter.table().iter().flat_map(Vec3::to_array).flat_map(f32::to_le_bytes).collect()
    }

    /// As `RgbTable::albedo` gives it in shading.
    pub fn albedo(self, rgb: Vec3) -> SpectralCurve {
        rgb::albedo(rgb, |index| self.table_entry(index))
    }

    /// As `RgbTable::unbounded` gives it in shading.
    #[inline]
    pub fn unbounded(self, rgb: Vec3) -> SpectralCurve {
        rgb::unbounded(rgb, |index| self.table_entry(index))
    }

    /// `albedo` without the table's interpolation error, for components in [0, 1].
    pub(crate) fn exact_albedo(self, rgb: Vec3) -> SpectralCurve {
        if rgb.min_element() == rgb.max_element() {
            return SpectralCurve::flat(rgb.x);
        }
        let curve = self.albedo(rgb);
        SpectralCurve { coefficients: self.derived().fitter.refine(curve.coefficients, rgb), ..curve }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flatten::spectrum::sampled;
    use whitecap_shading::scene::FlatScene;

    /// The colour of a surface under the space's white.
    fn seen(space: ColourSpace, curve: SpectralCurve) -> Vec3 {
        let albedo = sampled(&FlatScene::default(), curve);
        let xyz = dense::integrate(&OBSERVER, &std::array::from_fn(|i| albedo[i] * space.illuminant()[i]));
        (space.xyz_from_rgb().inverse() * xyz / dense::integrate(&OBSERVER, space.illuminant()).y).as_vec3()
    }

    fn lattice() -> impl Iterator<Item = Vec3> {
        const LEVELS: [f32; 9] = [0.0, 0.003, 0.04, 0.17, 0.37, 0.62, 0.85, 0.98, 1.0];
        (0..729).map(|i| Vec3::new(LEVELS[i % 9], LEVELS[i / 9 % 9], LEVELS[i / 81]))
    }

    #[test]
    fn srgb_colours_come_back_in_every_space() {
        for (name, space) in ColourSpace::NAMES {
            let from_srgb = (space.xyz_from_rgb().inverse() * ColourSpace::Srgb.xyz_from_rgb()).as_mat3();
            let mut worst = Vec3::ZERO;
            for rgb in lattice().map(|rgb| (from_srgb * rgb).clamp(Vec3::ZERO, Vec3::ONE)) {
                let error = |curve| (seen(space, curve) - rgb).abs().max_element() / rgb.max_element().max(0.2);
                let curves = [space.albedo(rgb), space.unbounded(rgb), space.exact_albedo(rgb)];
                worst = worst.max(curves.map(error).into());
            }
            // The wider a space, the coarser its table is over these colours.
            let (from_table, refined) = [(0.007, 0.004), (0.007, 0.004), (0.025, 0.004), (0.08, 0.012)][space as usize];
            assert!(worst.cmplt(Vec3::new(from_table, from_table, refined)).all(), "{name}: {worst}");
        }
    }

    #[test]
    fn every_colour_gives_a_reflectance_and_greys_are_flat() {
        for ((_, space), rgb) in ColourSpace::NAMES.into_iter().flat_map(|space| lattice().map(move |rgb| (space, rgb)))
        {
            let albedo = sampled(&FlatScene::default(), space.albedo(rgb));
            assert!(albedo.iter().all(|value| (-1e-6..=1.000_001).contains(value)));
            if rgb == Vec3::splat(rgb.x) {
                assert!(albedo.iter().all(|value| (value - rgb.x).abs() < 1e-6), "{rgb}");
            }
        }
    }
}

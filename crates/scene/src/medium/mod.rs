//! The `MakeNamedMedium` directive.

pub(crate) mod nanovdb;
mod presets;
mod voxels;

use crate::colour::{self, ColourSpace, Role};
use crate::spelling::unknown;
use crate::{Loader, Params, Result};
use glam::{DMat4, UVec3, Vec3, Vec4};
pub(crate) use presets::{preset, preset_names};
use voxels::Voxels;
use whitecap_shading::math::Bounds;
use whitecap_shading::medium::grid::Grid;
use whitecap_shading::medium::{Cloud, DensityRange, Glow, Kind, Medium};
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::{Features, Span};

/// The medium, and the features that the scene needs if it is used.
pub(crate) fn create(loader: &mut Loader, params: &Params, render_from_medium: DMat4) -> Result<(Medium, Features)> {
    let g = params.float("g", 0.0);
    params.require(g.abs() <= 1.0, "g", "must be between -1 and 1")?;
    let medium = Medium {
        kind: Kind::Homogeneous,
        g: g.clamp(-0.99, 0.99),
        bounds: Bounds::EMPTY,
        absorption: SpectralCurve::flat(1.0),
        scattering: SpectralCurve::flat(1.0),
        density: Grid::ABSENT,
        cells: UVec3::ONE,
        ranges: 0,
        colours: [Grid::ABSENT; 2],
        cloud: Cloud::default(),
        glow: Glow::DARK,
    };
    let mut builder = Builder { loader, params, render_from_medium, medium };
    match params.kind.as_str() {
        "homogeneous" => builder.homogeneous()?,
        "uniformgrid" => builder.uniform_grid()?,
        "rgbgrid" => builder.rgb_grid()?,
        "cloud" => builder.cloud()?,
        "nanovdb" => builder.nanovdb()?,
        _ => return Err(params.unknown_kind(&["homogeneous", "uniformgrid", "rgbgrid", "cloud", "nanovdb"])),
    }
    let invertible = builder.medium.density.voxel_from_render.rows.iter().all(|row| row.is_finite());
    params.require(invertible, "", "its voxels are too small to place")?;
    Ok((builder.medium, builder.medium.features()))
}

struct Builder<'a> {
    loader: &'a mut Loader,
    params: &'a Params,
    render_from_medium: DMat4,
    medium: Medium,
}

impl Builder<'_> {
    fn homogeneous(&mut self) -> Result<()> {
        let name = self.params.string("preset", "");
        if let Some(coefficients) = preset(name) {
            [self.medium.absorption, self.medium.scattering] =
                coefficients.map(|rgb| colour::from_rgb(self.loader, ColourSpace::Srgb, rgb, Role::Unbounded));
        } else {
            if !name.is_empty() {
                self.loader.warn(self.params, "preset", unknown("preset", name, preset_names()));
            }
            self.read_coefficients()?;
        }
        self.apply_scale()?;
        self.medium.glow.curve = self.radiance()?.scaled(self.factor("Lescale")?);
        Ok(())
    }

    fn uniform_grid(&mut self) -> Result<()> {
        self.read_coefficients()?;
        self.apply_scale()?;
        let density = self.numbers("density", 0.0)?;
        self.set_density(density.ok_or_else(|| self.params.error("density", "a value for each voxel is needed"))?)?;
        let (temperature, strength) = (self.numbers("temperature", f32::MIN)?, self.numbers("Lescale", 0.0)?);
        let both = temperature.is_some() && self.params.has("Le");
        self.params.require(!both, "Le", "cannot be given together with \"temperature\"")?;
        self.medium.glow.curve = self.radiance()?;
        self.set_temperature(temperature, 1.0);
        if self.medium.glow.shines() {
            // The default is a grid too, of one voxel, and fades towards its borders like any other.
            let extent = self.extent()?;
            let strength = strength.unwrap_or_else(|| Voxels::dense(UVec3::ONE, extent, 0.0, |_| 1.0));
            self.medium.glow.strength = self.store(strength);
        }
        Ok(())
    }

    fn rgb_grid(&mut self) -> Result<()> {
        self.apply_scale()?;
        let (params, extent) = (self.params, self.extent()?);
        let [absorption, scattering, radiance] = ["sigma_a", "sigma_s", "Le"].map(|name| self.spectra(name));
        let (factors, radiance) = ([absorption?, scattering?], radiance?);
        params.require(factors.iter().any(Option::is_some), "sigma_a", "it or \"sigma_s\" is needed")?;
        params.require(radiance.is_none() || factors[0].is_some(), "Le", "needs \"sigma_a\" too")?;

        let counts = self.counts()?;
        let greatest = |i: usize| factors.iter().map(|f| f.as_ref().map_or(1.0, |f| peak(f[i]))).fold(0.0, f32::max);
        let outside = if factors.iter().all(Option::is_some) { 0.0 } else { 1.0 };
        let bound = Voxels::dense(counts, extent, outside, greatest);
        self.set_majorants(&bound, |range| DensityRange { least: 0.0, ..range })?;
        (self.medium.kind, self.medium.density) = (Kind::RgbGrid, bound.placement(self.render_from_medium));

        let white = colour::illuminant(self.loader, params.colour_space);
        let strength = self.factor("Lescale")? * if radiance.is_some() { 1.0 } else { 0.0 };
        self.medium.glow.curve = white.scaled(strength);
        let flat = &mut self.loader.flat;
        let mut store = |spectra: Option<Vec<Vec4>>| {
            let voxels = spectra.map(|spectra| Voxels::dense(counts, extent, Vec4::ZERO, |i| spectra[i]));
            voxels.map_or(Grid::ABSENT, |v| v.store(self.render_from_medium, &mut flat.bricks, &mut flat.vectors))
        };
        (self.medium.colours, self.medium.glow.colour) = (factors.map(&mut store), store(radiance));
        Ok(())
    }

    fn cloud(&mut self) -> Result<()> {
        self.read_coefficients()?;
        let [density, wispiness, frequency] = [("density", 1.0), ("wispiness", 1.0), ("frequency", 5.0)]
            .map(|(name, default)| self.params.float(name, default));
        let range = DensityRange { least: 0.0, most: 1.0 };
        self.medium = Medium {
            kind: Kind::Cloud,
            bounds: self.extent()?,
            density: Grid { voxel_from_render: self.render_from_medium.inverse().as_mat4().into(), ..Grid::ABSENT },
            ranges: Span::append(&mut self.loader.flat.density_ranges, [range]).start,
            cloud: Cloud { density, wispiness, frequency },
            ..self.medium
        };
        Ok(())
    }

    fn nanovdb(&mut self) -> Result<()> {
        self.read_coefficients()?;
        self.apply_scale()?;
        let (params, bytes) = (self.params, self.loader.read(self.params, "filename")?);
        let unreadable =
            |cause| params.error("filename", format!("cannot read \"{}\": {cause}", params.string("filename", "")));
        let file = nanovdb::File::open(&bytes).map_err(unreadable)?;
        let (name, temperature_name) =
            (params.string("gridname", "density"), params.string("temperaturename", "temperature"));
        let (density, temperature) = rayon::join(|| file.grid(name, 0.0), || file.grid(temperature_name, f32::MIN));
        let missing = || params.error("gridname", unknown("grid", name, file.names()));
        self.set_density(density.map_err(unreadable)?.ok_or_else(missing)?)?;
        self.set_temperature(temperature.map_err(unreadable)?, self.factor("Lescale")?);
        Ok(())
    }

    fn read_coefficients(&mut self) -> Result<()> {
        for (name, curve) in [("sigma_a", &mut self.medium.absorption), ("sigma_s", &mut self.medium.scattering)] {
            *curve = colour::spectrum(self.loader, self.params, name, Role::Unbounded)?.unwrap_or(*curve);
            let usable = |value: &f32| (0.0..1e15).contains(value);
            self.params.require(
                colour::sampled(&self.loader.flat, *curve).iter().all(usable),
                name,
                "must be from 0 to 1e15",
            )?;
        }
        Ok(())
    }

    fn apply_scale(&mut self) -> Result<()> {
        let scale = self.factor("scale")?;
        self.medium.absorption.scale *= scale;
        self.medium.scattering.scale *= scale;
        Ok(())
    }

    fn factor(&self, name: &str) -> Result<f32> {
        let factor = self.params.float(name, 1.0);
        self.params.require((0.0..1e15).contains(&factor), name, "must be from 0 to 1e15").map(|()| factor)
    }

    fn radiance(&mut self) -> Result<SpectralCurve> {
        let curve = colour::spectrum(self.loader, self.params, "Le", Role::Illuminant)?.unwrap_or(Glow::DARK.curve);
        let seen = colour::photometric(&self.loader.flat, curve);
        Ok(curve.scaled(if seen > 0.0 { 1.0 / seen } else { 0.0 }))
    }

    fn extent(&self) -> Result<Bounds> {
        let extent = Bounds::around([self.params.vec3("p0", Vec3::ZERO), self.params.vec3("p1", Vec3::ONE)]);
        self.params.require(extent.size().min_element() > 0.0, "p1", "must differ from \"p0\" along every axis")?;
        Ok(extent)
    }

    fn counts(&self) -> Result<UVec3> {
        let mut counts = UVec3::ONE;
        for (axis, name) in ["nx", "ny", "nz"].into_iter().enumerate() {
            counts[axis] = self.params.integer(name, 1).max(0) as u32;
            self.params.require((1..=1 << 16).contains(&counts[axis]), name, "must be from 1 to 65536")?;
        }
        Ok(counts)
    }

    /// Whether the parameter `name`, of `len` values, is given. If so, it must fill the grid.
    fn is_given(&self, name: &str, len: usize) -> Result<bool> {
        let voxels = self.counts()?.as_u64vec3().element_product();
        let message = format_args!("has {len} values, but nx × ny × nz is {voxels}");
        self.params.require(len == 0 || len as u64 == voxels, name, message).map(|()| len > 0)
    }

    /// A grid of numbers, which are raised to `floor`.
    fn numbers(&self, name: &str, floor: f32) -> Result<Option<Voxels<f32>>> {
        let (values, counts, extent) = (self.params.floats(name), self.counts()?, self.extent()?);
        Ok(self.is_given(name, values.len())?.then(|| Voxels::dense(counts, extent, 0.0, |i| values[i].max(floor))))
    }

    /// A sigmoid and its scale for each voxel.
    fn spectra(&self, name: &str) -> Result<Option<Vec<Vec4>>> {
        let colours = self.params.rgbs(name);
        let curves = colours.iter().map(|rgb| self.params.colour_space.unbounded(rgb.max(Vec3::ZERO)));
        Ok(self
            .is_given(name, colours.len())?
            .then(|| curves.map(|curve| curve.coefficients.extend(curve.scale)).collect()))
    }

    fn store(&mut self, voxels: Voxels<f32>) -> Grid {
        voxels.store(self.render_from_medium, &mut self.loader.flat.bricks, &mut self.loader.flat.voxels)
    }

    fn set_density(&mut self, density: Voxels<f32>) -> Result<()> {
        self.set_majorants(&density, |range| range)?;
        (self.medium.kind, self.medium.density) = (Kind::Grid, self.store(density));
        Ok(())
    }

    fn set_majorants(&mut self, density: &Voxels<f32>, adjust: impl Fn(DensityRange) -> DensityRange) -> Result<()> {
        let greatest = |curve| colour::maximum(&self.loader.flat, curve);
        let extinction = greatest(self.medium.absorption) + greatest(self.medium.scattering);
        let (cells, ranges) = density.majorants(self.render_from_medium, extinction);
        self.params.require(
            ranges.iter().all(|range| range.most * extinction < 1e30),
            "",
            "it is too dense to render",
        )?;
        (self.medium.bounds, self.medium.cells) = (density.bounds, cells);
        self.medium.ranges = Span::append(&mut self.loader.flat.density_ranges, ranges.into_iter().map(adjust)).start;
        Ok(())
    }

    fn set_temperature(&mut self, temperature: Option<Voxels<f32>>, strength: f32) {
        let params = self.params;
        self.medium.glow.temperature_offset = params.float("temperatureoffset", params.float("temperaturecutoff", 0.0));
        self.medium.glow.temperature_scale = params.float("temperaturescale", 1.0);
        if let Some(temperature) = temperature {
            self.medium.glow.curve = SpectralCurve::flat(strength);
            self.medium.glow.temperature = self.store(temperature);
        }
    }
}

/// The greatest value of a scaled sigmoid. Its parabola, on [-1, 1], peaks at an end or at its vertex.
fn peak(spectrum: Vec4) -> f32 {
    let vertex = if spectrum.x < 0.0 { (-0.5 * spectrum.y / spectrum.x).clamp(-1.0, 1.0) } else { 1.0 };
    let highest = [-1.0, vertex, 1.0]
        .map(|t| (spectrum.x * t + spectrum.y) * t + spectrum.z)
        .into_iter()
        .fold(f32::MIN, f32::max);
    spectrum.w * (0.5 + 0.5 * highest / highest.hypot(1.0))
}

//! Media. Each has the same index in the flat scene as in the model.
//!
//! A grid's voxels are stored once. A change of coefficients or of place makes only its majorants again.

use super::Update;
use super::spectrum::{self, Role};
use super::tables::{BRICKS, DENSITY_RANGES, Key, Lease, Table, Tables, VECTORS, VOXELS};
use crate::assets::voxels::{BRICK_LEN, Voxels};
use crate::diagnostics::{Diagnostics, Result};
use crate::model::{
    self, Coefficients, Declaration, Declared, Kelvins, Lattice, MediumId, MediumKind, Numbers, Spectrum,
};
use glam::{DMat3, DMat4, DVec3, UVec3, Vec3, Vec4};
use std::cell::LazyCell;
use std::ops::Deref;
use std::sync::Arc;
use whitecap_shading::Features;
use whitecap_shading::math::{Affine, Bounds};
use whitecap_shading::medium::grid::Grid;
use whitecap_shading::medium::{Cloud, DensityRange, Kind, Medium, MediumEmission};
use whitecap_shading::spectrum::SpectralCurve;

const VACUUM: Medium = Medium {
    kind: Kind::Homogeneous,
    g: 0.0,
    bounds: Bounds::EMPTY,
    absorption: SpectralCurve::flat(0.0),
    scattering: SpectralCurve::flat(0.0),
    density: Grid::ABSENT,
    cells: UVec3::ONE,
    ranges: 0,
    colours: [Grid::ABSENT; 2],
    cloud: Cloud { density: 0.0, wispiness: 0.0, frequency: 0.0 },
    emission: MediumEmission::DARK,
};

#[derive(Clone, Default)]
pub(super) struct Media {
    /// For each medium, the features that the scene needs if a ray can enter it.
    made: Arc<Vec<(Features, Arc<[Lease]>)>>,
    /// In the world, for the media that follow it.
    camera_position: DVec3,
}

impl Media {
    pub fn update(&mut self, update: Update, tables: &mut Tables, diagnostics: &mut Diagnostics) {
        let media = &update.model.media;
        if update.previous.is_none() {
            tables.flat.media = vec![VACUUM; media.len()].into();
            Arc::make_mut(&mut self.made).resize(media.len(), Default::default());
        }
        let camera_position = update.model.camera.transform.middle();
        let camera_has_moved = std::mem::replace(&mut self.camera_position, camera_position) != camera_position;
        for (index, medium) in media.iter().enumerate() {
            let follows_camera = medium.value.follows_camera;
            if !(update.changes(|model| &model.media, index) || follows_camera && camera_has_moved) {
                continue;
            }
            let shift = DMat4::from_translation(if follows_camera { camera_position } else { DVec3::ZERO });
            let render_from_medium = update.render_from_world * shift * medium.transform.start;
            let created = diagnostics.check(create(medium, render_from_medium, tables));
            tables.flat.media[index] = created.unwrap_or(VACUUM);
            let features = created.map_or(Features::EMPTY, |medium| medium.features());
            Arc::make_mut(&mut self.made)[index] = (features, tables.take_leases().into());
        }
    }

    pub fn features(&self, entered: impl Iterator<Item = MediumId>) -> Features {
        entered.fold(Features::EMPTY, |all, medium| all | self.made[medium.index()].0)
    }
}

fn create(declared: &Declared<model::Medium>, render_from_medium: DMat4, tables: &mut Tables) -> Result<Medium> {
    let Declared { value: given, declaration, .. } = declared;
    let medium = Medium { g: given.g.clamp(-0.99, 0.99), ..VACUUM };
    let mut builder = Builder { tables, declaration, render_from_medium, scale: given.scale, medium };
    match &given.kind {
        MediumKind::Homogeneous { coefficients, emission, emission_scale } => {
            builder.set_coefficients(coefficients)?;
            builder.medium.emission.curve = builder.radiance(emission).scaled(*emission_scale);
        }
        MediumKind::Grid { coefficients, lattice, density, emission, emission_scale, temperature, kelvins } => {
            builder.set_coefficients(coefficients)?;
            builder.set_density(dense_grid(lattice, density, 0.0))?;
            builder.medium.emission.curve = builder.radiance(emission);
            let temperature = temperature.as_ref().map(|numbers| dense_grid(lattice, numbers, f32::MIN));
            builder.set_temperature(temperature, kelvins, 1.0);
            builder.set_strength(lattice, emission_scale);
        }
        MediumKind::RgbGrid { lattice, absorption, scattering, emission, emission_scale } => {
            builder.medium.absorption = SpectralCurve::flat(given.scale);
            builder.medium.scattering = SpectralCurve::flat(given.scale);
            builder.set_colours(lattice, [absorption, scattering])?;
            let strength = if emission.is_some() { *emission_scale } else { 0.0 };
            builder.medium.emission.curve = builder.tables.illuminant(declaration.colour_space).scaled(strength);
            builder.medium.emission.colour = builder.store_spectra(lattice, emission);
        }
        &MediumKind::Cloud { ref coefficients, corners, density, wispiness, frequency } => {
            builder.set_coefficients(coefficients)?;
            builder.set_cloud(Cloud { density, wispiness, frequency }, corners);
        }
        MediumKind::Sparse { coefficients, grids, emission_scale, kelvins } => {
            let key = |what| Key::new(what).of(grids);
            builder.set_coefficients(coefficients)?;
            builder.set_density(Source { key: key("density"), voxels: &grids.density })?;
            let temperature = grids.temperature.as_ref().map(|voxels| Source { key: key("temperature"), voxels });
            builder.set_temperature(temperature, kelvins, *emission_scale);
        }
    }
    let invertible = builder.medium.density.voxel_from_render.rows.iter().all(|row| row.is_finite());
    declaration.require(invertible, "", "its voxels are too small to place")?;
    Ok(builder.medium)
}

/// A grid, which is built only if the tables lack something that is made from it.
struct Source<V> {
    key: Key,
    voxels: V,
}

fn lattice_key(what: &str, lattice: &Lattice) -> Key {
    Key::new(what).and(&lattice.counts.to_array()).and(&lattice.corners.map(|corner| corner.to_array()))
}

/// Its numbers are raised to `floor`.
fn dense_grid(lattice: &Lattice, numbers: &Numbers, floor: f32) -> Source<impl Deref<Target = Voxels<f32>>> {
    let build = move || Voxels::dense(lattice.counts, Bounds::around(lattice.corners), 0.0, |i| numbers[i].max(floor));
    Source { key: lattice_key("numbers", lattice).of(numbers).and(&[floor]), voxels: LazyCell::new(build) }
}

struct Builder<'a> {
    tables: &'a mut Tables,
    declaration: &'a Declaration,
    render_from_medium: DMat4,
    scale: f32,
    medium: Medium,
}

impl Builder<'_> {
    fn set_coefficients(&mut self, coefficients: &Coefficients) -> Result<()> {
        self.medium.absorption = self.coefficient("sigma_a", &coefficients.absorption)?;
        self.medium.scattering = self.coefficient("sigma_s", &coefficients.scattering)?;
        Ok(())
    }

    fn coefficient(&mut self, name: &str, given: &Spectrum) -> Result<SpectralCurve> {
        let curve = self.tables.curve(given, Role::Unbounded);
        let usable = spectrum::sampled(&self.tables.flat, curve).iter().all(|value| (0.0..1e15).contains(value));
        self.declaration.require(usable, name, "must be from 0 to 1e15")?;
        Ok(curve.scaled(self.scale))
    }

    fn radiance(&mut self, given: &Option<Spectrum>) -> SpectralCurve {
        let curve =
            given.as_ref().map_or(MediumEmission::DARK.curve, |given| self.tables.curve(given, Role::Illuminant));
        let seen = spectrum::photometric(&self.tables.flat, curve);
        curve.scaled(if seen > 0.0 { 1.0 / seen } else { 0.0 })
    }

    fn set_cloud(&mut self, cloud: Cloud, corners: [Vec3; 2]) {
        let range = DensityRange { least: 0.0, most: 1.0 };
        self.medium.kind = Kind::Cloud;
        self.medium.cloud = cloud;
        self.medium.bounds = Bounds::around(corners);
        self.medium.density.voxel_from_render = self.render_from_medium.inverse().as_mat4().into();
        self.medium.ranges = self.tables.once(Key::new("cloud"), |tables| tables.store(DENSITY_RANGES, [range]).start);
    }

    fn set_density(&mut self, density: Source<impl Deref<Target = Voxels<f32>>>) -> Result<()> {
        self.set_majorants(&density, |range| range)?;
        self.medium.kind = Kind::Grid;
        self.medium.density = self.store(VOXELS, density);
        Ok(())
    }

    /// Also sets the density's map, and the bounds in it.
    fn set_majorants(
        &mut self,
        density: &Source<impl Deref<Target = Voxels<f32>>>,
        adjust: impl Fn(DensityRange) -> DensityRange,
    ) -> Result<()> {
        let greatest = |curve| spectrum::maximum(&self.tables.flat, curve);
        let extinction = greatest(self.medium.absorption) + greatest(self.medium.scattering);
        let linear = DMat3::from_mat4(self.render_from_medium).to_cols_array();
        let key = density.key.clone().and(b"majorants").and(&[extinction]).and(&linear);
        let (cells, ranges, bounds, medium_from_voxel) = self.tables.try_once(key, |tables| {
            let (cells, ranges) = density.voxels.majorants(self.render_from_medium, extinction);
            let usable = ranges.iter().all(|range| range.most * extinction < 1e30);
            self.declaration.require(usable, "", "it is too dense to render")?;
            let ranges = tables.store(DENSITY_RANGES, ranges.into_iter().map(adjust)).start;
            Result::<_>::Ok((cells, ranges, density.voxels.bounds, density.voxels.medium_from_voxel))
        })?;
        self.medium = Medium { cells, ranges, bounds, ..self.medium };
        self.medium.density.voxel_from_render = self.voxel_from_render(medium_from_voxel);
        Ok(())
    }

    /// The two grids of coefficients of an RGB grid.
    fn set_colours(&mut self, lattice: &Lattice, factors: [&Option<Numbers>; 2]) -> Result<()> {
        let space = self.declaration.colour_space;
        let peak_of = |colours: &Option<Numbers>, i| colours.as_ref().map_or(1.0, |rgbs| peak(sigmoid(space, rgbs, i)));
        let greatest = |i| factors.map(|colours| peak_of(colours, i)).into_iter().fold(0.0, f32::max);
        let outside = if factors.iter().all(|colours| colours.is_some()) { 0.0 } else { 1.0 };
        let key = factors.into_iter().flatten().fold(lattice_key("RGB bound", lattice), Key::of);
        let bound = LazyCell::new(|| Voxels::dense(lattice.counts, Bounds::around(lattice.corners), outside, greatest));
        let bound = Source { key: key.and(&[space as u8]), voxels: bound };
        self.set_majorants(&bound, |range| DensityRange { least: 0.0, ..range })?;
        self.medium.kind = Kind::RgbGrid;
        self.medium.colours = factors.map(|colours| self.store_spectra(lattice, colours));
        Ok(())
    }

    fn store_spectra(&mut self, lattice: &Lattice, colours: &Option<Numbers>) -> Grid {
        let Some(rgbs) = colours else { return Grid::ABSENT };
        let space = self.declaration.colour_space;
        let build =
            || Voxels::dense(lattice.counts, Bounds::around(lattice.corners), Vec4::ZERO, |i| sigmoid(space, rgbs, i));
        let key = lattice_key("spectra", lattice).of(rgbs).and(&[space as u8]);
        self.store(VECTORS, Source { key, voxels: LazyCell::new(build) })
    }

    fn set_temperature(
        &mut self,
        grid: Option<Source<impl Deref<Target = Voxels<f32>>>>,
        kelvins: &Kelvins,
        strength: f32,
    ) {
        self.medium.emission.temperature_offset = kelvins.offset;
        self.medium.emission.temperature_scale = kelvins.scale;
        if let Some(grid) = grid {
            self.medium.emission.curve = SpectralCurve::flat(strength);
            self.medium.emission.temperature = self.store(VOXELS, grid);
        }
    }

    fn set_strength(&mut self, lattice: &Lattice, strength: &Option<Numbers>) {
        if !self.medium.emission.shines() {
            return;
        }
        self.medium.emission.strength = match strength {
            Some(numbers) => self.store(VOXELS, dense_grid(lattice, numbers, 0.0)),
            // The default is a grid too, of one voxel, and fades towards its borders like any other.
            None => {
                let voxels = &Voxels::dense(UVec3::ONE, Bounds::around(lattice.corners), 0.0, |_| 1.0);
                self.store(VOXELS, Source { key: lattice_key("one voxel", lattice), voxels })
            }
        };
    }

    /// Puts the grid in the scene's bricks and in `table`.
    fn store<T: Copy>(&mut self, table: Table<T>, source: Source<impl Deref<Target = Voxels<T>>>) -> Grid {
        let (size, bricks, medium_from_voxel) = self.tables.once(source.key, |tables| {
            let voxels = &*source.voxels;
            let start = tables.store(table, voxels.bricks.as_flattened().iter().copied()).start;
            let bricks = tables.store(BRICKS, voxels.table.iter().map(|brick| start + brick * BRICK_LEN as u32));
            (voxels.size, bricks.start, voxels.medium_from_voxel)
        });
        Grid { size, bricks, voxel_from_render: self.voxel_from_render(medium_from_voxel) }
    }

    fn voxel_from_render(&self, medium_from_voxel: DMat4) -> Affine {
        (self.render_from_medium * medium_from_voxel).inverse().as_mat4().into()
    }
}

/// The sigmoid of one voxel's colour, and its scale.
fn sigmoid(space: crate::colour::ColourSpace, rgbs: &[f32], voxel: usize) -> Vec4 {
    let curve = space.unbounded(Vec3::from_slice(&rgbs[3 * voxel..]).max(Vec3::ZERO));
    curve.coefficients.extend(curve.scale)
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

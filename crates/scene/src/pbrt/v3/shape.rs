//! Shapes. Those that v4 lacks become triangle meshes.

use super::{Upgrade, Value};
use crate::diagnostics::Result;
use crate::limits;
use crate::pbrt::params::{Param, Params, Type, Values};
use glam::{DVec2, DVec3, DVec4, Vec3, dvec2, dvec3};

/// Points around a quadric's axis. Its outline is then within a 3,000th of its radius.
const AROUND: usize = 129;
/// Points each way on a NURBS patch, as in v3.
const NURBS_POINTS: usize = 30;

impl Upgrade<'_, '_> {
    /// `opacity` is that of the shape's material.
    pub fn shape(&mut self, opacity: Option<Value>) -> Result<()> {
        match &*self.params.kind {
            "loopsubdiv" => self.rename("nlevels", "levels"),
            "trianglemesh" | "plymesh" => self.mesh(),
            "cone" | "paraboloid" | "hyperboloid" => self.tessellate(quadric(self.params)),
            "heightfield" => self.tessellate(heightfield(self.params)?),
            "nurbs" => self.tessellate(nurbs(self.params)?),
            _ => {}
        }
        let alpha = match (opacity, self.peek("alpha")) {
            (None, _) => return Ok(()),
            (Some(opacity), None) => opacity,
            (Some(opacity), Some(own)) => self.helper_texture("scale", true, vec![("tex", own), ("scale", opacity)]),
        };
        self.set("alpha", alpha);
        Ok(())
    }

    fn mesh(&mut self) {
        self.remove(&["discarddegenerateUVs", "shadowalpha"]);
        self.rename("st", "uv");
        if let Some(uv) = self.params.list.iter_mut().find(|param| param.name == "uv" && param.declared == Type::Float)
        {
            uv.declared = Type::Point2;
            let location = uv.location;
            self.note(location);
        }
    }

    fn tessellate(&mut self, grid: Grid) {
        let location = self.params.location;
        let [columns, rows] = grid.size.map(|count| count as i32);
        let corners = (0..rows - 1).flat_map(|row| (0..columns - 1).map(move |column| row * columns + column));
        let indices = corners.flat_map(|at| [at, at + 1, at + columns + 1, at, at + columns + 1, at + columns]);
        let uvs = grid.uvs.iter().flat_map(|uv| uv.as_vec2().to_array());
        let points = |points: &[DVec3]| Value::Points(points.iter().map(|point| point.as_vec3().into()).collect());
        self.note(location);
        self.params.kind = "trianglemesh".into();
        self.set("P", points(&grid.positions));
        self.set("N", points(&grid.normals));
        self.params.list.insert(0, Param::new("indices", Type::Integer, Values::Integers(indices.collect()), location));
        self.params.list.insert(0, Param::new("uv", Type::Point2, Values::floats(Vec::from_iter(uvs)), location));
    }
}

/// Vertices row by row, with u varying fastest.
struct Grid {
    size: [usize; 2],
    uvs: Vec<DVec2>,
    positions: Vec<DVec3>,
    normals: Vec<DVec3>,
}

fn unit_square([columns, rows]: [usize; 2]) -> Vec<DVec2> {
    let last = dvec2(columns as f64, rows as f64) - 1.0;
    (0..rows).flat_map(|row| (0..columns).map(move |column| dvec2(column as f64, row as f64) / last)).collect()
}

/// Samples a surface over the unit square. Its normals come from just inside, since it may shrink to a point at an edge.
fn smooth_grid(size: [usize; 2], surface: impl Fn(DVec2) -> DVec3) -> Grid {
    const STEP: f64 = 1e-5;
    let normal = |uv: &DVec2| {
        let uv = uv.clamp(DVec2::splat(2.0 * STEP), DVec2::splat(1.0 - 2.0 * STEP));
        let [along_u, along_v] = [DVec2::X, DVec2::Y].map(|axis| surface(uv + STEP * axis) - surface(uv - STEP * axis));
        along_u.cross(along_v).normalize_or_zero()
    };
    let uvs = unit_square(size);
    Grid {
        size,
        positions: uvs.iter().map(|&uv| surface(uv)).collect(),
        normals: uvs.iter().map(normal).collect(),
        uvs,
    }
}

/// A line or a parabola, swept around the z axis.
fn quadric(params: &Params) -> Grid {
    let number = |name, default| f64::from(params.float(name, default));
    let sweep = number("phimax", 360.0).clamp(0.0, 360.0).to_radians();
    let swept = |point: DVec3, u: f64| point.rotate_z(u * sweep);
    match &*params.kind {
        "cone" => {
            let base = DVec3::X * number("radius", 1.0);
            let apex = DVec3::Z * number("height", 1.0);
            smooth_grid([AROUND, 17], |uv| swept(base.lerp(apex, uv.y), uv.x))
        }
        "hyperboloid" => {
            let first = params.vec3("p1", Vec3::ZERO).as_dvec3();
            let second = params.vec3("p2", Vec3::ONE).as_dvec3();
            let [from, to] = if second.z == 0.0 { [second, first] } else { [first, second] };
            smooth_grid([AROUND, 65], |uv| swept(from.lerp(to, uv.y), uv.x))
        }
        _ => {
            let radius = number("radius", 1.0);
            let heights = dvec2(number("zmin", 0.0), number("zmax", 1.0)).max(DVec2::ZERO);
            let [low, high] = [heights.min_element(), heights.max_element()];
            // Even steps of the radius follow the tip, where even steps of v would not.
            let point = |step: f64| {
                let fraction = (low / high).sqrt() * (1.0 - step) + step;
                dvec3(radius * fraction, 0.0, high * fraction * fraction)
            };
            let mut grid = smooth_grid([AROUND, 65], |uv| swept(point(uv.y), uv.x));
            grid.uvs
                .iter_mut()
                .zip(&grid.positions)
                .for_each(|(uv, at)| uv.y = ((at.z.max(low) - low) / (high - low).max(1e-30)).clamp(0.0, 1.0));
            grid
        }
    }
}

fn counts(params: &Params) -> Result<[usize; 2]> {
    let counts = ["nu", "nv"].map(|name| params.integer(name, 0).max(0) as usize);
    params.require(counts[0] >= 2 && counts[1] >= 2, "nu", "it and \"nv\" must each be at least 2")?;
    Ok(counts)
}

fn heightfield(params: &Params) -> Result<Grid> {
    let size = counts(params)?;
    let heights = params.floats("Pz");
    params.require(heights.len() == size[0] * size[1], "Pz", "needs nu × nv heights")?;
    let uvs = unit_square(size);
    let positions = uvs.iter().zip(heights.iter()).map(|(uv, &height)| uv.extend(height.into())).collect();
    Ok(Grid { size, uvs, positions, normals: Vec::new() })
}

/// One direction of a NURBS patch.
struct Spline {
    order: usize,
    knots: Vec<f64>,
    range: [f64; 2],
}

impl Spline {
    fn read(params: &Params, names: [&'static str; 4], points: usize) -> Result<Self> {
        let [order_name, knots_name, start_name, end_name] = names;
        let order = params.integer(order_name, 0).max(0) as usize;
        let most = points.min(limits::NURBS_ORDER);
        params.require((1..=most).contains(&order), order_name, format_args!("must be from 1 to {most}"))?;
        let knots = params.floats(knots_name);
        let message = format_args!("needs {} values that never fall", points + order);
        params.require(knots.len() == points + order && knots.is_sorted(), knots_name, message)?;
        let range = [params.float(start_name, knots[order - 1]), params.float(end_name, knots[points])].map(f64::from);
        Ok(Self { order, knots: knots.iter().map(|&knot| knot.into()).collect(), range })
    }

    fn parameter(&self, fraction: f64) -> f64 {
        self.range[0] * (1.0 - fraction) + self.range[1] * fraction
    }

    /// De Boor's algorithm, on the control points that `point` gives by index.
    fn evaluate(&self, fraction: f64, point: impl Fn(usize) -> DVec4) -> DVec4 {
        let t = self.parameter(fraction);
        let degree = self.order - 1;
        let first = self.knots[self.order..self.knots.len() - self.order].partition_point(|&knot| knot < t);
        let mut blend: Vec<DVec4> = (first..=first + degree).map(point).collect();
        for level in 1..=degree {
            for i in (level..=degree).rev() {
                let [low, high] = [self.knots[first + i], self.knots[first + i + self.order - level]];
                blend[i] = blend[i - 1].lerp(blend[i], if low < high { (t - low) / (high - low) } else { 0.0 });
            }
        }
        blend[degree]
    }
}

fn nurbs(params: &Params) -> Result<Grid> {
    let [columns, rows] = counts(params)?;
    let mut points: Vec<DVec4> = params.vec3s("P").iter().map(|point| point.as_dvec3().extend(1.0)).collect();
    points.extend(params.floats("Pw").as_chunks().0.iter().map(|&point| glam::Vec4::from_array(point).as_dvec4()));
    params.require(points.len() == columns * rows, "P", "it or \"Pw\" must have nu × nv points")?;
    let along_u = Spline::read(params, ["uorder", "uknots", "u0", "u1"], columns)?;
    let along_v = Spline::read(params, ["vorder", "vknots", "v0", "v1"], rows)?;
    let mut grid = smooth_grid([NURBS_POINTS; 2], |uv| {
        let weighted = along_v.evaluate(uv.y, |row| along_u.evaluate(uv.x, |column| points[row * columns + column]));
        weighted.truncate() / weighted.w
    });
    grid.uvs.iter_mut().for_each(|uv| *uv = dvec2(along_u.parameter(uv.x), along_v.parameter(uv.y)));
    Ok(grid)
}

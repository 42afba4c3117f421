//! The scene's opacity maps as OptiX's opacity micromaps, which settle most hits without an any-hit program.

use super::Optix;
use super::builder::KIND;
use crate::{Buffer, Result};
use glam::UVec2;
use rayon::prelude::*;
use std::collections::BTreeSet;
use whitecap_optix_sys::{self as sys, function};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{AlphaRange, Opacity, OpacityMap};
use whitecap_shading::{Scene, Span};

const ACTION: &str = "building opacity micromaps";
const FORMAT: sys::OptixOpacityMicromapFormat = sys::OPTIX_OPACITY_MICROMAP_FORMAT_4_STATE;

pub struct Micromaps {
    /// In the order of the array, which is theirs.
    maps: Vec<OpacityMap>,
    array: Buffer,
}

/// Which micromap each triangle of a run has. It must outlive the build that it is an input of.
pub struct Assignment {
    array: u64,
    indices: Buffer,
    usage: Vec<sys::OptixOpacityMicromapUsageCount>,
}

impl Micromaps {
    /// Whether any cell of any map is clear or opaque.
    pub fn would_help(scene: &FlatScene) -> bool {
        AlphaRange::all_in(&scene.alpha_ranges).any(|range| range.opacity() != Opacity::Unknown)
    }

    pub fn build(optix: &Optix, scene: Scene) -> Result<Self> {
        let all = (0..scene.opacity_maps().len()).map(|primitive| scene.opacity_maps()[primitive]);
        let maps = Vec::from_iter(BTreeSet::from_iter(all));
        let mut words = Vec::new();
        let mut descriptions = Vec::new();
        for (map, own) in maps.iter().zip(maps.par_iter().map(|&map| states(scene, map)).collect::<Vec<_>>()) {
            descriptions.push(sys::OptixOpacityMicromapDesc {
                byteOffset: size_of_val(words.as_slice()) as u32,
                subdivisionLevel: map.level() as u16,
                format: FORMAT as u16,
            });
            words.extend(own);
        }
        let entry =
            |(level, count)| sys::OptixOpacityMicromapHistogramEntry { count, subdivisionLevel: level, format: FORMAT };
        let histogram: Vec<_> = count_by_level(&maps).map(entry).collect();

        let device = optix.device();
        let words = device.upload(KIND, &words)?;
        let descriptions = device.upload(KIND, &descriptions)?;
        let input = sys::OptixOpacityMicromapArrayBuildInput {
            flags: sys::OPTIX_OPACITY_MICROMAP_FLAG_PREFER_FAST_TRACE,
            inputBuffer: words.address(),
            perMicromapDescBuffer: descriptions.address(),
            perMicromapDescStrideInBytes: 0,
            numMicromapHistogramEntries: histogram.len() as u32,
            micromapHistogramEntries: histogram.as_ptr(),
        };
        let mut sizes = sys::OptixMicromapBufferSizes::default();
        // SAFETY: the input points at the locals above.
        optix.call(ACTION, |_| unsafe {
            function!(optixOpacityMicromapArrayComputeMemoryUsage)(optix.handle(), &input, &mut sizes)
        })?;
        let array = device.alloc(KIND, sizes.outputSizeInBytes)?;
        let scratch = device.alloc(KIND, sizes.tempSizeInBytes)?;
        let buffers = sys::OptixMicromapBuffers {
            output: array.address(),
            outputSizeInBytes: array.len(),
            temp: scratch.address(),
            tempSizeInBytes: scratch.len(),
        };
        // SAFETY: as above, and the buffers have the sizes that OptiX asked for.
        optix.call(ACTION, |stream| unsafe {
            function!(optixOpacityMicromapArrayBuild)(optix.handle(), stream, &input, &buffers)
        })?;
        device.synchronize(ACTION)?;
        Ok(Self { maps, array })
    }

    pub fn assign(&self, optix: &Optix, scene: Scene, triangles: Span) -> Result<Assignment> {
        let mapped = triangles.start..triangles.range().end.min(scene.opacity_maps().len());
        let maps: Vec<_> = mapped.map(|primitive| scene.opacity_maps()[primitive]).collect();
        let index = |map| self.maps.binary_search(map).expect("every map is in the array") as i32;
        let mut indices: Vec<_> = maps.iter().map(index).collect();
        indices.resize(triangles.len as usize, sys::OPTIX_OPACITY_MICROMAP_PREDEFINED_INDEX_FULLY_UNKNOWN_TRANSPARENT);
        let usage =
            |(level, count)| sys::OptixOpacityMicromapUsageCount { count, subdivisionLevel: level, format: FORMAT };
        Ok(Assignment {
            array: self.array.address(),
            indices: optix.device().upload(KIND, &indices)?,
            usage: count_by_level(&maps).map(usage).collect(),
        })
    }
}

impl Assignment {
    pub fn input(&self) -> sys::OptixBuildInputOpacityMicromap {
        if self.usage.is_empty() {
            return Default::default();
        }
        sys::OptixBuildInputOpacityMicromap {
            indexingMode: sys::OPTIX_OPACITY_MICROMAP_ARRAY_INDEXING_MODE_INDEXED,
            opacityMicromapArray: self.array,
            indexBuffer: self.indices.address(),
            indexSizeInBytes: size_of::<i32>() as u32,
            numMicromapUsageCounts: self.usage.len() as u32,
            micromapUsageCounts: self.usage.as_ptr(),
            ..Default::default()
        }
    }
}

/// Each level that occurs, and how often.
fn count_by_level(maps: &[OpacityMap]) -> impl Iterator<Item = (u32, u32)> {
    let mut counts = [0; sys::OPTIX_OPACITY_MICROMAP_MAX_SUBDIVISION_LEVEL as usize + 1];
    maps.iter().for_each(|map| counts[map.level() as usize] += 1);
    (0..).zip(counts).filter(|&(_, count)| count > 0)
}

/// Each micro-triangle is half a cell of the map, and takes that cell's opacity, in two bits.
fn states(scene: Scene, map: OpacityMap) -> Vec<u32> {
    let mut states: Vec<Opacity> = Vec::with_capacity(1 << (2 * map.level()));
    let whole = [UVec2::ZERO, UVec2::X, UVec2::Y].map(|corner| corner * map.side());
    visit_micro_triangles(whole, map.level(), &mut |cell| states.push(map.cell(scene, cell.x, cell.y).opacity()));
    let word = |states: &[Opacity]| states.iter().rev().fold(0, |word, &state| word << 2 | state as u32);
    states.chunks(16).map(word).collect()
}

/// Gives the cell of each, in OptiX's order: along the "bird curve" of the Vulkan specification.
fn visit_micro_triangles([a, b, c]: [UVec2; 3], level: u32, visit: &mut impl FnMut(UVec2)) {
    if level == 0 {
        return visit(a.min(b).min(c));
    }
    let [ab, bc, ca] = [a + b, b + c, c + a].map(|sum| sum / 2);
    for quarter in [[a, ab, ca], [ca, bc, ab], [ab, b, bc], [bc, ca, c]] {
        visit_micro_triangles(quarter, level - 1, visit);
    }
}

/// The cells are those of `optixMicromapIndexToBaseBarycentrics`.
#[test]
fn micro_triangles_come_in_the_order_of_optix() {
    let mut cells = Vec::new();
    visit_micro_triangles([[0, 0], [4, 0], [0, 4]].map(UVec2::from), 2, &mut |cell| cells.push(4 * cell.y + cell.x));
    assert_eq!(cells, [0, 0, 1, 4, 4, 5, 5, 1, 2, 2, 3, 6, 9, 8, 8, 12]);
}

//! Reads the scene's PLY files, in parallel.

use super::Looks;
use crate::describe::{Description, Placing, PlyShape};
use crate::files::Files;
use crate::mesh::{Mesh, PlacedMesh};
use crate::{Loader, Result, ply, shape};
use whitecap_shading::{Features, NONE};

pub(super) enum PlyMesh {
    Placed(PlacedMesh),
    /// It is displaced or has patches, and so has to wait for textures and materials.
    Unplaced(Mesh),
}

/// One result for each PLY shape. The calling thread runs `meanwhile`.
pub(super) fn read_while(
    scene: &mut Description,
    meanwhile: impl FnOnce(&mut Description),
) -> Vec<Result<PlyMesh, String>> {
    let job = |PlyShape { params, placing }: &PlyShape| {
        (params.string("filename", "").to_owned(), *placing, params.texture("displacement").is_some())
    };
    let jobs: Vec<_> = scene.shapes.ply_shapes.iter().map(job).collect();
    let (files, mut meshes) = (scene.loader.files.clone(), Vec::new());
    let run = |(name, placing, displaced): (String, Placing, bool)| read(&files, &name, &placing, displaced);
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| meshes = files.in_parallel(jobs, run));
        meanwhile(scene);
    });
    meshes
}

fn read(files: &Files, name: &str, placing: &Placing, displaced: bool) -> Result<PlyMesh, String> {
    if name.is_empty() {
        return Err("a file name is needed".into());
    }
    let path = files.resolve(name)?;
    let in_file = |cause| format!("{}: {cause}", path.display());
    let mesh = ply::read(&files.read(&path)?).map_err(in_file)?;
    if displaced || !mesh.patches.is_empty() {
        return Ok(PlyMesh::Unplaced(mesh));
    }
    mesh.place(placing.prototype_from_object, placing.reversed).map(PlyMesh::Placed).map_err(in_file)
}

pub(super) fn add(scene: &mut Description, meshes: Vec<Result<PlyMesh, String>>, looks: &Looks) {
    let Description { loader, shapes, .. } = scene;
    let placed = meshes.iter().filter_map(|mesh| if let Ok(PlyMesh::Placed(mesh)) = mesh { Some(mesh) } else { None });
    loader.flat.vertices.reserve_exact(placed.clone().map(|mesh| mesh.vertices.len()).sum());
    shapes.indices.reserve_exact(placed.map(|mesh| mesh.triangles.len() + mesh.patches.len()).sum());
    for (ply_shape, mesh) in std::mem::take(&mut shapes.ply_shapes).into_iter().zip(meshes) {
        let placed = finish(loader, &ply_shape, mesh, looks);
        if let Some(placed) = loader.conclude(&ply_shape.params, placed) {
            shapes.add_mesh(&mut loader.flat, &ply_shape.placing, placed);
        }
    }
}

fn finish(
    loader: &mut Loader,
    ply_shape: &PlyShape,
    mesh: Result<PlyMesh, String>,
    looks: &Looks,
) -> Result<PlacedMesh> {
    let PlyShape { params, placing: Placing { prototype_from_object, reversed, look, .. } } = ply_shape;
    params.ignore(&["edgelength"]);
    let mut mesh = match mesh.map_err(|cause| params.error("filename", cause))? {
        PlyMesh::Placed(placed) => return Ok(placed),
        PlyMesh::Unplaced(mesh) => mesh,
    };
    if params.texture("displacement").is_some() {
        mesh = shape::displace(loader, params, mesh, *prototype_from_object)?;
    } else if look.area_light == NONE {
        let features = loader.flat.materials[looks.material(look) as usize].features | looks.alpha(look).features();
        shape::split_flat_patches(&mut mesh, features.intersects(Features::DERIVATIVES | Features::TEXTURES));
    }
    mesh.place(*prototype_from_object, *reversed).map_err(|cause| params.error("filename", cause))
}

use super::patch::{Reads, split_patches};
use super::subdivision::subdivide;
use crate::assets::Mesh;
use crate::testing::{errors, errors_in, load, load_in};
use glam::{Vec2, Vec3, Vec3Swizzles, Vec4Swizzles, vec2, vec3};
use whitecap_shading::Scene;
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::shape::{Opacity, Shape, Surface, intersect_shape, passes_alpha};

fn subdivided(levels: i32, positions: &[Vec3], triangles: &[[u32; 3]]) -> Mesh {
    let mesh = Mesh { positions: positions.into(), triangles: triangles.into(), ..Mesh::default() };
    subdivide(&mesh, levels)
}

/// Where a ray along z through `point` first meets the scene's shapes.
fn surface_at(shapes: &str, point: Vec2) -> Option<Surface> {
    let loaded = load(&format!("WorldBegin {shapes}"));
    let data = loaded.flat.data(&loaded.view);
    let ray = Ray { origin: point.extend(-9.0), direction: Vec3::Z, t_max: 99.0, time: 0.0, key: 0 };
    let hits =
        (0..data.primitives.len()).filter_map(|i| intersect_shape(Scene::new(&data), &ray, whitecap_shading::NONE, i));
    hits.min_by(|a, b| a.t.total_cmp(&b.t)).map(|hit| Surface::new(Scene::new(&data), &ray, &hit))
}

#[test]
fn shapes_have_pbrts_extent_and_uv() {
    let strip = r#"Shape "curve" "point3 P" [0 0 0  1 0 0  2 0 0  3 0 0]"#;
    for (shape, point, uv) in [
        (r#"Rotate -90 1 0 0 Shape "sphere" "float radius" 2"#, vec2(0.0, 1.0), Some(vec2(0.25, 2.0 / 3.0))),
        (
            r#"Rotate -90 1 0 0 Shape "sphere" "float zmin" 0 "float phimax" 180"#,
            vec2(0.0, 0.5),
            Some(vec2(0.5, 1.0 / 3.0)),
        ),
        (r#"Rotate -90 1 0 0 Shape "sphere" "float zmin" 0"#, vec2(0.0, -0.1), None),
        (r#"Rotate -90 1 0 0 Shape "cylinder" "float radius" 3"#, vec2(0.0, 0.5), Some(vec2(0.25, 0.75))),
        (r#"Shape "disk" "float radius" 3 "float innerradius" 1"#, vec2(-1.5, 0.0), Some(vec2(0.5, 0.75))),
        (r#"Shape "disk" "float radius" 3 "float innerradius" 1"#, vec2(0.9, 0.0), None),
        (r#"Shape "disk" "float phimax" 90"#, vec2(-0.1, 0.5), None),
        (strip, vec2(0.75, 0.25), Some(vec2(0.25, 0.75))),
        (strip, vec2(-0.01, 0.0), None),
        (&format!("Scale 2 2 2 {strip}"), vec2(3.0, -0.5), Some(vec2(0.5, 0.25))),
        (&format!("Scale 1 -4 1 {strip}"), vec2(1.5, -1.0), Some(vec2(0.5, 0.75))),
    ] {
        let found = surface_at(shape, point).map(|surface| surface.uv);
        assert!(found.zip(uv).map_or(found == uv, |(a, b)| a.abs_diff_eq(b, 1e-5)), "{shape}: {found:?}");
    }
}

#[test]
fn every_basis_starts_and_ends_where_it_should() {
    for (basis, degree, segments, ends) in [
        ("bezier", 3, 2, [0.0, 36.0]),
        ("bezier", 2, 3, [0.0, 36.0]),
        ("bspline", 3, 4, [4.0 / 3.0, 76.0 / 3.0]),
        ("bspline", 2, 5, [0.5, 30.5]),
    ] {
        let points: String = (0..7).map(|i| format!("{} {i} 0 ", i * i)).collect();
        let shape = format!(r#""string basis" "{basis}" "integer degree" {degree} "point3 P" [{points}]"#);
        let curves =
            load(&format!(r#"WorldBegin Shape "curve" "float width0" 2 "float width1" 5 {shape}"#)).flat.curves;
        assert_eq!(curves.len(), segments);
        assert!(curves.windows(2).all(|pair| pair[0].at(1.0).abs_diff_eq(pair[1].at(0.0), 1e-5)), "{shape}");
        assert!(curves[0].at(0.0).xw().abs_diff_eq(vec2(ends[0], 2.0), 1e-5), "{shape}");
        assert!(curves[segments - 1].at(1.0).xw().abs_diff_eq(vec2(ends[1], 5.0), 1e-5), "{shape}");
    }
    assert_eq!(size_of::<Shape>(), 32);
}

#[test]
fn only_patches_that_look_like_triangles_are_split() {
    let is_split = |last: Vec3, last_uv: Vec2, reads: Reads| {
        let positions = vec![Vec3::ZERO, Vec3::X, Vec3::Y, last];
        let uvs = vec![Vec2::ZERO, Vec2::X, Vec2::Y, last_uv];
        let mut mesh = Mesh { positions, uvs, patches: vec![[0, 1, 2, 3]], ..Mesh::default() };
        split_patches(&mut mesh, reads);
        mesh.patches.is_empty() && mesh.triangles.len() == 2
    };
    let splits =
        |last, last_uv| [Reads::Nothing, Reads::Uvs, Reads::Tangents].map(|reads| is_split(last, last_uv, reads));
    assert_eq!(splits(vec3(1.0, 1.0, 0.0), Vec2::ONE), [true, true, true]);
    assert_eq!(splits(vec3(2.0, 1.0, 0.0), vec2(2.0, 1.0)), [true, true, false]);
    assert_eq!(splits(vec3(2.0, 1.0, 0.0), Vec2::ONE), [true, false, false]);
    assert_eq!(splits(vec3(1.0, 1.0, 0.0), vec2(2.0, 1.0)), [true, false, false]);
    assert_eq!(splits(vec3(1.0, 1.0, 0.01), Vec2::ONE), [false; 3]);
    assert_eq!(splits(vec3(0.2, 0.2, 0.0), Vec2::ONE), [false; 3]);
}

#[test]
fn a_smooth_mesh_of_quads_is_split_if_it_is_fine() {
    let share_left = |side: u32, reads: Reads| {
        let uvs = Vec::from_iter((0..side * side).map(|i| vec2((i % side) as f32, (i / side) as f32) / side as f32));
        // A saddle, whose every quad is twisted.
        let positions = uvs.iter().map(|uv| uv.extend(uv.x * uv.y)).collect();
        let normals = uvs.iter().map(|uv| vec3(-uv.y, -uv.x, 1.0).normalize()).collect();
        let firsts = (0..side * (side - 1)).filter(|first| first % side < side - 1);
        let patches = firsts.map(|first| [first, first + 1, first + side, first + side + 1]).collect();
        let mut mesh = Mesh { positions, normals, uvs, patches, ..Mesh::default() };
        split_patches(&mut mesh, reads);
        mesh.patches.len() as f32 / (side - 1).pow(2) as f32
    };
    assert_eq!([Reads::Nothing, Reads::Uvs, Reads::Tangents].map(|reads| share_left(32, reads)), [0.0, 0.0, 1.0]);
    assert_eq!(share_left(6, Reads::Nothing), 1.0);
}

#[test]
fn opacity_maps_agree_with_alpha_and_leave_little_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let in_disk = |texel: u32| vec2((texel % 128) as f32, 2.0 * (texel / 128) as f32).distance(vec2(40.0, 70.0)) < 50.0;
    let texels = (0..128 * 64).flat_map(|texel| f32::from(in_disk(texel)).to_le_bytes());
    std::fs::write(folder.path().join("disk.pfm"), Vec::from_iter(b"Pf\n128 64\n-1\n".iter().copied().chain(texels)))
        .unwrap();
    for (parameters, uvs, most_unknown) in [
        ("", "0 0  1 0  1 1", 0.25),
        (r#""string filter" "point" "bool invert" true"#, "-7.3 0.4  -6.1 -0.2  -6.8 1.5", 0.35),
        (r#""string wrap" "clamp" "float uscale" -2 "float udelta" 1.2"#, "0 0  1 0.1  0.2 1.4", 0.25),
        (r#""string wrap" "black" "bool invert" true"#, "-0.1 0  1 0  0 1.1", 0.5),
        (r#""float scale" 0.5"#, "0 0  1 0  1 1", 0.15),
        ("", "0.3 0.5  0.35 0.5  0.3 0.55", 0.0),
        ("", "0 0  3e8 0  0 500", 1.0),
    ] {
        let text = format!(
            r#"WorldBegin Texture "t" "float" "imagemap" "string filename" "disk.pfm" {parameters}
            Shape "trianglemesh" "point3 P" [0 0 0  1 0 0  0 1 0] "point2 uv" [{uvs}] "texture alpha" "t""#
        );
        let loaded = load_in(folder.path(), &text);
        let data = loaded.flat.data(&loaded.view);
        let scene = Scene::new(&data);
        let places =
            Vec::from_iter((0..=200).flat_map(|u| (0..=200 - u).map(move |v| vec2(u as f32, v as f32) / 200.0)));
        let mut unknown = 0.0;
        for (place, key) in places.iter().zip(0..) {
            let ray = Ray { origin: Vec3::Z, direction: Vec3::NEG_Z, t_max: 9.0, time: 0.0, key };
            let hit = Hit { t: 1.0, primitive: 0, u: place.x, v: place.y, ..Hit::MISS };
            match Opacity::at(scene, &ray, &hit) {
                Opacity::Unknown => unknown += 1.0,
                known => assert_eq!(known == Opacity::Opaque, passes_alpha(scene, &ray, &hit), "{text} at {place}"),
            }
        }
        assert!(unknown <= most_unknown * places.len() as f32, "{text}: {unknown} of {}", places.len());
    }
}

#[test]
fn subdivision_reaches_the_same_limit_from_every_level() {
    let corners = [vec3(1.0, 1.0, 1.0), vec3(1.0, -1.0, -1.0), vec3(-1.0, 1.0, -1.0), vec3(-1.0, -1.0, 1.0)];
    for levels in 0..4 {
        let mesh = subdivided(levels, &corners, &[[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]]);
        assert_eq!(mesh.triangles.len(), 4 << (2 * levels));
        assert!(mesh.positions[0].abs_diff_eq(corners[0] * 0.2, 1e-6), "{}", mesh.positions[0]);
        assert!(mesh.normals[0].normalize().abs_diff_eq(-corners[0].normalize(), 1e-5), "{}", mesh.normals[0]);
    }
}

#[test]
fn borders_of_any_valence_and_tangled_meshes_subdivide() {
    let rim = (0..7).map(|i| Vec2::from_angle(0.4 * i as f32).extend(0.0));
    let points: Vec<Vec3> = [Vec3::ZERO].into_iter().chain(rim).collect();
    for faces in 1..7 {
        let fan: Vec<_> = (1..=faces).map(|i| [0, i, i + 1]).collect();
        let mesh = subdivided(2, &points[..faces as usize + 2], &fan);
        assert!(mesh.normals.iter().all(|normal| normal.z < 0.0), "{faces} faces");
    }
    let tangle = [[0, 1, 2], [0, 1, 3], [0, 1, 4], [0, 5, 6], [2, 1, 0], [0, 1, 2]];
    let mesh = subdivided(3, &points, &tangle);
    assert!(mesh.positions.iter().chain(&mesh.normals).all(|v| v.is_finite() && v.length() <= 1.001));
}

#[test]
fn displacement_refines_in_world_units_and_moves_in_object_units() {
    let folder = tempfile::tempdir().unwrap();
    let properties = ["x", "y", "z", "u", "v"].map(|name| format!("property float {name}\n")).concat();
    let header = format!("ply\nformat ascii 1.0\nelement vertex 4\n{properties}element face 1\n");
    let body =
        "property list uchar int vertex_indices\nend_header\n0 0 0 0 0\n1 0 0 1 0\n1 1 0 1 1\n0 1 0 0 1\n4 0 1 2 3\n";
    std::fs::write(folder.path().join("sheet.ply"), header + body).unwrap();
    let scene = |edge_length: f32| {
        format!(
            r#"WorldBegin Texture "ramp" "float" "bilerp" "float v00" 0 "float v01" 0 "float v10" 1 "float v11" 1
            Scale 4 4 4 Shape "plymesh" "string filename" "sheet.ply" "texture displacement" "ramp" "float edgelength" {edge_length}"#
        )
    };
    let flat = load_in(folder.path(), &scene(1.5)).flat;
    assert_eq!((flat.primitives.len(), flat.vertices.len()), (32, 25));
    for vertex in &flat.vertices {
        assert!((vertex.position.z - vertex.position.x).abs() < 1e-5);
        assert!(vertex.normal.normalize().abs_diff_eq(vec3(-1.0, 0.0, 1.0).normalize(), 1e-5));
    }
    assert!(errors_in(folder.path(), &scene(1e-5)).contains("--displacement-edge-scale"));
}

#[test]
fn impossible_shapes_are_refused_by_parameter() {
    let points = r#""point3 P" [0 0 0  1 0 0  2 1 0  3 0 0]"#;
    for (shape, name) in [
        (r#""sphere" "float radius" -1"#, "radius"),
        (r#""curve" "point3 P" [0 0 0  1 0 0]"#, "P"),
        (&format!(r#""curve" {points} "integer degree" 2"#), "P"),
        (&format!(r#""curve" {points} "integer degree" 4"#), "degree"),
        (&format!(r#""curve" {points} "string type" "ribbon""#), "N"),
        (&format!(r#""loopsubdiv" {points} "integer indices" [0 1 2] "integer levels" 30"#), "levels"),
    ] {
        let errors = errors(&format!("WorldBegin Shape {shape}"));
        assert!(errors.contains(&format!("parameter \"{name}\"")), "{errors}");
    }
}

/// What the camera, at the render space's origin, sees in a direction.
fn seen(loaded: &crate::Loaded, direction: Vec3) -> Option<Surface> {
    let data = loaded.flat.data(&loaded.view);
    let ray = Ray { origin: Vec3::ZERO, direction, t_max: Ray::ENDLESS, time: 0.0, key: 0 };
    let hit = whitecap_bvh::exhaustive_hit(Scene::new(&data), &ray, usize::MAX)?;
    (!hit.is_miss()).then(|| Surface::new(Scene::new(&data), &ray, &hit))
}

#[test]
fn a_huge_ground_is_as_exact_near_the_camera_as_a_small_one() {
    let quad = r#"Shape "trianglemesh" "integer indices" [0 1 2  0 2 3] "point3 P" [-1 0 -1  1 0 -1  1 0 1  -1 0 1]"#;
    let patch = r#"Shape "bilinearmesh" "point3 P" [-1 0 -1  1 0 -1  -1 0 1  1 0 1]"#;
    let triangle = r#"Shape "trianglemesh" "point3 P" [-1 0 -1  2 0 -1  0 0 2]"#;
    let grounds = [
        format!("Scale 1e5 1 1e5 {quad}"),
        format!("Translate 3e4 0 -1e4 Scale 1e7 1 1e7 {quad}"),
        format!("Scale 1e5 1 1e5 {patch}"),
        format!("Scale 1e5 1 1e5 {triangle}"),
        format!(
            r#"AttributeBegin Identity ObjectBegin "o" {quad} ObjectEnd AttributeEnd Scale 1e5 1e5 1e5 ObjectInstance "o""#
        ),
    ];
    for (ground, degrees) in grounds.iter().flat_map(|ground| [(ground, 0.0f32), (ground, 25.0)]) {
        let loaded =
            load(&format!("Translate 0 -0.3 0 Camera \"perspective\" WorldBegin Rotate {degrees} 1 0 0 {ground}"));
        assert!(loaded.counts.triangles < 300, "{ground}: {:?}", loaded.counts);
        let normal = glam::Quat::from_rotation_x(degrees.to_radians()) * Vec3::Y;
        for step in 0..2000 {
            let direction =
                (Vec2::from_angle(step as f32) * step as f32 * 0.01).extend(0.0).xzy().with_y(-1.0).normalize();
            if direction.dot(normal) < -0.02 {
                let Surface { position, clearance, .. } = seen(&loaded, direction).expect(ground);
                let expected = direction * (-0.3 * normal.y / direction.dot(normal));
                let error = position.distance(expected) * direction.dot(normal).abs() + clearance;
                assert!(
                    error < 2e-3 * expected.length(),
                    "{ground} at {degrees}: {position} for {expected}, {clearance}"
                );
            }
        }
    }
}

#[test]
fn the_pieces_of_a_huge_face_keep_its_side_and_texture_coordinates() {
    for (shape, uv) in [
        (r#""trianglemesh" "point3 P" [-1 0 -1  1 0 -1  1 0 3]"#, vec2(0.5, 0.25)),
        (r#""trianglemesh" "point3 P" [-1 0 -1  1 0 -1  1 0 3] "point2 uv" [0 0  4 0  4 8]"#, vec2(2.0, 2.0)),
        (r#""bilinearmesh" "point3 P" [-1 0 -1  1 0 -1  -1 0 3  1 0 3]"#, vec2(0.5, 0.25)),
    ] {
        let [small, huge] = [1.0, 1e5].map(|size| {
            let loaded = load(&format!(
                "Translate 0 -0.3 0 Camera \"perspective\" WorldBegin Scale {size} 1 {size} Shape {shape}"
            ));
            assert_eq!(loaded.counts.triangles > 2, size > 1.0);
            seen(&loaded, Vec3::NEG_Y).unwrap()
        });
        assert!(huge.uv.abs_diff_eq(uv, 1e-5) && small.uv.abs_diff_eq(uv, 1e-5), "{shape}: {}", huge.uv);
        assert_eq!(huge.normal, small.normal, "{shape}");
    }
}

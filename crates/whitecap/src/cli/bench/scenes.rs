//! The built-in scenes, each bound by another part of a renderer. To change one is to outdate everyone's results.

use super::builder::Builder;
use super::mesh::{Mesh, rectangle};
use glam::{Vec2, Vec3, Vec4, uvec3, vec2, vec3};
use std::f32::consts::TAU;
use std::path::Path;
use whitecap_shading::sampler::Rng;
use whitecap_shading::texture::noise::noise;

type Make = fn() -> Builder;

pub const BUILT_IN: [(&str, Make); 9] = [
    ("cornell", cornell),
    ("studio", studio),
    ("forest", forest),
    ("city", city),
    ("cloud", cloud),
    ("garden", garden),
    ("hedge", hedge),
    ("hall", hall),
    ("pool", pool),
];

pub fn built_in(name: &Path) -> Option<Builder> {
    BUILT_IN.iter().find(|(known, _)| name == Path::new(known)).map(|(_, make)| make())
}

const FULL_HD: [u32; 2] = [1920, 1080];

/// A closed diffuse room of 36 triangles: bound by queue traffic and shading.
fn cornell() -> Builder {
    let mut scene = Builder::new([1024, 1024], "0 1 3.8 0 1 0", 39, 8);
    let white = diffuse("0.73 0.71 0.68");
    let wall = |out: Vec3, across: Vec3| rectangle(Vec3::Y + out, across, across.cross(out));
    scene.mesh(Mesh::quads([Vec3::NEG_Y, Vec3::Y, Vec3::NEG_Z].map(|out| wall(out, Vec3::X))), &white);
    scene.mesh(Mesh::quads([wall(Vec3::NEG_X, Vec3::Z)]), &diffuse("0.6 0.07 0.05"));
    scene.mesh(Mesh::quads([wall(Vec3::X, Vec3::Z)]), &diffuse("0.13 0.45 0.1"));
    let tall = (vec3(-0.65, 0.001, -0.65), vec3(-0.05, 1.2, -0.05));
    scene.mesh(Mesh::boxes([tall, (vec3(0.1, 0.001, 0.05), vec3(0.7, 0.6, 0.65))]), &white);
    scene.mesh(Mesh::quads([rectangle(1.99 * Vec3::Y, 0.25 * Vec3::X, 0.2 * Vec3::Z)]), &lamp("17 13 7"));
    scene
}

/// 2.2 million triangles of metal, glass and diffuse under an image sky: divergent shading.
fn studio() -> Builder {
    let mut scene = Builder::new(FULL_HD, "0 5.5 8.5 0 0 0.4", 32, 12);
    scene.sky();
    scene.mesh(Mesh::floor(40.0), &diffuse("0.45 0.43 0.4"));
    let materials = [
        metal("Au", 0.15),
        diffuse("0.7 0.2 0.15"),
        glass(0.1),
        metal("Cu", 0.3),
        diffuse("0.15 0.35 0.7"),
        metal("Al", 0.08),
        glass(0.25),
    ];
    for (cell, material) in grid(6, 4).zip(materials.iter().cycle()) {
        scene.mesh(Mesh::blob(1.7 * cell + vec3(0.0, 0.78, -0.35), 0.65, 150), material);
    }
    scene
}

/// 49 instances of a grove of 320,000 leaves, or 31 million triangles: bound by traversal.
fn forest() -> Builder {
    let mut scene = Builder::new(FULL_HD, "0 14 40 0 0 16", 40, 6);
    let rng = &mut Rng::new(7);
    scene.sky();
    scene.mesh(Mesh::floor(400.0), &diffuse("0.3 0.24 0.16"));
    let roots: Vec<_> = grid(4, 4).map(|cell| 3.0 * cell + in_cube(rng) * vec3(1.5, 0.0, 1.5)).collect();
    let leaves = roots.iter().cycle().take(320_000).map(|&root| {
        let height = rng.uniform().min(rng.uniform());
        let out = 1.3 * (1.0 - height) * rng.uniform().sqrt() * Vec2::from_angle(TAU * rng.uniform());
        rectangle(root + vec3(out.x, 0.8 + 4.0 * height, out.y), 0.022 * in_cube(rng), 0.022 * in_cube(rng))
    });
    scene.line(r#"ObjectBegin "grove""#);
    scene.mesh(Mesh::quads(leaves), &diffuse("0.2 0.45 0.12"));
    let trunks = roots.iter().map(|&root| (root - vec3(0.08, 0.0, 0.08), root + vec3(0.08, 3.0, 0.08)));
    scene.mesh(Mesh::boxes(trunks), &diffuse("0.25 0.15 0.1"));
    scene.line("ObjectEnd");
    for cell in grid(7, 7) {
        scene.instance("grove", 12.0 * (cell - Vec3::Z), 360.0 * rng.uniform(), 0.85 + 0.3 * rng.uniform());
    }
    scene
}

/// A night town with 8,192 small lit windows: bound by the choice of light.
fn city() -> Builder {
    let mut scene = Builder::new(FULL_HD, "1.5 13 30 0 0 8", 40, 5);
    let rng = &mut Rng::new(7);
    scene.mesh(Mesh::floor(100.0), &diffuse("0.5 0.5 0.5"));
    let houses: Vec<_> = grid(16, 16).map(|cell| (3.5 * cell, 2.0 + 4.0 * rng.uniform())).collect();
    let walls = houses.iter().map(|&(foot, height)| (foot - vec3(1.0, 0.0, 1.0), foot + vec3(1.0, height, 1.0)));
    scene.mesh(Mesh::boxes(walls), &diffuse("0.55 0.52 0.5"));
    for radiance in ["30 20 8", "10 18 30", "30 8 6", "22 22 20"] {
        let windows = (0..2048).map(|_| {
            let (foot, height) = houses[rng.bits() as usize % houses.len()];
            let out = [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z][rng.bits() as usize % 4];
            let along = Vec3::Y.cross(out);
            let at = in_cube(rng);
            let centre = foot + (1.02 + 0.01 * at.z) * out + 0.9 * at.x * along;
            rectangle(centre.with_y(height * (0.525 + 0.425 * at.y)), 0.06 * along, 0.06 * Vec3::Y)
        });
        scene.mesh(Mesh::quads(windows), &lamp(radiance));
    }
    scene
}

/// A bright heterogeneous cloud: long paths through a density grid.
fn cloud() -> Builder {
    const SIDE: u32 = 96;
    let mut scene = Builder::new([1280, 720], "0 1.7 4.6 0 1 0", 30, 32);
    scene.sky();
    scene.mesh(Mesh::floor(40.0), &diffuse("0.3 0.3 0.3"));
    let thousandths = (0..SIDE.pow(3)).map(|index| {
        let point =
            ((uvec3(index, index / SIDE, index / SIDE / SIDE) % SIDE).as_vec3() + 0.5) / SIDE as f32 * 2.0 - 1.0;
        let billow = 0.35 * noise(2.1 * point) + 0.15 * noise(5.3 * point);
        format!("{} ", (5000.0 * (0.72 + billow - point.length())).clamp(0.0, 1000.0) as u32)
    });
    scene.line(&format!(
        r#"MakeNamedMedium "cloud" "string type" "uniformgrid" "integer nx" {SIDE} "integer ny" {SIDE} "integer nz" {SIDE}
        "point3 p0" [-1.5 0.05 -1] "point3 p1" [1.5 2.05 1] "float g" 0.5 "float scale" 0.001
        "spectrum sigma_a" [300 0.6 900 0.6] "spectrum sigma_s" [300 11.4 900 11.4] "float density" [{}]"#,
        thousandths.collect::<String>()
    ));
    let bounds = Mesh::boxes([(vec3(-1.5, 0.05, -1.0), vec3(1.5, 2.05, 1.0))]);
    scene.mesh(bounds, r#"MediumInterface "cloud" "" Material "interface""#);
    scene
}

/// As in pbrt, a TGA file's alpha is not read. So the leaves' colour is their alpha, and most rays pass all of them.
fn garden() -> Builder {
    shrubs(|_, leaf| leaf.to_owned())
}

/// The same with leaves that are cut out.
fn hedge() -> Builder {
    shrubs(|scene, _| scene.image(256, |uv| Vec4::splat(paint_leaf(uv).w)))
}

/// What real scenes are made of: image textures, bump maps, leaves with an alpha, and coated materials.
fn shrubs(outline_of_leaf: fn(&mut Builder, &str) -> String) -> Builder {
    let mut scene = Builder::new(FULL_HD, "1 2.6 8 0 0.7 1", 36, 8);
    let rng = &mut Rng::new(7);
    scene.sky();
    let bricks = scene.image(1024, paint_bricks);
    let leaf = scene.image(256, paint_leaf);
    for (name, repeats, roughness) in [("paving", [10, 10], 0.3), ("wall", [10, 2], 0.5), ("glaze", [2, 1], 0.02)] {
        let map = format!(r#""imagemap" {bricks} "float uscale" {} "float vscale" {}"#, repeats[0], repeats[1]);
        scene.line(&format!(
            r#"Texture "{name}" "spectrum" {map} Texture "{name} relief" "float" {map} "float scale" 0.02
            MakeNamedMaterial "{name}" "string type" "coateddiffuse" "float roughness" {roughness}
            "texture reflectance" "{name}" "texture displacement" "{name} relief""#
        ));
    }
    scene.mesh(Mesh::floor(12.0).textured(), r#"NamedMaterial "paving""#);
    let wall = Mesh::boxes([(vec3(-12.0, -0.1, -6.4), vec3(12.0, 3.0, -6.0))]);
    scene.mesh(wall.textured(), r#"NamedMaterial "wall""#);

    let outline = outline_of_leaf(&mut scene, &leaf);
    scene.line(&format!(
        r#"Texture "leaf" "spectrum" "imagemap" {leaf} Texture "outline" "float" "imagemap" {outline}"#
    ));
    scene.line(r#"ObjectBegin "shrub""#);
    scene.mesh(Mesh::blob(0.3 * Vec3::Y, 0.4, 64), r#"NamedMaterial "glaze""#);
    let leaves = (0..3000).map(|_| {
        let centre = 1.25 * Vec3::Y + 0.65 * rng.uniform().sqrt() * in_cube(rng).normalize();
        let along = in_cube(rng).normalize();
        rectangle(centre, 0.04 * along.cross(in_cube(rng)).normalize(), 0.065 * along)
    });
    let foliage = r#"Material "coateddiffuse" "texture reflectance" "leaf" "float roughness" 0.15"#;
    scene.mesh_with(Mesh::quads(leaves).textured(), foliage, r#""texture alpha" "outline""#);
    scene.line("ObjectEnd");
    for cell in grid(8, 4) {
        let foot = 2.4 * cell + vec3(0.0, 0.0, -0.8) + in_cube(rng) * vec3(0.4, 0.0, 0.4);
        scene.instance("shrub", foot, 360.0 * rng.uniform(), 0.8 + 0.4 * rng.uniform());
    }
    scene.mesh(Mesh::blob(vec3(0.0, 0.35, 3.4), 0.35, 64), &metal("Cu", 0.1));
    scene.mesh(Mesh::blob(vec3(2.3, 0.35, 3.2), 0.35, 64), &glass(0.0));
    scene
}

/// A room lit through a doorway from the next one, and by a lamp that faces the ceiling: bound by noise.
fn hall() -> Builder {
    let mut scene = Builder::new([1280, 720], "-2.3 1.5 2.8 0.6 1.15 -3", 48, 12);
    let plaster = diffuse("0.75 0.72 0.66");
    let shell = (vec3(-3.0, -0.1, -6.0), vec3(3.0, 2.8, 3.0));
    let partition = [
        (vec3(-3.0, 0.0, -3.15), vec3(1.2, 2.8, -3.0)),
        (vec3(1.2, 2.1, -3.15), vec3(2.0, 2.8, -3.0)),
        (vec3(2.0, 0.0, -3.15), vec3(3.0, 2.8, -3.0)),
    ];
    scene.mesh(Mesh::boxes([shell].into_iter().chain(partition)), &plaster);
    scene.mesh(Mesh::floor(6.0), r#"Material "coateddiffuse" "rgb reflectance" [0.4 0.24 0.12] "float roughness" 0.1"#);
    scene.mesh(Mesh::quads([rectangle(vec3(-1.8, 2.79, -4.5), 0.5 * Vec3::X, 0.5 * Vec3::Z)]), &lamp("75 80 90"));

    let stand = (vec3(-2.02, 0.0, -2.42), vec3(-1.98, 1.9, -2.38));
    scene.mesh(Mesh::boxes([stand, (vec3(-2.15, 1.9, -2.55), vec3(-1.85, 1.95, -2.25))]), &diffuse("0.1 0.1 0.1"));
    scene.mesh(Mesh::quads([rectangle(vec3(-2.0, 1.96, -2.4), 0.1 * Vec3::Z, 0.1 * Vec3::X)]), &lamp("190 135 75"));

    let top = (vec3(-0.9, 0.7, -1.0), vec3(0.9, 0.76, 0.0));
    let feet = grid(2, 2).map(|corner| corner * vec3(1.6, 0.0, 0.8) - 0.5 * Vec3::Z);
    let legs = feet.map(|foot| (foot - vec3(0.04, 0.0, 0.04), foot + vec3(0.04, 0.7, 0.04)));
    scene.mesh(Mesh::boxes(legs.chain([top])), &diffuse("0.45 0.3 0.18"));
    for (place, material) in grid(3, 1).zip([metal("Cu", 0.15), diffuse("0.15 0.35 0.7"), glass(0.1)]) {
        scene.mesh(Mesh::blob(0.55 * place + vec3(0.0, 0.95, -0.5), 0.17, 64), &material);
    }
    scene
}

/// Sunlight through rippled water and a glass ball, by `sppm`: light paths, splats and merging.
fn pool() -> Builder {
    let mut scene = Builder::new([1280, 720], "0 3.6 4.4 0 -0.4 0", 30, 6).with_integrator("sppm");
    scene.line(r#"LightSource "distant" "point3 from" [1 0.62 0.1] "point3 to" [0 0 0] "float scale" 4.6"#);
    scene.line(r#"LightSource "infinite" "rgb L" [0.1 0.17 0.3]"#);
    let level = |height: f32| Mesh::quads([rectangle(height * Vec3::Y, 5.0 * Vec3::Z, 5.0 * Vec3::X)]);
    scene.mesh(level(-1.0), &diffuse("0.06 0.46 0.55"));
    scene.line(r#"AttributeBegin Rotate 30 1 2 3 Scale 0.36 0.36 0.36"#);
    scene.line(r#"Texture "noise" "float" "fbm" "integer octaves" 2 "float roughness" 0.2 AttributeEnd"#);
    scene.line(r#"Texture "ripples" "float" "scale" "texture tex" "noise" "float scale" 0.032"#);
    scene.mesh(level(-0.12), r#"Material "dielectric" "float eta" 1.33 "texture displacement" "ripples""#);
    scene.mesh(Mesh::blob(vec3(0.8, 0.5, 0.5), 0.5, 60), &glass(0.0));
    scene
}

fn paint_bricks(uv: Vec2) -> Vec4 {
    let row = (8.0 * uv.y).floor();
    let at = vec2((4.0 * uv.x + 0.5 * row) % 4.0, 8.0 * uv.y);
    let from_edge = ((0.5 - (at.fract() - 0.5).abs()) * vec2(2.0, 1.0)).min_element();
    let clay = vec3(0.72, 0.48, 0.36) * (1.0 + 0.3 * noise((1.37 * at.floor()).extend(0.5)));
    let colour = Vec3::splat(0.35).lerp(clay, (12.0 * from_edge).min(1.0));
    (colour * (1.0 + 0.12 * noise((90.0 * uv).extend(0.5)))).extend(1.0)
}

fn paint_leaf(uv: Vec2) -> Vec4 {
    let from_rib = (uv.x - 0.5).abs();
    let vein = (8.0 * (1.0 + uv.y - from_rib)).fract() < 0.12 || from_rib < 0.015;
    let colour = if vein { vec3(0.55, 0.7, 0.3) } else { vec3(0.25 + 0.15 * uv.y, 0.58, 0.18) };
    colour.extend(f32::from(from_rib < 1.9 * uv.y * (1.0 - uv.y)))
}

/// Points one apart on the ground, around the origin.
fn grid(columns: u16, rows: u16) -> impl Iterator<Item = Vec3> {
    let centred = |index: u16, count: u16| f32::from(index) - 0.5 * f32::from(count - 1);
    (0..rows * columns).map(move |index| vec3(centred(index % columns, columns), 0.0, centred(index / columns, rows)))
}

/// From -1 to 1 each way.
fn in_cube(rng: &mut Rng) -> Vec3 {
    2.0 * vec3(rng.uniform(), rng.uniform(), rng.uniform()) - 1.0
}

fn diffuse(reflectance: &str) -> String {
    format!(r#"Material "diffuse" "rgb reflectance" [{reflectance}]"#)
}

fn lamp(radiance: &str) -> String {
    format!(r#"AreaLightSource "diffuse" "rgb L" [{radiance}] {}"#, diffuse("0 0 0"))
}

fn metal(element: &str, alpha: f32) -> String {
    microfacet(&format!(r#""conductor" "spectrum eta" "metal-{element}-eta" "spectrum k" "metal-{element}-k""#), alpha)
}

fn glass(alpha: f32) -> String {
    microfacet(r#""dielectric" "float eta" 1.5"#, alpha)
}

fn microfacet(material: &str, alpha: f32) -> String {
    format!(r#"Material {material} "float roughness" {alpha} "bool remaproughness" false"#)
}

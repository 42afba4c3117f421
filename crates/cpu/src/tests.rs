//! The BVH against trying every primitive, and rays that aim at the cracks between triangles.

use crate::simd::{run, run_portably};
use crate::tracer::{CpuTracer, ManyRays, OneRay};
use glam::{Mat4, Quat, Vec3, vec3};
use whitecap_bvh::{Bvh, exhaustive_hit};
use whitecap_shading::bvh::{Goal, IntegerSlabs, Stack, Step, Traversal};
use whitecap_shading::math::{Bounds, warp};
use whitecap_shading::ray::{Hit, Ray, Tracer};
use whitecap_shading::sampler::Rng;
use whitecap_shading::scene::{FlatScene, Rebuilt};
use whitecap_shading::shape::{Geometry, Instance, Placement, Primitive, Prototype, Surface, Vertex};
use whitecap_shading::view::View;
use whitecap_shading::{Features, NONE, Scene, Span};

type Triangle = [Vec3; 3];

/// The world's triangles, and one prototype's in each of `placements`.
fn scene(world: &[Triangle], object: &[Triangle], placements: &[Mat4]) -> Bvh {
    let mut flat =
        FlatScene { features: Features::INSTANCES, geometries: vec![Geometry::default()].into(), ..Default::default() };
    for triangles in [world, object].into_iter().take(if placements.is_empty() { 1 } else { 2 }) {
        let corners = triangles.as_flattened().iter().copied();
        let first =
            Span::append(&mut flat.vertices, corners.clone().map(|position| Vertex { position, ..Default::default() }))
                .start;
        let primitive = |n: u32| Primitive { indices: [0, 1, 2].map(|corner| first + 3 * n + corner), geometry: 0 };
        let opaque_triangles = Span::append(&mut flat.primitives, (0..triangles.len() as u32).map(primitive));
        let none = Span { start: opaque_triangles.range().end, len: 0 };
        flat.prototypes.push(Prototype {
            opaque_triangles,
            alpha_triangles: none,
            shapes: none,
            bounds: Bounds::around(corners),
        });
    }
    flat.instances.extend(placements.iter().map(|&matrix| instance(matrix)));
    Bvh::new(&flat)
}

fn instance(matrix: Mat4) -> Instance {
    let placement = Placement { render_from_object: matrix.into(), object_from_render: matrix.inverse().into() };
    Instance { placement, prototype: 1, motion: NONE }
}

fn point(rng: &mut Rng) -> Vec3 {
    vec3(rng.uniform(), rng.uniform(), rng.uniform()) * 2.0 - 1.0
}

fn ray(origin: Vec3, direction: Vec3) -> Ray {
    Ray { origin, direction: direction.normalize(), t_max: Ray::ENDLESS, time: 0.0, key: 0 }
}

fn soup(count: usize, rng: &mut Rng) -> Vec<Triangle> {
    let mut triangle = || {
        let centre = point(rng);
        let size = 0.02 + rng.uniform().powi(8);
        [(); 3].map(|()| centre + point(rng) * size)
    };
    (0..count).map(|_| triangle()).collect()
}

/// The surface of a cube, cut into a grid and moved by `warp`. Shared vertices are bit for bit the same.
fn closed_mesh(warp: impl Fn(Vec3) -> Vec3) -> Vec<Triangle> {
    let mut triangles = Vec::new();
    for (face, i, j) in (0..6 * 64).map(|cell| (cell / 64, cell / 8 % 8, cell % 8)) {
        let corner = |di: usize, dj: usize| {
            let mut place = [(face % 2 * 8) as f32, (i + di) as f32, (j + dj) as f32];
            place.rotate_left(face / 2);
            warp(Vec3::from(place) / 4.0 - 1.0)
        };
        triangles.extend([[corner(0, 0), corner(1, 0), corner(1, 1)], [corner(0, 0), corner(1, 1), corner(0, 1)]]);
    }
    triangles
}

fn as_on_a_gpu(scene: Scene, ray: &Ray) -> Hit {
    Traversal::<IntegerSlabs>::new(ray, Goal::ClosestHit).finish(scene, ray)
}

fn assert_agrees_with_exhaustive_search(bvh: &Bvh, rays: &[Ray]) -> usize {
    let data = bvh.data(&View::default());
    let scene = Scene::new(&data);
    let tracer = CpuTracer::new(scene);
    let mut in_turns = vec![Hit::MISS; rays.len()];
    run(scene, ManyRays { rays, hits: &mut in_turns, goal: Goal::ClosestHit, takes_turns: true });
    for (ray, in_turns) in rays.iter().zip(&in_turns) {
        let expected = exhaustive_hit(scene, ray, usize::MAX).unwrap();
        assert_eq!(tracer.closest_hit(ray).t, expected.t);
        assert_eq!(run_portably(scene, OneRay { ray, goal: Goal::ClosestHit }).t, expected.t);
        assert_eq!(as_on_a_gpu(scene, ray).t, expected.t);
        assert_eq!(*in_turns, tracer.closest_hit(ray));
        assert_eq!(tracer.occluded(ray), !expected.is_miss());
        assert!(!tracer.occluded(&Ray { t_max: expected.t * 0.999, ..*ray }));
    }
    in_turns.iter().filter(|hit| !hit.is_miss()).count()
}

#[test]
fn the_bvh_finds_what_an_exhaustive_search_finds() {
    let rng = &mut Rng::new(1);
    let placement = |rng: &mut Rng| {
        Mat4::from_scale_rotation_translation(
            point(rng) * 0.3 + 0.5,
            Quat::from_scaled_axis(point(rng) * 2.0),
            point(rng) * 2.0,
        )
    };
    for (world, object, instances) in [(0, 0, 0), (1, 0, 0), (2, 1, 1), (3000, 0, 0), (0, 300, 9), (200, 50, 40)] {
        let placements: Vec<_> = (0..instances).map(|_| placement(rng)).collect();
        let bvh = scene(&soup(world, rng), &soup(object, rng), &placements);
        let axes = [Vec3::X, Vec3::NEG_Y, Vec3::Z];
        let rays: Vec<_> = (0..600).map(|n| ray(point(rng), axes.get(n % 12).copied().unwrap_or(point(rng)))).collect();
        let hits = assert_agrees_with_exhaustive_search(&bvh, &rays);
        assert!(hits > 50 || world + object < 10, "only {hits} rays hit");
    }
}

/// Each block as plain numbers.
fn contents(bvh: &Bvh) -> Vec<[u32; 16]> {
    // SAFETY: a block is 64 bytes without padding.
    bvh.blocks().iter().map(|&block| unsafe { std::mem::transmute(block) }).collect()
}

#[test]
fn moving_an_instance_changes_the_top_level_alone_and_gives_what_a_new_build_gives() {
    let rng = &mut Rng::new(7);
    let small = |triangle: Triangle| triangle.map(|corner| triangle[0].lerp(corner, 0.2));
    // The top level takes the first two worlds leaf by leaf, and the third in subtrees.
    for (world, most_changed_blocks) in [(0, 8), (300, 600), (40_000, 10_000)] {
        let world: Vec<_> = soup(world, rng).into_iter().map(small).collect();
        let mut bvh = scene(&world, &soup(400, rng), &[0.0, 1.0, 2.0].map(Mat4::from_rotation_y));
        let before = contents(&bvh);
        let mut edited = bvh.scene().clone();
        edited.instances[1] = instance(Mat4::from_translation(vec3(0.5, 0.7, -0.2)));
        edited.instances.push(instance(Mat4::from_scale(Vec3::splat(0.3))));
        assert_eq!(bvh.update(&edited), Rebuilt::TopLevel);

        let after = contents(&bvh);
        assert!(after == contents(&Bvh::new(&edited)));
        let changed = bvh.top_level_blocks();
        assert!(changed[1].len() <= most_changed_blocks, "{changed:?}");
        let kept = changed[0].end..changed[1].start;
        assert!(after[kept.clone()] == before[kept]);
        let rays: Vec<_> = (0..100).map(|_| ray(point(rng), point(rng))).collect();
        assert!(assert_agrees_with_exhaustive_search(&bvh, &rays) > 50);
    }
}

#[test]
fn only_edits_of_geometry_build_a_tree() {
    let rng = &mut Rng::new(8);
    let mut bvh = scene(&soup(20, rng), &soup(20, rng), &[Mat4::IDENTITY]);
    let mut edited = bvh.scene().clone();
    edited.geometries[0].material = 1;
    edited.floats.push(1.0);
    // The camera's.
    edited.motions.push(Default::default());
    assert_eq!(bvh.update(&edited), Rebuilt::Nothing);
    assert_eq!(bvh.scene().geometries[0].material, 1);

    edited.vertices[0].position.x += 5.0;
    assert_eq!(bvh.update(&edited), Rebuilt::Everything);
    assert!(contents(&bvh) == contents(&Bvh::new(&edited)));
}

#[test]
fn an_unbuilt_tree_follows_edits_and_stays_unbuilt() {
    let rng = &mut Rng::new(9);
    let mut edited = scene(&soup(20, rng), &soup(20, rng), &[Mat4::IDENTITY]).scene().clone();
    let mut bvh = Bvh::unbuilt(&edited);
    edited.vertices[0].position.x += 5.0;
    assert_eq!(bvh.update(&edited), Rebuilt::Everything);
    assert!(bvh.blocks().is_empty());
}

#[test]
fn paired_triangles_are_hit_where_single_ones_are() {
    let rng = &mut Rng::new(4);
    let mut mesh = closed_mesh(|p| p.lerp(p.normalize(), 0.6));
    for triangle in &mut mesh {
        triangle.rotate_left((3.0 * rng.uniform()) as usize);
    }
    // The second half of the mesh is in no order.
    for index in mesh.len() / 2..mesh.len() {
        let other = mesh.len() / 2 + (rng.uniform() * (mesh.len() / 2) as f32) as usize;
        mesh.swap(index, other);
    }
    let bvh = scene(&mesh, &[], &[]);
    assert!(bvh.blocks().len() < mesh.len() * 2 / 3, "{} blocks for {} triangles", bvh.blocks().len(), mesh.len());
    let data = bvh.data(&View::default());
    for ray in (0..2000).map(|_| ray(point(rng) * 0.5, point(rng))) {
        let hit = CpuTracer::new(Scene::new(&data)).closest_hit(&ray);
        assert!(!hit.is_miss());
        assert_eq!(Some(hit), exhaustive_hit(Scene::new(&data), &ray, usize::MAX));
    }
}

#[test]
fn a_deep_tree_with_instances_agrees_with_exhaustive_search() {
    let rng = &mut Rng::new(5);
    let small = |triangle: Triangle| triangle.map(|corner| triangle[0].lerp(corner, 0.4));
    let world: Vec<_> = soup(8192, rng).into_iter().map(small).collect();
    let placements = [1.0, 2.0].map(Mat4::from_rotation_y);
    let rays: Vec<_> = (0..100).map(|_| ray(point(rng), point(rng))).collect();
    assert!(assert_agrees_with_exhaustive_search(&scene(&world, &soup(50, rng), &placements), &rays) > 30);
}

#[test]
fn small_and_distant_meshes_are_found_along_the_axes_too() {
    let rng = &mut Rng::new(6);
    for (size, offset, distance) in [(1e-12, 0.0, 3.0), (1e9, 0.0, 3.0), (1.0, 3e4, 3.0), (1.0, 0.0, 1e4)] {
        let mesh = closed_mesh(|p| (p + offset) * size);
        let rays: Vec<_> = (0..300)
            .map(|n| {
                let direction = [Vec3::X, Vec3::NEG_Y, vec3(1e-6, -0.0, 1.0)].get(n % 6).copied().unwrap_or(point(rng));
                ray((offset + point(rng) * 0.9 - direction.normalize() * distance) * size, direction)
            })
            .collect();
        assert_eq!(assert_agrees_with_exhaustive_search(&scene(&mesh, &[], &[]), &rays), rays.len());
    }
}

#[test]
fn lopsided_and_coincident_triangles_make_a_shallow_tree() {
    let at = |size: f32| [vec3(size, -size, -size), vec3(size, size, -size), vec3(size, 0.0, size)];
    let growing = (-100..100).map(|step| at(1.25f32.powi(step)));
    let triangles: Vec<_> = growing.chain([at(0.7); 500]).collect();
    let rays: Vec<_> = (-99..99).map(|step| ray(Vec3::X * 1.1 * 1.25f32.powi(step), vec3(1.0, 0.1, 0.1))).collect();
    assert_eq!(assert_agrees_with_exhaustive_search(&scene(&triangles, &[], &[]), &rays), rays.len());
}

/// As the lanes of a warp trace it when they steal: every branch that can be spared goes to a traversal of its own.
fn in_branches(scene: Scene, ray: &Ray, mut traversal: Traversal) -> Hit {
    let stack = &mut Stack::default();
    let mut nearest = Hit::MISS;
    while traversal.step != Step::Done {
        if traversal.step.needs_transform() {
            // SAFETY: the traversal has its own stack.
            unsafe { traversal.transform_ray(scene, stack, ray) };
        }
        if traversal.can_spare_branch() {
            let mut thief = Traversal::done(Goal::ClosestHit);
            thief.restart_at(&traversal.next_branch());
            let hit = in_branches(scene, ray, thief);
            nearest = if nearest.precedes(scene, &hit) { nearest } else { hit };
            // SAFETY: as above.
            unsafe { traversal.advance(scene, stack) };
        } else {
            // SAFETY: as above.
            let mut leaves = unsafe { traversal.visit_node(scene, stack) };
            while leaves.is_pending() {
                traversal.visit_leaf(scene, &mut leaves, true);
            }
        }
    }
    if nearest.precedes(scene, &traversal.hit) { nearest } else { traversal.hit }
}

#[test]
fn the_first_of_coincident_triangles_is_hit_however_a_ray_is_shared_out() {
    let rng = &mut Rng::new(8);
    let placements = [0.5, -0.5, 0.5].map(|x| Mat4::from_translation(Vec3::X * x));
    let bvh = scene(&soup(300, rng).repeat(9), &soup(100, rng).repeat(9), &placements);
    let data = bvh.data(&View::default());
    let scene = Scene::new(&data);
    let mut hits_in_instances = 0;
    for _ in 0..500 {
        let ray = &ray(point(rng), point(rng));
        let expected = exhaustive_hit(scene, ray, usize::MAX).unwrap();
        assert_eq!(CpuTracer::new(scene).closest_hit(ray), expected);
        assert_eq!(in_branches(scene, ray, Traversal::new(ray, Goal::ClosestHit)), expected);
        hits_in_instances += u32::from(expected.instance != NONE);
    }
    assert!(hits_in_instances > 50, "{hits_in_instances}");
}

#[test]
fn no_ray_slips_through_a_shared_edge_or_vertex() {
    let rng = &mut Rng::new(2);
    for (centre, roundness) in [(Vec3::ZERO, 0.0), (Vec3::ZERO, 0.7), (vec3(900.3, -70.1, 4000.7), 0.7)] {
        let mesh = closed_mesh(|p| centre + p.lerp(p.normalize(), roundness));
        let bvh = scene(&mesh, &[], &[]);
        let data = bvh.data(&View::default());
        let tracer = CpuTracer::new(Scene::new(&data));
        for (&[a, b, _], attempt) in mesh.iter().flat_map(|triangle| (0..40).map(move |attempt| (triangle, attempt))) {
            let origin = if attempt < 4 { centre } else { centre + point(rng) * 0.5 };
            let target = if attempt % 2 == 0 { a } else { a.lerp(b, rng.uniform()) };
            let ray = &ray(origin, target - origin);
            assert!(tracer.occluded(ray), "a leak at {target} from {origin}");
            assert!(!as_on_a_gpu(Scene::new(&data), ray).is_miss(), "a leak in integers at {target} from {origin}");
        }
    }
}

#[test]
fn slanted_leaves_get_several_boxes_with_no_gap_between_them() {
    let rng = &mut Rng::new(10);
    let turn = Quat::from_scaled_axis(vec3(0.3, 0.7, -0.6));
    // A rod whose last ring of quads is a thousand times as long as the others.
    let rod = closed_mesh(|p| turn * (p + Vec3::X * if p.x == 1.0 { 250.0 } else { 0.0 }));
    let bvh = scene(&rod, &[], &[]);
    assert!(bvh.blocks().len() > rod.len() * 2 / 3, "{} blocks for {} triangles", bvh.blocks().len(), rod.len());
    let from_inside = |rng: &mut Rng| {
        let origin = point(rng) * 0.9 + Vec3::X * 250.0 * rng.uniform();
        ray(turn * origin, point(rng))
    };
    let rays: Vec<_> = (0..3000).map(|_| from_inside(rng)).collect();
    assert_eq!(assert_agrees_with_exhaustive_search(&bvh, &rays), rays.len());
}

#[test]
fn a_ray_never_hits_the_surface_that_it_leaves() {
    let rng = &mut Rng::new(3);
    for (size, distance) in [(1.0, 1.0), (1e-3, 10.0), (1e4, 1.0), (1.0, 1e4)] {
        for attempt in 0..200 {
            let triangle = [(); 3].map(|()| point(rng) * size);
            let offset = point(rng) * distance;
            let placement = Mat4::from_rotation_translation(Quat::from_scaled_axis(point(rng)), offset);
            let moved = triangle.map(|corner| placement.transform_point3(corner));
            let bvh = if attempt % 2 == 0 { scene(&[moved], &[], &[]) } else { scene(&[], &[triangle], &[placement]) };
            let data = bvh.data(&View::default());
            let scene = Scene::new(&data);
            let instance = if attempt % 2 == 0 { NONE } else { 0 };
            for _ in 0..50 {
                let hit = Hit { t: 1.0, instance, primitive: 0, u: rng.uniform() / 2.0, v: rng.uniform() / 2.0 };
                let surface = Surface::new(scene, &ray(Vec3::ZERO, Vec3::X), &hit);
                let direction = warp::uniform_sphere(point(rng).truncate().abs());
                assert!(!CpuTracer::new(scene).occluded(&ray(surface.ray_origin(direction), direction)), "{surface:?}");
            }
        }
    }
}

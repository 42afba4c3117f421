"""Tests of the installed wheel."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import whitecap

ROOT = Path(__file__).parents[3]
BOX = ROOT / "scenes/box.pbrt"
EXAMPLES = ROOT / "crates/python/examples"
COMMAND = Path(sysconfig.get_path("scripts"), "whitecap")
SCENE = """
LookAt 0 2 -6  0 0.7 0  0 1 0
Camera "perspective" "float fov" 35
Film "rgb" "integer xresolution" 16 "integer yresolution" 12 "bool savefp16" false
Sampler "zsobol" "integer pixelsamples" 4
WorldBegin
LightSource "point" "point3 from" [0 4 -3] "rgb I" [20 20 20]
Texture "tiles" "spectrum" "checkerboard"
MakeNamedMedium "fog" "string type" "homogeneous" "float g" 0
MakeNamedMaterial "paint" "string type" "diffuse" "rgb reflectance" [0.7 0.5 0.3]
Material "diffuse" "texture reflectance" "tiles"
Shape "trianglemesh" "integer indices" [0 1 2  0 2 3] "point3 P" [-9 0 -9  9 0 -9  9 0 9  -9 0 9]
AttributeBegin MediumInterface "fog" "" Material "interface" Translate -1 1 0 Shape "sphere" AttributeEnd
NamedMaterial "paint"
ObjectBegin "ball" Shape "sphere" ObjectEnd
AttributeBegin Translate 1 1 0 ObjectInstance "ball" AttributeEnd
"""
TRIANGLE = np.array([[0, 0, -2], [1, 0, -2], [0, 1.5, -2]])
PIXELS = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0.5, 0.5, 0.5]]])

Edit = Callable[[Any], object]


@pytest.fixture
def scene() -> whitecap.Scene:
    return whitecap.loads(SCENE, backend="cpu")


def test_an_edit_is_rendered_to_arrays(tmp_path: Path) -> None:
    scene = whitecap.load(BOX, backend="cpu")
    assert [material.type for material in scene.materials[2:5]] == ["diffuse", "conductor", "dielectric"]
    assert np.allclose(np.asarray(scene.bounds), [[-1, 0, -1], [1, 2, 1]], atol=1e-3)
    scene.materials[0]["reflectance"] = (0.8, 0.1, 0.1)
    assert scene.materials[0]["reflectance"] == pytest.approx((0.8, 0.1, 0.1))
    image = scene.render(spp=16, seed=1, resolution=(32, 24), layers=["albedo", "normal", "depth"])
    assert list(image) == ["rgb", "albedo", "normal", "depth"]
    assert [image[layer].shape for layer in image] == [(24, 32, 3)] * 3 + [(24, 32)]
    assert image.rgb.dtype == np.float32
    assert image["albedo"][8, 16] == pytest.approx((0.8, 0.1, 0.1), abs=0.03)

    assert whitecap.diff(image, scene.render(spp=16, seed=2, resolution=(32, 24))).same
    assert not whitecap.diff(image.rgb, 2 * image.rgb).same
    image.save(tmp_path / "box.png")
    assert (tmp_path / "box.png").read_bytes() == image._repr_png_()


def test_ids_index_the_objects_and_materials(scene: whitecap.Scene) -> None:
    scene.add_mesh(TRIANGLE - (1.5, 0, 0), [[0, 1, 2]])
    image = scene.render(layers=["object", "material"])
    assert image.names("material") == {1: "paint", 2: "diffuse at <text>:11", 4: "diffuse by default"}
    assert image["object"][0, 0] == 0
    for object_id, material_id in set(zip(image["object"].flat, image["material"].flat, strict=True)) - {(0, 0)}:
        seen = scene.objects[int(object_id) - 1]
        assert (seen.material or scene.materials["paint"]) == scene.materials[int(material_id) - 1]
    assert image.names("object")[1] == "ball"
    scene.objects["ball"].transform = moved(0, 99)
    assert "ball" not in scene.render(layers=["object"]).names("object").values()


def moved(x: float, y: float) -> Any:
    return np.array([[1, 0, 0, x], [0, 1, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def setting(part: Callable[[Any], Any], key: str, value: object) -> Edit:
    return lambda scene: part(scene).__setitem__(key, value)


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (setting(lambda s: s.materials["paint"], "reflectance", (0.8, 0.1, 0.1)), "0.7 0.5 0.3", "0.8 0.1 0.1"),
        (
            setting(lambda s: s.materials[0], "reflectance", "tiles"),
            '"rgb reflectance" [0.7 0.5 0.3]',
            '"texture reflectance" "tiles"',
        ),
        (lambda s: s.materials[0].__delitem__("reflectance"), '"rgb reflectance" [0.7 0.5 0.3]', ""),
        (
            setting(lambda s: s.materials[0], "type", "conductor"),
            '"diffuse" "rgb reflectance" [0.7 0.5 0.3]',
            '"conductor"',
        ),
        (setting(lambda s: s.lights[0], "I", 7), "20 20 20", "7 7 7"),
        (setting(lambda s: s.lights[0], "blackbody I", 3000), '"rgb I" [20 20 20]', '"blackbody I" 3000'),
        (setting(lambda s: s.lights[0], "from", np.array([1, 3, -3])), "0 4 -3", "1 3 -3"),
        (setting(lambda s: s.textures["tiles"], "uscale", 9), '"checkerboard"', '"checkerboard" "float uscale" 9'),
        (setting(lambda s: s.media["fog"], "g", 0.6), '"float g" 0', '"float g" 0.6'),
        (setting(lambda s: s.camera, "fov", 41.3), '"float fov" 35', '"float fov" 41.3'),
        (lambda s: s.camera.look_at((0.3, 2.1, -5), (0, 0.7, 0)), "0 2 -6", "0.3 2.1 -5"),
        (setting(lambda s: s.objects["ball"], "transform", moved(1.5, 2)), "Translate 1 1 0", "Translate 1.5 2 0"),
        (setting(lambda s: s.objects[0], "visible", False), 'ObjectInstance "ball"', ""),
        (lambda s: s.textures[0].set_pixels(PIXELS), '"checkerboard"', '"imagemap" "string filename" "pixels.pfm"'),
        (
            lambda s: s.add_mesh(TRIANGLE, [[0, 1, 2]], material="paint"),
            '"ball" AttributeEnd',
            '"ball" AttributeEnd Shape "trianglemesh" "point3 P" [0 0 -2  1 0 -2  0 1.5 -2]',
        ),
    ],
)
def test_an_edit_is_the_same_change_in_the_file(
    scene: whitecap.Scene, tmp_path: Path, edit: Edit, old: str, new: str
) -> None:
    before = scene.render()
    edit(scene)
    (tmp_path / "pixels.pfm").write_bytes(b"PF 2 2 -1\n" + PIXELS[::-1].astype("<f4").tobytes())
    (tmp_path / "scene.pbrt").write_text(SCENE.replace(old, new))
    subprocess.run([COMMAND, "--cpu", "--quiet", "-o", "out.exr", "scene.pbrt"], cwd=tmp_path, check=True)
    after = scene.render()
    assert np.array_equal(after, whitecap.read_image(tmp_path / "out.exr"))
    assert not np.array_equal(after, before)


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda s: whitecap.loads('WorldBegin\nShape "spere"'), whitecap.SceneError, "(?s)sphere.*:2"),
        (lambda s: whitecap.loads(SCENE, backend="tpu"), whitecap.UsageError, "wavefront"),  # type: ignore[arg-type]
        (lambda s: whitecap.loads(SCENE, backend="gpu", card=99), whitecap.GpuError, "."),
        (lambda s: whitecap.read_image("missing.exr"), whitecap.FileError, "missing.exr"),
        (lambda s: s.materials["pant"], KeyError, "paint"),
        (lambda s: s.materials[9], IndexError, "has 4"),
        (setting(lambda s: s.materials[0], "reflectence", (1, 0, 0)), whitecap.SceneError, "reflectance"),
        (setting(lambda s: s.materials[0], "reflectance", (1, 0)), whitecap.SceneError, "reflectance"),
        (setting(lambda s: s.materials[0], "reflectance", (np.nan, 0, 0)), ValueError, "finite"),
        (setting(lambda s: s.materials[0], "reflectance", None), TypeError, "real numbers"),
        (setting(lambda s: s.objects[0], "transform", np.zeros((4, 4))), whitecap.SceneError, "."),
        (lambda s: setattr(s.objects[0], "material", s.lights[0]), whitecap.UsageError, "materials"),
        (lambda s: s.camera.look_at((0, 0, 0), (0, 0, 0)), whitecap.SceneError, "."),
        (lambda s: s.textures[0].set_pixels(np.zeros((2, 2, 3), np.uint8)), TypeError, "uint8"),
        (lambda s: s.textures[0].set_pixels(np.zeros((0, 2, 3))), whitecap.SceneError, "no pixels"),
        (lambda s: s.add_mesh(TRIANGLE, [[0, 1, 3]]), whitecap.SceneError, "index 3"),
        (lambda s: s.add_mesh(TRIANGLE, [[0, 1, 2]], uvs=[[0, 0]]), whitecap.SceneError, "3 points"),
        (lambda s: s.add_mesh(TRIANGLE, [0, 1, 2]), whitecap.UsageError, "shape"),
        (lambda s: s.render(spp=-1), whitecap.UsageError, "spp"),
        (lambda s: s.render(spp=0), whitecap.UsageError, "."),
        (lambda s: s.render(spp="many"), TypeError, "spp"),
        (lambda s: s.render(resolution=(0, 4)), whitecap.UsageError, "."),
        (lambda s: s.render(time_limit=float("nan")), whitecap.UsageError, "time_limit"),
        (lambda s: s.render(noise=float("nan")), whitecap.UsageError, "noise"),
        (lambda s: s.render(layers=["colour"]), whitecap.UsageError, "albedo"),
        (lambda s: s.render(progress=lambda *_: s.render()), whitecap.UsageError, "middle of a render"),
        (lambda s: s.render()["depth"], KeyError, "layers"),
        (lambda s: whitecap.diff(np.ones((2, 2, 3)), np.ones((2, 3, 3))), whitecap.UsageError, "3x2"),
        (lambda s: whitecap.denoise(np.ones((0, 2, 3))), whitecap.UsageError, "one pixel"),
    ],
)
def test_misuse_raises_and_changes_nothing(
    scene: whitecap.Scene, misuse: Edit, error: type[Exception], words: str
) -> None:
    before = scene.render()
    with pytest.raises(error, match=words):
        misuse(scene)
    assert np.array_equal(scene.render(), before)


def test_a_saved_scene_has_its_edits(scene: whitecap.Scene, tmp_path: Path) -> None:
    scene.add_mesh(TRIANGLE, [[0, 1, 2]], material="paint")
    scene.save(tmp_path / "saved.pbrt")
    assert np.array_equal(whitecap.load(tmp_path / "saved.pbrt", backend="cpu").render(), scene.render())
    scene.textures[0].set_pixels(PIXELS)
    with pytest.raises(whitecap.UsageError, match="no file"):
        scene.save(tmp_path / "saved.pbrt")


def test_warnings_point_at_the_caller() -> None:
    with pytest.warns(whitecap.WhitecapWarning, match="radios") as caught:
        whitecap.loads(SCENE + 'Shape "sphere" "float radios" 2', backend="cpu")
    assert caught[0].filename == __file__


def test_keywords_reach_the_render(scene: whitecap.Scene) -> None:
    plain = scene.render()
    assert np.array_equal(scene.render(pixel_bounds=(2, 9, 1, 4)), plain.rgb[1:4, 2:9])
    assert scene.render(spp=1 << 20, time_limit=0).spp not in (0, 1 << 20)
    assert np.ptp(scene.render(noise=0.2, spp=256)["samples"]) > 0
    assert "alpha" in scene.render(transparent=True)
    assert not scene.render(max_depth=0).rgb.any()
    assert not np.array_equal(scene.render(integrator="bdpt"), plain)


def test_denoising_lowers_the_error() -> None:
    scene = whitecap.load(BOX, backend="cpu")
    clean = scene.render(spp=128, seed=1, resolution=(32, 32))
    noisy = scene.render(spp=4, resolution=(32, 32), layers=["albedo", "normal"])
    for denoised in [
        scene.render(spp=4, resolution=(32, 32), denoise="builtin"),
        whitecap.denoise(noisy.rgb, noisy["albedo"], noisy["normal"], denoiser="builtin"),
    ]:
        assert (whitecap.diff(denoised, clean).mrse or 1) < (whitecap.diff(noisy, clean).mrse or 0)


def test_threads_take_turns(scene: whitecap.Scene) -> None:
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda seed: scene.render(seed=seed), range(8)))
    assert all(np.array_equal(image, scene.render(seed=seed)) for seed, image in enumerate(images))


def test_another_thread_can_interrupt_a_render_that_would_never_end(scene: whitecap.Scene) -> None:
    # A shell starts background jobs with SIGINT ignored, and Python then leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        scene.render(spp=1 << 22, resolution=(64, 64))
    calls: list[tuple[int, int]] = []
    scene.render(progress=lambda done, total: calls.append((done, total)))
    assert calls[-1] == (4, 4)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_renders(scene: whitecap.Scene) -> None:
    expected = scene.render()
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(0 if np.array_equal(scene.render(), expected) else 1), daemon=True
    )
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_the_command_has_its_exit_codes_and_starts_itself() -> None:
    assert subprocess.run([COMMAND, "check", "missing.pbrt"], capture_output=True).returncode == 3
    flags = ["--cpu", "--resolution=4x4", "--runs=3", "--tolerance=1e9%", "--time-limit=0", "--against", str(COMMAND)]
    assert "ratio" in subprocess.check_output([COMMAND, "bench", "cornell", *flags], text=True)


def test_the_training_set_example(tmp_path: Path) -> None:
    make_pairs = runpy.run_path(str(EXAMPLES / "training_set.py"))["make_pairs"]
    make_pairs(whitecap.load(BOX, backend="cpu"), tmp_path, 2, side=8, clean_spp=8)
    first, second = (np.load(tmp_path / f"{index}.npz") for index in range(2))
    assert first["clean"].shape == (8, 8, 3)
    assert not np.array_equal(first["albedo"], second["albedo"])


def test_the_regression_example(tmp_path: Path) -> None:
    def run(text: str, **variables: str) -> int:
        (tmp_path / "scenes/a.pbrt").write_text(text)
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", str(EXAMPLES / "test_pictures.py")]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True).returncode

    (tmp_path / "scenes").mkdir()
    assert [run(SCENE, UPDATE="1"), run(SCENE), run(SCENE.replace("20 20 20", "20 20 20.3"))] == [0, 0, 1]

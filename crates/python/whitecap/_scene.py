"""Loading and rendering."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._errors import UsageError
from ._image import Denoiser, Image
from ._items import Camera, Item, Items, Object

Backend = Literal["auto", "cpu", "wavefront", "gpu", "optix", "cuda"]


class Scene:
    """A loaded scene, from `load` or `loads`. After an edit, the next render redoes only what that touched.

    Threads take turns at a scene. After a `fork`, the child has a copy of its own.
    """

    __slots__ = ("__weakref__", "_folders", "_is_rendering", "_lock", "_native", "_process")

    def __init__(self, native: _native.Scene) -> None:
        self._native = native
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._is_rendering = False
        self._folders: dict[tuple[str, int], TemporaryDirectory[str]] = {}

    @contextmanager
    def _locked(self) -> Iterator[_native.Scene]:
        if self._process != os.getpid():
            # Whichever thread held the lock is not in this process.
            self._lock = threading.RLock()
            self._process = os.getpid()
        with self._lock:
            if self._is_rendering:
                raise UsageError("the scene is in the middle of a render: this is its progress callback, or a fork")
            yield self._native

    def _keep(self, which: tuple[str, int], folder: "TemporaryDirectory[str]") -> None:
        if earlier := self._folders.get(which):
            earlier.cleanup()
        self._folders[which] = folder

    def _material_index(self, material: Item | str | int) -> int:
        item = material if isinstance(material, Item) else self.materials[material]
        kind, index = item._which
        if kind != "material" or item._scene is not self:
            raise UsageError(f"{item!r} is not one of this scene's materials")
        return index

    @property
    def camera(self) -> Camera:
        """The camera."""
        return Camera(self, "camera", 0)

    @property
    def materials(self) -> Items[Item]:
        """The last is the default, which shapes have before any `Material` directive."""
        return Items(self, Item, "material")

    @property
    def textures(self) -> Items[Item]:
        """Float and spectrum textures alike."""
        return Items(self, Item, "texture")

    @property
    def lights(self) -> Items[Item]:
        """Area lights too. They have no names."""
        return Items(self, Item, "light")

    @property
    def media(self) -> Items[Item]:
        """Those of `MakeNamedMedium`."""
        return Items(self, Item, "medium")

    @property
    def objects(self) -> Items[Object]:
        """The instances, and then the shapes."""
        return Items(self, Object, "instance", "shape")

    @property
    def bounds(self) -> NDArray[np.float64] | None:
        """The least and the greatest corner of the geometry, as (2, 3). None if there is none."""
        with self._locked() as native:
            corners = native.bounds()
        return None if corners is None else np.array(corners)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the scene, with its edits, as a pbrt-v4 file."""
        with self._locked() as native:
            for which, folder in self._folders.items():
                _, filename = native.describe(which)["parameters"].get("filename", ("", ""))
                if os.path.basename(folder.name) in filename:
                    raise UsageError(f'the {which[0]} with pixels from an array has no file; set its "filename" first')
            native.save(path)

    def add_mesh(
        self,
        positions: ArrayLike,
        triangles: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        material: Item | str | int = -1,
    ) -> Object:
        """Adds a mesh in world space. `triangles` are (m, 3) indices of the (n, 3) `positions`."""
        indices = _arrays.numbers(triangles, "triangles", (None, 3))
        if indices.dtype.kind == "f":
            raise TypeError(f"triangles must be integers, not {indices.dtype}")
        if indices.size == 0 or indices.min() < 0 or indices.max() >= 2**32:
            raise UsageError("there must be a triangle, and each index must be that of a position")
        arrays = [
            _float_rows(positions, "positions", 3),
            indices.astype(np.uint32).tobytes(),
            b"" if normals is None else _float_rows(normals, "normals", 3),
            b"" if uvs is None else _float_rows(uvs, "uvs", 2),
        ]
        with self._locked() as native:
            return Object(self, "shape", native.add_mesh(arrays, self._material_index(material)))

    def render(
        self,
        *,
        spp: int | None = None,
        seed: int | None = None,
        resolution: tuple[int, int] | None = None,
        layers: Sequence[str] = (),
        integrator: Literal["path", "volpath", "bdpt", "sppm"] | None = None,
        max_depth: int | None = None,
        guide: bool | None = None,
        noise: float | None = None,
        time_limit: float | None = None,
        denoise: bool | Denoiser = False,
        oidn_path: str | os.PathLike[str] | None = None,
        transparent: bool = False,
        pixel_bounds: tuple[int, int, int, int] | None = None,
        sample_range: tuple[int, int] | None = None,
        recentre: bool | None = None,
        progress: bool | Callable[[int, int], object] = False,
    ) -> Image:
        """Renders an image. Other threads run meanwhile, and Ctrl-C stops it. What is not given is as in the scene.

        Args:
            spp: Samples per pixel.
            seed: Renders with different seeds have independent noise.
            resolution: The width and the height.
            layers: Those of `--aov`, such as "albedo", "normal", "depth", "alpha", "variance" and "object".
            integrator: How light is followed.
            max_depth: The most times that a path scatters.
            guide: Whether to learn where light comes from. By default, a long render does where that pays.
            noise: A relative error, such as 0.01, at which each pixel stops. `spp` is then a cap, and the layer
                "samples" has the counts.
            time_limit: The seconds after which to stop, if the samples are not all taken by then.
            denoise: True for the best denoiser that works, or the name of one.
            oidn_path: Open Image Denoise's library, or its folder.
            transparent: Whether to hide the sky from the camera, and add the layer "alpha".
            pixel_bounds: Only these pixels, as x0, x1, y0, y1 with the ends excluded.
            sample_range: Only these samples of each pixel, as a part for `whitecap merge`.
            recentre: Whether to build the scene again around a camera that has moved. The image is then that of a
                file with this camera to the bit, and otherwise to within rounding. By default, only on the CPU.
            progress: True to print it, or a function of the samples taken and the samples in all.
        """
        keywords = {
            "spp": spp,
            "seed": seed,
            "resolution": resolution,
            "layers": [layers] if isinstance(layers, str) else list(layers),
            "integrator": integrator,
            "max_depth": max_depth,
            "guide": guide,
            "noise": noise,
            "time_limit": time_limit,
            "denoiser": "auto" if denoise is True else denoise or None,
            "oidn_path": oidn_path,
            "transparent": transparent,
            "pixel_bounds": pixel_bounds,
            "sample_range": sample_range,
        }
        callback = _print_progress if progress is True else progress or None
        with self._locked() as native:
            try:
                self._is_rendering = True
                return Image(native.render(keywords, recentre, callback))
            finally:
                self._is_rendering = False
                if progress is True:
                    print(file=sys.stderr)

    def __repr__(self) -> str:
        return f"<whitecap.Scene: {len(self.objects)} objects, {len(self.lights)} lights>"


def _float_rows(values: ArrayLike, what: str, width: int) -> bytes:
    return _arrays.numbers(values, what, (None, width)).astype(np.float32).tobytes()


def _print_progress(done: int, total: int) -> None:
    print(f"\rRendering: {done}/{total} spp", end="", file=sys.stderr, flush=True)


def load(
    path: str | os.PathLike[str],
    *,
    backend: Backend = "auto",
    card: int | None = None,
    gpu_memory: int | None = None,
    strict: bool = False,
    exact_layers: bool = False,
) -> Scene:
    """Loads a pbrt-v4 or pbrt-v3 file.

    Args:
        backend: "auto" is the GPU if there is one that works, and otherwise the CPU.
        card: Which GPU, as `whitecap doctor` numbers them.
        gpu_memory: The most bytes to allocate on it.
        strict: Whether the scene's warnings are errors.
        exact_layers: Whether every coat is rendered with pbrt's random walk, which is slower.
    """
    keywords = dict(backend=backend, card=card, gpu_memory=gpu_memory, strict=strict, exact_layers=exact_layers)
    return Scene(_native.Scene(path, None, keywords))


def loads(
    text: str,
    *,
    folder: str | os.PathLike[str] = ".",
    backend: Backend = "auto",
    card: int | None = None,
    gpu_memory: int | None = None,
    strict: bool = False,
    exact_layers: bool = False,
) -> Scene:
    """Loads a scene from its text, like `load`. The files that it names are looked for in `folder`."""
    if not isinstance(text, str):
        raise TypeError(f"the scene's text must be a string, not {type(text).__name__}")
    keywords = dict(backend=backend, card=card, gpu_memory=gpu_memory, strict=strict, exact_layers=exact_layers)
    return Scene(_native.Scene(folder, text, keywords))

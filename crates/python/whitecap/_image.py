"""Images, and what is done with them."""

import json
import math
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _native
from ._errors import UnknownNameError, UsageError

Denoiser = Literal["auto", "optix", "oidn", "builtin"]

# Each layer's channels, by their names in an EXR file.
_LAYERS = {
    "rgb": ["R", "G", "B"],
    "alpha": ["A"],
    "albedo": ["Albedo.R", "Albedo.G", "Albedo.B"],
    "normal": ["Ns.X", "Ns.Y", "Ns.Z"],
    "depth": ["Z"],
    "samples": ["Samples"],
    "object": ["ObjectId"],
    "material": ["MaterialId"],
    "variance": ["Variance.R", "Variance.G", "Variance.B"],
    "guide_albedo": ["GuideAlbedo.R", "GuideAlbedo.G", "GuideAlbedo.B"],
    "guide_normal": ["GuideNormal.X", "GuideNormal.Y", "GuideNormal.Z"],
}


class Image:
    """A picture and its layers, from `Scene.render`, `read_image` or `denoise`. It never changes: arrays are copies."""

    __slots__ = ("_native",)

    def __init__(self, native: _native.Image) -> None:
        self._native = native

    @property
    def rgb(self) -> NDArray[np.float32]:
        """The linear colours, as (height, width, 3) from the top left."""
        return self["rgb"]

    @property
    def spp(self) -> int | None:
        """The samples that were taken in each pixel, if that is known."""
        return self._native.samples_and_seconds()[0]

    @property
    def seconds(self) -> float | None:
        """The time that rendering took, if that is known."""
        return self._native.samples_and_seconds()[1]

    def _layers(self) -> dict[str, list[str]]:
        channels = self._native.channel_names()
        layers = {name: wanted for name, wanted in _LAYERS.items() if set(wanted) <= set(channels)}
        named = {channel for wanted in layers.values() for channel in wanted}
        return layers | {channel: [channel] for channel in channels if channel not in named}

    def _channels(self, layer: str) -> list[str]:
        layers = self._layers()
        if layer not in layers:
            raise UnknownNameError(f"the image has no {layer!r}, only {', '.join(layers)}; see render's `layers`")
        return layers[layer]

    def __iter__(self) -> Iterator[str]:
        """The names of the layers."""
        return iter(self._layers())

    def __getitem__(self, layer: str) -> NDArray[np.float32]:
        """A layer as (height, width, 3), or as (height, width) if it has one channel."""
        channels = self._channels(layer)
        values = np.frombuffer(self._native.interleaved(channels), np.float32)
        shape = self._native.shape()
        return values.reshape(shape) if len(channels) == 1 else values.reshape(*shape, len(channels))

    def names(self, layer: Literal["object", "material"]) -> dict[int, str]:
        """The names of the ids in a layer. Id n is `scene.objects[n - 1]` or `scene.materials[n - 1]`; 0 is nothing."""
        return self._native.id_names(self._channels(layer)[0])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.rgb, dtype)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        exposure: float | Literal["auto"] = 0.0,
        tonemap: Literal["clip", "agx", "neutral"] = "clip",
        sixteen_bits: bool = False,
    ) -> None:
        """Writes an EXR, PNG, JPEG or PFM file. Only EXR keeps the layers; the keywords are for PNG and JPEG."""
        stops = self._native.auto_exposure() if exposure == "auto" else exposure
        if not math.isfinite(stops):
            raise UsageError(f"exposure cannot be {stops}")
        self._native.save(path, {"exposure": stops, "tonemap": tonemap, "sixteen_bits": sixteen_bits})

    def _repr_png_(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "image.png")
            self.save(path)
            return path.read_bytes()

    def __repr__(self) -> str:
        height, width = self._native.shape()
        return f"<whitecap.Image {width}x{height}: {', '.join(self)}>"


def read_image(path: str | os.PathLike[str]) -> Image:
    """Reads an EXR, PNG, JPEG, PFM or Radiance file, as linear light."""
    return Image(_native.Image.read(path))


def _from_arrays(**layers: ArrayLike) -> _native.Image:
    arrays = {name: _arrays.colours(values, name) for name, values in layers.items()}
    height, width, _ = arrays["rgb"].shape
    planes = []
    for name, array in arrays.items():
        if array.shape[:2] != (height, width):
            raise UsageError(f"{name} must have the image's {height} rows and {width} columns, not {array.shape}")
        planes += [(channel, bytearray(array[..., axis].tobytes())) for axis, channel in enumerate(_LAYERS[name])]
    return _native.Image(width, height, planes)


def _native_image(image: Image | ArrayLike) -> _native.Image:
    return image._native if isinstance(image, Image) else _from_arrays(rgb=image)


def denoise(
    image: Image | ArrayLike,
    albedo: ArrayLike | None = None,
    normal: ArrayLike | None = None,
    *,
    denoiser: Denoiser = "auto",
    oidn_path: str | os.PathLike[str] | None = None,
) -> Image:
    """Denoises an image, guided by its own layers or by an `albedo` and a `normal`, which go together."""
    if albedo is not None and normal is not None:
        noisy = _from_arrays(rgb=image, albedo=albedo, normal=normal)
    elif albedo is None and normal is None:
        noisy = _native_image(image)
    else:
        raise UsageError("give both albedo and normal, or neither")
    return Image(noisy.denoised({"denoiser": denoiser, "oidn_path": oidn_path}))


@dataclass(frozen=True)
class Difference:
    """What `whitecap diff` says of two images. A figure is None if a pixel is not finite."""

    same: bool
    """Whether noise, or with the same random numbers rounding, explains the difference."""
    verdict: str
    """That in words, with the worst region."""
    mae: float | None
    mse: float | None
    mrse: float | None
    flip: float | None
    noise_ratio: float | None
    """The image's noise over the reference's, as standard deviations."""


def diff(image: Image | ArrayLike, reference: Image | ArrayLike) -> Difference:
    """Compares two images. Unlike arrays, two `Image`s of one seed are paired, which shows far smaller changes."""
    verdict, text = _native_image(image).diff(_native_image(reference))
    figures = json.loads(text)
    measures = (figures[name] for name in ("mae", "mse", "mrse", "flip", "noise_ratio"))
    return Difference(figures["same_within_noise"], verdict, *measures)

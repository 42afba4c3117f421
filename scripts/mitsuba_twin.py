"""Gives Mitsuba a pbrt scene, as far as the race needs: those of `whitecap bench` and of Benedikt Bitterli.

Whatever has no counterpart here is an error, but for bump maps, which are left out. A coat becomes Mitsuba's plastic,
which is close but not the same.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import mitsuba as mi
import numpy as np
from numpy.typing import NDArray

Plugin = dict[str, Any]
Floats = NDArray[np.float64]

PARAMETER = re.compile(r'"(float|integer|rgb|string|bool|texture|spectrum|point[23]|normal) (\w+)"')
FILTERS = {"box": "box", "triangle": "tent", "gaussian": "gaussian"}


@dataclass
class Directive:
    name: str
    arguments: list[str] = field(default_factory=list)
    values: dict[str, list[str]] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)

    def text(self, parameter: str, default: str = "") -> str:
        return self.values.get(parameter, [default])[0]

    def number(self, parameter: str, default: float) -> float:
        return float(self.text(parameter, str(default)))

    def numbers(self, parameter: str) -> Floats:
        return np.array(self.values[parameter], float)


def directives(text: str) -> Iterator[Directive]:
    tokens = re.findall(r'"[^"]*"|[^\s\[\]"]+', re.sub(r"#.*", "", text))
    starts = [index for index, token in enumerate(tokens) if token[0].isupper()]
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
        directive = Directive(tokens[start])
        values = directive.arguments
        for token in tokens[start + 1 : end]:
            if parameter := PARAMETER.fullmatch(token):
                directive.types[parameter[2]] = parameter[1]
                values = directive.values[parameter[2]] = []
            else:
                values.append(token.strip('"'))
        yield directive


@dataclass
class State:
    """What `AttributeBegin` saves."""

    transform: Any = field(default_factory=lambda: mi.ScalarTransform4f())
    surface: Plugin = field(default_factory=dict)


class Twin:
    """Its `world` is for `mitsuba.load_dict`. Meshes that are in the text are written to the folder `scratch`."""

    def __init__(self, path: Path, sampler: str, samples: int, scratch: Path) -> None:
        self.scratch = scratch
        self.folder = path.parent
        self.world: Plugin = {"type": "scene"}
        self.group = self.world
        self.film: Plugin = {"type": "hdrfilm"}
        self.sensor: Plugin = {"film": self.film, "sampler": {"type": sampler, "sample_count": samples}}
        self.integrator: Plugin = {"type": "path", "max_depth": 6}
        self.named: dict[tuple[str, str], Any] = {}
        self.stack = [State()]
        for directive in directives(path.read_text()):
            if not (self.place(directive) or self.set_view(directive) or self.add_to_world(directive)):
                raise SystemExit(f"{path}: the race cannot give Mitsuba {directive.name} {directive.arguments}")
        self.world |= {"sensor": self.sensor, "integrator": self.integrator}

    def place(self, directive: Directive) -> bool:
        state = self.stack[-1]
        match directive.name, directive.arguments:
            case "Translate", offset:
                state.transform = state.transform.translate(floats(offset))
            case "Scale", factors:
                state.transform = state.transform.scale(floats(factors))
            case "Rotate", [degrees, *axis]:
                state.transform = state.transform.rotate(floats(axis), float(degrees))
            case "LookAt", points:
                eye, target, up = np.reshape(floats(points), (3, 3)).tolist()
                state.transform = state.transform @ mi.ScalarTransform4f().look_at(eye, target, up).inverse()
            case "Transform", columns:
                state.transform = mi.ScalarTransform4f(np.reshape(floats(columns), (4, 4)).T.tolist())
            case "WorldBegin", _:
                self.stack = [State()]
            case "AttributeBegin", _:
                self.stack.append(replace(state, surface=dict(state.surface)))
            case "AttributeEnd", _:
                self.stack.pop()
            case _:
                return False
        return True

    def set_view(self, directive: Directive) -> bool:
        match directive.name, directive.arguments:
            case "Camera", ["perspective"]:
                # Mitsuba's camera has x to the left.
                to_world = self.stack[-1].transform.inverse().scale([-1, 1, 1])
                self.sensor |= {"type": "perspective", "to_world": to_world}
                self.sensor |= {"fov": directive.number("fov", 90), "fov_axis": "smaller"}
            case "Film", ["rgb"]:
                self.film["width"] = int(directive.number("xresolution", 1280))
                self.film["height"] = int(directive.number("yresolution", 720))
            case "PixelFilter", [kind] if kind in FILTERS:
                self.film["rfilter"] = {"type": FILTERS[kind]}
            case "Integrator", ["path" | "volpath"]:
                self.integrator["max_depth"] = int(directive.number("maxdepth", 5)) + 1
            case "Sampler", _:
                pass
            case _:
                return False
        return True

    def add_to_world(self, directive: Directive) -> bool:
        surface = self.stack[-1].surface
        match directive.name, directive.arguments:
            case "Texture", [name, _, "imagemap"]:
                self.named["texture", name] = directive
            case "MakeNamedMaterial", [name]:
                self.named["material", name] = self.material(directive.text("type"), directive)
            case "NamedMaterial", [name]:
                surface["bsdf"] = self.named["material", name]
            case "Material", [kind]:
                surface["bsdf"] = self.material(kind, directive)
            case "MakeNamedMedium", [name] if directive.text("type") == "uniformgrid":
                self.named["medium", name] = grid_medium(directive)
                self.integrator["type"] = "volpath"
            case "MediumInterface", [inside, ""]:
                surface["interior"] = self.named["medium", inside]
            case "AreaLightSource", ["diffuse"]:
                surface["emitter"] = {"type": "area", "radiance": self.colour(directive, "L", 1)}
            case "LightSource", ["infinite"] if "filename" in directive.values:
                self.add({"type": "envmap", "bitmap": latitude_longitude(self.folder / directive.text("filename"))})
            case "Shape", ["plymesh" | "trianglemesh"] if "alpha" not in directive.values:
                self.add(self.mesh(directive) | surface | {"to_world": self.stack[-1].transform})
            case "ObjectBegin", [name]:
                self.group = self.world[name] = {"type": "shapegroup"}
            case "ObjectEnd", _:
                self.group = self.world
            case "ObjectInstance", [name]:
                self.add({"type": "instance", "of": {"type": "ref", "id": name}, "to_world": self.stack[-1].transform})
            case _:
                return False
        return True

    def add(self, plugin: Plugin) -> None:
        self.group[f"item-{len(self.world)}-{len(self.group)}"] = plugin

    def mesh(self, directive: Directive) -> Plugin:
        if "filename" in directive.values:
            path = self.folder / directive.text("filename")
        else:
            path = self.scratch / f"{len(self.world)}-{len(self.group)}.ply"
            write_ply(path, directive)
        with path.open("rb") as file:
            has_normals = b" nx\n" in file.read(1000)
        return {"type": "ply", "filename": str(path), "face_normals": not has_normals}

    def colour(self, directive: Directive, parameter: str, default: float) -> Plugin:
        match directive.types.get(parameter):
            case "texture":
                path = self.folder / self.named["texture", directive.text(parameter)].text("filename")
                return {"type": "bitmap", "filename": str(path), "to_uv": mi.ScalarTransform3f().scale([1, -1])}
            case None:
                return {"type": "rgb", "value": default}
            case _:
                return {"type": "rgb", "value": directive.numbers(parameter).tolist()}

    def material(self, kind: str, directive: Directive) -> Any:
        """Loaded, so that all the shapes that have it share one."""
        alpha = directive.number("uroughness", directive.number("roughness", 0))
        if directive.text("remaproughness", "true") == "true":
            alpha **= 0.5
        microfacets = {"distribution": "ggx", "alpha": alpha} if alpha > 1e-3 else {}
        rough = "rough" if microfacets else ""
        match kind:
            case "interface":
                return mi.load_dict({"type": "null"})
            case "dielectric":
                indices = {"int_ior": directive.number("eta", 1.5), "ext_ior": 1.0}
                return mi.load_dict({"type": rough + "dielectric"} | microfacets | indices)
            case "diffuse" | "diffusetransmission":
                front: Plugin = {"type": "diffuse", "reflectance": self.colour(directive, "reflectance", 0.5)}
            case "coateddiffuse":
                front = {"type": rough + "plastic", "int_ior": directive.number("eta", 1.5), "ext_ior": 1.0}
                front |= {"diffuse_reflectance": self.colour(directive, "reflectance", 0.5), "nonlinear": True}
                front |= microfacets
            case "conductor" if directive.types.get("eta") == "rgb":
                front = {"type": rough + "conductor"} | microfacets
                front |= {name: self.colour(directive, name, 1) for name in ("eta", "k")}
            case "conductor":
                element = directive.text("eta", "metal-Cu-eta").split("-")[1]
                front = {"type": rough + "conductor", "material": element} | microfacets
            case _:
                raise SystemExit(f"the race cannot give Mitsuba the material {kind}")
        return mi.load_dict({"type": "twosided", "front": front})


def floats(words: list[str]) -> list[float]:
    return [float(word) for word in words]


def write_ply(path: Path, directive: Directive) -> None:
    axes = {"P": ["x", "y", "z"], "N": ["nx", "ny", "nz"], "uv": ["u", "v"]}
    given = {parameter: names for parameter, names in axes.items() if parameter in directive.values}
    vertices = np.hstack([directive.numbers(parameter).reshape(-1, len(names)) for parameter, names in given.items()])
    triangles = directive.numbers("indices").astype(int).reshape(-1, 3)
    lines = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}"]
    lines += [f"property float {name}" for names in given.values() for name in names]
    lines += [f"element face {len(triangles)}", "property list uchar int vertex_indices", "end_header"]
    lines += [" ".join(map(str, vertex)) for vertex in vertices]
    lines += [f"3 {a} {b} {c}" for a, b, c in triangles]
    path.write_text("\n".join(lines) + "\n")


def grid_medium(directive: Directive) -> Plugin:
    """Of grey absorption and scattering."""
    absorption, scattering = (directive.numbers(name)[1] for name in ("sigma_a", "sigma_s"))
    least, greatest = (directive.numbers(name) for name in ("p0", "p1"))
    shape = [int(directive.number(name, 1)) for name in ("nz", "ny", "nx")]
    density = mi.VolumeGrid(directive.numbers("density").reshape(*shape, 1).astype(np.float32))
    to_world = mi.ScalarTransform4f().translate(least.tolist()).scale((greatest - least).tolist())
    return {
        "type": "heterogeneous",
        "sigma_t": {"type": "gridvolume", "grid": density, "to_world": to_world},
        "scale": float(absorption + scattering) * directive.number("scale", 1),
        "albedo": float(scattering / (absorption + scattering)),
        "phase": {"type": "hg", "g": directive.number("g", 0)},
    }


def latitude_longitude(path: Path) -> Any:
    """Mitsuba's map of a sky, from pbrt's equal-area octahedral one (Clarberg 2008)."""
    square = np.array(mi.Bitmap(str(path)))
    side = len(square)
    around, down = np.meshgrid((np.arange(4 * side) + 0.5) * np.pi / (2 * side), np.linspace(0, np.pi, 2 * side))
    x, y, z = np.sin(around) * np.sin(down), np.cos(down), -np.cos(around) * np.sin(down)
    radius = np.sqrt(1 - abs(z))
    v = radius * np.arctan2(abs(y), abs(x)) * 2 / np.pi
    u = radius - v
    u, v = np.where(z < 0, [1 - v, 1 - u], [u, v])
    column, row = ((np.copysign([u, v], [x, y]) + 1) / 2 * side).astype(int).clip(0, side - 1)
    return mi.Bitmap(square[row, column])

#!/usr/bin/env python3
"""Races Whitecap against Mitsuba 3, side by side. Needs `pip install mitsuba numpy`, and `whitecap` on the PATH.

Each renders every scene with two seeds. The rate is of the quicker render, without loading and compiling. Noise is the
relative variance between the two. "Sooner" is how many times sooner than Mitsuba a contender reaches equal noise.
"""

import argparse
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import drjit as dr
import mitsuba as mi
import numpy as np
from mitsuba_twin import Floats, Twin

# The built-in scenes that Mitsuba can draw too, with samples per pixel that suit a GPU.
BUILT_IN = {"cornell": 256, "studio": 64, "forest": 16, "city": 64, "cloud": 16}
SEEDS = (1, 2)
# Of the mean, and of a sixteenth of the frame: what RGB transport and another model of coats can explain.
MOST_DIFFERENCE = 0.05
MOST_REGIONAL_DIFFERENCE = 0.15


@dataclass
class Render:
    image: Floats
    seconds: float


def by_whitecap(command: str, scene: Path, samples: int, scratch: Path) -> Iterator[Render]:
    for seed in SEEDS:
        output = scratch / "picture.exr"
        flags = ["--quiet", "--guide=off", f"--spp={samples}", f"--seed={seed}", f"--outfile={output}"]
        subprocess.run([*shlex.split(command), *flags, scene], check=True)
        bitmap = mi.Bitmap(str(output))
        yield Render(np.array(bitmap, float), bitmap.metadata()["renderTimeSeconds"])


def by_mitsuba(sampler: str, scene: Path, samples: int, scratch: Path) -> Iterator[Render]:
    twin = mi.load_dict(Twin(scene, sampler, samples, scratch).world)
    for seed in SEEDS:
        start = time.perf_counter()
        image = mi.render(twin, spp=samples, seed=seed)
        dr.eval(image)
        dr.sync_thread()
        seconds = time.perf_counter() - start
        yield Render(np.nan_to_num(np.array(image, float)), seconds)


def block_means(image: Floats, rows: int, columns: int) -> Floats:
    """What is left over at the edges is left out."""
    height, width = len(image) // rows, image.shape[1] // columns
    means: Floats = image[: rows * height, : columns * width].reshape(rows, height, columns, width, 3).mean((1, 3))
    return means


def noise(renders: list[Render], picture: Floats) -> float:
    """The variance over the square of the `picture`'s brightness, in blocks of 8 pixels."""
    blocks = len(picture) // 8, picture.shape[1] // 8
    variance = block_means((renders[0].image - renders[1].image) ** 2 / 2, *blocks)
    return float(np.mean(variance / (block_means(picture, *blocks) ** 2 + 0.01)))


def mean_image(renders: list[Render]) -> Floats:
    mean: Floats = np.mean([render.image for render in renders], axis=0)
    return mean


def print_rows(name: str, samples: int, contenders: dict[str, list[Render]]) -> dict[str, tuple[float, float]]:
    """The last is Mitsuba. Returns the gains in rate and in time to equal noise of those that drew its picture."""
    picture = mean_image([render for renders in contenders.values() for render in renders])
    *_, peer = contenders.values()
    peer_regions = block_means(mean_image(peer), 4, 4).mean(-1)
    gains = {}
    for contender, renders in contenders.items():
        seconds = min(render.seconds for render in renders)
        rate_gain = min(render.seconds for render in peer) / seconds
        sooner = rate_gain * noise(peer, picture) / noise(renders, picture)
        regions = block_means(mean_image(renders), 4, 4).mean(-1)
        brightness = regions.mean() / peer_regions.mean()
        regional = np.max(abs(regions - peer_regions) / (peer_regions + 0.05 * peer_regions.mean()))
        is_same = abs(brightness - 1) <= MOST_DIFFERENCE and regional <= MOST_REGIONAL_DIFFERENCE
        if is_same:
            gains[contender] = (rate_gain, sooner)
        rate = picture.size / 3 * samples / seconds / 1e6
        remark = "" if is_same else ": another picture, which does not count"
        figures = f"{rate:.2f} | {rate_gain:.2f} | {sooner:.2f} | {brightness:.3f}{remark}"
        print(f"| {name} | {contender} | {figures} |", flush=True)
    return gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(BUILT_IN), help=f"files, or among {', '.join(BUILT_IN)}")
    parser.add_argument("--whitecap", action="append", help="a command, in place of the GPU's two tracers")
    parser.add_argument("--variant", default="cuda_ad_rgb", help="Mitsuba's; llvm_ad_spectral races the CPU")
    parser.add_argument("--sampler", default="independent", help="Mitsuba's; multijitter is slower, with less noise")
    parser.add_argument("--spp", type=int, help="in place of a built-in scene's own, or of 64; 4 suits a CPU")
    arguments = parser.parse_args()
    commands = arguments.whitecap or ["whitecap --tracer cuda", "whitecap --tracer optix"]
    mi.set_variant(arguments.variant)
    mi.set_log_level(mi.LogLevel.Error)

    print("| Scene | Contender | Msamples/s | Over Mitsuba's | Sooner | Brightness |\n|---|---|--:|--:|--:|--:|")
    gains = []
    for name in arguments.scenes:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            scene = Path(name)
            if name in BUILT_IN:
                subprocess.run([shlex.split(commands[0])[0], "bench", "--quiet", name, "--save", scratch], check=True)
                scene = scratch / name / "scene.pbrt"
            samples = arguments.spp or BUILT_IN.get(name, 64)
            contenders = {command: list(by_whitecap(command, scene, samples, scratch)) for command in commands}
            contenders[arguments.variant] = list(by_mitsuba(arguments.sampler, scene, samples, scratch))
            gains.append(print_rows(name, samples, contenders))
    for command in commands:
        if counted := [scene[command] for scene in gains if command in scene]:
            rate_gain, sooner = map(statistics.geometric_mean, zip(*counted, strict=True))
            print(f"| Geometric mean of {len(counted)} | {command} | | {rate_gain:.2f} | {sooner:.2f} | |")


if __name__ == "__main__":
    main()

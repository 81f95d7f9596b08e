"""A folder of twelve-megapixel JPEGs, from the command line to a model and back as files.

The photos are drawn here: four shapes in any colour, on a mottled and grainy ground, half of them
turned by EXIF. Each is a different picture, at about a phone's bytes. To choose their number:
`python -m benchmarks.photos 200`. 2,000 take 7 GB of disk.
"""

import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageOps

from benchmarks.service import megabytes, print_table, running_service
from epochal.limits import Limits
from epochal.pictures.decoding import Size, resized
from harness.stack import EPOCHAL

WIDTH, HEIGHT = 4032, 3024
CORNERS = {"triangle": 3, "square": 4, "hexagon": 6, "disc": 40}
SAMPLE = 40


@cache
def grounds():
    random = np.random.default_rng(0)
    grain = random.normal(0, 4.5, (HEIGHT, WIDTH, 1)).astype(np.float32)
    blotches = (Image.fromarray(it) for it in random.integers(130, 220, (8, 6, 8, 3), np.uint8))
    levels = (np.asarray(it.resize((WIDTH, HEIGHT))) + grain for it in blotches)
    return [Image.fromarray(it.clip(0, 255).astype(np.uint8)) for it in levels]


def write_photo(folder, number):
    random = np.random.default_rng(number)
    label = list(CORNERS)[number % len(CORNERS)]
    picture = grounds()[random.integers(8)].copy()
    circle = *(random.uniform(0.42, 0.58, 2) * picture.size).tolist(), random.uniform(700, 1100)
    colour = tuple(random.integers(110, size=3).tolist())
    ImageDraw.Draw(picture).regular_polygon(circle, CORNERS[label], random.uniform(0, 20), colour)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = int(random.choice([1, 6]))
    path = folder / ("test" if number % 5 == 0 else "train") / label / f"IMG_{number:04}.JPG"
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=93, exif=exif)
    return path


def run(stack, *arguments):
    """The command's output, and its seconds, CPU seconds and peak megabytes."""
    started, before, peak = time.perf_counter(), os.times(), 0
    command = [*EPOCHAL, *map(str, arguments)]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, env=stack.env, stdout=output)
        # The peak that `wait4` gives would include this process's, from before the `exec`.
        while process.poll() is None:
            with suppress(OSError, TypeError):
                peak = megabytes(process, "VmHWM")
            time.sleep(0.02)
        assert process.returncode == 0
        output.seek(0)
        seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        return output.read().decode(), f"{seconds:.0f}; {cpu:.0f}; {peak}"


def milliseconds(read, paths):
    started = time.process_time()
    for path in paths:
        read(path)
    return 1000 * (time.process_time() - started) / len(paths)


def plainly(path):
    with Image.open(path) as picture:
        return ImageOps.exif_transpose(picture).convert("RGB").resize((64, 64))


def main(count=2000):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "photos"
        grounds()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            paths = list(pool.map(lambda number: write_photo(folder, number), range(count)))
        own = milliseconds(
            lambda it: resized(it.read_bytes(), Size(64, 64), Limits()), paths[:SAMPLE]
        )
        rows = [
            ["Photos; GB", f"{count:,}; {sum(it.stat().st_size for it in paths) / 1e9:.1f}"],
            ["CPU ms to read one", f"{own:.0f}"],
            ["The same in a plain Pillow loop", f"{milliseconds(plainly, paths[:SAMPLE]):.0f}"],
        ]
        with running_service() as stack:
            stack.api.train({"dataset": "xor"})
            job, cost = run(stack, "train", folder, "--json")
            model = json.loads(job)["model"]
            rows.append(["`epochal train`: seconds; its CPU seconds; peak MB", cost])
            table, cost = run(stack, "predict", model["id"], folder / "test")
            rows.append(["`epochal predict`, on the test fifth: the same", cost])
            answers = {it["file"]: it["prediction"] for it in csv.DictReader(io.StringIO(table))}
            sent = {name: predict(stack, model, folder / "test" / name) for name in answers}
            peak = max(megabytes(it, "VmHWM") for it in stack.server.descendants())
        rows += [
            ["Peak MB of the server's largest process", peak],
            ["Test accuracy in the report", f"{model['metrics']['test']['accuracy']:.2%}"],
            ["By `epochal predict`", accuracy(answers)],
            ["With each file sent whole", accuracy(sent)],
        ]
    print_table(["Twelve-megapixel JPEGs", "Result"], rows)


def predict(stack, model, path):
    url, headers = f"/v1/models/{model['id']}/predict", {"Content-Type": "image/jpeg"}
    return stack.api.post(url, content=path.read_bytes(), headers=headers).json()["predictions"][0]


def accuracy(answers):
    return f"{np.mean([name.startswith(f'{label}/') for name, label in answers.items()]):.2%}"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

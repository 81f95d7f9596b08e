"""Test accuracy of the defaults and presets on the built-in datasets, with CPU seconds.

python -m benchmarks.accuracy [NAME ...] [--seeds N]
"""

import argparse
import io
import time
from contextlib import suppress
from functools import cache
from statistics import mean

import numpy as np
from PIL import Image, ImageDraw
from threadpoolctl import threadpool_limits

from benchmarks.service import print_table
from epochal.data.builtin import BUILTIN, load_builtin
from epochal.errors import Invalid
from epochal.learning.evaluation.report import report
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.warm import warm_up
from epochal.settings import Settings
from epochal.specs.job import JobSpec

ONLINE = {"dataset": "mnist", "preset": "online-relu", "samples_per_class": 1000}
FULL_BATCH = {"dataset": "mnist", "preset": "full-batch-sigmoid"}
ADAMW = {"optimizer": "adamw", "batch_size": 128, "schedule": "one_cycle"}
CASES = {
    "xor": {"dataset": "xor"},
    "xor-blobs": {"dataset": "xor-blobs"},
    "mnist": {"dataset": "mnist"},
    "fashion-mnist": {"dataset": "fashion-mnist"},
    "online-blobs": {
        "dataset": "xor-blobs",
        "preset": "online-relu",
        "training": {"epochs": 400, "early_stopping": {"every": 10, "tol": 0.01}},
    },
    "online": ONLINE,
    "online-kappa": {**ONLINE, "training": {"kappa": 0.5}},
    "online-kappa-last": {**ONLINE, "training": {"kappa": 0.5}, "validation": 0},
    "full-batch-10": {**FULL_BATCH, "training": {"epochs": 10}},
    "full-batch": FULL_BATCH,
    "sigmoid-adamw": {**FULL_BATCH, "training": {**ADAMW, "learning_rate": 0.02, "epochs": 20}},
    "sigmoid-95": {
        **FULL_BATCH,
        "training": {**ADAMW, "learning_rate": 0.04, "weight_decay": 0.05, "epochs": 50},
    },
}


@cache
def load(name):
    settings = Settings()
    return load_builtin(name, settings.data_dir or settings.downloads_dir, settings.downloads_dir)


def train(request, seed):
    """The problem, its model, the test accuracy, and the CPU seconds from spec to report."""
    name = request["dataset"]
    load(name)
    started = time.process_time()
    spec = resolve(JobSpec.model_validate({**request, "seed": seed}), BUILTIN[name]).spec
    problem = prepare(spec, load)
    run = problem.start()
    while not run.finished:
        run.advance(60)
    model = problem.model(run.best.network)
    accuracy = report(model, problem.parts).test.accuracy
    return problem, model, accuracy, time.process_time() - started


def measure(name, seeds):
    runs = []
    for seed in range(seeds or (20 if name == "xor" else 3)):
        problem, model, accuracy, seconds = train(CASES[name], seed)
        chosen = model.blend.predict(problem.train.rows).argmax(axis=1)
        runs.append(((chosen == problem.train.targets).mean(), accuracy, seconds))
    fitted, tested, seconds = zip(*runs, strict=True)
    percentages = mean(fitted), mean(tested), min(tested), max(tested)
    return (
        f"`{name}`",
        len(runs),
        *(f"{share:.2%}" for share in percentages),
        f"{mean(seconds):.1f}",
    )


def on_a_sheet(pixels, random):
    """Enlarged 2 to 16 times, anywhere on a sheet, dark on light."""
    side = int(random.integers(56, 449))
    sheet = Image.new("L", (640, 480), "white")
    corner = random.integers(np.subtract(sheet.size, side)).tolist()
    sheet.paste(Image.fromarray(255 - pixels).resize((side, side)), corner)
    return sheet


def on_ruled_paper(pixels, random):
    """Lines of any shade, 30 to 120 pixels apart at up to 5 degrees. Half of it is squared."""
    paper = Image.new("L", (640, 480), "white")
    step, slant, shade, width = random.integers([30, -56, 0, 1], [121, 57, 200, 4]).tolist()
    pen, is_squared = ImageDraw.Draw(paper), random.random() < 0.5
    for at in range(-int(random.integers(60, 180)), 700, step):
        pen.line((0, at, 640, at + slant), shade, width)
        if is_squared:
            pen.line((at, 0, at - slant * 0.75, 480), shade, width)
    return Image.fromarray(np.minimum(paper, on_a_sheet(pixels, random)))


def measure_pictures():
    """The default models on the first 1,000 test pictures, as they are and as JPEG files."""
    rows = []
    for name, ways in ("mnist", (on_a_sheet, on_ruled_paper)), ("fashion-mnist", (on_a_sheet,)):
        model, dataset = train({"dataset": name}, seed=0)[1], load(name)
        chosen = dataset.test_rows[:1000]
        originals, labels = dataset.inputs[chosen], dataset.targets[chosen]
        own = (model.predict(originals).predictions == labels).mean()
        for way in ways:
            random, files = np.random.default_rng(0), [io.BytesIO() for _ in chosen]
            for pixels, file in zip(originals, files, strict=True):
                way(pixels, random).save(file, "JPEG", quality=90)
            started = time.process_time()
            answers = [answer(model, file.getvalue()) for file in files]
            each = 1000 * (time.process_time() - started) / len(files)
            score = np.mean([one == label for one, label in zip(answers, labels, strict=True)])
            rows.append([name, way.__name__, f"{own:.1%}", f"{score:.1%}", f"{each:.0f}"])
    print_table(["Dataset", "Drawn", "Originals", "Files", "CPU ms a file"], rows)


def answer(model, file):
    """A refusal counts as a mistake."""
    with suppress(Invalid):
        return model.predict(file).predictions[0]


def main():
    names = [*CASES, "pictures"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--seeds", type=int)
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no case is called {', '.join(unknown)}")
    names = options.names or names
    warm_up()
    with threadpool_limits(1):
        if cases := [name for name in names if name in CASES]:
            header = ["Case", "Seeds", "Training", "Test", "Lowest", "Highest", "CPU seconds"]
            print_table(header, (measure(name, options.seeds) for name in cases))
        if "pictures" in names:
            measure_pictures()


if __name__ == "__main__":
    main()

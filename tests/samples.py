"""The small files that the tests and the docs' examples use."""

import random
from datetime import date, timedelta

from PIL import Image, ImageDraw

HEADER = "customer_id,region,plan,age,monthly_spend,signup,churn"


def sales_lines(count, seed=0):
    """Customers on the basic plan who spend much tend to leave."""
    draw = random.Random(seed)
    yield HEADER
    for number in range(count):
        plan, spend = draw.choice(["basic", "plus", "pro"]), round(draw.uniform(10, 100), 2)
        region, age = draw.choice(["north", "south", "east", "west"]), draw.randint(18, 80)
        signup = date(2023, 1, 1) + timedelta(draw.randrange(700))
        leaves = spend + 30 * (plan == "basic") + draw.gauss(0, 8) > 80
        churn = "yes" if leaves else "no"
        yield f"C{seed}{number:05},{region},{plan},{age},{spend},{signup},{churn}"


def next_month():
    """New customers with their outcomes, in a file where one region has been renamed."""
    return "\n".join(sales_lines(200, seed=2)).replace("north", "nordic")


def write_samples(folder):
    (folder / "sales.csv").write_text("\n".join(sales_lines(300)) + "\n")
    unlabelled = [line.rpartition(",")[0] for line in sales_lines(20, seed=1)]
    (folder / "new.csv").write_text("\n".join(unlabelled) + "\n")
    seven = Image.new("L", (200, 200), "white")
    ImageDraw.Draw(seven).line([(50, 50), (145, 45), (90, 165)], "black", 16, "curve")
    seven.save(folder / "digit.png")
    write_photos(folder / "photos")


def photo(label, seed, size=(160, 120)):
    """A red disc or a blue box, somewhere on a mottled ground."""
    draw = random.Random(f"{label}{seed}")
    ground = Image.frombytes("RGB", (4, 3), bytes(draw.randint(90, 170) for _ in range(36)))
    picture = ground.resize(size, Image.Resampling.BICUBIC)
    left, top = draw.uniform(0.1, 0.4), draw.uniform(0.1, 0.4)
    box = [
        share * side
        for share, side in zip((left, top, left + 0.5, top + 0.5), size * 2, strict=True)
    ]
    pen = ImageDraw.Draw(picture)
    pen.ellipse(box, "red") if label == "discs" else pen.rectangle(box, "blue")
    return picture


def write_photos(folder, seeds=range(12), size=(160, 120), suffix="jpg"):
    for label in ("boxes", "discs"):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            photo(label, seed, size).save(folder / label / f"{seed:02}.{suffix}")

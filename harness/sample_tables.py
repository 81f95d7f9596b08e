"""A small table whose names and cells would do harm if they were taken for anything but text."""

import csv
import io
import random

MARKUP = "<img src=x onerror=alert(1)>"
SIZE, KIND, TARGET = "size <i>cm</i>", "it's $(kind)", f"{MARKUP} $\\bad{{$"
SMALL, LARGE = "<b>small</b>", "_$\\large{$ 大"
KINDS = ["<script>alert(2)</script>", "o'clock", "plain"]


def to_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def marked_up_table():
    """Sizes above 5 are large, whatever the kind."""
    draw = random.Random(0)
    sizes = [round(draw.uniform(0, 10), 1) for _ in range(300)]
    rows = [[size, draw.choice(KINDS), LARGE if size > 5 else SMALL] for size in sizes]
    return to_csv([[SIZE, KIND, TARGET], *rows])


def plane_table():
    """Two numbers, with a target of each kind."""
    draw = random.Random(0)
    places = [(round(draw.uniform(0, 9), 1), round(draw.uniform(100, 200))) for _ in range(300)]
    rows = [[x, y, [SMALL, LARGE, MARKUP][int(x // 3.01)], round(x * y, 1)] for x, y in places]
    return to_csv([[SIZE, TARGET, "band", "product"], *rows])


def visits_table():
    """Ten visits by each of 150 customers, whose habit only their id tells."""
    generator = random.Random(0)
    rows = [("customer_id", "basket", "buys")]
    for number, habit in [*enumerate(generator.gauss(0, 3) for _ in range(150))] * 10:
        basket = round(generator.gauss(), 3)
        buys = habit + basket + generator.gauss(0, 0.5) > 0
        rows.append((f"c{number}", basket, "yes" if buys else "no"))
    return to_csv(rows)


def subscribers_table(seed=0, rows=600, price_factor=1):
    """As a German spreadsheet saves it. Those who pay much and get no discount tend to leave."""
    draw = random.Random(seed)
    lines = ["customer;price;discount;plan;spend;churn"]
    for number in range(rows):
        price, discount = draw.uniform(100, 3000), draw.randrange(50)
        plan = draw.choice(["basic", "plus", "family"])
        leaves = price / 700 - discount / 12 + draw.gauss(0, 0.7) > 1
        spend = price * (1 - discount / 100) + draw.gauss(0, 40)
        cells = f"{price * price_factor:.2f};{discount}%;{plan};{spend:.2f}".replace(".", ",")
        lines.append(f"c{seed}-{number};{cells};{'yes' if leaves else 'no'}")
    return "\n".join(lines).encode()

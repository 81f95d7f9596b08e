"""Tables whose rows are not independent: series in time, and panels."""

import numpy as np
import pandas as pd

NOISE = 5
WEEKEND = np.array([0, 0, 0, 0, 0, 25, 25])


def daily(level, days=1095 + 180, seed=0):
    """`level(day, random)` plus weekends and noise."""
    random, day = np.random.default_rng(seed), np.arange(days)
    dates = pd.date_range("2021-01-01", periods=days)
    sales = level(day, random) + WEEKEND[dates.day_of_week] + random.normal(0, NOISE, days)
    return pd.DataFrame({"date": dates.strftime("%Y-%m-%d"), "sales": sales.round(2)})


def rising(day, _):
    return 100 + 0.25 * day


def swinging(day, random):
    """Each shock fades in about ten days."""
    return 100 + np.convolve(random.normal(0, 2, len(day)), 0.9 ** np.arange(100))[: len(day)]


def panel(people=300, visits=6, own=2.0, seed=0):
    """Each person has a level of their `own`, and a height by which a model can know them."""
    random = np.random.default_rng(seed)
    person = np.arange(people).repeat(visits)
    x = random.normal(size=len(person))
    level = x + random.normal(0, own, people)[person]
    return pd.DataFrame(
        {
            "customer_id": 1000 + random.permutation(people)[person],
            "height": random.normal(170, 10, people).round(1)[person],
            "x": x.round(3),
            "y": (level + random.normal(0, 0.5, len(person))).round(3),
        }
    )

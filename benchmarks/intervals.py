"""How often a 95% interval holds the true figure, and how often a model is called useless."""

from functools import partial

from harness.simulated_models import CASES, called_useless, coverage, many_classes, two_classes

RUNS = 1_000
JUDGED = {
    "Two classes, 100 rows": (100, two_classes),
    "A class of 6%, 1,000 rows": (1_000, partial(two_classes, share=0.06)),
    "A class of 2%, 400 rows": (400, partial(two_classes, share=0.02)),
    "Two classes, 50 groups of 10": (500, partial(two_classes, size=10)),
    "Five classes, 100 rows": (100, many_classes),
}


def main() -> None:
    for case, (rows, simulate) in CASES.items():
        own, paired = coverage(rows, simulate, RUNS)
        print(f"{case}:", *(f"{name} {own[name]:.1%} ({paired[name]:.1%})" for name in own))
    print("\nIn brackets, the difference of two models. Called no better than the baseline:\n")
    for case, (rows, simulate) in JUDGED.items():
        noise, sound = (called_useless(rows, partial(simulate, gap=gap), RUNS) for gap in (0, 1))
        print(f"{case}: noise {noise:.1%}, a model of AUC 0.76 or so {sound:.1%}")


if __name__ == "__main__":
    main()

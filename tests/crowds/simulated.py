"""Made-up crowds, in long and in wide form."""

import numpy as np
import polars as pl

VOTES = "votes item, worker, label\n"
LABELS = np.array(["cat", "dog", "fox"])


def crowd(items=300, workers=40, votes=3, seed=0, known=1.0):
    """A long table in a random order. Worker `w0` is the best, and the last one the worst."""
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=items)
    sizes = np.full(items, votes) if votes else random.integers(1, 7, items)
    item = np.repeat(np.arange(items), sizes)
    worker = np.concatenate([random.choice(workers, size, replace=False) for size in sizes])
    right = random.random(len(item)) < np.linspace(0.95, 0.35, workers)[worker]
    label = np.where(right, truth[item], (truth[item] + random.integers(1, 3, len(item))) % 3)
    shown = np.where(random.random(items) < known, LABELS[truth], None)
    return pl.DataFrame(
        {
            "item": [f"q{at}" for at in item],
            "worker": [f"w{at}" for at in worker],
            "label": LABELS[label],
            "truth": pl.Series(shown[item].tolist(), dtype=pl.String),
        }
    ).sample(fraction=1, shuffle=True, seed=seed)


def wide(long):
    table = long.pivot("worker", index="item", values="label")
    return table.select("item", *sorted(table.columns[1:]))


def answers(results, name="it"):
    table = results.predictions()
    return dict(zip(table["item"], table[name], strict=True))

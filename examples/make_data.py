"""Write the example tables beside this script: `python examples/make_data.py`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import datasets

CUSTOMERS = 600
NEW_CUSTOMERS = 20
CARS = 1000
NEW_CARS = 50

# What a seller may write, and the share by which it moves the price.
REMARKS = {
    "full service history": 0.10,
    "one careful owner": 0.08,
    "leather seats": 0.12,
    "panoramic roof": 0.15,
    "new tyres and brakes": 0.04,
    "always kept in a garage": 0.05,
    "viewing at weekends": 0.0,
    "selling as we are moving": 0.0,
    "two keys": 0.0,
    "some rust on the sills": -0.15,
    "used as a taxi": -0.20,
    "repaired after an accident": -0.25,
    "the gearbox needs work": -0.35,
}


def table(
    features: NDArray[np.float64],
    target: str,
    values: NDArray[np.generic],
    names: Sequence[str] = (),
) -> pl.DataFrame:
    """Features to six decimals, named x1, x2… unless `names` are given, and then the target."""
    header = [name.removesuffix(" (cm)").replace(" ", "_") for name in names]
    header = header or [f"x{place + 1}" for place in range(features.shape[1])]
    frame = pl.DataFrame(features.round(6), schema=header, orient="row")
    return frame.with_columns(pl.Series(target, values))


def customers(rows: int) -> pl.DataFrame:
    """Made-up customers of a phone company, with three other systems' guesses at who leaves."""
    random = np.random.default_rng(7)

    def blanked(values: NDArray[np.generic], share: float) -> pl.Series:
        return pl.Series(values).scatter(np.flatnonzero(random.random(rows) < share), None)

    def chance(log_odds: NDArray[np.float64], noise: float) -> NDArray[np.float64]:
        return np.asarray(1 / (1 + np.exp(-log_odds - random.normal(0, noise, rows))))

    tenure = np.ceil(72 * random.beta(1.0, 1.6, rows)).astype(int)
    monthly = random.uniform(20, 110, rows).round(2)
    contract = random.choice(["Monthly", "One year", "Two year"], rows, p=[0.5, 0.3, 0.2])
    region = random.choice(["North", "South", "East", "West"], rows)
    calls = random.poisson(2, rows)
    days_since_signing = 30 * tenure + random.integers(0, 30, rows)
    # Smooth trends suit a linear model and the thresholds suit trees, so ensembles have work to do.
    log_odds = (
        -1.9
        - 0.04 * (tenure - 28)
        + 0.5 * (calls - 2)
        - 1.5 * (contract == "Two year")
        + 3.2 * ((contract == "Monthly") & (monthly > 70))
        + 2.5 * (tenure < 6)
        + 2.5 * ((region == "West") & (monthly < 45))
    )
    leaves = random.random(rows) < chance(log_odds, noise=0)
    return pl.DataFrame(
        {
            "customer": [f"C{number:04}" for number in range(1, rows + 1)],
            "tenure": tenure,
            "monthly": blanked(monthly, 0.02),
            "contract": contract,
            "region": region,
            "signed_up": np.datetime64("2025-01-01") - days_since_signing,
            "calls": calls,
            "agent": [f"agent_{number:02}" for number in random.integers(1, 31, rows)],
            "weight": random.choice([0.5, 1.0, 2.0], rows),
            "model_a": blanked(np.where(chance(log_odds, 1.5) > 0.5, "yes", "no"), 0.05),
            "model_b": blanked(np.where(chance(log_odds, 2.5) > 0.5, "yes", "no"), 0.08),
            "p_model_c": chance(log_odds, 1.2).clip(0.001, 0.999).round(3),
            "churn": np.where(leaves, "yes", "no"),
        }
    )


def car_adverts(rows: int) -> pl.DataFrame:
    """Made-up adverts for used cars, as a site would export them. A price of 0 is "on request"."""
    random = np.random.default_rng(3)
    bodies = {"hatchback": 19_000, "saloon": 28_000, "estate": 31_000, "coupe": 55_000}
    conditions = np.array(["poor", "fair", "good", "excellent"])

    body = random.choice(list(bodies), rows, p=[0.4, 0.25, 0.25, 0.1])
    listed = np.datetime64("2020-01-01") + random.integers(0, 1800, rows)
    years = random.uniform(0.5, 14, rows)
    distance = (years * random.lognormal(9.4, 0.4, rows)).round(-2)
    grade = (3.2 - years / 7 + random.normal(0, 0.8, rows)).round().clip(0, 3).astype(int)
    said = [random.choice(list(REMARKS), count, False) for count in random.integers(2, 5, rows)]
    price = (
        np.array([bodies[each] for each in body])
        * np.array([np.prod([1 + REMARKS[remark] for remark in each]) for each in said])
        * np.exp(-0.3 * years**0.65 - distance / 500_000 + 0.08 * grade)
        * np.where(distance > 150_000, 0.75, 1)
        * random.lognormal(0, 0.1, rows)
    )
    price[random.random(rows) < 0.03] = 0
    return pl.DataFrame(
        {
            "advert": [f"A{number:04}" for number in range(1, rows + 1)],
            "listed": listed,
            "registered": listed - (365 * years).astype(int),
            "body": body,
            "mileage": [f"{each:,.0f} km" for each in distance],
            "condition": conditions[grade],
            "description": [", ".join(each).capitalize() + "." for each in said],
            "price": [f"€{each:,.0f}" for each in price.round(-1)],
        }
    )


def voters_on_three_rows() -> pl.DataFrame:
    """Three teams, whose voters are right on different pairs of rows, one pair, or one row each."""
    answers = np.array(["A", "B", "A"])
    one_each = np.eye(3, dtype=bool)
    teams = {"good": ~one_each, "same": ~one_each[[2, 2, 2]], "poor": one_each}
    votes = {
        f"{team}_{number}": np.where(right, answers, np.where(answers == "A", "B", "A"))
        for team, voters in teams.items()
        for number, right in enumerate(voters, start=1)
    }
    return pl.DataFrame({**votes, "answer": answers})


def crowd_votes() -> pl.DataFrame:
    """Three of 30 made-up workers label each of 400 items, and a quarter have a known truth."""
    random, names = np.random.default_rng(0), np.array(["bird", "cat", "dog"])
    truth, item = random.integers(3, size=400), np.repeat(np.arange(400), 3)
    worker = random.random((400, 30)).argsort(axis=1)[:, :3].ravel()
    knows = random.random(len(item)) < random.beta(1, 0.6, 30)[worker]
    return pl.DataFrame(
        {
            "item": item + 1,
            "worker": [f"w{at + 1:02}" for at in worker],
            "label": names[np.where(knows, truth[item], random.integers(3, size=len(item)))],
            "truth": [str(names[truth[at]]) if at % 4 == 0 else None for at in item],
        }
    )


def tables() -> dict[str, pl.DataFrame]:
    """Every example table, by the stem of its file's name."""
    iris, cancer = datasets.load_iris(), datasets.load_breast_cancer()
    diabetes = datasets.load_diabetes(scaled=False)
    moons = datasets.make_moons(500, noise=0.3, random_state=42)
    clusters = datasets.make_classification(
        1000, 20, n_informative=15, n_redundant=5, random_state=2
    )
    four_features = datasets.make_classification(
        1000, 4, n_informative=2, n_redundant=0, random_state=0, shuffle=False
    )
    everyone = customers(CUSTOMERS + NEW_CUSTOMERS)
    adverts = car_adverts(CARS + NEW_CARS)
    return {
        "iris": table(iris.data, "species", iris.target_names[iris.target], iris.feature_names),
        "breast_cancer": table(
            cancer.data, "diagnosis", cancer.target_names[cancer.target], cancer.feature_names
        ),
        "diabetes": table(diabetes.data, "progression", diabetes.target, diabetes.feature_names),
        "moons": table(moons[0], "label", moons[1]),
        "clusters": table(clusters[0], "label", clusters[1]),
        "four_features": table(four_features[0], "label", four_features[1]),
        "confidence": pl.DataFrame(
            [(0.99, 0.49, 0.49, "A"), (0.01, 0.51, 0.51, "B")],
            schema=["sure", "unsure", "doubtful", "answer"],
            orient="row",
        ),
        "diversity": voters_on_three_rows(),
        "crowd": crowd_votes(),
        "churn": everyone.head(CUSTOMERS),
        "new_customers": everyone.tail(NEW_CUSTOMERS).drop("churn"),
        "cars": adverts.head(CARS),
        "new_cars": adverts.tail(NEW_CARS).drop("price"),
    }


if __name__ == "__main__":
    for name, frame in tables().items():
        frame.write_csv(Path(__file__).with_name(f"{name}.csv"))

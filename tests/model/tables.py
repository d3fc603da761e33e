"""A small table with every kind of column, and specs that between them store every kind of part."""

import datetime

import numpy as np
import polars as pl


def customers(rows, seed):
    random = np.random.default_rng(seed)
    age, spend = random.normal(45, 12, rows).round(1), random.gamma(2, 400, rows).round(2)
    plan = random.choice(["basic", "plus", "pro"], rows)
    signal = (age - 45) / 12 + (spend - 800) / 600 + (plan == "pro") + random.normal(0, 0.6, rows)
    level = np.array(["high", "low", "mid"])[np.digitize(signal, [-0.4, 0.9])]
    days = random.integers(1_500, size=rows).tolist()
    frame = pl.DataFrame(
        {
            "customer": [f"C{seed}-{row:04}" for row in range(rows)],
            "age": np.where(random.random(rows) < 0.1, np.nan, age),
            "spend": spend,
            "plan": plan,
            "town": random.choice(["Ayr", "Bath", "Cork", "Derby", "Ely"], rows),
            "joined": [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in days],
            "guess": [None if random.random() < 0.2 else str(each) for each in level],
            "chance": (1 / (1 + np.exp(random.normal(0, 1, rows) - signal))).round(3),
            **{
                f"other.p_{it}": 0.2 + 0.4 * (np.roll(level, 1) == it)
                for it in ("high", "low", "mid")
            },
            "level": level,
            "left": np.where(signal > 0.3, "yes", "no"),
            "value": (1_000 + 100 * signal).round(2),
        }
    )
    remark = pl.format("aged {}, pays {} in {} for the {} plan", "age", "spend", "town", "plan")
    return frame.fill_nan(None).with_columns(remark=remark)


SETTINGS = "id customer\nfeatures age, spend, plan, town, joined\n"
TREES = "rf[n=3, depth=3]"
GBM = "gbm[n=3, depth=2]"
MODELS = {
    "rules": (
        "level",
        f"majority(lr, nb, knn[k=3], {TREES}, column[guess]) else "
        f"(median(lda, {GBM}, lightgbm[n=3]) weights 2,1,1 reject below 0.5)",
    ),
    "steps": (
        "left",
        "soft(pca[2] | lr, quantile | nb, select[3] | mlp[max_iter=20, hidden_layer_sizes=(4)], "
        "encode[levels=2] | minmax | lr, column[chance], dummy)",
    ),
    "generators": (
        "level",
        "hard(bag(nb, n=3, frac=0.05, features=0.5), boost(stump, n=3), "
        "boost(stump, n=2, kind=real), bag(stump, n=2, by=product))",
    ),
    "learned": (
        "left",
        "stack(greedy(lr, nb, dummy), dynamic(stump, nb, k=3), svm[probability], linear_svm "
        "-> lr, cv=2, refit=false, passthrough=true) reject risk 0.2",
    ),
    "routes": (
        "level",
        "route(when age is missing then constant[mid], "
        "when plan in (pro, plus) and not spend > 900 then lr, "
        'when joined < "2021-01-01" or town = Ely then stump, else nb)',
    ),
    "text": ("level", "cols[remark, age] | soft(lr, words[topics=2, characters=false] | nb)"),
    "crowd": ("level", "votes customer, left, guess\nhard(column[*]) else lr"),
    "ranks": ("level", "rank(column[other], lr, nb, cv=2)"),
    "expressions": (
        "value",
        "route(when plan >= plus then lr, else dummy)\n"
        "ordinal plan (basic, plus, pro)\nmissing 0 in spend\nwhere value > 700\n"
        'derive days = "2025-01-01" - joined\n'
        "derive rate = log1p(spend) / max(days, 1) + (town in (Ayr, Ely) or age is missing)\n"
        "features days, rate",
    ),
    "thresholds": (
        "left",
        'soft((lr threshold learned), (nb threshold costs)) threshold 0.3\ncosts {"yes": 3}',
    ),
    "bounds": ("value", "log_target | mean(relative[spend] | lr, offset[age] | knn) interval 0.8"),
    "bounded": (
        "value",
        "mean(clip_target | ramps[2] | tabular_mlp[layers=3, epochs=5], "
        "offset[spend] | log_target[if=skewed] | lr)",
    ),
    "ties": ("left", "hard(constant[yes], constant[no])"),
    "values": (
        "value",
        f"blend(mean(ridge, {TREES}, {GBM}), svm, knn, boost(stump, n=3), "
        "max(mlp[max_iter=20, hidden_layer_sizes=(4)], dummy) -> lr, holdout=0.3)",
    ),
    "estimators": (
        "left",
        "soft(DecisionTreeClassifier[max_depth=2], BernoulliNB, KNeighborsClassifier)",
    ),
}


def spec_of(name):
    target, model = MODELS[name]
    text = "features remark\n" if "remark" in model else ""
    return f"target {target}\n{SETTINGS}{text}{model}\n"

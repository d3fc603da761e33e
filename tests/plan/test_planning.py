import pytest

import voteql
from tests.plan.planned import model, plan
from voteql.plugin import Recipe, estimator_learner, hookimpl
from voteql.registry import using
from voteql.report.reference import describe, overview

# Within a row, every spelling is a different model.
DIFFERENT = [
    ["lr", "lr[C=2]", "lr[probability]", "lr[seed=1]", "seed 2\nlr", "raw | lr", "minmax | lr"],
    ["pca | lr", "pca[1] | lr", "select[1] | lr", "cols[x] | lr", "cols[x, y] | lr"],
    ["cart", "cart[features=1]", "cart[features=1.0]", "cart[class_weight={a: 2}]"],
    ["rf", "et", "rf[n=5]", "rf[seed=1]", "rf[depth=2]", "rf[frac=0.5]", "rf ties random"],
    [f"{rule}(lr, nb)" for rule in ("hard", "majority", "soft", "median", "min", "max", "product")],
    [
        f"hard(lr, nb) {clause}"
        for clause in (
            *("", "weights 2,1", "weights 1,2", "weights 1,0", "weights learned", "ties first"),
            *("ties soft", "ties reject", "reject below 0.7", "reject below 0.8"),
            *("reject risk 0.7", "ties reject else rf", "ties reject else nb"),
        )
    ],
    [f"soft(lr, nb, {it}) weights learned" for it in ("", "cv=3", "refit=false", "metric=f1")],
    [
        f"bag(lr, {option})"
        for option in ("", "n=2", "frac=0.5", "replace=false", "features=1", "by=hard", "seed=1")
    ],
    [f"boost(stump, {option})" for option in ("", "n=2", "rate=0.5", "kind=real", "seed=1")],
    [f"stack(lr, nb -> lr, {it})" for it in ("", "cv=3", "passthrough=true", "refit=false")],
    [f"blend(lr, nb -> lr, {it})" for it in ("", "holdout=0.3", "passthrough=true", "refit=true")],
    [f"greedy(lr, nb, {it})" for it in ("", "n=3", "metric=f1", "cv=3", "calibrate=true")],
    [f"dynamic(lr, nb, {option})" for option in ("", "k=3", "by=ola", "cv=3")],
    [f"route(when {it} then lr, else nb)" for it in ("x < 0", "x <= 0", "x < 0.5", "y < 0")],
]
SAME = [
    ["svm", "svc", "svm[C=1.0]", "svm[C=1]", "(svm)", "a = svm", "svm[probability=false]"],
    ["svm[coef0=1e30]", f"svm[coef0={10**30}]"],
    ["knn[3]", "knn[k=3]", "knn[n_neighbors=3]", "knn[k={3}]"],
    ["hard(lr, dt)", "plurality(lr, cart) weights 1,1 ties random", "let a = lr\nhard(a, dt)"],
    ["scale | soft(lr, nb)", "soft(scale | lr, scale | nb)", "let a = soft(lr, nb)\nscale | a"],
    ["soft(knn[k={1,3}], lr)", "soft(knn[1], knn[3], lr)", "let a = knn[{1,3}]\nsoft(a, lr)"],
    ["soft(lr, nb) weights 2,1", "v = soft(lr, nb)\nv weights 2,1"],
    ["hard(lr, nb) reject below 1 ties first", "v = hard(lr, nb) ties first\nv reject below 1"],
    ["lr[C=2]", "let lr = lr[C=2]\nlr", "nb\nrf\nlr[C=2]"],
    ["svm[probability]", "calibrate(svm)"],
    ["cols[x] | lr", 'cols[" X"] | lr'],
]
NAMES = {
    "ensemble soft(lr,  # why\n  nb\n) weights 2,1": ["soft(lr, nb) weights 2,1"],
    "let a = lr\nv = soft(a, nb)\na": ["v", "a"],
    "knn[k={1,3}, p={1,2}]": ["knn[k=1, p=1]", "knn[k=1, p=2]", "knn[k=3, p=1]", "knn[k=3, p=2]"],
    "near = pca[{1,2}] | knn": ["near[n=1]", "near[n=2]"],
    "hard(knn[k={1,3}])": ["hard(knn[k={1,3}])"],
    "bag(knn[k={1,3}])": ["bag(knn[k=1])", "bag(knn[k=3])"],
    "let a = knn[k={1,3}]\nbag(a)": ["bag(a[k=1])", "bag(a[k=3])"],
    "stack(nb, rf -> lr[C={1,2}])": ["stack(nb, rf -> lr[C=1])", "stack(nb, rf -> lr[C=2])"],
}
STEPS = {
    "lr": "encode impute scale",
    "nb": "encode impute",
    "cart": "encode",
    "raw | lr": "encode impute",
    "minmax | lr": "encode impute minmax",
    "pca[1] | knn": "encode impute scale pca",
    "cols[x] | cart": "cols encode",
    "SVC": "encode impute",
    "features x, y\ncart": "",
}


@pytest.mark.parametrize("texts", DIFFERENT, ids=lambda texts: texts[0])
def test_every_option_and_clause_changes_the_plan(texts):
    assert len({model(text).key for text in texts}) == len(texts)


@pytest.mark.parametrize("texts", SAME, ids=lambda texts: texts[0])
def test_spellings_of_one_model_share_a_key(texts):
    assert len({model(text).key for text in texts}) == 1


@pytest.mark.parametrize(("text", "names"), NAMES.items())
def test_what_is_reported_and_its_name(text, names):
    assert [node.text for node in plan(text).ensembles] == names


@pytest.mark.parametrize(("text", "steps"), STEPS.items())
def test_preparation(text, steps):
    assert [step.name for step in model(text).steps] == steps.split()


@pytest.mark.parametrize(
    ("text", "metrics"),
    [
        ("target w\nlr", ("accuracy", "log_loss")),
        ("target w\nmean(lr, rf)", ("rmse", "r2")),
        ("target w\ntask regression\nevaluate kfold(3, stratify=false)\nlr", ("rmse", "r2")),
        ("target w\nmetrics mae, r2, mae\nlr", ("mae", "r2")),
        ("target y\nlr", ("rmse", "r2")),
    ],
)
def test_the_task_and_its_metrics(text, metrics):
    assert tuple(metric.name for metric in plan(text).metrics) == metrics


def test_a_member_is_checked_before_the_table_is_read():
    with pytest.raises(voteql.VoteQLError) as caught:
        voteql.run("soft(lr, svm)", "absent.csv")
    assert [each.help for each in caught.value.diagnostics] == [
        "write `svm[probability]`, or vote with `hard`"
    ]


def test_a_voter_may_be_called_probability():
    with pytest.raises(voteql.VoteQLError, match="has no column `probability`"):
        plan("mean(column[probability], lr)")


@pytest.mark.parametrize(
    ("recipe", "text", "message"),
    [
        ("soft(lr, knn)", "sample_weight w\nhard(mine, nb)", "`knn`, which `mine` uses, cannot"),
        ("let a = knn\nsoft(lr, a)", "sample_weight w\nmine", "`a`, which `mine` uses, cannot"),
        ("hard(lr, svm)", "mine ties soft", "`svm` gives none"),
        ("nb\nsoft(lr svm)", "mine", "unexpected `svm`"),
        ("soft(mine)", "mine", "nested deeper than the limit"),
    ],
)
def test_a_mistake_inside_a_recipe_points_at_its_use(recipe, text, message):
    mine = Recipe(name="mine", summary="a recipe", spec=lambda shape: recipe)
    plugin = type("Plugin", (), {"voteql_learners": staticmethod(hookimpl(lambda: [mine]))})
    with using(plugin()), pytest.raises(voteql.VoteQLError, match=message) as caught:
        voteql.check(text)
    assert [each.span.text for each in caught.value.diagnostics] == ["mine"]


def test_a_plugins_catalogue_may_have_lower_case_names():
    lazy = estimator_learner("rff", "ridge", classifier="sklearn.linear_model:RidgeClassifier")
    plugin = type("Plugin", (), {"voteql_catalogue": staticmethod(hookimpl(lambda: [lazy]))})
    with using(plugin()):
        assert model("rff").config.name == "rff"


def test_the_list_of_names():
    assert {"Learners", "Steps", "Combiners"} < set(overview().splitlines())
    assert "how many inner folds" in describe("stack")
    assert "ccp_alpha" in describe("DecisionTreeClassifier")
    with pytest.raises(voteql.VoteQLError, match="did you mean `stack`"):
        describe("stak")

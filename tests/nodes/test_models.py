"""Models, checked against the same pipelines written by hand on scikit-learn's own data."""

import datetime as dt
import io
import os
import time
import zipfile

import numpy as np
import polars as pl
import pytest
import skops.io
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from flowmill import Artifact
from flowmill.charting.chart import Chart
from flowmill.charting.report import Report
from flowmill.project.model import Project
from flowmill.session import Session
from flowmill_nodes._common.models import worker as _worker
from support.harness import add_given


def shipped(load):
    data = load()
    names = getattr(data, "target_names", None)
    target = data.target if names is None else names[data.target]
    frame = pl.DataFrame(data.data, schema=[str(name) for name in data.feature_names], orient="row")
    return frame.with_columns(target=pl.Series(target))


def halves(frame):
    return frame.gather_every(2), frame.gather_every(2, offset=1)


def xy(frame):
    return frame.drop("target").to_numpy(), frame["target"].to_numpy()


IRIS, CANCER, DIABETES = map(
    shipped, (datasets.load_iris, datasets.load_breast_cancer, datasets.load_diabetes)
)
SCALED_LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
CLASSIFIERS = {
    "logistic_regression": SCALED_LOGISTIC,
    "decision_tree": DecisionTreeClassifier(random_state=1),
    "random_forest": RandomForestClassifier(20, random_state=1),
    "gradient_boosting": HistGradientBoostingClassifier(max_iter=20, random_state=1),
}
REGRESSORS = {
    "linear_regression": LinearRegression(),
    "decision_tree": DecisionTreeRegressor(random_state=1),
    "random_forest": RandomForestRegressor(20, random_state=1),
    "gradient_boosting": HistGradientBoostingRegressor(max_iter=20, random_state=1),
}
HOMES = pl.DataFrame(
    {
        "town": ["Ash", "Elm", None, "Ash", "Elm", "Oak", None, "Oak"],
        "area": [50.0, None, 70, 80, 65, 90, 40, 100],
        "target": [100.0, 150, 140, 165, 150, 230, 85, 245],
    }
)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def train(execute_node):
    def trained(table, method="decision_tree", **settings):
        settings = {"target": "target", "method": method, "trees": 20, **settings}
        return execute_node("train_model", settings, table=table)

    return trained


@pytest.fixture
def apply(execute_node):
    return lambda trained, table, **settings: execute_node(
        "apply_model", settings, model=trained["model"], table=table
    )


@pytest.fixture
def evaluate(execute_node):
    return lambda trained, table, **settings: execute_node(
        "evaluate", settings, model=trained["model"], table=table
    )


def section(outcome, title):
    [found] = [each for each in outcome["model"].info["sections"] if each["title"] == title]
    return found["rows"]


@pytest.mark.parametrize("data", [IRIS, CANCER], ids=["iris", "cancer"])
@pytest.mark.parametrize("method", CLASSIFIERS)
def test_classes_equal_those_of_a_hand_written_pipeline(train, apply, data, method):
    training, test = halves(data)
    by_hand = CLASSIFIERS[method].fit(*xy(training))
    chances = by_hand.predict_proba(xy(test)[0])

    result = apply(train(training, method), test, probabilities=True)["predicted"]

    assert result["Prediction"].to_list() == by_hand.predict(xy(test)[0]).tolist()
    assert result["Confidence"].to_numpy() == pytest.approx(chances.max(axis=1))
    names = [f"Probability {name}" for name in by_hand.classes_]
    assert result[names].to_numpy() == pytest.approx(chances, abs=1e-9)
    assert result[test.columns].equals(test)


@pytest.mark.parametrize("method", REGRESSORS)
def test_numbers_equal_those_of_a_hand_written_pipeline(train, apply, method):
    training, test = halves(DIABETES)
    expected = REGRESSORS[method].fit(*xy(training)).predict(xy(test)[0])
    result = apply(train(training, method), test.select(reversed(test.columns)))["predicted"]
    assert result["Prediction"].to_numpy() == pytest.approx(expected)


def test_coefficients_are_in_the_columns_own_units(train):
    by_hand = LinearRegression().fit(*xy(DIABETES))
    shown = {
        row[0]: row[1] for row in section(train(DIABETES, "linear_regression"), "Coefficients")
    }
    expected = dict(zip(DIABETES.columns, by_hand.coef_, strict=False))
    assert shown == pytest.approx({**expected, "(intercept)": by_hand.intercept_})


@pytest.mark.parametrize("method", ["decision_tree", "random_forest", "gradient_boosting"])
def test_importances_name_the_column_that_decides(train, method):
    rows = pl.DataFrame({"noise": [1, 2, 3] * 40, "kind": ["a", "b"] * 60, "target": [1, 0] * 60})
    shown = section(train(rows, method), "Importances")
    assert [name for name, _ in shown] == ["kind", "noise"]
    assert shown[0][1] > 0.9 and sum(share for _, share in shown) == pytest.approx(1)


def test_a_tree_states_its_conditions_on_dates_and_categories_in_words(train):
    days = [dt.date(2024, 1, day) for day in (1, 2, 3, 9, 10, 11, 12)]
    rows = pl.DataFrame({"day": days, "town": [*"abaabab"], "target": [*"xxxyzyz"]})
    assert [row[:2] for row in section(train(rows), "Tree")] == [
        ["All rows", "x"],
        ["day ≤ 6 Jan 2024", "x"],
        ["day > 6 Jan 2024", "y"],
        ["town ≠ a", "z"],
        ["town = a", "y"],
    ]


def test_clusters_and_components_equal_hand_written_ones_and_apply_to_new_rows(execute_node, apply):
    training, test = halves(IRIS.drop("target"))
    clusters = make_pipeline(StandardScaler(), KMeans(3, n_init=10, random_state=1))
    components = make_pipeline(StandardScaler(), PCA(2))
    clustered = execute_node("k_means", {}, table=training)
    projected = execute_node("principal_components", {}, table=training)

    numbers = clusters.fit_predict(training.to_numpy()) + 1
    assert clustered["clustered"]["Cluster"].to_list() == numbers.tolist()
    numbers = clusters.predict(test.to_numpy()) + 1
    assert apply(clustered, test)["predicted"]["Cluster"].to_list() == numbers.tolist()
    means = clustered["clustered"].group_by("Cluster").mean().sort("Cluster")
    assert section(clustered, "Centres")[0][1:] == pytest.approx(means[training.columns[0]])
    names = ["Component 1", "Component 2"]
    expected = components.fit_transform(training.to_numpy())
    assert projected["projected"][names].to_numpy() == pytest.approx(expected)
    expected = components.transform(test.to_numpy())
    assert apply(projected, test)["predicted"][names].to_numpy() == pytest.approx(expected)


def test_gaps_and_categories_are_handled_by_what_the_training_rows_held(train, apply):
    new = pl.DataFrame({"town": ["Elm", "Yew", None, "Oak"], "area": [None, 1000.0, 900, np.nan]})
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["town"]),
        (SimpleImputer(strategy="median"), ["area"]),
    )
    by_hand = make_pipeline(prepare, LinearRegression())
    by_hand.fit(HOMES.drop("target").to_pandas(), HOMES["target"])

    outcome = apply(train(HOMES, "linear_regression"), new)

    expected = by_hand.predict(new.to_pandas())
    assert outcome["predicted"]["Prediction"].to_numpy() == pytest.approx(expected)
    [warning] = outcome.warnings
    assert '"town"' in warning and "1 row" in warning and '"Yew"' in warning
    assert '2 gaps in "area"' in outcome.text


def test_free_text_is_learnt_word_by_word(train, apply):
    said = ["Great tea", "great service", "Cold tea, rude staff", None, "rude and late", "so great"]
    new = ["a GREAT day", "rude!", "nothing known"]
    rows = pl.DataFrame({"review": said, "target": [True, True, False, False, False, True]})
    by_hand = make_pipeline(TfidfVectorizer(), LogisticRegression())
    by_hand.fit([text or "" for text in said], rows["target"])

    trained = train(rows, "logistic_regression", text_columns=["review"])
    result = apply(trained, pl.DataFrame({"review": new}))["predicted"]

    assert result["Prediction"].to_list() == [True, False, False]
    assert result["Confidence"].to_numpy() == pytest.approx(by_hand.predict_proba(new).max(axis=1))
    assert section(trained, "Coefficients")[0][0] == 'review has "great"'


@pytest.mark.parametrize("method", ["linear_regression", "decision_tree"])
def test_each_of_many_rows_with_many_categories_gets_its_own_answer(train, apply, method):
    shop = pl.Series(np.random.default_rng(1).integers(90, size=150_000))
    rows = pl.DataFrame({"shop": shop.cast(pl.String), "target": shop * 2.5})
    result = apply(train(rows.head(30_000), method), rows)["predicted"]
    assert (result["Prediction"] - rows["target"]).abs().max() < 0.01


def test_a_forest_of_many_rows_has_larger_leaves_unless_told_otherwise(train):
    rows = pl.DataFrame(np.random.default_rng(1).random((75_000, 2)), schema=["x", "target"])
    small = train(rows, "random_forest", trees=1)
    full = train(rows, "random_forest", trees=1, leaf_rows=1)
    assert "at least 3 rows" in small.text and not full.messages
    assert len(small["model"].data) < len(full["model"].data) / 2


def test_names_and_empty_columns_are_left_out_and_not_needed_later(train, apply):
    names = pl.format("flower {}", pl.int_range(pl.len()))
    trained = train(IRIS.with_columns(name=names, blank=pl.lit(None, pl.Float64)))
    assert 'only once: "name"' in trained.text and 'missing: "blank"' in trained.warnings[0]
    assert apply(trained, IRIS)["predicted"]["Prediction"].equals(IRIS["target"])


def test_whole_numbers_are_classes_if_there_are_two_and_keep_their_type(train, apply):
    rows = pl.DataFrame({"x": range(6), "target": [10, 10, 10, 9, 9, 9]})
    assert apply(train(rows), rows)["predicted"]["Prediction"].equals(
        rows["target"], check_dtypes=True
    )

    rows = rows.with_columns(target=pl.col("x") // 2)
    trained = train(rows)
    assert apply(trained, rows)["predicted"]["Prediction"].dtype == pl.Float64
    assert trained.messages[0].fix.settings == {"predict": "classes"}


def test_every_column_type_and_odd_names_can_be_learnt_from(train, apply, evaluate):
    n = pl.int_range(8, eager=True)
    rows = pl.DataFrame(
        {
            "*": n.cast(pl.String),
            "^a$": n.cast(pl.Decimal(38, 2)),
            "flag": n > 3,
            "day": n.cast(pl.Date),
            "moment": (n * 10**9).cast(pl.Datetime("us", "UTC")),
            "time": (n * 10**9).cast(pl.Time),
            "span": (n * 10**6).cast(pl.Duration("us")),
            "Prediction": [float("inf"), *range(7)],
            "^y$": [None, *"aaabbbb"],
        }
    )
    trained = train(rows, target="^y$")
    assert trained.warnings == ['Left out 1 row in which "^y$" is missing.']
    assert apply(trained, rows)["predicted"]["Prediction_2"].to_list()[1:] == [*"aaabbbb"]
    assert evaluate(trained, rows)["metrics"].row(0) == ("Accuracy", 1)


def test_the_seed_decides_the_model(train, apply):
    first, again, other = (
        apply(train(DIABETES, "random_forest", seed=seed), DIABETES)["predicted"]
        for seed in (5, 5, 6)
    )
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (IRIS.clear(), {}, "has no rows"),
        (IRIS.head(1), {}, "has 1 row to learn from"),
        (IRIS.head(9), {}, 'a single class, "setosa"'),
        (IRIS.with_columns(target=None), {}, 'Every value of "target" is missing'),
        (IRIS.select("target", x=None), {}, 'nothing to learn from in "x"'),
        (IRIS.select("target"), {}, "no column to learn from"),
        (IRIS, {"features": ["target"]}, "is the column to predict"),
        (IRIS, {"method": "linear_regression"}, "holds text"),
        (DIABETES, {"method": "logistic_regression"}, "has 214 classes"),
    ],
)
def test_rows_that_cannot_be_learnt_from_get_a_clear_message(train, rows, settings, words):
    [error] = train(rows, **settings).errors
    assert words in error


def test_too_many_clusters_or_components_are_refused(execute_node):
    assert "8 rows cannot make 9" in execute_node("k_means", {"clusters": 9}, table=HOMES).text
    outcome = execute_node("principal_components", {"components": 5}, table=IRIS.drop("target"))
    assert "at most 4 components" in outcome.text


def test_applying_names_a_column_that_is_lacking_or_of_another_type(train, apply):
    trained = train(HOMES)
    [error] = apply(trained, HOMES.rename({"area": "Area"})).errors
    assert 'lacks the column "area"' in error and '"Area"' in error
    [error] = apply(trained, HOMES.cast({"area": pl.String})).errors
    assert '"area" is of type text, but was number' in error
    assert apply(trained, HOMES.clear())["predicted"].columns == [*HOMES.columns, "Prediction"]
    assert apply(trained, HOMES.with_columns(area=None))["predicted"]["Prediction"].count() == 8


def test_a_model_is_stored_without_pickle_and_other_types_are_not_loaded(train, apply):
    model = train(HOMES)["model"]
    files = zipfile.ZipFile(io.BytesIO(model.data)).namelist()
    assert all(name == "schema.json" or name.endswith(".npy") for name in files)

    parts = skops.io.loads(model.data, trusted=["sklearn.tree._tree.Tree"])
    with_function = skops.io.dumps({**parts, "extra": FunctionTransformer(os.getcwd)})
    for data in (with_function, model.data[:100]):
        [error] = apply({"model": Artifact(data, model.info)}, HOMES).errors
        assert "Retrain it" in error


def test_a_model_from_another_library_version_asks_to_be_retrained(train, apply):
    model = train(HOMES)["model"]
    old = Artifact(model.data, {**model.info, "library_version": "0.24.2"})
    [error] = apply({"model": old}, HOMES).errors
    assert "scikit-learn 0.24.2" in error and "Retrain it" in error


def test_metrics_and_charts_of_classes_equal_scikit_learns(train, evaluate):
    training, test = halves(CANCER)
    (x, actual), by_hand = xy(test), SCALED_LOGISTIC.fit(*xy(training))
    chosen, chance = by_hand.predict(x), by_hand.predict_proba(x)[:, 0]

    outcome = evaluate(train(training, "logistic_regression"), test, positive_class="benign")

    found = dict(outcome["metrics"].rows())
    expected = {
        "Accuracy": metrics.accuracy_score(actual, chosen),
        "Precision": metrics.precision_score(actual, chosen, pos_label="benign"),
        "Recall": metrics.recall_score(actual, chosen, pos_label="benign"),
        "ROC AUC": metrics.roc_auc_score(actual == "benign", chance),
        "Log loss": metrics.log_loss(actual == "benign", chance),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    [cells] = Chart.of(outcome["confusion_matrix"]).series
    counts = metrics.confusion_matrix(actual, chosen)
    assert cells.values == [counts[int(y), int(x)] for x, y in zip(cells.x, cells.y, strict=True)]
    [curve] = Chart.of(outcome["roc_curve"]).series
    assert metrics.auc(curve.x, curve.y) == pytest.approx(expected["ROC AUC"])
    assert Report.of(outcome["report"]).subtitle == "Logistic regression, tested on 284 rows"
    assert outcome["residuals"] is None and outcome.state == "done"


def test_metrics_and_residuals_of_numbers_equal_scikit_learns(train, evaluate):
    training, test = halves(DIABETES)
    actual, predicted = xy(test)[1], LinearRegression().fit(*xy(training)).predict(xy(test)[0])

    outcome = evaluate(train(training, "linear_regression"), test)

    found = dict(outcome["metrics"].rows())
    assert found["R²"] == pytest.approx(metrics.r2_score(actual, predicted))
    assert found["Mean absolute error"] == pytest.approx(np.abs(actual - predicted).mean())
    assert Chart.of(outcome["residuals"]).series[0].y == pytest.approx(actual - predicted)


def test_cross_validation_prepares_and_trains_each_fold_afresh(train, evaluate):
    folds = StratifiedKFold(4, shuffle=True, random_state=1)
    losses = -cross_val_score(SCALED_LOGISTIC, *xy(IRIS), cv=folds, scoring="neg_log_loss")

    outcome = evaluate(train(IRIS, "logistic_regression"), IRIS, cross_validate=True, folds=4)

    found = {name: values for name, *values in outcome["metrics"].rows()}
    assert found["Log loss"] == pytest.approx([losses.mean(), losses.std()])
    assert len(Chart.of(outcome["roc_curve"]).series) == 3 and not outcome.warnings


def test_evaluating_notices_rows_that_were_partly_trained_on(train, evaluate):
    seen, unseen = halves(CANCER)
    trained = train(seen, "decision_tree")
    honest = evaluate(trained, unseen)
    assert not honest.messages

    outcome = evaluate(trained, pl.concat([unseen, seen.head(20)]))
    assert "trained on 20 of these 304 rows" in outcome.warnings[0]
    on_the_others = float(outcome.warnings[0].partition("others is ")[2].partition(". ")[0])
    assert on_the_others == pytest.approx(honest["metrics"]["Value"][0], abs=0.005)
    assert "too good" in Report.of(outcome["report"]).blocks[0].markdown
    assert "1 of these 285 rows" in evaluate(trained, pl.concat([unseen, seen.head(1)])).text


def test_rows_that_are_equal_by_chance_are_not_taken_for_training_rows(train, evaluate):
    values = np.random.default_rng(1).integers(0, 12, (2000, 3))
    seen, unseen = halves(pl.DataFrame(values, schema=["a", "b", "target"]))
    trained = train(seen, "linear_regression")
    assert not evaluate(trained, unseen).warnings
    assert "trained on" in evaluate(trained, pl.concat([unseen, seen]).cast(pl.Float64)).warnings[0]


def test_evaluating_says_when_its_rows_cannot_give_honest_scores(train, evaluate):
    trained = train(IRIS.head(100))
    assert "was trained on" in evaluate(trained, IRIS.head(100).reverse()).warnings[0]
    assert 'never predicts: "virginica"' in evaluate(trained, IRIS).warnings[0]
    one_class = evaluate(trained, IRIS.head(10))
    assert dict(one_class["metrics"].rows())["ROC AUC"] is None
    assert "no ROC curve" in one_class.warnings[0]
    assert "has no rows" in evaluate(trained, IRIS.clear()).errors[0]
    assert 'lacks the column "target"' in evaluate(trained, IRIS.drop("target")).errors[0]
    assert "single class" in evaluate(trained, IRIS.head(10), cross_validate=True).errors[0]
    few = evaluate(trained, IRIS.head(52), cross_validate=True)
    assert '"versicolor" has 2 rows, too few for 5 folds' in few.errors[0]


def test_later_nodes_know_their_columns_before_anything_is_trained(tmp_path):
    with Session(Project(), tmp_path / "p.flowmill") as session:
        rows = add_given(session, IRIS)
        session.add("train_model", {"target": "target"}, id="train")
        session.add("apply_model", {}, id="apply")
        for link in ((rows, "train"), ("train", "apply.model"), (rows, "apply.table")):
            session.link(*link)
        columns = session.inspector.columns(session.view, "apply").outputs["predicted"].columns
    assert columns == [*IRIS.columns, "Prediction", "Confidence"]


def test_stop_ends_the_process_that_trains(train, tmp_path):
    train(HOMES)
    worker = list(_worker._idle)[-1]
    noise = pl.DataFrame(np.random.default_rng(1).random((50_000, 5)), schema=[*"abcde"])
    with Session(Project(), tmp_path / "p.flowmill") as session:
        session.add("train_model", {"target": "a", "trees": 10_000}, id="train")
        session.link(add_given(session, noise), "train")
        run = session.execute_all()
        while worker in _worker._idle:
            time.sleep(0.01)
        time.sleep(0.3)
        session.stop()
        run.wait()
        assert worker.wait(10) != 0 and not session.status("train").has_result
    assert train(HOMES).state == "done"

import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from flowmill.session import Session
from flowmill_resources import copy_examples


def test_the_model_example_scores_customers_as_a_hand_written_pipeline_does(tmp_path):
    [project] = [path for path in copy_examples(tmp_path) if path.stem == "Train, apply, evaluate"]
    with Session.open(project) as session:
        assert session.execute_all().wait().state == "done"
    with Session.open(project) as session:
        training, test, metrics, at_risk = (
            session.result(name).to_polars()
            for name in ("split.train", "split.test", "evaluate", "at_risk")
        )

    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    prepare = make_column_transformer(
        (OneHotEncoder(), ["Plan", "Payment"]), (numbers, ["Months", "Fee", "Support calls"])
    )
    by_hand = make_pipeline(prepare, LogisticRegression()).fit(training, training["Outcome"])
    new = pl.read_csv(project.parent / "new_customers.csv")
    expected = sorted(by_hand.predict_proba(new)[:, 1], reverse=True)
    assert at_risk["Probability Left"].to_list() == pytest.approx(expected)
    found = dict(metrics.rows())
    assert found["Accuracy"] == pytest.approx(by_hand.score(test, test["Outcome"]))
    assert found["Accuracy"] > found["Share of the commonest class"] + 0.1

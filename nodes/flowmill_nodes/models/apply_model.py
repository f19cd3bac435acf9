from __future__ import annotations

from pydantic import Field

from flowmill import Artifact, Node, NodeSettings, Table, TablePort
from flowmill_nodes.models._applying import with_answers, with_empty_answers
from flowmill_nodes.models._recipe import MODEL_PORT


class ApplyModelSettings(NodeSettings):
    name: str = Field(
        "",
        title="New column",
        description='Leave it empty for "Prediction", "Cluster" or "Component 1".',
    )
    probabilities: bool = Field(
        False,
        title="Probability of each class",
        description="For a model of classes, also add a column for each class.",
    )


class ApplyModel(Node[ApplyModelSettings]):
    """Add a trained model's prediction, cluster or components to each row.

    The table needs the columns that the model learnt from, by name and in any order. Every row
    gets an answer: a missing value is treated as it was in training, and a category that the
    model has never seen counts as none of those it knows, with a warning. A model of classes also
    adds "Confidence", the probability of the class that it chose. No column is replaced: a name
    that is taken gets the ending _2.
    """

    type = "apply_model"
    title = "Apply Model"
    section = "Models"
    icon = "auto-fix"
    keywords = ("predictor", "score", "classify", "forecast", "cluster assigner", "pca apply")
    inputs = (MODEL_PORT, TablePort("table"))
    outputs = (TablePort("predicted"),)

    @classmethod
    def summary(cls, settings: ApplyModelSettings) -> str:
        return settings.name

    def build(self, settings: ApplyModelSettings, model: Artifact, table: Table) -> Table:
        return with_empty_answers(model, table, settings.name, settings.probabilities)

    def run(self, settings: ApplyModelSettings, model: Artifact, table: Table) -> Table:
        return with_answers(model, table, settings.name, settings.probabilities)

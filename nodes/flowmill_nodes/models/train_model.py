from typing import Annotated, Any, Literal

from pydantic import Field

from flowmill import (
    Advanced,
    Artifact,
    ColumnsUnknown,
    Editor,
    FilledText,
    Fix,
    Hints,
    Node,
    NodeError,
    NodeSettings,
    ShownWhen,
    Table,
    TablePort,
    col,
)
from flowmill.sdk.values import NUMERIC, type_name
from flowmill_nodes._common.models.recipe import (
    MODEL_PORT,
    TITLES,
    TREES,
    FeatureSettings,
    Recipe,
    Task,
)
from flowmill_nodes._common.models.training import planned, train

_TARGETS = ("text", "boolean", *NUMERIC)
_ENSEMBLES = ("random_forest", "gradient_boosting")


class _TargetSettings(NodeSettings):
    target: Annotated[FilledText, Editor("column", only=_TARGETS)] = Field(
        title="Column to predict", description="Rows in which it is missing are left out."
    )
    method: Literal[
        "linear_regression",
        "logistic_regression",
        "decision_tree",
        "random_forest",
        "gradient_boosting",
    ] = Field(
        "random_forest",
        description="Linear regression predicts numbers, logistic regression classes, and the "
        "others either. Gradient boosting suits large tables.",
    )
    predict: Annotated[Literal["automatic", "classes", "numbers"], ShownWhen("method", TREES)] = (
        Field(
            "automatic",
            description="Automatic takes text, true/false and a pair of whole numbers as classes.",
        )
    )


class TrainModelSettings(FeatureSettings, _TargetSettings):
    trees: Annotated[int, ShownWhen("method", _ENSEMBLES), Advanced()] = Field(
        100, ge=1, le=10_000, description="More trees predict more steadily, and take longer."
    )
    depth: Annotated[int | None, ShownWhen("method", TREES)] = Field(
        None,
        ge=1,
        title="Greatest depth",
        description="Limits a tree's depth. Empty sets no limit.",
    )
    leaf_rows: Annotated[int | None, ShownWhen("method", TREES), Advanced()] = Field(
        None,
        ge=1,
        title="Fewest rows in a leaf",
        description="Empty means 1 for a tree, 20 for gradient boosting, and for a forest 1 "
        "for every 25,000 training rows.",
    )
    learning_rate: Annotated[float, ShownWhen("method", ("gradient_boosting",)), Advanced()] = (
        Field(0.1, gt=0, le=1, description="How much each tree corrects those before it.")
    )
    penalty: Annotated[float, ShownWhen("method", ("logistic_regression",)), Advanced()] = Field(
        1, gt=0, description="A higher penalty keeps coefficients smaller."
    )
    balance_classes: Annotated[
        bool, ShownWhen("method", ("logistic_regression", *TREES)), Advanced()
    ] = Field(False, description="Give a rare class as much weight as a common one.")

    def parameters(self, task: Task) -> dict[str, Any]:
        """Translate the settings into scikit-learn's parameters."""
        tree = {"max_depth": self.depth, "min_samples_leaf": self.leaf_rows}
        by_method: dict[str, dict[str, Any]] = {
            "linear_regression": {},
            "logistic_regression": {"C": 1 / self.penalty, "max_iter": 1000},
            "decision_tree": tree,
            "random_forest": {**tree, "n_estimators": self.trees, "n_jobs": -1},
            "gradient_boosting": {
                **tree,
                "max_iter": self.trees,
                "learning_rate": self.learning_rate,
            },
        }
        chosen = {name: value for name, value in by_method[self.method].items() if value}
        balanced = self.balance_classes and task == "classes"
        return {**chosen, "class_weight": "balanced"} if balanced else chosen


class TrainModel(Node[TrainModelSettings]):
    """Learn to predict a column from the others, by regression, a tree, a forest or boosting.

    Link the model to Apply Model for predictions, and to Evaluate, with rows that Split held
    back, to see how good they are. The model's viewer shows its coefficients, importances or tree.

    Nothing needs preparing. Text is taken as categories, or word by word under "Free text". A
    missing category is a category of its own, and a missing number counts as the median of the
    training rows (gradient boosting learns what a gap means instead). Unless you choose the
    features, text whose values mostly occur once, such as names, is left out.
    """

    title = "Train Model"
    icon = "school-outline"
    keywords = (
        *("linear regression", "logistic regression", "decision tree", "random forest"),
        *("gradient boosting", "boosted model", "learner", "classification", "machine learning"),
        *("predict", "linest"),
    )
    inputs = (TablePort("table"),)
    outputs = (MODEL_PORT,)
    hints = Hints(reusable=True)

    @classmethod
    def summary(cls, settings: TrainModelSettings) -> str:
        return f"{TITLES[settings.method]}: {settings.target}"

    def build(self, settings: TrainModelSettings, table: Table) -> Artifact:
        if (task := _task(settings, table)) is None:
            raise ColumnsUnknown
        return planned(self.context, _recipe(settings, table, task))

    def run(self, settings: TrainModelSettings, table: Table) -> Artifact:
        task = _task(settings, table) or self._task_of_whole_numbers(settings, table)
        return train(_recipe(settings, table, task), table)

    def _task_of_whole_numbers(self, settings: TrainModelSettings, table: Table) -> Task:
        distinct = table.visible().select(col(settings.target).drop_nulls().n_unique())
        if (count := self.context.collect(distinct).item()) <= 2:
            return "classes"
        if count <= 10:
            self.context.info(
                f'"{settings.target}" is predicted as a number, though it has only {count} values.',
                Fix("Predict classes", {"predict": "classes"}),
            )
        return "numbers"


def _task(settings: TrainModelSettings, table: Table) -> Task | None:
    """Choose between classes and numbers, or return None if that depends on the values."""
    kind = type_name(table.dtype(settings.target))
    fixed: dict[str, Task] = {"linear_regression": "numbers", "logistic_regression": "classes"}
    asked = fixed.get(settings.method, settings.predict)
    if kind not in _TARGETS:
        raise NodeError(
            f'"{settings.target}" is of type {kind}, which cannot be predicted.',
            "Turn it into a number, such as a count of days, with Formula first.",
            setting="target",
        )
    if asked == "numbers" and kind == "text":
        raise NodeError(
            f'"{settings.target}" holds text, which cannot be predicted as a number.',
            "Predict classes, as logistic regression does, or convert it with Change Type.",
            setting="target",
        )
    if asked != "automatic":
        return asked
    return None if kind == "integer" else "numbers" if kind in NUMERIC else "classes"


def _recipe(settings: TrainModelSettings, table: Table, task: Task) -> Recipe:
    return settings.recipe(
        table,
        settings.target,
        target_type=type_name(table.dtype(settings.target)),
        method=settings.method,
        task=task,
        parameters=settings.parameters(task),
        standardise=settings.method not in TREES,
    )

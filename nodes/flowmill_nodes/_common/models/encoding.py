"""Encodes columns as the matrix of numbers that an estimator takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from flowmill import Context, NodeError, col, counted, field, np, pl
from flowmill.sdk.charts import JsonModel, formatting
from flowmill.sdk.values import MOMENTS, NUMERIC, TypeName, as_text, type_name
from flowmill_nodes._common.models.recipe import Recipe, quoted

# 4 GB as a dense matrix.
_MOST_CELLS = 500_000_000
_SPARSE_FROM_CELLS = 2_000_000
_NEED_DENSE = ("gradient_boosting", "principal_components")


class Span(JsonModel):
    """The range of a column in the training rows, and how far past it is still near."""

    low: float
    high: float
    margin_below: float
    margin_above: float
    # False if the model's answers hardly depend on the column.
    matters: bool


class Feature(JsonModel):
    """A column that a model learns from, and how the training rows say to encode it."""

    column: str
    type: TypeName
    kind: Literal["number", "category", "words"]
    # What stands in for a missing number, unless the estimator takes those itself.
    fill: float | None = None
    centre: float = 0
    scale: float = 1
    # Categories, or words. Each gets a column of the matrix.
    values: list[str | None] = Field([])
    # Each word's inverse document frequency.
    weights: list[float] = Field([])
    # Only a number in a tree model has one.
    span: Span | None = None

    @property
    def width(self) -> int:
        return 1 if self.kind == "number" else len(self.values)

    def labels(self) -> list[str]:
        if self.kind == "number":
            return [self.column]
        if self.kind == "words":
            return [f'{self.column} has "{word}"' for word in self.values]
        names = (
            formatting.MISSING if value is None else formatting.shortened(value, 60)
            for value in self.values
        )
        return [f"{self.column} = {name}" for name in names]


def numbers(rows: pl.DataFrame, column: str) -> pl.Series:
    """Read a column as floats: dates in days, times in seconds, infinity and NaN as missing."""
    value, kind = col(column), type_name(rows.schema[field(column)])
    if kind in MOMENTS:
        value = value.dt.epoch("ms") / 86_400_000
    elif kind == "time":
        value = value.to_physical() / 1e9
    elif kind == "duration":
        value = value.dt.total_microseconds() / 1e6
    value = value.cast(pl.Float64)
    return rows.select(value=pl.when(value.is_finite()).then(value)).to_series()


def texts(rows: pl.DataFrame, column: str) -> pl.Series:
    """Read a column as categories or classes, among which 1.50 and 1.5 are the same."""
    dtype = rows.schema[field(column)]
    text = as_text(col(column), dtype)
    if getattr(dtype, "scale", 0):
        text = text.str.strip_chars_end("0").str.strip_suffix(".")
    return rows.select(value=text).to_series()


def learn_features(context: Context, recipe: Recipe, rows: pl.DataFrame) -> list[Feature]:
    features, empty, unique = [], [], []
    for name, kind in recipe.features.items():
        is_text = kind == "text" or name in recipe.text_columns
        values = texts(rows, name) if is_text else numbers(rows, name)
        is_name = is_text or (kind == "integer" and formatting.is_identifier(name))
        may_name_rows = recipe.picks_features and is_name
        if not values.count():
            empty.append(name)
        elif name in recipe.text_columns:
            features.append(_learn_words(recipe, name, values))
        elif may_name_rows and values.n_unique() > max(20, values.count() / 2):
            unique.append(name)
        elif not is_text:
            features.append(_learn_number(recipe, name, values))
        else:
            features.append(_learn_categories(context, recipe, name, values))
    if empty:
        context.warn(f"Left out, since every value is missing: {quoted(empty)}.")
    if unique:
        context.info(
            f"Left out, since most values occur only once: {quoted(unique)}. "
            'To learn from the words in such a column, choose it under "Free text".'
        )
    if not features:
        raise NodeError(
            f"There is nothing to learn from in {quoted([*empty, *unique])}.",
            "Choose columns that hold numbers, dates or categories.",
            setting="features",
        )
    return features


def _learn_number(recipe: Recipe, name: str, values: pl.Series) -> Feature:
    scaling: dict[str, Any] = {}
    if recipe.method != "gradient_boosting":
        scaling["fill"] = values.median()
    if recipe.standardise:
        filled = values.fill_null(scaling["fill"])
        varies = filled.min() != filled.max()
        scaling |= {"centre": filled.mean(), "scale": filled.std(ddof=0) if varies else 1}
    return Feature(column=name, type=recipe.features[name], kind="number", **scaling)


def _learn_categories(context: Context, recipe: Recipe, name: str, values: pl.Series) -> Feature:
    counts = values.value_counts().sort("count", "value", descending=[True, False])
    if counts.height > recipe.most_categories:
        context.warn(
            f'"{name}" has {counts.height:,} categories, of which the model tells apart the '
            f'{recipe.most_categories:,} commonest. "Most categories" raises that number.'
        )
    kept = counts["value"].head(recipe.most_categories).sort(nulls_last=True)
    return Feature(column=name, type="text", kind="category", values=kept.to_list())


def _learn_words(recipe: Recipe, name: str, values: pl.Series) -> Feature:
    from sklearn.feature_extraction.text import TfidfVectorizer

    try:
        vectoriser = TfidfVectorizer(max_features=recipe.most_words).fit(values.fill_null(""))
    except ValueError:
        raise NodeError(
            f'"{name}" holds no words.', "Remove it here.", setting="text_columns"
        ) from None
    words, weights = vectoriser.get_feature_names_out().tolist(), vectoriser.idf_.tolist()
    return Feature(column=name, type="text", kind="words", values=words, weights=weights)


def check_types(recipe: Recipe, rows: pl.DataFrame) -> None:
    """Refuse a column whose type does not go with its type in the training rows."""
    for name, expected in recipe.features.items():
        values = rows.get_column(field(name))
        actual = type_name(values.dtype)
        alike = any(actual in group and expected in group for group in (NUMERIC, MOMENTS))
        if values.count() and expected not in ("text", actual) and not alike:
            raise NodeError(
                f'Column "{name}" is of type {actual}, but was {expected} in the training rows.',
                "Convert it with Change Type first.",
            )


def report_gaps(context: Context, features: Sequence[Feature], rows: pl.DataFrame) -> None:
    """Report the missing numbers that count as the training median."""
    filled = (feature.column for feature in features if feature.fill is not None)
    gaps = [
        f'{counted(n, "gap")} in "{name}"'
        for name in filled
        if (n := numbers(rows, name).null_count())
    ]
    if gaps:
        more = ", …" if len(gaps) > 10 else ""
        context.info(f"Missing numbers count as the training median: {', '.join(gaps[:10])}{more}.")


def report_unseen(context: Context, features: Sequence[Feature], rows: pl.DataFrame) -> None:
    for feature in features:
        if feature.kind == "category":
            values = texts(rows, feature.column)
            unseen = values.filter(_codes(feature, values).is_null()).drop_nulls()
            if len(unseen):
                context.warn(
                    f'"{feature.column}" has a category that the model does not know in '
                    f"{counted(len(unseen), 'row')}, such as "
                    f'"{formatting.shortened(unseen[0], 60)}". '
                    "It counts as none of the known ones."
                )


def _codes(feature: Feature, values: pl.Series) -> pl.Series:
    categories = pl.Series(feature.values, dtype=pl.String)
    return values.replace_strict(
        categories, range(len(categories)), default=None, return_dtype=pl.Int32
    )


def matrix(recipe: Recipe, features: Sequence[Feature], rows: pl.DataFrame) -> Any:
    from scipy import sparse

    width = sum(feature.width for feature in features)
    cells = rows.height * width
    mostly_zero = width > 10 * len(features)
    if recipe.method not in _NEED_DENSE and mostly_zero and cells > _SPARSE_FROM_CELLS:
        return sparse.hstack([sparse.csr_matrix(_encoded(f, rows)) for f in features], format="csr")
    if mostly_zero and cells > _MOST_CELLS:
        raise NodeError(
            f"{rows.height:,} rows with {width:,} numbers, categories and words are too many "
            "for this method.",
            'Lower "Most categories" or "Most words", or train on a sample.',
        )
    dense, start = np.empty((rows.height, width), order="F"), 0
    for feature in features:
        encoded = _encoded(feature, rows)
        dense[:, start : start + feature.width] = (
            encoded.toarray() if sparse.issparse(encoded) else encoded
        )
        start += feature.width
    return dense


def _encoded(feature: Feature, rows: pl.DataFrame) -> Any:
    from scipy import sparse

    if feature.kind == "number":
        values = numbers(rows, feature.column)
        values = values if feature.fill is None else values.fill_null(feature.fill)
        return ((values.to_numpy() - feature.centre) / feature.scale)[:, None]
    values = texts(rows, feature.column)
    if feature.kind == "category":
        codes = _codes(feature, values)
        places = (codes.is_not_null().arg_true().to_numpy(), codes.drop_nulls().to_numpy())
        return sparse.coo_matrix((np.ones(codes.count()), places), (len(codes), feature.width))
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(vocabulary=feature.values)
    vectoriser.idf_ = np.array(feature.weights)
    return vectoriser.transform(values.fill_null(""))

import polars as pl
import pytest

REVIEWS = pl.DataFrame(
    {
        "shop": ["b", "a", "b", None, "a"],
        "text": ["Out of stock. Stock again, out of STOCK!", "Tea out", "of stock tea", None, ""],
    }
)
TEXT = {"column": "text"}


def test_words_are_counted_whatever_their_case_and_common_ones_are_skipped(run_node):
    result = run_node("term_frequencies", TEXT, table=REVIEWS)
    assert result.columns == ["Term", "Count", "Rows"]
    assert result.rows() == [("stock", 4, 2), ("out", 3, 2), ("tea", 2, 2)]


def test_phrases_cross_neither_punctuation_nor_rows(run_node):
    result = run_node("term_frequencies", {**TEXT, "shortest": 2, "longest": 3}, table=REVIEWS)
    assert result.rows() == [("out of stock", 2, 1), ("stock tea", 1, 1), ("tea out", 1, 1)]


def test_terms_are_counted_for_each_group(run_node):
    settings = {**TEXT, "group_by": ["shop"], "skip": ["OUT"]}
    assert run_node("term_frequencies", settings, table=REVIEWS).rows() == [
        ("a", "tea", 1, 1),
        ("b", "stock", 4, 2),
        ("b", "tea", 1, 1),
    ]


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        ("Don’t e-mail 'Zoë' in 2024", {}, {"don't", "e-mail", "zoë"}),
        ("cafe\u0301 café, हिन्दी Привет", {}, {"café", "हिन्दी", "привет"}),
        (
            "the 3.5 mm jack",
            {"keep_numbers": True, "stop_words": "none"},
            {"the", "3.5", "mm", "jack"},
        ),
        ("L’hôtel et l'eau", {"stop_words": "french"}, {"hôtel", "eau"}),
    ],
)
def test_words_are_found_as_a_reader_sees_them(run_node, text, settings, words):
    table = pl.DataFrame({"text": [text]})
    assert set(run_node("term_frequencies", TEXT | settings, table=table)["Term"]) == words


def test_keywords_are_frequent_in_the_row_and_rare_elsewhere(run_node):
    texts = ["order late late parcel", None, "Order: refund for the parcel", "the", "order"]
    result = run_node("keywords", {**TEXT, "count": 2}, table=pl.DataFrame({"text": texts}))
    assert result["text"].to_list() == texts
    assert result["Keywords"].to_list() == ["late, parcel", None, "refund, parcel", None, "order"]


@pytest.mark.parametrize("rows", [[], [None, None]])
def test_no_text_gives_no_terms_whatever_the_columns_are_named(run_node, rows):
    table = pl.DataFrame({"*": rows, "Term": rows, "row": rows}).cast(pl.String)
    settings = {"column": "*", "longest": 2}
    terms = run_node("term_frequencies", {**settings, "group_by": ["Term", "row"]}, table=table)
    assert (terms.height, terms.columns) == (0, ["Term", "row", "Term_2", "Count", "Rows"])
    assert run_node("keywords", settings, table=table)["Keywords"].to_list() == rows

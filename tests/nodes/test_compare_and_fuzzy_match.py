"""Compare Tables finds every difference, and Fuzzy Match every similar pair."""

import random

import polars as pl
import pytest
from rapidfuzz.distance import Indel, JaroWinkler, Levenshtein

NAMES = {"left_column": "name", "right_column": "name"}


def test_rows_are_added_removed_or_changed_by_key(execute_node):
    before = pl.DataFrame({"*": [1, 2, 3, None], "a": [1, 2, 3, None], "b": ["x", "y", None, "z"]})
    after = pl.DataFrame(
        {"b": ["z", "w", "n", "x"], "*": [None, 3, 4, 1], "a": [None, 3.5, 4, 1]}, strict=False
    )

    outcome = execute_node("compare_tables", {"keys": ["*"]}, before=before, after=after)

    assert outcome["added"].rows() == [("n", 4, 4)]
    assert outcome["removed"].rows() == [(2, 2, "y")]
    assert outcome["changed"].columns == ["*", "Column", "Before", "After"]
    assert outcome["changed"].rows() == [(3, "b", None, "w"), (3, "a", "3", "3.5")]
    assert "1 row added, 1 removed, 1 changed and 2 unchanged" in outcome.text


def test_whole_rows_are_compared_with_their_repeats(execute_node):
    before, after = pl.DataFrame({"v": [1, 1, None, 2]}), pl.DataFrame({"v": [None, 2, 1, 2]})

    outcome = execute_node("compare_tables", {"if_different": "warn"}, before=before, after=after)

    assert (outcome["added"].rows(), outcome["removed"].rows()) == ([(2,)], [(1,)])
    assert outcome.warnings


def test_identical_rows_with_repeated_keys_are_not_changed(execute_node):
    before = pl.DataFrame({"k": [1, 1, 1], "v": ["a", "b", "c"]})
    after = pl.DataFrame({"k": [1, 1, 1], "v": ["c", "x", "a"]})

    outcome = execute_node("compare_tables", {"keys": ["k"]}, before=before, after=after)

    assert outcome["changed"].rows() == [(1, "v", "b", "x")]
    assert "same keys" in outcome.warnings[0]


def test_small_differences_and_ignored_columns_pass(execute_node):
    before = pl.DataFrame({"k": [1], "v": [1.0], "loaded": ["May"]})
    after = pl.DataFrame({"k": [1], "v": [1.1], "loaded": ["June"]})
    settings = {"keys": ["k"], "ignore": ["loaded"], "if_different": "fail"}

    def errors(tolerance):
        chosen = {**settings, "tolerance": tolerance}
        return execute_node("compare_tables", chosen, before=before, after=after).errors

    assert not errors(0.1)
    assert "1 changed" in errors(0.09)[0]


def test_a_last_digit_lost_to_a_new_type_is_a_change(execute_node):
    before, after = (pl.DataFrame({"k": [1], "v": [v]}) for v in (2**53 + 1, float(2**53)))

    outcome = execute_node("compare_tables", {"keys": ["k"]}, before=before, after=after)

    assert outcome["changed"].height == 1
    assert 'Columns whose type changed: "v"' in outcome.text


def test_fuzzy_match_gives_the_best_match_and_its_score(execute_node):
    left = pl.DataFrame({"name": ["Jon Smith", None, "ACME, Inc.", "Zed", "", "Jon Smith"]})
    right = pl.DataFrame({"name": ["Joan Smyth", "John Smith", "acme inc", "", "John Smith"]})

    outcome = execute_node("fuzzy_match", NAMES, left=left, right=right)

    smith = ("Jon Smith", "John Smith", 0.9)
    assert outcome["matched"].rows() == [smith, ("ACME, Inc.", "acme inc", 1), smith]
    assert outcome["left_unmatched"]["name"].to_list() == [None, "Zed", ""]
    assert outcome["right_unmatched"]["name"].to_list() == ["Joan Smyth", "", "John Smith"]


def test_fuzzy_match_respects_equal_columns_and_can_keep_unmatched_rows(run_node):
    left = pl.DataFrame({"name": ["Smith John", "Smith John"], "land": ["FR", "UK"]})
    right = pl.DataFrame({"name": ["John Smith", "John Smyth"], "land": ["US", "UK"]})
    settings = {**NAMES, "also_equal": [{"left": "land", "right": "land"}]}
    settings |= {"ignore_word_order": True, "keep_unmatched": True}

    result = run_node("fuzzy_match", settings, left=left, right=right)

    assert result.select("name_right", "Score").rows() == [(None, None), ("John Smyth", 0.9)]


@pytest.mark.parametrize(
    ("method", "metric"),
    [("edits", Levenshtein), ("shared_letters", Indel), ("jaro_winkler", JaroWinkler)],
)
@pytest.mark.parametrize(
    ("threshold", "matches"), [(0.5, "all"), (0.8, "all"), (0.9, "all"), (0.75, "best")]
)
def test_fuzzy_match_misses_no_pair(run_node, method, metric, threshold, matches):
    chance = random.Random(1)

    def letters(count):
        return "".join(chance.choices("aabcdeefgßж𝔞12", k=count))

    def misspelt(text):
        at = chance.randrange(len(text))
        return text[:at] + letters(chance.randrange(1, 3)) + text[at + chance.randrange(4) :]

    words = [letters(chance.choice([1, 3, 4, 5, 5, 8, 10, 10, 70])) for _ in range(100)]
    lefts, rights = words + words[:5], [misspelt(word) for word in words * 2]
    settings = {**NAMES, "method": method, "threshold": threshold, "matches": matches}
    settings |= {"ignore_case": False, "ignore_accents": False}
    left, right = (pl.DataFrame({"name": texts}).with_row_index() for texts in (lefts, rights))

    result = run_node("fuzzy_match", settings, left=left, right=right)

    expected = []
    for i, text in enumerate(lefts):
        scores = [round(metric.normalized_similarity(text, other), 9) for other in rights]
        found = sorted((-score, j) for j, score in enumerate(scores) if score >= threshold)
        expected += [(i, j, -score) for score, j in found[: 1 if matches == "best" else None]]
    assert result.select("index", "index_right", "Score").rows() == expected

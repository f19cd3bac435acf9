from datetime import date, datetime, time, timedelta

import polars as pl
import pyreadstat
import pytest


@pytest.fixture
def survey(tmp_path):
    pyreadstat.write_sav(
        pl.DataFrame({"sex": [1.0, 2.0, 3.0], "age": [31.0, 999.0, 45.5], "job": [1.0, 2.0, 1.0]}),
        tmp_path / "survey.sav",
        column_labels={"age": "Age in years"},
        variable_value_labels={
            "sex": {1: "Male", 2: "Female"},
            "age": {999: "Refused"},
            "job": {1: "Other", 2: "Other"},
        },
        missing_ranges={"age": [999]},
    )
    return {"path": "survey.sav"}


def test_labels_replace_codes_and_declared_missing_values_are_counted(execute_node, survey):
    outcome = execute_node("statistics_source", survey)

    assert outcome["table"].to_dict(as_series=False) == {
        "sex": ["Male", "Female", "3"],
        "age": [31.0, None, 45.5],
        "job": ["Other (1)", "Other (2)", "Other (1)"],
    }
    assert 'declares 1 value as missing, in "age"' in outcome.text


def test_codes_missing_codes_and_labels_as_names_are_given_on_request(run_node, survey):
    settings = {"values": "codes", "keep_missing_codes": True, "column_names": "labels"}

    table = run_node("statistics_source", survey | settings)

    assert table.row(1, named=True) == {"sex": 2.0, "Age in years": 999.0, "job": 2.0}


@pytest.mark.parametrize(
    ("name", "formats", "expected"),
    [
        (
            "in.dta",
            {"%td": -1, "%tm": 769, "%tq": -1, "%tc": 1500, "%tC": 1_798_848_027_000},
            [
                *(date(1959, 12, 31), date(2024, 2, 1), date(1959, 10, 1)),
                *(datetime(1960, 1, 1, 0, 0, 1, 500_000), datetime(2017, 1, 1)),
            ],
        ),
        (
            "in.xpt",
            {"DATE9.": 366, "TIME8.": 3600, "TIME9.": 90_000, "DOLLAR8.": 5},
            [date(1961, 1, 1), time(1), timedelta(hours=25), 5.0],
        ),
        ("in.sav", {"ADATE10": 86_400, "DATE11": 1e15}, [date(1582, 10, 15), 1e15]),
    ],
)
def test_display_formats_make_dates_and_times(run_node, tmp_path, name, formats, expected):
    write = {
        "dta": pyreadstat.write_dta,
        "xpt": pyreadstat.write_xport,
        "sav": pyreadstat.write_sav,
    }
    frame = pl.DataFrame({f"v{n}": [float(value)] for n, value in enumerate(formats.values())})
    shown = dict(zip(frame.columns, formats, strict=True))
    write[name[3:]](frame, tmp_path / name, variable_format=shown)

    assert list(run_node("statistics_source", {"path": name}).row(0)) == expected


def test_a_long_file_is_read_whole_and_one_past_the_limit_is_refused(
    execute_node, survey, monkeypatch
):
    monkeypatch.setattr("flowmill_nodes._io.statistics.file._CELLS_AT_ONCE", 6)
    assert execute_node("statistics_source", survey)["table"]["age"].to_list() == [31, None, 45.5]

    monkeypatch.setattr("flowmill_nodes._io.statistics.file.MOST_CELLS", 8)
    refused = execute_node("statistics_source", survey | {"values": "codes"})
    assert "limit of 8 cells" in refused.errors[0]


def test_a_file_that_is_cut_short_is_refused(execute_node, survey, tmp_path):
    path = tmp_path / "survey.sav"
    path.write_bytes(path.read_bytes()[:-20])

    assert "is damaged" in execute_node("statistics_source", survey).errors[0]


def test_padded_codes_keep_their_zeros_and_no_label_passes_for_another_code(run_node, tmp_path):
    pyreadstat.write_sav(
        pl.DataFrame({"zip": [2134.0, 10001.0], "rooms": [1.0, 2.0]}),
        tmp_path / "in.sav",
        variable_format={"zip": "N5"},
        variable_value_labels={"rooms": {1: "2"}},
    )

    table = run_node("statistics_source", {"path": "in.sav"})

    assert table.rows() == [("02134", "2 (1)"), ("10001", "2")]


def test_a_second_data_set_in_a_transport_file_never_becomes_rows(execute_node, tmp_path):
    pyreadstat.write_xport(pl.DataFrame({"a": [1.0]}), path := tmp_path / "in.xpt")
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])

    assert "holds 2 data sets" in execute_node("statistics_source", {"path": "in.xpt"}).errors[0]

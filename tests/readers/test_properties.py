"""A record written in any dialect reads back the same, and corruption raises only InputError."""

import contextlib
import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import seuil
from seuil.readers import read_forecasts, read_table
from seuil.records import findings
from tests.readers.test_crosstab import (
    build_day_by_month_rows,
    build_water_year_rows,
    build_year_by_month_rows,
    join_rows,
)
from tests.readers.test_formats import FORMAT_SAMPLES
from tests.readers.test_tables import REFERENCE_CSV

HEADERS = {
    "precip_mm": [("precip_mm", 1), ("Pluie (mm)", 1), ("RAIN [in]", 1 / 25.4), ("RR 1/10 mm", 10)],
    "temp_c": [("temp_c", 1), ("Température (°C)", 1), ("T degC", 1)],
    "flow_m3s": [("Débit (m³/s)", 1), ("Q l/s", 1000), ("flow_cfs", 0.3048**-3), ("Q ML/d", 86.4)],
}
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y%m%d", "%d %b %Y", "%B %d, %Y"]


@settings(max_examples=120)
@given(st.integers(0, 2**32))
def test_round_trip(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)

    def choose_item(options):
        return options[rng.integers(len(options))]

    freq, count = choose_item(["h", "D", "MS"]), choose_item([40, 450])
    dates = pd.date_range(f"{rng.integers(1950, 1985)}-03-01", periods=count, freq=freq)
    values = rng.gamma(0.7, 8, (count, 3)).round(2).clip(0, 50) - [0, 10, 0]
    values[1:-1][rng.random((count - 2, 3)) < 0.1] = np.nan
    absent = (rng.random(count) < 0.05) & np.isnan(values[:, 0])
    values[absent] = np.nan
    separator, decimal_mark = choose_item(
        [(",", "."), (",", ","), (";", ","), (";", "."), ("\t", ","), ("|", ".")]
    )
    missing_code = choose_item(["", "NA", "-999", "-9999.0", "#N/A", "lac", "-"])
    date_format = choose_item(DATE_FORMATS) if freq != "h" or count > 400 else DATE_FORMATS[0]
    if choose_item([True, False, False]):
        columns = {"Année": dates.year, "Mois": dates.month, "Jour": dates.day, "Heure": dates.hour}
    else:
        columns = {
            choose_item(["date", "DATE", "Time"]): dates.strftime(
                date_format + " %H:%M" * (freq == "h")
            )
        }
    for series, choices in zip(values.T, HEADERS.values(), strict=True):
        name, factor = choose_item(choices)
        columns[name] = [
            (missing_code if v != v else f"{v * factor:.10g}").replace(".", decimal_mark)
            for v in series
        ]
    table = pd.DataFrame(columns)[~absent][:: choose_item([1, -1])]
    table = table[rng.permutation(table.columns)]
    rows = [list(table), *table.to_numpy().tolist()]
    rows.insert(rng.integers(1, len(rows)), choose_item([[], [""] * len(rows[0])]))
    rows = (
        choose_item([[], [["Le Niger à Koulikoro, 1950"], []], [["# export", "2020-01-01"]]]) + rows
    )
    file = io.StringIO()
    quoting, line_terminator = (
        choose_item([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        choose_item(["\n", "\r\n"]),
    )
    csv.writer(
        file, delimiter=separator, quoting=quoting, lineterminator=line_terminator
    ).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "dialect.txt"
    path.write_bytes(
        file.getvalue().encode(choose_item(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    )

    frame = seuil.read(path).frame
    assert frame.index.equals(dates)
    assert_allclose(frame, values, rtol=1e-8, atol=1e-9)


SAMPLES = [
    REFERENCE_CSV,
    "issued,member,date,rain_mm\n2020-01-01,1,2020-01-02 06:00,1\n"
    "2020-01-01,2,2020-01-02 07:00,2\n",
    '{"count": 9, "data": [{"date_obs_elab": "2020-01-01", "resultat_obs_elab": 4.0, '
    '"grandeur_hydro_elab": "QmnJ", "latitude": 4}]}',
    "an;mois;jour;heure;pluie (mm)\n1970;1;31;6;1,5\n1970;2;1;6;2\n",
    join_rows(build_year_by_month_rows()),
    join_rows(build_water_year_rows(lambda year: f"{year}-{year + 1}")),
    join_rows(build_day_by_month_rows(2004, "Pluie (mm) 2004")),
    *(content for content, _ in FORMAT_SAMPLES.values()),
]
FRAGMENTS = [
    *',;\t "\n-./:#0919eT(',
    "",
    "é",
    "²",
    "٣",
    "\0",
    "1e999",
    "9" * 25,
    "date",
    "31",
    "0000",
]


def generate_corrupted_sample(rng):
    content = SAMPLES[rng.integers(len(SAMPLES))]
    for _ in range(rng.integers(1, 5)):
        position, mutation = rng.integers(len(content) + 1), rng.integers(8)
        if mutation < 5:
            fragment = FRAGMENTS[rng.integers(len(FRAGMENTS))]
            content = content[:position] + fragment + content[position + rng.integers(4) :]
        elif mutation == 5:
            content = content[:position]
        else:
            lines = content.split("\n")
            line = lines.pop(rng.integers(len(lines)))
            lines[rng.integers(len(lines) + 1) : 0] = [line] * rng.integers(3)
            content = "\n".join(lines)
    return content


def run_all_readers(path, rng):
    options = [
        {},
        {},
        {"step": "monthly"},
        {"gauges": True},
        {"rain_unit": "mm"},
        {"step": "hourly"},
    ]
    with contextlib.suppress(seuil.InputError):
        record = seuil.read(path, **options[rng.integers(len(options))])
        assert len(record.frame.columns)
        assert not np.isinf(record.frame).any(axis=None)
        assert all(message.translate("fr") for message in (*record.notes, *findings(record)))
    with contextlib.suppress(seuil.InputError):
        (read_table if rng.integers(2) else read_forecasts)(path)


@pytest.mark.filterwarnings("error")
def test_corrupted_text_raises_only_input_error(write_input):
    rng = np.random.default_rng(0)
    for _ in range(500):
        run_all_readers(write_input(generate_corrupted_sample(rng)), rng)


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_corrupted_workbook_raises_only_input_error(write_input, tmp_path, kind):
    rng = np.random.default_rng(0)
    original = (
        tmp_path / write_input({"A": build_year_by_month_rows()}, f"book.{kind}")
    ).read_bytes()
    for _ in range(40):
        data = np.frombuffer(original, np.uint8).copy()
        data[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
        run_all_readers(write_input(data.tobytes()), rng)

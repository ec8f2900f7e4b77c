"""Applying the option that an error suggests gives the right values."""

import re
import shlex

import pytest
from numpy import nan
from numpy.testing import assert_allclose

import seuil

OPTION_PATTERN = re.compile(r"""--([a-z-]+) (?!or\b|--)("[^"]*"|'[^']*'|[^\s;]*[^\s,;.]|,)""")
MONTHS = "Oct,Nov,Dec,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep"
SHOWERS = [0, 1.2, 0, 14, 0.3, 0, 3, 0, 25]


def build_csv(header, *rows):
    return "\n".join([header, *(f"2020-01-{day:02},{row}" for day, row in enumerate(rows, 1))])


# Contents of the files, the first option suggested, and the first column that results.
CASES = [
    ([build_csv("date,rain", 1, 2)], "rain-unit", [1, 2]),
    ([build_csv("valid_time,tp", 0.0012, 0.0305)], "rain-unit", [1.2, 30.5]),
    ([build_csv("time,pr", 1e-5, 0)], "rain-unit", [0.864, 0]),
    ([build_csv("date,temp", 273.15, 283.15)], "temp-unit", [0, 10]),
    ([build_csv("date,flow", 1, 2)], "flow-unit", [1, 2]),
    ([build_csv("date,x1", 1, 2)], "rain-unit", [1, 2]),
    ([build_csv("date,x1 (mm)", 1, 2)], "variable", [1, 2]),
    ([build_csv("date,x1 (mm)", 1, 2), build_csv("date,x2 (mm)", 1, 2)], "variable", None),
    ([build_csv("date,a1,a2", *(f"44,{p}" for p in SHOWERS))], "rain-column", SHOWERS),
    ([build_csv("date,Rain A (mm),Rain B (mm)", "1,5", "2,6")], "rain-column", [1, 2]),
    ([build_csv("date,Q (m3/s),Q (m3/s)", "1,5", "2,6")], "flow-column", [1, 2]),
    ([build_csv("date,rain_mm", 1, 2), build_csv("date,rain_mm", 3, 4)], "rain-column", [1, 2]),
    ([build_csv("date,rain_mm", 1, "out of order")], "missing", [1, nan]),
    ([build_csv("date,rain_mm", 1, -7.5)], "missing", [1, nan]),
    (["date,rain_mm\n01/02/2020,1"], "date-order", [1]),
    (["date\tQ (l/s)\n2020-01-01\t1,250\n2020-01-02\t2,500"], "decimal", [0.00125, 0.0025]),
    (["station,date,rain_mm\nA 1,2020-01-01,1\nB,2020-01-01,2"], "station", [1]),
    ([f"Rain (mm)\nYear,{MONTHS}\n1970{',5' * 12}\n1971{',6' * 12}"], "water-year", None),
    (["date,Q (m3/s)" + "".join(f"\n2020-01-{d:02},2" for d in (1, 8, 15, 22))], "step", None),
    (
        ["date,Q (m3/s)" + "".join(f"\n2020-01-{t},2" for t in ("01 0:00", "01 0:07", "02 0:00"))],
        "step",
        [2, nan],
    ),
    (
        [
            {
                "A": [["date", "Q (l/s)"], ["2020-01-01", 1]],
                "B": [["date", "Q (l/s)"], ["2020-01-01", 2]],
            }
        ],
        "sheet",
        [0.001],
    ),
]


@pytest.mark.parametrize(("contents", "first_option", "expected"), CASES)
def test_suggested_option_resolves_the_error(write_input, contents, first_option, expected):
    paths = [
        write_input(content, f"f{i}.xlsx" if isinstance(content, dict) else f"f{i}.csv")
        for i, content in enumerate(contents)
    ]
    options = {}
    for _ in range(3):
        try:
            record = seuil.read(*paths, **options)
            break
        except seuil.InputError as error:
            name, value = OPTION_PATTERN.search(str(error)).groups()
            keyword, value = name.replace("-", "_"), shlex.split(value)[0]
            options[keyword] = [*options.get(keyword, []), value] if name == "variable" else value
    assert next(iter(options)) == first_option.replace("-", "_")
    assert record.frame.iloc[:, 0].notna().any()
    if expected is not None:
        assert_allclose(record.frame.iloc[:, 0], expected)


def test_area_joins_depths_and_rates(write_input):
    depths = write_input("date,Q (mm)\n2020-01-01,1\n2020-01-02,1", "a.csv")
    rates = write_input("date,Q (m3/s)\n2020-01-03,2\n2020-01-04,2", "b.csv")
    with pytest.raises(seuil.InputError, match="--area"):
        seuil.read(depths, rates)
    assert_allclose(seuil.read(depths, rates, area_km2=86.4).flow, [1, 1, 2, 2])


@pytest.mark.parametrize(
    ("text", "advice", "options", "expected"),
    [
        (build_csv("date,T (°C)", 68, 77), "--temp-unit", {"temp_unit": "F"}, [20, 25]),
        (
            build_csv("date,P (mm),PET (mm)", *["1,-2"] * 12),
            "or none",
            {"pet_column": "none"},
            [1] * 12,
        ),
        (build_csv("date,Rain A (mm),Rain B (mm)", "1,3"), "--gauges all", {"gauges": "all"}, [2]),
        ("a,b,rain_mm\n2020,1,4\n2020,2,5", "--date-column", {"date_column": "a,b"}, [4, 5]),
        (build_csv("date,P (mm)", 1.5, "-1.0"), "--dry -1", {"dry": "-1"}, [1.5, 0]),
        (build_csv("date,Snow (mm)", 1, 2), "--rain-column", {"rain_column": "Snow"}, [1, 2]),
    ],
)
def test_advice_that_needs_a_choice(read_content, get_read_error, text, advice, options, expected):
    assert advice in get_read_error(text)
    assert_allclose(read_content(text, **options).frame.iloc[:, 0], expected)

"""Tables with one row per date: dialects, column names, units and input errors."""

import datetime as dt
import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seuil
from seuil.readers import read_table
from seuil.readers.parsing.column_names import OTHER_KIND, parse_column_name

DATES = pd.date_range("2020-01-30", periods=3)
REFERENCE_CSV = "date,precip_mm,flow_m3s\n2020-01-30,1.5,20\n2020-01-31,0,\n2020-02-01,12,1250.5\n"


def assert_reference_record(record):
    assert record.frame.index.equals(DATES)
    assert list(record.frame) == ["precip_mm", "flow_m3s"]
    assert_allclose(record.frame, [[1.5, 20], [0, np.nan], [12, 1250.5]])


@pytest.mark.parametrize(
    "text",
    [
        REFERENCE_CSV,
        REFERENCE_CSV.replace("\n", "\r"),
        REFERENCE_CSV.replace("\n", "\r\r\n"),
        REFERENCE_CSV.replace(",", " | "),
        REFERENCE_CSV.replace(",", "\t"),
        REFERENCE_CSV.replace("\n", ",,\n"),
        REFERENCE_CSV.upper(),
        "# " + REFERENCE_CSV,
        pytest.param("# a long licence\n" * 600 + REFERENCE_CSV, id="long preamble"),
        f"```csv\n{REFERENCE_CSV}```\n",
        f"sep=,\n{REFERENCE_CSV}",
        f'Le "grand fleuve, à Bakel\n\nExported,2023-01-06\nArea,12\n{REFERENCE_CSV}',
        f"Date,2023-01-06\n{REFERENCE_CSV}Total,13.5,1270.5\n\nSource: DRE, 2020\n",
        f"{REFERENCE_CSV},13.5,\n",
        "".join(f'"{line}"\n' for line in REFERENCE_CSV.splitlines()),
        REFERENCE_CSV.replace("2020-02", "date,precip_mm,flow_m3s\n# second part\n2020-02"),
        "Date;Pluie (mm);Débit (m³/s)\n01/02/2020;12;1 250,5\n31/01/2020;0;lac\n30/01/2020;1,5;20",
        "Date;Pluie (mm);Q (l/s)\n30.01.20;1,5;20.000\n31.01.20;0;-999\n01.02.20;12;1.250.500",
        'Day,Rain [mm],Flow [cumecs]\n1/30/2020,1.5,20\n1/31/2020,0,#N/A\n2/1/2020,12,"1,250.5"',
        "An;Mois;Jour;Pmm;Qm3s\n2020;janv.;30;1,5;20\n;;31;Tr;-\n;février;1;12;1250,5",
        "Year DOY P (mm) Q (m3/s)\n2020 30 1.5 20\n2020  31 0 NA\n2020 32\t12 1250.5",
        "date rain_mm q_m3s\n2020-01-30 09:00 1,5 20\n2020-01-31 09:00 0 NA\n"
        "2020-02-01 09:00 12 1250,5",
        '"date" "rain_mm" "q_m3s"\n"1" 2020-01-30 1.5 20\n"2" 2020-01-31 0 NA\n'
        '"3" 2020-02-01 12 1250.5',
        "Date,Pluie,Débit\njj/mm/aaaa,mm,m3/s\n30/01/2020,1.5,20\n31/01/2020,0\n1/2/2020,12,1250.5",
        ",Pluie,Débit\nDate,(mm),(m3/s)\n20200130,1.5,20\n20200131,0,\n20200201,12,1250.5",
        ",mm,m3/s\nDate,Pluie,Débit\n43860,1.5,20\n43861,0,\n43862,12,1250.5",
        "Pluie en mm, débit en m3/s\nDate;Pluie;Débit\n30 janv. 2020;1,5;20\n31 janvier 2020;0;\n"
        "samedi 1er février 2020;12;1250,5",
        'date,rain,flow\n"Jan 30, 2020",1.5 mm,20 m3/s\n31-JAN-20,0 mm,\n'
        "2020/2/1,12 mm,1250.5 m3/s",
        ",precip_mm,flow_m3s\n2020-01-30,1.5,20\n2020-01-31,0,\n2020-02-01,12,1250.5",
        "time,variable,value,unit\n2020-01-30,rain,1.5,mm\n2020-01-31,rain,0,mm\n"
        "2020-02-01,rain,12,mm\n2020-01-30,flow,20,m3/s\n2020-02-01,flow,1250500,l/s\n"
        "2020-01-30,wind,3,m/s",
        'date,precip_mm,flow_m3s,note\n2020-01-30,1.5,20,"two\nlines"\n2020-01-31,0,,\n'
        "2020-02-01,12,1250.5,",
        '[{"date": "2020-01-30", "precip_mm": 1.5, "flow_m3s": 20}, {"date": "2020-01-31", '
        '"precip_mm": 0}, {"date": "2020-02-01", "precip_mm": "12", "flow_m3s": 1250.5}]',
        "timestamp,precip_mm,flow_m3s\n1580342400,1.5,20\n1580428800,0,\n1580515200,12,1250.5",
    ],
)
def test_dialects_give_the_same_record(read_content, text):
    assert_reference_record(read_content(text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "latin-1"])
def test_encodings(write_input, encoding):
    assert_reference_record(
        seuil.read(
            write_input(REFERENCE_CSV.replace("flow_m3s", "Débit (m³/s)"), encoding=encoding)
        )
    )


def test_gzip_compression(read_content):
    assert_reference_record(read_content(gzip.compress(REFERENCE_CSV.encode()), "data.csv.gz"))


@pytest.mark.parametrize("extension", ["xlsx", "xls", "ods"])
def test_workbooks(read_content, extension, get_messages):
    rows = [
        ["Station de Bakel"],
        [],
        [None, "Date", "Pluie (mm)", "Débit (m³/s)"],
        [None, dt.date(2020, 1, 30), "1,5", 20],
        [None, dt.date(2020, 1, 31), 0, None],
        [None, "01/02/2020", 12, 1250.5],
    ]
    rows[4][1] = "31/01/2020"
    record = read_content(
        {"Lisez-moi": [["Données de 2020"]], "Données": rows}, f"book.{extension}"
    )
    assert_reference_record(record)
    assert "Lisez-moi" in get_messages(record)


def test_lines_stored_in_one_column_are_split(read_content):
    assert_reference_record(
        read_content({"Sheet1": [[line] for line in REFERENCE_CSV.splitlines()]})
    )


def test_series_side_by_side_keep_their_own_dates(read_content):
    assert_reference_record(
        read_content(
            "Date;Pluie (mm);;Date;Débit (m3/s)\n2020-01-30;1,5;;2020-02-01;1250,5\n"
            "2020-01-31;0;;2020-01-30;20\n2020-02-01;12;;;\n"
        )
    )


def test_utf_8_is_not_decoded_as_windows_1252(get_read_error):
    assert "'€3'" in get_read_error("date,rain_mm\n" + "2020-01-01,€3\n" * 50)


def test_unused_columns_are_reported(read_content, get_messages):
    record = read_content("date,rain_mm,Abfluss,Pluie cumulée (mm),note\n2020-01-01,1,2,3,ok\n")
    assert get_messages(record).endswith("Abfluss, Pluie cumulée (mm).")


def test_frames_series_and_records():
    frame = pd.DataFrame({"precip_mm": [1.5, 0, 12], "flow_m3s": [20, None, 1250.5]}, DATES)
    original = frame.copy()
    for sources in (
        [frame],
        [frame[::-1].rename_axis("date").reset_index()],
        [frame.set_axis(DATES.strftime("%d/%m/%Y"))],
        [frame.set_axis(DATES.date)],
        [frame.to_period()],
        [frame.tz_localize("Australia/Sydney")],
        [frame.convert_dtypes()],
        [frame.assign(temp_c=np.nan)],
        [frame["flow_m3s"], seuil.read(frame["precip_mm"])],
    ):
        record = seuil.read(*sources)
        assert_reference_record(record)
        record.frame.iloc[0] = 7
    pd.testing.assert_frame_equal(frame, original)
    assert seuil.read(frame).notes == ()


@pytest.mark.parametrize(
    ("name", "kind", "unit"),
    [
        ("Précipitations totales (mm)", "rain", "mm"),
        ("Rainfall (in)", "rain", "in"),
        ("Rain (in) at Bibury", "rain", "in"),
        ("rain in mm", "rain", "mm"),
        ("Rainfall amount (millimetres)", "rain", "mm"),
        ("RR (1/10 mm)", "rain", "0.1mm"),
        ("PRCP (tenths of mm)", "rain", "0.1mm"),
        ("pluie en dixièmes de mm", "rain", "0.1mm"),
        ("Hauteur de pluie (mm et 1/10)", "rain", "mm"),
        ("pr (kg m-2 s-1)", "rain", "mm/s"),
        ("P1 [mm/j]", "rain", "mm/day"),
        ("Pluie [10e de mm]", "rain", "0.1mm"),
        ("DÃ©bit (mÂ³/s)", "flow", "m3/s"),
        ("Rain (1/100 in)", "rain", "?"),
        ("PLUIE EN MILLIMETRES ET DIXIEMES", "rain", "mm"),
        ("Pluie C", "rain", None),
        ("Rain (mm/yr)", "rain", "?"),
        ("T (°F)", "temp", "F"),
        ("TempC", "temp", "C"),
        ("Température moyenne (ºC)", "temp", "C"),
        ("air_temperature_K", "temp", "K"),
        ("Tmoy (0.1 °C)", "temp", "0.1C"),
        ("Maximum temperature (Degree C)", "tmax", "C"),
        ("T min (°C)", "tmin", "C"),
        ("ETP (mm/mois)", "pet", "mm/month"),
        ("ET0 mm", "pet", "mm"),
        ("Q (m3.s-1)", "flow", "m3/s"),
        ("Valeur (m^3/s)", "flow", "m3/s"),
        ("Qls", "flow", "L/s"),
        ("Discharge, cubic feet per second", "flow", "ft3/s"),
        ("Flow (ML/d)", "flow", "ML/day"),
        ("Lame écoulée (mm)", "flow", "mm"),
        ("Q (l/s/km²)", "flow", "?"),
        ("Flow (1000 m3/s)", "flow", "?"),
        ("Flow (m3/day)", "flow", "m3/day"),
        ("Débit (Mm3/mois)", "flow", "hm3/month"),
        ("Apports (10⁶ m³)", "flow", "hm3"),
        ("Débit (10³ m³/s)", "flow", "?"),
        ("Pluie 105 (mm)", "rain", "mm"),
        ("Pluie (dixièmes)", "rain", "?"),
        ("flow_in", "flow", None),
        ("TotalPrecip_mm", "rain", "mm"),
        ("airTempC", "temp", "C"),
        ("QmnJ", "flow", None),
        ("Rain 24 hours (mm)", "rain", "mm"),
        ("Air temperature, River Dee (°C)", "temp", "C"),
        ("Stream temperature (°C)", OTHER_KIND, "C"),
        ("Groundwater flow (mm)", OTHER_KIND, "mm"),
        ("Pluies maximales (mm)", OTHER_KIND, "mm"),
        ("Water temperature (°C)", OTHER_KIND, "C"),
        ("dewpoint_temperature", OTHER_KIND, None),
        ("Qsim (m3/s)", OTHER_KIND, "m3/s"),
        ("Débit max (m3/s)", OTHER_KIND, "m3/s"),
        ("flow_flag", OTHER_KIND, None),
        ("Rain days", OTHER_KIND, None),
        ("Snow depth (mm)", OTHER_KIND, "mm"),
    ],
)
def test_parse_column_name(name, kind, unit):
    quantity = parse_column_name(name)
    assert (quantity.kind, quantity.unit) == (kind, unit)


@pytest.mark.parametrize(
    ("header", "value", "column", "expected"),
    [
        ("rain (in)", 2, "precip_mm", 50.8),
        ("rain (0.1 mm)", 25, "precip_mm", 2.5),
        ("rain (mm/h)", 2, "precip_mm", 48),
        ("temp (°F)", 50, "temp_c", 10),
        ("temp (K)", 283.15, "temp_c", 10),
        ("flow (cfs)", 1000, "flow_m3s", 1000 * 0.3048**3),
        ("flow (ML/day)", 86.4, "flow_m3s", 1),
        ("flow (mm/d)", 3, "flow_mm", 3),
    ],
)
def test_unit_conversion(read_content, header, value, column, expected):
    record = read_content(f"date,{header}\n2020-01-01,{value}\n2020-01-02,{value}\n")
    assert_allclose(record.frame[column], expected)


def test_unstated_unit_requires_an_option(read_content, get_read_error):
    text = "date,rain,temp,flow\n2020-01-01,1,68,500\n"
    assert "--rain-unit mm --temp-unit F --flow-unit m3/s" in get_read_error(text)
    record = read_content(text, rain_unit="inches", temp_unit="°F", flow_unit="l/s")
    assert_allclose(record.frame, [[25.4, 20, 0.5]])
    assert record.origins["flow_m3s"][0].basis == "option"
    assert (
        "temp_c" not in read_content(text, rain_unit="mm", temp_column="none", flow_unit="mm").frame
    )


def test_unit_option_with_stated_units(write_input, get_messages):
    old = write_input("date,flow_m3s\n2020-01-01,2\n2020-01-02,3\n", "old.csv")
    new = write_input("date,flow\n2020-01-03,4000\n", "new.csv")
    assert seuil.read(old, new, flow_unit="L/s").flow.tolist() == [2, 3, 4]
    assert "it is read in L/s, as specified by an option" in get_messages(
        seuil.read(old, flow_unit="L/s")
    )


def test_columns_can_be_named(read_content, get_read_error):
    text = "quand,Bakel,Kayes\n2020-01-01,1,2\n2020-01-02,3,4\n"
    assert "--rain-column Bakel" in get_read_error(text)
    record = read_content(
        text, rain_column="kayes", flow_column="2", rain_unit="mm", flow_unit="m3/s"
    )
    assert record.frame.to_numpy().tolist() == [[2, 1], [4, 3]]
    assert "'Bakel', 'Kayes'" in get_read_error(text, rain_column="Matam", flow_column="Bakel")
    parts = "2020,1,30,5\n2020,1,31,6\n"
    assert read_content(f"p,q,r,rain_mm\n{parts}", date_column="p,q,r").frame.index.equals(
        DATES[:2]
    )


def test_table_without_header(read_content, get_read_error):
    text = "2020-01-01,1\n2020-01-02,3\n"
    assert "--flow-unit m3/s for flow" in get_read_error(text)
    assert read_content(text, flow_unit="m3/s").flow.tolist() == [1, 3]
    assert read_content(text, "debit_m3s.csv").flow.tolist() == [1, 3]
    assert read_content(text, variable="data.csv=flow", flow_unit="mm").flow.tolist() == [1, 3]


def test_area_and_latitude_from_a_title(read_content):
    title = "Superficie du bassin : 2 976,4 km²\nLatitude : 12°30' S\n"
    record = read_content(title + REFERENCE_CSV)
    assert (record.area_km2, record.latitude) == (2976.4, -12.5)
    record = read_content(title + REFERENCE_CSV, area_km2=3, latitude=0)
    assert (record.area_km2, record.latitude) == (3, 0)


def test_missing_and_dry_codes(read_content, get_messages):
    rain = ["1", "9999", "-99.9", "**", "TR", "-1", "."]
    rows = "".join(f"2020-01-0{day + 1},{cell}\n" for day, cell in enumerate(rain))
    record = read_content(f"date,rain_mm\n{rows}", missing=-1, dry=".")
    assert_allclose(record.frame["precip_mm"], [1, np.nan, np.nan, np.nan, 0, np.nan, 0])
    assert "cells marked 9999, read as missing: 1" in get_messages(record)
    flows = read_content("date,flow (l/s)\n2020-01-01,8000\n2020-01-02,9999\n2020-01-03,999\n").flow
    assert_allclose(flows, [8, 9.999, 0.999])


def test_ambiguous_decimal_mark(read_content, get_read_error):
    text = "date\tflow_m3s\n2020-01-01\t1,250\n2020-01-02\t980\n"
    assert "--decimal" in get_read_error(text)
    assert "--decimal" in get_read_error("date;Q (l/s)\n2020-01-01;3.430\n2020-01-02;2.100\n")
    assert read_content(text, decimal=".").flow.tolist() == [1250, 980]
    assert read_content(text, decimal=",").flow.tolist() == [1.25, 980]
    assert read_content("date;flow_m3s\n2020-01-01;1,250\n2020-01-02;2,100\n").flow.tolist() == [
        1.25,
        2.1,
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "data.csv is empty"),
        (" \n\n", "data.csv is empty"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\x03\x04 not a workbook", "not a valid workbook"),
        ("<!DOCTYPE html><title>404</title>", "web page"),
        ("date,precip_mm\n", "no dated rows"),
        ("date,precip_mm\n2020-01-01,\n", "no value"),
        ("precip_mm,flow_mm\n1,2\n3,4\n", "--date-column"),
        (REFERENCE_CSV.replace("1.5", "about 2"), "line 2, column 2: 'about 2' is not a number"),
        (REFERENCE_CSV.replace("1.5", "inf"), "line 2, column 2: 'inf' is not a number"),
        (REFERENCE_CSV.replace("1.5", "1.5.2"), "'1.5.2' is not a number"),
        (REFERENCE_CSV.replace("1.5", "1,5"), "line 2 has more values than the header"),
        (REFERENCE_CSV.replace(",12,", ",-3,"), "line 4, column 2: 'precip_mm' is -3"),
        (REFERENCE_CSV.replace("2020-01-31", "hier"), "line 3, column 1: 'hier' is not a date"),
        (
            REFERENCE_CSV.replace("2020-01-31", ""),
            "line 3, column 1: the row has values but no date",
        ),
        (
            REFERENCE_CSV.replace("02-01", "02-30"),
            "line 4, column 2: the date '2020-02-30' does not exist",
        ),
        (
            REFERENCE_CSV.replace("2020-02", "9020-02"),
            "line 4, column 2: the date 9020-02-01 is more than 150",
        ),
        (REFERENCE_CSV.replace(",0,", ',0,"'), "quotation mark"),
        ('date,rain_mm,x\n2020-01-01,1,"\n2020-01-02,2,\n2020-01-03,3,"\n', "line 2: a quotation"),
        (
            REFERENCE_CSV.replace("2020-02", "date,flow_m3s,precip_mm\n2020-02"),
            "line 4: a second table",
        ),
        ("date rain_mm q_mm\n2020-01-01 1 2\n2020-01-02   2\n2020-01-03 1 2", "line 3 has too few"),
        ("date,temp_c\n2020-01-01,283\n", "--temp-unit"),
        ("date,rain_mm,pluie (mm)\n2020-01-01,1,2\n", "--rain-column rain_mm"),
        ("site,date,rain_mm\nA,2020-01-01,1\nB,2020-01-02,2\n", "2 stations: A, B"),
        ("year,rain_mm\n2001,800\n2002,900\n", "no dates with a month"),
        ("date,rain_mm\n2001,800\n2002,900\n", "not a date with a month"),
        ("date,rain_mm\n2020-01-01,\x1b[2Jx\n", "' [2Jx' is not a number"),
    ],
)
def test_errors_name_file_location_and_cause(get_read_error, content, expected):
    message = get_read_error(content)
    assert expected in message
    assert "data.csv" in message


@pytest.mark.parametrize(
    "options",
    [
        {"area_km2": -1},
        {"area_km2": float("nan")},
        {"latitude": 91},
        {"step": "weekly"},
        {"flow_unit": "gallons"},
        {"sheet": "Feuil1"},
        {"station": "X"},
        {"date_column": "jour"},
        {"weights": [1, 2]},
    ],
    ids=str,
)
def test_invalid_options(get_read_error, options):
    assert get_read_error(REFERENCE_CSV, **options)


def test_invalid_sources(tmp_path):
    for sources in ([], [tmp_path], [tmp_path / "absent.csv"], [3], [pd.DataFrame()]):
        with pytest.raises(seuil.InputError):
            seuil.read(*sources)


def test_size_limits(get_read_error, write_input, tmp_path):
    import openpyxl

    write_input({"A": [["date"], *[[]] * 65000, [*[None] * 255, 1]]}, "wide.xls")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**32)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "date", 1
    book.save(tmp_path / "wide.xlsx")
    for name, cause in (
        ("huge.csv", "up to 200 MB"),
        ("wide.xlsx", "1,048,576 rows"),
        ("wide.xls", "256 columns"),
    ):
        with pytest.raises(seuil.InputError, match=cause):
            seuil.read(tmp_path / name)
    hours = "".join(f"{year}-01-01 0{h}:00,1\n" for year in range(1000, 9000, 100) for h in (0, 1))
    assert "the limit is 5,000,000" in get_read_error(f"date,rain_mm\n{hours}")


def test_errors_below_the_sampled_rows_are_located(read_content, get_read_error):
    rows = [f"{day:%Y-%m-%d},1.5" for day in pd.date_range("2000", periods=2000)]
    for row, cause in (("2004-02-09,1,5", "more values"), ("2004-02-31,1", "does not exist")):
        message = get_read_error("\n".join(["date,rain_mm", "", *rows[:1500], row, *rows[1501:]]))
        assert "line 1503" in message
        assert cause in message
    record = read_content(
        "\n".join(["date,rain_mm", *rows[:1500], "09/02/2004,lac,,", *rows[1501:]])
    )
    assert record.frame["precip_mm"].sum() == 1.5 * 1999


@pytest.mark.parametrize(
    "content",
    [
        "Mes bassins\n\nID;Files;Área\nA;a, b.csv;2,5\n;;\nB;c.csv\n",
        'id,files,area\nA,"a, b.csv","2,5"\n# later\nB,c.csv,\n',
        "id\tfiles\tarea\n\t-\tkm²\nA\ta, b.csv\t2,5\nB\tc.csv\nTotal\t\t2,5\n",
        {
            "Notes": [["rien"]],
            "Liste": [["id", "files", "area"], ["A", "a, b.csv", "2,5"], ["B", "c.csv"]],
        },
    ],
)
def test_read_table(write_input, content):
    table = read_table(write_input(content), ["id", "files", "area"])
    assert table.rows == [["A", "a, b.csv", "2,5"], ["B", "c.csv", ""]]
    assert len(table.locations) == 2

"""Agency formats, tested on small synthetic files."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seuil

M3S_PER_CFS = 0.3048**3
NAN = np.nan

GRDC = """# Title:                 GRDC STATION DATA FILE
# Field delimiter:       ;
# file generation date:  2024-05-29
# Latitude (DD):       -12.5
# Catchment area (km²):      {area}
# Data Set Content:      MEAN {content} DISCHARGE
# Unit of measure:                  m³/s
#     YYYY-MM-DD - Date
# DATA
YYYY-MM-DD;hh:mm; {names}
"""
NRFA = """file,timestamp,2019-03-27T14:45:39
station,id,99001
station,descriptionSummary,"A weir, built in 1963; 12.5 m wide, ""modular"" to 3 m3/s."
dataType,id,{}
dataType,units,{}
data,first,2020-01-01
data,last,2020-01-03
"""
RDB = """# Data for the following site: "TEST CREEK, IN
#    51605       00060     00003     Discharge
agency_cd\tsite_no\tdatetime\t7_00010_00003\t{0}_00060_00003\t{0}_00060_00003_cd
5s\t15s\t20d\t14n\t14n\t10s
USGS\t{1}\t2020-01-01\t4\t100\tA:e
USGS\t{1}\t2020-01-02\t4\tIce\tP
USGS\t{1}\t2020-01-03\t4\tDry\tP
"""
POWER = """-BEGIN HEADER-
Dates (month/day/year): 01/01/2020 through 12/31/2024 in LST
Location: latitude  13.5   longitude 2.1
T2M             MERRA-2 Temperature at 2 Meters (C)
PRECTOTCORR     MERRA-2 Precipitation Corrected (mm/day)
-END HEADER-
"""
FORMAT_SAMPLES = {
    "grdc": (
        GRDC.format(area="4242.0", content="DAILY", names="Value")
        + "2020-01-01;--:--;    120.000\n2020-01-02;--:--;   -999.000\n2020-01-03;--:--;  1.500\n",
        {"flow_m3s": [120, NAN, 1.5]},
    ),
    "nrfa": (
        NRFA.format("gdf", "m3/s") + "2020-01-01,0.552\n2020-01-02,,M\n2020-01-03,1.2,E\n",
        {"flow_m3s": [0.552, NAN, 1.2]},
    ),
    "nrfa rain": (
        NRFA.format("cdr", "mm") + "2020-01-01,0.5,7000\n2020-01-02,0,7000\n2020-01-03,9,2000\n",
        {"precip_mm": [0.5, 0, 9]},
    ),
    "rdb": (RDB.format("51605", "03335000"), {"flow_m3s": [100 * M3S_PER_CFS, NAN, 0]}),
    "water data": (
        "x,y,time_series_id,monitoring_location_id,parameter_code,statistic_id,time,value,"
        "unit_of_measure,approval_status,last_modified\n"
        "-89.3,43.2,a,USGS-0542,00060,00003,2020-01-03,30,ft^3/s,Approved,2025-03-10\n"
        "-89.3,43.2,b,USGS-0542,00010,00003,2020-01-01,4,degC,Approved,2025-03-10\n"
        "-89.3,43.2,c,USGS-0542,00060,00001,2020-01-01,99,ft^3/s,Approved,2025-03-10\n"
        "-89.3,43.2,a,USGS-0542,00060,00003,2020-01-01,10,ft^3/s,Provisional,2025-03-10\n",
        {"flow_m3s": [10 * M3S_PER_CFS, NAN, 30 * M3S_PER_CFS]},
    ),
    "hydroportail": (
        '"Date (TU)","Valeur (en l/s)","Statut","Qualification","Méthode","Continuité"\n'
        '2020-01-01T00:00:00.000Z,"3430","12",20,10,0\n'
        '2020-01-02T00:00:00.000Z,"204000","16",12,8,0\n'
        '2020-01-03T00:00:00.000Z,"-15","16",20,8,0\n',
        {"flow_m3s": [3.43, 204, -0.015]},
    ),
    "hubeau": (
        "code_site;code_station;date_obs_elab;resultat_obs_elab;date_prod;code_statut;"
        "grandeur_hydro_elab\n"
        "K4470010;K447001001;2020-01-01;502000.0;2021-01-01T10:00:00Z;4;QmnJ\n"
        "K4470010;K447001001;2020-01-01;4480.0;2021-01-01T10:00:00Z;16;QmnJ\n"
        "K4470010;;2020-01-01;4480.0;2021-01-01T10:00:00Z;16;QmnJ\n"
        "K4470010;K447001001;2020-01-01;7000.0;2021-01-01T10:00:00Z;16;QmM\n"
        "K4470010;K447001001;2020-01-02;1200.0;2021-01-01T10:00:00Z;16;HIXnJ\n"
        "K4470010;K447001001;2020-01-02;9000.0;2021-01-01T10:00:00Z;16;QIXnJ\n"
        "K4470010;;2020-01-03;4000.0;2021-01-01T10:00:00Z;16;QmnJ\n",
        {"flow_m3s": [4.48, NAN, 4]},
    ),
    "meteo-france": (
        "NUM_POSTE;NOM_USUEL;LAT;AAAAMMJJ;RR;QRR;TN;QTN;TX;TM;QTM\n"
        " 01014002;ARBENT;46.3;20200101;4.6;1;1.0;1;5.0;2.5;1\n"
        " 01014002;ARBENT;46.3;20200102;;;2.0;1;6.0;;\n 01014002;ARBENT;46.3;20200103;0.0;2;;;;;\n",
        {"precip_mm": [4.6, NAN, 0], "temp_c": [2.5, 4, NAN]},
    ),
    "dpclim": (
        "POSTE;DATE;RR;QRR\n01014002;20200101;4,6;1\n01014002;20200102;;\n01014002;20200103;0,0;1\n",
        {"precip_mm": [4.6, NAN, 0]},
    ),
    "camels-us flow": (
        "01022599 2020 01 01   255.00 A:e\n01022599 2020 01 02  -999.00 M\n"
        "01022599 2020 01 03     0.00 A",
        {"flow_m3s": [255 * M3S_PER_CFS, NAN, 0]},
    ),
    "camels-us forcing": (
        "  44.50\n 133.00\n 587000000\n"
        "Year Mnth Day Hr Dayl(s) PRCP(mm/day) SWE(mm) Tmax(C) Tmin(C)\n"
        + "".join(f"2020 01 0{d} 12\t31185.97\t{d}.00\t0.00\t4.00\t-8.00\n" for d in (1, 2, 3)),
        {"precip_mm": [1, 2, 3], "temp_c": [-2] * 3},
    ),
    "camels-gb": (
        "date,precipitation,pet,temperature,discharge_spec,discharge_vol,peti\n"
        + "".join(f"2020-01-0{d},{d},1,5,0.5,2,1.4\n" for d in (1, 2, 3)),
        {"precip_mm": [1, 2, 3], "temp_c": [5] * 3, "pet_mm": [1] * 3, "flow_m3s": [2] * 3},
    ),
    "camels-fr": (
        "# Station code : K000000001\ntsd_date;tsd_q_l;tsd_q_mm;tsd_prec;tsd_prec_solid_frac\n"
        "20200101;10400;1.13;8.1;0.98\n20200102;NA;NA;2;0\n20200103;800;0.1;0;0\n",
        {"precip_mm": [8.1, 2, 0], "flow_m3s": [10.4, NAN, 0.8]},
    ),
    "caravan": (
        "date,dewpoint_temperature_2m_mean,temperature_2m_mean,total_precipitation_sum,"
        "potential_evaporation_sum_ERA5_LAND,"
        "potential_evaporation_sum_FAO_PENMAN_MONTEITH,streamflow\n"
        + "".join(f"2020-01-0{d},1,7,{d},5,2,0.5\n" for d in (1, 2, 3)),
        {"precip_mm": [1, 2, 3], "temp_c": [7] * 3, "pet_mm": [2] * 3, "flow_mm": [0.5] * 3},
    ),
    "power": (
        POWER + "YEAR,MO,DY,T2M,T2MWET,PRECTOTCORR\n"
        "2020,1,1,25.5,9,2\n2020,1,2,-999,9,-999\n2020,1,3,24,9,0\n",
        {"precip_mm": [2, NAN, 0], "temp_c": [25.5, NAN, 24]},
    ),
    "ghcn archive": (
        '"STATION","DATE","LATITUDE","LONGITUDE","ELEVATION","NAME","PRCP","PRCP_ATTRIBUTES","TAVG"\n'
        '"NI000065046","2020-01-01","12.05","8.5","476","KANO, NI","   25",",,S","  251"\n'
        '"NI000065046","2020-01-03","12.05","8.5","476","KANO, NI","    0","T,,S","  -99"\n',
        {"precip_mm": [2.5, NAN, 0], "temp_c": [25.1, NAN, -9.9]},
    ),
    "ghcn by station": (
        "NI000065046,20200101,PRCP,25,,,S,\nNI000065046,20200101,SNWD,7,,,S,\n"
        "NI000065046,20200103,PRCP,0,,,S,0700\n",
        {"precip_mm": [2.5, NAN, 0]},
    ),
    "airgr": (
        '"";"DatesR";"P";"T";"E";"Qls";"Qmm"\n'
        + "".join(f'"{d}";2020-01-0{d};4,1;0,5;0,2;2640;NA\n' for d in (1, 2, 3)),
        {"precip_mm": [4.1] * 3, "temp_c": [0.5] * 3, "pet_mm": [0.2] * 3, "flow_m3s": [2.64] * 3},
    ),
}


@pytest.mark.parametrize("name", FORMAT_SAMPLES)
@pytest.mark.parametrize("variant", ["original", "windows", "workbook"])
def test_format_is_recognised(write_input, get_messages, name, variant):
    text, expected = FORMAT_SAMPLES[name]
    if variant == "workbook":
        separator = ";" if text.splitlines()[-1].count(";") else "\t" if name == "rdb" else ","
        rows = pd.read_csv(
            write_input(text), sep=separator, names=range(30), dtype=str, keep_default_na=False
        )
        path = write_input(
            {
                "Feuil1": [
                    [convert_like_spreadsheet(cell) for cell in row] for row in rows.to_numpy()
                ]
            }
        )
    elif variant == "windows":
        path = write_input(text.replace("\n", "\r\n"), encoding="cp1252")
    else:
        path = write_input(text)
    record = seuil.read(path)
    assert record.frame.index.equals(pd.date_range("2020", periods=3))
    assert list(record.frame) == list(expected)
    assert_allclose(record.frame.T, list(expected.values()))
    assert "format" in get_messages(record)


def convert_like_spreadsheet(cell):
    """Convert a cell as a spreadsheet does, so that codes lose their leading zeros."""
    try:
        return float(cell.replace("_", "?"))
    except ValueError:
        return cell or None


@pytest.mark.parametrize(
    ("name", "area", "latitude"),
    [
        ("grdc", 4242, -12.5),
        ("camels-us forcing", 587, 44.5),
        ("power", None, 13.5),
        ("meteo-france", None, 46.3),
        ("nrfa", None, None),
    ],
)
def test_area_and_latitude(read_content, name, area, latitude):
    record = read_content(FORMAT_SAMPLES[name][0])
    assert (record.area_km2, record.latitude) == (area, latitude)


def test_airgr_area_is_inferred_from_flow_units(read_content):
    rows = "".join(f"{d}/01/1984,1,2,0.5,{500 * d},{0.12 * d:.4f}\n" for d in range(1, 20))
    record = read_content("date,P,T,E,Q,Qmm\n" + rows)
    assert (record.area_km2, record.flow.iloc[0]) == (360, 0.5)


def test_grdc_monthly(read_content, get_read_error):
    header = GRDC.format(area="-999.0", content="MONTHLY", names="Original; Calculated; Flag")
    rows = ["1814-11-{};--:--; 5.000; 5.100; 100", "1814-12-{};--:--; -999.000; 7.000; 90"]
    for day in ("00", "01"):
        record = read_content(header + "\n".join(rows).format(day, day))
        assert (record.step, record.area_km2, record.flow.tolist()) == ("monthly", None, [5, 7])
    assert "no dated rows" in get_read_error(header)


def test_nrfa_monthly(read_content):
    record = read_content(NRFA.format("cmr", "mm") + "2020-01,55\n2020-02,61\n")
    assert (record.step, record.frame["precip_mm"].sum()) == ("monthly", 116)


def test_power_monthly_rain_is_a_daily_mean(read_content):
    months = "JAN,FEB,MAR,APR,MAY,JUN,JUL,AUG,SEP,OCT,NOV,DEC"
    rows = [f"{name},2020{',2' * 13}" for name in ("PS", "PRECTOTCORR", "T2M")]
    frame = read_content(f"{POWER}PARAMETER,YEAR,{months},ANN\n" + "\n".join(rows)).frame
    assert frame.sum().to_dict() == {"precip_mm": 732, "temp_c": 24}


def test_ghcn_requires_unit_options(read_content, get_read_error):
    text = 'STATION,NAME,DATE,PRCP,TAVG,TMAX,TMIN\nUSW00099999,"A, AK",2021-01-01,0.10,,59,41\n'
    assert "--rain-unit in --temp-unit F" in get_read_error(text)
    assert_allclose(read_content(text, rain_unit="in", temp_unit="F").frame, [[2.54, 10]])


def test_ghcn_fixed_width(read_content):
    line = "NI000065046202002PRCP" + "   25  S" * 29 + "-9999   " * 2
    assert read_content(line + "\n").frame["precip_mm"].tolist() == [2.5] * 29


def test_stacked_stations(read_content, get_read_error):
    text = FORMAT_SAMPLES["meteo-france"][0] + " 01089001;AMBERIEU;45.9;20200101;9.0;1;;;;;\n"
    assert "01014002 (ARBENT), 01089001 (AMBERIEU)" in get_read_error(text)
    for station in ("01089001", 1089001, "Ambérieu"):
        record = read_content(text, station=station)
        assert (record.frame.to_numpy().tolist(), record.latitude) == ([[9]], 45.9)
    sites = RDB.format("1", "0333") + RDB.format("2", "0444").replace("100", "200")
    assert "--station 0333" in get_read_error(sites)
    assert_allclose(read_content(sites, station="0444").flow.iloc[0], 200 * M3S_PER_CFS)


def test_usgs_readings_across_end_of_daylight_saving(read_content):
    rows = [("00:00", "EDT"), ("01:00", "EDT"), ("01:00", "EST"), ("02:00", "EST")]
    text = "agency_cd\tsite_no\tdatetime\ttz_cd\t69928_00060\n5s\t15s\t20d\t6s\t14n\n"
    text += "".join(f"USGS\t01\t2020-11-01 {t}\t{zone}\t{k}\n" for k, (t, zone) in enumerate(rows))
    flow = read_content(text.replace("EST\t3", "EST\t-999999")).flow
    assert flow.index.hour.tolist() == [4, 5, 6, 7]
    assert_allclose(flow, [0, M3S_PER_CFS, 2 * M3S_PER_CFS, NAN])


def test_hydroportail_rejects_levels_and_extremes(get_read_error):
    text = FORMAT_SAMPLES["hydroportail"][0]
    assert "water levels" in get_read_error(text.replace("l/s", "mm"))
    for name in ("K0_QmnJ(n=7_glissant).csv", "K0_QINnJ(n=1_non-glissant).csv"):
        assert "QmnJ" in get_read_error(text, name)


def test_hubeau_pages(read_content, get_read_error, get_messages):
    record = {"date_obs_elab": "2020-01-01", "resultat_obs_elab": 4880.0}
    page = {"count": 26, "next": "page 2", "data": [record | {"grandeur_hydro_elab": "QmnJ"}]}
    assert "one page of several: it has 1 of 26" in get_messages(
        read_content(json.dumps(page), "page.json")
    )
    assert "--flow-unit L/s" in get_read_error(json.dumps({"data": [record]}))
    assert "HIXnJ" in get_read_error(json.dumps(page).replace("QmnJ", "HIXnJ"))
    assert "invalid JSON" in get_read_error(json.dumps(page)[:-9])


def test_netcdf(tmp_path):
    xarray = pytest.importorskip("xarray")
    rain = (("basin_id", "time"), [[1, 2], [3, 4]], {"unit": "mm"})
    temperature = (("basin_id", "time"), [[280, 281], [283.15] * 2], {"units": "K"})
    axes = {"basin_id": ["a", "b"], "time": pd.date_range("2020", periods=2)}
    dataset = xarray.Dataset({"pr": rain, "tas": temperature}, axes)
    dataset.to_netcdf(tmp_path / "basins.nc")
    assert_allclose(seuil.read(tmp_path / "basins.nc", station="b").frame, [[3, 10], [4, 10]])
    dataset.rename(basin_id="lat").to_netcdf(tmp_path / "grid.nc")
    (tmp_path / "truncated.nc").write_bytes((tmp_path / "grid.nc").read_bytes()[:300])
    for name, cause in (
        ("basins", "--station a"),
        ("grid", "is a grid"),
        ("truncated", "not a valid"),
    ):
        with pytest.raises(seuil.InputError, match=cause):
            seuil.read(tmp_path / f"{name}.nc")


def test_real_files(shared_directory):
    """Every sample gives its expected values; only stations and GHCN units need an option."""
    columns = {"rain": "precip_mm", "tmean": "temp_c", "pet": "pet_mm", "discharge": "flow_m3s"}
    for name, file in json.loads((shared_directory / "files/expected.json").read_text())[
        "files"
    ].items():
        options = {"rain_unit": "in", "temp_unit": "F"} if name.startswith("ghcnd") else {}
        for station, reference in file.get("stations", {None: file}).items():
            record = seuil.read(shared_directory / "files" / name, station=station, **options)
            frame = record.frame
            assert [f"{d:%Y-%m-%d}" for d in frame.index[[0, -1]]] == [
                reference["first"],
                reference["last"],
            ]
            assert len(frame) == reference["rows"] + reference["absent_steps"]
            expected = {
                columns.get(v["kind"], v["kind"]): v
                for v in reference["variables"].values()
                if v["sum"]
            }
            if "flow_mm" in frame:
                expected["flow_mm"] = expected["runoff_depth"]
            if "temp_c" in frame and "temp_c" not in expected:
                assert frame["temp_c"].isna().sum() == expected["tmax"]["missing"]
                if not expected["tmax"]["missing"]:
                    mid_range = (expected["tmin"]["sum"] + expected["tmax"]["sum"]) / 2
                    assert_allclose(frame["temp_c"].sum(), mid_range)
                frame = frame.drop(columns="temp_c")
            assert set(frame) >= set(expected) & {"precip_mm", "temp_c", "pet_mm"}
            for column in frame:
                assert_allclose(
                    frame[column].sum(), expected[column]["sum"], rtol=1e-6, err_msg=name
                )
                assert frame[column].isna().sum() == expected[column]["missing"]
            if record.area_km2 and file["area_km2"]:
                assert_allclose(record.area_km2, file["area_km2"])

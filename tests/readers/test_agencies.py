"""Layouts of agencies and languages, with invented values."""

import json

import pytest
from numpy import nan
from numpy.testing import assert_allclose

DAYS = ["2020-03-14", "2020-03-15", "2020-03-16"]
RAIN, TEMP, PET, FLOW = [1.5, 0, 12], [3, -1.5, 4], [0.5, 0.7, 1], [7.5, 7, 9]
EXPECTED = {"precip_mm": RAIN, "temp_c": TEMP, "pet_mm": PET, "flow_m3s": FLOW}


def format_rows(header, row, separator=";"):
    """Fill a row template with each date and its values; capital letters give tenths."""
    lines = [header]
    for day, p, t, e, q in zip(DAYS, RAIN, TEMP, PET, FLOW, strict=True):
        tenths = {"P": round(10 * p), "T": round(10 * t), "E": round(10 * e)}
        dates = {"iso": day, "ymd": day.replace("-", ""), "dmy": f"{day[8:]}.03.2020", "d": day[8:]}
        lines.append(row.format(p=p, t=t, e=e, q=q, **tenths, **dates))
    return "\n".join(lines).replace(";", separator) + "\n"


def assert_columns(record, names):
    assert list(record.frame) == names.split()
    assert record.frame.index.strftime("%F").tolist() == DAYS
    for name in record.frame:
        assert_allclose(record.frame[name], EXPECTED[name])


@pytest.mark.parametrize(
    "header",
    [
        "Data;Pioggia (mm);Temperatura media (°C);Evapotraspirazione (mm);Portata (mc/s)",
        "Datum;Neerslag (mm);Temperatuur (°C);Verdamping (mm);Afvoer (m3/s)",
        "Dato;Nedbør (mm);Lufttemperatur (°C);Fordampning (mm);Vannføring (m³/s)",
        "Datum;Nederbörd (mm);Medeltemperatur (°C);Avdunstning (mm);Vattenföring (m³/s)",
        "Data;Opad [mm];Temperatura [°C];Parowanie [mm];Przepływ [m³/s]",
        "Tag;Niederschlagshöhe mm/Tag;Tagesmitteltemperatur Grad C;Verdunstung mm;Durchfluß m³/s",
        "Fecha;Precipitación (mm/día);Tmed (ºC);ETo (mm);Caudal medio diario (m3/s)",
        "Päivä;Sademäärä (mm);Lämpötila (°C);Haihdunta (mm);Virtaama (m3/s)",
    ],
)
def test_languages(read_content, header):
    record = read_content(format_rows(header, "{dmy};{p};{t};{e};{q}"))
    assert_columns(record, "precip_mm temp_c pet_mm flow_m3s")


TEXT_FILES = {
    "knmi_rain": ("STN,YYYYMMDD,   RD,   SX,", "550,{ymd},   {P},    0,", "precip_mm"),
    "knmi": ("# STN,YYYYMMDD,TG,Q,RH,EV24", "260,{ymd},{T},80,{P},{E}", "precip_mm temp_c pet_mm"),
    "dwd": ("STATIONS_ID;MESS_DATUM;QN_6; RS; RSF;eor", " 44;{ymd}; 9; {p}; 6;eor", "precip_mm"),
    "meteoswiss": (
        "station_abbr;reference_timestamp;tre200d0;rre150d0",
        "ABO;{dmy} 00:00;{t};{p}",
        "precip_mm temp_c",
    ),
    "geosphere": ("time,station,rr,tl_mittel", "{iso}T00:00+00:00,5,{p},{t}", "precip_mm temp_c"),
    "ecad": ("STAID, SOUID,    DATE,   RR, Q_RR", "1, 37,{ymd}, {P}, 0", "precip_mm"),
    "seklima": (
        "Navn;Stasjon;Tid(norsk normaltid);Nedbør (døgn);Middeltemperatur (døgn);Snødybde",
        "Ås;SN1;{dmy};{p};{t};4",
        "precip_mm temp_c",
    ),
    "sildre": ("Tidspunkt;Vannføring (m³/s);Korrigert", "{iso} 11:00:00Z;{q};0", "flow_m3s"),
    "smhi": (
        "Stationsnamn;StationsId\nA;2\n\nDatum (svensk sommartid);Vattenföring (Dygn);Kvalitet;;",
        "{iso};{q};G;;",
        "flow_m3s",
    ),
    "silo": (
        "station,YYYY-MM-DD,daily_rain,daily_rain_source,et_short_crop,metadata",
        '41,{iso},{p},25,{e},"name=A"',
        "precip_mm pet_mm",
    ),
    "bom_water_data": (
        "#Station Name,Creek\n#Parameter Type Name,Water Course Discharge\n"
        "#Unit Name,cubic meter per second\n#Timestamp,Value,Quality Code,Interpolation Type",
        "{iso}T00:00:00.000+10:00,{q},10,603",
        "flow_m3s",
    ),
    "wsc": (" ID,PARAM,Date,Value,SYM", "08A,1,{iso},{q},B\n08A,2,{iso},1.1,", "flow_m3s"),
    "environment_agency": (
        "measure,dateTime,date,value,completeness,quality,qcode",
        "http://e/0a-rainfall-t-86400-mm-qualified,{iso}T09:00:00,{iso},{p},Complete,Good,",
        "precip_mm",
    ),
    "ehyd": (
        "Messstelle: ;Ort\n gültig seit: ;Höhe:\n01.01.1950 ;1\n01.01.1960 ;2\n01.01.1970 ;3\n"
        "Exportzeitreihe: ;(20,Abfluss,I,Mit,T,1)\nEinheit: ;[m³/s]\nWerte:",
        "{dmy} 00:00:00;  {q}",
        "flow_m3s",
    ),
    "arpae": (
        "Inizio validità (UTC),Fine validità (UTC),Portata media giornaliera (M**3/S)",
        "{iso} 00:00:00+00:00,{iso} 23:59:00+00:00,{q}",
        "flow_m3s",
    ),
    "arpa_rain": ("Data;Precipitazione cumulata giornaliera (KG/M**2)", "{dmy};{p}", "precip_mm"),
    "gkd": ("Datum;Mittelwert;Maximum;Minimum;Prüfstatus", "{iso};{q};20;1;Geprueft", "flow_m3s"),
    "legend": (
        "XA: - Precipitation Amount (mm)\nQ: - Global Radiation (J/cm sq.)\n\ndate,ind,XA,Q",
        "{d}-mar-2020,0,{p},30",
        "precip_mm",
    ),
    "zrxp": (
        "#SANR1|*|CNAMEN|*|CUNITmm|*|\n#TZUTC+1|*|LAYOUT(timestamp,value,status)|*|",
        "{ymd}070000 {p} 200",
        "precip_mm",
    ),
    "month_names": ("Fecha;Lluvia (mm)", "{d} de marzo de 2020;{p}", "precip_mm"),
    "date_parts": ("Jahr;Monat;Tag;Abfluss (m3/s)", "2020;Mrz;{d};{q}", "flow_m3s"),
    "total_precipitation": ("Date;Rain (mm);Precipitation (mm)", "{iso};0;{p}", "precip_mm"),
    "mean_temperature": ("Date;Temp 9am (°C);Mean temp (°C)", "{iso};1;{t}", "temp_c"),
    "water_title": ("Température de l'eau\nDate;Q (m3/s);T (°C)", "{iso};{q};8", "flow_m3s"),
    "water_group": (";River;Water\nDate;Flow (m3/s);Temp (°C)", "{iso};{q};8", "flow_m3s"),
    "water_probe": ("Date;Flow (m3/s);Temp (°C);pH", "{iso};{q};8;7", "flow_m3s"),
    "water_german": ("Datum;Abfluss m3/s;Wassertemperatur °C", "{iso};{q};8", "flow_m3s"),
    "water_level": ("Temperature, water level\nDate;Temp (°C)", "{iso};{t}", "temp_c"),
    "actual_title": ("Actual evaporation\nDate;Rain (mm);Evap (mm)", "{iso};{p};1", "precip_mm"),
    "potential": ("Date;Evap (mm);Potential evap (mm)", "{iso};0;{e}", "pet_mm"),
    "fmi": ("Observation station,Date,Precipitation amount [mm]", "A,{iso},{p}", "precip_mm"),
    "actual_evaporation": (
        "Fecha;Lluvia (mm);Evapotranspiración real (mm)",
        "{iso};{p};1",
        "precip_mm",
    ),
}


@pytest.mark.parametrize("name", TEXT_FILES)
def test_text_files(read_content, get_messages, name):
    header, row, columns = TEXT_FILES[name]
    options = {"flow_unit": "m3/s"} if name == "gkd" else {}
    record = read_content(format_rows(header, row), **options)
    assert_columns(record, columns)
    get_messages(record)


def create_records(**keys):
    """Return one object per day; a list gives one value per day."""
    return [{k: v[i] if isinstance(v, list) else v for k, v in keys.items()} for i in range(3)]


STAMPS = [f"{day}T00:00:00Z" for day in DAYS]
JSON_FILES = {
    "aemet": (
        create_records(fecha=DAYS, indicativo="A", prec=["1,5", "Ip", "12,0"], tmed=TEMP),
        "precip_mm temp_c",
    ),
    "geosphere": (
        {
            "timestamps": STAMPS,
            "features": [
                {
                    "geometry": {"coordinates": [1, 2, 3]},
                    "properties": {"parameters": {"RR": {"unit": "mm", "data": RAIN}}},
                }
            ],
        },
        "precip_mm",
    ),
    "hydapi": (
        {
            "data": [
                {
                    "parameterName": "Vannføring",
                    "unit": "m³/s",
                    "observations": create_records(time=STAMPS, value=FLOW, correction=0),
                }
            ]
        },
        "flow_m3s",
    ),
    "frost": (
        {
            "data": [
                {
                    "referenceTime": stamp,
                    "observations": [
                        {"elementId": "sum(precipitation_amount P1D)", "value": p, "unit": "mm"},
                        {"elementId": "mean(air_temperature P1D)", "value": t, "unit": "degC"},
                    ],
                }
                for stamp, p, t in zip(STAMPS, RAIN, TEMP, strict=True)
            ]
        },
        "precip_mm temp_c",
    ),
    "waterml": (
        {
            "value": {
                "timeSeries": [
                    {
                        "sourceInfo": {"siteName": "Rain Creek"},
                        "variable": {"variableName": name, "unit": {"unitCode": unit}},
                        "values": [{"value": create_records(value=FLOW, dateTime=DAYS)}],
                    }
                    for name, unit in (("Streamflow", "m3/s"), ("Temperature, water", "deg C"))
                ]
            }
        },
        "flow_m3s",
    ),
    "kiwis": (
        [
            {
                "parametertype_name": "Discharge",
                "ts_unitsymbol": "m³/s",
                "columns": "Timestamp,Value",
                "data": list(zip(STAMPS, FLOW, strict=True)),
            }
        ],
        "flow_m3s",
    ),
    "power": (
        {
            "properties": {
                "parameter": {
                    name: {d.replace("-", ""): v for d, v in zip(DAYS, values, strict=True)}
                    for name, values in (("PRECTOTCORR", RAIN), ("T2M", TEMP))
                }
            }
        },
        "precip_mm temp_c",
    ),
    "smhi": (
        {
            "parameter": {"name": "Nederbördsmängd", "unit": "millimeter"},
            "position": [{"from": 1584165600000, "height": 12}],
            "value": create_records(
                **{"from": [1584165601000 + i * 86400000 for i in range(3)]}, ref=DAYS, value=RAIN
            ),
        },
        "precip_mm",
    ),
    "flood_api": (
        {
            "utc_offset_seconds": 0,
            "daily_units": {"river_discharge": "m³/s"},
            "daily": {"time": DAYS, "river_discharge": FLOW},
        },
        "flow_m3s",
    ),
    "geomet_climate": (
        {
            "features": [
                {"id": 1, "properties": properties}
                for properties in create_records(
                    CLIMATE_IDENTIFIER="7", LOCAL_DATE=DAYS, TOTAL_RAIN=0, TOTAL_PRECIPITATION=RAIN
                )
            ]
        },
        "precip_mm",
    ),
    "quantities": (
        {"result": create_records(date=DAYS, rain=[{"value": p, "unit": "mm"} for p in RAIN])},
        "precip_mm",
    ),
}


@pytest.mark.parametrize("name", JSON_FILES)
def test_nested_json(read_content, name):
    content, columns = JSON_FILES[name]
    assert_columns(read_content(json.dumps(content), "data.json"), columns)


def test_sim2_adds_snow_and_separates_cells(read_content, get_read_error):
    header = "LAMBX;LAMBY;DATE;PRENEI_Q;PRELIQ_Q;Q_Q"
    text = format_rows(header, "1;2;{ymd};0.5;{p};4\n1;3;{ymd};0;0;4")
    assert "--station 1_2 " in get_read_error(text)
    assert read_content(text, station="1_2").frame["precip_mm"].tolist() == [2, 0.5, 12.5]


def test_hidroweb_prefers_reviewed_months(read_content):
    names = [f"Vazao{day:02}{suffix}" for suffix in ("", "Status") for day in range(1, 32)]
    rows = [f"1;{level};01/02/2021;{f'{level},5;' * 28};;;{'1;' * 28}0;0;0" for level in (1, 2)]
    header = f"EstacaoCodigo;NivelConsistencia;Data;{';'.join(names)}"
    flow = read_content("\n".join([header, *rows])).flow
    assert (str(flow.index[0].date()), flow.tolist()) == ("2021-02-01", [2.5] * 28)


def test_hydat_day_columns(read_content, get_messages):
    header = ",".join(f"FLOW{day},FLOW_SYMBOL{day}" for day in range(1, 32))
    record = read_content(f"STATION_NUMBER,YEAR,MONTH,NO_DAYS,{header}\nA,2021,1,31{',2,B' * 31}")
    assert record.flow.tolist() == [2] * 31
    assert "and kept: 31" in get_messages(record)


def test_thirty_one_monthly_gauges_are_not_days(read_content):
    header = ",".join(f"Rain{gauge}" for gauge in range(1, 32))
    text = f"Year,Month,{header}\n2021,3{',2' * 31}\n2021,4{',3' * 31}"
    assert_allclose(read_content(text, gauges="all", rain_unit="mm").frame["precip_mm"], [2, 3])


def test_zrxp_blocks(read_content):
    text = "".join(
        f"#SANR1|*|CNAME{code}|*|CUNIT{unit}|*|RINVAL-777|*|TZUTC+1|*|\n"
        '20200101010000 2.5\n20200101020000 -777.0 "no data"\n20200101030000 3\n'
        for code, unit in (("W", "cm"), ("Q", "m3/s"), ("WT", "°C"))
    )
    frame = read_content(text, "data.zrx").frame
    assert (list(frame), frame.index[0].hour) == (["flow_m3s"], 0)
    assert_allclose(frame["flow_m3s"], [2.5, nan, 3])

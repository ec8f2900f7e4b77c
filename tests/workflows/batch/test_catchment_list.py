import pytest
from hypothesis import given
from hypothesis import strategies as st

from seuil import InputError
from seuil.workflows.batch.catchment_list import _register_id, read_catchment_list


def read_list_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "list.csv").write_text(text, encoding)
    return read_catchment_list(tmp_path / "list.csv")


def test_a_french_spreadsheet_reads_as_a_clean_list(tmp_path):
    text = "Mes bassins\n\nID;Nom;Surface (km²);Lat;Fichiers;Flow unit;Notes\n"
    text += "0042;L’Èvre;2 543,2;47,125;p.csv | q.csv;L/s;x\n;;;;;;\nb;;NA;;;;\n"
    first, second = read_list_text(tmp_path, text, "cp1252")
    assert (first.id, first.name, first.error) == ("0042", "L’Èvre", None)
    assert first.paths == (tmp_path / "p.csv", tmp_path / "q.csv")
    assert first.options == {"area_km2": "2543.2", "latitude": "47.125", "flow_unit": "L/s"}
    assert (second.paths, second.options) == ((tmp_path / "b.csv",), {})


def test_ambiguous_area_is_not_guessed(tmp_path):
    assert read_list_text(tmp_path, "id;area\na;1,250\n")[0].options == {"area_km2": "1,250"}


@pytest.mark.parametrize(
    "code", ["..", "../up", "/abs", "a\\b", "C:x", ".seuil-batch", "Index.HTML", "nul", "x" * 300]
)
def test_an_id_that_cannot_name_a_directory_fails_alone(tmp_path, code):
    good, bad = read_list_text(tmp_path, f"id,area\nfine,1\n{code},2\n")
    assert not good.error
    assert "line 3: this id cannot name a directory" in str(bad.error)


def test_repeated_and_empty_ids_fail(tmp_path):
    errors = [
        str(item.error or "")
        for item in read_list_text(tmp_path, "id,area\nLoire,1\nLOIRE,2\n,3\n")
    ]
    assert not errors[0] and "earlier row" in errors[1] and "empty" in errors[2]


@given(st.text("ab./\\ \0\n:~é", max_size=6))
def test_an_accepted_id_is_a_child_of_the_directory(tmp_path_factory, code):
    base = tmp_path_factory.getbasetemp()
    assert _register_id(code, set()) or (base / code).resolve().parent == base


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("river,area\na,1\n", "no column named id"),
        ("id,area\n", "lists 0 catchments"),
        ("id,lat,latitude\na,1,2\n", "more than one column"),
        ("id,area\n" + "a,1\n" * 100_001, "to 100,000"),
    ],
    ids=["no id", "empty", "twice", "too long"],
)
def test_an_invalid_list_is_rejected(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_list_text(tmp_path, text)

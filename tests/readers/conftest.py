import io

import pandas as pd
import pytest
lazy import openpyxl
lazy import xlwt

import seuil
from seuil.records import findings


@pytest.fixture
def write_input(tmp_path, monkeypatch):
    """Write text, bytes, or a workbook given as rows by sheet, and return the file's name."""
    monkeypatch.chdir(tmp_path)

    def write_content(content, name=None, encoding="utf-8"):
        name = name or ("book.xlsx" if isinstance(content, dict) else "data.csv")
        if isinstance(content, dict):
            content = SERIALIZERS[name.rpartition(".")[2]](content)
        (tmp_path / name).write_bytes(
            content.encode(encoding) if isinstance(content, str) else content
        )
        return name

    return write_content


@pytest.fixture
def read_content(write_input):
    """Write content to a file and read it as a record."""
    return lambda content, name=None, **options: seuil.read(write_input(content, name), **options)


@pytest.fixture
def get_read_error(read_content):
    """Return the message of the InputError that reading some content raises."""

    def capture_error(content, name=None, **options):
        with pytest.raises(seuil.InputError) as error:
            read_content(content, name, **options)
        return str(error.value)

    return capture_error


@pytest.fixture
def get_messages():
    """Return the notes and findings of a record, and check that each has a French translation."""

    def join_messages(record):
        messages = [*record.notes, *findings(record)]
        assert all(message.translate("fr") != message.translate("en") for message in messages)
        return "\n".join(map(str, messages))

    return join_messages


def serialize_xlsx(sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def serialize_xls(sheets):
    book, data = xlwt.Workbook(), io.BytesIO()
    date_style = xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row_index, row in enumerate(rows):
            for column_index, cell in enumerate(row):
                sheet.write(row_index, column_index, cell, *[date_style] * hasattr(cell, "year"))
    book.save(data)
    return data.getvalue()


def serialize_ods(sheets):
    data = io.BytesIO()
    with pd.ExcelWriter(data, engine="odf") as writer:
        for name, rows in sheets.items():
            pd.DataFrame(map(dict, map(enumerate, rows))).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
    return data.getvalue()


SERIALIZERS = {"xlsx": serialize_xlsx, "xls": serialize_xls, "ods": serialize_ods}

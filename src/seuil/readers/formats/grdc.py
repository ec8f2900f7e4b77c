"""Daily and monthly station files of the Global Runoff Data Centre."""

import re
from dataclasses import replace

from seuil.readers.parsing.column_names import create_format_quantity
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable
from seuil.records.step import Step


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a GRDC station file and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    title = " ".join(table.title_lines).lower()
    if "grdc station data" not in title and not table.has_columns("YYYY-MM-DD", "hh:mm"):
        return None
    is_monthly = bool(re.search(r"content:\W*mean monthly", title))
    # `Calculated` is GRDC's correction in daily files, and the mean of available days otherwise.
    names = ("Original", "Calculated") if is_monthly else ("Calculated", "Original")
    columns = table.find_columns("Value", *names)
    if not columns:
        return None
    flag_codes = table.find_code_column("Flag", r"^[1-9]\d?$" if is_monthly else "^99$")
    flow = create_format_quantity("flow", "m3/s", flag_codes=flag_codes)
    if len(columns) > 1:
        flow = replace(flow, fallback_column=columns[1])
    layout = create_format_layout(table, "GRDC", {table.names[columns[0]]: flow})
    layout.step = Step.MONTHLY if is_monthly else Step.DAILY if "mean daily" in title else None
    return layout

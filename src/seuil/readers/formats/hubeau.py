"""Hub'Eau's `obs_elab`, in JSON or CSV. One column holds both flows in L/s and water levels."""

import re

import numpy as np

from seuil.common.text import format_cell
from seuil.readers.parsing.column_names import OTHER_KIND, ColumnQuantity, create_format_quantity
from seuil.readers.parsing.numbers import CellArray
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a Hub'Eau table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    if not table.has_columns("resultat_obs_elab"):
        return None
    flag_codes = table.find_code_column("code_qualification", "^12$")
    # Without the quantity column, the values may be water levels, so the user must give the unit.
    flow = ColumnQuantity("flow", suggested_unit="L/s", flag_codes=flag_codes)
    layout = create_format_layout(table, "Hub'Eau", {"resultat_obs_elab": flow}, exclusive=True)
    layout.element_columns = table.find_columns("grandeur_hydro_elab")
    layout.describe_element = _describe_element
    layout.station_columns = table.find_columns("code_station", "code_site")
    if len(layout.station_columns) == 2:
        layout.label_stations = _label_stations
    status, station = table.find_columns("code_statut"), table.find_columns("code_station")
    if status or station:
        layout.status_columns = status + station
        layout.rank_status = lambda *cells: _rank_status(
            cells[0] if status else "", cells[-1] if station else ""
        )
    layout.page_sizes = () if table.separator == "" else (1000, 5000, 10000, 20000)
    return layout


def _describe_element(quantity: str) -> tuple[str, ColumnQuantity]:
    """Return the name and quantity of a `grandeur_hydro_elab` code."""
    for rank, name in enumerate(("QmnJ", "QmJ", "QmnH", "QmM")):
        if quantity.lower() == name.lower():
            return name, create_format_quantity("flow", "L/s", rank)
    return quantity, ColumnQuantity(OTHER_KIND, "L/s" if quantity[:1] in "Qq" else None, "format")


def _label_stations(stations: CellArray, sites: CellArray) -> CellArray:
    """Return the station code of each row; a site repeats its station's rows without the code."""
    codes = np.array([format_cell(cell) for cell in stations], object)
    sites = np.array([format_cell(cell) for cell in sites], object)
    for site in set(sites):
        candidates = set(codes[sites == site]) - {""}
        codes[(sites == site) & (codes == "")] = candidates.pop() if len(candidates) == 1 else site
    return codes


def _rank_status(status: str, station: str) -> float:
    """Rank duplicate rows: validated above raw, then station above site."""
    return (int(status) if re.fullmatch(r"\d\d?", status) else 0) + 0.5 * bool(station)

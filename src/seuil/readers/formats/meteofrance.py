"""Météo-France's climatological files. Their `Q...` columns are quality codes, not flows."""

from seuil.readers.parsing.column_names import create_format_quantity
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable
from seuil.records.step import Step

# In order of preference. Values are in mm and °C with one decimal, not in tenths.
_COLUMN_NAMES = {
    ("rain", "mm"): ("RR", "RR1"),
    ("temp", "C"): ("TM", "TMM", "T", "TNTXM"),
    ("tmin", "C"): ("TN",),
    ("tmax", "C"): ("TX",),
    ("pet", "mm"): ("ETPMON", "ETPGRILLE", "ETP"),
}


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a Météo-France table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    names = [name for group in _COLUMN_NAMES.values() for name in group]
    has_keys = table.find_columns("NUM_POSTE", "AAAAMMJJ") or table.has_columns("POSTE", "DATE")
    if not (has_keys and table.find_columns(*names)):
        return None
    quantities = {}
    for (kind, unit), group in _COLUMN_NAMES.items():
        for rank, name in enumerate(group):
            quantities[name] = create_format_quantity(
                kind, unit, rank, table.find_code_column(f"Q{name}", "^2$")
            )
    layout = create_format_layout(
        table, "Météo-France", quantities, infer_others=not table.has_columns("NUM_POSTE")
    )
    layout.station_columns = table.find_columns("NUM_POSTE", "POSTE", "NOM_USUEL")[:2]
    layout.step = Step.DAILY if table.has_columns("AAAAMMJJ") else None
    return layout

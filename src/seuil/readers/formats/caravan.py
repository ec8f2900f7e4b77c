"""The Caravan data set, in CSV or NetCDF. Its flows are in mm per day."""

from seuil.readers.parsing.column_names import create_format_quantity
from seuil.readers.tables.layout import TableLayout, create_format_layout
from seuil.readers.tables.source_table import SourceTable


def detect_layout(table: SourceTable) -> TableLayout | None:
    """Recognise a Caravan table and describe its columns.

    Parameters
    ----------
    table : SourceTable
        Table in any format.

    Returns
    -------
    TableLayout or None
        None if the table is in another format.
    """
    if not table.has_columns("total_precipitation_sum"):
        return None
    quantities = {
        "total_precipitation_sum": create_format_quantity("rain", "mm"),
        "temperature_2m_mean": create_format_quantity("temp", "C"),
        "temperature_2m_min": create_format_quantity("tmin", "C"),
        "temperature_2m_max": create_format_quantity("tmax", "C"),
        # The potential evaporation of ERA5-Land is strongly overestimated in many regions.
        "potential_evaporation_sum_FAO_PENMAN_MONTEITH": create_format_quantity("pet", "mm"),
        "potential_evaporation_sum": create_format_quantity("pet", "mm", 1),
        "potential_evaporation_sum_ERA5_LAND": create_format_quantity("pet", "mm", 2),
        "streamflow": create_format_quantity("flow", "mm/day"),
    }
    # Earth Engine exports ERA5-Land under the same names, in metres and kelvins.
    if not table.has_columns("streamflow") and not table.has_columns("temperature_2m_mean"):
        return None
    return create_format_layout(table, "Caravan", quantities)

"""Readers that convert files and DataFrames to a `Record`.

`read` takes each source through these stages:

1. `tables`: bytes to rows of cells, then to tables of named columns.
2. `formats`, `parsing`: the variable, unit, dates and station of each column.
3. `assembly`: column selection, conversion to regular series, and merging into one record.
"""

lazy from seuil.readers.forecasts import read_forecasts
lazy from seuil.readers.reader import read
lazy from seuil.readers.tables.text_table import read_table

__all__ = ["read", "read_forecasts", "read_table"]

"""Assembly of a record: tables to columns, columns to series, and series to one table."""

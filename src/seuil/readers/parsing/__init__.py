"""Parsers of cell text: column names, titles, numbers, dates and times."""

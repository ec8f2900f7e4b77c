"""File formats of agencies and data sets, recognised by content. See `registry`."""

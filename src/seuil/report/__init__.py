"""Offline HTML reports, SVG drawings and terminal text. This layer cannot run a model."""

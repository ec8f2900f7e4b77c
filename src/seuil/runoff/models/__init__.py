"""Rainfall-runoff models: their common interface, their registry and each kind."""

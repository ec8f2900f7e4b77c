"""Catchment records: the `Record` type, time steps, units and quality checks."""

lazy from seuil.records.quality.checks import findings
lazy from seuil.records.quality_finding import QualityFinding
lazy from seuil.records.record import Record
lazy from seuil.records.step import Step

__all__ = ["QualityFinding", "Record", "Step", "findings"]

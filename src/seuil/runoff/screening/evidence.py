"""The evidence that a calibrated model adds to the screening of a record."""

from dataclasses import replace

import pandas as pd

from seuil.common.arrays import FloatArray
from seuil.records.quality.outliers import ReferenceStatistics
from seuil.records.quality.screening import ModelEvidence, screen_record
from seuil.records.record import Record
from seuil.runoff.screening.catchment_match import check_convertible_flow
from seuil.runoff.screening.rain_sources import merge_rain_sources
from seuil.runoff.simulation.calibrated_model import CalibratedModel


def build_model_evidence(model: CalibratedModel, record: Record) -> ModelEvidence:
    """Collect the training statistics, the known error codes and the simulator of a model.

    Parameters
    ----------
    model : CalibratedModel
    record : Record
        Supplies the catchment area if a model in mm has none, and the statistics of the flow if
        the model has few training flows.

    Returns
    -------
    ModelEvidence
    """

    def simulate_flow(frame: pd.DataFrame) -> FloatArray:
        return model.simulate_flow(model.climatology.build_forcing(frame))[0][:, 0]

    rain, flow = model.history.forcing["precip_mm"], model.training_depth * model.step.days
    reference = ReferenceStatistics.fit(rain, flow)
    if model.regional_errors:  # A few gaugings do not show the usual range of the flows.
        flow = model.get_observed_depth(record) * model.step.days
        reference = ReferenceStatistics.fit(record.get_values("rain"), flow)._replace(
            heavy_rain=reference.heavy_rain, extreme_rain=reference.extreme_rain
        )
    area_km2 = (model.area_km2 or record.area_km2) if model.unit == "mm" else model.scale_km2
    return ModelEvidence(reference, area_km2, model.screened, simulate_flow)


def merge_model_rain(model: CalibratedModel, record: Record, is_causal: bool) -> Record:
    """Apply the model's weights and time shifts, if it has some, to the sources of a record.

    Parameters
    ----------
    model : CalibratedModel
    record : Record
    is_causal : bool
        Whether each value is judged only on the steps up to its own.
    """
    if model.rain_merger is None or record.rain_sources is None:
        return record
    evidence = build_model_evidence(model, record)
    return merge_rain_sources(model.rain_merger, record, evidence, is_causal)


def screen_with_model(model: CalibratedModel, record: Record) -> Record:
    """Check that a model can use a record, and replace its suspect values with NaN.

    Parameters
    ----------
    model : CalibratedModel
    record : Record

    Returns
    -------
    Record
        The record, with the replaced values in `screened`.
    """
    model.check_record(record)
    check_convertible_flow(model, record)
    record = merge_model_rain(model, record, is_causal=False)
    return screen_record(record, build_model_evidence(model, record))


def screen_weather(model: CalibratedModel, record: Record) -> Record:
    """Screen the weather of a record without reading its flow.

    Parameters
    ----------
    model : CalibratedModel
    record : Record

    Returns
    -------
    Record
        The screened record, without flow.
    """
    model.check_record(record)
    weather = record.frame.drop(columns=["flow_mm", "flow_m3s"], errors="ignore")
    return screen_with_model(model, replace(record, frame=weather))

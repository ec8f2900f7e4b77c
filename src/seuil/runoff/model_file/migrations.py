"""Conversions of the content of a model file from each format version to the next."""

import hashlib
from typing import Any

from seuil.common.json_files import serialize_json

FORMAT_NAME = "seuil river model"


def migrate_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Convert version 1 to version 2, in which every key of version 1 keeps its meaning.

    A forecast state holds the hash of its model's file. That hash becomes `model_id`, so that the
    state still resumes after the model is saved as version 2.

    Parameters
    ----------
    content : dict
        Content of a version 1 file, without the keys `format` and `version`.

    Returns
    -------
    dict
        Content of a version 2 file.
    """
    text = serialize_json(FORMAT_NAME, 1, content)
    return content | {"model_id": hashlib.sha256(text.encode()).hexdigest()}


MIGRATIONS = frozendict({1: migrate_version_1})
"""The conversion from each earlier version to the next."""

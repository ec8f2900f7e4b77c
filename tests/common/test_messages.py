import re
from pathlib import Path
from string import Formatter

import pytest

import seuil
from seuil.common.locale_formats import format_number
from seuil.common.messages import (
    LANGUAGES,
    LOCALE_DIRECTORY,
    Message,
    create_count_message,
    load_catalog,
)

SOURCE_DIRECTORY = Path(seuil.__file__).parent
DOMAINS = sorted({path.stem for path in LOCALE_DIRECTORY.glob("*/*.po")})


def list_placeholders(entry):
    templates = entry.string if entry.pluralizable else [entry.string]
    assert all(templates), entry.id
    return {field for text in templates for _, field, _, _ in Formatter().parse(text) if field}


@pytest.mark.parametrize("domain", DOMAINS)
def test_languages_have_the_same_keys_and_placeholders(domain):
    english, french = (
        {entry.id: list_placeholders(entry) for entry in load_catalog(domain, lang) if entry.id}
        for lang in LANGUAGES
    )
    assert english == french


def test_every_literal_key_in_the_source_is_in_a_catalogue():
    pattern = r'(?:Message|translate_message|add_note|add_warning)\(\s*"(\w+)\.(\w+)"'
    texts = [path.read_text("utf-8") for path in SOURCE_DIRECTORY.rglob("*.py")]
    keys = {key for text in texts for key in re.findall(pattern, text)}
    assert keys
    assert not {(domain, name) for domain, name in keys if name not in load_catalog(domain, "en")}


def test_french_numbers():
    assert format_number(12345.678, ",.1f", "fr") == "12\u202f345,7"
    assert "1,25 fois" in Message("model.more_runoff_than_rain", {"ratio": 1.25}).translate("fr")


def test_plural_forms_follow_the_language():
    texts = [
        create_count_message(n, "day").translate(lang) for lang in LANGUAGES for n in (0, 1, 2)
    ]
    assert texts == ["0 days", "1 day", "2 days", "0 jour", "1 jour", "2 jours"]

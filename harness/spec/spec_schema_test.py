"""Validates the built-in specs against specs/spec.schema.json."""

import json
from pathlib import Path

import jsonschema
import pytest

SPECS_DIRECTORY = Path(__file__).parents[2] / "specs"
SCHEMA = json.loads((SPECS_DIRECTORY / "spec.schema.json").read_text())
VALIDATOR = jsonschema.validators.validator_for(SCHEMA)(SCHEMA)


def test_built_in_specs_conform_to_schema():
    paths = sorted(SPECS_DIRECTORY.glob("*/*.json"))
    assert len(paths) > 200
    errors = {
        path.name: list(VALIDATOR.iter_errors(json.loads(path.read_text()))) for path in paths
    }
    assert {name: found for name, found in errors.items() if found} == {}


def test_schema_rejects_unknown_dtype():
    with pytest.raises(jsonschema.ValidationError, match="f33"):
        VALIDATOR.validate({"op": "Relu", "types": {"T": ["f33"]}})

"""`--json-schema`. jsonschema is slow to import, so only a run that has a schema does."""

import json
from typing import Any

from ..machine.terms import MINUTE
from ..problem import invalid
from .task import decoded, read_file

SIZE_LIMIT = 100_000  # characters; the receipt's header holds it


def load_schema(given: str) -> str:
    """As compact JSON, so that agy and we judge by the same schema even if the run edits its file."""
    from jsonschema import SchemaError

    inline = given.lstrip().startswith(("{", "["))
    try:
        schema = json.loads(given if inline else decoded(read_file(given, MINUTE), given))
        if not isinstance(schema, dict):
            raise ValueError("it is not an object")
        _validator(schema).check_schema(schema)
    except SchemaError as error:
        raise invalid(f"--json-schema is not a valid schema: {error.message[:200]}.") from error
    except (ValueError, RecursionError, TypeError, AttributeError) as error:
        raise invalid(f"--json-schema is not a JSON schema: {error}.") from error
    if schema.get("type") != "object":
        advice = 'Give the schema "type": "object", with the value that you want as one of its properties.'
        raise invalid('The root of --json-schema must have "type": "object", or agy rejects it.', advice)
    if len(compact := json.dumps(schema, separators=(",", ":"))) > SIZE_LIMIT:
        raise invalid(f"--json-schema is longer than the limit of {SIZE_LIMIT:,} characters.")
    return compact


def mismatch(schema: str, structured: str) -> str:
    """Why the structured output is not acceptable. Empty if it is."""
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    if not structured:
        return "agy returned none"
    rules = json.loads(schema)
    try:
        value = json.loads(structured, parse_constant=_refuse)
        # The empty registry keeps a `$ref` from being fetched.
        error = best_match(_validator(rules)(rules, registry=Registry()).iter_errors(value))
    except (Unresolvable, ValueError, RecursionError) as problem:
        return f"it cannot be checked: {problem}"[:300]
    return f"at {error.json_path[:100]}, {error.message[:200]}" if error else ""


def _validator(schema: dict[str, Any]) -> Any:
    from jsonschema.validators import validator_for

    return validator_for(schema)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")

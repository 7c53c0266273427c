"""The reference of settings, from their models. The comment above a field describes it."""

from collections.abc import Iterator

from pydantic import BaseModel

from manual.reference.markdown import as_json, limits, sentences, table
from manual.reference.source import descriptions
from ringi.core.issuers import Issuer
from ringi.core.settings import Price, Service
from ringi.core.stack_settings import Settings

MODELS: dict[str, type[BaseModel]] = {
    "Settings of a deployment": Settings,
    "An entry of `issuers`": Issuer,
    "An entry of `services`": Service,
    "An entry of `prices`": Price,
}


def paragraphs() -> Iterator[str]:
    yield "# Settings reference"
    yield (
        "Give a setting to the [construct](../construct.md) or the [sandbox](../testing.md) as a "
        "keyword argument, or to the example app [as CDK context](../deploy.md#settings)."
    )
    for title, model in MODELS.items():
        schema = model.model_json_schema()
        yield from (f"## {title}", schema.get("description", ""))
        rows = []
        for name, meaning in sorted(descriptions(model).items()):
            field = schema["properties"][name]
            default = field.get("default")
            shown = "None" if default in (None, [], {}) else as_json(default)
            shown = shown if "default" in field else "Required"
            rows.append([f"`{name}`", shown, sentences(meaning, limits(field))])
        yield table(["Name", "Default", "Meaning"], rows)

"""One effect, as an operator settles, corrects or upholds it."""

from collections.abc import Callable

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.errors import DefinitionError, Refused
from ringi.definitions.tools.schema import flat_schema
from ringi.entrypoints.api.effects import Correction, Resolution, Upholding, effect_view
from ringi.entrypoints.console import forms
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.undo_offers import undo_offers
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.ledger.entry import Entry
from ringi.operations import corrections, effects
from ringi.operations.stated_results import known_values
from ringi.wire.values import JsonObject

router = Router()


def _known(visit: Visit, entry: Entry) -> JsonObject:
    tool = visit.deployment.catalog.tool(entry.tool)
    return known_values(tool, entry) if tool else {}


def _filled_in(visit: Visit, entry: Entry) -> JsonObject:
    """What the form starts with: the stored result, or else what was sent."""
    is_correction = visit.form.get("action") != "settle" and isinstance(entry.result, dict)
    return entry.result if is_correction else _known(visit, entry)


def _result_fields(visit: Visit, entry: Entry) -> list[forms.Field] | None:
    """None where no form can be made, and the result is typed as JSON."""
    if not (tool := visit.deployment.catalog.tool(entry.tool)):
        return None
    try:
        schema = flat_schema(tool.output, entry.tool)
    except DefinitionError:
        return None
    return forms.fields_of(schema, _filled_in(visit, entry)) or None


def _show(visit: Visit, effect_id: str, refusal: Refused | None = None) -> Html:
    entry = effects.get_effect(*visit.asking, effect_id)
    differences = []
    if refusal and refusal.code == "result_differs":
        changes = forms.changes(known := _known(visit, entry), _stated(visit, entry)["result"])
        differences = [each for each in changes if each.name in known and each.changed]
    return page(
        visit,
        "effect.html",
        refusal,
        effect=effect_view(entry),
        words=visit.deployment.catalog.tool(entry.tool),
        fields=_result_fields(visit, entry),
        differences=differences,
        correctable=entry.settled and not entry.is_erased,
        is_final=entry.settled and bool(corrections.why_final(visit.deployment, entry)),
        undos=undo_offers(*visit.asking, [str(entry.effect)]),
    )


@router.get("/operations/effects/<effect_id>")
def show(effect_id: str) -> Html:
    return _show(visit_of(router), effect_id)


@router.post("/operations/effects/<effect_id>")
def change(effect_id: str) -> Html:
    visit = visit_of(router)
    entry = effects.get_effect(*visit.asking, effect_id)
    try:
        _ACTIONS.get(visit.form.get("action", ""), _settle)(visit, entry)
    except Refused as refusal:
        return _show(visit, effect_id, refusal)
    return redirect(visit.url(f"/operations/effects/{entry.effect.id}"))


def _stated(visit: Visit, entry: Entry) -> JsonObject:
    form, result = visit.form, None
    happened = {"yes": True, "no": False}.get(form.get("happened", ""))
    # A second operator's form holds the first one's result, as JSON.
    fields = None if "result" in form else _result_fields(visit, entry)
    if happened and fields is not None:
        result = forms.read_form(fields, form, _filled_in(visit, entry))
    elif happened:
        result = forms.json_from(form.get("result", ""), "result")
    confirmed = "confirm_difference" in form
    return form | {"happened": happened, "result": result, "confirm_difference": confirmed}


def _settle(visit: Visit, entry: Entry) -> None:
    resolution = parsed(Resolution, _stated(visit, entry))
    stored = effects.resolve(*visit.asking, entry.effect.id, **dict(resolution))
    # The API takes an answer that agrees with the earlier one as a repeat, and stores nothing.
    if (stored.settled_by_user, stored.settled_reason) != (visit.asking[1].user, resolution.reason):
        raise effects.settled_first(stored)


def _correct(visit: Visit, entry: Entry) -> None:
    correction = parsed(Correction, _stated(visit, entry))
    corrections.correct(*visit.asking, entry.effect.id, **dict(correction))


def _uphold(visit: Visit, entry: Entry) -> None:
    corrections.uphold(*visit.asking, entry.effect.id, parsed(Upholding, visit.form).reason)


_ACTIONS: dict[str, Callable[[Visit, Entry], None]] = {"correct": _correct, "uphold": _uphold}

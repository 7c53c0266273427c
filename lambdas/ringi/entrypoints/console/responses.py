"""Turn a template into a response."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import jinja2
from aws_lambda_powertools.event_handler import Response
from markupsafe import Markup

from ringi.core.errors import Refused
from ringi.core.identity import is_operator, is_policy_admin
from ringi.entrypoints.console import text
from ringi.entrypoints.console.sessions import csrf_token
from ringi.entrypoints.console.visits import Visit
from ringi.entrypoints.console.words import Words
from ringi.gate.approvals.reasons import names_of
from ringi.gate.ledger.keys import EffectKey

Html = Response[str]
STATIC = Path(__file__).with_name("static")


def _finalize(value: Any) -> Any:
    """Every text that reaches a page passes through here, unless a filter has made it HTML."""
    if value is None:
        return ""
    return (
        text.spelled(value) if isinstance(value, str) and not isinstance(value, Markup) else value
    )


def _effect_id(key: str) -> str:
    effect = EffectKey.parse(key)
    return effect.id if effect else ""


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "markdown": text.markdown,
        "exact": text.exact,
        "source_names": names_of,
        "effect_id": _effect_id,
        "json": functools.partial(json.dumps, ensure_ascii=False),
        "number": "{:,.0f}".format,
        "dollars": "${:,.4f}".format,
    }
    content = b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))
    environment.globals["static_version"] = hashlib.sha256(content).hexdigest()[:12]
    return environment


def page(visit: Visit, template: str, refusal: Refused | None = None, **values: Any) -> Html:
    """With a refusal, the page says what went wrong, and has that status."""
    caller, catalog = visit.signed_in, visit.deployment.catalog
    has_toolboxes = caller and any(
        catalog.can_call(each, caller) for each in catalog.agents.values()
    )
    html = (
        _templates()
        .get_template(template)
        .render(
            visit=visit,
            url=visit.url,
            t=Words(visit.language, visit.zone, visit.deployment.now()),
            me=caller,
            operator=bool(caller and is_operator(caller)),
            policy_admin=bool(caller and is_policy_admin(caller)),
            has_toolboxes=has_toolboxes,
            csrf=csrf_token(visit),
            refusal=refusal,
            **values,
        )
    )
    return Response(refusal.status if refusal else 200, "text/html; charset=utf-8", html)


def redirect(address: str) -> Html:
    return Response(303, "text/plain", "", headers={"Location": address})

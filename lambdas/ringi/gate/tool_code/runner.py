"""Run a developer's code to completion, and classify what it returns or raises."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from ringi.core.directory import could_be_a_user
from ringi.core.errors import ToolError
from ringi.core.event_loop import resolved
from ringi.core.leftovers import GRACE_SECONDS, Work, tracking
from ringi.core.telemetry import logger
from ringi.core.values import is_plain_json
from ringi.definitions.stages import MAX_PEOPLE, MAX_STAGES
from ringi.definitions.tools.arguments import Arguments, canonical_of, plain
from ringi.definitions.tools.tool import MAX_VERSION_LENGTH, AnyTool, Call, Checked
from ringi.gate.tool_code.causes import why_in_doubt
from ringi.gate.tool_code.failures import TIMED_OUT, Failure, failure_of
from ringi.gate.tool_code.outputs import output_of
from ringi.gate.tool_code.traffic import Traffic
from ringi.gate.tool_code.watch import watching
from ringi.wire.codes import call_error
from ringi.wire.values import Json, JsonObject

T = TypeVar("T")

MAX_PREVIEW_BYTES = 24 * 1024
MAX_FACTS_BYTES = 4 * 1024
# A tool's Lambda timeout exceeds the tool's own by this much, to leave time for loading the call
# and storing its outcome.
BOOKKEEPING_SECONDS = 2


@dataclass(frozen=True)
class Returned:
    # Plain JSON, a write's `Accepted`, or why what was returned cannot be kept.
    value: Json | Failure
    # What the model and an operator should know beside the value.
    note: str | None = None


def _to_its_end(code: Callable[[], T], work: Work, seconds: Callable[[], float]) -> T | Exception:
    with tracking(work):
        try:
            outcome: T | Exception = resolved(code())
        except Exception as error:
            outcome = error
        work.wind_up(failed=isinstance(outcome, Exception), seconds=seconds())
    if work.was_stopped:
        logger.warning("A tool left a task, a thread or a process running, and it was stopped")
    return work.refusal or outcome


def guarded(code: Callable[[], T], who: str = "A check") -> T | Failure:
    """Run code that changes nothing, such as a check. An error calls it `who`."""
    outcome = _to_its_end(code, Work(changes_nothing=who), lambda: GRACE_SECONDS)
    return failure_of(outcome) if isinstance(outcome, Exception) else outcome


def run_tool(
    tool: AnyTool, args: Arguments, call: Call, seconds_left: Callable[[], float]
) -> Returned | Failure:
    """Run the tool's own function. `seconds_left` is how long its process may still live."""
    traffic = Traffic(may_resend=bool(tool.effect and tool.effect.key_remembered_for))
    # A function that was defined through exec() has no module.
    package = (tool.function.__module__ or "").partition(".")[0]
    work = Work(package=package, changes_nothing="A read_only tool" if tool.read_only else "")
    with nullcontext() if tool.read_only else watching(traffic):
        outcome = _to_its_end(
            lambda: Returned(output_of(tool, lambda: tool.start(args.parsed, call))),
            work,
            lambda: seconds_left() - BOOKKEEPING_SECONDS,
        )
    if tool.read_only or tool.judges_its_requests:
        return failure_of(outcome) if isinstance(outcome, Exception) else outcome
    if isinstance(outcome, Exception):
        return _judged_error(outcome, traffic, work)
    return _judged_return(outcome, traffic, work) if tool.effect else outcome


def _judged_error(error: Exception, traffic: Traffic, work: Work) -> Failure:
    """A ToolError claims that nothing happened. Believe it unless what the tool did casts doubt."""
    failure = failure_of(error)
    if not failure.certain:
        return failure
    if doubt := why_in_doubt(error, traffic):
        return replace(
            failure, certain=False, doubt=doubt, boundary="downstream_api", unhealthy=True
        )
    if work.was_left:
        return replace(
            failure, certain=False, doubt="It failed with some of its work still running."
        )
    if getattr(error, "certain", False):
        return failure
    if earlier := traffic.changing("succeeded"):
        doubt = f"It failed after its {earlier[-1].name} request had succeeded."
    elif work.ran_a_process:
        doubt = "It failed after running another program, whose requests Ringi cannot see."
    return replace(failure, certain=not doubt, doubt=doubt)


def _judged_return(returned: Returned, traffic: Traffic, work: Work) -> Returned | Failure:
    """A return claims that the write happened. Believe it unless what the tool did casts doubt."""
    succeeded = traffic.changing("succeeded")
    was_cut = traffic.changing("unanswered") or (work.own_was_stopped and not succeeded)
    if work.timed_out or (work.was_stopped and was_cut):
        return replace(TIMED_OUT, doubt="It returned, but work that it had started did not finish.")
    unsuccessful = traffic.changing("not_sent", "unanswered", "server_error", "refused")
    # Overlook failed requests if another succeeded, or if one found the change already made. The
    # exception is a result of False, as from `return response.ok`. With only failed requests, no
    # value is believed: it may come from `except Exception: return "error"`.
    if returned.value is not False and (succeeded or any(r.found_it_done for r in unsuccessful)):
        unsuccessful = []
    if unsuccessful:
        return Failure(
            code="tool_failed",
            message="The tool returned, but its request did not succeed.",
            boundary="downstream_api",
            doubt=f"It returned, but its {unsuccessful[-1].name} request did not succeed.",
        )
    if work.was_stopped:
        return replace(returned, note="The tool left some work running, which was stopped.")
    return returned


def run_check(
    tool: AnyTool,
    args: Arguments,
    call: Call,
    stand_in_version: Callable[[], str | None] = lambda: None,
) -> Checked | Failure:
    """On success, the preview and the facts are plain JSON, and any version is a text."""

    def check() -> Checked:
        found = resolved(tool.check(args.parsed, call)) if tool.check else None
        if found is not None and not isinstance(found, Checked):
            raise TypeError("A check returns Checked or None, and refuses by raising ToolError")
        found = found or Checked()
        preview = plain(dict(found.preview))
        if len(to_json(preview)) > MAX_PREVIEW_BYTES or not is_plain_json(preview):
            raise ToolError(
                call_error("preview_too_large"), "The preview is too large for a person to review."
            )
        people, facts = _named_people(found.people), declared_facts(tool, found.facts)
        if not (tool.effect and tool.effect.repeatable):
            return Checked(preview=preview, people=people, facts=facts)
        version = stand_in_version() if found.version is None else found.version
        if version is None or not 0 < len(str(version)) <= MAX_VERSION_LENGTH:
            raise ToolError(
                call_error("invalid_version"), "The tool's check gave no usable version."
            )
        return Checked(preview=preview, people=people, facts=facts, version=str(version))

    return guarded(check)


def facts_of(checked: Checked) -> JsonObject:
    """For what `run_check` returned."""
    return dict(checked.facts or {})


def declared_facts(tool: AnyTool, facts: object) -> JsonObject:
    if not tool.facts:
        if facts is None:
            return {}
        raise _invalid_facts(f"{tool.name} declares none. Give it @tool(facts=…), with a model")
    try:
        given = dict(facts) if isinstance(facts, Mapping) else facts
        model: BaseModel = tool.facts.model_validate(given, extra="forbid", by_name=True)
    except ValidationError as error:
        # Name the fields and not their values, since the model and the user will read this.
        names = ", ".join(sorted({str(e["loc"][0]) for e in error.errors() if e["loc"]}))
        raise _invalid_facts(f"{names or 'they'} must fit {tool.facts.__name__}") from None
    held: JsonObject = canonical_of(model)
    if len(to_json(held)) > MAX_FACTS_BYTES or not is_plain_json(held):
        raise _invalid_facts(f"they must be plain JSON of at most {MAX_FACTS_BYTES // 1024} KB")
    return held


def _invalid_facts(why: str) -> ToolError:
    return ToolError(call_error("invalid_facts"), f"The tool's check gave the wrong facts: {why}.")


def _named_people(people: object) -> dict[str, list[str]]:
    """None stands for a vacant post, as `managers.get(user)` gives it, and is dropped."""
    if not isinstance(people, Mapping) or len(people) > MAX_STAGES * 10:
        raise _invalid_people("a dict of lists, by the name of a stage")
    named = {}
    for stage, value in people.items():
        # A type checker accepts a text as a sequence of texts, so it would not report this.
        names = [value] if isinstance(value, str) else value
        if not (
            isinstance(stage, str) and isinstance(names, list | tuple | set | frozenset | None)
        ):
            raise _invalid_people("a dict of lists, by the name of a stage")
        given = {name.strip() for name in names or () if isinstance(name, str)}
        if any(not isinstance(name, str | None) for name in names or ()):
            raise _invalid_people("user names, as texts")
        if len(given) > MAX_PEOPLE:
            raise _invalid_people(f"at most {MAX_PEOPLE} names for a stage")
        named[stage] = sorted(filter(could_be_a_user, given))
    return named


def _invalid_people(wanted: str) -> ToolError:
    message = f"The tool's check named its approvers wrongly: people takes {wanted}."
    return ToolError(call_error("invalid_people"), message)

"""All that a program can depend on. `python -m tests.release.surface` prints it."""

import ast
import inspect
import re
from pathlib import Path
from typing import get_args

import typer.main
from pydantic import BaseModel

import ringi
import ringi.client
import ringi.testing
import ringi_cdk
from manual.reference.python import INTERNAL
from ringi.core import telemetry
from ringi.core.issuers import Issuer
from ringi.core.settings import Price
from ringi.definitions.external.external_tool import Declared
from ringi.entrypoints.api.app import app
from ringi.entrypoints.api.openapi import document_of
from ringi.loop.requests.execution_input import DirectRequest
from ringi.operations.notifications import messages
from ringi.testing.trials import Verdict
from ringi.wire.codes import PROBLEM_CODES, CallError, RunReason
from ringi.wire.events import MODES
from ringi_cdk.settings import Settings
from ringi_cli import main
from ringi_cli.evals.cases import Case, Decision, ExpectedCall
from ringi_examples.sre.settings import Settings as SreSettings

MODULES = (ringi, ringi.client, ringi.testing)
ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra" / "ringi_cdk"
# Users catch these and never make them, so it is their attributes that are public.
CAUGHT = (ringi.client.ApiError("", 400, ""), ringi.testing.Refused("", ""))


def _parameters(thing):
    """With a `*` before those that must be named, since the others' order is public too."""
    if isinstance(thing, type) and issubclass(thing, BaseModel):
        return ", ".join(
            ["*", *(name for name, field in thing.model_fields.items() if not field.exclude)]
        )
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception with no constructor of its own
        return ""
    names = []
    for each in parameters:
        if each.kind is each.KEYWORD_ONLY and "*" not in names:
            names.append("*")
        # `tool` takes `*bare` only to explain a forgotten pair of brackets.
        if each.name != "self" and each.kind is not each.VAR_POSITIONAL:
            names.append(f"**{each.name}" if each.kind is each.VAR_KEYWORD else each.name)
    return ", ".join(names)


def _members(kind):
    for name, member in vars(kind).items():
        if name.startswith("_") or name in INTERNAL or name in inspect.get_annotations(kind):
            continue
        if inspect.isfunction(member):
            yield f"{kind.__name__}.{name}({_parameters(member)})"
        elif isinstance(member, property):
            yield f"{kind.__name__}.{name}"


def python():
    caught = {type(error): error for error in CAUGHT}
    for module in MODULES:
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            if thing in caught:
                held = (
                    each for each in ("status", "code", "detail") if hasattr(caught[thing], each)
                )
                yield f"{path}: {' '.join(held)}"
            else:
                yield f"{path}({_parameters(thing)})"
            if isinstance(thing, type):
                yield from _members(thing)
    yield f"outside tool({', '.join(Declared.__annotations__)})"
    yield f"values Trial.verdict: {' '.join(get_args(Verdict))}"


def construct():
    """Read as text, since importing it starts Node."""
    yield from (f"ringi_cdk.{name}" for name in ringi_cdk.__all__)
    for node in ast.walk(ast.parse((INFRA / "construct.py").read_text())):
        if isinstance(node, ast.FunctionDef) and not re.match("_[a-z]", node.name):
            names = [each.arg for each in node.args.args[1:]]
            names += ["*", *(a.arg for a in node.args.kwonlyargs)] if node.args.kwonlyargs else []
            called = "" if node.decorator_list else f"({', '.join(names)})"
            yield f"ringi_cdk.Ringi.{node.name}{called}"
    for file in INFRA.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            match node:
                case ast.Call(ast.Name("CfnOutput"), [_, ast.Constant(name), *_]):
                    yield f"output {name}"
                case ast.Call(ast.Name("_output"), _, keywords):
                    yield from (f"output {each.arg}" for each in keywords)


def settings():
    yield from (f"setting {name}" for name in Settings.model_fields)
    yield from (f"setting sre.{name}" for name in SreSettings.model_fields)
    for name, model in (
        ("issuer", Issuer),
        ("price", Price),
        ("execution input", DirectRequest),
        ("eval case", Case),
        ("eval call", ExpectedCall),
        ("eval decision", Decision),
    ):
        yield f"{name}({', '.join(model.model_fields)})"
    files = (file for file in (ROOT / "cli").rglob("*.py") if file.parent.name != "emulator")
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    yield from (f"variable {name}" for name in set(re.findall(r'"(RINGI_[A-Z_]+)"', source)))


def signals():
    yield from (f"run event {mode} {kind}" for kind, mode in MODES.items())
    yield from (f"notification {messages.SOURCE} {kind}" for kind in set(messages.TYPES.values()))
    # The others only feed the dashboard.
    told = (ROOT / "docs" / "operations.md").read_text(encoding="utf-8")
    metrics = (name for name in get_args(telemetry.Metric) if f"`{name}`" in told)
    yield from (f"metric {telemetry.NAMESPACE} {name}" for name in metrics)


def codes():
    yield from (f"call error {code}" for code in get_args(CallError))
    yield from (f"run reason {reason}" for reason in get_args(RunReason))
    for status, listed in PROBLEM_CODES.items():
        yield from (f"problem {code} {status}" for code in get_args(listed))


def routes():
    document = document_of(app)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            names = sorted(p["name"] for p in operation.get("parameters", ()) if p["in"] != "path")
            yield f"{method.upper()} {path} {' '.join(names)}".strip()
    for name, schema in document["components"]["schemas"].items():
        fields = schema.get("properties", {})
        yield f"body {name}: {' '.join(sorted(fields))}"
        for field, kind in fields.items():
            if values := [v for each in kind.get("anyOf", [kind]) for v in each.get("enum", ())]:
                yield f"values {name}.{field}: {' '.join(values)}"


def commands(command, line):
    children = getattr(command, "commands", {})
    for name, child in children.items():
        yield from commands(child, f"{line} {name}")
    if command.params or not children:
        yield " ".join([line, *(option for each in command.params for option in each.opts)])


def surface():
    cli = commands(typer.main.get_command(main.app), "ringi")
    return sorted([*python(), *construct(), *settings(), *signals(), *codes(), *routes(), *cli])


if __name__ == "__main__":
    print(*surface(), sep="\n")

"""The code and the layer that Lambda gets."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ringi import DefinitionError
from ringi_cdk.imports import check_imports
from ringi_cli.local import aws
from tests.deploy.node_tools import ROOT

LAMBDA_UNZIPPED_BYTES = 250 * 2**20
LAMBDA_MARKERS = {
    "python_version": "3.14",
    "python_full_version": "3.14.0",
    "sys_platform": "linux",
    "platform_machine": "aarch64",
}
LOAD = """
import json, os, pkgutil, sys
for handler, variables in json.load(sys.stdin):
    os.environ.update(variables)
    assert callable(pkgutil.resolve_name(":".join(handler.rsplit(".", 1)))), handler
    if "RINGI_OPTIONS" in variables:
        from ringi.handlers.deployment import current
        current.cache_clear()
        assert current().catalog.agents
"""


@pytest.fixture(scope="module")
def bundle(cdk):
    from ringi_cdk import bundle

    return bundle


@pytest.fixture(scope="module")
def layer(bundle, tmp_path_factory):
    """Built under a strict umask, as on a hardened machine."""
    folder, umask = tmp_path_factory.mktemp("layer"), os.umask(0o077)
    try:
        bundle.build_layer(folder)
    finally:
        os.umask(umask)
    return folder / "python"


@pytest.fixture(scope="module")
def host_layer(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host-layer")
    bundle.install_dependencies(folder)
    return folder


def pins(file):
    return dict(re.findall(r"^([\w-]+)==(\S+)", file.read_text(encoding="utf-8"), re.MULTILINE))


def installed(folder):
    found = importlib.metadata.distributions(path=[str(folder)])
    return {canonicalize_name(each.name): each for each in found}


def load_handlers(assembly, *layers, last="core"):
    """With no site-packages, so that only the code asset and the layers can be imported."""
    every = [function.properties for function in assembly.python_functions()]
    wanted = assembly.at(f"Runtime/Bundle/Layer-{last}").name
    functions = [function for function in every if function["Layers"][-1] == wanted]
    [key] = {function["Code"]["S3Key"] for function in functions}
    code = assembly.folder / f"asset.{key.removesuffix('.zip')}"
    environment = aws.dummy_environment() | {"AWS_ENDPOINT_URL": f"http://{aws.HOST}:9"}
    return subprocess.run(
        [sys.executable, "-S", "-P", "-B", "-c", LOAD],
        input=json.dumps(
            [(each["Handler"], each["Environment"]["Variables"]) for each in functions]
        ),
        env=environment | {"PYTHONPATH": os.pathsep.join(map(str, [code, *layers]))},
        capture_output=True,
        encoding="utf-8",
    )


def test_every_function_is_python_3_14_on_arm64_with_the_layer(assembly):
    layer = assembly.at("Runtime/Bundle/Layer-core")
    for function in assembly.python_functions():
        runs_on = [function.properties[name] for name in ("Runtime", "Architectures")]
        assert runs_on == ["python3.14", ["arm64"]]
        assert layer.name in function.properties["Layers"]
        assert len(function.properties["Layers"]) <= 5, "Lambda takes five layers at most"


def test_the_layer_is_exactly_the_lock_in_wheels_for_lambda(bundle, layer):
    packages = installed(layer)
    assert {name: each.version for name, each in packages.items()} == pins(bundle.LOCK)
    # Lambda's Amazon Linux 2023 has glibc 2.34.
    fits = r"py3-none-any|cp314-cp314-manylinux(2014|_2_([12]\d|3[0-4]))_aarch64"
    for name, package in packages.items():
        tags = re.findall(r"^Tag: (\S+)", package.read_text("WHEEL"), re.MULTILINE)
        assert any(re.fullmatch(fits, tag) for tag in tags), (name, tags)


def test_the_layer_leaves_half_of_lambdas_size_limit_and_anyone_can_read_it(layer):
    files = [path.stat() for path in layer.rglob("*")]
    assert sum(file.st_size for file in files) < LAMBDA_UNZIPPED_BYTES / 2
    assert all(file.st_mode & 0o004 for file in files)


def test_the_lock_is_exactly_what_pyproject_needs_on_lambda(layer):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    packages, seen = installed(layer), set()
    wanted = [Requirement(text) for text in project["dependencies"]]
    while wanted:
        need = wanted.pop()
        name = canonicalize_name(need.name)
        assert need.specifier.contains(packages[name].version), need
        seen.add(name)
        wanted += [
            each
            for each in map(Requirement, packages[name].requires or [])
            if not each.marker
            or any(each.marker.evaluate(LAMBDA_MARKERS | {"extra": x}) for x in {"", *need.extras})
        ]
    assert seen == packages.keys()


def test_lambda_gets_the_versions_that_are_tested_and_run_locally(bundle):
    local, tested = pins(ROOT / "requirements.txt"), pins(ROOT / "requirements-dev.txt")
    for lock in bundle.LOCKS.iterdir():
        assert pins(lock).items() <= local.items() <= tested.items()


@pytest.mark.parametrize("name", ["web", "mcp"])
def test_a_function_loads_with_its_further_layer(bundle, dev, host_layer, tmp_path, name):
    bundle.install_dependencies(tmp_path, lock=bundle.LOCKS / f"{name}.txt")
    done = load_handlers(dev, host_layer, tmp_path, last=name)
    assert done.returncode == 0, done.stderr
    bundle.build_layer(tmp_path / "arm64", bundle.LOCKS / f"{name}.txt")
    assert "cryptography" in installed(tmp_path / "arm64" / "python")


@pytest.mark.parametrize("variant", ["dev", "every option"])
def test_every_handler_and_agent_loads_from_the_bundle_alone(synthesized, host_layer, variant):
    done = load_handlers(synthesized(variant), host_layer)
    assert done.returncode == 0, done.stderr


def test_code_with_cedar_gets_its_file_and_a_layer_for_lambda(
    cdk, new_app, bundle, tmp_path, monkeypatch
):
    (tmp_path / "rules.cedar").write_text("permit (principal, action, resource);")
    (tmp_path / "ruled_box.py").write_text(
        "from pathlib import Path\n"
        "from ringi import Policy, Toolbox, lambda_tool\n"
        "from ringi.definitions.delegation_tools import Task\n"
        "look = lambda_tool(name='look', description='Look.', function='f', input=Task)\n"
        "box = Toolbox('box', [look], Policy(cedar=Path(__file__).with_name('rules.cedar')))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    made = bundle.Bundle(cdk.Stack(new_app({}), "Stack"), "Bundle", ["ruled_box:box"], [])
    assert [layer.node.id for layer in made.layers] == ["Layer-core", "Layer-cedar"]
    assert Path(made.code.path, "ringi_cedar/box.rules.cedar").read_text().startswith("permit")
    bundle.build_layer(tmp_path / "arm64", bundle.LOCKS / "cedar.txt")
    assert list(tmp_path.glob("arm64/python/cedarpy/_internal.cpython-314-aarch64*.so"))


def test_a_handler_does_not_load_when_the_bundle_lacks_a_package(dev, host_layer, tmp_path):
    shutil.copytree(host_layer, tmp_path / "less", ignore=shutil.ignore_patterns("botocore"))
    assert "No module named 'botocore'" in load_handlers(dev, tmp_path / "less").stderr


def test_an_agent_that_imports_what_only_this_machine_has_is_refused(bundle, tmp_path):
    agent = tmp_path / "shop_agent.py"
    agent.write_text("import json, boto3\nfrom pydantic import Field\ndef f():\n    import httpx\n")
    check_imports(tmp_path, bundle.LOCK)
    agent.write_text("from httpx import Client\n")
    with pytest.raises(DefinitionError, match=r"shop_agent\.py imports httpx"):
        check_imports(tmp_path, bundle.LOCK)


def test_a_distribution_with_a_dot_in_its_name_counts_as_deployed(tmp_path, monkeypatch):
    installed = {"ruamel": ["ruamel.yaml"]}
    monkeypatch.setattr(importlib.metadata, "packages_distributions", lambda: installed)
    (tmp_path / "agent.py").write_text("import ruamel.yaml")
    (tmp_path / "lock.txt").write_text("ruamel-yaml==0.18.6")
    check_imports(tmp_path, tmp_path / "lock.txt")

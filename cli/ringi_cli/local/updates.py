"""Bring a running stack up to date with its CDK app. It keeps its data and its address."""

import contextlib
from collections.abc import Callable, Iterator

from botocore.exceptions import BotoCoreError, ClientError

from ringi_cli.local import accounts, deploy, synth
from ringi_cli.local.emulator.launch import prepare_functions
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.handle import LocalStack, on_loopback
from ringi_cli.local.home import Home, Record
from ringi_cli.local.options import Options
from ringi_cli.local.reloader import deployed_code


def update(record: Record, options: Options, home: Home, progress: Callable[[str], None]) -> Record:
    """The caller holds the home's lock."""
    source_key = synth.source_key(options.app, home.path)
    if source_key and source_key == record.source_key:
        return record
    if changed := options.changed_context(record.options):
        progress(f"The context changes: {', '.join(changed)}")
    try:
        assembly = synth.synthesize(options.app, home.path, progress)
        with record.code_lock():
            # If this process is interrupted, the next `up` must not take the stack for current.
            record = record.model_copy(update={"source_key": None, "updates": record.updates + 1})
            record.save()
            old = record.stack
            with _code_restored_on_failure(old):
                deployed = deploy.update(assembly, old.aws_endpoint_url, old.region, progress)
            outputs = on_loopback(deployed.outputs, old.aws_endpoint_url)
            new = LocalStack(
                aws_endpoint_url=old.aws_endpoint_url, region=old.region, outputs=outputs
            )
            if (pool := outputs.get("UserPoolId")) and pool != old.outputs.get("UserPoolId"):
                accounts.create_demo_accounts(new.client("cognito-idp"), pool)
            prepare_functions(new.aws_endpoint_url, warm=deployed.functions)
            record = record.model_copy(
                update={"options": options, "source_key": source_key, "stack": new}
            )
            record.save()
            record.tell_reload_problem("")
    except (LocalStackError, BotoCoreError, ClientError) as error:
        raise LocalStackError(
            f"{error}\nThe local stack was not updated. It still runs, with its data."
        ) from error
    progress("Updated the running stack")
    return record


@contextlib.contextmanager
def _code_restored_on_failure(stack: LocalStack) -> Iterator[None]:
    """A rollback gives a function its old template's code, without what was reloaded since."""
    before = _code_digests(stack)
    one_of_each = {digest: name for name, digest in before.items()}
    code = {digest: deployed_code(stack, name) for digest, name in one_of_each.items()}
    try:
        yield
    except LocalStackError:
        for name, digest in _code_digests(stack).items():
            if before.get(name, digest) != digest:
                restored = code[before[name]]
                stack.client("lambda").update_function_code(FunctionName=name, ZipFile=restored)
        raise


def _code_digests(stack: LocalStack) -> dict[str, str]:
    pages = stack.client("lambda").get_paginator("list_functions").paginate()
    return {each["FunctionName"]: each["CodeSha256"] for each in pages.search("Functions")}

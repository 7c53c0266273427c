"""`ringi users`: a stack's people, and signing in."""

import os
import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ringi_cli import erasures, inputs, output, target
from ringi_cli.commands.options import (
    As,
    AsJson,
    Limit,
    Reason,
    Stage,
    Yes,
    name,
    optional_segment,
    stage_flag,
)
from ringi_cli.errors import CommandError

if TYPE_CHECKING:
    from ringi_cli.users.pools import Pool
    from ringi_cli.users.sign_ins import SignIns

app = typer.Typer(
    help="Create and erase users, change their groups, and sign in.", no_args_is_help=True
)

User = Annotated[str, typer.Argument(metavar="NAME", callback=name, help="The user's name.")]
Region = Annotated[
    str | None, typer.Option(callback=optional_segment, help="The deployed stage's AWS region.")
]


@app.command()
def create(
    user: User,
    tenant: Annotated[str, typer.Option(help="The user's tenant. It cannot be changed.")],
    group: Annotated[
        list[str] | None, typer.Option(help="approvers, operators or your own. Can be repeated.")
    ] = None,
    temporary: Annotated[
        bool, typer.Option("--temporary", help="The user must replace the password on signing in.")
    ] = False,
    stage: Stage = None,
    region: Region = None,
    as_json: AsJson = False,
) -> None:
    """Create a user. The password is asked for, or read from standard input."""
    from ringi_cli.users import directory

    pool, groups = _pool(stage, region), sorted(set(group or []))
    directory.check_new_user(pool, user, tenant, groups)
    password = inputs.password("Password", twice=True)
    directory.create_user(pool, user, tenant, groups, password, temporary=temporary)
    command = f"ringi users sign-in {shlex.quote(user)}{stage_flag(stage)}"
    if stage:
        command += f" --region {pool.region} --api-url {pool.api_url} --client-id {pool.client_id}"
    if as_json:
        output.print_json({"user": user, "tenant": tenant, "groups": groups, "sign_in": command})
    else:
        output.say(f"Created {user} in {tenant}. They sign in, with no AWS rights, by:")
        output.say(output.text(f"  {command}", "bold"))
        if not stage:
            output.say(f"On this local stack, --as {shlex.quote(user)} needs no sign-in.")


@app.command("list")
def index(
    limit: Limit = 200, stage: Stage = None, region: Region = None, as_json: AsJson = False
) -> None:
    """List the users of every tenant."""
    from ringi_cli.users.directory import list_users

    output.print_list(list_users(_pool(stage, region), limit), _print, "users", as_json=as_json)


@app.command()
def groups(
    user: User,
    add: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="A group to join. Can be repeated.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="A group to leave. Can be repeated.")
    ] = None,
    create: Annotated[
        bool, typer.Option("--create", help="Create each added group that does not exist.")
    ] = False,
    stage: Stage = None,
    region: Region = None,
    as_json: AsJson = False,
) -> None:
    """Show a user's groups, or change them."""
    from ringi_cli.users import directory

    if create and not add:
        raise CommandError("--create needs the group's name, as in --add finance.")
    pool = _pool(stage, region)
    joined, left = ([inputs.typed(each).strip() for each in names or []] for names in (add, remove))
    if joined or left:
        directory.change_groups(pool, user, joined, left, create=create)
        _sign_ins(stage).renew_on_next_use(user)
    held = directory.groups_of(pool, user)
    if as_json:
        output.print_json({"user": user, "groups": held})
        return
    output.say(f"{user} is in {', '.join(held) or 'no group'}.")
    if joined or left:
        output.note("A token that they already hold keeps the old groups until it expires.")


@app.command()
def sign_in(
    user: User,
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="In place of the stack's ApiUrl output.")
    ] = None,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="In place of its UserPoolClientId output.")
    ] = None,
    stage: Stage = None,
    region: Region = None,
) -> None:
    """Sign in, and stay signed in. With --api-url and --client-id, no AWS rights are needed."""
    from ringi.client.transport import checked_url
    from ringi_cli.users.pools import DEFAULT_REGION
    from ringi_cli.users.sign_ins import Address

    if (api_url or client_id) and not stage:
        raise CommandError("--api-url and --client-id are for a deployed stack: add --stage.")
    if not (api_url and client_id):
        pool = _pool(stage, region)
        api_url, client_id, region = (
            api_url or pool.api_url,
            client_id or pool.client_id,
            pool.region,
        )
    address = Address(
        api_url=checked_url(api_url), client_id=client_id.strip(), region=region or DEFAULT_REGION
    )
    _sign_ins(stage).sign_in(
        user,
        address,
        inputs.password("Password"),
        inputs.password,
    )
    flags = stage_flag(stage) or f" --as {shlex.quote(user)}"
    output.say(f"Signed in as {user}. Commands with{flags} now go to {address.api_url}.")


@app.command()
def sign_out(
    user: Annotated[
        str | None, typer.Argument(metavar="NAME", callback=name, help="Else the last to sign in.")
    ] = None,
    stage: Stage = None,
) -> None:
    """Forget a user's tokens, and revoke the one that renews them."""
    output.say(f"Signed out {_sign_ins(stage).sign_out(user)}.")


@app.command()
def erase(
    user: Annotated[str, typer.Argument(metavar="NAME", help="Exactly as `runs list` shows it.")],
    reason: Reason,
    yes: Yes = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Erase a user's sessions, approved arguments and results. For operators."""
    api = target.connect(account, stage, default=target.OPERATOR)
    user = inputs.typed(user).strip()
    inputs.confirm(f"Cancel the runs of {user}, and erase all their text for good?", yes=yes)
    erased = erasures.erase_user(api, user, reason)
    unsettled = erased["unsettled_effects"]
    counts = ", ".join(f"{kind}: {erased[kind]}" for kind in erasures.COUNTED)
    found = unsettled or any(erased[kind] for kind in erasures.COUNTED)
    if as_json:
        output.print_json(erased)
    elif found:
        output.say(f"Erased the text of {user} ({counts}).")
    if not found:
        warning = f"Nothing of {user} was found in your tenant. Check the name and its letter case."
        output.note(output.text(warning, "yellow"))
    for key in unsettled:
        output.note("Not settled, so it keeps its arguments: ", output.text(key, "bold"))
    if unsettled:
        raise CommandError("Settle these with `ringi effects resolve`. Ringi then erases them.")


def _pool(stage: str | None, region: str | None) -> "Pool":
    from ringi_cli.users.pools import deployed_pool, local_pool

    if stage:
        return deployed_pool(stage, region)
    if region or os.environ.get("RINGI_API_URL"):
        raise CommandError("A deployed stack's users are found by its stage: add --stage.")
    return local_pool(target.local_record().stack)


def _sign_ins(stage: str | None) -> "SignIns":
    from ringi_cli.users.sign_ins import on_local_stack, on_stage

    return on_stage(target.home(), stage) if stage else on_local_stack(target.local_record())


def _print(users: list[dict[str, Any]]) -> None:
    output.print_table(
        ["User", "Tenant", "Groups", "Status"],
        [(u["user"], u["tenant"], ", ".join(u["groups"]), u["status"]) for u in users],
    )

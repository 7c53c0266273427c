"""Commands to suggest, each complete with the flags that make it work as typed."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.text import Text

from ringi_cli import output, target
from ringi_cli.commands.options import stage_flag
from ringi_cli.local.accounts import DEMO_ACCOUNTS
from ringi_cli.views import routes

if TYPE_CHECKING:
    from ringi.client.transport import Api


@dataclass(frozen=True)
class Hints:
    api: "Api"
    account: str | None
    stage: str | None

    def command(self, words: str) -> Text:
        """To be run by the same user."""
        return self._command(words, self.account)

    def for_another(self, words: str) -> Text:
        """To be run under another sign-in, or by the command's own demo account."""
        return self._command(words, None)

    def deciding(self, approval: dict[str, Any]) -> list[Text]:
        words, requester = f"approvals approve {approval['id']}", approval["requester"]
        local = target.is_local(self.stage)
        if approval["by_requester"] or approval["or_requester"]:
            account = requester["user"] if local else self.account
            return [output.joined("Confirm it with: ", self._command(words, account))]
        # Anywhere else, an approver runs it under a sign-in of their own.
        accounts = _demo_approvers(approval) if local else [None]
        return [
            output.joined(
                "And another with: " if number else "An approver can decide it with: ",
                self._command(words, None if account == target.APPROVER else account),
            )
            for number, account in enumerate(accounts)
        ]

    def _command(self, words: str, account: str | None) -> Text:
        who = f" --as {shlex.quote(account)}" if account else ""
        return output.text(f"ringi {words}{stage_flag(self.stage)}{who}", "bold")


def _demo_approvers(approval: dict[str, Any]) -> list[str | None]:
    """As many as are needed, with a placeholder for each that would have to be created."""
    requester, needed = approval["requester"], approval["approvers_needed"]
    able = [
        name
        for name, account in DEMO_ACCOUNTS.items()
        if account.tenant == requester["tenant"]
        and name != requester["user"]
        and set(approval["approver_groups"]) <= set(account.groups)
    ]
    if stage := routes.open_stage(approval):
        voted = (vote for vote in approval["votes"] if vote["counts"])
        used = {name for vote in voted for name in (vote["user"], vote.get("on_behalf_of"))}
        able = stage["people"] + (able if approval["approver_groups"] else [])
        able = [name for name in dict.fromkeys(able) if name not in used]
        needed = stage["approvers"] - len(stage["agreed"])
    return [*able[:needed], *["ACCOUNT"] * (needed - len(able))]

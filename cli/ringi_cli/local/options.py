"""What a local stack was asked to be."""

from urllib.parse import urlsplit

from pydantic import BaseModel

from ringi.wire.addresses import is_loopback
from ringi_cli.local.cdk_app import CdkApp
from ringi_cli.local.errors import LocalStackError

# These keys of the context choose the stacks, and the stand-ins that run beside them.
_CHOOSE_THE_APP = ("stage", "example", "sre")


class Options(BaseModel):
    app: CdkApp
    converse_url: str | None
    bedrock: bool
    openai_url: str | None = None
    model: str | None = None
    function_environment: dict[str, str]
    function_endpoint_url: str | None

    def check(self) -> None:
        if self.converse_url is not None:
            _host_of(self.converse_url, "The Converse URL")
            if self.bedrock:
                raise LocalStackError("Choose either real Bedrock or a Converse URL, not both.")
        if (self.openai_url is None) != (self.model is None) or self.model == "":
            raise LocalStackError("Give --openai-url and --model together.")
        if self.openai_url is not None:
            _host_of(self.openai_url, "The OpenAI URL")
            if self.bedrock or self.converse_url:
                raise LocalStackError("Choose one of --openai-url, --converse-url and --bedrock.")
        endpoint = self.function_endpoint_url
        if endpoint is not None and not is_loopback(_host_of(endpoint, "The functions' endpoint")):
            raise LocalStackError(f"The functions' endpoint must be on loopback, not {endpoint!r}.")

    def differences(self, other: "Options") -> list[str]:
        """Those that only a new stack can take."""
        mine, theirs = self._flat(), other._flat()
        return [name.replace("_", " ") for name in mine if mine[name] != theirs[name]]

    def changed_context(self, other: "Options") -> list[str]:
        mine, theirs = self.app.context, other.app.context
        return sorted(
            key for key in mine.keys() | theirs.keys() if mine.get(key) != theirs.get(key)
        )

    def _flat(self) -> dict[str, object]:
        app = self.app
        chosen = {key: app.context.get(key) for key in _CHOOSE_THE_APP}
        return dict(self) | {"app": (app.command, app.folder), "context": chosen}


def _host_of(url: str, what: str) -> str:
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and " " not in url and not (parts.query or parts.fragment)
        if parts.username or parts.password:
            raise LocalStackError(f"{what} must hold no user name or password.")
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise LocalStackError(f"{what} must look like http://localhost:8080, not {url!r}.")

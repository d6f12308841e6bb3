"""Defines who is acting and which scopes they hold."""

from dataclasses import dataclass, field

from ccbridge.core.errors import Refusal

SCOPES = ("read", "write", "merge", "approve")
DEFAULT_SCOPES = ("read", "write", "merge")
# No token or chat can hold this one, so none can widen its own rights.
CONFIGURE = "configure"


@dataclass(frozen=True)
class Actor:
    name: str
    """The name is recorded with each action: `owner`, `token:<name>`, `chat:<name>` or `routine:<name>`."""
    scopes: frozenset[str]
    request_key: str | None = None
    """The key is set while an idempotent request is served; see `idempotency`."""
    credential: str = field(default="", compare=False)
    """Tells apart two callers of the same name."""

    def require(self, scope: str) -> None:
        if scope not in self.scopes:
            fix = "do it in the admin" if scope == CONFIGURE else "use a token or connection that has it"
            raise Refusal("forbidden", f"This needs the {scope} scope; {fix}.", status=403)


OWNER = Actor("owner", frozenset({*SCOPES, CONFIGURE}))
BRIDGE = Actor("cc-bridge", frozenset(SCOPES))

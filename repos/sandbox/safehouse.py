"""On macOS the policy is Agent Safehouse's, then the job's grants, the repo's profile and our denials.

In a Seatbelt policy the last rule that matches wins.
"""

import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.conf import settings as service

from ccbridge.core import paths
from ccbridge.core.atomic_files import write_atomically
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import tail
from repos.launcher import inherited_environment
from repos.policy.paths import escaped, temporary_names
from repos.sandbox.backend import Backend, digest, find_program
from repos.sandbox.grants import Access, Grants, home, is_within, real
from repos.sandbox.own_home import make_link

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_SHARED_TEMP = (Path("/private/tmp"), Path("/private/var/folders"))
_LOGINS = (".ssh", ".aws", ".gnupg", ".claude", ".claude.json")
_GENERATE_SECONDS = 120


class Safehouse(Backend):
    name = "safehouse"
    can_mount = False

    def prefix(self, grants: Grants, cwd: Path) -> list[str]:
        policy = self.policy(grants)
        if grants.own_home:
            _link_grants(grants.own_home, grants)
        # Not through `safehouse`, which would stay as the parent and drop our environment.
        return [
            SANDBOX_EXEC,
            "-f",
            str(write_atomically(self.folder / f"policy-{digest(policy)}.sb", policy)),
        ]

    def describe(self, grants: Grants) -> str:
        return f"The whole policy, with what Safehouse grants:\n{self.policy(grants)}"

    def policy(self, grants: Grants) -> str:
        sections = [
            self._generated(),
            ";; cc-bridge: defaults that are too wide for an unattended job",
            *_narrowed_defaults(grants),
            ";; cc-bridge: this job's grants",
            *_allowances(grants),
            ";; cc-bridge: the repo's sandbox_profile",
            self._own_profile(),
            ";; cc-bridge: final denials",
            *_denials(grants),
            *_beside_memory(grants),
        ]
        return "\n".join(sections) + "\n"

    def fix_for(self, output: str) -> str:
        return _("check the repo's sandbox_enable and sandbox_profile, and that Safehouse is up to date")

    def _generated(self) -> str:
        """Returns Safehouse's policy, which opens no login and no .git. It is cached, as it takes seconds."""
        features = self.settings.sandbox_enable if self.settings else ()
        options = ["--stdout", "--workdir=", *(f"--enable={feature}" for feature in features)]
        kept = self.folder / f"safehouse-{digest(' '.join(options))}.sb"
        if not kept.exists():
            write_atomically(kept, self._run_safehouse(options))
        return kept.read_text(encoding="utf-8")

    def _run_safehouse(self, options: list[str]) -> str:
        fix = _("The sandbox needs Agent Safehouse; run `brew install eugene1g/safehouse/agent-safehouse`.")
        command = [find_program("safehouse", fix), *options]
        try:
            done = subprocess.run(
                command,
                cwd="/",
                env=inherited_environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=_GENERATE_SECONDS,
            )
            if done.returncode == 0 and "(deny default" in done.stdout:
                return done.stdout
            cause = tail(done.stderr.strip(), 500) or "no deny-first policy was printed"
        except (OSError, UnicodeError, subprocess.TimeoutExpired) as error:
            cause = str(error)
        detail = _("Safehouse made no policy (%(cause)s); %(fix)s.")
        raise Refusal("sandbox", detail % {"cause": cause, "fix": self.fix_for(cause)})

    def _own_profile(self) -> str:
        profile = self.settings.sandbox_profile if self.settings else None
        try:
            return profile.read_text(encoding="utf-8-sig") if profile else ""
        except (OSError, UnicodeError) as error:
            detail = _("The repo's sandbox_profile cannot be read (%(error)s); save it there as UTF-8 text.")
            raise Refusal("sandbox", detail % {"error": error}) from None


def _link_grants(own_home: Path, grants: Grants) -> None:
    """Links to each grant under `~` from the same place in the job's home, since nothing can be mounted."""
    user, data = real(home()), real(paths.data_folder())
    visible = [path for path, access in grants.access.items() if access is not Access.HIDDEN]
    named = {
        path for path in (*visible, *grants.links) if user in path.parents and not is_within(path, [data])
    }
    for path in named:
        if named.isdisjoint(path.parents):
            make_link(own_home, path.relative_to(user), str(path))


def _narrowed_defaults(grants: Grants) -> Iterator[str]:
    user = real(home())
    yield _rule("deny file-write*", _trees([user, *_SHARED_TEMP]))
    yield _rule(
        "deny file-read*", _trees([_SHARED_TEMP[0], *(user / name for name in _LOGINS), *grants.credentials])
    )
    # Apple's git and compilers are shims that keep a cache here.
    yield '(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db"))'
    yield "(deny lsopen)"


def _allowances(grants: Grants) -> Iterator[str]:
    visible = [path for path, access in grants.access.items() if access is not Access.HIDDEN]
    on_the_way = {*grants.links, *(folder for path in (*visible, *grants.links) for folder in path.parents)}
    yield _rule("allow file-read*", [*_trees(visible), *_names(sorted(on_the_way))])
    yield _rule("allow file-write*", _trees(_with_access(grants, Access.WRITE)))


def _denials(grants: Grants) -> Iterator[str]:
    user, writable = real(home()), _with_access(grants, Access.WRITE)
    visible = writable + _with_access(grants, Access.READ)
    # The home folder stays as Safehouse has it, with its toolchains readable.
    hidden = [path for path in _with_access(grants, Access.HIDDEN) if path != user]
    hidden += [user / name for name in (".ssh", ".aws", ".gnupg")]
    yield _rule("deny file-read*", [_except(path, visible, passage=True) for path in hidden])
    closed = hidden + _with_access(grants, Access.READ)
    yield _rule("deny file-write*", [_except(path, writable) for path in closed])
    # So that none can be swapped for a link. A file is replaced by a rename, so it stays free.
    folders = {*grants.fixed_folders(), *(path for path in writable if not path.is_file())}
    yield _rule("deny file-write-unlink", _names(sorted(folders)))
    ports = [port for port in (service.PORT, service.PUBLIC_PORT) if port]
    yield _rule("deny network-outbound", [f'(remote ip "localhost:{port}")' for port in ports])


def _beside_memory(grants: Grants) -> Iterator[str]:
    """Allows the temporary files that an editor, BSD sed and GNU sed rename over a tick's memory file."""
    if file := grants.memory_file:
        names = f"{temporary_names(file)}|[.]![0-9]+!{escaped(file.name)}|sed{'[A-Za-z0-9]' * 6}"
        # A regex literal has no way to write these two.
        pattern = re.sub(r'["\n]', ".", f"^{escaped(str(file.parent))}/({names})$")
        yield f'(allow file-read* (regex #"{pattern}"))'
        yield f'(allow file-write* (regex #"{pattern}"))'


def _except(folder: Path, granted: list[Path], *, passage: bool = False) -> str:
    """Matches all of `folder` but the grants in it and, with `passage`, the folders above them."""
    inner = [path for path in granted if folder in path.parents]
    steps = {step for path in inner for step in path.parents if passage and step.is_relative_to(folder)}
    spared = "".join(f" (require-not {each})" for each in (*_trees(inner), *_names(sorted(steps))))
    return f"(require-all (subpath {_quoted(folder)}){spared})" if spared else f"(subpath {_quoted(folder)})"


def _with_access(grants: Grants, wanted: Access) -> list[Path]:
    return [path for path, access in grants.access.items() if access is wanted]


def _rule(action: str, filters: list[str]) -> str:
    # With no filter, a rule would apply to everything.
    return "\n    ".join([f"({action}", *filters]) + ")" if filters else ""


def _trees(paths: Iterable[Path]) -> list[str]:
    return [f"(subpath {_quoted(path)})" for path in paths]


def _names(paths: Iterable[Path]) -> list[str]:
    return [f"(literal {_quoted(path)})" for path in paths]


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

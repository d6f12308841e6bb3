"""This module changes one entry of a git tree, without an index."""

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.command import Git
from repos.git.history import empty_tree


def entry_at(git: Git, tree: str, path: str) -> str:
    """Returns the entry's mode, type and id as `ls-tree` gives them, or "" if there is none."""
    return git.run("ls-tree", "-z", tree, "--", path).text.partition("\t")[0]


def with_entry(git: Git, tree: str | None, path: str, entry: str) -> str:
    """Returns the tree with `entry` at `path`. An empty `entry` removes what is there."""
    # As bytes, so that a neighbour's name stays as it is in any encoding.
    lines = git.run("ls-tree", "-z", tree).data.split(b"\0")[:-1] if tree else []
    entries = {name: facts for facts, _tab, name in (line.partition(b"\t") for line in lines)}
    first, _slash, rest = path.partition("/")
    if rest:
        inner = with_entry(git, _folder(first, entries.get(first.encode())), rest, entry)
        entry = f"040000 tree {inner}" if entry or inner != empty_tree(git) else ""
    entries[first.encode()] = entry.encode()
    listing = b"".join(facts + b"\t" + name + b"\0" for name, facts in entries.items() if facts)
    return git.run("mktree", "-z", "--missing", stdin=listing).text


def _folder(name: str, facts: bytes | None) -> str | None:
    if not facts:
        return None
    _mode, kind, sha = facts.decode().split()
    if kind != "tree":
        detail = _("%(name)s is a file, link or submodule where a folder is needed; make it a folder.")
        raise Refusal("conflict", detail % {"name": name}, files=[name])
    return sha

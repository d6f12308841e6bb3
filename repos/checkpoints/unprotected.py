"""This module tells the owner and the model which files a checkpoint could not keep."""

from collections.abc import Iterator, Mapping

from ccbridge.core.language import gettext as _
from ccbridge.core.text import listing, listing_for_model, shorten
from repos.checkpoints.manifest import TOO_LARGE, UNREADABLE
from repos.checkpoints.scan import printable


def warnings(reasons: Mapping[str, str]) -> Iterator[str]:
    sentences = {
        TOO_LARGE: _("These files are unprotected, since they do not fit in checkpoint_gb: %(files)s."),
        UNREADABLE: _("These files are unprotected, since they cannot be read: %(files)s."),
    }
    for reason, sentence in sentences.items():
        if names := sorted(printable(name) for name, why in reasons.items() if why == reason):
            yield sentence % {"files": listing(names)}


def instructions(reasons: Mapping[str, str]) -> str:
    if not reasons:
        return ""
    names = listing_for_model([shorten(repr(name), 200) for name in sorted(reasons)], 40)
    return (
        "\nThese files are unprotected: no checkpoint holds them, so a change to them could not be undone."
        f" Never change, move or delete them, nor let a program do so: {names}."
    )

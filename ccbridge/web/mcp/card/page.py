"""Builds the card's HTML. It holds no job's data, so a host may keep it and show it in any conversation."""

from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import translation
from django.utils.html import json_script
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from artifacts import problems
from jobs.models import FailType, Status, Wait

URI = "ui://cc-bridge/job-card.html"
MEDIA_TYPE = "text/html;profile=mcp-app"
EXTENSION = "io.modelcontextprotocol/ui"


def html() -> str:
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("card.css", "card.js"))
    words = json_script({code: _words(code) for code, _name in settings.LANGUAGES}, "words")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>cc-bridge</title><style>{style}</style></head>"
        f"<body><main></main>{words}<script>{script}</script></body></html>"
    )


def metadata() -> dict[str, Any]:
    """Asks the host to let the card load media from the private address, and nothing else."""
    address = urlsplit(settings.BASE_URL)
    return {
        "ui": {"csp": {"resourceDomains": [f"{address.scheme}://{address.netloc}"]}, "prefersBorder": True}
    }


def _words(language: str) -> dict[str, Any]:
    with translation.override(language):
        return {
            "status": {
                **{value: str(label) for value, label in Status.choices},
                "merging": _("merging"),
                "reverted": _("reverted"),
            },
            "cause": {value: capfirst(str(label)) for value, label in FailType.choices},
            "wait": {value: capfirst(str(label)) for value, label in Wait.choices},
            "problem": {text: _(text) for name, text in vars(problems).items() if name.isupper()},
            "refusal": {
                "decision_changed": _("This has been asked again; read it and answer again."),
                "not_open": _("This is no longer open; reply to the job to say more."),
            },
            "step": {"completed": _("done"), "in_progress": _("in progress")},
            "recommended": _("recommended"),
            "permission": _("May it do this?"),
            "request": _("Only you can do this"),
            "allow": _("Allow once"),
            "decline": _("Decline"),
            "doneIt": _("I have done it"),
            "inChat": _("Answer in the chat."),
            "mayNotAnswer": _("This chat may not answer; do it on the job's page."),
            "acceptsPlan": _("Answering the last question accepts the plan, unless you say no."),
            "changed": _("This file has changed since it was reported."),
            "unplayable": _("It did not load here. Open the job on a device that can reach cc-bridge."),
            "noAnswer": _("cc-bridge did not answer."),
            "more": _("More is on the job's page."),
            "openJob": _("Open the job"),
        }

"""Defines the template tags and filters that every page uses."""

import hashlib
import re
import secrets
from datetime import datetime

from django import template
from django.template.base import FilterExpression, NodeList, Parser, Token
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from ccbridge.core.actors import OWNER
from ccbridge.core.clock import time_text
from ccbridge.ui import markdown
from jobs.models import Decision, FailType, Job, Status
from jobs.services import denials, plans
from jobs.services.seen import job_version

register = template.Library()

_ONE_TIME_VALUES = re.compile(r'name="(?:csrfmiddlewaretoken|request_id)" value="\w*"')


register.filter("markdown", markdown.render)
register.filter("inline_markdown", markdown.render_inline)
register.filter("code_spans", markdown.render_code_spans)
register.filter("cut_at", markdown.cut_at)


@register.filter
def reason_and_call(body: str) -> SafeString:
    """Renders a permission's body. The call after its first line keeps every backtick, since those run."""
    reason, gap, call = body.partition("\n")
    return format_html("{}{}{}", markdown.render_code_spans(reason), gap, call)


@register.filter
def when(moment: datetime) -> SafeString:
    """Formats a time in the owner's time zone, with the date unless it is today."""
    stamp = timezone.localtime(moment).isoformat(timespec="seconds")
    return format_html('<time datetime="{}">{}</time>', stamp, time_text(moment))


@register.filter
def clock(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


@register.filter
def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


@register.filter
def model_name(model: str) -> str:
    """Returns "Opus 4.5" for `claude-opus-4-5-20251101`, and the id itself if it has another form."""
    found = re.search(r"claude-([a-z]+)-(\d\d?)(?:-(\d\d?))?(?!\d)", model)
    return f"{found[1].title()} {'.'.join(filter(None, found.groups()[1:]))}" if found else model


@register.filter
def status_name(status: str) -> str:
    return str(dict(Status.choices).get(status, status))


@register.filter
def actor_name(name: str) -> str:
    return _("you") if name == OWNER.name else name


@register.filter
def cause_name(fail_type: str) -> str:
    """Returns the label of a fail type, or the type itself if a staged job named its own."""
    return str(dict(FailType.choices).get(fail_type, fail_type or Status.FAILED.label))


@register.simple_tag
def icon(name: str) -> SafeString:
    """Renders one of the symbols in ui/icons.html."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag(takes_context=True)
def once(context: template.Context) -> SafeString:
    """Renders the CSRF token and a request id, for a form that must act once however often it is sent."""
    return format_html(
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="request_id" value="{}">',
        context.get("csrf_token", ""),
        secrets.token_hex(12),
    )


@register.simple_tag
def seen(job: Job) -> SafeString:
    """Renders the job's version, so that a form is refused once the job has moved on from what it shows."""
    return format_html('<input type="hidden" name="seen" value="{}">', job_version(job))


@register.filter
def options_shown(question: Decision, job: Job | None) -> list[str]:
    return plans.own_options(question) if job and job.planning else question.options


register.filter("denials_asked_for", denials.asked_for)
register.filter("rights_of", denials.rights_of)


@register.simple_tag
def action(name: str, pk: int = 0) -> SafeString:
    """Renders the attributes of a form for one of `ccbridge.web.actions`. It works without scripts too."""
    url = reverse("admin:action", args=[name, pk])
    return format_html('method="post" action="{0}" hx-post="{0}" hx-swap="none" data-action="{1}"', url, name)


class FragmentNode(template.Node):
    def __init__(self, names: list[FilterExpression], css_class: str, content: NodeList) -> None:
        self.names = names
        self.css_class = css_class
        self.nodelist = content

    def render(self, context: template.Context) -> SafeString:
        html = self.nodelist.render(context).strip()
        version = hashlib.sha256(_ONE_TIME_VALUES.sub("", html).encode()).hexdigest()[:10]
        name = "-".join(str(value) for name in self.names if (value := name.resolve(context)))
        element = '<div id="{}" class="{}" data-fragment="{}">{}</div>'
        return format_html(element, name, self.css_class, version, mark_safe(html))


@register.tag
def fragment(parser: Parser, token: Token) -> FragmentNode:
    """Marks a block that a live update replaces only if it differs.

    Write `{% fragment "player" artifact.pk class="panel" %}…{% endfragment %}`.

    A fragment that holds nothing but fragments is updated fragment by fragment.
    """
    content = parser.parse(("endfragment",))
    parser.delete_first_token()
    names = token.split_contents()[1:]
    css_class = names.pop().removeprefix("class=").strip('"') if names[-1].startswith("class=") else ""
    return FragmentNode([parser.compile_filter(name) for name in names], css_class, content)

"""Tags and filters for every page."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta

import nh3
from django import template
from django.template.base import FilterExpression, NodeList, Parser, Token
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from mdit_py_cjk_friendly import cjk_friendly

register = template.Library()

MARKDOWN_CHARACTERS = 100_000
_markdown = MarkdownIt("js-default", {"breaks": True}).use(cjk_friendly).disable("image")
_cleaner = nh3.Cleaner(
    attributes={"a": {"href"}, "ol": {"start"}},
    tags=nh3.ALLOWED_TAGS - {"img"},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},
)
_ONE_TIME_VALUES = re.compile(r'name="(?:csrfmiddlewaretoken|request_id)" value="\w*"')


@register.filter
def markdown(text: str) -> SafeString:
    """No raw HTML and no images. What lies past the limit is shown as it was written."""
    html = mark_safe(_cleaner.clean(_markdown.render(text[:MARKDOWN_CHARACTERS])))
    rest = text[MARKDOWN_CHARACTERS:]
    return format_html("{}<pre>{}</pre>", html, rest) if rest else html


@register.filter
def inline_markdown(text: str) -> SafeString:
    """Emphasis and code only, for a heading or the inside of a button."""
    html = _markdown.renderInline(text[:MARKDOWN_CHARACTERS])
    return mark_safe(nh3.clean(html, tags={"strong", "em", "code", "s", "br"}))


@register.filter
def when(moment: datetime) -> SafeString:
    """The time for today, with the date for another day, in the owner's time zone."""
    local = timezone.localtime(moment)
    text = formats.date_format(local, "H:i")
    if local.date() != timezone.localdate():
        is_near = abs(timezone.now() - moment) < timedelta(days=300)
        # Translators: a date format, as in Django's `date` filter.
        text = f"{formats.date_format(local, _('M j') if is_near else 'DATE_FORMAT')} {text}"
    return format_html('<time datetime="{}">{}</time>', local.isoformat(timespec="seconds"), text)


@register.filter
def clock(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


@register.filter
def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


@register.simple_tag
def icon(name: str) -> SafeString:
    """One of the symbols in admin/icons.html."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag(takes_context=True)
def once(context: template.Context) -> SafeString:
    """In place of `csrf_token`, for a form that must act once however often it is sent."""
    return format_html(
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="request_id" value="{}">',
        context.get("csrf_token", ""),
        secrets.token_hex(12),
    )


class PartNode(template.Node):
    def __init__(self, names: list[FilterExpression], content: NodeList) -> None:
        self.names = names
        self.nodelist = content

    def render(self, context: template.Context) -> SafeString:
        html = self.nodelist.render(context).strip()
        version = hashlib.sha256(_ONE_TIME_VALUES.sub("", html).encode()).hexdigest()[:10]
        name = "-".join(str(name.resolve(context)) for name in self.names)
        return format_html('<div id="{}" data-part="{}">{}</div>', name, version, mark_safe(html))


@register.tag
def part(parser: Parser, token: Token) -> PartNode:
    """`{% part "player" artifact.pk %}…{% endpart %}`: a live update replaces it only if it differs."""
    content = parser.parse(("endpart",))
    parser.delete_first_token()
    return PartNode([parser.compile_filter(name) for name in token.split_contents()[1:]], content)

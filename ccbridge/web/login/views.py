from typing import Any

from django.conf import settings
from django.contrib import admin, auth, messages
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from ccbridge.core.actors import OWNER
from ccbridge.core.notifications.subscriptions import unsubscribe_others
from ccbridge.web.devices import subscription_of
from ccbridge.web.double_taps import has_acted
from ccbridge.web.login import links


@never_cache
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Shows a login link's page, and logs in on POST.

    Only the button consumes the link, because a chat app's preview fetches the page and may run its scripts.
    """
    if request.method == "POST" and links.consume(secret):
        return _log_in(request)
    if links.is_usable(secret):
        return render(request, "web/login/link.html", {"title": _("Log in"), "is_demo": settings.IS_DEMO})
    if request.user.is_authenticated:
        return redirect("admin:index")
    return render(request, "web/login/used.html", {"title": _("This link no longer works")}, status=403)


def _log_in(request: HttpRequest) -> HttpResponse:
    owner = links.ensure_owner()
    offer_password = owner.last_login is None and not owner.has_usable_password() and not settings.IS_DEMO
    # Past the throttle, so that someone guessing passwords cannot lock the owner out.
    auth.login(request, owner, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("admin:password_change" if offer_password else "admin:index")


@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    """Sets the password without asking for the old one, so that a login link recovers a forgotten one."""
    owner: Any = request.user
    form = SetPasswordForm(owner, request.POST if request.method == "POST" else None)
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        links.cancel_all()
        unsubscribe_others(key=subscription_of(request), by=OWNER)
        messages.success(request, _("Your password is set."))
        return redirect("admin:index")
    title = _("Change your password") if owner.has_usable_password() else _("Set a password?")
    return _page(request, "web/login/password.html", title=title, form=form)


@require_POST
def another_device(request: HttpRequest) -> HttpResponse:
    link = links.make_login_link(settings.CONFIGURED_URL or request.build_absolute_uri("/"))
    shown = {"link": link, "qr": mark_safe(links.qr_svg(link)), "minutes": links.LINK_MINUTES}
    return has_acted(_page(request, "web/login/device.html", title=_("Log in on another device"), **shown))


def _page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    return render(request, template, {**admin.site.each_context(request), **context})

"""These are the settings of HTTP, the admin and its login."""

from datetime import timedelta
from urllib.parse import urlsplit

from ccbridge.settings.base import (
    BASE_URL,
    CONFIGURED_MACHINE_URL,
    CONFIGURED_URL,
    HOST,
    PACKAGE_DIR,
    PUBLIC_URL,
)

ROOT_URLCONF = "ccbridge.web.urls"

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += [
    name for url in (BASE_URL, PUBLIC_URL, CONFIGURED_MACHINE_URL) if (name := urlsplit(url).hostname)
]
if HOST in ("0.0.0.0", "::") and not CONFIGURED_URL:
    ALLOWED_HOSTS = ["*"]
# As a browser writes it: in lower case, with no path and no default port.
_base = urlsplit(BASE_URL.lower())
_default_port = ":443" if _base.scheme == "https" else ":80"
CSRF_TRUSTED_ORIGINS = [f"{_base.scheme}://{_base.netloc.removesuffix(_default_port)}"]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "ccbridge.web.compression.TextGZipMiddleware",
    "ccbridge.web.compression.MinifyMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "ccbridge.web.double_taps.DoubleTapMiddleware",
    "ccbridge.web.login.middleware.SecureCookiesMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "ccbridge.web.error_pages.ErrorPageMiddleware",
    "ccbridge.web.login.middleware.OwnerVisitMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
    "ccbridge.web.forwarding.ForwardingMiddleware",
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/admin/"
# An app preview on another port of this host could read it otherwise.
CSRF_COOKIE_HTTPONLY = True
SESSION_COOKIE_AGE = 180 * 24 * 60 * 60

# Counted by account. Behind a proxy all callers share one address, and a local one can claim any.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "web/login/locked.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

# The wheel carries the templates inside the package; a checkout has them beside it.
_templates = PACKAGE_DIR / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates if _templates.is_dir() else PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
# Safe because a file's address changes with the file.
WHITENOISE_MAX_AGE = 365 * 24 * 60 * 60
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "ccbridge.web.assets.VersionedStorage"},
}

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ja", "日本語")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]

# A 1 MB brief can grow sixfold when JSON escapes it.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024 * 1024

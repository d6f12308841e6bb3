"""Every process needs these settings: the data folder, the database, the queue and the log."""

import multiprocessing
import os
from pathlib import Path

from ccbridge.settings import environment as env

DATA_DIR = env.open_data_folder()
# A runner empties its own environment before it starts Claude Code.
SERVICE_ENVIRONMENT = {**os.environ, "CCBRIDGE_HOME": str(DATA_DIR), env.INHERITED: str(DATA_DIR)}
PACKAGE_DIR = Path(__file__).resolve().parent.parent

HOST = env.text("CCBRIDGE_HOST", "127.0.0.1")
PORT = int(env.number("CCBRIDGE_PORT", 8000, least=1))
PUBLIC_PORT = int(env.number("CCBRIDGE_PUBLIC_PORT", 0))
CONFIGURED_URL = env.url("CCBRIDGE_URL")
BASE_URL = CONFIGURED_URL or env.listening_url(HOST, PORT)
MACHINE = env.machine_name(DATA_DIR)
CONFIGURED_MACHINE_URL = env.url("CCBRIDGE_MACHINE_URL")
PUBLIC_URL = env.url("CCBRIDGE_PUBLIC_URL").removesuffix("/mcp")
PREVIEW_PORT = int(env.number("CCBRIDGE_PREVIEW_PORT", 0))
CONFIGURED_PREVIEW_URL = env.own_origin("CCBRIDGE_PREVIEW_URL", apart_from=(BASE_URL, PUBLIC_URL))
PREVIEW_URL = CONFIGURED_PREVIEW_URL or env.listening_url(HOST, PREVIEW_PORT)
PREVIEW_IDLE_SECONDS = env.number("CCBRIDGE_PREVIEW_IDLE_MINUTES", 30, least=0.01) * 60
PING_URL = env.url("CCBRIDGE_PING_URL")
FORGE_TOKEN = env.text("CCBRIDGE_FORGE_TOKEN")
NOTIFY_URLS = env.text("CCBRIDGE_NOTIFY").split()
CLAUDE_PATH = env.text("CCBRIDGE_CLAUDE_PATH")
MAX_RUNNING = int(env.number("CCBRIDGE_MAX_RUNNING", 3, least=1))
LINGER_SECONDS = env.number("CCBRIDGE_LINGER_MINUTES", 5) * 60
SILENCE_SECONDS = env.number("CCBRIDGE_SILENCE_MINUTES", 15, least=0.01) * 60
IS_DEMO = bool(env.text("CCBRIDGE_DEMO"))

# Named here because notifications lie below jobs.
BADGE_COUNTER = "jobs.services.attention.count_needs"

DEBUG = False
SECRET_KEY = env.secret_key(DATA_DIR)
TIME_ZONE = env.time_zone()
USE_TZ = True
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES = {"default": env.database(DATA_DIR)}

INSTALLED_APPS = [
    "ccbridge.demo",
    "ccbridge.supervisor",
    "ccbridge.ops",
    "ccbridge.web",
    "jobs",
    "artifacts",
    "repos",
    "ccbridge.core",
    "ccbridge.web.apps.PhoneAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_q",
    "django_htmx",
    "oauth2_provider",
    "axes",
]

# With another start method, the default on macOS, importing django-q2 starts a resource tracker process.
multiprocessing.set_start_method("fork", force=True)
# Tasks only start other processes, so one worker is enough.
Q_CLUSTER = {
    "name": "default",
    "orm": "default",
    "broker_class": "ccbridge.core.broker.WakingBroker",
    "workers": 1,
    "poll": 0,  # The broker does its own waiting.
    "guard_cycle": 2,
    "timeout": 120,
    "retry": 180,
    "max_attempts": 1,
    "ack_failures": True,
    "queue_limit": 1,
    "bulk": 1,
    "recycle": 1_000_000,
    # A cron schedule goes on from the present either way. With False, the scheduler would spin, holding
    # the write lock, whenever the next run's local time is earlier because the clocks go back.
    "catch_up": True,
    "save_limit": -1,
    "log_level": "WARNING",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}

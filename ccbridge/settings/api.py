"""These settings serve the API's docs page."""

from importlib.util import find_spec
from pathlib import Path

# Swagger UI comes with ninja, which as an installed app would be imported by every process.
_ninja = find_spec("ninja")
STATICFILES_DIRS = [Path(_ninja.origin).with_name("static")] if _ninja and _ninja.origin else []

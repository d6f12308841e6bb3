from ccbridge.settings.api import *  # noqa: F403
from ccbridge.settings.base import *  # noqa: F403
from ccbridge.settings.oauth import *  # noqa: F403
from ccbridge.settings.pages import *  # noqa: F403

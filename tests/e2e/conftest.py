import re

import pytest


@pytest.fixture
def name(request):
    """A repo name that no other test uses."""
    return re.sub(r"\W", "-", request.node.name.removeprefix("test_"))[:60].strip("-")

"""The setting `machine`, for an owner who has one."""

import pytest

from tests.support.commands import refused, run


@pytest.fixture(autouse=True)
def name(settings):
    settings.MACHINE = "studio"


def test_a_file_may_name_this_machine_and_the_export_fits_any(load, home, in_effect):
    assert load('[repos.app]\npath = "app"\nmachine = "Studio"') == f'Added app\n  path: "{home}/app"\n'
    assert load('[repos.app]\nmachine = ""') == "Nothing changed.\n"
    assert in_effect().machine == "studio"
    assert run("export_config") == f'[repos.app]\npath = "{home}/app"\n'


def test_an_unknown_machine_is_refused(load):
    with refused("[repos.app] machine:", "'laptop'", "choose one of: studio"):
        load('[repos.app]\npath = "app"\nmachine = "laptop"')
    with refused("machine:", "in quotes"):
        load('[repos.app]\npath = "app"\nmachine = 2')
    with refused("put it under [repos.NAME]"):
        load('[defaults]\nmachine = "studio"')
    with refused("choose one of: studio"):
        run("add_repo", "~/app", "--machine", "laptop")

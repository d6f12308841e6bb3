import pytest

from repos.git.remotes import Address, parse_address


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://github.com/me/app", "https://github.com"),
        ("https://me:secret@GitHub.com/me/app.git/", "https://github.com"),
        ("git@github.com:me/app.git", "https://github.com"),
        ("ssh://git@ssh.github.com:443/me/app.git", "https://github.com"),
        ("ssh://git@forge.example:2222/me/app.git", "https://forge.example"),
        ("http://forge.example:3000/git/me/app.git", "http://forge.example:3000/git"),
    ],
)
def test_a_remotes_url_gives_its_forge(url, site):
    assert parse_address(url) == Address(site, "me", "app")


@pytest.mark.parametrize(
    "url", ["", "/srv/me/app.git", "../me/app", "file:///me/app", "https://host/app", "http://[/a/b"]
)
def test_other_remotes_have_no_forge(url):
    assert parse_address(url) is None

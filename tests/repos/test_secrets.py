import pytest

from repos.secrets import Mask
from repos.settings import settings_of

SECRETS = ["/x7Kq+9fLm2/Zt0pW==", "/" + "k" * 5000]


@pytest.mark.parametrize("secret", SECRETS, ids=["short", "too long for a path"])
@pytest.mark.parametrize("source", ["env", "env_pass", "service", "claude.env", "secret key"])
def test_a_secret_that_begins_with_a_slash_is_masked(make_repo, settings, data_dir, source, secret):
    repo = make_repo(env={"API_KEY": secret} if source == "env" else {}, env_pass=["PASSED"])
    if source == "claude.env":
        (data_dir / "claude.env").write_text(f"ANTHROPIC_API_KEY={secret}\n")
    elif source == "secret key":
        settings.SECRET_KEY = secret
    elif source != "env":
        settings.SERVICE_ENVIRONMENT["PASSED" if source == "env_pass" else "A_TOKEN"] = secret

    assert Mask(settings_of(repo))(f"key={secret}.") == "key=[secret]."


def test_a_path_that_exists_is_not_masked(make_repo, tmp_path):
    (key_file := tmp_path / "key.pem").touch()
    repo = make_repo(env={"KEY_FILE": str(key_file), "KEY_FOLDER": str(tmp_path)})

    assert Mask(settings_of(repo))(f"cat {key_file}") == f"cat {key_file}"

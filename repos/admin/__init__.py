from repos.admin import defaults  # noqa: F401

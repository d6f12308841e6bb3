"""Finds jobs by their labels."""

import json
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from jobs.models import Job


def has_label(labels: Mapping[str, Any], wanted: str) -> bool:
    """`wanted` is `name=value`, or a name alone. A boolean may be written as in JSON or as in Python."""
    return wanted in labels or any(
        wanted in (f"{name}={value}", f"{name}={json.dumps(value)}")
        for name, value in labels.items()
        if wanted.startswith(name)
    )


def ids_with_label(jobs: QuerySet[Job], wanted: str) -> list[int]:
    # Not a JSON lookup: those read a name such as 2024 as an index, and a value such as "1" as a number.
    rows = jobs.exclude(labels={}).values_list("pk", "labels")
    return [pk for pk, labels in rows.iterator() if has_label(labels, wanted)]

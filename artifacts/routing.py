"""This decorator runs a service on the machine that has its artifact."""

from artifacts.models import Artifact
from ccbridge.core.machines import calls

on_artifacts_machine = calls.on_machine(calls.machine_by("artifact_id", Artifact, "pk", "job__machine"))

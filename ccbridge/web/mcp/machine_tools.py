"""Defines the MCP tool that lists the machines."""

from typing import Any

from ccbridge.core.actors import Actor
from ccbridge.web.mcp import compact
from ccbridge.web.mcp.reading_tools import reads
from ccbridge.web.mcp.registry import Arguments
from jobs.api.machines import MachineOut
from jobs.services import machines


@reads
def list_machines(given: Arguments, by: Actor) -> Any:
    """Lists the machines. The jobs of one that is not online wait for it."""
    found = [MachineOut.model_validate(each) for each in machines.list_machines(by=by)]
    return compact.page((compact.without_empty(compact.dump(each)) for each in found), len(found), 0)

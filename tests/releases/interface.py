"""Describes what a version offers as {subject: {name: description}}, and compares two descriptions."""

import json
import subprocess
import sys
from pathlib import Path

from tests.releases.history import RELEASED


def of_code(bridge, entries):
    """Returns the signatures, flags and settings, from a process in which no setting is changed."""
    env = {name: bridge.env[name] for name in ("PATH", "HOME", "LANG", "PYTHONPATH", "CCBRIDGE_HOME")}
    command = [sys.executable, "-P", Path(__file__).with_name("probe.py"), *entries]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def of_rest(bridge):
    document, found = bridge.get("/openapi.json"), {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            found[route] = _request(operation, document)
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    found[f"{route} {status}"] = _body(response, document, is_input=False)
    return found


def of_mcp(bridge):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    answer = bridge.request(
        "POST", "/mcp", json=call, headers={"Accept": "application/json, text/event-stream"}
    )
    schemas = {tool["name"]: tool["inputSchema"] for tool in answer.json()["result"]["tools"]}
    return {f"tool:{name}": dict(_fields(each, each, is_input=True)) for name, each in schemas.items()}


def _request(operation, document):
    given = operation.get("parameters", [])
    parameters = {
        "properties": {f"{each['in']}:{each['name']}": each["schema"] for each in given},
        "required": [f"{each['in']}:{each['name']}" for each in given if each.get("required")],
    }
    body = _body(operation.get("requestBody", {}), document, is_input=True)
    return {"x-scope": operation["x-scope"], **dict(_fields(parameters, document, is_input=True)), **body}


def _body(message, document, is_input):
    schemas = [each["schema"] for each in message.get("content", {}).values()]
    return dict(field for each in schemas for field in _fields(each, document, is_input))


def _fields(schema, document, is_input, prefix=""):
    """Yields each field under its dotted name, and each value that it may be chosen from."""
    for form in _forms(schema, document):
        yield from ((f"{prefix}{value}", "choice") for value in form.get("enum", []))
        if "items" in form:
            yield from _fields(form["items"], document, is_input, prefix)
        for name, field in form.get("properties", {}).items():
            words = ["|".join(sorted({each.get("type", "any") for each in _forms(field, document)}))]
            if is_input and name in form.get("required", []):
                words.append("required")
            if is_input and field.get("default") is not None:
                words.append(f"= {field['default']!r}")
            yield prefix + name, " ".join(words)
            yield from _fields(field, document, is_input, f"{prefix}{name}.")


def _forms(schema, document):
    """Returns the alternatives of a schema, with references followed."""
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return _forms(target, document)
    alternatives = schema.get("anyOf") or schema.get("allOf")
    return [form for each in alternatives for form in _forms(each, document)] if alternatives else [schema]


def breaches(released, today):
    """Returns a line for each thing that is gone or changed, and for each new one that a caller must give."""
    found = [f"{subject} is gone" for subject in released if subject not in today]
    for subject in sorted(released.keys() & today.keys()):
        old, new = released[subject], today[subject]
        for name in sorted(old | new):
            was, now = old.get(name), new.get(name)
            if not _is_compatible(was, now, is_nested="." in name and name.rpartition(".")[0] not in old):
                found.append(f"{subject} {name}: was {was!r}, is {now!r}")
    return found


def _is_compatible(was, now, is_nested):
    if was is None:
        return is_nested or not now.endswith("required")
    if now is not None and was.endswith("required"):  # It may have become optional.
        return now.startswith(was.removesuffix("required").strip())
    return was == now


def save(release, interface):
    """Writes one line for each description, under all the subjects that share it."""
    subjects = {}
    for subject, names in interface.items():
        subjects.setdefault(json.dumps(names, separators=(",", ":")), []).append(subject)
    lines = (f"{json.dumps(', '.join(sharing))}: {names}" for names, sharing in subjects.items())
    (RELEASED / f"{release}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def load(file):
    return {
        each: names for shared, names in json.loads(file.read_text()).items() for each in shared.split(", ")
    }

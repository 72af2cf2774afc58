"""Holds docs/openapi.yaml against the server, in both directions."""

import re

import jsonschema
import pytest
import yaml

from harness import ROOT, Client, ops_flag

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in SPEC["paths"].items()
    for method, operation in item.items()
}
WITH_BODIES = {key: operation for key, operation in OPERATIONS.items() if key[0] != "HEAD"}


def resolve(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return SPEC["components"][section][name]


def validate(value, schema):
    jsonschema.validate(value, {**schema, "components": SPEC["components"]})


def parameters(operation):
    return {p["name"]: p for p in map(resolve, operation.get("parameters", []))}


def check(client, method, target, headers=None):
    """Validates one answer, and returns which documented response it was."""
    path = target.split("?")[0]
    with client.send(method, target, headers) as call:
        status = str(call.response.status)
        response = resolve(OPERATIONS[method, path]["responses"][status])
        media_type = call.response.headers.get_content_type()
        schema = response["content"][media_type]["schema"]
        if media_type == "text/event-stream":
            validate(call.event().json, schema["properties"]["data"]["contentSchema"])
        elif media_type.endswith("json"):
            validate(call.reply().json, schema)
    return method, path, status, media_type


def listener(sidecar, operation):
    return sidecar if "app" in operation["tags"] else sidecar.ops


@pytest.fixture
def a(box):
    return box.leader("a", ops_flag())


def test_every_documented_response_is_given_and_fits_its_schema(box):
    (box.directory / "secret").write_text("secret")
    relay = box.relay()
    a = box.sidecar("a", ops_flag(), "--auth-file=secret", via=relay)
    a.secret = "secret"
    a.grant()
    seen = set()
    for (method, path), operation in WITH_BODIES.items():
        client = listener(a, operation)
        if method == "GET":
            seen.add(check(client, method, path))
        seen.add(check(client, method, f"{path}?unknown=1"))
        seen.add(check(client, method, path, {"Origin": "null"}))
        seen.add(check(Client(client.url), method, path))
    seen.add(check(a, "GET", "/leader", {"Accept": "text/event-stream"}))
    seen.add(check(a, "GET", "/fence?token=1"))
    seen.add(check(a, "POST", "/stop?token=1"))
    seen.add(check(a, "POST", "/start"))
    seen.add(check(a, "POST", "/drain"))
    seen.add(check(a, "POST", "/stop?wait=20s"))
    a.post("/start")
    a.grant()
    relay.refuse()
    seen.add(check(a, "POST", "/stop?wait=0s&rejoin=true"))
    with a.send("POST", "/start?attach=true") as attachment:
        validate(attachment.event().json, {"$ref": "#/components/schemas/Leadership"})
        seen.add(("POST", "/start", "200", attachment.response.headers.get_content_type()))
        seen.add(check(a, "POST", "/start?attach=true"))

    assert seen == {
        (method, path, status, media_type)
        for (method, path), operation in WITH_BODIES.items()
        for status, response in operation["responses"].items()
        for media_type in resolve(response)["content"]
        if status not in ("503", "default")  # test_bad_clients provokes these
    }


def test_each_route_takes_exactly_its_documented_parameters(a):
    examples = {
        name: str(parameter["example"]).lower()
        for operation in OPERATIONS.values()
        for name, parameter in parameters(operation).items()
    }
    for (method, path), operation in OPERATIONS.items():
        for name, example in examples.items():
            with listener(a, operation).send(method, f"{path}?{name}={example}") as call:
                accepted = call.response.status != 400
            assert accepted == (name in parameters(operation) or path == "/"), (method, path, name)


def test_each_listener_serves_exactly_its_documented_methods(a):
    for tag, client in [("app", a), ("ops", a.ops)]:
        for path, item in SPEC["paths"].items():
            documented = {m.upper() for m, operation in item.items() if tag in operation["tags"]}
            allowed = client.send("DELETE", path).reply().headers.get("Allow", "")
            assert set(re.findall(r"\w+", allowed)) == documented, (tag, path)


def test_the_version_is_the_binarys(box):
    assert SPEC["info"]["version"] == box.command("--version").stdout.split()[1]

"""On the same files and variables, the sidecar does as kubectl does, or refuses and says why.

The accounts have no rights, so the API server's 403 names each program's user and namespace.
"""

import base64
import json
import re
import subprocess
from dataclasses import dataclass, field
from string import Template

import pytest
import yaml

from harness import Sandbox, clean_env, eventually, free_port, pki
from harness.process import PATIENCE, kill, spawn
from harness.proxy import Proxy
from harness.sidecar import BINARY, assert_no_sanitizer_report

SERVER = "server: https://127.0.0.1:$port"
CA = "certificate-authority: $ca"
TOKEN = "token: $ann"
NAMESPACE = "namespace: one"
BASE = f"""\
apiVersion: v1
kind: Config
current-context: x
clusters:
- name: c
  cluster:
    {SERVER}
    {CA}
contexts:
- name: x
  context:
    cluster: c
    user: u
    {NAMESPACE}
users:
- name: u
  user:
    {TOKEN}
"""
OTHER = BASE.replace("127.0.0.1", "localhost").replace("$ann", "$bob").replace(": one", ": two")
AS_OTHER = {"host": "localhost", "user": "bob", "namespace": "two"}
JSON = json.dumps(yaml.safe_load(BASE), indent="\t")


def swap(line, *lines, text=BASE):
    """The file with one field of the cluster, the context or the user replaced by others."""
    assert line in text
    return text.replace(line, "\n    ".join(lines))


def add(line, *lines):
    return swap(line, line, *lines)


V1 = "client.authentication.k8s.io/v1"
CREDENTIAL = f"apiVersion: {V1}\nkind: ExecCredential\nstatus:\n  token: $bob\n"


def with_plugin(script="cat $here/output", text=BASE, **fields):
    plugin = {"apiVersion": V1, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}
    return swap(TOKEN, f"exec: {json.dumps(plugin | fields)}", text=text)


@dataclass
class Case:
    config: str
    files: dict[str, str] = field(default_factory=dict)
    paths: str = "config"
    encoding: str = "utf-8"
    # What both programs must use.
    host: str = "127.0.0.1"
    user: str = "ann"
    namespace: str = "one"
    # Or the cause that the sidecar must name, and whether kubectl can use the file.
    cause: str = ""
    kubectl_can: bool = False


CASES = {
    "plain": Case(BASE),
    "no kind or version": Case(BASE.split("\n", 2)[2]),
    "a Secret": Case(BASE.replace("Config", "Secret"), cause="kind: Config"),
    "empty": Case("", cause="current-context"),
    "BOM, CRLF and comments": Case(("\ufeff# généré\n" + BASE + "# fin").replace("\n", "\r\n")),
    "UTF-16 from PowerShell": Case(BASE.replace("\n", "\r\n"), encoding="utf-16"),
    "CR as the line end": Case(BASE.replace("\n", "\r"), cause="line end", kubectl_can=True),
    "a pasted line separator": Case(
        swap(NAMESPACE, "# note\u2028", NAMESPACE).replace("\u2028\n", "\u2028"),
        cause="line end",
        kubectl_can=True,
    ),
    "a field that is indented too little": Case(
        swap("  " + NAMESPACE, NAMESPACE), namespace="default"
    ),
    "JSON with tabs": Case(JSON),
    "JSON with a repeated key": Case(
        swap('"one"', '"one", "namespace": "two"', text=JSON), namespace="two"
    ),
    "indented with a tab": Case(BASE.replace("    user: u", "\tuser: u"), cause="line 13"),
    "appended to another": Case(BASE + OTHER, **AS_OTHER),
    "appended with its BOM": Case(BASE + "\ufeff" + OTHER, **AS_OTHER),
    "appended to JSON": Case(JSON + "\n" + OTHER),
    "appended without a line end": Case(BASE.replace("$ann\n", "${ann}") + OTHER, cause="line 18"),
    "appended, and the context is gone": Case(BASE + "contexts: []\n", cause='context named "x"'),
    "a repeated field": Case(add(NAMESPACE, "namespace: two"), namespace="two"),
    "a field repeated as null": Case(add(NAMESPACE, "namespace:"), namespace="default"),
    "two documents": Case(f"---\n{BASE}---\n{OTHER}...\n"),
    "an empty first document": Case(f"---\n---\n{BASE}", cause="current-context"),
    "an alias": Case("ns: &ns two\n" + swap(NAMESPACE, "namespace: *ns"), namespace="two"),
    "an unknown alias": Case(swap(NAMESPACE, "namespace: *ns"), cause="anchor"),
    "an alias of itself": Case(BASE + "loop: &loop [*loop]\n", cause="aliases"),
    "a merge before the field": Case(swap(NAMESPACE, "<<: {namespace: two}", NAMESPACE)),
    "a merge after the field": Case(add(NAMESPACE, "<<: {namespace: two}"), namespace="two"),
    "a merge of several": Case(
        "a: &a {namespace: two}\n" + swap(NAMESPACE, "<<: [*a, {namespace: three}]"),
        namespace="two",
    ),
    "a quoted merge key": Case(add(NAMESPACE, '"<<": {namespace: two}')),
    "a merge of text": Case(add(NAMESPACE, "<<: two"), cause="merge key"),
    "keys in another case": Case(swap(NAMESPACE, "Namespace: two"), namespace="default"),
    "the server's key in another case": Case(BASE.replace("server", "Server"), cause="no server"),
    "unknown fields": Case(add(CA, "colour: [1, {a: ~}]", "disable-compression: true") + "7: x\n"),
    "null entries and empty fields": Case(
        add(TOKEN, "username: ''", "as-groups: []", "exec: null") + "- null\n"
    ),
    "a name twice in a list": Case(BASE + "- {name: u, user: {token: $bob}}\n", cause='"u" twice'),
    "an unused name twice": Case(BASE + "- name: v\n- name: v\n", cause='"v" twice'),
    "a user without a name": Case(swap("user: u", "", text=BASE.replace("name: u\n  ", ""))),
    "a number as a name": Case(swap(NAMESPACE, "namespace: 2024"), cause="in quotes"),
    "a no as a name": Case(swap(NAMESPACE, "namespace: no"), cause="in quotes"),
    "a quoted number": Case(swap(NAMESPACE, "namespace: '007'"), namespace="007"),
    "a name that starts like a number": Case(swap(NAMESPACE, "namespace: 1e"), namespace="1e"),
    "a date as a name": Case(swap(NAMESPACE, "namespace: 2024-01-02"), namespace="2024-01-02"),
    "a string tag": Case(swap(NAMESPACE, "namespace: !!str 12"), namespace="12"),
    "a binary tag": Case(
        swap(NAMESPACE, "namespace: !!binary b25l"), cause="tag", kubectl_can=True
    ),
    "a folded token": Case(swap(TOKEN, "token: >-", "  $ann")),
    "yes as true": Case(swap(CA, "insecure-skip-tls-verify: yes")),
    "a quoted true": Case(swap(CA, "insecure-skip-tls-verify: 'true'"), cause="without quotes"),
    "a CA and no verification": Case(add(CA, "insecure-skip-tls-verify: true"), cause="insecure"),
    "a CA in wrapped base64": Case(swap(CA, "certificate-authority-data: |", "  $wrapped_ca")),
    "a CA given twice": Case(add(CA, "certificate-authority-data: $inline_ca"), cause="both"),
    "a scheme in capitals": Case(swap(SERVER, "server: HTTPS://127.0.0.1:$port/")),
    "a server with no scheme": Case(swap(SERVER, "server: 127.0.0.1:$port"), cause="https://"),
    "a login in the server": Case(
        swap("https://", "https://me:pw@"), user="anonymous", cause="password", kubectl_can=True
    ),
    "a client certificate": Case(
        swap(TOKEN, "client-certificate: $cert", "client-key: $key"), user="cy"
    ),
    "a certificate and a token": Case(
        add(TOKEN, "client-certificate: $cert", "client-key: $key"), user="cy"
    ),
    "a token and its file": Case(add(TOKEN, "tokenFile: t"), {"t": "$bob\n"}, user="bob"),
    "a token and a missing file": Case(add(TOKEN, "tokenFile: gone")),
    "a token and an empty file": Case(add(TOKEN, "tokenFile: t"), {"t": ""}),
    "only a missing file": Case(swap(TOKEN, "tokenFile: gone"), cause="gone"),
    "a path through a missing directory": Case(swap(TOKEN, "tokenFile: gone/../t"), {"t": "$ann"}),
    "a token and a password": Case(add(TOKEN, "password: pw"), cause="password"),
    "impersonation": Case(swap(TOKEN, "token: $admin", "as: ann"), cause='"as"', kubectl_can=True),
    "impersonation of extras": Case(add(TOKEN, "as-user-extra: {a: [b]}"), cause="as-user-extra"),
    "impersonation over http": Case(swap("https", "http", text=add(TOKEN, "as: b")), cause='"as"'),
    "an auth provider": Case(swap(TOKEN, "auth-provider: {name: gcp}"), cause="auth-provider"),
    "two files": Case(BASE, {"other": OTHER}, "other:config", **AS_OTHER),
    "missing, empty and repeated files": Case(BASE, {"empty": ""}, "gone::empty:config:config"),
    "entries are not merged": Case(
        BASE,
        {"a": "contexts: [{name: x, context: {cluster: c, user: u}}]"},
        "a:config",
        namespace="default",
    ),
    "each file has its own directory": Case(
        BASE,
        {"d/a": "users: [{name: u, user: {tokenFile: t}}]", "d/t": "$bob"},
        "d/a:config",
        user="bob",
    ),
    "a broken second file": Case(BASE, {"b": "users: {a: b}"}, "config:b", cause="needs a list"),
    "a plugin that prints YAML": Case(
        with_plugin(),
        {"output": CREDENTIAL + "  expirationTimestamp: 2999-01-01T00:00:00Z"},
        user="bob",
    ),
    "a command beside the file, not on the PATH": Case(
        with_plugin(command="./sh"), cause="No such file"
    ),
    "a plugin of another version": Case(
        with_plugin(), {"output": CREDENTIAL.replace("v1", "v1beta1")}, cause="apiVersion"
    ),
    "a plugin that chats": Case(
        with_plugin(), {"output": "Logged in.\n" + CREDENTIAL}, cause="line 2"
    ),
    "a plugin with a bad expiry": Case(
        with_plugin(),
        {"output": CREDENTIAL + "  expirationTimestamp: soon"},
        cause="expirationTimestamp",
    ),
    "a plugin with no mode": Case(with_plugin(interactiveMode=None), cause="interactiveMode"),
    "a plugin with a number as an argument": Case(with_plugin(args=[1]), cause="in quotes"),
    "a plugin with a repeated variable": Case(
        with_plugin("cat $here/$$(printenv F)", env=[{"name": "F", "value": v} for v in "ab"]),
        {"a": "", "b": CREDENTIAL},
        user="bob",
    ),
    "a plugin that reads its extension": Case(
        with_plugin(
            "printenv KUBERNETES_EXEC_INFO | grep -q 'config.:..audience' && cat $here/output",
            add(
                CA,
                "extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]",
            ),
            provideClusterInfo=True,
        ),
        {"output": CREDENTIAL},
        user="bob",
    ),
}


@pytest.fixture(scope="module")
def values(cluster, tmp_path_factory):
    """What the $names in the files stand for."""
    with Sandbox(cluster, tmp_path_factory.mktemp("accounts")) as box:
        pair = pki.issue(box.directory / "cy", cluster.ca)
        yield {
            "port": cluster.port,
            "ca": cluster.ca.cert,
            "inline_ca": base64.b64encode(cluster.ca.cert.read_bytes()).decode(),
            "wrapped_ca": base64.encodebytes(cluster.ca.cert.read_bytes())
            .decode()
            .replace("\n", "\n      "),
            "cert": pair.cert,
            "key": pair.key,
            "admin": cluster.admin.credentials.token,
            **{name: box.account(name).token for name in ("ann", "bob")},
        }


def run_kubectl(home, env):
    argv = ["kubectl", "-v=6", "create", "configmap", "demo"]
    pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.run(
        argv, env=clean_env(home, env), cwd=home, timeout=PATIENCE, **pipes
    ).stderr


def run_sidecar(home, env):
    """Its output up to its exit, or up to the outcome of its first request."""
    log = home / "sidecar.log"
    argv = [BINARY, "run", "--lease=demo", f"--listen=127.0.0.1:{free_port()}"]
    process = spawn(argv, clean_env(home, env), log, cwd=home)
    try:
        outcome = re.compile("(answered 40|no usable answer|from the exec plugin).*\n")
        eventually(
            lambda: process.poll() is not None or outcome.search(log.read_text()),
            "an outcome",
            interval=0.01,
        )
    finally:
        kill(process)
    assert_no_sanitizer_report(log.read_text())
    return log.read_text().replace('\\"', '"')


def destination(output):
    """The host, port, user and namespace of a request that the API server has authenticated."""
    denial = re.search(r'User "(?:\S+:)?(\S+)" cannot .*? in the namespace "(.*?)"', output)
    server = re.search(r'(?:url|server)="?https://(?:\S+@)?([\w.]+):(\d+)', output)
    return denial and (server[1], int(server[2]), *denial.groups())


@pytest.mark.parametrize("name", CASES)
def test_a_kubeconfig(name, values, tmp_path):
    case = CASES[name]
    for path, text in {"config": case.config, **case.files}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        content = Template(text).substitute(values, here=tmp_path)
        (tmp_path / path).write_bytes(content.encode(case.encoding))
    env = {"KUBECONFIG": case.paths}
    theirs, ours = run_kubectl(tmp_path, env), run_sidecar(tmp_path, env)

    expected = (case.host, values["port"], case.user, case.namespace)
    assert destination(theirs) == (expected if case.kubectl_can or not case.cause else None), theirs
    assert destination(ours) == (None if case.cause else expected), ours
    assert case.cause in ours.replace(str(tmp_path), "")
    assert values["ann"] not in ours
    assert values["bob"] not in ours


# Only the test's proxy knows the way there. The first label is too long for DNS, so a program that
# bypasses the proxy fails without sending a query.
WITNESS = "w" * 64 + ".witness.test"
# Not a loopback address by its looks, yet Linux takes it for one.
ANY = "0.0.0.0"
VIA_PROXY = {"HTTPS_PROXY": "http://$proxy"}

# The server's host, the variables, and whether the proxy is used.
PROXY_CASES = [
    (WITNESS, VIA_PROXY, True),
    (WITNESS, {"https_proxy": "$proxy", "HTTPS_PROXY": ""}, True),
    (WITNESS, {"HTTPS_PROXY": "me:pw@$proxy/", "https_proxy": "127.0.0.1:1"}, True),
    (WITNESS, {"HTTPS_PROXY": "socks5h://$proxy"}, True),
    (WITNESS, {"HTTP_PROXY": "$proxy", "ALL_PROXY": "$proxy"}, False),
    (WITNESS, VIA_PROXY | {"NO_PROXY": "*"}, False),
    (WITNESS, VIA_PROXY | {"no_proxy": "a.test, WITNESS.test"}, False),
    (WITNESS, VIA_PROXY | {"NO_PROXY": "a.test", "no_proxy": "*"}, True),
    (WITNESS, VIA_PROXY | {"NO_PROXY": "*.witness.test:$port"}, False),
    (WITNESS, VIA_PROXY | {"NO_PROXY": WITNESS}, False),
    (
        WITNESS,
        VIA_PROXY | {"NO_PROXY": f".{WITNESS},ness.test,witness.test:1,w*,a.test test"},
        True,
    ),
    (ANY, VIA_PROXY | {"NO_PROXY": "0.0.1.0/23"}, False),
    (ANY, VIA_PROXY | {"NO_PROXY": "[::ffff:0.0.0.0]:$port"}, False),
    (ANY, VIA_PROXY | {"NO_PROXY": "0.0.1.0/24,::/0,0.0.0.0/33,.0,0.0.0.0:1"}, True),
    ("127.0.0.1", VIA_PROXY, False),
    ("localhost", VIA_PROXY, False),
]


@pytest.mark.parametrize(("host", "variables", "is_proxied"), PROXY_CASES)
def test_proxy_variables(host, variables, is_proxied, values, cluster, tmp_path):
    config = swap(SERVER, f"server: https://{host}:$port", "tls-server-name: localhost")
    (tmp_path / "config").write_text(Template(config).substitute(values))
    scheme = "socks5" if "socks5" in str(variables) else "http"
    logins = []
    for run in (run_kubectl, run_sidecar):
        with Proxy(scheme, cluster.port, cluster.serving) as proxy:
            env = {
                k: Template(v).substitute(values, proxy=proxy.address) for k, v in variables.items()
            }
            output = run(tmp_path, env | {"KUBECONFIG": "config"})
        assert set(proxy.targets) == ({f"{host}:{cluster.port}"} if is_proxied else set()), output
        assert bool(destination(output)) == (is_proxied or host != WITNESS), output
        logins.append(set(proxy.logins))
    assert logins[0] == logins[1]

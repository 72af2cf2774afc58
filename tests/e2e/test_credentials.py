"""Kubeconfigs as the common tools write them, in-cluster files, plugins, proxies and refusals."""

import base64
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from harness import FAST, Response, clean_env, eventually, free_port, pki
from harness.account_dir import AccountDir
from harness.proxy import Proxy
from harness.sandbox import LEASE_VERBS

# Not loopback by its looks, so the proxy variables apply, yet no packet for it leaves this machine.
UNLISTED = "https://0.0.0.0:1"


def inline(*paths):
    return base64.b64encode(b"".join(path.read_bytes() for path in paths)).decode()


def config(box, user=None, **cluster):
    """The sandbox's kubeconfig with another user, or other cluster fields (None removes one)."""
    result = box.credentials.kubeconfig()
    fields = result["clusters"][0]["cluster"]
    fields |= {name.replace("_", "-"): value for name, value in cluster.items()}
    result["clusters"][0]["cluster"] = {k: v for k, v in fields.items() if v is not None}
    if user is not None:
        result["users"][0]["user"] = user
    return result


def write(box, content, name="config"):
    path = box.directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else yaml.safe_dump(content)
    path.with_suffix(".new").write_bytes(text.encode())
    return path.with_suffix(".new").replace(path)


def candidate(box, content, *flags, name="config", **options):
    return box.sidecar("a", f"--kubeconfig={write(box, content, name)}", *flags, **options)


def client_certificate(box, issuer=None):
    subject = f"/CN={box.user_name()}"
    return pki.issue(box.directory / "client", issuer or box.cluster.ca, subject=subject)


def assert_leads(box, sidecar):
    sidecar.wait_for(state="leader", lease=f"{box.namespace}/demo", error="")


def test_switching_the_current_context_does_not_move_a_running_sidecar(box):
    content = config(box)
    a = candidate(box, content)
    token = a.grant()["token"]
    elsewhere = box.relay()
    content["clusters"].append({"name": "other", "cluster": {"server": elsewhere.url}})
    content["contexts"].append({"name": "other", "context": {"cluster": "other"}})
    write(box, content | {"current-context": "other"})
    box.wait_for_renewals(3)
    assert a.status().has(token=token, error="")


def test_empty_fields_count_as_absent_and_a_token_goes_before_a_plugin(box):
    plugin = Plugin(box, fail="not wanted")
    user = {"token": box.token(), "username": "", "as-groups": [], **plugin.user}
    assert_leads(box, candidate(box, config(box, user)))
    assert plugin.calls() == []


def test_a_kubeconfig_written_by_kubectl(box):
    path, pair = box.directory / "config", client_certificate(box)
    for command in (
        f"set-cluster c --server={box.cluster.url} --certificate-authority={box.cluster.ca.cert}",
        f"set-credentials u --client-certificate={pair.cert} --client-key={pair.key}",
        f"set-context x --cluster=c --user=u --namespace={box.namespace}",
        "use-context x",
    ):
        argv = ["kubectl", f"--kubeconfig={path}", "config", *command.split()]
        subprocess.run(argv, check=True, env=clean_env(box.directory), capture_output=True)
    assert_leads(box, box.sidecar("a", f"--kubeconfig={path}"))


@pytest.mark.core
def test_inline_certificates_as_kind_and_kubeadm_write_them(box):
    pair = client_certificate(box)
    user = {"client-certificate-data": inline(pair.cert), "client-key-data": inline(pair.key)}
    ca = inline(box.cluster.ca.cert)
    content = config(box, user, certificate_authority=None, certificate_authority_data=ca)
    assert_leads(box, candidate(box, content | {"preferences": {}}))


def test_a_client_certificate_chain_and_an_ec_key_as_k3s_writes_them(box):
    middle = pki.issue(box.directory / "middle", box.cluster.ca, authority=True)
    pair = client_certificate(box, middle)
    key = box.directory / "sec1.key"
    subprocess.run(["openssl", "ec", "-in", pair.key, "-out", key], check=True, capture_output=True)
    chain = inline(pair.cert, middle.cert)
    user = {"client-certificate-data": chain, "client-key-data": inline(key)}
    assert_leads(box, candidate(box, config(box, user)))


def test_a_server_url_with_a_path_as_rancher_writes_it(box):
    prefix = "/k8s/clusters/c-m-abc"

    def route(exchange):
        if not exchange.path.startswith(f"{prefix}/api"):
            return Response.failure(404, "NotFound")
        exchange.path = exchange.path.removeprefix(prefix)

    relay = box.relay()
    relay.intercept = route
    assert_leads(box, candidate(box, config(box, server=f"{relay.url}{prefix}/")))


def test_paths_are_relative_to_the_file_which_may_have_a_bom_crlf_and_comments(box):
    folder = "dossier d'été"
    write(box, box.credentials.token + "\r\n", f"{folder}/jeton")
    shutil.copy(box.cluster.ca.cert, box.directory / folder / "autorité.crt")
    content = config(box, {"tokenFile": "jeton"}, certificate_authority="./autorité.crt")
    text = "\ufeff# généré\n" + yaml.safe_dump(content, allow_unicode=True) + "# fin\n"
    assert_leads(box, candidate(box, text.replace("\n", "\r\n"), name=f"{folder}/config"))


def test_a_kubeconfig_list_is_merged_and_the_first_value_wins(box):
    whole = config(box)
    first = {key: whole[key] for key in ("current-context", "contexts", "users")}
    second = config(box, {"token": "wrong"}, certificate_authority="ca.crt")
    paths = [write(box, first, "1/config"), "missing", "", write(box, second, "2/config")]
    shutil.copy(box.cluster.ca.cert, box.directory / "2/ca.crt")
    env = {"KUBECONFIG": ":".join(map(str, paths))}
    assert_leads(box, box.bare_sidecar("a", "--lease=demo", env=env))


def test_the_home_directory_is_the_last_resort(box):
    write(box, config(box), ".kube/config")
    assert_leads(box, box.bare_sidecar("a", "--lease=demo"))


def test_context_and_namespace_flags_override_the_file(box):
    content = config(box) | {"current-context": "missing"}
    content["contexts"][0]["context"]["namespace"] = "default"
    assert_leads(box, candidate(box, content, "--context=test", f"--namespace={box.namespace}"))


def test_a_host_name_is_resolved(box):
    assert_leads(box, candidate(box, config(box, server=f"https://localhost:{box.cluster.port}")))


def test_tls_server_name_is_the_name_that_is_verified(box):
    relay = box.relay()
    relay.serve_certificate(pki.issue(box.directory / "s", box.cluster.ca, names="DNS:api.test"))
    wrong = candidate(box, config(box, server=relay.url), name="wrong")
    wrong.wait_for_error("certificate")
    assert relay.requests == []
    assert_leads(box, candidate(box, config(box, server=relay.url, tls_server_name="api.test")))


@pytest.mark.core
def test_only_the_configured_authority_is_trusted(box):
    relay = box.relay()
    stranger = pki.issue(box.directory / "stranger")
    content = config(box, server=relay.url, certificate_authority=str(stranger.cert))
    a = candidate(box, content, env={"SSL_CERT_FILE": str(box.cluster.ca.cert)})
    a.wait_for_error("certificate")
    assert relay.requests == []


def test_skipping_verification_works_and_is_warned_of(box):
    a = candidate(box, config(box, certificate_authority=None, insecure_skip_tls_verify=True))
    assert_leads(box, a)
    a.wait_for_log("warn.*verified")


@pytest.mark.core
def test_a_bad_kubeconfig_exits_2_and_names_its_cause(box):
    pair, other = client_certificate(box), pki.issue(box.directory / "other")
    for content, named in [
        ("clusters: [unclosed", "config"),
        ("just text", "config"),
        ("[" * 100_000, "config"),
        (config(box) | {"clusters": "text"}, "cluster"),
        (config(box) | {"current-context": ""}, "context"),
        (config(box) | {"current-context": "gone"}, "gone"),
        (config(box) | {"users": []}, "user"),
        (config(box, server=None), "server"),
        (config(box, server="ftp://127.0.0.1"), "server"),
        (config(box, certificate_authority="gone.crt"), "gone.crt"),
        (config(box, certificate_authority=None, certificate_authority_data="!"), "authority"),
        (config(box, certificate_authority=None, certificate_authority_data="eA=="), "certificate"),
        (config(box, proxy_url="gopher://127.0.0.1:1"), "proxy-url"),
        (config(box, {"tokenFile": "gone.token"}), "gone.token"),
        (config(box, {"token": "a\r\nX-Injected: 1"}), "token"),
        (config(box, {"client-certificate": str(pair.cert)}), "key"),
        (config(box, {"client-certificate": str(pair.cert), "client-key": str(other.key)}), "key"),
        (config(box, {"auth-provider": {"name": "gcp"}}), "auth-provider"),
    ]:
        flags = [f"--kubeconfig={write(box, content)}", f"--listen=127.0.0.1:{free_port()}"]
        result = box.command("run", "--lease=demo", *flags)
        assert result.returncode == 2, (named, result.stderr)
        assert named in result.stderr
        assert box.credentials.token not in result.stderr


def test_no_credentials_at_all(box):
    result = box.command("run", "--lease=demo")
    assert result.returncode == 2
    assert "--kubeconfig" in result.stderr


@pytest.mark.core
def test_in_cluster_credentials(box):
    write(box, "not read", ".kube/config")
    assert_leads(box, AccountDir(box).sidecar("a"))


@pytest.mark.core
def test_a_changed_kubeconfig_is_read_again(box):
    old, new = box.relay(), box.relay()
    a = candidate(box, config(box, server=old.url))
    token = a.grant()["token"]
    write(box, "half: [written")
    old.drop_connections()
    box.wait_for_renewals(2)

    write(box, config(box, {"token": box.token()}, server=new.url))
    old.refuse()
    eventually(lambda: any(r.is_lease_write for r in new.requests), "a renewal at the new address")
    a.wait_for(token=token, error="")


@pytest.mark.parametrize("verb", ["get", "watch", "create", "update"])
def test_a_403_names_the_verb_to_grant_and_granting_it_is_enough(box, verb):
    credentials = box.account("limited")
    lease_rights = {"group": "coordination.k8s.io", "account": "limited"}
    reads = {"get", "list"} if verb == "get" else {verb}
    box.allow("leases", [v for v in LEASE_VERBS if v not in reads], **lease_rights)
    if verb != "create":
        assert box.leader("earlier").post("/stop?rejoin=false&wait=20s")["released"]
    a = box.sidecar("a", credentials=credentials)
    error = a.wait_for_error("403")
    assert any(name in error for name in reads)
    assert "leases" in error
    assert "grant" in error.lower()
    a.wait_for_log(f"403 to {verb} leases")

    box.allow("leases", sorted(reads), **lease_rights)
    assert_leads(box, a)
    # While it has seen a new binding but not its Role, the server gives that as another cause.
    lines = [line for line in a.log().splitlines() if "RBAC: role" not in line]
    assert sum(f"403 to {verb} leases" in line for line in lines) == 1


def test_a_refused_token_is_reported_and_does_not_end_the_process(box):
    a = box.sidecar("a", credentials=replace(box.credentials, token="not-a-real-token"))
    assert "not-a-real-token" not in a.wait_for_error("401") + a.log()
    a.stays(1, leader=False)


def test_a_missing_namespace_is_reported(box):
    a = box.sidecar("a", "--namespace=not-there", credentials=box.admin.credentials)
    a.wait_for_error("not-there")


PLUGIN = """
import json, os, pathlib, sys, time
sidecar = os.getppid()
asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps(asked), file=calls)
status = json.loads(pathlib.Path(sys.argv[1]).read_text())
while "hang" in status and os.getppid() == sidecar:
    time.sleep(0.1)
if "fail" in status:
    sys.exit(status["fail"])
print(json.dumps({"apiVersion": asked["apiVersion"], "kind": "ExecCredential", "status": status}))
"""


class Plugin:
    """An exec credential plugin whose answer the test sets."""

    def __init__(self, box, version="v1", **status):
        self.box = box
        self.answer(**status)
        self.user = {
            "exec": {
                "apiVersion": f"client.authentication.k8s.io/{version}",
                "command": sys.executable,
                "args": ["-Sc", PLUGIN, str(box.directory / "an $answer; 'file'")],
                "env": [{"name": "CALLS", "value": str(write(box, "", "calls"))}],
                "interactiveMode": "Never",
            }
        }

    def answer(self, **status):
        write(self.box, json.dumps(status), "an $answer; 'file'")

    def calls(self):
        return [json.loads(s) for s in (self.box.directory / "calls").read_text().splitlines()]


@pytest.mark.core
@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_a_plugins_token_is_fetched_once(box, version):
    plugin = Plugin(box, version, token=box.token(), expirationTimestamp="2999-01-01T00:00:00Z")
    assert_leads(box, candidate(box, config(box, plugin.user)))
    box.wait_for_renewals(2)
    (call,) = plugin.calls()
    assert call["kind"] == "ExecCredential"
    assert call["spec"]["interactive"] is False


def test_a_plugin_may_give_a_certificate_and_ask_for_the_cluster(box):
    pair = client_certificate(box)
    certificate, key = pair.cert.read_text(), pair.key.read_text()
    plugin = Plugin(box, clientCertificateData=certificate, clientKeyData=key)
    plugin.user["exec"]["provideClusterInfo"] = True
    assert_leads(box, candidate(box, config(box, plugin.user)))
    assert plugin.calls()[0]["spec"]["cluster"]["server"] == box.cluster.url


def test_a_plugin_runs_again_when_its_token_has_expired(box):
    plugin = Plugin(box, token=box.token(), expirationTimestamp="2001-01-01T00:00:00Z")
    assert_leads(box, candidate(box, config(box, plugin.user)))
    eventually(lambda: len(plugin.calls()) > 1, "a second call")


def test_a_plugin_that_hangs_while_refreshing_costs_no_term(box):
    expiry = (datetime.now(UTC) + timedelta(seconds=16)).strftime("%Y-%m-%dT%H:%M:%SZ")
    plugin = Plugin(box, token=box.token(), expirationTimestamp=expiry)
    a = candidate(box, config(box, plugin.user))
    token = a.grant()["token"]
    plugin.answer(hang=True)
    eventually(lambda: len(plugin.calls()) > 1, "a refresh")
    box.wait_for_renewals(2)
    assert a.status().has(token=token, error="")


def test_a_plugin_runs_again_when_its_token_is_refused(box):
    plugin = Plugin(box, token="revoked")
    a = candidate(box, config(box, plugin.user))
    a.wait_for_error("401")
    plugin.answer(token=box.token())
    assert_leads(box, a)


def test_a_failing_plugin_is_reported_and_tried_again(box):
    plugin = Plugin(box, fail="please log in")
    a = candidate(box, config(box, plugin.user))
    assert "log in" not in a.wait_for_error("python") + a.log(), "its stderr may hold a secret"
    plugin.answer(token=box.token())
    assert_leads(box, a)


def test_a_slow_plugin_costs_no_term_while_the_expired_token_works(box):
    plugin = Plugin(box, token=box.token(), expirationTimestamp="2001-01-01T00:00:00Z")
    a = candidate(box, config(box, plugin.user), timings=FAST)
    token = a.grant()["token"]
    plugin.answer(hang=True)
    a.stays(FAST.deadline + 1, token=token)


def test_a_hung_plugin_blocks_neither_answers_nor_the_exit(box):
    plugin = Plugin(box, hang=True)
    a = candidate(box, config(box, plugin.user))
    eventually(plugin.calls, "the plugin to start")
    assert a.get("/fence").problem == (409, "not_leader")
    a.terminate()
    assert a.wait_exit(10) == 0


@pytest.mark.core
@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url(box, scheme):
    proxy = box.enter_context(Proxy(scheme, box.cluster.port, box.cluster.serving))
    target = f"localhost:{free_port()}"  # nothing listens there: only the proxy knows the way
    url = f"{scheme}://me:p%40ss@{proxy.address}"
    a = candidate(box, config(box, server=f"https://{target}", proxy_url=url))
    assert_leads(box, a)
    assert set(proxy.targets) == {target}
    basic = "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert set(proxy.logins) == {"me:p@ss" if scheme == "socks5" else basic}
    assert "p%40ss" not in a.log()


def test_an_unreachable_proxy_is_named_without_its_password(box):
    address = f"127.0.0.1:{free_port()}"
    a = candidate(box, config(box, proxy_url=f"http://me:hunter2@{address}"))
    assert "hunter2" not in a.wait_for_error(address) + a.log()


def test_proxy_url_goes_before_the_variables(box):
    proxy = box.enter_context(Proxy("http", box.cluster.port, box.cluster.serving))
    content = config(box, server=UNLISTED, proxy_url=proxy.url, tls_server_name="localhost")
    env = {"HTTPS_PROXY": f"127.0.0.1:{free_port()}", "NO_PROXY": "*"}
    assert_leads(box, candidate(box, content, env=env))
    assert proxy.targets


def test_a_plain_http_server_is_reached_through_http_proxy(box):
    proxy = box.enter_context(Proxy("http", None, box.cluster.serving))
    content = config(box, server=UNLISTED.replace("https", "http"))
    candidate(box, content, env={"http_proxy": proxy.url}).wait_for_error(proxy.address)
    assert proxy.connections > 0


def test_a_bad_proxy_variable_is_named_without_its_password(box):
    path = write(box, config(box, server=UNLISTED))
    env = {"https_proxy": "http://me:hunter/2@127.0.0.1:1"}
    result = box.command("run", "--lease=demo", f"--kubeconfig={path}", env=env)
    assert result.returncode == 2
    assert "https_proxy" in result.stderr
    assert "hunter" not in result.stderr


def test_the_service_account_never_uses_a_proxy_even_beyond_loopback(box):
    proxy = box.enter_context(Proxy("http", None, box.cluster.serving))
    env = {"HTTPS_PROXY": proxy.url, "KUBERNETES_SERVICE_HOST": "0.0.0.0"}
    AccountDir(box).sidecar("a", env=env).wait_for_error("not valid for 0.0.0.0")
    assert proxy.connections == 0


def test_a_token_file_takes_over_from_the_token_and_outlasts_its_own_removal(box):
    a = candidate(box, config(box, {"token": "stale", "tokenFile": "token"}))
    a.wait_for_error("401")
    path = write(box, box.token(), "token")
    assert_leads(box, a)
    path.unlink()
    a.wait_for_log("keeping the last good credentials")
    box.wait_for_renewals(2)

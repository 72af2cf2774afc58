"""What values render, and which are refused."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from chart.helm import CHART, INJECTION_API, HelmError, only, variables
from harness import BINARY

WITNESS = {"witness": {"secretName": "w", "clusterName": "east"}, "lease": {"namespace": "locks"}}
RULES = [{"apiGroups": [""], "resources": ["configmaps"]}]
ACCOUNT = {"serviceAccount": {"name": "app"}}
FENCE = {"admissionFence": {"enabled": True, "rules": RULES}, **ACCOUNT}
INJECT = {"inject": {"selector": {"app": "x"}}, **ACCOUNT}
DEMO = {"demo": {"enabled": True}}
SINGLE = {"haMode": "disabled", "replicas": 1}
WRAP = {"wrap": {"enabled": True}}
RIDE = {"rideOut": "5m"}
POLICY = {"peers": {"networkPolicy": {"enabled": True}}}


def pod_of(objects):
    return only(objects, kind="Deployment")["spec"]["template"]["spec"]


def sidecar_of(helm, values):
    return pod_of(helm.render({**DEMO, **values}))["initContainers"][0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"leaseName": "x"}, "'leaseName' not allowed"),
        ({"lease": {"renewDeadLine": "5s"}}, "'renewDeadLine' not allowed"),
        ({"lease": {"name": 'x" || true'}}, "/lease/name"),
        ({"lease": {"duration": 20}}, "/lease/duration"),
        ({"lease": {"retryPeriod": "0s"}}, "/lease/retryPeriod"),
        ({"lease": {"duration": "20500ms"}}, "whole seconds"),
        ({"lease": {"renewDeadline": "19.001s"}}, "at least 1s above"),
        ({"lease": {"retryPeriod": "12s500ms"}}, "above 1.2 times"),
        ({"drainTimeout": "14999ms"}, "drainTimeout must be at least"),
        ({"haMode": "off"}, "/haMode"),
        ({"haMode": "disabled"}, "needs replicas: 1"),
        ({"haMode": "disabled", **DEMO}, "needs replicas: 1"),
        ({"haMode": "disabled", "replicas": 2, **INJECT}, "needs replicas: 1"),
        ({**SINGLE, **FENCE}, "holds no Lease"),
        ({"listen": "unix:/tmp/api.sock"}, "/listen"),
        ({"listen": ":65536"}, "/listen"),
        ({"listen": ":4040", "auth": {"enabled": False}}, "needs the secret"),
        ({"ops": {"enabled": True, "port": 4040}}, "must differ"),
        ({"inject": INJECT["inject"]}, "needs serviceAccount.name"),
        ({**INJECT, **DEMO}, "choose one"),
        ({"witness": WITNESS["witness"]}, "needs lease.namespace"),
        ({**WITNESS, "witness": {"secretName": "w"}}, "needs witness.clusterName"),
        ({"witness": {"clusterName": "east"}}, "need witness.secretName"),
        ({**WITNESS, **FENCE}, "only its own cluster's Lease"),
        ({**WITNESS, "flowSchema": {"enabled": True}}, "enable it in the witness"),
        ({"admissionFence": {"enabled": True}, **ACCOUNT}, "needs admissionFence.rules"),
        ({"admissionFence": FENCE["admissionFence"]}, "needs serviceAccount.name"),
        ({**FENCE, "identity": "$(NODE_NAME)"}, "a token names only its pod"),
        ({"admissionFence": {"rules": [{**RULES[0], "verbs": ["*"]}]}}, "'verbs' not allowed"),
        ({"leaderLabel": "leader"}, "/leaderLabel"),
        ({"leaderLabel": "a=b", "watchPod": False}, "need watchPod"),
        ({"leaderLabel": "app=leader", **INJECT}, "a key of its own"),
        ({"service": {"enabled": True}}, "needs leaderLabel"),
        ({"podMonitor": {"enabled": True}}, "needs podSelector"),
        ({"unreadyTimeout": "0s"}, "/unreadyTimeout"),
        ({"unreadyTimeout": "5s", "watchPod": False}, "need watchPod"),
        ({"prefer": {"zone": "$(X)"}}, "/prefer/zone"),
        ({"prefer": {"zone": "a"}, "watchPod": False}, "need watchPod"),
        ({"prefer": {"newestRevision": True}, "priority": 1}, "one of priority and prefer"),
        ({"haMode": "standby", "priority": 1}, "after every active pod"),
        ({"priority": -1}, "/priority"),
        ({"wrap": {"onGain": "x"}}, "need wrap.enabled"),
        ({"wrap": {"enabled": True, "args": ["x"]}}, "wrap.args needs wrap.command"),
        ({**WRAP, **DEMO}, "one of demo.enabled and wrap.enabled"),
        ({**WRAP, "urlVariable": "LEASEHOLD_B_URL"}, "exec reads LEASEHOLD_URL"),
        ({"rideOut": True}, "/rideOut"),
        ({"rideOut": "0s"}, "above zero"),
        ({"rideOut": "6h1ms"}, "at most 6h"),
        ({**RIDE, "peers": {"port": 4040}}, "peers.port must differ"),
        ({**RIDE, "ops": {"enabled": True, "port": 4042}}, "peers.port must differ"),
        ({**RIDE, "peers": {"advertise": "no-port"}}, "/peers/advertise"),
        ({**POLICY, **DEMO}, "needs rideOut"),
        ({**POLICY, **RIDE}, "networkPolicy.enabled needs podSelector"),
        ({**POLICY, **RIDE, **DEMO, "hostNetwork": True}, "use the node's firewall"),
        ({**POLICY, **RIDE, **DEMO, **WITNESS}, "pods of other clusters"),
        ({**POLICY, **RIDE, **DEMO}, "needs peers.networkPolicy.alreadyIsolated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(helm, values, message):
    with pytest.raises(HelmError, match=re.escape(message)):
        helm.render(values, f"--api-versions={INJECTION_API}")


def test_timings_at_their_limits_pass(helm):
    lease = {"duration": "1m1s", "renewDeadline": "60000ms", "retryPeriod": "49.999s"}
    settings = variables(sidecar_of(helm, {"lease": lease, "drainTimeout": "1m"}))
    assert settings["LEASEHOLD_LEASE_DURATION"] == "1m1s"
    assert settings["LEASEHOLD_RENEW_DEADLINE"] == "60000ms"
    assert settings["LEASEHOLD_RETRY_PERIOD"] == "49.999s"


def test_injection_says_what_the_cluster_lacks(helm):
    with pytest.raises(HelmError, match="needs MutatingAdmissionPolicy, which this cluster"):
        helm.render(INJECT)


def test_every_flag_is_a_value(helm):
    local = {
        **FENCE,
        **RIDE,
        "peers": {"advertise": "[$(POD_IP)]:80"},
        "lease": {"assumeNew": True},
        "haMode": "standby",
        "drainTimeout": "1m",
        "heartbeat": "5s",
        "appContainer": "app",
        "hostNetwork": True,
        "ops": {"enabled": True},
        "leaderLabel": "role=leader",
        "unreadyTimeout": "5s",
    }
    remote = {**WITNESS, "witness": {**WITNESS["witness"], "context": "c"}, "priority": 2}
    preferring = {"prefer": {"newestRevision": True, "zone": "a"}, "takeOverAfter": "1m"}
    names = {name for v in (local, remote, preferring) for name in variables(sidecar_of(helm, v))}
    settings = {name for name in names if name.startswith("LEASEHOLD_")} - {"LEASEHOLD_URL"}

    usage = subprocess.check_output([BINARY, "run", "--help"], text=True)
    flags = set(re.findall(r"^ +(?:-\w, *)?--([a-z-]+)", usage, re.MULTILINE))
    flags -= {"help", "service-account-dir"}  # the chart mounts the account at the default
    assert settings == {"LEASEHOLD_" + flag.upper().replace("-", "_") for flag in flags}


@pytest.mark.parametrize(
    ("given", "timeout"), [("", "30s"), ("5s", "5s"), ("off", None), (False, None)]
)
def test_the_leaders_service_brings_an_unready_timeout(helm, given, timeout):
    service = {"leaderLabel": "a=b", "service": {"enabled": True, "ports": [{"port": 80}]}}
    settings = variables(sidecar_of(helm, {**service, "unreadyTimeout": given}))
    assert settings.get("LEASEHOLD_UNREADY_TIMEOUT") == timeout


def test_the_default_sidecar(helm):
    objects = helm.render(DEMO)
    assert only(objects, kind="Deployment")["spec"]["replicas"] == 3
    assert "Lease" not in {item["kind"] for item in objects}
    pod = pod_of(objects)
    sidecar = pod["initContainers"][0]
    assert sidecar["restartPolicy"] == "Always"
    assert [key for key in sidecar if key.endswith("Probe")] == []
    assert "runAsUser" not in sidecar["securityContext"]
    assert "cpu" not in sidecar["resources"]["limits"]
    assert "ports" not in sidecar
    assert not {"LEASEHOLD_UNREADY_TIMEOUT", "LEASEHOLD_PRIORITY"} & set(variables(sidecar))
    assert variables(pod["containers"][0]) == {"LEASEHOLD_URL": "http://127.0.0.1:4040"}


@pytest.mark.parametrize(
    ("values", "url", "secret"),
    [
        ({"hostNetwork": True}, "http://127.0.0.1:4040", True),
        ({"hostNetwork": True, "auth": {"enabled": False}}, "http://127.0.0.1:4040", False),
        ({"listen": "localhost:80"}, "http://127.0.0.1:80", False),
        ({"listen": ":80"}, "http://127.0.0.1:80", True),
        ({"listen": "[::]:80"}, "http://[::1]:80", True),
        ({"listen": "unix:/run/leasehold/a.sock"}, "unix:/run/leasehold/a.sock", False),
    ],
)
def test_the_app_is_told_how_to_reach_the_sidecar(helm, values, url, secret):
    pod = pod_of(helm.render({**DEMO, **values}))
    app = variables(pod["containers"][0])
    assert app["LEASEHOLD_URL"] == url
    assert ("LEASEHOLD_AUTH_FILE" in app) == secret
    assert app.items() <= variables(pod["initContainers"][0]).items()


def test_a_witness_prefixes_identities_and_needs_no_local_lease_rights(helm):
    witness = {**WITNESS["witness"], "context": 'a "$(POD_NAME)"'}
    objects = helm.render({**DEMO, **WITNESS, "witness": witness})
    settings = variables(pod_of(objects)["initContainers"][0])
    assert settings["LEASEHOLD_IDENTITY"] == "east-$(POD_NAME)"
    assert settings["LEASEHOLD_CONTEXT"] == 'a "$$(POD_NAME)"'
    assert [rule["resources"] for rule in only(objects, kind="Role")["rules"]] == [["pods"]]


def test_without_ha_there_are_no_rights_and_no_second_pod(helm):
    objects = helm.render({**DEMO, **SINGLE, **RIDE})
    assert "ports" not in pod_of(objects)["initContainers"][0]
    assert {item["kind"] for item in objects} == {"ServiceAccount", "Deployment"}
    assert only(objects, kind="Deployment")["spec"]["strategy"] == {"type": "Recreate"}


def test_a_parent_chart_passes_its_values_and_its_replicas(helm):
    parent = helm.parent()
    objects = helm.render({"leasehold": {"log": {"format": "json"}}}, chart=parent)
    pod = pod_of(objects)
    assert variables(pod["initContainers"][0])["LEASEHOLD_LOG_FORMAT"] == "json"
    assert pod["serviceAccountName"] == only(objects, kind="ServiceAccount")["metadata"]["name"]

    disabled = {"leasehold": {"haMode": "disabled"}}
    assert pod_of(helm.render({**disabled, "replicas": 1}, chart=parent))
    with pytest.raises(HelmError, match="needs replicas: 1"):
        helm.render({**disabled, "replicas": 2}, chart=parent)
    with pytest.raises(HelmError, match="whole seconds"):
        helm.render({"leasehold": {"lease": {"duration": "20.5s"}}}, chart=parent)


def test_the_seccomp_profile_is_left_to_openshift_or_taken_out_by_one_value(helm):
    def context(objects):
        return pod_of(objects)["initContainers"][0]["securityContext"]

    assert context(helm.render(DEMO))["seccompProfile"] == {"type": "RuntimeDefault"}
    on_openshift = context(helm.render(DEMO, "--api-versions=security.openshift.io/v1"))
    assert "seccompProfile" not in on_openshift
    assert on_openshift["runAsNonRoot"]
    without = {"securityContext": {"seccompProfile": None}}
    assert context(helm.render({**DEMO, **without})) == on_openshift
    assert context(helm.render({"leasehold": without}, chart=helm.parent())) == on_openshift


def test_the_pod_monitor_finds_the_ops_port(helm):
    objects = helm.render({**DEMO, "podMonitor": {"enabled": True, "labels": {"team": "a"}}})
    monitor = only(objects, kind="PodMonitor")
    template = only(objects, kind="Deployment")["spec"]["template"]
    sidecar = template["spec"]["initContainers"][0]
    port = only(sidecar["ports"], name=monitor["spec"]["podMetricsEndpoints"][0]["port"])
    assert variables(sidecar)["LEASEHOLD_OPS_LISTEN"] == f":{port['containerPort']}"
    assert monitor["spec"]["selector"]["matchLabels"] == template["metadata"]["labels"]
    assert monitor["metadata"]["labels"]["team"] == "a"


def test_the_schema_has_the_keys_of_the_values():
    def compare(values, schema):
        assert set(values) == set(schema["properties"])
        assert schema["additionalProperties"] is False
        for key, value in values.items():
            if "properties" in schema["properties"][key]:
                compare(value, schema["properties"][key])

    values = yaml.safe_load((CHART / "values.yaml").read_text())
    from_helm = {"global": {}, "enabled": True}
    compare({**values, **from_helm}, json.loads((CHART / "values.schema.json").read_text()))


def test_the_values_table_is_current(tmp_path):
    copy = shutil.copytree(CHART, tmp_path / "chart")
    subprocess.run(["helm-docs", "--sort-values-order=file"], cwd=copy, check=True)
    assert (CHART / "README.md").read_text() == (copy / "README.md").read_text()


def test_the_chart_lints_and_has_the_binarys_version(helm):
    helm.run("lint", "--strict", CHART)
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"]
    assert chart["version"] in subprocess.check_output([BINARY, "--version"], text=True).split()

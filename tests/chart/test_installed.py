"""The chart on a real API server: its rights, its pods at admission, and its API priority."""

import base64
import json
import secrets

import pytest

from chart.admission import admitted, injected
from chart.helm import CHART, TWO_ELECTIONS, HelmError, only, paste, variables
from harness import ApiError, eventually
from harness.fence import Pod, fence_values, refusal

ACCOUNT = {"serviceAccount": {"name": "charted"}}
APP = {"name": "app", "image": "localhost/app"}


def rights(box, token, namespace):
    """Everything that the token may do there."""
    path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    review = box.api_as(token).post(path, {"spec": {"namespace": namespace}})
    return {
        " ".join([verb, resource, *rule.get("resourceNames", [])])
        for rule in review["status"]["resourceRules"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
        if not resource.startswith("selfsubject")
    }


def another_namespace(box):
    name = f"other-{secrets.token_hex(4)}"
    box.admin.post("/api/v1/namespaces", {"metadata": {"name": name}})
    box.admin.post(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "app"}})
    return name


def test_rights_follow_the_values(box, release):
    token = box.account("charted").token
    lease = {f"{verb} leases demo" for verb in ("get", "list", "watch", "update")}
    lease |= {"create leases", "patch leases demo.leasehold-candidates"}
    pods = {"get pods", "list pods", "watch pods"}

    def expect(namespace, wanted):
        eventually(lambda: rights(box, token, namespace) == wanted, f"just {sorted(wanted)}")

    release.install(ACCOUNT)
    expect(box.namespace, lease | pods | {"create events"})

    elsewhere = another_namespace(box)
    changes = {"events": False, "leaderLabel": "role=leader", "lease": {"namespace": elsewhere}}
    release.install({**ACCOUNT, **changes})
    expect(box.namespace, pods | {"patch pods"})
    expect(elsewhere, lease)

    release.install({**ACCOUNT, **changes, "prefer": {"newestRevision": True, "zone": "a"}})
    expect(box.namespace, pods | {"patch pods", "get replicasets", "get nodes"})
    expect(elsewhere, lease | {"get nodes"})


def test_the_rights_suffice_and_the_lease_outlives_the_release(box, release):
    credentials = box.account("charted")
    release.install(ACCOUNT)
    first = box.sidecar("a", credentials=credentials)
    first.grant()
    second = box.sidecar("b", credentials=credentials)
    second.wait_for(name="a")
    first.post("/stop?rejoin=false")
    second.grant()
    assert second.status()["error"] == ""
    eventually(lambda: box.admin.get(f"{box.core}/events")["items"], "an Event")
    eventually(lambda: box.admin.find(f"{box.lease_path}.leasehold-candidates"), "the candidates")

    uid = box.lease()["metadata"]["uid"]
    release.uninstall()
    assert box.lease()["metadata"]["uid"] == uid


def test_a_follower_may_list_itself_through_the_fence(box, release):
    leases = [{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}]
    release.install(fence_values(leases))
    holder, follower = Pod(box, "a"), Pod(box, "b")
    sidecar = holder.sidecar()
    sidecar.grant()
    sidecar.kill()
    candidates = f"{box.lease_path}.leasehold-candidates"
    if box.admin.find(candidates):
        box.admin.delete(candidates)

    def create(name):
        return refusal(follower.api.post, box.leases, {"metadata": {"name": name}})

    assert "held by a" in create("demo.another")
    assert create("demo.leasehold-candidates") is None
    entry = {"metadata": {"annotations": {"b": "here"}}}
    assert refusal(follower.api.patch, candidates, entry) is None


def test_the_snippet_meets_the_restricted_policy(box, release):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    box.admin.patch(box.core, {"metadata": {"labels": labels}})
    snippet = release.snippet({"ops": {"enabled": True}})
    context = snippet["extraInitContainers"][0]["securityContext"]

    def refused(app):
        try:
            admitted(box, {}, paste(snippet, app, serviceAccountName="demo-leasehold"))
        except ApiError as error:
            return str(error)

    assert "violates PodSecurity" in eventually(lambda: refused(APP), "the policy to take effect")
    assert refused({**APP, "securityContext": context}) is None


def test_injection_gives_the_pod_that_the_snippet_gives(box, release):
    awkward = 'a "b" \\ <é> \n\' + object'
    values = {
        "serviceAccount": {"name": "app"},
        "ops": {"enabled": True},
        "extraEnv": [{"name": "TEXT", "value": awkward}],
        "securityContext": {"runAsUser": 1000700000},
    }
    plain = {"serviceAccountName": "app", "automountServiceAccountToken": False}
    pasted = admitted(box, {}, paste(release.snippet(values), APP, **plain))
    assert variables(pasted["initContainers"][0])["TEXT"] == awkward

    labels = {"app": "x", "tier": "y"}
    notes = release.install({**values, "inject": {"selector": labels}})
    assert "delete pod -l app=x,tier=y" in notes
    bare = {**plain, "containers": [APP]}
    assert injected(box, labels, bare) == pasted

    assert admitted(box, labels, pasted) == pasted, "a second sidecar"
    assert "initContainers" not in admitted(box, {"app": "x"}, bare)
    assert "initContainers" not in admitted(box, labels, bare, another_namespace(box))

    release.uninstall()
    eventually(lambda: "initContainers" not in admitted(box, labels, bare), "injection to end")


def test_injection_keeps_what_the_pod_has_and_sees_host_network(box, release):
    labels = {"app": "x"}
    release.install(
        {"serviceAccount": {"name": "app"}, "inject": {"selector": labels}, "appContainer": "app"}
    )
    spec = {
        "serviceAccountName": "app",
        "hostNetwork": True,
        "initContainers": [{**APP, "name": "setup"}],
        "containers": [{**APP, "name": "proxy"}, {**APP, "env": [{"name": "A", "value": "b"}]}],
        "volumes": [{"name": "data", "emptyDir": {}}],
    }
    pod = injected(box, labels, spec)
    assert [c["name"] for c in pod["initContainers"]] == ["setup", "leasehold"]
    assert pod["volumes"][0]["name"] == "data"
    proxy, app = pod["containers"]
    assert variables(proxy) == {}
    assert list(variables(app)) == ["A", "LEASEHOLD_URL", "LEASEHOLD_AUTH_FILE"]
    assert "LEASEHOLD_AUTH_FILE" in variables(pod["initContainers"][1])

    with pytest.raises(ApiError, match="appContainer app is not in this pod"):
        admitted(box, labels, {**spec, "containers": [{**APP, "name": "proxy"}]})


def test_injection_finds_the_app_by_evidence_and_says_when_it_guesses(box, release):
    labels = {"app": "x"}
    release.install({"serviceAccount": {"name": "app"}, "inject": {"selector": labels}})
    proxy = {**APP, "name": "proxy"}
    spec = {"serviceAccountName": "app", "containers": [proxy, APP]}
    url, guessed = "LEASEHOLD_URL", "LEASEHOLD_APP_GUESSED"

    def given(pod):
        return [list(variables(container)) for container in pod["containers"]]

    assert given(injected(box, labels, spec)) == [[url, guessed], []]
    default = {"kubectl.kubernetes.io/default-container": "app"}
    assert given(admitted(box, labels, spec, annotations=default)) == [[], [url, guessed]]
    asks = {**APP, "env": [{"name": url, "value": "http://127.0.0.1:4040"}]}
    assert given(admitted(box, labels, {**spec, "containers": [proxy, asks]})) == [[], [url]]


def test_the_token_outlasts_any_drain(box, release):
    """k/k#116481: the kubelet doesn't rotate it in a Pod that is being deleted."""
    snippet = release.snippet({"serviceAccount": {"name": "app"}})
    sources = only(snippet["extraVolumes"], name="leasehold-account")["projected"]["sources"]
    spec = paste(snippet, APP, serviceAccountName="app")
    box.admin.post(f"{box.core}/pods", {"metadata": {"name": "a"}, "spec": spec})
    request = {
        "expirationSeconds": sources[0]["serviceAccountToken"]["expirationSeconds"],
        "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "a"},
    }
    reply = box.admin.post(f"{box.core}/serviceaccounts/app/token", {"spec": request})
    claims = json.loads(base64.urlsafe_b64decode(reply["status"]["token"].split(".")[1] + "=="))
    assert claims["exp"] - claims["iat"] > 30 * 24 * 3600


def test_a_guaranteed_pod_stays_guaranteed(box, release):
    def quality(labels, spec):
        pod = {"metadata": {"name": "pod", "labels": labels}, "spec": spec}
        return box.admin.post(f"{box.core}/pods?dryRun=All", pod)["status"]["qosClass"]

    values = {"serviceAccount": {"name": "app"}}
    app = {**APP, "resources": {"limits": {"cpu": "1", "memory": "1Gi"}}}
    snippet = release.snippet({**values, "cpuLimit": "100m"})
    assert quality({}, paste(snippet, app, serviceAccountName="app")) == "Guaranteed"

    labels = {"app": "x"}
    release.install({**values, "inject": {"selector": labels}})
    unlimited = injected(box, labels, {"serviceAccountName": "app", "containers": [APP]})
    assert "cpu" not in unlimited["initContainers"][0]["resources"]["limits"]
    assert quality(labels, {"serviceAccountName": "app", "containers": [app]}) == "Guaranteed"


def test_two_releases_inject_into_one_pod_or_name_their_clash(box, release):
    labels = {"app": "x"}
    values = {"serviceAccount": {"name": "app"}, "inject": {"selector": labels}}
    spec = {"serviceAccountName": "app", "containers": [APP]}
    release.install(values)

    def outcome():
        try:
            return str([c["name"] for c in admitted(box, labels, spec).get("initContainers", [])])
        except ApiError as error:
            return str(error)

    for mend, expected in [
        ({}, "container leasehold for another Lease: set election"),
        ({"election": "backup"}, "listens on the same port"),
        ({"listen": "127.0.0.1:4042"}, "already has LEASEHOLD_URL"),
        ({"urlVariable": "LEASEHOLD_BACKUP_URL"}, "'leasehold-backup'"),
    ]:
        values |= mend
        release.run("upgrade", "--install", "second", CHART, values=values)
        eventually(lambda expected=expected: expected in outcome(), expected, interval=0.2)
    pod = admitted(box, labels, spec)
    assert {variables(c)["LEASEHOLD_LEASE"] for c in pod["initContainers"]} == {"demo", "second"}
    assert variables(pod["containers"][0]) == {
        "LEASEHOLD_URL": "http://127.0.0.1:4040",
        "LEASEHOLD_BACKUP_URL": "http://127.0.0.1:4042",
    }


def test_two_aliases_share_a_pod_or_name_their_clash(box, release):
    chart = release.parent(TWO_ELECTIONS)
    monitored = {"ops": {"enabled": True}}
    for second, clash in [
        ({"lease": {"name": "orders"}}, f"use the Lease {box.namespace}/orders"),
        ({"listen": ":4040"}, "listen on :4040"),
        (monitored, "listen on :4041"),
        ({"election": "orders"}, "name their container leasehold-orders"),
        ({"serviceAccount": {"name": "other"}}, "the same serviceAccount.name"),
    ]:
        with pytest.raises(HelmError, match=clash):
            release.render({"orders": monitored, "backups": second}, chart=chart)

    release.install(
        {"orders": monitored, "backups": {"ops": {"enabled": True, "port": 4043}}}, chart=chart
    )
    deployment = box.admin.get(f"/apis/apps/v1/namespaces/{box.namespace}/deployments/app")
    sidecars = admitted(box, {}, deployment["spec"]["template"]["spec"])["initContainers"]
    assert [c["name"] for c in sidecars] == ["leasehold-orders", "leasehold-backups"]
    assert len({c["ports"][0]["name"] for c in sidecars}) == 2


def test_the_globalnet_values_add_no_rights(box, release):
    box.account("submariner-globalnet")
    release.install({}, f"--values={CHART / 'values-globalnet.yaml'}")
    assert "kind: Role" not in release.run("get", "manifest", "demo")
    spec = {"serviceAccountName": "submariner-globalnet", "hostNetwork": True, "containers": [APP]}
    pod = injected(box, {"app": "submariner-globalnet"}, spec)
    assert {
        "LEASEHOLD_LEASE": "submariner-globalnet-lock",
        "LEASEHOLD_IDENTITY": "$(NODE_NAME)-submariner-gateway",
        "LEASEHOLD_CAMPAIGN": "manual",
        "LEASEHOLD_EVENTS": "false",
    }.items() <= variables(only(pod["initContainers"], name="leasehold")).items()


def test_the_flow_schema_takes_only_lease_requests(box, release):
    release.install({"serviceAccount": {"name": "app"}, "flowSchema": {"enabled": True}})
    levels = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations"
    wanted = box.admin.get(f"{levels}/leader-election")["metadata"]["uid"]

    def level(path):
        connection = box.admin.connect()
        connection.request("GET", path, headers={"Authorization": f"Bearer {box.token()}"})
        with connection.getresponse() as response:
            connection.close()
            return response.headers["X-Kubernetes-PF-PriorityLevel-UID"]

    eventually(lambda: level(box.lease_path) == wanted, "the FlowSchema to take effect")
    assert level(f"{box.core}/pods") != wanted

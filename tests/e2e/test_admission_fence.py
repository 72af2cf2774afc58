"""The chart's ValidatingAdmissionPolicy on a real API server, with pod-bound tokens."""

import secrets
import threading

import pytest

from chart.helm import Helm
from harness import FAST, ControlPlane, Sandbox, eventually, ops_flag, throughout, tools
from harness.fence import CONFIG_MAPS, LABEL, Pod, fence_values, refusal, write

HANDOVERS = 1000
ALSO_THE_SIDECARS = [
    {"apiGroups": [""], "resources": ["configmaps", "events", "pods", "pods/status"]},
    {"apiGroups": [""], "resources": ["secrets", "serviceaccounts"]},
    {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]},
]
FAILING = "leasehold_admission_fence_failing"


@pytest.fixture
def helm(box):
    box.allow("configmaps", ["create", "patch"])
    return Helm(box.directory, box.namespace, box.cluster.kubeconfig)


def await_policy(box):
    unbound = box.api_as(box.credentials.token)
    eventually(lambda: write(unbound, box.core), "the policy to take effect", interval=0.1)


def install(box, helm, rules=CONFIG_MAPS, values=None, **fence):
    helm.install({**fence_values(rules, **fence), **(values or {})})
    await_policy(box)


def note_of(box):
    return f"{box.core}/serviceaccounts/demo.leasehold-fence"


def policy_of(box, kind):
    name = f"demo-leasehold.{box.namespace}.fence"
    return f"/apis/admissionregistration.k8s.io/v1/validatingadmission{kind}/{name}"


def set_holder(box, pod):
    """A sidecar begins a term and dies, so that the Lease changes only when the test says so."""
    sidecar = pod.sidecar()
    sidecar.grant()
    sidecar.kill()


def test_no_write_goes_astray_in_a_thousand_handovers(box, helm):
    install(box, helm)
    path = f"{box.core}/configmaps/work"
    pods = [Pod(box, "a"), Pod(box, "b")]
    old, new = ((pod, pod.sidecar("--campaign=manual")) for pod in pods)
    old[1].post("/start")
    old[1].grant()
    box.admin.post(f"{box.core}/configmaps", {"metadata": {"name": "work"}})

    wrong = []
    for number in range(HANDOVERS):
        new[1].post("/start")
        with new[1].send("GET", "/fence?wait=25s") as waiting:
            old[1].post("/stop?wait=0s")
            assert waiting.reply().status == 200
        # Only the first write is right behind the grant, so they take turns at being first.
        for pod in (old[0], new[0]) if number % 4 < 2 else (new[0], old[0]):
            refused = refusal(pod.api.patch, path, {"data": {"by": f"{pod.name} {number}"}})
            if bool(refused) != (pod is old[0]):
                wrong.append((number, pod.name, refused))
        old, new = new, old
    assert wrong == []


def test_only_the_holder_writes_even_while_it_drains(box, helm):
    install(box, helm)
    a, b = Pod(box, "app-1"), Pod(box, "app-10")  # one name begins the other
    holder = b.sidecar()
    holder.grant()
    assert write(b.api, box.core) is None
    message = f"{box.namespace}/demo is held by app-10, and this write is from app-1"
    assert message in write(a.api, box.core)
    assert "bound to no pod" in write(box.api_as(box.credentials.token), box.core)

    other = box.api_as(box.account("other").token)
    box.allow("configmaps", ["create"], account="other")
    assert write(other, box.core) is None

    box.annotate("leasehold/handover-to", "any")
    holder.wait_for(state="draining")
    assert write(b.api, box.core) is None
    assert holder.post("/stop?rejoin=false&wait=20s")["released"]
    assert "held by nobody" in eventually(lambda: write(b.api, box.core), "a refusal")


def test_no_other_account_is_refused_whatever_is_missing(box, helm):
    def others_may_write():
        secret = {"metadata": {"generateName": "helm-"}}
        refused = refusal(box.admin.post, f"{box.core}/secrets", secret)
        return not (refused or write(box.admin, box.core))

    # What a values file for the last release may say.
    install(box, helm, ALSO_THE_SIDECARS, whenLeaseMissing="Deny", namespaces=["*"])
    assert others_may_write(), "there is no Lease yet"
    assert refusal(box.admin.patch, f"{note_of(box)}?dryRun=All", {"secrets": []}) is None
    install(box, helm, ALSO_THE_SIDECARS, {"events": False})
    for path in (note_of(box), policy_of(box, "policies")):
        box.admin.delete(path)
        throughout(1.5, others_may_write, f"others may write without {path}")
    helm.uninstall()


def test_the_sidecar_recreates_a_deleted_lease_through_the_fence(box, helm):
    pod = Pod(box, "a")
    install(box, helm, ALSO_THE_SIDECARS)
    sidecar = pod.sidecar(timings=FAST)
    token = sidecar.grant()["token"]
    box.admin.delete(box.lease_path)
    sidecar.wait_for(leader=False)
    assert sidecar.grant()["token"] > token
    assert pod.write() is None


@pytest.mark.parametrize("missing", ["everything", "the binding"])
def test_no_term_begins_until_the_fence_is_in_force(box, helm, missing):
    box.allow("serviceaccounts", ["get", "update"])
    if missing == "the binding":
        install(box, helm)
        box.admin.delete(policy_of(box, "policybindings"))
        unbound = box.api_as(box.credentials.token)
        eventually(lambda: not write(unbound, box.core), "the policy to go")
    a, b = Pod(box, "a"), Pod(box, "b")
    sidecar = a.sidecar(ops_flag())
    sidecar.wait_for_error("not in force")
    sidecar.stays(1, leader=False)
    assert sidecar.ops.metrics()[FAILING] == 1

    install(box, helm)
    sidecar.grant()
    assert "held by a" in b.write()
    assert (sidecar.status()["error"], sidecar.ops.metrics()[FAILING]) == ("", 0)


def test_a_follower_notes_a_holder_that_is_not_leasehold(box, helm):
    install(box, helm)
    a, b = Pod(box, "a"), Pod(box, "b")
    set_holder(box, a)
    b.sidecar().wait_for(name="a")
    box.write_lease(holderIdentity="client-go")
    assert "held by client-go" in eventually(a.write, "a refusal")


def test_a_follower_with_old_news_does_not_turn_the_fence_back(box, helm):
    install(box, helm)
    a, b, c = (Pod(box, name) for name in "abc")
    first = a.sidecar()
    first.grant()
    relay, b_leads = box.relay(), threading.Event()

    def lag(exchange):
        if exchange.is_lease and b_leads.is_set():
            exchange.hold()
        elif exchange.is_watch or not exchange.is_lease:
            exchange.hold(lambda: b_leads.is_set() and not exchange.is_watch)

    relay.intercept = lag
    c.sidecar("--campaign=manual", "--events=false", via=relay).wait_for(name="a")
    first.post("/stop?rejoin=false&wait=20s")
    b.sidecar().grant()
    b_leads.set()
    throughout(1, lambda: a.write() and not b.write(), "only b writes")


def test_a_follower_may_make_only_the_sidecars_own_writes(box, helm):
    box.allow("leases", ["delete"], group="coordination.k8s.io")
    box.allow("*", ["create", "patch"])
    holder, follower = Pod(box, "a"), Pod(box, "b")
    install(box, helm, ALSO_THE_SIDECARS, {"leaderLabel": f"{LABEL}=leader"})
    set_holder(box, holder)
    api = follower.api

    assert refusal(api.put, box.lease_path, box.lease()) is None
    assert refusal(api.patch, note_of(box), {"metadata": {"labels": {"a": "b"}}}) is None
    assert refusal(
        api.patch, f"{box.core}/serviceaccounts/app", {"metadata": {"labels": {"a": "b"}}}
    )
    assert refusal(api.delete, box.lease_path)
    another = {"metadata": {"name": "another"}}
    assert refusal(api.post, box.leases, another)
    assert refusal(api.put, f"{box.leases}/another", box.admin.post(box.leases, another))

    def event(kind, name):
        about = {"kind": kind, "name": name, "namespace": box.namespace}
        body = {"metadata": {"generateName": "e-"}, "involvedObject": about}
        return refusal(api.post, f"{box.core}/events", body)

    assert event("Lease", "demo") is None
    assert event("Lease", "another")
    assert event("Pod", "demo")

    unlabel = {"labels": {LABEL: None}}
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1"}
    for more in (
        {"metadata": {"labels": {LABEL: None, "app": None}}},
        {"metadata": {"labels": {LABEL: None, "app": "y"}}},
        {"metadata": {"labels": {LABEL: None, "new": ""}}},
        {"metadata": {**unlabel, "annotations": {"a": "b"}}},
        {"metadata": {**unlabel, "finalizers": ["example.com/a"]}},
        {"metadata": {**unlabel, "ownerReferences": [owner]}},
        {"metadata": unlabel, "spec": {"activeDeadlineSeconds": 5}},
    ):
        assert "held by a" in refusal(api.patch, follower.path, more), more
    assert refusal(api.patch, f"{follower.path}/status", {"metadata": unlabel})
    assert refusal(api.patch, holder.path, {"metadata": unlabel})
    assert refusal(api.patch, follower.path, {"metadata": unlabel}) is None
    assert refusal(api.patch, follower.path, {"metadata": {"labels": {LABEL: "leader"}}})


def test_what_the_sidecar_does_not_write_is_not_exempt(box, helm):
    box.allow("*", ["create", "patch"])
    holder, follower = Pod(box, "a"), Pod(box, "b")
    install(box, helm, ALSO_THE_SIDECARS, {"events": False})
    set_holder(box, holder)
    about = {"kind": "Lease", "name": "demo", "namespace": box.namespace}
    event = {"metadata": {"name": "e"}, "involvedObject": about}
    assert refusal(follower.api.post, f"{box.core}/events", event)
    assert refusal(follower.api.patch, follower.path, {"metadata": {"labels": {LABEL: None}}})


def test_every_namespace_is_fenced(box, helm):
    def namespace():
        name = f"other-{secrets.token_hex(4)}"
        box.admin.post("/api/v1/namespaces", {"metadata": {"name": name}})
        binding = {
            "metadata": {"name": "app"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": "app", "namespace": box.namespace}],
        }
        box.admin.post(
            f"/apis/rbac.authorization.k8s.io/v1/namespaces/{name}/rolebindings", binding
        )
        return name

    other = namespace()
    holder, follower = Pod(box, "a"), Pod(box, "b")
    install(box, helm, ALSO_THE_SIDECARS)
    set_holder(box, holder)
    assert "held by a" in write(follower.api, f"/api/v1/namespaces/{other}")
    assert write(holder.api, f"/api/v1/namespaces/{other}") is None
    namesake = {"metadata": {"name": box.lease_name}}
    assert refusal(follower.api.post, box.leases.replace(box.namespace, other), namesake)


class TestAlone:
    @pytest.fixture
    def box(self, tmp_path):
        """Another test's policy would keep the API server's cache of its parameters running."""
        with ControlPlane(tmp_path / "cluster") as cluster, Sandbox(cluster, tmp_path) as box:
            yield box

    @pytest.mark.parametrize("tool", ["helm", "kubectl"])
    def test_a_fence_that_is_removed_is_noticed_and_works_again_once_back(self, box, helm, tool):
        manifests = {"apiVersion": "v1", "kind": "List", "items": helm.render(fence_values())}

        def put_up():
            if tool == "helm":
                helm.install(fence_values())
            else:
                tools.kubectl(box, "apply", "-f-", body=manifests)

        box.allow("serviceaccounts", ["get"])
        a, b = Pod(box, "a"), Pod(box, "b")
        put_up()
        old = a.sidecar()
        token = old.grant()["token"]

        if tool == "helm":
            helm.uninstall()
        else:
            tools.kubectl(box, "delete", "-f-", body=manifests)
        assert box.admin.find(policy_of(box, "policies")) is None
        old.wait_for_error("not in force")
        assert "not in force" in old.status()["summary"]
        # Long enough for the API server to stop a cache that no policy needs.
        throughout(2, lambda: not b.write(), "writes pass")

        put_up()
        old.wait_for(token=token, error="")
        assert "held by a" in b.write()
        assert a.write() is None
        new = b.sidecar()
        old.post("/stop?rejoin=false")
        new.grant()
        assert "held by b" in a.write()
        assert b.write() is None

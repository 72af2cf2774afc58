"""The chart's ValidatingAdmissionPolicy on a real API server, with pod-bound tokens."""

import json
import re
import secrets
from dataclasses import replace

import pytest

from chart.helm import Helm
from harness import FAST, ApiError, ControlPlane, Sandbox, eventually, throughout

HANDOVERS = 1000
LABEL = "example.com/role"
CONFIG_MAPS = [{"apiGroups": [""], "resources": ["configmaps"]}]
ALSO_THE_SIDECARS = [
    {"apiGroups": [""], "resources": ["configmaps", "events", "pods", "pods/status"]},
    {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]},
]


def refusal(write, *args):
    """The policy's message, or None if the write went through."""
    try:
        write(*args)
    except ApiError as error:
        if "ValidatingAdmissionPolicy" not in str(error):
            raise
        return str(error)
    return None


class Pod:
    """A Pod object, and the token that its containers would share."""

    def __init__(self, box, name):
        self.box = box
        self.name = name
        self.path = f"{box.core}/pods/{name}"
        spec = {"serviceAccountName": "app", "containers": [{"name": "app", "image": "app"}]}
        metadata = {"name": name, "labels": {"app": "x", LABEL: "leader"}}
        box.admin.post(f"{box.core}/pods", {"metadata": metadata, "spec": spec})
        self.credentials = replace(box.credentials, token=box.token(pod=name))
        self.api = box.api_as(self.credentials.token)

    def sidecar(self, *flags, **options):
        flags = ("--admission-fence=true", *flags)
        return self.box.sidecar(self.name, *flags, credentials=self.credentials, **options)


def write(api, core):
    body = {"metadata": {"generateName": "work-"}}
    return refusal(api.post, f"{core}/configmaps", body)


@pytest.fixture
def helm(box):
    box.allow("configmaps", ["create", "patch"])
    return Helm(box.directory, box.namespace, box.cluster.kubeconfig)


def install(box, helm, rules=CONFIG_MAPS, values=None, **fence):
    fence = {"enabled": True, "rules": rules, **fence}
    account = {"name": "app"}
    notes = helm.install({"admissionFence": fence, "serviceAccount": account, **(values or {})})
    unbound = box.api_as(box.credentials.token)
    eventually(lambda: write(unbound, box.core), "the policy to take effect", interval=0.1)
    return notes


def set_holder(box, pod):
    """Stands in for a sidecar, so that the Lease changes only when the test says so."""
    spec = {"holderIdentity": f"{pod.name}_lh-1"}
    if box.admin.find(box.lease_path):
        box.admin.patch(box.lease_path, {"spec": spec})
    else:
        box.admin.post(box.leases, {"metadata": {"name": box.lease_name}, "spec": spec})
    eventually(lambda: not write(pod.api, box.core), f"the policy to admit {pod.name}")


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


def test_a_missing_lease_denies_but_the_sidecar_recreates_it(box, helm):
    pod = Pod(box, "a")
    install(box, helm, ALSO_THE_SIDECARS)
    assert "no params found" in write(pod.api, box.core)
    # Kubernetes looks for the Lease before it looks at the account.
    assert "no params found" in write(box.admin, box.core)

    sidecar = pod.sidecar("--lease-duration=4s", "--renew-deadline=3s")
    token = sidecar.grant()["token"]
    assert write(pod.api, box.core) is None

    sidecar.freeze()
    box.admin.delete(box.lease_path)
    assert "no params found" in eventually(lambda: write(pod.api, box.core), "a refusal")
    sidecar.thaw()
    sidecar.wait_until(lambda status: not status["leader"], "the term to end")
    sidecar.post("/stop?wait=0s")
    assert sidecar.grant()["token"] > token
    assert write(pod.api, box.core) is None


def test_the_lease_that_the_notes_create_opens_the_fence_to_others(box, helm):
    notes = install(box, helm)
    box.admin.post(box.leases, json.loads(re.search("echo '(.*)'", notes)[1]))
    eventually(lambda: not write(box.admin, box.core), "other accounts to be admitted")
    pod = Pod(box, "a")
    assert "held by nobody" in write(pod.api, box.core)
    pod.sidecar(timings=FAST).grant()
    assert write(pod.api, box.core) is None


def test_a_missing_lease_can_allow_instead(box, helm):
    pod = Pod(box, "a")
    set_holder(box, pod)
    install(box, helm, whenLeaseMissing="Allow")
    box.admin.delete(box.lease_path)
    unbound = box.api_as(box.credentials.token)
    eventually(lambda: not write(unbound, box.core), "the fence to open")
    assert write(box.admin, box.core) is None


def test_a_follower_may_make_only_the_sidecars_own_writes(box, helm):
    box.allow("leases", ["delete"], group="coordination.k8s.io")
    box.allow("*", ["create", "patch"])
    holder, follower = Pod(box, "a"), Pod(box, "b")
    install(box, helm, ALSO_THE_SIDECARS, {"leaderLabel": f"{LABEL}=leader"})
    set_holder(box, holder)
    api = follower.api

    assert refusal(api.put, box.lease_path, box.lease()) is None
    assert refusal(api.put, f"{box.lease_path}?dryRun=All", box.lease())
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


def test_every_namespace_is_fenced_but_a_missing_lease_denies_only_where_named(box, helm):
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

    named, unnamed = namespace(), namespace()
    holder, follower = Pod(box, "a"), Pod(box, "b")
    set_holder(box, holder)
    install(box, helm, ALSO_THE_SIDECARS, namespaces=[named])
    named_core, unnamed_core = (f"/api/v1/namespaces/{name}" for name in (named, unnamed))
    for core in (named_core, unnamed_core):
        assert "held by a" in eventually(lambda core=core: write(follower.api, core), "a refusal")
        assert write(holder.api, core) is None
    namesake = {"metadata": {"name": box.lease_name}}
    assert refusal(follower.api.post, box.leases.replace(box.namespace, named), namesake)

    box.admin.delete(box.lease_path)
    assert "no params" in eventually(lambda: write(holder.api, named_core), "a refusal")
    assert write(box.admin, unnamed_core) is None
    helm.uninstall()


class TestAlone:
    @pytest.fixture
    def box(self, tmp_path):
        """Another test's policy would keep the API server's cache of Leases running."""
        with ControlPlane(tmp_path / "cluster") as cluster, Sandbox(cluster, tmp_path) as box:
            yield box

    def test_uninstalling_blocks_nothing_and_a_new_fence_sees_the_holder(self, box, helm):
        a, b = Pod(box, "a"), Pod(box, "b")
        install(box, helm)
        set_holder(box, a)
        helm.uninstall()
        box.admin.delete(box.lease_path)
        eventually(lambda: not write(b.api, box.core), "the fence to go")
        # Long enough for the API server to stop a cache that no policy needs.
        throughout(2, lambda: not write(b.api, box.core), "writes pass")

        install(box, helm)
        set_holder(box, b)
        assert "held by b" in write(a.api, box.core)

    def test_a_missing_lease_can_deny_everywhere(self, box, helm):
        install(box, helm, namespaces=["*"])
        refused = eventually(lambda: write(box.admin, "/api/v1/namespaces/default"), "a refusal")
        assert "no params" in refused

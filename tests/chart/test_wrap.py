"""Wrapping an app: what it becomes, that every way gives the same pod, and what is refused."""

import copy
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

import harness
from chart.admission import admitted, injected
from chart.helm import CHART, WHOLE_POD, HelmError, only, variables
from chart.page import Reader, block, printed
from harness import ApiError, eventually

BINARY, STATE = "/.leasehold/bin/leasehold", "--state-dir=/.leasehold/state"
LABELS = {"app": "worker"}
APP = {"name": "app", "image": "localhost/app"}
IMAGE = {"enabled": True, "command": ["entry", "$$"], "args": ["cmd", "$(A)"]}
AWKWARD = 'a "b" \\ <é> \n\' + object'
LIMITED = {
    "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
    "securityContext": {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    },
}
PROBED = {
    **APP,
    "ports": [{"containerPort": 1}, {"name": "web", "containerPort": 8080}],
    "startupProbe": {"tcpSocket": {"port": "web"}, "failureThreshold": 1000000},
    "livenessProbe": {
        "httpGet": {
            "path": "/$(A)",
            "port": "web",
            "host": "localhost",
            "scheme": "HTTPS",
            "httpHeaders": [{"name": "X-A", "value": "$(A): b"}, {"name": "X-B", "value": ""}],
        },
        "timeoutSeconds": 4,
        "periodSeconds": 10,
        "terminationGracePeriodSeconds": 3,
    },
    "readinessProbe": {"exec": {"command": ["test", "$(A)", AWKWARD, ""]}, "successThreshold": 2},
}
CROWDED = {
    "terminationGracePeriodSeconds": 1200000,
    "initContainers": [{**APP, **LIMITED, "name": "setup"}],
    "containers": [
        {**APP, **LIMITED, "name": "proxy"},
        {
            **PROBED,
            **LIMITED,
            "command": ["run", "$(A)"],
            "args": ["on", AWKWARD],
            "env": [{"name": "A", "value": "b"}],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        },
    ],
    "volumes": [{"name": "data", "emptyDir": {}}],
}
GRPC = {"grpc": {"port": 9000, "service": "a.B"}, "initialDelaySeconds": 7}
UNWRAPPABLE = [
    ([{**APP, "args": ["a"]}], "set wrap.command to the image's Entrypoint"),
    ([{**APP, "command": ["a"]}, {**APP, "name": "b"}], "name the app's in appContainer"),
    ([{**APP, "command": ["/bin/leasehold"], "args": ["exec", "a"]}], "leasehold exec already"),
    ([{**PROBED, "command": ["a"], "ports": []}], "the container doesn't declare: web"),
]


def pod(*containers, **fields):
    return {"serviceAccountName": "app", "containers": list(containers), **fields}


def values_with(wrap, **more):
    return {"serviceAccount": {"name": "app"}, "wrap": wrap, **more}


def deployment(spec):
    manifest = printed("worker.yaml")
    manifest["spec"]["template"]["spec"] = spec
    return manifest


def spec_of(manifest):
    return manifest["spec"]["template"]["spec"]


def patch_for(helm, spec, values):
    values = {**values, "patchFor": json.dumps(deployment(spec))}
    (patch,) = helm.render(values, "--show-only=templates/patch.yaml")
    return spec_of(patch)


def in_order(spec):
    """A patch puts its variables, mounts and volumes first, and the other ways put them last."""
    spec = copy.deepcopy(spec)
    for owner in (spec, *spec["containers"]):
        for key in owner.keys() & {"env", "volumeMounts", "volumes"}:
            owner[key].sort(key=lambda item: item["name"])
    return spec


@pytest.fixture
def reader(box, release):
    return Reader(release, box.cluster.kubeconfig)


@pytest.mark.parametrize(
    ("own", "wrap", "line"),
    [
        ({}, IMAGE, ["entry", "$$$$", "cmd", "$$(A)"]),
        ({"args": ["$(A)"]}, IMAGE, ["entry", "$$$$", "$(A)"]),
        ({"command": ["$(A)"]}, IMAGE, ["$(A)"]),
        ({"args": ["own"]}, {**IMAGE, "command": []}, ["own"]),
    ],
)
def test_the_command_follows_kubernetes_rules(helm, own, wrap, line):
    (changes,) = patch_for(helm, pod({**APP, **own}), values_with(wrap))["containers"]
    app = {"args": [], **own, **changes}
    assert app["command"] + app["args"] == [
        BINARY,
        "exec",
        STATE,
        "--stop-timeout=30s",
        "--",
        *line,
    ]


def test_probes_become_words(helm):
    (app,) = patch_for(helm, pod(PROBED), values_with(IMAGE))["containers"]
    startup = ["--startup=failureThreshold=1000000", "--startup=tcpSocket.port=8080"]

    def probe(kind, timeout, *words):
        command = [BINARY, "probe", kind, STATE, *(f"--{kind}={word}" for word in words), *startup]
        return {"exec": {"command": command}, "timeoutSeconds": timeout}

    assert app["startupProbe"] == {"tcpSocket": None, **probe("startup", 6)}
    assert app["livenessProbe"] == {"httpGet": None} | probe(
        "liveness",
        10,
        "httpGet.host=localhost",
        "httpGet.path=/$$(A)",
        "httpGet.port=8080",
        "httpGet.scheme=HTTPS",
        "timeoutSeconds=4",
        "httpGet.httpHeaders=X-A: $$(A): b",
        "httpGet.httpHeaders=X-B: ",
    )
    command = [f"exec.command={word}" for word in ("test", "$(A)", AWKWARD, "")]
    assert app["readinessProbe"] == probe("readiness", 7, "successThreshold=2", *command)


def test_the_binary_takes_the_words_of_every_handler(helm, tmp_path):
    (app,) = patch_for(helm, pod(PROBED | {"startupProbe": GRPC}), values_with(IMAGE))["containers"]
    for kind in ("startup", "liveness", "readiness"):
        words = [word for word in app[f"{kind}Probe"]["exec"]["command"][1:] if word != STATE]
        subprocess.run([harness.BINARY, *words, f"--state-dir={tmp_path}"], check=True)


def test_hooks_leave_the_probes_alone(helm):
    wrap = {**IMAGE, "onLose": "demote '$(A)'", "stopSignal": 3}
    spec = pod(PROBED, terminationGracePeriodSeconds=0)
    (app,) = patch_for(helm, spec, values_with(wrap))["containers"]
    assert app["command"][3:6] == [
        "--on-lose=demote '$(A)'",
        "--stop-timeout=1s",
        "--stop-signal=3",
    ]
    assert not [key for key in app if key.endswith("Probe")]


@pytest.mark.parametrize(
    ("spec", "values"),
    [
        (pod() | CROWDED, values_with({**IMAGE, "stopSignal": "SIGQUIT"}, appContainer="app")),
        (pod({**APP, "startupProbe": GRPC}, hostNetwork=True), values_with(IMAGE)),
        (pod({**PROBED, "args": ["a"]}), values_with({**IMAGE, "onGain": AWKWARD})),
    ],
    ids=["crowded", "only a startup probe", "hooks"],
)
def test_every_way_gives_the_same_pod(box, release, reader, spec, values):
    spec = {**spec, "automountServiceAccountToken": False}

    def stored(manifest):
        return in_order(admitted(box, {}, spec_of(manifest)))

    chart = release.parent(WHOLE_POD)
    objects = release.render({"leasehold": values, "pod": spec}, chart=chart)
    wanted = stored(only(objects, kind="Deployment"))
    assert only(wanted["containers"], name="app")["command"][:2] == [BINARY, "exec"]

    reader.write("values.yaml", values)
    reader.write("worker.yaml", deployment(spec))
    reader.write("kustomization.yaml", printed("kustomization.yaml"))
    make_patch = "helm template demo charts/leasehold -f values.yaml -s templates/patch.yaml"
    reader.run(f"{make_patch} --set-file patchFor=worker.yaml >patch.yaml")
    assert stored(yaml.safe_load(reader.run("kubectl kustomize"))) == wanted

    # This time from the cluster's copy, which has its defaults filled in.
    live = box.admin.post(f"/apis/apps/v1/namespaces/{box.namespace}/deployments", deployment(spec))
    reader.write("live.yaml", live)
    reader.run(f"{make_patch} --set-file patchFor=live.yaml >patch.yaml")
    patched = reader.run("kubectl patch deployment worker --patch-file patch.yaml -o json")
    assert stored(json.loads(patched)) == wanted

    if box.cluster.serves_injection():
        release.install({**values, "inject": {"selector": LABELS}})
        wrapped = injected(box, LABELS, spec)
        assert in_order(wrapped) == wanted
        assert admitted(box, LABELS, wrapped) == wrapped, "wrapped twice"


def test_a_wrapped_pod_stays_restricted_and_guaranteed(box, release):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    box.admin.patch(box.core, {"metadata": {"labels": labels}})
    values = {"leasehold": values_with(IMAGE, appContainer="app"), "pod": pod() | CROWDED}
    spec = spec_of(only(release.render(values, chart=release.parent(WHOLE_POD)), kind="Deployment"))
    eventually(lambda: "violates PodSecurity" in refusal(box, pod(APP)), "the standard to apply")
    created = box.admin.post(f"{box.core}/pods", {"metadata": {"name": "a"}, "spec": spec})
    assert created["status"]["qosClass"] == "Guaranteed"
    setup, copier, sidecar = spec["initContainers"]
    assert (setup["name"], copier["resources"]) == ("setup", sidecar["resources"])


def refusal(box, spec):
    try:
        admitted(box, LABELS, spec)
    except ApiError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        *((pod(*containers), message) for containers, message in UNWRAPPABLE),
        (pod(APP, initContainers=[{"name": "leasehold"}]), "has a container leasehold already"),
        (pod(APP, serviceAccountName="shop"), "set serviceAccount.name to shop"),
        ({}, "but this one has 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_helm_refuses(helm, spec, message):
    with pytest.raises(HelmError, match=re.escape(message)):
        patch_for(helm, spec, values_with({"enabled": True}))


def test_injection_refuses_the_same(box, release):
    notes = release.install(values_with({"enabled": True}, inject={"selector": LABELS}))
    assert "THE APP IS WRAPPED" in notes
    eventually(lambda: refusal(box, pod(APP)), "the policy to take effect", interval=0.2)
    for containers, message in UNWRAPPABLE:
        assert message in refusal(box, pod(*containers))
    only_sidecar = pod({**APP, "command": ["a"]}, initContainers=[{**APP, "name": "leasehold"}])
    assert "has the sidecar already" in refusal(box, only_sidecar)


def test_templates_that_cannot_wrap_refuse_to_seem_to(helm):
    with pytest.raises(HelmError, match=r"needs the template leasehold\.podSpec"):
        helm.render({"leasehold": {"wrap": IMAGE}}, chart=helm.parent())


def test_a_patch_without_wrap_adds_only_the_sidecar(helm):
    patch = patch_for(helm, pod(PROBED), values_with({}))
    assert [container["name"] for container in patch["initContainers"]] == ["leasehold"]
    assert set(patch["containers"][0]) == {"name", "env", "volumeMounts"}


def test_the_notes_say_whether_the_app_is_wrapped(box, release, reader):
    assert "# THE APP IS NOT WRAPPED" in release.install(values_with({}))
    manifest = deployment(pod(APP))
    with pytest.raises(HelmError, match="leave it out when you install"):
        release.install(values_with(IMAGE, patchFor=json.dumps(manifest)))

    notes = release.install(values_with(IMAGE, leaderLabel="a=b"))
    for words in ("not changed yet", "Ready, although nothing listens", "add a: b to its selector"):
        assert words in notes
    path = f"/apis/apps/v1/namespaces/{box.namespace}/deployments"
    box.admin.post(path, manifest)
    reader.write("app.yaml", {"apiVersion": "v1", "kind": "Service"}, manifest)
    commands = [line for line in notes.splitlines() if line.startswith("  ")]
    reader.run("\n".join(commands).replace("CHART", "charts/leasehold"))
    assert spec_of(box.admin.get(f"{path}/worker"))["containers"][0]["command"][0] == BINARY


def test_the_pages_patch_and_chart(release, reader):
    for name in ("worker.yaml", "worker-values.yaml"):
        reader.write(name, printed(name))
    reader.run("kubectl create -f worker.yaml")
    reader.follow("patchFor=worker.yaml")
    reader.follow("kubectl patch deployment")
    patched = json.loads(reader.run("kubectl get deployment worker -o json"))

    chart = release.parent(WHOLE_POD)
    (chart / "templates/deployment.yaml").write_text(block("# templates/deployment.yaml"))
    objects = release.render({"leasehold": printed("worker-values.yaml")}, chart=chart)
    for manifest in (patched, only(objects, kind="Deployment")):
        (app,) = spec_of(manifest)["containers"]
        assert app["command"][-3:] == ["--stop-signal=SIGINT", "--", "python3"]
        assert "--liveness=httpGet.port=8080" in app["livenessProbe"]["exec"]["command"]


@pytest.mark.released
def test_an_upgrade_that_reuses_the_released_values(box, release):
    service = {"leaderLabel": "a=b", "service": {"enabled": True, "ports": [{"port": 80}]}}
    values = {"serviceAccount": {"name": "app"}, **service}
    release.install(values, chart=Path(os.environ["TEST_RELEASED"]) / "charts/leasehold")
    snippet = yaml.safe_load(release.install({}, "--reuse-values", chart=CHART))
    assert variables(snippet["extraInitContainers"][0])["LEASEHOLD_UNREADY_TIMEOUT"] == "30s"

    more = {"wrap": {"enabled": True}, "inject": {"selector": LABELS}, "prefer": {"zone": "a"}}
    release.install(more, "--reuse-values")
    (app,) = injected(box, LABELS, pod({**APP, "command": ["a"]}))["containers"]
    assert app["command"] == [BINARY, "exec", STATE, "--stop-timeout=30s", "--", "a"]

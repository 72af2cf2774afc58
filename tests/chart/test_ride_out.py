"""The value rideOut, and the NetworkPolicy for its port."""

import pytest

from chart.helm import CHART, TWO_ELECTIONS, HelmError, only, variables
from chart.test_installed import APP, admitted, injected
from harness import ApiError, eventually, free_port

RIDE = {"rideOut": "5m"}


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_the_sidecar_runs_on_the_charts_settings_with_either_kind_of_address(box, release, address):
    port = free_port()
    snippet = release.snippet({**RIDE, "peers": {"port": port}})
    (container,) = snippet["extraInitContainers"]
    assert container["ports"] == [{"name": "leasehold-peer", "containerPort": port}]

    fields = {"status.podIP": address, "spec.nodeName": "node-1"}
    env = {}
    for item in container["env"]:  # as the kubelet does, which expands only earlier variables
        value = item.get("value") or fields.get(item["valueFrom"]["fieldRef"]["fieldPath"], "")
        for name, earlier in env.items():
            value = value.replace(f"$({name})", earlier)
        env[item["name"]] = value
    assert env["LEASEHOLD_NODE"] == "node-1"
    names = ("LEASEHOLD_RIDE_OUT", "LEASEHOLD_PEER_LISTEN", "LEASEHOLD_NODE")
    leader = box.leader("a", env={name: env[name] for name in names})
    box.follower("b", "--ride-out=5m", f"--peer-listen=127.0.0.1:{free_port()}")
    leader.wait_until(lambda status: status["rideOut"]["deputies"] == ["b"], "a deputy")


def test_the_notes_explain_the_first_install(release):
    assert "set lease.assumeNew=true once" in release.install(RIDE)
    assert "lease.assumeNew=false" in release.install({**RIDE, "lease": {"assumeNew": True}})


def test_two_aliases_need_two_ports(helm):
    chart = helm.parent(TWO_ELECTIONS)
    with pytest.raises(HelmError, match=r"listen on :4042: .* peers\.port"):
        helm.render({"orders": RIDE, "backups": RIDE}, chart=chart)
    objects = helm.render(
        {"orders": RIDE, "backups": {**RIDE, "peers": {"port": 4052}}}, chart=chart
    )
    sidecars = only(objects, kind="Deployment")["spec"]["template"]["spec"]["initContainers"]
    assert len({sidecar["ports"][0]["name"] for sidecar in sidecars}) == 2


def test_injection_claims_the_nodes_port_and_refuses_a_clash(box, release):
    labels = {"app": "x"}
    values = {**RIDE, "serviceAccount": {"name": "app"}, "inject": {"selector": labels}}
    release.install(values)
    spec = {"serviceAccountName": "app", "hostNetwork": True, "containers": [APP]}
    (sidecar,) = injected(box, labels, spec)["initContainers"]
    assert variables(sidecar)["LEASEHOLD_PEER_LISTEN"] == "[$(POD_IP)]:4042"
    assert only(sidecar["ports"], name="leasehold-peer")["hostPort"] == 4042

    def refusal():
        try:
            admitted(box, labels, spec)
        except ApiError as error:
            return str(error)

    second = {"election": "b", "listen": "127.0.0.1:4050", "urlVariable": "LEASEHOLD_B_URL"}
    release.run("upgrade", "--install", "second", CHART, values=values | second)
    assert "set listen, peers.port or ops.port" in eventually(refusal, "the second policy")


@pytest.mark.parametrize(("isolated", "port"), [(True, 4042), (False, 4042), (False, 65535)])
def test_the_network_policy_changes_only_who_reaches_the_peer_port(box, release, isolated, port):
    peers = {"port": port, "networkPolicy": {"enabled": True, "alreadyIsolated": isolated}}
    release.install({**RIDE, "peers": peers, "podSelector": {"app": "x"}})
    path = f"/apis/networking.k8s.io/v1/namespaces/{box.namespace}/networkpolicies"
    (policy,) = (item["spec"] for item in box.admin.get(path)["items"])
    ours = {"matchLabels": {"app": "x"}}
    assert (policy["podSelector"], policy["policyTypes"]) == (ours, ["Ingress"])
    from_peers, *others = policy["ingress"]
    assert from_peers["from"] == [{"podSelector": ours}]
    assert from_peers["ports"] == [{"protocol": "TCP", "port": port}]

    open_to_all = {
        (entry["protocol"], number)
        for rule in others
        if "from" not in rule
        for entry in rule["ports"]
        for number in range(entry.get("port", 1), entry.get("endPort", 65535) + 1)
    }
    every = {(protocol, n) for protocol in ("TCP", "UDP", "SCTP") for n in range(1, 65536)}
    wanted = set() if isolated else every - {("TCP", port)}
    assert not open_to_all ^ wanted

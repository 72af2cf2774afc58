"""list, describe, handover, pause, resume and release."""

import itertools
import json
import os
import pty
import re
import signal
import subprocess
import time

import pytest

from harness import BINARY, FAST, Timings, clean_env, eventually
from harness.operating import (
    LEASES,
    PATIENT,
    READER,
    Operator,
    entry_key,
    roster_path,
    wait_for_entries,
)
from harness.process import PATIENCE
from harness.riders import Rider, wait_for_deputies

HANDOVER = "leasehold/handover-to"
PATIENT_YIELD = Timings(60, 45, 8)  # the others leave the Lease to the named pod for seconds
HOUR = Timings(3600, 6, 0.5)
BRIEF = "--wait=200ms"


@pytest.fixture
def operator(box):
    return Operator(box)


def annotations(box):
    return box.lease()["metadata"]["annotations"]


def create_lease(box, name, holder, **metadata):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": 15}
    box.admin.post(box.leases, {"metadata": {"name": name, **metadata}, "spec": spec})


def test_list_shows_elections_and_no_other_lease(box, operator):
    assert "No elections found in the namespace" in operator.run("list").stderr
    box.leader("a")
    box.follower("b")
    box.follower("unwilling", "--campaign=manual")
    create_lease(box, "scheduler", "host_1234")
    create_lease(box, "older", "z_lh-abc")
    wait_for_entries(box, "a", "b", "unwilling")
    eventually(lambda: operator.json("list")["items"][0]["successors"] == 1, "one successor")

    header, demo, older = (line.split() for line in operator.succeeds("list").splitlines())
    assert header == ["NAME", "STATE", "HOLDER", "SINCE", "REASON", "SUCCESSORS"]
    assert demo[:3] + demo[4:5] == ["demo", "leading", "a", "created"]
    assert older == ["older", "expired", "z", "-", "-", "?"]

    assert '"list" on leases in every namespace' in operator.run("list", "-A").stderr
    everything = box.command("list", "-A", f"--kubeconfig={box.cluster.kubeconfig}").stdout
    assert re.search(rf"^{box.namespace} +demo +leading +a ", everything, re.MULTILINE)


def test_list_takes_smaller_pages_when_a_reply_is_too_large(box, operator):
    for n in range(24):
        create_lease(box, f"big-{n}", "z_lh-abc", annotations={"padding": "x" * 200_000})
        box.callback(box.admin.delete, f"{box.leases}/big-{n}")
    assert len(operator.json("list")["items"]) == 24


def test_list_follows_changes(box, operator):
    a = box.leader("a")
    watch = operator.start("list", "-w", "-o=json")
    watch.wait_for_output('"holder":"a"')
    b = box.follower("b")
    watch.wait_for_output('"successors":1')
    a.post("/stop?rejoin=false")
    watch.wait_for_output('"holder":"b"')
    b.kill()
    box.admin.delete(box.lease_path)
    watch.wait_for_output('"state":"deleted"')
    rows = watch.output().splitlines()
    assert all(json.loads(row) != json.loads(after) for row, after in itertools.pairwise(rows))


@pytest.mark.core
def test_describe_shows_a_healthy_election_without_pods(box, operator):
    box.leader("a", "--priority=5")
    box.follower("b", "--ha-mode=standby")
    wait_for_entries(box, "a", "b")
    text = operator.succeeds("describe", "demo", PATIENT)
    assert re.search(r"^  a +- +\d\S+ +5 +leader +This pod leads\.$", text, re.MULTILINE)
    assert re.search(r"^  b +- +\d\S+ +standby +candidate ", text, re.MULTILINE)
    assert re.search(r"ago +- +a +created$", text, re.MULTILINE)
    assert "lease duration 1m, renew deadline 45s, retry period 500ms" in text
    assert text.endswith("Problems: none\n")
    managers = {each["manager"]: each for each in box.lease()["metadata"]["managedFields"]}
    assert "leasehold/roll-call" in json.dumps(managers["leasehold-operator"])


def test_describe_says_what_is_wrong(box, operator):
    a = box.leader("a")
    wait_for_entries(box, "a")
    assert operator.problems().keys() == {"no_successor"}
    b = box.follower("b", "--retry-period=600ms")
    wait_for_entries(box, "a", "b")
    assert "retry period 600ms on b" in operator.problems()["mixed_timings"]

    a.grant()
    box.annotate(HANDOVER, "b")
    a.wait_for(state="draining")
    found = operator.problems()
    assert "waiting for the app to call POST /stop" in found["draining"]
    assert "handover_pending" in found

    b.kill()
    a.kill()
    found = operator.problems(BRIEF)
    assert {"silent_holder", "no_answer", "no_successor"} <= found.keys()
    eventually(lambda: operator.json("list")["items"][0]["successors"] == 0, "b not to count")


def test_describe_explains_settling_and_a_free_lease(box, operator):
    a = box.sidecar("a", "--assume-new=false")
    wait_for_entries(box, "a")
    eventually(box.holder, "a holder")
    assert "waits another" in operator.problems()["settling"]
    a.kill()
    box.write_lease(holderIdentity="")
    assert "the Lease is free" in operator.problems(BRIEF)["no_leader"]


def test_a_reader_gets_the_stored_entries_and_is_told_so(box):
    box.leader("a")
    wait_for_entries(box, "a")
    reader = Operator(box, "reader", READER)
    shown = reader.json("describe", "demo")
    assert (shown["rollCall"], shown["candidates"][0]["identity"]) == (False, "a")
    assert "No roll call was held" in reader.succeeds("describe", "demo")
    denied = reader.run("pause", "demo")
    assert denied.returncode == 2
    assert 'grant this account the verb "patch"' in denied.stderr


def test_describe_writes_nothing_while_writes_are_slow(box, operator):
    box.leader("a")
    wait_for_entries(box, "a")
    relay = box.relay()
    relay.intercept = lambda exchange: time.sleep(2.1) if exchange.method == "PATCH" else None
    kubeconfig = box.kubeconfig(relay, box.admin.credentials)
    flags = [f"--kubeconfig={kubeconfig}", f"--namespace={box.namespace}", BRIEF]
    found = operator.json("describe", "demo", *flags)
    assert "could cost the leader its term" in found["note"]
    assert [each["identity"] for each in found["candidates"]] == ["a"]
    assert "leasehold/roll-call" not in annotations(box)


def test_others_text_never_drives_the_terminal(box, operator):
    nasty = "\x1b[2J\x07\n\x9b\x7f"
    a = box.leader("a")
    wait_for_entries(box, "a")
    a.kill()
    box.write_lease(holderIdentity=f"{nasty}_lh-1")
    change = {"from": nasty, "to": nasty, "reason": nasty, "time": "9999-01-01T00:00:00Z"}
    box.annotate("leasehold/history", json.dumps({"changes": [change]}))
    box.annotate("leasehold/last-transition", json.dumps(change))
    box.annotate(HANDOVER, nasty)
    fields = ("identity", "node", "version", "state", "summary", "error")
    entry = {**dict.fromkeys(fields, nasty), "since": "0001-01-01T00:00:00Z"}
    notes = {entry_key(nasty): json.dumps(entry), entry_key("b"): "[" * 1000}
    box.admin.patch(roster_path(box), {"metadata": {"annotations": notes}})
    for command in ("list", f"describe demo {BRIEF}", f"handover demo --to={nasty}x {BRIEF}"):
        for output in ("text", "json"):
            result = operator.run(*command.split(" "), "-o", output)
            assert "[2J" in result.stdout + result.stderr
            assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", result.stdout + result.stderr)


@pytest.mark.core
def test_handover_shows_the_drain_and_returns_when_the_successor_leads(box, operator):
    a = box.leader("a", timings=PATIENT_YIELD)
    _, c = (box.follower(name, timings=PATIENT_YIELD) for name in "bc")
    a.grant()
    command = operator.start("handover", "demo", "--to", "c", PATIENT)
    command.wait_for_output("a says: This pod is draining")
    assert command.process.poll() is None
    a.post("/stop")
    assert command.process.wait(PATIENCE) == 0, command.output()
    assert c.status()["leader"]
    assert re.search(
        r"c leads\. The drain took \S+s, and the gap after it was \d", command.output()
    )
    assert operator.succeeds("handover", "demo", "--to=c", PATIENT) == "c leads already.\n"


def test_handover_chooses_the_highest_priority_and_warns_of_a_failback(box, operator):
    box.leader("a", "--priority=9", "--take-over-after=1h", timings=PATIENT_YIELD)
    box.follower("b", timings=PATIENT_YIELD)
    box.follower("c", "--priority=1", timings=PATIENT_YIELD)
    wait_for_entries(box, "a", "b", "c")
    result = operator.run("handover", "demo", "-ojson", PATIENT)
    done = json.loads(result.stdout)
    assert (done["from"], done["to"], box.holder()) == ("a", "c", "c")
    assert done["gapMs"] > 0
    assert "a has a higher priority and --take-over-after 1h" in result.stderr


def test_handover_refuses_before_anything_moves(box, operator):
    a = box.leader("a")
    token = a.status()["token"]
    box.follower("unwilling", "--campaign=manual")
    wait_for_entries(box, "a", "unwilling")
    assert "no other pod can lead" in operator.refusal("handover", "demo", PATIENT)
    box.follower("far", "--ha-mode=standby")
    dead = box.follower("dead", "--ha-mode=standby")
    wait_for_entries(box, "a", "unwilling", "far", "dead")
    assert "only a standby" in operator.refusal("handover", "demo", PATIENT)
    said = operator.refusal("handover", "demo", "--to=unwilling", PATIENT)
    assert re.search("POST /start. These can lead: dead and far.$", said)

    def refuses(target, pattern):  # on a loaded machine, a live pod may miss so short a roll call
        words = ("handover", "demo", f"--to={target}", BRIEF)
        eventually(lambda: re.search(pattern, operator.refusal(*words)), pattern)

    dead.kill()
    refuses("dead", "(did not answer the roll call|not on the list .*). These can lead: far.$")
    refuses("fra", '"fra" is not on the list of candidates. These can lead: far.$')
    assert a.status().has(leader=True, token=token)
    assert HANDOVER not in annotations(box)


def test_handover_fails_if_another_pod_wins(box, operator):
    a = box.leader("a")
    _, c = box.follower("b"), box.follower("c")
    a.grant()
    command = operator.start("handover", "demo", "--to=c", PATIENT)
    a.wait_for(state="draining")
    c.post("/stop?rejoin=false")
    a.post("/stop?rejoin=false")
    assert command.process.wait(PATIENCE) == 1
    assert "b took the Lease, and not c" in command.output()


def test_a_timeout_keeps_the_request_once_the_drain_has_begun(box, operator):
    a = box.leader("a", timings=PATIENT_YIELD)
    _, c = (box.follower(name, timings=PATIENT_YIELD) for name in "bc")
    a.grant()
    said = operator.refusal("handover", "demo", "--to=c", "--timeout=200ms", PATIENT)
    assert "timed out after 200ms: a has stopped leading and is still draining" in said
    a.post("/stop")
    c.wait_for(state="leader")


@pytest.mark.parametrize("end", ["timed out", "interrupted"])
def test_a_request_that_the_holder_never_saw_is_withdrawn(box, operator, end):
    older = {"holderIdentity": "z_lh-1", "leaseDurationSeconds": 3600}
    box.write_lease(**older, renewTime="2999-01-01T00:00:00.000000Z")
    box.follower("b")
    timeout = "--timeout=200ms" if end == "timed out" else "--timeout=1h"
    command = operator.start("handover", "demo", "--to=b", timeout, PATIENT)
    command.wait_for_output("Asked z to hand over to b.")
    if end == "interrupted":
        command.process.send_signal(signal.SIGINT)
    assert command.process.wait(PATIENCE) == 1
    assert re.search(f"{end}.*The request is withdrawn", command.output())
    assert HANDOVER not in annotations(box)


def test_handover_without_a_name_needs_no_list(box, operator):
    old = box.account("old")
    box.allow("leases", ["get", "list", "watch", "create", "update"], LEASES, account="old")
    box.leader("a", credentials=old, timings=PATIENT_YIELD)
    box.follower("b", credentials=old, timings=PATIENT_YIELD)
    result = operator.run("handover", "demo", BRIEF)
    assert (result.returncode, box.holder()) == (0, "b"), result
    assert "it is not known whether another pod can lead" in result.stderr


def test_pause_waits_for_the_drain_and_holds_until_resume(box, operator):
    a = box.leader("a")
    a.grant()
    command = operator.start("pause", "demo", "--reason=database upgrade", PATIENT)
    a.wait_for(state="draining", reason="paused")
    command.wait_for_output("a says: This pod is draining")
    assert "The pause stands" in operator.refusal("pause", "demo", "--timeout=10ms", PATIENT)
    assert command.process.poll() is None
    a.post("/stop")
    assert command.process.wait(PATIENCE) == 0, command.output()
    assert "Warning" not in command.output()

    box.sidecar("newcomer")
    wait_for_entries(box, "a", "newcomer")
    assert "database upgrade" in operator.problems().pop("paused")
    assert operator.problems().keys() == {"paused"}
    assert "paused" in operator.refusal("handover", "demo", "--to=newcomer", PATIENT)
    assert (box.holder(), operator.json("list")["items"][0]["state"]) == ("", "paused")
    assert operator.json("resume", "demo")["holder"] == eventually(box.holder, "a holder")
    assert operator.succeeds("resume", "demo") == "demo is not paused.\n"


@pytest.mark.parametrize("holder", ["dead", "wiped out"])
def test_pause_waits_out_a_term_that_nobody_released(box, operator, holder):
    a = box.leader("a", timings=FAST)
    wait_for_entries(box, "a")
    a.kill()
    if holder == "wiped out":
        box.write_lease(holderIdentity=None, leaseDurationSeconds=None)
    assert "may still be at work" in operator.refusal("pause", "demo", "--timeout=10ms", BRIEF)
    assert operator.json("pause", "demo", BRIEF)["state"] == "paused"


def test_pause_names_a_pod_that_has_a_sidecar_but_no_entry(box, operator):
    box.allow("pods", ["list"], account="operator")
    for name, lease in (("a", "demo"), ("stranger", "demo"), ("neighbour", "other")):
        env = [{"name": "LEASEHOLD_LEASE", "value": lease}]
        spec = {
            "serviceAccountName": "app",
            "containers": [{"name": "s", "image": "s", "env": env}],
        }
        spec["nodeName"] = f"node-of-{name}"
        box.admin.post(f"{box.core}/pods", {"metadata": {"name": name}, "spec": spec})
        box.admin.patch(f"{box.core}/pods/{name}/status", {"status": {"phase": "Running"}})
    box.leader("a")
    result = operator.run("pause", "demo", PATIENT)
    assert result.returncode == 0
    assert "Warning: stranger may take part" in result.stderr
    assert operator.json("describe", "demo", PATIENT)["candidates"][0]["node"] == "node-of-a"


def test_a_foreign_holder_is_named_for_what_it_is(box, operator):
    box.write_lease(holderIdentity="host_1234", leaseDurationSeconds=3600)
    assert "no leasehold sidecar has used" in operator.refusal("pause", "demo")
    assert "annotations" not in box.lease()["metadata"]
    box.follower("b")
    wait_for_entries(box, "b")
    assert "host_1234" in operator.problems()["foreign_holder"]
    assert "would ignore a handover" in operator.refusal("handover", "demo", PATIENT)
    assert "ignores the pause" in operator.refusal("pause", "demo", PATIENT)


def test_release_frees_a_long_lease_for_a_follower_and_a_newcomer(box, operator):
    a = box.leader("a", timings=HOUR)
    b = box.follower("b", timings=HOUR)
    wait_for_entries(box, "a", "b")
    assert "a is alive" in operator.refusal("release", "demo", "--force", "--yes", PATIENT)
    a.kill()
    assert "Released" in operator.succeeds("release", "demo", "--force", "--yes", BRIEF)
    b.wait_for(state="leader")
    assert box.last_transition().items() >= {"from": "a", "to": "b", "reason": "forced"}.items()

    b.kill()
    operator.succeeds("release", "demo", "--force", "--yes", BRIEF)
    assert operator.succeeds("release", "demo", "--force", "-y") == "demo is free already.\n"
    box.leader("c", "--assume-new=false", timings=HOUR)


def test_release_keeps_a_lease_settling(box, operator):
    a = box.sidecar("a", "--assume-new=false", timings=HOUR)
    wait_for_entries(box, "a")
    eventually(box.holder, "a holder")
    box.wait_for_renewals()
    a.kill()
    operator.succeeds("release", "demo", "--force", "--yes", BRIEF)
    b = box.sidecar("b", timings=FAST)
    eventually(lambda: box.holder() == "b", "b to take it")
    assert int(annotations(box)["leasehold/settling"]) > 3000
    assert not b.status()["leader"]


def test_release_refuses_an_unlisted_holder_that_still_renews(box, operator):
    relay = box.relay()
    relay.intercept = lambda exchange: exchange.hold() if exchange.is_roster else None
    a = box.leader("a", via=relay)
    assert "still renewing" in operator.refusal("release", "demo", "--force", "--yes", BRIEF)
    assert a.status()["leader"]


def test_release_refuses_a_holder_that_its_deputy_still_hears(box, operator):
    timings = Timings(20, 15, 0.3)
    a = Rider(box, "a", timings=timings)
    a.sidecar.wait_for(state="leader")
    Rider(box, "b", timings=timings)
    wait_for_deputies(box, "b")
    wait_for_entries(box, "a", "b")
    a.api.cut()
    said = operator.refusal("release", "demo", "--force", "--yes", "--wait=6s")
    assert "its deputy b still hears from it" in said
    assert box.holder() == "a"


@pytest.mark.parametrize(("answer", "code", "holder"), [(b"y\n", 0, ""), (b"\n", 1, "a")])
def test_release_asks_first(box, operator, answer, code, holder):
    a = box.leader("a", timings=HOUR)
    wait_for_entries(box, "a")
    a.kill()
    keyboard, terminal = pty.openpty()
    box.callback(os.close, keyboard)
    box.callback(os.close, terminal)
    os.write(keyboard, answer)
    result = subprocess.run(
        [BINARY, "release", "demo", "--force", BRIEF],
        env=clean_env(box.directory, operator.env),
        stdin=terminal,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert "Do you know that it is dead" in result.stderr
    assert (result.returncode, box.holder()) == (code, holder)


def test_bad_input_gets_its_mend(box, operator):
    for words, message in {
        "release demo": "needs --force",
        "describe nothing": f"there is no Lease {box.namespace}/nothing",
        "describe ../secrets": "is not a Kubernetes name",
        "list -n ../x": "is not a namespace's name",
        "list -o yaml": "use text or json",
        "list --context=absent": "absent",
        "pause demo --timeout=5": "must be a duration with a unit",
        "handover": "LEASE is required",
        "completion tcsh": "use bash, zsh or fish",
    }.items():
        result = operator.run(*words.split())
        assert (result.returncode, message in result.stderr) == (2, True), result
    script = box.spawn("script", [BINARY, "release", "demo", "--force"], operator.env)
    assert script.wait(PATIENCE) == 2
    assert "add --yes in a script" in (box.directory / "script.log").read_text()

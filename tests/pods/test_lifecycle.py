"""Slow, killed, crashing and finishing containers, in pods made from the printed snippet."""

import signal

from harness import eventually, throughout
from pods.journal import PATIENCE
from pods.site import DURATION, LONG, SHORT, container_status


def leader_and_follower(site, app, **spec):
    site.pod("a", app, **spec)
    first = site.journal.next_term()
    site.pod("b", site.app("work"))
    site.journal.wait_for("started", "b")
    site.ready(2)
    return first


def test_an_app_that_stops_slower_than_the_lease_lasts(site, gap):
    site.install(lease=SHORT)
    first = leader_and_follower(site, site.app("work", f"-stop-delay={DURATION + 3}s"))
    site.kubectl("delete", "pod", "a", "--wait=false")
    second = site.journal.next_term(first.token)
    stopped = site.journal.wait_for("stopped", "a")
    assert second.pod == "b"
    assert site.journal.work("a")[-1].time > site.journal.wait_for("SIGTERM", "a").time + DURATION
    assert gap("app's exit to successor", stopped, second) > 0


def test_an_app_that_is_killed_at_the_end_of_its_grace(site, gap):
    site.install(lease=SHORT)
    app = site.app("work", "-stop-delay=1h")
    first = leader_and_follower(site, app, terminationGracePeriodSeconds=4)
    site.kubectl("delete", "pod", "a")
    second = site.journal.next_term(first.token)
    last = site.journal.work("a")[-1]
    assert second.pod == "b"
    assert last.time > site.journal.wait_for("SIGTERM", "a").time + 1
    assert not site.journal.lines("stopped", "a")
    assert gap("last work to successor", last, second) > 0


def test_a_crash_looping_app_gives_the_lease_up(site, gap):
    site.install(lease=SHORT)
    site.pod("a", site.app("work", "-work-for=1s", "-exit-code=1"))
    site.journal.next_term()
    site.wait_pod("a", lambda pod: container_status(pod, "app")["restartCount"], "to restart")
    eventually(lambda: not site.holder(), "a release with nobody else waiting", PATIENCE, 0.2)

    site.pod("b", site.app("work"))
    eventually(lambda: site.journal.work("b"), "b to lead", PATIENCE)
    starts = len(site.journal.lines("started", "a"))
    eventually(lambda: len(site.journal.lines("started", "a")) > starts, "another try", PATIENCE)
    assert site.holder() == "b"
    last = site.journal.work("a")[-1]
    withdrawals = site.journal.lines("stopped app_down", "a", "leasehold")
    gap("last work to release", last, next(line for line in withdrawals if line > last))


def test_an_app_that_never_starts_never_holds_the_lease(site):
    site.install(lease=LONG)
    site.pod("a", site.app(image="localhost/absent", imagePullPolicy="Never"))

    def stuck(pod):
        waiting = container_status(pod, "app")["state"].get("waiting", {})
        return waiting.get("reason") == "ErrImageNeverPull"

    site.wait_pod("a", stuck, "to miss its image")
    throughout(2, lambda: not site.holder(), "nobody holds the Lease")
    site.pod("b", site.app("work"))
    assert site.journal.next_term().pod == "b"
    site.wait_status("a", name="b", leader=False)


def test_a_killed_sidecar_resumes_its_lease(site, gap):
    site.install(lease=LONG)
    first = leader_and_follower(site, site.app("work"), shareProcessNamespace=True)
    # As the sidecar's user, who alone may signal it.
    killer = site.app("signal", "run", str(signal.SIGKILL.value), name="killer")
    killer["securityContext"] = {**killer["securityContext"], "runAsUser": 65532}
    patch = {"spec": {"ephemeralContainers": [killer]}}
    site.kubectl(
        "patch", "pod/a", "--subresource=ephemeralcontainers", "--patch-file=/dev/stdin", body=patch
    )

    second = site.journal.next_term(first.token)
    assert second.pod == "a"
    site.wait_pod("a", lambda pod: container_status(pod, "leasehold")["restartCount"], "to restart")
    assert container_status(site.journal.pods["a"], "app")["restartCount"] == 0
    last = [line for line in site.journal.work() if line.token == first.token][-1]
    gap("last work to the next term's first", last, second)


def test_a_job_completes_and_releases(site, gap):
    site.install(lease=LONG)
    spec = site.pod_spec(site.app("work", "-work-for=3s"), restartPolicy="Never")
    job = {"completions": 2, "parallelism": 2, "template": {"spec": spec}}
    site.create("batch/v1", "Job", "job", spec=job)
    first = site.journal.next_term()
    second = site.journal.next_term(first.token)
    site.kubectl("wait", "--for=condition=Complete", "job/job", "--timeout=100s")
    assert second.pod != first.pod
    assert gap("app's exit to successor", site.journal.wait_for("stopped", first.pod), second) > 0
    assert site.holder() == ""


def test_a_proxy_that_dies_ahead_of_the_app_proves_nothing(site):
    site.install(lease=LONG)
    spec = site.pod_spec(site.app("work"), restartPolicy="Never")
    spec["containers"].insert(0, site.app("get", "http://127.0.0.1:1", name="proxy"))  # it fails
    site.create("v1", "Pod", "a", {"app": "app"}, spec=spec)
    first = site.journal.next_term()
    site.wait_pod("a", lambda pod: "terminated" in container_status(pod, "proxy")["state"], "fail")
    throughout(2, lambda: site.holder() == "a", "a holds the Lease")
    assert site.status("a")["token"] == first.token


def test_a_sigterm_from_inside_a_deleted_pod_proves_nothing(site):
    site.install(lease=LONG, securityContext={"runAsUser": 1000})
    app = site.app("work", "-stop-delay=1h")
    app["securityContext"] = {**app["securityContext"], "runAsUser": 1000}
    leader_and_follower(site, app, shareProcessNamespace=True, terminationGracePeriodSeconds=40)
    site.delete_pod("a")
    site.journal.wait_for("SIGTERM", "a")
    site.run("a", "app", "signal", "run", str(signal.SIGTERM.value))
    site.journal.wait_for("SIGTERM", "a", "leasehold")
    throughout(5, lambda: site.holder() == "a", "a holds the Lease")

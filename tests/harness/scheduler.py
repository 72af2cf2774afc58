"""A stock client-go elector on the sandbox's Lease: the one inside kube-scheduler."""

from .process import eventually
from .sandbox import Sandbox
from .sidecar import FAST


class Scheduler:
    def __init__(self, box: Sandbox) -> None:
        self.log = box.directory / "scheduler.log"
        self.process = box.spawn(
            "scheduler",
            [
                "kube-scheduler",
                f"--kubeconfig={box.cluster.kubeconfig}",
                "--secure-port=0",
                f"--leader-elect-resource-name={box.lease_name}",
                f"--leader-elect-resource-namespace={box.namespace}",
                *(flag.replace("--", "--leader-elect-") for flag in FAST.flags()),
            ],
        )
        eventually(lambda: self.said("attempting to acquire leader lease"), "it to campaign", 90)

    def said(self, text: str) -> bool:
        return text in self.log.read_text().lower()

    def leads(self) -> bool:
        return self.said("successfully acquired lease")

    def release(self) -> None:
        self.process.terminate()
        self.process.wait()

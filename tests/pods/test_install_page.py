"""The install page as written, with nothing but a copy of dist/. The node pulls what is pushed."""

import re

import pytest
import yaml

from harness import eventually
from package import registry
from package.user import Shell, blocks, copy_of_dist, index_digest

pytestmark = pytest.mark.packaged


@pytest.fixture
def dist(tmp_path):
    return copy_of_dist(tmp_path / "leasehold")


@pytest.fixture
def shell(site, dist, tmp_path):
    """In dist/, after the page's push, with the site's namespace as the default."""
    shell = Shell(dist, tmp_path)
    (tmp_path / "kubeconfig").write_text(site.kubectl("config", "view", "--flatten", "--minify"))
    shell.env["KUBECONFIG"] = str(tmp_path / "kubeconfig")
    shell.run(f"kubectl config set-context --current --namespace={site.namespace}")
    with registry.serve(tmp_path) as port:
        shell.env["REGISTRY"] = f"localhost:{port}"
        shell.run(blocks(dist, "Build the image")[1])
        yield shell


def test_the_demo(site, dist, shell):
    *first_steps, handover = blocks(dist, "Try the demo")[0].splitlines()
    shell.run("\n".join(first_steps))
    first = eventually(site.holder, "a leader")
    shell.run(handover)
    eventually(lambda: site.holder() not in ("", first), "another leader")
    eventually(lambda: site.holder() in shell.run(first_steps[-1]), "the logs to name it")
    for pod in site.get("pods")["items"]:
        (sidecar,) = pod["status"]["initContainerStatuses"]
        assert sidecar["imageID"].endswith(f"/leasehold@{index_digest(dist)}")


def test_in_your_own_chart(site, dist, shell):
    dependency, pod = blocks(dist, "In your own chart", "yaml")[:2]
    chart = dist.parent / "shop"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text(f"apiVersion: v2\nname: shop\nversion: 1.0.0\n{dependency}")
    # The page shows only the pod's spec, and not the app's own fields.
    app = """
          image: {{ .Values.leasehold.image.repository }}:{{ .Subcharts.leasehold.Chart.Version }}
          args: [watch]
          securityContext: {{ toJson .Values.leasehold.securityContext }}"""
    (chart / "templates/deployment.yaml").write_text(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: shop}\n"
        "spec:\n  selector: {matchLabels: {app: shop}}\n"
        "  template:\n    metadata: {labels: {app: shop}}\n"
        + re.sub("- name: app$", lambda line: line[0] + app, pod, flags=re.MULTILINE)
    )
    values = "leasehold.lease.assumeNew=true,leasehold.image.repository=$REGISTRY/leasehold"
    shell.run(f"cd ../shop; helm dependency update; helm install shop . --set replicas=1,{values}")
    eventually(lambda: site.holder("shop").startswith("shop-"), "the pod to lead", timeout=60)


def test_beside_another_chart(dist, shell):
    output = shell.run(blocks(dist, "Beside a chart or operator that you don't control")[0])
    (sidecar,) = yaml.safe_load(output.rpartition("NOTES:\n")[2])["extraInitContainers"]
    assert shell.run(f"crane digest {sidecar['image']}").strip() == index_digest(dist)


def test_a_lease_in_another_cluster(site, dist, shell):
    """The one cluster stands for both."""
    shell.run('kubectl config rename-context "$(kubectl config current-context)" witness')
    shell.run("kubectl create namespace locks; touch witness.yaml")
    site.callback(site.kubectl, "delete", "namespace", "locks", "--wait=false")
    shell.run(blocks(dist, "A Lease in another cluster")[0])
    account = "system:serviceaccount:locks:shop-leasehold"
    shell.run(f"kubectl auth can-i --namespace=locks --as={account} update leases/shop")
    assert "kubeconfig" in site.get("secrets/witness")["data"]

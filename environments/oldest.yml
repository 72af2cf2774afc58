# The oldest Kubernetes and the older Helm that leasehold supports.
name: leasehold-oldest
channels:
  - conda-forge
dependencies:
  - kubernetes-server=1.30.3
  - kubernetes-client=1.30.3
  - kubernetes-helm=3.19.0

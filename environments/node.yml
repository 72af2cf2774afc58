# What builds, lints and tests the Node client. package-lock.json pins the rest.
name: leasehold-node
channels:
  - conda-forge
dependencies:
  - nodejs=24.16.0

apiVersion: v2
name: whole-pod
description: An app's chart that passes its pod's spec through leasehold.
version: 1.0.0
dependencies:
  - {name: leasehold, version: 0.1.0}

apiVersion: v2
name: parent
description: An app's chart that takes leasehold as a dependency.
version: 1.0.0
dependencies:
  - name: leasehold
    version: 0.1.0

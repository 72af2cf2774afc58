apiVersion: v2
name: shop
description: An app whose pods take part in two independent elections.
version: 1.0.0
dependencies:
  - {name: leasehold, version: 0.1.0, alias: orders}
  - {name: leasehold, version: 0.1.0, alias: backups}

apiVersion: v2
name: leasehold
description: A sidecar that holds a Kubernetes Lease for its pod and tells the app whether it may act.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [leader-election, lease, sidecar]

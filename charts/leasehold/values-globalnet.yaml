# For Submariner's globalnet DaemonSet. Install in its namespace, usually submariner-operator.

# The operator reverts edits to the DaemonSet, so the sidecar joins at Pod admission.
inject:
  selector:
    app: submariner-globalnet

# The Lease and identity of globalnet's built-in election.
lease:
  name: submariner-globalnet-lock
identity: $(NODE_NAME)-submariner-gateway

# Only the active gateway campaigns.
campaign: manual

# A socket takes no port of the node's, and no other process there can answer in its place.
hostNetwork: true
listen: unix:/run/leasehold/api.sock

# Its Role already covers Leases and reading Pods, but not Events.
serviceAccount:
  name: submariner-globalnet
rbac:
  create: false
events: false

image:
  # -- Where you pushed the image.
  repository: localhost/leasehold
  # -- A tag, optionally followed by `@sha256:…`.
  # @default -- the chart's version
  tag: ""
  # -- `Always`, `IfNotPresent` or `Never`.
  pullPolicy: IfNotPresent

lease:
  # -- The Lease. Sidecars create it; the chart never owns it.
  # @default -- the release's name
  name: ""
  # -- The Lease's namespace.
  # @default -- the release's namespace
  namespace: ""
  # -- Lead at once if the Lease is missing, instead of after one `duration`. Safe only for a name
  # that was never used, as in a test or a one-off Job.
  assumeNew: false
  # -- How long others wait for a silent holder. Whole seconds, at least 1s above `renewDeadline`.
  duration: 20s
  # -- How long a holder leads without a confirmed renewal. Above 1.2 times `retryPeriod`.
  renewDeadline: 15s
  # -- The time between renewals.
  retryPeriod: 2s

# -- The candidate's name. May use `$(POD_NAME)`, `$(POD_NAMESPACE)` and `$(NODE_NAME)`.
identity: $(POD_NAME)
# -- `auto`, or `manual`: a candidate only between `POST /start` and `POST /stop`.
campaign: auto
# -- `active`; `standby`, which yields to actives; or `disabled`: no Lease, always leader.
haMode: active
# -- How long a standby leaves a free Lease to the actives.
standbyDelay: 30s
# -- How long to hold the Lease for an app that never confirms its stop.
# @default -- `lease.renewDeadline`, and never less
drainTimeout: ""
# -- The app promises a request this often.
# @default -- off
heartbeat: ""
# -- (int) How many pods run the app. Sizes the demo. With `haMode: disabled` it must be 1.
# @default -- 3 in the demo, else unknown
replicas: null

# -- Watch the sidecar's own Pod, to step down when the app is down and release when it has exited.
watchPod: true
# -- The container whose health decides.
# @default -- the one that is given `LEASEHOLD_URL`
appContainer: ""
# -- Keep state across restarts of the sidecar container, so that it resumes its own Lease.
keepState: true

# -- Names the sidecar's container `leasehold-NAME`, so that a pod can hold several elections.
# @default -- a dependency's alias, else none
election: ""
# -- The variable that gives the app the address, such as `LEASEHOLD_BACKUP_URL` for a second
# election in one container. That of the secret's file follows it.
urlVariable: LEASEHOLD_URL
# -- The app's API: `127.0.0.1:PORT`, `[::1]:PORT`, `:PORT`, or `unix:/run/leasehold/NAME.sock`.
listen: 127.0.0.1:4040
# -- Whether the pod uses the node's network. Injection sees that for itself.
hostNetwork: false
auth:
  # -- (bool) Require a secret, which the sidecar makes and shares with the app in a volume.
  # @default -- on with `hostNetwork` or a `listen` beyond loopback
  enabled: null

ops:
  # -- Serve `/healthz`, `/status` and `/metrics` to the network. `podMonitor.enabled` implies it.
  enabled: false
  # -- Their port, named `leasehold-ops`.
  port: 4041

log:
  # -- `text` or `json`.
  format: text
  # -- `debug`, `info`, `warn` or `error`.
  level: info
# -- Record transitions and lasting errors as Events on the Lease.
events: true

serviceAccount:
  # -- The account that the app's pods run as.
  # @default -- the chart makes one
  name: ""
  # -- Make the account that `name` names.
  create: false
rbac:
  # -- Give that account the rights that these values need.
  create: true

inject:
  # -- Add the sidecar at admission to this namespace's new Pods that have all these labels.
  selector: {}

demo:
  # -- Run pods whose app prints who leads.
  enabled: false

# -- Labels of the app's pods, for `service` and `podMonitor`.
# @default -- `inject.selector`, or the demo's labels
podSelector: {}

witness:
  # -- A Secret holding the kubeconfig of another cluster, where the Lease then lives.
  secretName: ""
  # -- The kubeconfig's key. The Secret's other keys are files beside it.
  key: kubeconfig
  # -- The kubeconfig's context.
  # @default -- its current context
  context: ""
  # -- This cluster's name, which prefixes `identity`. Required with `secretName`.
  clusterName: ""

admissionFence:
  # -- Have the API server refuse the account's writes from every pod but the holder.
  enabled: false
  # -- The writes to fence: `apiGroups` and `resources`, and optionally `operations`,
  # `apiVersions`, `resourceNames` and `scope`.
  rules: []
  # -- Make the ServiceAccount in which the holder is noted. Of two releases that fence by one
  # Lease, only one can.
  createNote: true

# -- `KEY=VALUE`: a label kept on the leading Pod only.
leaderLabel: ""
service:
  # -- Make a Service that selects `leaderLabel`.
  enabled: false
  # -- The Service's name.
  # @default -- `RELEASE-leader`
  name: ""
  # -- The Service's `ports`.
  ports: []

podMonitor:
  # -- Make a Prometheus Operator PodMonitor.
  enabled: false
  # -- The scrape interval.
  interval: 15s
  # -- Labels by which your Prometheus selects it.
  labels: {}
prometheusRule:
  # -- Make a PrometheusRule with the alerts.
  enabled: false
  # -- Labels by which your Prometheus selects it.
  labels: {}
  # -- Names of alerts to leave out.
  without: []
  # -- The age at which a drain counts as stuck.
  stuckDrain: 2m
flowSchema:
  # -- Give the account's Lease requests their own API priority.
  enabled: false
  # -- An existing PriorityLevelConfiguration.
  priorityLevel: leader-election
  # -- Lower wins. Kubernetes' catch-all for service accounts has 9000.
  matchingPrecedence: 200

# -- A CPU limit such as `100m`, for a Guaranteed pod or a `limits.cpu` quota. The requests then
# equal the limits.
# @default -- none; injection gives `100m` to a pod whose containers all have a limit
cpuLimit: ""
# -- The sidecar's resources.
# @default -- requests 10m and 16Mi; limit 64Mi
resources:
  requests:
    cpu: 10m
    memory: 16Mi
  limits:
    memory: 64Mi
# -- The sidecar's security context.
# @default -- meets `restricted`, with no fixed uid; on OpenShift, no seccomp profile
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault
# -- More variables for the sidecar, such as a credential plugin's.
extraEnv: []
# -- More volumes for the pod.
extraVolumes: []
# -- More mounts for the sidecar.
extraVolumeMounts: []

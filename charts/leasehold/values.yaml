image:
  # -- The image's repository: where you pushed it.
  repository: localhost/leasehold
  # -- The image's tag, optionally followed by `@sha256:…`.
  # @default -- the chart's version
  tag: ""
  # -- The image's pull policy: `Always`, `IfNotPresent` or `Never`.
  pullPolicy: IfNotPresent

wrap:
  # -- Run the app's command only in the pod that leads, with no change to its image. **If this is
  # off, the app runs in every pod and has to ask the sidecar before it acts.** If it is on, a pod
  # that waits is Ready although nothing listens in it, so a Service must select `leaderLabel`.
  enabled: false
  # -- (list) The image's `Entrypoint`, or `[]` if it has none. `crane config IMAGE` shows it. As in
  # Kubernetes, the container's own `command` replaces it.
  # @default -- none; a container without a `command` requires it
  command: null
  # -- The image's `Cmd`. As in Kubernetes, the container's own `command` or `args` replaces it.
  args: []
  # -- The image's `StopSignal`, such as `SIGQUIT`.
  # @default -- `SIGTERM`
  stopSignal: ""
  # -- A command to run, or a URL to POST to, when the pod gains the lead. **With either hook, the
  # app runs in every pod**, and must start as a follower. It may use the container's variables, as
  # `$(NAME)`.
  onGain: ""
  # -- The same for when the pod loses the lead. The Lease is released only after it has finished.
  onLose: ""

lease:
  # -- The name of the Lease that the pods compete for. The sidecars create the Lease, so it stays
  # after an uninstall.
  # @default -- the release's name
  name: ""
  # -- The Lease's namespace.
  # @default -- the release's namespace
  namespace: ""
  # -- If the Lease is missing, lead at once instead of after one `lease.duration`. This is safe
  # only if no pod has ever used a Lease of this name, as in a test or a one-off Job.
  assumeNew: false
  # -- How long other pods wait before they take a Lease that is no longer renewed. It must be whole
  # seconds, and at least 1s above `lease.renewDeadline`.
  duration: 20s
  # -- How long a pod goes on leading when it can't renew the Lease. It must be more than 1.2 times
  # `lease.retryPeriod`.
  renewDeadline: 15s
  # -- How often the leader renews the Lease.
  retryPeriod: 2s

# -- Go on leading through an outage of the API server of up to this long, such as `5m`, while other
# pods vouch that they won't take over. The most is `6h`. The pods must reach each other on
# `peers.port`. If the Lease is missing, the first term waits for longer than this, unless
# `lease.assumeNew` is set.
# @default -- off
rideOut: ""
peers:
  # -- The port, on the pod's own IP address, where the sidecars call each other with `rideOut`. It
  # is named `leasehold-peer`, unless `election` or an alias names the election.
  port: 4042
  # -- The `HOST:PORT` that the other pods are told to call. It may use `$(POD_IP)`, `$(POD_NAME)`,
  # `$(POD_NAMESPACE)` and `$(NODE_NAME)`.
  # @default -- the pod's IP address and `peers.port`
  advertise: ""
  networkPolicy:
    # -- Create a NetworkPolicy that lets only the app's pods reach `peers.port`.
    enabled: false
    # -- (bool) Whether another NetworkPolicy already limits ingress to the app's pods. If `true`,
    # this one opens only `peers.port`. If `false`, it also keeps every other port open to everyone.
    # @default -- none; `peers.networkPolicy.enabled` requires it
    alreadyIsolated: null

# -- The pod's name in the election. It may use `$(POD_NAME)`, `$(POD_NAMESPACE)` and
# `$(NODE_NAME)`.
identity: $(POD_NAME)
# -- When the pod competes for the Lease: `auto` (from the start), or `manual` (only between the
# app's `POST /start` and its `POST /stop`).
campaign: auto
# -- `active` takes a free Lease at once. `standby` takes it after `standbyDelay`. `disabled` uses
# no Lease and always leads, so it is only for a single pod.
haMode: active
# -- How long a standby waits for an active pod to take a free Lease.
standbyDelay: 30s
# -- Among the pods that want a free Lease, the one with the highest priority gets it first. Use it
# to rank releases that share one Lease.
priority: 0
prefer:
  # -- Give the pods of a Deployment's newest revision a higher priority, so that a rollout moves the
  # lead only once. The service account gets the right to read ReplicaSets.
  newestRevision: false
  # -- Give a higher priority to pods on nodes whose `topology.kubernetes.io/zone` is this. The service
  # account gets the right to read Nodes, through a ClusterRole.
  zone: ""
# -- Once a pod has been fit to lead for this long, such as `1m`, it asks a leader of lower priority
# to hand over.
# @default -- off
takeOverAfter: ""
# -- A leader whose Pod has not been Ready for this long gives way to another pod. `off` turns this
# off.
# @default -- `30s` with `service.enabled`, otherwise off
unreadyTimeout: ""
# -- How long the sidecar keeps the Lease for an app that has yet to confirm that it stopped. It
# can't be less than `lease.renewDeadline`.
# @default -- `lease.renewDeadline`
drainTimeout: ""
# -- Stop leading if the app makes no request to the sidecar for this long.
# @default -- off
heartbeat: ""
# -- (int) How many pods run the app. The demo runs this many, and `haMode: disabled` requires 1.
# @default -- 3 in the demo, otherwise unset
replicas: null

# -- Have the sidecar watch its own Pod, so that it stops leading while the app's container is down,
# and releases the Lease once the app has exited for good.
watchPod: true
# -- The name of the app's container. The pod leads only while that container runs.
# @default -- the first container that has `LEASEHOLD_URL`
appContainer: ""
# -- Keep the sidecar's state in an `emptyDir`, so that after a restart of its container it can lead
# again without waiting for its own Lease to expire.
keepState: true

# -- A name for this election, for a pod that takes part in several. The sidecar's container is then
# called `leasehold-NAME`.
# @default -- the dependency's alias, if it has one
election: ""
# -- The environment variable that gives the app the sidecar's address. For a second election in one
# container, use another, such as `LEASEHOLD_BACKUP_URL`. The path of the secret is then in
# `LEASEHOLD_BACKUP_AUTH_FILE`.
urlVariable: LEASEHOLD_URL
# -- Where the app reaches the sidecar: `localhost:PORT` (both loopback addresses), `127.0.0.1:PORT`, `[::1]:PORT`, `:PORT`, or
# `unix:/run/leasehold/NAME.sock`.
listen: localhost:4040
# -- Set this if the pod uses the node's network, so that the sidecar requires a secret. With
# `inject.selector` it is read from each Pod.
hostNetwork: false
auth:
  # -- (bool) Require a secret on every request. The sidecar creates it, and shares it with the app
  # in a volume.
  # @default -- on with `hostNetwork`, or if `listen` is reachable from the network
  enabled: null

ops:
  # -- Serve `/healthz`, `/status` and `/metrics` to the network, read-only and without
  # authentication. `podMonitor.enabled` also turns this on.
  enabled: false
  # -- The port for those three routes. It is named `leasehold-ops`, unless `election` or an alias
  # names the election.
  port: 4041

log:
  # -- The format of log lines: `text` or `json`.
  format: text
  # -- The lowest level to log: `debug`, `info`, `warn` or `error`.
  level: info
# -- Record changes of leader, and errors that last, as Events on the Lease.
events: true

serviceAccount:
  # -- The service account that the app's pods run as.
  # @default -- an account that the chart creates
  name: ""
  # -- Create the account named in `serviceAccount.name`. Leave this off if it exists already.
  create: false
rbac:
  # -- Create the Roles and RoleBindings that the sidecar needs with these values.
  create: true

inject:
  # -- Inject the sidecar into each new Pod in the release's namespace that has all of these labels.
  # The cluster must serve MutatingAdmissionPolicy. Without `wrap.enabled`, the app still runs in every
  # pod, and has to ask the sidecar.
  selector: {}
# -- The manifest of a workload, to make a patch that adds leasehold to it. Use it only as
# `helm template --set-file patchFor=FILE --show-only templates/patch.yaml`.
patchFor: ""

demo:
  # -- Run a demo Deployment whose pods print who leads.
  enabled: false

# -- The labels of the app's pods, by which the Service, the PodMonitor and the NetworkPolicy select
# them.
# @default -- `inject.selector`, or the demo's labels
podSelector: {}

witness:
  # -- To keep the Lease in another cluster (the witness), name a Secret that holds a kubeconfig for
  # that cluster.
  secretName: ""
  # -- The key of the kubeconfig in that Secret. The Secret's other keys are mounted as files beside
  # it.
  key: kubeconfig
  # -- The context to use in that kubeconfig.
  # @default -- the kubeconfig's current context
  context: ""
  # -- A name for the cluster that the pods run in. It is put in front of `identity`, because pod
  # names can repeat across clusters. `witness.secretName` requires it.
  clusterName: ""

admissionFence:
  # -- Have the API server refuse the service account's writes unless they come from the pod that
  # holds the Lease.
  enabled: false
  # -- Which writes to check. Each rule has `apiGroups` and `resources`, and may have `operations`,
  # `apiVersions`, `resourceNames` and `scope`.
  rules: []
  # -- Create the ServiceAccount `LEASE.leasehold-fence`, in whose annotations the sidecars note who
  # holds the Lease. If two releases use the fence with one Lease, turn this off in the second.
  createNote: true

# -- A label, as `KEY=VALUE`, that the sidecar keeps on its Pod only while it leads. Add it to a
# Service's selector to reach only the leader.
leaderLabel: ""
service:
  # -- Create a Service that reaches only the leader, by selecting `leaderLabel`.
  enabled: false
  # -- The Service's name.
  # @default -- `RELEASE-leader`
  name: ""
  # -- The Service's `ports`.
  ports: []

podMonitor:
  # -- Create a PodMonitor for the Prometheus Operator.
  enabled: false
  # -- How often Prometheus scrapes the sidecars.
  interval: 15s
  # -- Labels by which your Prometheus selects the PodMonitor.
  labels: {}
prometheusRule:
  # -- Create a PrometheusRule with leasehold's alerts.
  enabled: false
  # -- Labels by which your Prometheus selects the PrometheusRule.
  labels: {}
  # -- The names of alerts to leave out.
  without: []
  # -- How long a pod may keep the Lease while its app stops, before `LeaseholdDrainStuck` fires.
  stuckDrain: 2m
flowSchema:
  # -- Create a FlowSchema, so that a busy API server doesn't queue the service account's Lease
  # requests with those of other workloads.
  enabled: false
  # -- The existing PriorityLevelConfiguration that those requests are sent to.
  priorityLevel: leader-election
  # -- The FlowSchema's precedence. The lowest number wins, and Kubernetes' own schema for all
  # service accounts has 9000.
  matchingPrecedence: 200

# -- A CPU limit for the sidecar, such as `100m`. It also makes the sidecar's requests equal its
# limits. Set it for a Guaranteed pod, or under a quota on `limits.cpu`.
# @default -- none; injection, the patch and `leasehold.podSpec` give `100m` to a pod whose containers all have a limit
cpuLimit: ""
# -- The sidecar's resource requests and limits.
# @default -- requests of 10m CPU and 16Mi memory, and a memory limit of 64Mi
resources:
  requests:
    cpu: 10m
    memory: 16Mi
  limits:
    memory: 64Mi
# -- The sidecar's security context.
# @default -- meets the `restricted` Pod Security Standard, with no fixed uid; on OpenShift it has no seccomp profile
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault
# -- More environment variables for the sidecar, such as those of a credential plugin.
extraEnv: []
# -- More volumes for the pod.
extraVolumes: []
# -- More volume mounts for the sidecar.
extraVolumeMounts: []

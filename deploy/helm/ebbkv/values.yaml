# How many nodes. Change it with `helm upgrade`, which drains those that go, and not with kubectl.
nodes: 3
# Lets that leave fewer nodes than a region has replicas.
allowFewerReplicas: false

image:
  # Build the Dockerfile, push it to a registry of yours, and name it here.
  repository: ebbkv
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# Any flags of `ebbkv serve`, by their names, but for those that the chart sets. A change restarts
# one pod at a time.
settings:
  # Keep it at about half of the memory limit.
  memory: 1GiB

resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {memory: 2Gi}

# Kubernetes lets neither be changed later. A volume is kept when its pod, or the release, goes.
storage:
  # Of local disks, with volumeBindingMode: WaitForFirstConsumer. Empty for the default class.
  className: local-storage
  size: 50Gi

tls:
  # A Secret with tls.crt, tls.key and ca.crt, such as cert-manager's or a folder from `ebbkv cert`.
  # It has to be good for servers and clients, and to name localhost, NAME.NAMESPACE.svc and
  # *.NAME-peers.NAMESPACE.svc. If this is empty, the chart makes one for ten years.
  existingSecret: ""

password:
  # A Secret with the key `password`. If this is empty, the chart makes one.
  existingSecret: ""

placement:
  # `required` never puts two pods on one machine. `preferred` does if it has to.
  antiAffinity: required
  # Pods are spread over this label of the machines, and so are the replicas of each region. Reading
  # it takes a ClusterRole that may get nodes. Empty for no zones, and no such role.
  zoneLabel: topology.kubernetes.io/zone
  nodeSelector: {}
  tolerations: []

# A pod that has started is ready once all regions have all their replicas, so that a rollout waits
# for it. If another node is down that never comes, so it is ready after this long all the same.
catchUpSeconds: 600
# For handing leaders over, and flushing.
terminationGracePeriodSeconds: 120

service:
  type: ClusterIP
  annotations: {}

serviceMonitor:
  # Needs the Prometheus Operator. The alerts and the dashboard are in deploy/monitoring.
  enabled: false
  interval: 15s
  # Those by which your Prometheus selects it.
  labels: {}

podAnnotations: {}

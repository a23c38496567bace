# Where Pinot's chart has a value for a thing, it has the same name here. The defaults fit a Pinot release named
# "pinot" in the same namespace.

cluster:
  name: pinot-quickstart

zookeeper:
  # Hosts and an optional chroot: zk1:2181,zk2:2181/my-pinot
  urlOverride: pinot-zookeeper:2181
  # The ensemble's jute.maxbuffer. This is what Pinot's chart sets. Helix's own limit of 1024000 bytes still applies;
  # if you have raised that too, set pinot.router.zk.serializerSizeLimit.
  znodeSizeLimit: 4000000
  # The key of existingSecret that holds USER:PASSWORD.
  digestAuthKey: ""
  tls:
    enabled: false
    # A Secret with ca.crt, to trust in place of the system's authorities.
    secretName: ""
    # Present that Secret's tls.crt and tls.key.
    clientCertificate: false

# No image is published: build deploy/Dockerfile and push it to your registry.
image:
  repository: pinot-router
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

replicaCount: 2

# An update waits this long after each replica. Brokers with the plug-in must find its new address before the next
# replica stops, and the cluster's DNS and the JVM each keep the old one for 30 s.
minReadySeconds: 70

# Any key of docs/configuration.md. These win over what the chart derives from other values.
config:
  # Answer 503 rather than route without unavailable segments, or from a view that has long been stale.
  pinot.router.strict: true
  pinot.router.maxStaleness: 5m
  pinot.router.log.format: json
  # pinot.router.filter.brokerTenants: [DefaultTenant]
  # pinot.router.taskQueue.allow.trim: true

# Restart the pods when the config changes. Without this, only the keys noted "live" take effect.
automaticReload:
  enabled: true

# The Secret with the passwords and tokens that other values name. The chart stores no secret itself.
existingSecret: ""

# With no user and no token, whoever reaches the Service is let in.
# Each caller's secret is the key of existingSecret that has its name, or the one in secretKey.
auth:
  users: {}
  #   admin: {}
  tokens: {}
  #   prometheus: {}
  #   spark: {secretKey: spark-token, tables: [events, orders], excludeTables: []}

tls:
  # A Secret with tls.crt and tls.key turns on HTTPS. A renewed one needs no restart.
  secretName: ""
  # Callers need a certificate signed by that Secret's ca.crt. Probes do not.
  requireClientCertificate: false

# The journal of routing changes. Each replica keeps its own.
history:
  enabled: true
  maxAge: 7d
  maxSize: 1GiB
  persistence:
    # Without a claim the journal lasts as long as the pod. Kubernetes cannot change this on a running release.
    enabled: true
    # Leave room for compactions: three times maxSize or more.
    size: 4Gi
    storageClass: ""

service:
  type: ClusterIP
  port: 8099
  annotations: {}

# The daemon keeps its heap within the memory limit. See docs/performance.md#sizing, by which 2Gi holds, in all tables,
#   3.5 million segments in replica groups, or
#   1.3 million with 3 replicas placed at random, or
#   1 million with 10.
# 500m of CPU follows about one commit a second of a table with 100,000 segments placed at random, or 600,000 in replica groups.
# Five replacements a second, in a table of 380,000 segments with a lineage of 10,000 entries, take most of a core.
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 2Gi

# Liveness stays green through a ZooKeeper outage. Readiness waits for the first load, however long that takes.
probes:
  startup: {periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
  liveness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
  readiness: {periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 2}

# Above pinot.broker.delayShutdownTimeMs (10 s) plus pinot.router.shutdownTimeout (15 s).
terminationGracePeriodSeconds: 40

pdb:
  enabled: true
  # If set, it is used in place of maxUnavailable.
  minAvailable: ""
  maxUnavailable: 1

# For the Prometheus Operator. Without it, annotate the pods as for Pinot; see podAnnotations.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
  # With callers set up: one of auth.tokens that may read every table.
  token: ""
  # With HTTPS: the endpoint's tlsConfig, such as ca and serverName.
  tlsConfig: {}

# The alerts cover every fleet that a Prometheus scrapes, so turn them on in one release only.
prometheusRule:
  enabled: false
  # The URL of your copy of the runbook, which each alert links to.
  runbookUrl: docs/runbook.md
  labels: {}

# A ConfigMap with the dashboard, for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

podAnnotations: {}
#   prometheus.io/scrape: "true"
#   prometheus.io/port: "8099"
podLabels: {}
extraEnv: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

priorityClassName: ""
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
# Empty, replicas prefer different nodes.
affinity: {}

fullnameOverride: events-router
replicaCount: 3
image: {repository: registry.example.com/pinot-router, tag: "1.0"}
imagePullSecrets: [{name: registry}]
config:
  pinot.router.filter.tables: ["events*", orders]
  pinot.router.taskQueue.allow.trim: true
  pinot.router.limits.jsonValues: 50000000
  pinot.router.zk.znodeSizeLimit: 8MiB
history:
  persistence: {enabled: false}
service: {type: LoadBalancer, port: 80, annotations: {owner: data}}
pdb: {minAvailable: 50%}
serviceMonitor: {enabled: true}
podAnnotations: {prometheus.io/scrape: "true", prometheus.io/port: "8099"}
podLabels: {team: data, app: must-not-replace-the-selector}
extraEnv: [{name: PINOT_TIMEZONE, value: Asia/Kolkata}]
envFrom: [{configMapRef: {name: shared}}]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
priorityClassName: important
nodeSelector: {pool: routers}
tolerations: [{key: routers, operator: Exists}]
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {component: router}}}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]

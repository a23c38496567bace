cluster: {name: prod}
zookeeper:
  urlOverride: zk1:2281,zk2:2281/my-pinot
  digestAuthKey: zookeeper
  tls: {enabled: true, secretName: zk-client, clientCertificate: true}
existingSecret: router-secrets
auth:
  users:
    admin: {}
    data-team: {excludeTables: [payroll]}
  tokens:
    prometheus: {secretKey: scrape}
    spark: {tables: [events, sales.orders], excludeTables: []}
tls: {secretName: router-tls, requireClientCertificate: true}
serviceMonitor:
  enabled: true
  token: prometheus
  labels: {release: monitoring}
  tlsConfig: {serverName: pinot-router}
prometheusRule: {enabled: true}
dashboard: {enabled: true}

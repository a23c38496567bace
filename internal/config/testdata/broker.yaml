# The settings of broker.conf.
pinot:
  cluster.name: prod
  zk:
    server: zk1:2181,zk2:2181/pinot
  timezone: Europe/Berlin
  broker:
    client.queryPort: 8000
    new.segment.expiration.seconds: 120
    use.fixed.replica: true
    access.control:
      class: org.apache.pinot.broker.broker.BasicAuthAccessControlFactory
      principals: [admin, ana]
      principals.admin:
        password: verysecret
      principals.ana:
        password: 0123
        tables:
          - events
          - orders
        orders.rls: region='EU'

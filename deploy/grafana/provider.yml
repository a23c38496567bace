apiVersion: 1
providers:
  - name: pinot-router
    type: file
    options:
      path: /etc/grafana/dashboards

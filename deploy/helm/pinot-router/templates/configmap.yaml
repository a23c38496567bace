apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "router.metadata" (dict "root" .) | nindent 2 }}
data:
  broker.yaml: |
    {{- include "router.config" . | nindent 4 }}

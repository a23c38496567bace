apiVersion: v1
kind: Service
metadata:
  {{- include "router.metadata" (dict "root" . "labels" (dict "service" "main")) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "router.selector" . | nindent 4 }}
  ports:
    - name: router
      port: {{ .Values.service.port }}
      targetPort: router
---
# Gives each replica a name, ready or not, so that it can be asked for its own history and checksums.
apiVersion: v1
kind: Service
metadata:
  {{- include "router.metadata" (dict "root" . "suffix" "-headless" "labels" (dict "service" "headless")) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "router.selector" . | nindent 4 }}
  ports:
    - name: router
      port: 8099
      targetPort: router

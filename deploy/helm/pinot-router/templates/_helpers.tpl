{{- define "router.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* At most 52 characters: Kubernetes adds a hash to a StatefulSet's name to make a label. */}}
{{- define "router.fullname" -}}
{{- $name := include "router.name" . -}}
{{- $full := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- .Values.fullnameOverride | default $full | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "router.selector" -}}
app: {{ include "router.name" . | quote }}
release: {{ .Release.Name | quote }}
component: router
{{- end -}}

{{/* The metadata of an object. Takes root, and optionally suffix and labels, which win over the chart's. */}}
{{- define "router.metadata" -}}
{{- $labels := include "router.selector" .root | fromYaml -}}
{{- $_ := set $labels "helm.sh/chart" (printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_") -}}
{{- $_ = set $labels "app.kubernetes.io/managed-by" .root.Release.Service -}}
name: {{ print (include "router.fullname" .root) (.suffix | default "") | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- mergeOverwrite $labels (.labels | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{/* A reference to a key of existingSecret. Takes root and key. */}}
{{- define "router.secretKey" -}}
name: {{ required "existingSecret must name the Secret that holds the passwords and tokens" .root.Values.existingSecret | quote }}
key: {{ .key | quote }}
{{- end -}}

{{/* The kinds of callers, each with the config key that lists them and the name of their secret's key. */}}
{{- define "router.callers" -}}
users: {prefix: pinot.broker.access.control.principals, secret: password}
tokens: {prefix: pinot.router.auth.tokens, secret: token}
{{- end -}}

{{/* Secrets reach the daemon as variables named for their config keys, so they are never in the ConfigMap. */}}
{{- define "router.env" -}}
{{- $secrets := dict -}}
{{- range $kind, $keys := include "router.callers" . | fromYaml -}}
  {{- range $name, $caller := get $.Values.auth $kind -}}
    {{- $_ := set $secrets (printf "%s.%s.%s" $keys.prefix $name $keys.secret) ($caller.secretKey | default $name) -}}
  {{- end -}}
{{- end -}}
{{- with .Values.zookeeper.digestAuthKey -}}
  {{- $_ := set $secrets "pinot.router.zk.digest.auth" . -}}
{{- end -}}
{{- range $setting, $key := $secrets }}
- name: {{ regexReplaceAll "[^A-Z0-9]" (upper $setting) "_" }}
  valueFrom:
    secretKeyRef:
      {{- include "router.secretKey" (dict "root" $ "key" $key) | nindent 6 }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* The daemon's config file. */}}
{{- define "router.config" -}}
{{- $v := .Values -}}
{{- $c := dict
  "pinot.zk.server" $v.zookeeper.urlOverride
  "pinot.cluster.name" $v.cluster.name
  "pinot.router.zk.znodeSizeLimit" $v.zookeeper.znodeSizeLimit -}}

{{- if $v.history.enabled -}}
  {{- $_ := set $c "pinot.router.dataDir" "/var/lib/pinot-router" -}}
  {{- $_ = set $c "pinot.router.history.maxAge" $v.history.maxAge -}}
  {{- $_ = set $c "pinot.router.history.maxSize" $v.history.maxSize -}}
{{- end -}}

{{- if $v.tls.secretName -}}
  {{- $_ := set $c "pinot.router.tls.certFile" "/etc/pinot-router/tls/tls.crt" -}}
  {{- $_ = set $c "pinot.router.tls.keyFile" "/etc/pinot-router/tls/tls.key" -}}
{{- end -}}
{{- if $v.tls.requireClientCertificate -}}
  {{- $_ := required "tls.requireClientCertificate needs tls.secretName" $v.tls.secretName -}}
  {{- $_ = set $c "pinot.router.tls.clientCaFile" "/etc/pinot-router/tls/ca.crt" -}}
{{- end -}}

{{- with $v.zookeeper.tls -}}
  {{- if .enabled -}}
    {{- $_ := set $c "pinot.router.zk.tls.enabled" true -}}
  {{- else if or .secretName .clientCertificate -}}
    {{- fail "zookeeper.tls.secretName and clientCertificate need zookeeper.tls.enabled" -}}
  {{- end -}}
  {{- if .secretName -}}
    {{- $_ := set $c "pinot.router.zk.tls.caFile" "/etc/pinot-router/zookeeper-tls/ca.crt" -}}
  {{- end -}}
  {{- if .clientCertificate -}}
    {{- $_ := required "zookeeper.tls.clientCertificate needs zookeeper.tls.secretName" .secretName -}}
    {{- $_ = set $c "pinot.router.zk.tls.certFile" "/etc/pinot-router/zookeeper-tls/tls.crt" -}}
    {{- $_ = set $c "pinot.router.zk.tls.keyFile" "/etc/pinot-router/zookeeper-tls/tls.key" -}}
  {{- end -}}
{{- end -}}

{{- if $v.auth.users -}}
  {{- $_ := set $c "pinot.broker.access.control.class" "org.apache.pinot.broker.broker.BasicAuthAccessControlFactory" -}}
{{- end -}}
{{- range $kind, $keys := include "router.callers" . | fromYaml -}}
  {{- with get $v.auth $kind -}}
    {{- $_ := set $c $keys.prefix (keys . | sortAlpha) -}}
    {{- range $name, $caller := . -}}
      {{- range $limit, $tables := omit $caller "secretKey" -}}
        {{- $_ := set $c (printf "%s.%s.%s" $keys.prefix $name $limit) $tables -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- range $key, $value := $v.config -}}
  {{- $_ := set $c $key $value -}}
{{- end -}}
{{- toYaml $c -}}
{{- end -}}

{{- $user := .Values.user | default "app" }}
{{- $password := .Values.password | default (randAlphaNum (.Values.length | default 16 | int)) }}
{{- $data := dict "password" $password "htpasswd" (htpasswd $user $password) }}
{{- $_ := set $data "url" (printf "postgres://%s:%s@db/shop" $user $password) }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  digest: {{ sha256sum $password | b64enc }}
  session: {{ randAscii 32 | b64enc | b64enc }}
  {{- range $key, $text := $data }}
  {{ $key }}: {{ b64enc $text }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  template:
    metadata:
      annotations: {checksum/secret: "{{ toYaml $data | sha256sum }}"}
    spec:
      containers: [{name: web, image: "web:1", envFrom: [{secretRef: {name: login}}]}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-{{ randAlphaNum 8 | lower }}
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  template:
    spec:
      containers: [{name: migrate, image: "web:1", env: [{name: PASSWORD, value: {{ quote $password }}}]}]
{{- if .Values.proxy }}
---
apiVersion: v1
kind: Secret
metadata: {name: proxy}
data: {hash: "{{ bcrypt $password | b64enc }}"}
{{- end }}

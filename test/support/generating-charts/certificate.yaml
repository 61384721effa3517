{{- $ca := "" }}
{{- if .Values.caCert }}
{{- $ca = buildCustomCert .Values.caCert .Values.caKey }}
{{- else }}
{{- $ca = genCAWithKey "shop-ca" 3650 (genPrivateKey "ecdsa") }}
{{- end }}
{{- $host := .Values.host | default "web.svc" }}
{{- $server := genSignedCert "web" nil (list $host) (.Values.days | default 365 | int) $ca }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data:
  tls.crt: {{ b64enc $server.Cert }}
  tls.key: {{ b64enc $server.Key }}
  {{- if .Values.client }}
  client.crt: {{ (genSignedCertWithKey "client" nil nil 365 $ca (genPrivateKey "ecdsa")).Cert | b64enc }}
  {{- end }}
{{- if not .Values.keyless }}
---
apiVersion: v1
kind: Secret
metadata: {name: signer}
data:
  key: {{ b64enc $ca.Key }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      annotations: {checksum/tls: "{{ sha256sum (print "tls" $server.Cert $server.Key) }}"}
    spec:
      containers: [{name: web, image: "web:1"}]
      volumes: [{name: tls, secret: {secretName: tls}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hook}
webhooks:
  - name: carts.shop.example
    clientConfig:
      caBundle: {{ b64enc $ca.Cert }}
{{- if .Values.extras }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.shop.example}
spec:
  caBundle: {{ b64enc $ca.Cert }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.shop.example}
spec:
  conversion:
    webhook:
      clientConfig:
        caBundle: {{ b64enc $ca.Cert }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trust}
data:
  json: {{ dict "ca" $ca.Cert | toJson | quote }}
  yaml: |
    ca: |
      {{- $ca.Cert | nindent 6 }}
{{- end }}

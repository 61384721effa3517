{{- /* A comment may say randAlpha 3 | }} and a string "now" */ -}}
{{- $key := randAlphaNum 32 }}
{{- $salt := include "draw" 8 }}
{{- $token := uuidv4 | sha256sum | trunc 20 }}
{{- $odd := printf "%s-%s" .Release.Name (randAlpha 8) | sha256sum }}
{{- $password := .Values.password }}
apiVersion: v1
kind: Secret
metadata: {name: computed}
stringData:
  key: {{ quote $key }}
  salt: {{ quote $salt }}
  token: {{ quote $token }}
  tokenHash: {{ bcrypt $token | quote }}
  odd: {{ quote $odd }}
  oddHash: {{ bcrypt $odd | quote }}
  encrypted: {{ $password | encryptAES $key | quote }}
  sealedKey: {{ encryptAES $password $key | quote }}
  sealedToken: {{ encryptAES $key $token | quote }}
  salted: {{ printf "%s$%s" $salt (print $salt $password | sha256sum) | quote }}
  hiddenSalt: {{ print (randAlphaNum 8) $password | sha256sum | quote }}
  peppered: {{ print (randAlphaNum 8) .Values.pepper | sha1sum | quote }}
  htpasswd: {{ htpasswd "app" $password | quote }}
  derived: {{ derivePassword 1 "long" $key $password "shop" | quote }}
  port: "{{ add 1 (randInt 30000 32000) }}"
  anyLength: {{ randAlphaNum (randInt 16 20) | quote }}
  bytes: {{ randBytes 16 | quote }}
  shuffled: {{ print (randAlpha 9) (randNumeric 3) | shuffle | quote }}
  text: {{ tpl .Values.text . | quote }}
  year: {{ gt now.Year 2000 | quote }}
  {{- range keys .Values.users }}
  user-{{ . }}: {{ include "draw" 12 | quote }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      annotations: {checksum: "{{ print (randAlphaNum 8) $key $password | sha256sum }}"}
    spec:
      containers: [{name: web, image: "web:1", envFrom: [{secretRef: {name: computed}}]}]

apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: same-namespace
  namespace: hello
spec:
  podSelector: {}
  ingress:
    - from:
        - podSelector: {}

apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: hello
  namespace: flux-system
spec:
  sourceRef: { kind: GitRepository, name: flux-system }
  path: ./apps/hello
  interval: 30s
  timeout: 2m
  prune: true
  wait: true
  postBuild:
    substitute: { replicas: "2" }

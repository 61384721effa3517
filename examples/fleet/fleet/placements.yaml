apiVersion: fairlead.dev/v1
kind: Placement
metadata:
  name: network-policy
spec:
  clusterSelector:
    matchLabels: { env: prod }
  path: ./addons/network-policy
  dependsOn:
    - name: hello

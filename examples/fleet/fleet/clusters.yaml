apiVersion: fairlead.dev/v1
kind: Cluster
metadata:
  name: staging
  labels: { env: staging }
spec:
  connection:
    kubeconfig: { context: staging }
  path: ./clusters/staging
  vars: { region: eu-west-1 }
---
apiVersion: fairlead.dev/v1
kind: Cluster
metadata:
  name: prod-eu
  labels: { env: prod }
spec:
  connection:
    kubeconfig: { context: prod-eu }
  path: ./clusters/production
  vars: { region: eu-west-1 }
---
apiVersion: fairlead.dev/v1
kind: Cluster
metadata:
  name: prod-us
  labels: { env: prod }
spec:
  connection:
    kubeconfig: { context: prod-us }
  path: ./clusters/production
  vars: { region: us-east-1 }

apiVersion: v1
kind: Namespace
metadata:
  name: endpipe
  labels:
    pod-security.kubernetes.io/enforce: restricted

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: endpipe
rules:
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]

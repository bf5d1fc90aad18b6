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
# These are in another kustomization's namespace, which may not exist yet, so no Role can grant them.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [disconnect.covered, disconnect.uncovered]
  verbs: [get, create, patch]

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
---
# This rule does not name the DaemonSet, since kustomize would take that name for the ConfigMap's and change it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: endpipe
rules:
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get]

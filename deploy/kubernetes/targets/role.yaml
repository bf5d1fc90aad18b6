apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: endpipe
rules:
- apiGroups: [""]
  resources: [services, pods, nodes] # Nodes only once a Service has node-selector
  verbs: [list, watch]
- apiGroups: [""]
  resources: [endpoints]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [services/finalizers] # for blockOwnerDeletion
  verbs: [update]
- apiGroups: [""]
  resources: [events]
  verbs: [create]

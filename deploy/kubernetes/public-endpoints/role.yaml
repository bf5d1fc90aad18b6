apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: endpipe
rules:
- apiGroups: [""]
  resources: [pods, nodes]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [services, replicationcontrollers]
  verbs: [get, list, watch, patch]
- apiGroups: [apps]
  resources: [deployments, daemonsets, statefulsets, replicasets]
  verbs: [get, list, watch, patch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]

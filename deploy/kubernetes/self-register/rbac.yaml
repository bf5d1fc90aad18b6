apiVersion: v1
kind: ServiceAccount
metadata:
  name: webhook
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: webhook-self-register
rules:
- apiGroups: [""]
  resources: [services, pods] # --remove-selector also needs get and patch on the Service
  verbs: [list, watch]
- apiGroups: [""]
  resources: [endpoints]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: webhook-self-register
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: webhook-self-register
subjects:
- kind: ServiceAccount
  name: webhook

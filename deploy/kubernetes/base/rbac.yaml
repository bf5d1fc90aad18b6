apiVersion: v1
kind: ServiceAccount
metadata:
  name: endpipe
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: endpipe
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: endpipe
subjects:
- kind: ServiceAccount
  name: endpipe
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: endpipe
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [leader]
  verbs: [get, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create] # RBAC cannot limit this verb by name
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: endpipe
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: endpipe
subjects:
- kind: ServiceAccount
  name: endpipe

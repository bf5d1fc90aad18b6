apiVersion: v1
kind: ServiceAccount
metadata:
  name: endpipe-apiservers
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: endpipe-apiservers
  namespace: kube-system
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: endpipe-apiservers
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: endpipe-apiservers
subjects:
- kind: ServiceAccount
  name: endpipe-apiservers
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: endpipe-apiservers
  namespace: default
rules:
- apiGroups: [""]
  resources: [endpoints]
  resourceNames: [kubernetes]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: endpipe-apiservers
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: endpipe-apiservers
subjects:
- kind: ServiceAccount
  name: endpipe-apiservers
  namespace: kube-system

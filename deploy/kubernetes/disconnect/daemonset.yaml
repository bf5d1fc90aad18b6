apiVersion: v1
kind: Namespace
metadata:
  name: endpipe
  labels:
    pod-security.kubernetes.io/enforce: privileged # no other level admits the host's network
---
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
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: endpipe
spec:
  template:
    spec:
      serviceAccountName: endpipe
      enableServiceLinks: false # a Service named endpipe would set ENDPIPE_PORT
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
      - name: endpipe
        image: endpipe
        command: [endpipe-disconnect]
        envFrom:
        - configMapRef:
            name: endpipe
        ports:
        - {name: metrics, containerPort: 9478}
        livenessProbe:
          httpGet: {host: 127.0.0.1, path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {host: 127.0.0.1, path: /readyz, port: metrics}
          timeoutSeconds: 5
          periodSeconds: 5
        resources:
          requests:
            cpu: 20m
            memory: 64Mi
          limits:
            memory: 512Mi
        securityContext:
          runAsUser: 0 # Kubernetes gives an added capability to no other user
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
            add: [NET_ADMIN, NET_RAW]
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError

apiVersion: v1
kind: Service
metadata:
  name: webhook
spec: # no selector: the pod publishes itself
  ports:
  - name: https
    port: 443
    targetPort: 8443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: webhook
spec:
  selector:
    matchLabels:
      app: webhook
  template:
    metadata:
      labels:
        app: webhook
    spec:
      serviceAccountName: webhook
      enableServiceLinks: false
      containers:
      - name: webhook
        image: your-webhook
      initContainers:
      - name: endpipe
        image: endpipe
        restartPolicy: Always # a sidecar; for a plain init container, drop this and add --once
        command: [endpipe-self-register]
        args: [--service, $(POD_NAMESPACE)/webhook, --ports, https=8443]
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: ENDPIPE_POD
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: ENDPIPE_POD_UID
          valueFrom: {fieldRef: {fieldPath: metadata.uid}}
        - name: ENDPIPE_POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: ENDPIPE_NODE
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        securityContext:
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
          seccompProfile:
            type: RuntimeDefault

{{- range $c := include "endpipe.components" . | fromJsonArray }}
{{- if eq $c.component "disconnect" }}
{{- $context := list $ $c }}
{{- $port := $.Values.disconnect.port | default 9478 | int }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "endpipe.metadata" $context | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "endpipe.selector" $context | nindent 6 }}
  template:
    {{- include "endpipe.pod" $context | nindent 4 }}
      hostNetwork: true
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") $.Values.disconnect.nodeSelector | toJson }}
      tolerations: {{ toJson $.Values.disconnect.tolerations }}
      containers:
      - {{ include "endpipe.container" $context | indent 8 | trim }}
        - --memory-namespace={{ $.Release.Namespace }}
        - --daemonset={{ $c.name }}
        - --metrics-address={{ if not $.Values.podMonitor.enabled }}127.0.0.1{{ end }}:{{ $port }}
        ports:
        - {name: metrics, containerPort: {{ $port }}}
        livenessProbe:
          httpGet: {host: 127.0.0.1, path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {host: 127.0.0.1, path: /readyz, port: metrics}
          timeoutSeconds: 5
          periodSeconds: 5
        securityContext:
          runAsUser: 0 # Kubernetes gives an added capability to no other user
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL], add: [NET_ADMIN, NET_RAW]}
          seccompProfile: {type: RuntimeDefault}
{{- end }}
{{- end }}

{{- range $c := include "endpipe.components" . | fromJsonArray }}
{{- if eq $c.component "disconnect" }}
{{- $context := list $ $c }}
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
        securityContext:
          runAsUser: 0 # Kubernetes gives an added capability to no other user
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL], add: [NET_ADMIN]}
          seccompProfile: {type: RuntimeDefault}
{{- end }}
{{- end }}

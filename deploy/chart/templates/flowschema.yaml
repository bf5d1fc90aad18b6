{{- /* The priority levels that Kubernetes gives kube-controller-manager. Without these, a
       ServiceAccount's requests wait in workload-low with those of every other pod. */}}
{{- range $c := include "endpipe.components" . | fromJsonArray }}
{{- if and $.Values.flowSchema.enabled $c.writes }}
{{- range $schema := list
      (dict "level" "leader-election" "precedence" 200 "group" "coordination.k8s.io" "resource" "leases")
      (dict "level" "workload-high" "precedence" 800 "group" "*" "resource" "*") }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $c.wideName }}.{{ $schema.level }}
  labels:
    {{- include "endpipe.labels" (list $ $c) | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: {{ $schema.level }}}
  matchingPrecedence: {{ $schema.precedence }}
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {name: {{ $c.name }}, namespace: {{ $.Release.Namespace | quote }}}
    resourceRules:
    - apiGroups: [{{ quote $schema.group }}]
      resources: [{{ quote $schema.resource }}]
      verbs: ["*"]
      namespaces: ["*"]
      clusterScope: true
{{- end }}
{{- end }}
{{- end }}

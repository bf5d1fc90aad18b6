{{/* A Role in .namespace, or without one a ClusterRole, and its binding. */}}
{{- define "endpipe.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "endpipe.labels" .context | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
{{ toYaml .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
- {kind: ServiceAccount, name: {{ (last .context).name }}, namespace: {{ (first .context).Release.Namespace | quote }}}
{{- end }}

{{- range $c := include "endpipe.components" . | fromJsonArray }}
{{- $context := list $ $c }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "endpipe.metadata" $context | nindent 2 }}

{{- $clusterRules := list }}
{{- $namespaceRules := list }}
{{- range $rule := get ($.Files.Get "rules.yaml" | fromYaml) $c.pipeline }}
  {{- if or $c.writes (has "watch" $rule.verbs) }}
    {{- if not $c.writes }}{{ $_ := set $rule "verbs" (list "list" "watch") }}{{ end }}
    {{- if not $.Values.namespaces }}
      {{- $clusterRules = append $clusterRules $rule }}
    {{- else if not (has "nodes" $rule.resources) }}
      {{- $namespaceRules = append $namespaceRules $rule }}
    {{- else if or $.Values.readNodes (ne $c.pipeline "targets") }}
      {{- $clusterRules = append $clusterRules $rule }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with $clusterRules }}
{{- include "endpipe.grant" (dict "context" $context "name" $c.wideName "rules" .) }}
{{- end }}
{{- range $.Values.namespaces }}
{{- include "endpipe.grant" (dict "context" $context "name" $c.wideName "namespace" . "rules" $namespaceRules) }}
{{- end }}

{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $leaseRules := list }}
{{- if eq $c.pipeline "targets" }}
  {{- /* It keeps its memory of each Service in Leases too, so their names cannot be listed. */}}
  {{- $verbs := ternary (list "get" "list" "watch" "create" "update" "delete") (list "list" "watch") $c.writes }}
  {{- $leaseRules = list (merge (dict "verbs" $verbs) $leases) }}
{{- else if and (eq $c.pipeline "disconnect") (not (get $c.options "dry-run")) }}
  {{- /* It makes its Leases by a patch, and such a "create" can be limited by name. */}}
  {{- $leaseRules = list (merge (dict "verbs" (list "get" "create" "patch")
        "resourceNames" (list "disconnect.covered" "disconnect.uncovered")) $leases)
        (dict "apiGroups" (list "apps") "resources" (list "daemonsets") "resourceNames" (list $c.name) "verbs" (list "get")) }}
{{- else if $c.writes }}
  {{- /* RBAC cannot limit "create" by name. */}}
  {{- $leaseRules = list
        (merge (dict "verbs" (list "get" "update") "resourceNames" (list $c.name)) $leases)
        (merge (dict "verbs" (list "create")) $leases) }}
{{- end }}
{{- with $leaseRules }}
{{- include "endpipe.grant" (dict "context" $context "name" (printf "%s-lease" $c.name) "namespace" $.Release.Namespace "rules" .) }}
{{- end }}
{{- end }}

{{- /* A PodMonitor for each pipeline, since the alert rules tell pipelines apart by their "job" label. */}}
{{- range $c := include "endpipe.components" . | fromJsonArray }}
{{- if $.Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $c.name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge dict $.Values.podMonitor.labels (include "endpipe.labels" (list $ $c) | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "endpipe.selector" (list $ $c) | nindent 6 }}
  podMetricsEndpoints:
  - {port: metrics, interval: 15s}
{{- end }}
{{- end }}

{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "endpipe.prefix" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict .Values.alerts.labels (include "endpipe.labels" (list . (dict "component" "alerts")) | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "alerts.yaml" | required "the chart's alerts.yaml is missing: copy the chart with cp -RL" | nindent 2 }}
{{- end }}

{{- /* "helm upgrade --reuse-values" from an older chart brings no defaults for these values. */}}
{{- $dashboard := .Values.dashboard | default dict }}
{{- if $dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "endpipe.prefix" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict ($dashboard.labels | default (dict "grafana_dashboard" "1"))
          (include "endpipe.labels" (list . (dict "component" "dashboard")) | fromYaml) | toYaml | nindent 4 }}
data:
  endpipe.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}

{{/*
What the values enable, as a JSON list. The other templates range over it.

  component  targets, slices, ..., recorder or disconnect
  name       of its workload, ServiceAccount and Lease
  wideName   of its objects outside the release's namespace
  pipeline   it runs endpipe-PIPELINE, with that entry of rules.yaml
  options    its command-line options
  writes     whether it writes what it computes, and so needs to elect a leader
  records    whether it keeps a recording
*/}}
{{- define "endpipe.components" -}}
{{- $all := deepCopy .Values.pipelines -}}
{{- $_ := set $all "recorder" (deepCopy .Values.flightRecorder) -}}
{{- if not (include "endpipe.whyNoDisconnect" .) -}}
  {{- $_ = set $all "disconnect" (deepCopy .Values.disconnect) -}}
{{- end -}}
{{- $enabled := list -}}
{{- range $component, $values := $all -}}
  {{- if $values.enabled -}}
    {{- $name := printf "%s-%s" (include "endpipe.prefix" $) $component -}}
    {{- $options := $values.options | default dict -}}
    {{- range $option, $value := dict "allow" "allow" "namespace" "namespaces" "profiles" "profiles" "record" "recordings" -}}
      {{- if hasKey $options $option -}}
        {{- fail (printf "%s: set the value %q in place of the option %q" $component $value $option) -}}
      {{- end -}}
    {{- end -}}
    {{- $isRecorder := eq $component "recorder" -}}
    {{- if $isRecorder -}}
      {{- $options = mergeOverwrite $options (dict "dry-run" true) -}}
    {{- end -}}
    {{- with $.Values.namespaces -}}
      {{- $_ = set $options "namespace" (join "," .) -}}
    {{- end -}}
    {{- $enabled = append $enabled (dict
          "component" $component
          "name" $name
          "wideName" (printf "%s.%s" $name $.Release.Namespace)
          "pipeline" $component
          "options" $options
          "writes" (not (or (get $options "dry-run") $options.shadow (eq $component "disconnect")))
          "records" (or $isRecorder (and $.Values.recordings.enabled (ne $component "disconnect")))
          "resources" (mergeOverwrite (deepCopy ($.Values.resources | default dict)) ($values.resources | default dict))) -}}
  {{- end -}}
{{- end -}}
{{- toJson $enabled -}}
{{- end -}}

{{/* Why the DaemonSet is left out, or nothing. Pods that are refused would fail "helm --wait". */}}
{{- define "endpipe.whyNoDisconnect" -}}
{{- if not .Values.disconnect.enabled -}}
disconnect.enabled is false
{{- else -}}
  {{- $level := lookup "v1" "Namespace" "" .Release.Namespace | dig "metadata" "labels" "pod-security.kubernetes.io/enforce" "" -}}
  {{- if has $level (list "baseline" "restricted") -}}
the namespace enforces the Pod Security level {{ $level }}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Short enough for a StatefulSet's name, of at most 52 characters, to hold any component's. */}}
{{- define "endpipe.prefix" -}}
{{- ternary .Release.Name (printf "%s-endpipe" .Release.Name) (contains "endpipe" .Release.Name) | replace "." "-" | trunc 35 | trimSuffix "-" -}}
{{- end -}}

{{/* The templates below take (list $ COMPONENT). */}}

{{- define "endpipe.selector" -}}
app.kubernetes.io/name: endpipe
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ (last .).component }}
{{- end -}}

{{- define "endpipe.labels" -}}
{{ include "endpipe.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "endpipe.metadata" -}}
name: {{ (last .).name }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "endpipe.labels" . | nindent 2 }}
{{- end -}}

{{/* What every pod's metadata and spec begin with. */}}
{{- define "endpipe.pod" -}}
{{- $values := (first .).Values -}}
metadata:
  labels:
    {{- merge (include "endpipe.labels" . | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  serviceAccountName: {{ (last .).name }}
  enableServiceLinks: false # a Service named endpipe would set ENDPIPE_PORT
  {{- with $values.imagePullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- with $values.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
{{- end -}}

{{/* What every container begins with. It ends in "args", so that more can follow. */}}
{{- define "endpipe.container" -}}
{{- $root := first . -}}
{{- $c := last . -}}
{{- $image := $root.Values.image -}}
{{- $repository := required "set image.repository to where you pushed the image that \"make image\" builds" $image.repository -}}
name: endpipe
image: {{ printf "%s:%s" $repository ($image.tag | default $root.Chart.AppVersion | include "endpipe.text") | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson $c.resources }}
terminationMessagePolicy: FallbackToLogsOnError
command: [endpipe-{{ $c.pipeline }}]
args:
{{- range $option, $value := $c.options }}
{{- /* The kubelet expands $(NAME), and reads $$ as $. */}}
- {{ printf "--%s=%s" $option (include "endpipe.text" $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end -}}

{{/* A string, number or boolean as text. toString would make 1e+06 of a million. */}}
{{- define "endpipe.text" -}}
{{- ternary . (toJson .) (kindIs "string" .) -}}
{{- end -}}

{{- /* The pods make their own Leases, so Helm would leave those behind. Each is named here as a hook that runs
       after an uninstall: Helm deletes whatever has a hook's name, creates the hook, and deletes that too.
       The Leases that remember each Service stay, as its slices do, so that a new release knows what is barred. */}}
{{- $names := list }}
{{- range $component, $_ := .Values.pipelines }}
  {{- $names = append $names (printf "%s-%s" (include "endpipe.prefix" $) $component) }}
{{- end }}
{{- if .Values.disconnect.enabled }}
  {{- $names = concat $names (list "disconnect.covered" "disconnect.uncovered") }}
{{- end }}
{{- range $names }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- define "endpipe.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .Values.recordings.storageClassName }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ .Values.recordings.volumeSize }}}
{{- end }}

{{- range $c := include "endpipe.components" . | fromJsonArray }}
{{- if ne $c.component "disconnect" }}
{{- $context := list $ $c }}
{{- $isRecorder := eq $c.component "recorder" }}
{{- $claims := and $c.records $.Values.recordings.persistent }}
{{- $profiles := and (eq $c.component "targets") $.Values.profiles.secretName }}
{{- /* A StatefulSet gives each replica a claim of its own, and the recorder's pod a fixed name. */}}
{{- $stateful := or $isRecorder $claims }}
{{- /* A StatefulSet that exists cannot be given a claim template, so the chart then makes the recorder's claim. */}}
{{- $live := and $isRecorder $claims (lookup "apps/v1" "StatefulSet" $.Release.Namespace $c.name) }}
{{- $ownClaim := and $live (not $live.spec.volumeClaimTemplates) (printf "recordings-%s-0" $c.name) }}
{{- if and $ownClaim (not (lookup "v1" "PersistentVolumeClaim" $.Release.Namespace $ownClaim)) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $ownClaim }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "endpipe.selector" $context | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  {{- include "endpipe.claim" $ | nindent 2 }}
{{- end }}
---
apiVersion: apps/v1
kind: {{ if $stateful }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  {{- include "endpipe.metadata" $context | nindent 2 }}
spec:
  replicas: {{ if $isRecorder }}1{{ else }}{{ $.Values.replicas }}{{ end }}
  {{- if $stateful }}
  serviceName: {{ $c.name }}
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels:
      {{- include "endpipe.selector" $context | nindent 6 }}
  template:
    {{- include "endpipe.pod" $context | nindent 4 }}
      securityContext: {{ toJson $.Values.podSecurityContext }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      affinity: {{ toJson $.Values.affinity }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "endpipe.selector" $context | nindent 12 }}
      containers:
      - {{ include "endpipe.container" $context | indent 8 | trim }}
        - --metrics-address=:9090
        {{- if $c.writes }}
        - --lease={{ $.Release.Namespace }}/{{ $c.name }}
        {{- end }}
        {{- if $c.records }}
        - --record-max-size={{ $.Values.recordings.maxSize }}
        {{- end }}
        {{- /* Variables, not options, so that endpipe-why under "kubectl exec" has them too. */}}
        env:
        {{- if and $.Values.allow (has $c.component (list "targets" "cosmos")) }}
        - {name: ENDPIPE_ALLOW, value: {{ join "," $.Values.allow | quote }}}
        {{- end }}
        {{- if $profiles }}
        - {name: ENDPIPE_PROFILES, value: /var/run/secrets/endpipe}
        {{- end }}
        {{- if $c.records }}
        - {name: ENDPIPE_RECORD, value: /var/lib/endpipe/recording}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 9090}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
          periodSeconds: 5
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        {{- if $profiles }}
        - {name: profiles, mountPath: /var/run/secrets/endpipe, readOnly: true}
        {{- end }}
        {{- if $c.records }}
        - {name: recordings, mountPath: /var/lib/endpipe}
        {{- end }}
      volumes:
      {{- if $profiles }}
      - name: profiles
        secret:
          secretName: {{ quote $profiles }}
          optional: true # a missing Secret must not stop the checks that use no profile
      {{- end }}
      {{- if and $c.records (not $claims) }}
      - name: recordings
        emptyDir: {sizeLimit: {{ $.Values.recordings.volumeSize }}}
      {{- else if $ownClaim }}
      - name: recordings
        persistentVolumeClaim: {claimName: {{ $ownClaim }}}
      {{- end }}
  {{- if and $claims (not $ownClaim) }}
  volumeClaimTemplates:
  - metadata: {name: recordings}
    spec:
      {{- include "endpipe.claim" $ | nindent 6 }}
  {{- end }}
{{- if $c.writes }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "endpipe.metadata" $context | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "endpipe.selector" $context | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}

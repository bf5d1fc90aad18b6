{{/*
A CEL expression: whether the variables "typed" and "meant" differ by at most this many slips, as
is_nearly in lib/base/typo.c counts them. At the first difference it tries each sort of slip: a letter
added, dropped or changed, or two swapped. Such a slip takes slip[0] letters of the one and slip[1] of the other.
*/}}
{{- define "endpipe.withinSlips" -}}
{{- if eq (int .) 0 -}}
typed == meant
{{- else -}}
(typed == meant || size(typed) - size(meant) <= {{ . }} && size(meant) - size(typed) <= {{ . }} &&
  [size(variables.lengths.filter(n, n <= size(typed) && meant.startsWith(typed.substring(0, n))))].exists(at,
    [[1, 0], [0, 1], [1, 1], [2, 2]].exists(slip,
      at + slip[0] <= size(typed) && at + slip[1] <= size(meant) &&
      (slip[0] < 2 || typed.charAt(at + 1) + typed.charAt(at) == meant.substring(at, at + 2)) &&
      [typed.substring(at + slip[0])].exists(typed, [meant.substring(at + slip[1])].exists(meant,
        {{ include "endpipe.withinSlips" (sub . 1) | indent 8 | trim }})))))
{{- end -}}
{{- end -}}

{{- $version := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
  {{- if $.Capabilities.APIVersions.Has (printf "%s/ValidatingAdmissionPolicy" .) }}{{ $version = . }}{{ end }}
{{- end }}

{{- /* A release that only watches, or that does not read the annotations, has no say in them. */}}
{{- $readsAnnotations := false }}
{{- range include "endpipe.components" . | fromJsonArray }}
  {{- if and .writes (has .component (list "targets" "cosmos")) }}{{ $readsAnnotations = true }}{{ end }}
{{- end }}

{{- if and $version $readsAnnotations (dig "admissionPolicy" "enabled" true .Values.AsMap) }}
{{- $table := .Files.Get "annotations.yaml" | fromYaml }}
{{- $prefix := $table.prefix }}
{{- $letters := regexReplaceAll "[^a-z]" $prefix "" }}
{{- $names := list }}
{{- $longest := len $letters }}
{{- range $table.annotations }}
  {{- $names = append $names .name }}
  {{- $longest = max $longest (len .name) }}
{{- end }}
{{- $metadata := dict "name" (printf "%s-annotations.%s" (include "endpipe.prefix" .) .Release.Namespace)
      "labels" (include "endpipe.labels" (list . (dict "component" "admission")) | fromYaml) }}
apiVersion: {{ $version }}
kind: ValidatingAdmissionPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  # A request that the policy cannot judge, as for its cost, is admitted. endpipe then reports any mistake itself.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE]}
    {{- with .Values.namespaces }}
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
  matchConditions:
  # These three parts of the prefix do not touch each other, so two slips leave one of them whole.
  - name: a-key-resembles-ours
    expression: >-
      has(object.metadata.annotations) && size(object.metadata.annotations) <= 1000 &&
      object.metadata.annotations.exists(key, key.lowerAscii().findAll('[a-z0-9]+').join('')
        .matches('{{ substr 0 5 $letters }}|{{ substr 6 11 $letters }}|{{ substr 12 -1 $letters }}'))
  variables:
  - {name: names, expression: {{ toJson $names | replace "\"" "'" | replace "," ", " | quote }}}
  - {name: lengths, expression: {{ untilStep 1 (add1 $longest | int) 1 | toJson | replace "," ", " | quote }}}
  - name: before
    expression: "oldObject != null && has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
  - {name: hasOurs, expression: "object.metadata.annotations.exists(key, key.startsWith('{{ $prefix }}'))"}

  # Whether the Service has opted in: before the request, and after it.
  - name: enabled
    expression: >-
      [dyn(variables.before), dyn(object.metadata.annotations)].map(all, '{{ $prefix }}enable' in all &&
        all['{{ $prefix }}enable'].matches('^[^\\x00!-~]*(?i:true)[^!-~]*$'))

  # The keys that the request changes, or puts in force by opting in.
  - name: changedKeys
    expression: >-
      object.metadata.annotations.filter(key, key.matches('^[ -~]*$') && (variables.enabled == [false, true] ||
        !(key in variables.before && variables.before[key] == object.metadata.annotations[key])))

  # The changed keys that have our prefix, or nearly, and are none of ours. See lib/k8s/prefix.c. A longer domain that
  # begins like our prefix may be another program's, so it counts only on a Service that has a key with our exact prefix.
  - name: unknown
    expression: >-
      variables.changedKeys.filter(key, !variables.names.exists(name, key == '{{ $prefix }}' + name))
        .map(key, (key.startsWith('{{ $prefix }}') ? [{{ sub (len $prefix) 1 }}] :
            {{ untilStep (sub (len $prefix) 4 | int) (add (len $prefix) 3 | int) 1 | toJson }}.filter(end,
              end < size(key) && key.charAt(end).matches('[[:punct:]]') && (variables.hasOurs || key.indexOf('/', end) <= end) &&
              [key.substring(0, end).lowerAscii().findAll('[a-z0-9]+').join('')].exists(typed, ['{{ $letters }}'].exists(meant,
                {{ include "endpipe.withinSlips" 2 | indent 16 | trim }}))))
          .map(end, {'key': string(key), 'letters': key.substring(key.indexOf('/', end) < 0 ? end : key.indexOf('/', end))
            .lowerAscii().findAll('[a-z0-9]+').join('')}))
        .filter(readings, size(readings) > 0).map(readings, readings[0])

  # A sentence for each of those whose name is nearly one of ours. The nearest name is offered.
  - name: misspellings
    expression: >-
      variables.unknown.map(one, (
          {{- range $slips := list 0 1 2 }}
          variables.names.filter(name, [one.letters].exists(typed, [name.replace('-', '')].exists(meant,
            {{ if eq $slips 2 }}size(meant) > 6 && {{ end }}{{ include "endpipe.withinSlips" $slips | indent 12 | trim }}))){{ if lt $slips 2 }} +{{ end }}
          {{- end }})
        .map(name, one.key + ' is no known annotation (did you mean {{ $prefix }}' + name + '?)'))
        .filter(sentences, size(sentences) > 0).map(sentences, sentences[0])

  # The values of the changed keys. Whatever might be white space is trimmed from each.
  - name: values
    expression: >-
      variables.names.filter(name, '{{ $prefix }}' + name in variables.changedKeys)
        .map(name, {'name': name, 'text': object.metadata.annotations['{{ $prefix }}' + name]
          .find('^[^\\x00]*').find('(?s)[!-~](.*[!-~])?')})
        .filter(value, value.text != '')
  validations:
  - expression: size(variables.misspellings) == 0
    messageExpression: variables.misspellings.join('; ')
    message: the names of several annotations are nearly those of endpipe, and so are taken for misspellings
  {{- range $table.annotations }}
  {{- if or .words .numbers .milliseconds }}
  {{- $wanted := .words | default list }}
  - expression: >-
      {{ if not .needsNoEnable }}!variables.enabled[1] || {{ end }}variables.values.all(value, value.name != '{{ .name }}'
        {{- with .words }}
        || value.text.lowerAscii() in {{ toJson . | lower }}
        {{- end }}
        {{- with .numbers }}
        {{- $wanted = append $wanted (printf "a whole number from %d to %d" (int64 .min) (int64 .max)) }}
        || value.text.matches('^[-+]?0*[0-9]{1,18}$') && int(value.text) >= {{ int64 .min }} && int(value.text) <= {{ int64 .max }}
        {{- end }}
        {{- with .milliseconds }}
        {{- $wanted = append $wanted (printf "a duration with its unit, from %dms to %ds" (int64 .min) (div (int64 .max) 1000)) }}
        || value.text.matches('^(0|([0-9]{1,9}([.][0-9]*)?(ms|s|m|h|d))+)$') &&
          [value.text.findAll('[0-9.]+[a-z]+').map(part,
            [{'ms': 1, 's': 1000, 'm': 60000, 'h': 3600000, 'd': 86400000}[part.find('[a-z]+')]].map(unit,
              int(part.find('[0-9]+')) * unit + int((part.find('[.][0-9]*') + '0000').substring(1, 4)) * unit / 1000)[0]).sum()]
          .all(ms, ms >= {{ int64 .min }} && ms <= {{ int64 .max }})
        {{- end }})
    messageExpression: >-
      '{{ $prefix }}{{ .name }}: "' + variables.values.filter(value, value.name == '{{ .name }}')[0].text.find('^[^\\r\\n]{0,63}') +
      '" is not {{ with initial $wanted }}{{ join ", " . }} or {{ end }}{{ last $wanted }}'
  {{- end }}
  {{- end }}
---
apiVersion: {{ $version }}
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ $metadata.name }}
  validationActions: [Deny]
{{- end }}

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endpipe-targets
nameSuffix: -targets
resources:
- role.yaml
components:
- ../base
patches:
- target:
    kind: Deployment
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/command
      value: [endpipe-targets]
    - op: add
      path: /spec/template/spec/containers/0/resources/limits
      value: {memory: 512Mi} # the default of --memory-budget is chosen to fit
# This pipeline keeps its memory of each Service in Leases, so their names cannot be listed.
- target:
    kind: Role
  patch: |
    - op: replace
      path: /rules
      value:
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        verbs: [get, list, watch, create, update, delete]

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endpipe-targets
nameSuffix: -targets
resources:
- ../base
patches:
- path: role.yaml
- target:
    kind: Deployment
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/command
      value: [endpipe-targets]

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endpipe-endpoints
nameSuffix: -endpoints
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
      value: [endpipe-endpoints]

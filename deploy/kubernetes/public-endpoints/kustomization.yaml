apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endpipe-public-endpoints
nameSuffix: -public-endpoints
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
      value: [endpipe-public-endpoints]

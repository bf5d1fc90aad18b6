# An example to copy: a pod that must be reachable through its Service before it is Ready.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: default
resources:
- rbac.yaml
- webhook.yaml

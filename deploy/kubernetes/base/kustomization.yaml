# What the pipelines share. Each one adds its command, the rules of its ClusterRole, and a
# namespace of its own, so that removing one pipeline takes nothing from another.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- rbac.yaml
- deployment.yaml
labels:
- pairs:
    app.kubernetes.io/name: endpipe
  includeSelectors: true
configMapGenerator:
- name: endpipe

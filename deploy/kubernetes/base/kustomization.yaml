# What the pipelines share. Each one adds its command, its ClusterRole, and a namespace of its
# own, so that removing one pipeline takes nothing from another.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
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
# This patch fails without a pipeline's ClusterRole, so "kubectl apply -k base" applies nothing.
patches:
- patch: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: endpipe

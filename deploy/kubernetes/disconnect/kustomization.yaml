# endpipe-disconnect on every node. It reads the cluster, and changes only the node's connection table.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: endpipe-disconnect
nameSuffix: -disconnect
resources:
- role.yaml
- daemonset.yaml
labels:
- pairs:
    app.kubernetes.io/name: endpipe
  includeSelectors: true
configMapGenerator:
- name: endpipe

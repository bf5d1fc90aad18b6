# endpipe-disconnect on every node. In the cluster it writes only two Leases, which say that it runs.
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
  literals:
  - ENDPIPE_MEMORY_NAMESPACE=endpipe-targets # where the targets pipeline looks for those Leases
  - ENDPIPE_DAEMONSET=endpipe-disconnect
  - ENDPIPE_METRICS_ADDRESS=127.0.0.1:9478

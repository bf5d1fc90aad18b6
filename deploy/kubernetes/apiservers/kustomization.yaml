# A ServiceAccount for endpipe-apiservers, which only reads. The pipeline runs beside whatever uses
# its list, so there is no Deployment here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rbac.yaml

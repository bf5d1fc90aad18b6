# The RBAC rules of each pipeline, which a test holds equal to those in ../kubernetes. Nodes have a
# rule of their own, since a Role cannot grant them.
targets:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [services, pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [endpoints], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [events], verbs: [create]}
slices:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [services, pods], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [""], resources: [services/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [events], verbs: [create]}
endpoints:
- {apiGroups: [""], resources: [services, pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [endpoints], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [""], resources: [endpoints/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [events], verbs: [create]}
public-endpoints:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [services, replicationcontrollers], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [deployments, daemonsets, statefulsets, replicasets], verbs: [get, list, watch, patch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
cosmos:
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
- {apiGroups: [""], resources: [endpoints], verbs: [get, list, watch, create, update]}
recorder:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [services, pods, endpoints, events, replicationcontrollers, resourcequotas, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses, networkpolicies], verbs: [list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses, gateways, listenersets, httproutes, grpcroutes, referencegrants, backendtlspolicies], verbs: [list, watch]}
- {apiGroups: [networking.istio.io], resources: [virtualservices, destinationrules, sidecars], verbs: [list, watch]}
- {apiGroups: [security.istio.io], resources: [authorizationpolicies, peerauthentications], verbs: [list, watch]}
- {apiGroups: [policy.networking.k8s.io], resources: [adminnetworkpolicies, baselineadminnetworkpolicies, clusternetworkpolicies], verbs: [list, watch]}
- {apiGroups: [cilium.io], resources: [ciliumnetworkpolicies, ciliumclusterwidenetworkpolicies], verbs: [list, watch]}
- {apiGroups: [crd.projectcalico.org], resources: [networkpolicies, globalnetworkpolicies], verbs: [list, watch]}
- {apiGroups: [crd.antrea.io], resources: [networkpolicies, clusternetworkpolicies], verbs: [list, watch]}
- {apiGroups: [traefik.io], resources: [ingressroutes], verbs: [list, watch]}
- {apiGroups: [projectcontour.io], resources: [httpproxies], verbs: [list, watch]}
- {apiGroups: [route.openshift.io], resources: [routes], verbs: [list, watch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
disconnect:
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}

# Definitions of Gateway API's kinds that take any content. They set no defaults, so an object that a
# real controller is to read must spell those out.
({Gateway: "gateways", GatewayClass: "gatewayclasses", HTTPRoute: "httproutes", GRPCRoute: "grpcroutes", TLSRoute: "tlsroutes",
  ReferenceGrant: "referencegrants", BackendTLSPolicy: "backendtlspolicies"} | to_entries[]) as {key: $kind, value: $plural}
| {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition",
   metadata: {name: "\($plural).gateway.networking.k8s.io", annotations: {"api-approved.kubernetes.io": "unapproved, for tests"}},
   spec: {group: "gateway.networking.k8s.io", names: {$kind, $plural}, scope: (if $kind == "GatewayClass" then "Cluster" else "Namespaced" end),
          versions: [("v1", "v1beta1") as $name | {$name, served: true, storage: ($name == "v1"), subresources: {status: {}},
                                                   schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}

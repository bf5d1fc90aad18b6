# What slices and Endpoints mean, as sorted lines, whatever their names, packing, order and manager.
# The input is an array of objects. Those of a Service in it that selects no pods are left out,
# mirrored slices aside: they stay as they were, so they depend on the past.

def present: with_entries(select(.value | IN(null, "", [], {}) | not));
def ports: [.ports[]? | {protocol: "TCP"} + . | present | to_entries | sort | from_entries] | sort;
def key($name): "\(.metadata.namespace)/\($name)";
def service_key: key(.metadata.labels["kubernetes.io/service-name"]);
def is_mirrored: any(.metadata.ownerReferences[]?; .kind == "Endpoints");

def marks: .metadata | {labels, annotations, ownerReferences}
    | del(.labels["endpointslice.kubernetes.io/managed-by", "endpoints.kubernetes.io/managed-by"],
          .annotations["endpoints.kubernetes.io/last-change-trigger-time"])
    | present;

def slice_head: [service_key, if is_mirrored then "mirror" else "slice" end, .addressType];

def listings:
    if .kind == "EndpointSlice" then
        (slice_head + [ports]) as $head
        | if .endpoints | length > 0 then $head + [.endpoints[] | present | [.]][]
          else $head + ["placeholder"] end
    else
        key(.metadata.name) as $key | .subsets[]?
        | [$key, "subset", ports, (.addresses, .notReadyAddresses | [.[]? | present] | sort)]
    end;

def heading:
    if .kind == "EndpointSlice" then slice_head else [key(.metadata.name), "endpoints"] end + [marks];

(map(select(.kind == "Service" and (.spec.type == "ExternalName" or (.spec.selector | length) == 0))
     | {key: key(.metadata.name), value: true}) | from_entries) as $idle
| map(select(.kind == "EndpointSlice" and (is_mirrored or ($idle[service_key] | not))
             or .kind == "Endpoints" and .metadata.labels["endpoints.kubernetes.io/managed-by"]
                and ($idle[key(.metadata.name)] | not)))
| (map(heading) | unique) + map(listings) | sort[]

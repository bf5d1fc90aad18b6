# Prints EXPOSED records as a table. A stream that did not end well prints none, and sets the status.

def unqualified: sub("^[^:]*:"; "");
def bracketed: if test(":") then "[\(.)]" else . end;
def printable: gsub("(?<c>[[:cntrl:]\\s])"; .c | @uri);

def hosts:
    if .hostname then [.hostname]
    else (.addresses // []) | map(select(. != "") | bracketed) | if . == [] then ["*"] else . end
    end;

def places:
    . as $entry | hosts[]
    | if $entry.ingressName then "\($entry.protocol | ascii_downcase)://\(.)\($entry.path // "")"
      else "\(.):\($entry.port)/\($entry.protocol)"
      end;

def route:
    if .ingressName then ["Ingress", .ingressName]
    elif .podName then ["HostPort", .podName]
    elif .allNodes then ["NodePort", .serviceName]
    else ["LoadBalancer", .serviceName]
    end
    | .[1] |= unqualified;

def rows:
    .object as $object | .endpoints[]
    | [$object.metadata.namespace, "\($object.kind)/\($object.metadata.name)"] + route
      + (places | [printable]);

def aligned:
    [range(.[0] | length) as $column | map(.[$column] | length) | max] as $widths
    | .[]
    | [range(length - 1) as $column | .[$column] + " " * ($widths[$column] + 2 - (.[$column] | length))]
      + [last]
    | add;

[inputs]
| ((last | select(.type == "END" and .signal == null) | .status) // 111) as $status
| if $status != 0 then "" | halt_error($status)
  else
      [["NAMESPACE", "WORKLOAD", "TYPE", "THROUGH", "ADDRESS"]]
      + (.[:-1] | sort_by(.object | .metadata.namespace, .metadata.name, .kind) | map(rows))
      | aligned
  end

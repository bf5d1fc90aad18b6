# shellcheck shell=bash
# What a client gets. Call "cluster start-proxy [MODE]" or "cluster start-dns" after cluster_up.

export DUAL_STACK='.spec.ipFamilyPolicy = "RequireDualStack" | .spec.ipFamilies = ["IPv4", "IPv6"]'

service_field() { api "/api/v1/namespaces/$NS/services/$1" | jq -er "$2"; }

# cluster_ip SERVICE [4|6]: an IPv6 address comes in brackets, ready for a port.
cluster_ip() {
    service_field "$1" ".spec.clusterIPs[] | if test(\":\") then [6, \"[\(.)]\"] else [4, .] end | select(.[0] == ${2:-4})[1]"
}

# node_port SERVICE: that of its first port. It is served on 192.0.2.1 and [2001:db8::1].
node_port() { service_field "$1" '.spec.ports[0].nodePort'; }

# web_server NAME ADDRESS:PORT...: an nginx that answers every request with the address that it
# came to. "stop NAME" kills it.
web_server() {
    local name=$1 address
    shift
    for address; do # an IPv6 route does not let a server bind, as an IPv4 one does
        if [[ $address =~ ^\[(.*)\] ]]; then ip address replace "${BASH_REMATCH[1]}/128" dev lo nodad preferred_lft 0; fi
    done
    cat >"$name.conf" <<END
daemon off; master_process off; user root; pid $name.nginx; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { $(printf 'listen %s; ' "$@") return 200 "\$server_addr\n"; }
}
END
    start "$name" nginx -p "$PWD" -e stderr -c "$name.conf"
    eventually curl -gfsS -m 1 "http://$1/"
}

# answered_by HOST:PORT: the addresses of the web_servers that answer 20 new connections, sorted, on
# one line. It fails at the first request that gets no answer.
answered_by() {
    local answers
    answers=$(curl -fsS -m 2 --fail-early -H 'Connection: close' "http://$1/{$(seq -s , 20)}") || return
    sort -u <<<"$answers" | paste -sd ' '
}

# resolves NAME [TYPE]: CoreDNS's answers for NAME.$NS.svc.cluster.local, sorted, on one line.
resolves() {
    dig +short +time=1 +tries=1 @192.0.2.53 "$1.$NS.svc.cluster.local" "${2:-A}" | sort | paste -sd ' '
}

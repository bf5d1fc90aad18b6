# shellcheck shell=bash
# A host for clients and one for servers, each in a network namespace of its own, with the test's
# namespace as the node that routes between them. One namespace for all three would hide faults in
# closing connections. These need traffic.bash.

export CLIENT4=198.51.100.2 CLIENT6=2001:db8:1::2
export A4=203.0.113.11 B4=203.0.113.12 A6=2001:db8:2::11 B6=2001:db8:2::12

# on HOST COMMAND...: runs it on the host clients, servers or node. Under "start", use become_on.
on() { (become_on "$@"); }

become_on() {
    local namespace=/proc/self/ns/net
    [[ $1 == node ]] || namespace=/proc/$(<"$BATS_FILE_TMPDIR/$1.host")/ns/net
    CLUSTER_NETNS=$(readlink "$namespace") exec nsenter --net="$namespace" "${@:2}"
}

has_own_network() { [[ $(readlink "/proc/$1/ns/net") != "$CLUSTER_NETNS" ]]; }

# add_host NAME IPV4_PREFIX IPV6_PREFIX NUMBER...: the node has the address 1 on its link.
add_host() {
    local name=$1 number
    unshare --net sleep 3600 </dev/null &>/dev/null 3>&- &
    echo $! >"$BATS_FILE_TMPDIR/$name.host"
    eventually has_own_network $!
    ip link add "$name" type veth peer name eth0 netns $!
    echo 0 >"/proc/sys/net/ipv6/conf/$name/accept_dad"
    on "$name" sh -c 'echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad'
    printf '%s\n' "address add $2.1/24 dev $name" "address add $3::1/64 dev $name" "link set $name up" | ip -batch -
    {
        printf 'link set %s up\n' lo eth0
        for number in "${@:4}"; do printf 'address add %s dev eth0\n' "$2.$number/24" "$3::$number/64"; done
        printf 'route add default via %s\n' "$2.1" "$3::1"
    } | on "$name" ip -batch -
}

# Call these two from setup_file and teardown_file.
hosts_up() {
    need_isolation
    echo 1 >/proc/sys/net/ipv4/ip_forward
    echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
    add_host clients 198.51.100 2001:db8:1 2
    add_host servers 203.0.113 2001:db8:2 11 12
}

hosts_down() { kill "$(<"$BATS_FILE_TMPDIR/clients.host")" "$(<"$BATS_FILE_TMPDIR/servers.host")"; }

# firewall HOST HOOK RULE...: replaces the test's own rules on that host. Without rules, removes them.
firewall() {
    printf '%s\n' 'add table inet test' 'delete table inet test' \
        "table inet test { chain rules { type filter hook ${2:-input} priority 0" "${@:3}" '}' '}' | on "$1" nft -f -
}

# closing NAME [FILTER]: a dual-stack Service that asks for its connections to be closed.
closing() {
    service "$1" "del(.spec.selector) | $DUAL_STACK
        | .metadata.annotations[\"endpoint-controller/on-down\"] = \"close\" | ${2:-.}"
}

export READY='{"ready":true}' DOWN='{"ready":false,"serving":false}'

# publish SERVICE A B [PORTS]: the conditions of the two servers; null leaves one out. PORTS is for jq.
publish() {
    jq -nc --arg name "$1" --argjson conditions "[$2,$3]" --argjson addresses \
        "{\"IPv4\":[\"$A4\",\"$B4\"],\"IPv6\":[\"$A6\",\"$B6\"]}" '$addresses | to_entries[]
        | {apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: .key, ports: ('"${4:-[{name: \"http\", port: 8080\}]}"'),
           metadata: {name: "\($name)-\(.key | ascii_downcase)", namespace: $ENV.NS, labels: {"kubernetes.io/service-name": $name}},
           endpoints: [[.value, $conditions] | transpose[] | select(.[1]) | {addresses: [.[0]], conditions: .[1]}]}' | put
}

# echo_server NAME ADDRESS [PORT]: NAME.out tells what becomes of each of its connections.
echo_server() {
    start "$1" become_on servers held-connections serve "$2" "${3:-8080}"
    eventually grep -q listening "$1.out"
}

# accepts HOST ADDRESS:PORT: whether a connection from that host is accepted.
accepts() { on "$1" socat -u OPEN:/dev/null "TCP:$2,connect-timeout=1"; }

# hold NAME HOST ADDRESS:PORT [COUNT [idle|flood]]: opens connections from that host, and keeps them.
hold() {
    local address=${3%:*}
    eventually accepts "$2" "$3"
    start "$1" become_on "$2" held-connections "${5:-idle}" "${address//[][]/}" "${3##*:}" "${4:-1}"
    eventually -t 120 has_seen "$1" open "${4:-1}"
}

# count_of NAME WORD: how many lines of NAME.out start with that word.
count_of() { grep -c "^$2 " "$1.out" || true; }

# has_seen NAME WORD [COUNT]
has_seen() { prints "${3:-1}" count_of "$1" "$2"; }

# still_works NAME: each of its idle connections carries a request and the reply.
still_works() {
    local expected=$(($(count_of "$1" answered) + $(count_of "$1" open)))
    kill -USR1 "$(<"$1.pid")"
    eventually has_seen "$1" answered "$expected"
}

# start_disconnect [OPTION]...: returns once it has listed. It serves its metrics on port 9478.
start_disconnect() {
    start disconnect "$PIPELINES/disconnect" --metrics-address 127.0.0.1:9478 "$@"
    eventually curl -fsS -m 5 http://127.0.0.1:9478/readyz
}

disconnect_metric() { curl -fsS -m 5 http://127.0.0.1:9478/metrics | sed -n "s/^endpipe_$1 //p"; }

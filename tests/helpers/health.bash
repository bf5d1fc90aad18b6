# shellcheck shell=bash
# shellcheck disable=SC2016 # bash and awk get their scripts in single quotes
# For tests of health checks: annotated Services, backends, a DNS server, and a pipeline that needs
# no cluster. Every server listens inside the test file's own network namespace.

export ALLOW=192.0.2.0/24,2001:db8::/64 ENDPIPE_DNS_SERVER=192.0.2.1:5353

# checked NAME [KEY=VALUE]... [.FILTER]: a Service with no selector and these annotations, enabled.
# A later value replaces an earlier one.
checked() (
    trap - DEBUG # bats' tracing makes loops slow
    local name=$1 filter='' pair value json line
    local -A given=([enable]=true)
    for pair in "${@:2}"; do
        if [[ $pair == .* ]]; then filter=$pair; else given[${pair%%=*}]=${pair#*=}; fi
    done
    for pair in "${!given[@]}"; do
        value=${given[$pair]//\\/\\\\} value=${value//\"/\\\"} value=${value//$'\n'/\\n}
        value=${value//$'\r'/\\r} value=${value//$'\t'/\\t}
        json+=${json:+,}\"endpoint-controller/$pair\":\"$value\"
    done
    line=$(service "$name")
    edit "$filter" <<<"${line%%\},\"spec\"*},\"annotations\":{$json}},\"spec\":{\"clusterIP\":\"10.96.0.9\",${line#*\"app\":*\},}"
)

# backends [NGINX SERVER BLOCK]...: nginx, on ports 8080 and 26657 of every address. An address
# answers 200 on / and 503 elsewhere, until "answer" says otherwise.
backends() {
    local v6=
    [[ $(ip -6 address show dev lo) != *2001:db8* ]] || v6='listen [::]:8080;'
    mkdir -p www
    cat >nginx.conf <<END
daemon off; master_process off; user root; pid $PWD/nginx.id; error_log stderr crit;
events { worker_connections 2048; }
http {
    log_format probe '\$server_addr \$request_method \$uri \$status \$http_host \$request_body';
    access_log $PWD/access.log probe;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 8080; listen 26657; $v6
        root $PWD/www/\$server_addr;
        error_page 405 =200 \$uri;
        error_page 500 /500;
        location = /500 { internal; }
        location = /moved { }
        location / {
            if (-f \$document_root/fails) { return 500; }
            if (-f \$document_root/redirects) { return 302 /moved; }
            try_files \$uri \$uri/root @default;
        }
        location @default { if (\$uri = /) { return 200 "ok\n"; } return 503; }
    }
    $*
}
END
    start nginx nginx -p "$PWD" -e stderr -c nginx.conf
    eventually listens 8080
}

listens() { [[ $(ss -Hlntu "sport = :$1") ]]; }

# answer ADDRESS PATH [BODY]: it answers 200 there. The path / is called root.
answer() {
    mkdir -p "www/$1"
    printf %s "${3:-ok}" >www/new && mv www/new "www/$1/$2"
}

unanswer() { rm "www/$1/$2"; }

# cosmos_status HEIGHT [CATCHING UP]
cosmos_status() {
    printf '{"result":{"sync_info":{"latest_block_height":"%s","catching_up":%s}}}' "$1" "${2:-false}"
}

# heights HEIGHT...: of 192.0.2.11, .12 and so on.
heights() {
    local last=11 height
    for height; do answer "192.0.2.$((last++))" status "$(cosmos_status "$height")"; done
}

# raw_server PORT SHELL COMMAND: answers every connection with what the command prints.
raw_server() {
    printf '#!/bin/bash\n%s\n' "$2" >"serve-$1" && chmod +x "serve-$1"
    start "raw-$1" socat -lf /dev/null -T 60 "TCP-LISTEN:$1,fork,reuseaddr,backlog=512" "EXEC:./serve-$1"
    eventually listens "$1"
}

# probes_of ADDRESS: how many requests it has had.
probes_of() { grep -c "^$1 " access.log || true; }

# await_probes COUNT ADDRESS...: waits until each has had that many more.
await_probes() {
    local address
    for address in "${@:2}"; do
        eventually has_had "$address" $(($(probes_of "$address") + $1))
    done
}
has_had() { (($(probes_of "$1") >= $2)); }

# dns_server [ADDRESS NAME]...: on 192.0.2.1:5353, for the domain "test", with a TTL of a second.
dns_server() {
    names "$@"
    start dns dnsmasq -d -C /dev/null -p 5353 -a 192.0.2.1 -z -R -h -H "$PWD/hosts" --local=/test/ -T 1
    eventually listens 5353
}

# names [ADDRESS NAME]...: replaces what the DNS server knows.
names() {
    printf '%s %s\n' "$@" >hosts
    [[ ! -f dns.pid ]] || kill -HUP "$(<dns.pid)"
}

# stages [OPTION]...: ep-compute and ep-health, writing health.out. They list the manifests on
# stdin, and "change" then gives them more.
stages() {
    local feed
    rm -f feed && mkfifo feed
    exec {feed}<>feed
    FEED=$feed
    start health bash -c 'exec ep-health --allow "$ALLOW" "$@" < <(ep-compute <feed)' - "$@" {feed}>&-
    { began && seen ADDED && synced; } >&"$FEED"
}

# prober_of NAME: the process id of the prober of the ep-health that was started as NAME.
prober_of() { pgrep -x -P "$(<"$1.pid")" ep-probe; }

# change [TYPE]
change() { seen "${1:-MODIFIED}" >&"$FEED"; }

# A stream that lists the manifests on stdin, as k8s-watch --once does.
once_stream() { stream | sed '1s/}$/,"once":true}/'; }

# settled [OPTION]...: what ep-health makes of the manifests on stdin, once all verdicts are in.
settled() {
    local -
    set -o pipefail
    once_stream | must ep-compute | must ep-health --allow "$ALLOW" "$@"
}

# These are polled, so they use awk, which starts twenty times faster than jq.
AWK_MEMBER='function member(key,  from) {
    if (!match($0, "\"" key "\":(\"([^\"\\\\]|\\\\.)*\"|[0-9]+)")) return ""
    from = substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3)
    gsub(/^"|"$/, "", from); gsub(/\\"/, "\"", from)
    return from
}'

ready_addresses() { grep -o '"[^"]*"\],"conditions":{"ready":true' | cut -d '"' -f 2 | LC_ALL=C sort -u | paste -sd ' '; }

# The ready addresses that the records on stdin want in slices, sorted, on one line.
ready() {
    awk "$AWK_MEMBER"' /^."type":"(APPLY|REMOVE)".*"object":.[^{]*"kind":"EndpointSlice"/ {
            sub(/.*"object":/, ""); last[member("name")] = $0 }
        END { for (name in last) print last[name] }' | ready_addresses
}
ready_now() { ready <health.out; }

# The latest verdicts among the records on stdin, as "TARGET STATE REASON" lines.
verdicts() {
    awk "$AWK_MEMBER"' /^."type":"VERDICT"/ {
            last[member("service"), member("address"), member("port"), member("uid")] = \
                member("target") " " member("state") " " member("reason") }
        END { for (key in last) if (last[key] !~ / gone /) print last[key] }' | LC_ALL=C sort
}
verdicts_now() { verdicts <health.out; }

# The Events among the records on stdin, as "REASON: MESSAGE" lines.
events() { awk "$AWK_MEMBER"' /^."type":"EVENT"/ { print member("reason") ": " member("message") }'; }

lines_of() { printf '%s\n' "$@"; }

# published [KEY=VALUE]...: the Service db, with the objects that a first run makes for it.
published() {
    checked db "$@" | tee service.json
    settled <service.json | wanted
}

# Every ready set that health.out has wanted, one a line, without repeats.
history() {
    records APPLY health.out | jq -r '.object | select(.kind == "EndpointSlice")
        | [.endpoints[] | select(.conditions.ready) | .addresses[0]] | sort | join(" ")' | uniq
}

# probe STATUS OPTION...: runs ep-health --once, which should exit so. Leaves out the latencies.
probe() {
    need_isolation || return
    run "-$1" ep-health --once --timeout 20s "${@:2}" || return
    output=$(sed -E '1d; s/ +[0-9.]+ms / /; s/ +/ /g' <<<"$output")
}

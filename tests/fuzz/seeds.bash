# shellcheck shell=bash
# seed_TARGET writes that target's first inputs into the current directory.

fuzz=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
notes='"annotations":{"endpoint-controller/enable":"true","endpoint-controller/targets":"192.0.2.1,192.0.2.2:81,db.example",'
notes+='"endpoint-controller/backups":"192.0.2.3","endpoint-controller/selector":"app","endpoint-controller/max-ready":"2"}'

# texts TEXT...: each with its backslash escapes expanded.
texts() {
    local i
    for ((i = 1; i <= $#; i++)); do printf '%b' "${!i}" >"seed-$i"; done
}

# What is seen of a small cluster, in which the Service s0 is checked.
events() {
    random-cluster --seed "$1" --services 2 --pods 3 --changes 3 --endpoints --auto-hints --namespace default |
        sed 3,6d |
        sed "/\"kind\":\"Service\".*\"name\":\"s0\"/{s/\"annotations\":{[^}]*},\\?//; s/,}/}/; s|\"metadata\":{|&$notes,|}"
}

framed() {
    echo '{"type":"START","version":1}'
    sed '7a {"type":"SYNCED"}'
    echo '{"type":"END","status":0}'
}

computed() { ep-compute slices endpoints mirror targets --max-endpoints-per-slice 2; }

# The same, and then what was wanted comes back as live objects, and is listed anew.
echoed() {
    events "$1"
    echo '{"type":"RELIST"}'
    events "$1" | framed | computed | checked | grep '^{"type":"APPLY"' | tail -n 4 |
        sed 's/APPLY/ADDED/; s/"metadata":{/&"uid":"u","resourceVersion":"7",/'
    echo '{"type":"SYNCED"}'
}

verdict() {
    printf '{"type":"VERDICT","time":"2026-01-01T00:00:0%d.000Z","namespace":"default","service":"s0",' "$1"
    printf '"address":"192.0.2.%d","target":"192.0.2.%d","healthy":%s,"state":"%s","reason":"%s","detail":"x"}\n' "$1" "$@"
}

with_verdicts() {
    sed '$d'
    echo '{"type":"DNS","namespace":"default","service":"s0","name":"db.example","addresses":["192.0.2.4"]}'
    verdict 1 true ready ok && verdict 4 true ready ok && verdict 3 false not-ready timeout
    echo '{"type":"END","status":0}'
}

checked() { with_verdicts | ep-health --replay; }

# streams FILTER...: two streams, each through those functions.
streams() {
    local seed filter text
    for seed in 1 2; do
        text=$(echoed "$seed" | framed)
        for filter; do text=$("$filter" <<<"$text"); done
        echo "$text" >"seed-$seed"
    done
}

without_pods() { grep -v '^{"type":"[A-Z]*",[^{]*{"apiVersion":"v1","kind":"\(Pod\|Node\)"'; }

seed_json() {
    events 1 | split -l 1 - seed-
    texts '[1.5e-3, -0, true, null, "\\u00e9\\ud83d\\ude00\\u0000\\n", {"a": {}}]'
}

seed_records() {
    events 1 | tail -n 3 | framed >seed-stream
    texts '\xef\xbb\xbf{"type":"START","version":1,"resources":[{"apiVersion":"v1","kind":"Pod"}]}\r\n\n{"type":"X"}'
}

seed_words() {
    texts 2026-01-02T03:04:05.678+01:00 '2026-01-02 03:04' 03:12 '10m ago' 1h2m3.5s 192.0.2.1 2001:db8::1 ::ffff:1.2.3.4
}

seed_engine() {
    streams
    {
        echo '{"type":"START","version":1}' && echo '{"type":"SYNCED"}'
        jq -c '.[] | {type: "ADDED", object: (.metadata.namespace = "default")}' "$fuzz/exposed.json"
    } >seed-exposed
}

seed_dump() {
    cp "$fuzz"/../bats/fixtures/dumps/* .
    head -c 600 list.json | iconv -t UTF-16 >seed-utf16
    texts 'apiVersion: v1\nkind: Service\nmetadata: &m {name: a}\nspec:\n  <<: *m\n  ports: [{port: 0x50}]\n---\nkind: List\nitems: []\n'
}

seed_store() {
    local metadata='"apiVersion":"v1","kind":"Endpoints","metadata":{"name":"a","finalizers":["f"],"annotations":{"a":null}}'
    streams computed checked without_pods
    texts "$(printf '{"type":"%s,"object":{'"$metadata"'}}\n' 'PATCH"' 'APPLY","ephemeral":true,"unset":["b"]' \
        'REMOVE","after":[{"apiVersion":"v1","kind":"Service","name":"a"}]' 'RELEASE"')"
}

seed_monitor() { streams computed with_verdicts without_pods; }

seed_lease() {
    texts '{"metadata":{"name":"a","uid":"u","resourceVersion":"1"},"spec":{"holderIdentity":"them","leaseDurationSeconds":1,"leaseTransitions":3,"renewTime":"2026-01-01T00:00:00.000000Z"}}\n\n{"metadata":{},"spec":{"holderIdentity":"us"}}\n'
}

seed_watch() {
    local pods
    pods=$(events 1 | grep '"kind":"Pod"')
    {
        jq -cs '{metadata: {continue: "x"}, items: [.[0, 1].object]}, {metadata: {resourceVersion: "9"}, items: [.[2].object]},
                .[3:][], {type: "BOOKMARK", object: {metadata: {resourceVersion: "12"}}},
                {type: "ERROR", object: {code: 410}}, {metadata: {}, items: [.[1].object]},
                {resources: [{name: "pods", kind: "Pod", shortNames: ["po"], namespaced: true, verbs: ["list", "watch"]}]}' <<<"$pods"
    } >seed-replies
    # A PodList in protobuf, whose one pod has a name, a time, a label, a port and a condition.
    printf '%b' 'k8s\0\n\x09\x12\x07PodList\x12\x36\n\x03\x12\x019\x12\x2f' \
        '\n\x0f\n\x01a\x42\x02\x08\x01\x5a\x06\n\x01k\x12\x01v' '\x12\x06\x12\x04\x32\x02\x18\x50' \
        '\x1a\x14\x12\x0d\n\x05Ready\x12\x04True\x32\x03::1' >seed-protobuf
}

seed_kubeconfig() {
    local head='current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\nclusters:\n- name: c\n  cluster:\n    server: https://[2001:db8::1]:6443/x\n'
    texts "$head"'    certificate-authority-data: YQ==\n    tls-server-name: api\nusers:\n- name: u\n  user: {token: t, client-certificate: a, client-key-data: YQ==, as: me, as-groups: [g], as-user-extra: {k: [v]}}\n' \
        '{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}],"clusters":[{"name":"c","cluster":{"server":"api:443","proxy-url":"http://p:1","insecure-skip-tls-verify":true}}],"users":[{"name":"u","user":{"exec":{"apiVersion":"client.authentication.k8s.io/v1","command":"./x","args":["a"],"env":[{"name":"A","value":"b"}],"interactiveMode":"Never","provideClusterInfo":true}}}]}' \
        '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"t","expirationTimestamp":"2026-01-01T00:00:00Z"}}' \
        '.example, *.example:443,2001:db8::/32,[::1]:80'
}

seed_targets() {
    texts '192.0.2.1, [2001:db8::1]:80;DB.example.:5432\n\xc2\xa0::ffff:1.2.3.4 0x7f.1' any '192.0.2.0/24,2001:db8::/32 10.0.0.1,0.0.0.0/0,::/0' \
        'db1=192.0.2.11, service:shop/web, _pg._tcp.corp.example'
}

seed_selector() { texts 'a=b,c!=d,e==f,!g,h, example.com/i in (j, k),l notin (m),n>1,o<9'; }

seed_check() {
    texts '{"check":"https","check-port":"web","check-path":"/a?b=c","check-host":"h.example:8","check-status":"200-299,404","check-body":"ok","check-tls":"insecure","interval":"1.5s","timeout":"500ms","rise":"2","fall":"3"}' \
        '{"check":"cosmos","max-lag":"6","lag-from":"highest","max-ready":"1","all-down":"all"}' '{"check":"grpc","check-service":"a.B"}'
}

seed_http() {
    texts '{"check":"http","check-body":"ok"}\nHTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\no\r\n1\r\nk\r\n0\r\n\r\n' \
        '{"check":"ethereum"}\nHTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n{"result":"0x1f"}' \
        '{"check":"cosmos"}\nHTTP/1.0 200 OK\r\n\r\n{"result":{"sync_info":{"latest_block_height":"12","catching_up":false}}}'
}

# SETTINGS, HEADERS, and then either DATA and trailers, or nothing.
seed_grpc() {
    local settings='\0\0\0\x04\0\0\0\0\0' status='\0\x0bgrpc-status\x01'
    texts "$settings"'\0\0\x01\x01\x04\0\0\0\x01\x88\0\0\x07\0\0\0\0\0\x01\0\0\0\0\x02\x08\x01\0\0\x0f\x01\x05\0\0\0\x01'"${status}0" \
        "$settings"'\0\0\x10\x01\x05\0\0\0\x01\x88'"${status}5"
}

seed_policy() {
    texts '{"max-ready":"2","rise":"1","fall":"1"}\nhijklmno`abcdefg\xf0h' '{"all-down":"all"}\n`abcdefghh' '{"all-down":"empty"}\nh```no'
}

seed_recording() {
    local seed
    for seed in 1 2; do
        echoed "$seed" | framed | computed | checked | k8s-apply --dry-run --record recorded &>/dev/null
    done
    cat recorded/*.ndjson | grep -v '"kind":"Node"' | awk '++seen[substr($0, 1, 14)] <= 8' >seed-runs
    gzip -nc seed-runs >seed-gzipped
    rm -r recorded
    streams computed checked
}

seed_profile() {
    local head='namespaces: [shop]\naddresses: [192.0.2.0/28]\n'
    texts "$head"'user: QQ\npassword: &QQ QQ\ndatabase: *QQ\nmethod: POST\nheaders: {QQ: "QQ\\t", Host: QQ}\ntls: verify\n' \
        "$head"'checks: http\nports: [80]\npaths: /QQ\nhosts: [QQ.test]\npassword-file: a/QQ\nsteps: [{send: "QQ\\0"}, {expect-binary: 0aff}]\n' \
        "$head"'ca-file: QQ\n' "$head"'key-file: QQ\n'
}

seed_dns() {
    texts '11\x81\x80\0\x01\0\x01\0\0\0\0\x02db\x04test\0\0\x01\0\x01\xc0\x0c\0\x01\0\x01\0\0\0\x01\0\x04abcd' \
        '00\x80\x05\0\x01\0\0\0\0\0\0\0\0\x02\0\x01'
}

seed_send_expect() {
    texts '[{expect: "220 "}, {send: HELO}, {expect: aab}, {expect-binary: 00ff}, {send: QUIT}]\n220 hi aaab\0\xff'
}

# A login, the role and the timeline; SCRAM under TLS; and an error.
# postgres_row VALUE...: a DataRow of short values, and its CommandComplete.
postgres_row() {
    local value all IFS=''
    all=$*
    printf 'D\\0\\0\\0\\x%02x\\0\\x%02x' $((6 + 4 * $# + ${#all})) $#
    for value; do printf '\\0\\0\\0\\x%02x%s' ${#value} "$value"; done
    printf '%s' 'C\0\0\0\x04'
}

seed_postgres() {
    local ok='R\0\0\0\x08\0\0\0\0' ready='Z\0\0\0\x05I' rows standby
    rows=$(postgres_row f f && postgres_row 77 0a1b && postgres_row 1/B374D848 00000002)
    standby=$(postgres_row t f && postgres_row 77 0a1b && postgres_row 1/B374D848 && postgres_row t db.example 5432)
    texts '\x0cR\0\0\0\x0c\0\0\0\x05salt'"$ok$ready$rows$ready" '\x0c'"$ok$ready$standby$ready" \
        '\x05SR\0\0\0\x08\0\0\0\x03'"$ok" \
        '\x07SR\0\0\0\x17\0\0\0\x0aSCRAM-SHA-256\0\0R\0\0\0\x0b\0\0\0\x0br=x' '\x03NE\0\0\0\x0cC57P03\0\0'
}

seed_scram() { texts 'r=nonce1,s=c2FsdA==,i=2\nv=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA='; }

# mysql_packet VALUE...: a packet of short values.
mysql_packet() {
    local value all IFS=''
    all=$*
    printf '\\x%02x\\0\\0\\0' $(($# + ${#all}))
    for value; do printf '\\x%02x%s' ${#value} "$value"; done
}

# mysql_result 'COLUMN...' VALUE...: a result of one row.
mysql_result() {
    local name eof='\x01\0\0\x03\xfe'
    mysql_packet n
    for name in $1; do mysql_packet d s t t "$name"; done
    printf '%s' "$eof" "$(mysql_packet "${@:2}")" "$eof"
}

# A login and the results of a primary, and of a replica; a switch of plugin and an RSA key; and an error.
seed_mysql() {
    local greeting='\x2f\0\0\0\x0a9\0id..12345678\0\0\x0a...\x0b\0...........123456789012\0' ok='\x01\0\0\x02\0'
    local switch='\x2b\0\0\x02\xfecaching_sha2_password\x0012345678901234567890' primary replica
    primary=$(mysql_result n s 4 && mysql_result n 0 0 && mysql_result n started 1 0-1-5)
    replica=$(mysql_result n s 4 && mysql_result n 1 0 && mysql_result n started 1 ab:1-5 1 &&
        mysql_result 'Source_Host Source_Port Replica_IO_Running Replica_SQL_Running' 2001:db8::1 3306 Yes Yes)
    texts '\x0f'"$greeting$ok$primary" '\x0f'"$greeting$ok$replica" \
        '\x04'"$greeting$switch"'\x02\0\0\x04\x01\x04\x02\0\0\x06\x01-' '\0\x03\0\0\0\xff\x10\x04'
}

# mongodb_reply FIELDS: an OP_MSG message of under 256 bytes that answers the check's request.
mongodb_reply() {
    local len
    len=$(($(printf '%b' "$1" | wc -c) + 5))
    printf '\\x%02x\\0\\0\\0id..\\x01\\0\\0\\0\\xdd\\x07\\0\\0\\0\\0\\0\\0\\0\\x%02x\\0\\0\\0%s\\0' $((len + 21)) $len "$1"
}

# A primary, a secondary and an error.
seed_mongodb() {
    local set='\x02setName\0\x03\0\0\0rs\0\x03topologyVersion\0\x1c\0\0\0\x07processId\0twelve bytes\0'
    local written='\x03lastWrite\0\x1e\0\0\0\x03opTime\0\x11\0\0\0\x11ts\0timestam\0\0'
    texts '\x08'"$(mongodb_reply "$set"'\x08isWritablePrimary\0\x01\x07electionId\0\x7f\xff\xff\xff\0\0\0\0\0\0\0\x02')" \
        '\x40'"$(mongodb_reply "$set$written"'\x08isWritablePrimary\0\0\x08secondary\0\x01\x02primary\0\x09\0\0\0db:27017\0')" \
        '\0'"$(mongodb_reply '\x01ok\0\0\0\0\0\0\0\0\0\x10code\0\x5b\0\0\0')"
}

seed_gtids() { texts '0-11-100,0-12-103\n0-11-105,1-2-3' '3e11-fa47:1-5:7:tag_1:1-3,8a94:1\n3e11-fa47:2'; }

# shellcheck disable=SC2016 # a dollar sign starts a string's length
seed_redis() {
    texts '\x04+OK\r\n+PONG\r\n*5\r\n$5\r\nslave\r\n$1\r\nh\r\n:1\r\n$9\r\nconnected\r\n' '\x08+PONG\r\n*3\r\n$6\r\nmaster\r\n' \
        '\x14-NOAUTH\r\n+OK\r\n*2\r\n$11\r\n2001:db8::1\r\n$4\r\n6379\r\n' '\0-LOADING\r\n' \
        '\0+PONG\r\n*3\r\nmaster\r\nmode\r\ncluster\r\n$20\r\ncluster_state:fail\r\n' '\x08-MISCONF\r\n*3\r\nmaster\r\n'
}

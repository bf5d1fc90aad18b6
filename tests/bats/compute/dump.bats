#!/usr/bin/env bats
# ep-compute on files that users already have. The fixtures are what kubectl printed of one cluster.
# shellcheck disable=SC2154 # "run" sets stderr

load ../../helpers/common

DUMPS=$FIXTURES/dumps

slices() { ep-compute slices; }

setup_file() { slices <"$DUMPS/list.json" >"$BATS_FILE_TMPDIR/clean"; }

# Whether the dump on stdin gives the very bytes that the clean form gives.
reads_as_clean() {
    slices >got
    cmp "$BATS_FILE_TMPDIR/clean" got
}

# refuses TEXT: whether the dump on stdin fails with this message, and wants nothing.
refuses() {
    run -100 --separate-stderr slices
    [[ $stderr == *"$1"* ]] || fail "expected: $1"$'\n'"     got: $stderr"
    refute_output --regexp '"APPLY"|"SYNCED"'
    assert_output --partial '{"type":"END","status":100'
}

manifests() {
    cat <<'END'
# The shop.
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: &labels
    app: web
  ports:
  - port: 80
---
---
apiVersion: serving.knative.dev/v1
kind: Service
---
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  labels: {app: web}
spec: {nodeName: node-1}
status:
  podIP: 192.0.2.11
  conditions: [{type: Ready, status: "True"}]
END
}

@test "a list from kubectl gives the slices" {
    run -0 --separate-stderr slices <"$DUMPS/list.json"
    assert_equal "$stderr" ""
    assert_equal "$(wanted <<<"$output" | jq -c '[.ports[].port, (.endpoints[] | .addresses[0], .conditions.ready)]')" \
        '[8080,"192.0.2.11",true,"192.0.2.12",false]'
}

@test "YAML, the server's own lists and saved watch events give the same bytes" {
    for file in list.yaml raw-lists.json events.json events.yaml; do reads_as_clean <"$DUMPS/$file"; done
}

@test "objects one after another give the same bytes, however they are laid out" {
    jq '.items[]' "$DUMPS/list.json" | reads_as_clean
    jq -c '.items[]' "$DUMPS/list.json" | reads_as_clean
    jq -cj '.items[]' "$DUMPS/list.json" | reads_as_clean
    jq --seq -Rs 'fromjson | .items[]' "$DUMPS/list.json" | reads_as_clean
    jq '.items' "$DUMPS/list.json" | reads_as_clean
    jq -r '.items[] | "---", .' "$DUMPS/list.json" | reads_as_clean
    jq . "$DUMPS/events.json" | reads_as_clean
    sed -n '/^items:/,/^kind:/{/^items:\|^kind:/d;s/^- /---\n/;s/^  //;p}' "$DUMPS/list.yaml" | reads_as_clean
}

@test "a BOM, CRLF or CR, blank lines and UTF-16 change nothing" {
    for file in "$DUMPS"/{list.json,list.yaml,events.json}; do
        { printf '\xef\xbb\xbf' && cat "$file"; } | reads_as_clean
        sed 's/$/\r/' "$file" | reads_as_clean
        { echo '# a comment' && cat "$file"; } | tr '\n' '\r' | reads_as_clean
        { echo && sed G "$file"; } | reads_as_clean
        { printf '\xff\xfe' && sed 's/$/\r/' "$file" | iconv -t UTF-16LE; } | reads_as_clean
        { printf '\xfe\xff' && iconv -t UTF-16BE "$file"; } | reads_as_clean
        iconv -t UTF-16LE "$file" | reads_as_clean
    done
}

@test "UTF-16 gives every character, and half a surrogate pair is refused" {
    local name='é€😀'
    jq --arg name "$name" '(.items[] | select(.kind == "Service")).metadata.labels.name = $name' "$DUMPS/list.json" |
        iconv -f UTF-8 -t UTF-16BE | must ep-compute slices | grep -F "\"name\":\"$name\""
    printf '{\0\x3d\xd8}\0' | refuses "line 1: the UTF-16 text is malformed"
    printf '{\0\n\0\x00\xde' | refuses "line 2: the UTF-16 text is malformed"
    printf '{\0\x3d\xd8' | refuses "line 1: the UTF-16 text is cut short"
}

@test "files that were joined with cat lose nothing" {
    sed 's/^/\xef\xbb\xbf/' "$DUMPS/raw-lists.json" | reads_as_clean
    sed '0,/^- /!s/^- /kind: List\napiVersion: v1\nitems:\n- /' "$DUMPS/list.yaml" | reads_as_clean
}

@test "a stream that was pretty-printed is read as a dump, if it is whole" {
    jq -c '.items[]' "$DUMPS/list.json" | stream | jq . | reads_as_clean
    { began && jq -c '.items[]' "$DUMPS/list.json" | seen ADDED; } | jq . | refuses "it has no SYNCED"
}

@test "saved watch events end in the state that they lead to" {
    run -0 slices < <(cat "$DUMPS/events.json"
        echo '{"type":"BOOKMARK","object":{"kind":"Pod","apiVersion":"v1","metadata":{"resourceVersion":"9"}}}'
        NS=shop pod web-1 192.0.2.11 | seen DELETED
        NS=shop pod web-2 192.0.2.99 | seen MODIFIED)
    assert_equal "$(wanted <<<"$output" | jq -c '[.endpoints[].addresses[0]]')" '["192.0.2.99"]'
}

@test "manifests get the server's protocol, targetPort and namespace" {
    run -0 slices < <(manifests)
    assert_equal "$(wanted <<<"$output" | jq -c 'select(.endpoints[0]) | [.metadata.namespace, .ports, .endpoints[].addresses]')" \
        '["default",[{"name":"","protocol":"TCP","port":80}],["192.0.2.11"]]'
}

@test "a slip that a server would refuse is named, with its line" {
    manifests | sed 's/labels: {app: web}/labels: {app: 1.0}/' |
        refuses "line 17: Pod default/web-1: the value of the label app is not text: put it in quotes"
    manifests | sed 's/    app: web/    app: no/' | refuses "line 2: Service default/web: the value of the selector label app"
    manifests | sed 's/port: 80/port: "80"/' | refuses 'a port has no number'
    manifests | sed 's/port: 80/{port: 80, targetPort: "8080"}/' | refuses 'a targetPort is a number in quotes'
    manifests | sed 's/kind: Pod/kind: pod/' | refuses "line 17: there is no kind pod in v1: write Pod and v1"
    manifests | sed '/name: web-1/d' | refuses "line 17: the Pod has no metadata.name"
    manifests | sed 's/^  ports:/\tports:/' | refuses "line 8: "
}

@test "a dump that is cut short says where" {
    head -n 100 "$DUMPS/list.json" | refuses "line 101, column 1: the JSON is cut short"
    head -c -40 "$DUMPS/events.json" | refuses "line 4, column"
    head -n -5 "$DUMPS/list.yaml" | refuses 'line 167: the list is cut short'
    manifests | head -n 21 | refuses "line 17: Pod default/web-1: it has no spec: is the file cut short?"
    iconv -t UTF-16 "$DUMPS/list.json" | head -c 101 | refuses "line 4: the UTF-16 text is cut short"
    jq '.metadata.continue = "more"' "$DUMPS/raw-lists.json" | refuses "the last page of a list is missing"
}

@test "a dump that lacks a needed kind names it, but an empty list of that kind will do" {
    jq 'del(.items[] | select(.kind == "Node"))' "$DUMPS/list.json" | refuses "the slices job needs nodes"
    run -0 slices < <(jq 'if .kind == "PodList" then .items = [] else . end' "$DUMPS/raw-lists.json")
    assert_equal "$(wanted <<<"$output" | jq -c .endpoints)" '[]'
}

@test "what is no dump at all says what it is" {
    printf 'NAME   TYPE\nweb    ClusterIP\n' | refuses "line 1: this is not a Kubernetes object: give kubectl -o json"
    gzip <"$DUMPS/list.json" | refuses "pass it through zcat"
    echo '{"kind":"Status","apiVersion":"v1","message":"pods is forbidden"}' | refuses "pods is forbidden"
    { cat "$DUMPS/events.json" && echo '{"type":"ERROR","object":{"message":"too old"}}'; } |
        refuses "line 5, column 1: the watch ended with an error, so events may be missing: too old"
}

@test "no input, or a first record that is cut, is a failure that a restart may cure" {
    run -111 slices </dev/null
    run -111 slices < <(printf '{"type":"STA')
}

@test "a dump's own slices are adopted, and one that is not wanted is never removed" {
    slices <"$DUMPS/list.json" | wanted | jq '.metadata += {name: "web-live", uid: "u", resourceVersion: "7"}' >live
    jq '.metadata.name = "old-x" | .metadata.labels["kubernetes.io/service-name"] = "old"' live >stale
    cat "$DUMPS/list.json" live stale | slices >out
    assert_equal "$(wanted <out | jq -r .metadata.name)" web-live
    assert_equal "$(records REMOVE out)" ""
    run -0 k8s-apply --dry-run <out
    refute_output --partial RESULT
}

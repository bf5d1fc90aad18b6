#!/usr/bin/env bats
# why and replay on what the real ep-health decided about real backends.

load ../../helpers/common
load ../../helpers/health
load ../../helpers/history

# Records one round of probes of the manifests on stdin.
record_probes() { settled "$@" | must k8s-apply --dry-run --record rec >/dev/null; }

says() { why --json "$NS/$1" rec | jq -r '.endpoints[] | "\(.name) \(.wanted) \(.reason): \(.detail)"'; }

@test "reasons: a probe failure, a backup not needed, and a refusal by --allow" {
    backends
    answer 192.0.2.12 fails
    checked db check=http check-port=8080 backups=192.0.2.21 targets=192.0.2.11,192.0.2.12,203.0.113.9 | record_probes
    run -0 says db
    assert_line --regexp '^192.0.2.11 ready ok: '
    assert_line --regexp '^192.0.2.12 not-ready status: HTTP status [45]'
    assert_line --regexp '^192.0.2.21 not-ready backup: '
    assert_line --regexp '^203.0.113.9 absent not-allowed: .*--allow'
    assert_equal "${#lines[@]}" 4
    assert_equal "$(recompute rec | wanted | jq -S .)" "$(replay rec | wanted | jq -S .)"
}

@test "reason: this lag" {
    backends
    heights 900 900 410
    checked rpc check=cosmos check-port=26657 targets=192.0.2.11,192.0.2.12,192.0.2.13 | record_probes
    run -0 says rpc
    assert_line --regexp '^192.0.2.13 not-ready lag: .*height 410, reference 900, limit 6'
}

@test "under the cosmos preset, a node that lags is absent from the Endpoints" {
    backends
    heights 900 410
    checked rpc targets=192.0.2.11,192.0.2.12 '.spec.ports = [{name: "rpc", port: 26657}]' | ENDPIPE_PRESET=cosmos record_probes
    assert_equal "$(rows "$NS/rpc" rec | cut -d ' ' -f 1,2,4)" $'192.0.2.11 ready ok\n192.0.2.12 absent lag'
    assert_equal "$(recompute rec | wanted | jq -c '[.subsets[].addresses[].ip]')" '["192.0.2.11"]'
}

@test "one address with two ports has two lines" {
    backends
    checked db targets=192.0.2.11:8080,192.0.2.11:81 | record_probes
    assert_equal "$(rows "$NS/db" rec | cut -d ' ' -f 1,2,4)" $'192.0.2.11:81 not-ready connection-refused\n192.0.2.11:8080 ready ok'
}

@test "a name shows its addresses, or why it has none, and replays with no DNS server" {
    backends
    dns_server 192.0.2.11 db.test
    checked db targets=db.test,typo.test | record_probes --dns-server 192.0.2.1:5353
    stop dns || true
    assert_equal "$(why --json "$NS/db" rec | jq -r '.endpoints[] | "\(.name) \(.address) \(.wanted) \(.reason)"')" \
        $'db.test 192.0.2.11 ready ok\ntypo.test null absent dns'
    assert_equal "$(recompute rec | ready_of)" 192.0.2.11
}

@test "pods under the selector annotation have the check's reason, or their own" {
    backends
    answer 192.0.2.12 fails
    { checked db 'selector=app in (db,pg),!spare' check=http && pod db-1 192.0.2.11 && pod db-2 192.0.2.12 &&
        pod db-3 192.0.2.13 '.metadata.labels.spare = "yes"' && pod db-4 - '.status = {}'; } | record_probes
    run -0 says db
    assert_line --regexp '^db-1 ready ok: '
    assert_line --regexp '^db-2 not-ready status: '
    assert_line 'db-3 absent selector: the selector wants !spare (it has spare=yes)'
    assert_line 'db-4 absent no-ip: the pod has no IP yet'
}

@test "a dump has no probes, but shows the targets and the faults in the annotations" {
    checked db targets=192.0.2.11,192.0.2.999 >dump
    assert_equal "$(rows "$NS/db" dump)" "192.0.2.11 unknown unknown unprobed"
    run -0 why "$NS/db" dump
    assert_line --partial 192.0.2.999
    assert_line --partial "the input has no probe results"
    checked db targets=192.0.2.11 intervall=1s >dump
    run -0 why "$NS/db" dump
    assert_line --partial intervall
}

#!/usr/bin/env bats
# pipelines/slices against a real API server.

load helpers

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "slices follow pods as they come, go unready and leave" {
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    { service web && pod web-1 192.0.2.11 && pod web-2 192.0.2.12; } | put
    eventually prints "192.0.2.11 192.0.2.12" ready_in web
    pod web-1 192.0.2.11 "$UNREADY" | put
    eventually prints "192.0.2.12" ready_in web
    pod web-2 192.0.2.12 | delete
    eventually prints "" ready_in web
    service web | delete
    eventually prints "" slices_of web
    stop pipeline
}

@test "one pod's change in a Service of 250 is one write, and a restart is none" {
    { service web && pods web 250; } | put --parallel 8
    run -0 "$PIPELINES/slices" --namespace "$NS" --once
    assert_equal "$(records RESULT <<<"$output" | wc -l)" 3
    start pipeline "$PIPELINES/slices" --namespace "$NS"
    sleep 2
    assert_equal "$(writes pipeline)" 0
    pod web-7 198.18.0.7 "$UNREADY" | put
    eventually prints 1 writes pipeline
    sleep 1
    assert_equal "$(writes pipeline)" 1
    assert_equal "$(ready_in web | wc -w)" 249
}

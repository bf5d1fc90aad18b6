#!/usr/bin/env bats
# pipelines/slices beside the real EndpointSlice controller.

load helpers
load oracle

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

@test "after hundreds of random changes our slices mean what upstream's do, and its own are taken over with no write" {
    start pipeline "$PIPELINES/slices" --namespace "$NS" --max-endpoints-per-slice 4
    churn 1 400
    matches_upstream
    (($(wc -l <upstream.meaning) > 60))
    run -0 "$PIPELINES/slices" --namespace "$NS" --once --manager upstream
    assert_equal "$(records RESULT <<<"$output")" ""
}

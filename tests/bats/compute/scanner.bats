#!/usr/bin/env bats
# The JSON scanner that every stage reads with.

load ../../helpers/common

samples() {
    pod web-1 192.0.2.11
    cat <<'END'
{"a":"b\\","c\"":["\u00e9\n",{},[],[[1,-2.5e+3],{"":null}],true,false],"k:{\"n\":\"x\"}":{".":{}}}
{"a":1,"b":"c", "pair":"\ud83d\ude00\u20ac\u0041\/\t", "n":[12345678901234567890,1E2]}
["a","b",{"c":"d"},0]
["\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\"\\\\"]
{"kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk":{}}
END
}

@test "the fast path and the careful one agree on damaged JSON" {
    grep -qw avx2 /proc/cpuinfo || skip "there is a fast path only with AVX2"
    run -0 "$ROOT/build/sanitized/obj/tools/compare-scanners" 30000 < <(samples)
    assert_output --regexp '^[0-9]{5,} accepted, [0-9]{5,} refused$'
}

@test "nesting deeper than the fast path goes is still read" {
    deep="{\"type\":\"MINE\",\"x\":$(printf '[%.0s' {1..150})$(printf ']%.0s' {1..150})}"
    run -0 ep-health <<<"$deep"
    assert_line "$deep"
}

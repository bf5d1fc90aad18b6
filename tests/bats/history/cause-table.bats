#!/usr/bin/env bats
# Every row of src/why/causes.def, against the cases and look-alikes of helpers/causes.jq.
# Those for routes and clients are in helpers/routes.jq and clients.jq, which routes.bats and clients.bats ask.

load ../../helpers/common
load ../../helpers/history

with_cases() { jq -r -L "$ROOT/tests/helpers" "include \"causes\"; $1" "${@:2}"; }

setup_file() {
    export CASES=$BATS_FILE_TMPDIR/cases DUMP=$BATS_FILE_TMPDIR/dump
    with_cases cases -nc >"$CASES"
    with_cases 'cluster_wide, (inputs | select(.stream | not).objects[])' -nc "$CASES" >"$DUMP"
}

words() { sed -nE 's/^CAUSE\([A-Z_]+, "([a-z-]+)".*/\1/p' "$ROOT/src/why/causes.def" | sort; }

@test "every cause has a case, a look-alike and an entry in the manual" {
    local word
    jq -nc -L "$ROOT/tests/helpers" 'include "routes"; include "clients"; route_cases, client_cases | select(.reason)' | cat - "$CASES" >all
    assert_equal "$(jq -r 'select(.is_look_alike | not).reason' all | sort -u)" "$(words)"
    assert_equal "$(jq -r 'select(.is_look_alike).reason' all | sort -u)" "$(words)"
    assert_equal "$(with_cases 'usual_notes[]' -n)" "$(sed -nE 's/^CAUSE\([A-Z_]+, "([a-z-]+)", NOTE,.*/\1/p' "$ROOT/src/why/causes.def")"
    for word in $(words | grep -vx problem); do
        grep -qE "^\.It Cm (.* , )?$word( |$)" "$ROOT/man/endpipe-why.1" || fail "the manual lacks $word"
    done
}

@test "a scan finds each cause at its level, and is quiet about each look-alike" {
    why --all --json -f "$DUMP" >scan
    # shellcheck disable=SC2016 # jq gets its program in single quotes
    run -0 with_cases 'select(.ask | not) | . as $case
        | mistake(first($scan[0].services[] | select(.namespace == $case.name and .service == "web")) // null)' --slurpfile scan scan "$CASES"
    assert_output ""
    (($(jq '.services | length' scan) > 140))
    refute grep MARKER scan
}

@test "so does a question about a port, or about a stream" {
    local case input
    while read -r case; do
        input=$DUMP
        if jq -e .stream <<<"$case" >/dev/null; then input=stream && { began && synced && jq -c '.objects[]' <<<"$case"; } >stream; fi
        why --json "$(jq -r '"\(.name)/\(.ask)"' <<<"$case")" "$input" >answer
        # shellcheck disable=SC2016 # jq gets its program in single quotes
        assert_equal "$(with_cases 'mistake($answer[0])' --slurpfile answer answer <<<"$case")" ""
    done < <(jq -c 'select(.ask)' "$CASES")
    assert [ -s answer ]
}

#!/usr/bin/env bats
# The man pages: that they are there, are well formed, and keep up with --help.

load ../../helpers/common
load ../../helpers/shipping

# The options that a page's text names, one a line.
options_in() {
    mandoc -T ascii -O width=1000 "$@" | sed 's/.\x08//g' | grep -oE -- '--[a-z0-9][a-z0-9-]*' | sort -u
}

@test "every page is clean under mandoc -T lint" {
    # In one stream, a line of stderr could land in the middle of a line of stdout.
    mandoc -T lint "$ROOT"/man/* >lint.out 2>lint.err || true
    # mandoc looks for a referenced page among those installed on this system.
    run grep -hv -e 'referenced manual not found' -e 'outdated mandoc.db' lint.out lint.err
    assert_output ""
}

@test "every option in a program's --help is in its page" {
    local name missing=
    for name in $(programs); do
        options_of "$name" | sort >options
        grep -qx -- --version options
        missing+=$(comm -23 options <(options_in "$ROOT/man/$name.1") | sed "s/^/ $name.1 lacks /")
    done
    assert_equal "$missing" ""
}

@test "each program has a page, as have the records and the whole, and references lead to them" {
    local page
    for page in $(programs | sed 's/$/.1/') endpipe-records.5 endpipe.7 \
        $(sed -nE 's/^\.Xr ((k8s-|ep-|endpipe)[^ ]*) ([0-9]).*/\1.\3/p' "$ROOT"/man/* | sort -u); do
        assert [ -f "$ROOT/man/$page" ]
    done
}

@test "every reason word and every type of check has an entry" {
    local word words
    words=$(sed -nE 's/^REASON\([A-Z_]+, "([a-z-]+)".*/\1/p' "$ROOT/lib/check/reasons.def")
    assert [ "$words" ]
    for word in $words; do
        grep -qE "^\.It Cm (.* , )?$word( |$)" "$ROOT/man/ep-health.1" || fail "ep-health.1 lacks $word"
    done
    words=$(sed -nE 's/^CHECK_TYPE\("([a-z-]+)".*/\1/p' "$ROOT/lib/check/types.def")
    assert [ "$words" ]
    for word in $words; do
        grep -qE "^\.It Cm (.* , )?$word( |$)" "$ROOT/man/endpipe-annotations.7" ||
            fail "endpipe-annotations.7 lacks $word"
    done
}

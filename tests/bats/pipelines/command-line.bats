#!/usr/bin/env bats
# What every program and pipeline does with its command line.
# shellcheck disable=SC2154 # run sets $stderr

load ../../helpers/common
load ../../helpers/shipping

setup() {
    common_setup
    VERSION=$(sed -n 's/.*ENDPIPE_VERSION "\(.*\)"/\1/p' "$ROOT/lib/base/version.h")
}

# configured ARGUMENT...: what a pipeline's stages would be given.
configured() {
    mkdir -p pipelines
    ln -sfT "$PLAIN/bin" bin
    cp "$ROOT/pipelines/common.bash" pipelines/
    cat >pipelines/sample <<'END'
#!/bin/bash
# A sample.
. "$(dirname "$(readlink -f "$0")")/common.bash"
usage=${USAGE:-}
configure "$@"
env | grep ^ENDPIPE_ | grep -vx ENDPIPE_PIPELINE=sample | sort
for operand in "${operands[@]}"; do echo "operand $operand"; done
END
    bash pipelines/sample "$@"
}

on_terminal() { script -qec "$*" /dev/null </dev/null; }

@test "each program's --help has its usage, an example and its exit codes" {
    local name
    for name in $(programs); do
        run -0 --separate-stderr "$name" --help
        assert_line --index 0 --regexp "^Usage: $name "
        assert_output --regexp $'Examples?:\n  [^\n]*'"$name"
        assert_output --regexp $'Exit status:\n  0 .*\n  100 '
        assert_equal "$stderr" ""
        assert_equal "$("$name" -h)" "$output"
    done
}

@test "each program prints its version, whatever else is wrong" {
    local name
    for name in $(programs); do
        ENDPIPE_ONCE=perhaps run -0 "$name" --no-such-option --version
        assert_output "$name (endpipe) $VERSION"
    done
}

@test "each program refuses an unknown option with one line and status 100" {
    local name
    for name in $(programs); do
        run -100 --separate-stderr "$name" --no-such-option=1 </dev/null
        assert_equal "$stderr" "$name: unknown option --no-such-option; see $name --help"
    done
}

@test "a missing or wrong value is status 100, and names its option or variable" {
    run -100 k8s-watch --namespace
    assert_output --partial "--namespace needs a value"
    run -100 k8s-apply --concurrency=many </dev/null
    assert_output --partial '--concurrency: "many" is not a whole number'
    ENDPIPE_MAX_ENDPOINTS_PER_SLICE=0 run -100 ep-compute slices </dev/null
    assert_output --partial 'ENDPIPE_MAX_ENDPOINTS_PER_SLICE: "0"'
}

@test "each stage exits 0 after a whole stream, 111 after a cut one, and as END says" {
    local stage
    export ENDPIPE_DRY_RUN=1
    for stage in ep-compute ep-health k8s-apply; do
        run -0 "$stage" < <(began && synced && ended)
        run -111 "$stage" < <(began && synced)
        run -100 "$stage" < <(began && echo '{"type":"END","status":100}')
    done
}

@test "a stage that would read from a terminal gives a hint instead" {
    local stage
    for stage in ep-compute ep-health k8s-apply; do
        run -100 on_terminal "$stage"
        assert_output --regexp "^$stage: .*terminal; try: .*$stage"
    done
}

@test "each pipeline has --help with an example and its options, and --version" {
    local name
    for name in $(pipelines); do
        run -0 --separate-stderr "$PLAIN/pipelines/$name" --help
        assert_line --index 0 --partial "Usage: $name [OPTION]..."
        assert_output --regexp "Examples?:.*endpipe-$name"
        assert_line --regexp '^  -h, --help '
        refute_output --partial shellcheck
        assert_equal "$stderr" ""
        assert_equal "$(grep -oE '^  (-.,|   ) --[a-z0-9-]+' <<<"$output" | sort | uniq -d)" ""
        run -0 "$PLAIN/pipelines/$name" --version
        assert_output "$name (endpipe) $VERSION"
    done
}

@test "each pipeline refuses an unknown option before it starts a stage" {
    local name
    for name in $(pipelines); do
        run -100 "$PLAIN/pipelines/$name" --no-such-option=1
        assert_output "$name: unknown option --no-such-option; see $name --help"
    done
}

@test "a pipeline takes --opt=value, --opt value, -n value, -nvalue and -n=value" {
    local spelling
    for spelling in --namespace=shop '--namespace shop' '-n shop' -nshop -n=shop; do
        # shellcheck disable=SC2086 # one or two words
        run -0 configured $spelling --dry-run
        assert_output $'ENDPIPE_DRY_RUN=true\nENDPIPE_NAMESPACE=shop'
    done
}

@test "a pipeline's switch takes no word, and may be given a value" {
    run -0 configured --once --dry-run=false
    assert_output $'ENDPIPE_DRY_RUN=false\nENDPIPE_ONCE=true'
    run -100 configured --once true
    assert_output "sample: unexpected argument true; see sample --help"
}

@test "a pipeline's option beats the environment, and its value stays text" {
    # shellcheck disable=SC2016
    local text='a=b, c in (d) $(touch ran) * '\''; touch ran'
    ENDPIPE_NAMESPACE=old ENDPIPE_MANAGER=kept run -0 configured -n "$text"
    assert_output "ENDPIPE_MANAGER=kept"$'\n'"ENDPIPE_NAMESPACE=$text"
    run -0 configured "-n$text"
    assert_output "ENDPIPE_NAMESPACE=$text"
    assert [ ! -e ran ]
}

@test "a pipeline refuses a missing or empty value, and an abbreviation" {
    run -100 configured --namespace
    assert_output "sample: --namespace needs a value"
    run -100 configured -n ""
    assert_output "sample: -n needs a value"
    run -100 configured --namespace=
    assert_output "sample: --namespace needs a value"
    run -100 configured --name shop
    assert_output --partial "unknown option --name"
    run -100 configured -Z
    assert_output --partial "unknown option -Z"
}

@test "a pipeline that takes operands gets them, before or after its options" {
    USAGE=FILE... run -0 configured one --once - -- --dry-run
    assert_output $'ENDPIPE_ONCE=true\noperand one\noperand -\noperand --dry-run'
}

@test "a pipeline has the options of its own jobs only" {
    run -0 options_of "$PLAIN/pipelines/slices"
    assert_output --partial --remove-without-selector
    refute_output --partial --pod-ip
    run -100 "$PLAIN/pipelines/targets" --remove-without-selector
    assert_output --partial "unknown option --remove-without-selector"
    for option in --allow=any --raw --check=http --memory-namespace=own --max-watches=1; do
        run -100 "$PLAIN/pipelines/slices" $option
        assert_output "slices: unknown option ${option%=*}; see slices --help"
    done
    run -100 "$PLAIN/pipelines/disconnect" --max-watches=1
    assert_output --partial "unknown option --max-watches"
    for name in targets disconnect; do
        run -0 options_of "$PLAIN/pipelines/$name"
        assert_output --partial --memory-namespace
    done
}

@test "a shadow's --once goes to k8s-apply, and not to k8s-watch" {
    run -0 configured --once --dry-run --manager upstream
    assert_line ENDPIPE_ONCE=false
    assert_line ENDPIPE_SHADOW_ONCE=true
    run -0 configured --once=YES --shadow
    assert_line ENDPIPE_SHADOW_ONCE=true
    run -0 configured --once --manager upstream
    assert_output $'ENDPIPE_MANAGER=upstream\nENDPIPE_ONCE=true'
}

@test "a value that any stage refuses is the pipeline's status 100" {
    local option
    for option in --page-size=0 --kubeconfig=absent --concurrency=0; do
        run -100 "$PIPELINES/slices" --dry-run "$option"
    done
}

@test "a pipeline in a checkout that is not built says so" {
    mkdir checkout
    cp -R "$ROOT/pipelines" checkout/
    mkdir tools
    ln -s "$(command -v dirname)" "$(command -v readlink)" tools/
    run -100 env PATH="$PWD/tools" checkout/pipelines/slices
    assert_output "slices: k8s-watch is not built: run make"
}

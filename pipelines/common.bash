# shellcheck shell=bash
# What every pipeline shares: it finds the programs, and hands its options to all of its stages as
# ENDPIPE_* variables. A pipeline may set "stages" to the programs whose options it takes, and
# "usage" to the arguments that it accepts, which "configure" then leaves in "operands".

shopt -s lastpipe # so that "a | exec b" leaves no idle shell behind
PATH=${BASH_SOURCE[0]%/*}/../bin:$PATH
pipeline=${0##*/}
export ENDPIPE_PIPELINE=$pipeline # tells the stages that an empty input means a dead stage
stages=(k8s-watch ep-compute ep-health k8s-apply)
usage=
operands=()

refuse() {
    echo "$pipeline: $*" >&2
    exit 100
}

# switched_on DRY_RUN: whether that option is on, in any spelling that the stages take.
switched_on() {
    local variable=ENDPIPE_$1
    local value=${!variable:-}
    [[ ${value,,} =~ ^(1|true|yes|on)$ ]]
}

# The stages' options, each once, as --help prints them. Where the pipeline names its jobs, the
# options of other jobs, whose help starts "JOB: ", are left out.
stage_options() {
    local stage line name jobs
    local -A listed=([help]=1 [version]=1)
    jobs=$(sed -nE 's/^([^#]*\|)? *ep-compute(( [a-z][a-z-]*)+).*/\2/p' "$0")
    for stage in "${stages[@]}"; do
        while IFS= read -r line; do
            [[ $line =~ ^\ \ (-.,|\ \ \ )\ --([a-z0-9-]+) && ! ${listed[${BASH_REMATCH[2]}]:-} ]] || continue
            name=${BASH_REMATCH[2]}
            if [[ $stage == ep-compute && $jobs && $line =~ \ \ ([a-z][a-z-]*):\  ]]; then
                [[ $jobs =~ \ ${BASH_REMATCH[1]}([[:space:]]|$) ]] || continue
            fi
            listed[$name]=1
            printf '%s\n' "$line"
        done < <("$stage" --help)
    done
}

print_help() {
    printf 'Usage: %s [OPTION]...%s\n\n' "$pipeline" "${usage:+ $usage}"
    sed -n '2,/^[^#]/{/shellcheck/d;s/^# \?//p}' "$0"
    printf '\nOptions:\n%s\n' "$(stage_options)"
    printf '%-36s%s\n' '  -h, --help' 'print this help' '      --version' 'print the version'
    echo
    echo 'An option --some-option can also be set as ENDPIPE_SOME_OPTION.'
}

print_version() {
    local line
    line=$("${stages[0]}" --version)
    echo "$pipeline ${line#* }"
}

# Exports the option that "$@" starts with, and sets "taken" to the number of arguments used.
take_option() {
    local spelt=${1%%=*} value name row
    [[ $1 == *=* ]] && value=${1#*=}
    if [[ $1 == -[!-]?* && $1 != -?=* ]]; then
        spelt=${1:0:2} value=${1:2}
    fi
    for row in "${options[@]}"; do
        [[ $row =~ ^\ \ (-.|\ \ ).\ --([a-z0-9-]+)(\ [^\ ])? ]] || continue
        [[ $spelt == "${BASH_REMATCH[1]}" || $spelt == "--${BASH_REMATCH[2]}" ]] || continue
        name=${BASH_REMATCH[2]^^} taken=1
        if [[ ! -v value && ${BASH_REMATCH[3]} ]]; then
            value=${2:-} taken=2
        fi
        # The stages read an empty variable as unset, so -n "$TYPO" would mean every namespace.
        [[ ${value-true} ]] || refuse "$spelt needs a value"
        export "ENDPIPE_${name//-/_}=${value-true}"
        return
    done
    refuse "unknown option $spelt; see $pipeline --help"
}

# A shadow must go on watching until its differences settle, so there k8s-apply ends the run.
hand_once_to_shadow() {
    switched_on ONCE || return 0
    if switched_on SHADOW || { switched_on DRY_RUN && [[ ${ENDPIPE_MANAGER:-} == upstream ]]; }; then
        export ENDPIPE_ONCE=false ENDPIPE_SHADOW_ONCE=true
    fi
}

configure() {
    local options stage taken
    for stage in "${stages[@]}"; do
        command -v "$stage" >/dev/null || refuse "$stage is not built: run make"
    done
    (($# == 0)) || mapfile -t options < <(stage_options)
    while (($#)); do
        taken=1
        case $1 in
        -h | --help) print_help && exit ;;
        --version) print_version && exit ;;
        --) operands+=("${@:2}") && break ;;
        -?*) take_option "$@" ;;
        *) operands+=("$1") ;;
        esac
        shift "$taken"
    done
    [[ $usage || ${#operands[@]} == 0 ]] ||
        refuse "unexpected argument ${operands[0]}; see $pipeline --help"
    if [[ ${stages[-1]} == k8s-apply ]]; then hand_once_to_shadow; fi
}

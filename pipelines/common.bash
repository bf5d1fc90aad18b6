# shellcheck shell=bash
# What every pipeline shares: it finds the programs, and has ep-options hand its options to all of
# its stages as ENDPIPE_* variables. Before it calls "configure", a pipeline may set:
#
#   stages   the programs whose options it takes
#   scopes   the jobs that it runs, so that only their options are offered
#   usage    the arguments that it accepts, which "configure" then leaves in "operands"

shopt -s lastpipe # so that "a | exec b" leaves no idle shell behind
PATH=${BASH_SOURCE[0]%/*}/../bin:$PATH
pipeline=${0##*/}
export ENDPIPE_PIPELINE=$pipeline # tells the stages that an empty input means a dead stage
# shellcheck disable=SC2034 # the pipelines read "operands"
stages=(k8s-watch ep-compute ep-health k8s-apply) scopes=() usage='' operands=()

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

# options_of PROGRAM [NAME]...: those lines of its --list-options, or all.
options_of() {
    local names=${*:2}
    "$1" --list-options | grep -E "^(${names// /|})${names:+$'\t'}"
}

# own_option NAME VALUE_NAME HELP: such a line for an option of the pipeline itself.
own_option() { printf '%s\t-\t%s\t-\tCommon options\t%s\n' "$@"; }

# A pipeline may replace this.
stage_options() {
    local stage
    for stage in "${stages[@]}"; do "$stage" --list-options; done
}

configure() {
    local program about commands
    for program in "${stages[@]}" ep-options; do
        command -v "$program" >/dev/null || refuse "$program is not built: run make"
    done
    about=$(sed -n '2,/^[^#]/{/shellcheck/d;s/^# \?//p}' "$0")
    { commands=$(stage_options | ep-options "$pipeline" "$usage" "$about" "${scopes[*]}" "$@" 3>&1 >&4); } 4>&1 || exit
    eval "${commands:-exit}" # there are none after --help or --version
    [[ ${stages[-1]} == k8s-apply ]] || return 0

    # A shadow must go on watching until its differences settle, so there k8s-apply ends the run.
    if switched_on ONCE && { switched_on SHADOW || { switched_on DRY_RUN && [[ ${ENDPIPE_MANAGER:-} == upstream ]]; }; }; then
        export ENDPIPE_ONCE=false ENDPIPE_SHADOW_ONCE=true
    fi
    # A recording keeps why pods are not ready, and never free text, which could hold a secret.
    if [[ ${ENDPIPE_RECORD:-} && ${ENDPIPE_DETAIL:-} != plain ]]; then export ENDPIPE_DETAIL=reasons; fi
}

# Has ep-compute keep back the objects that only a recording or a comparison would look at.
omit_unused() {
    [[ ${ENDPIPE_RECORD:-} ]] || switched_on SHADOW || switched_on SHADOW_ONCE || switched_on DRY_RUN ||
        export ENDPIPE_OMIT_UNUSED=true
}

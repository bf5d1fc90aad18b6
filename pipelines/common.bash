# shellcheck shell=bash
# What every pipeline shares: it finds the programs, and hands its options to all of its stages as
# ENDPIPE_* variables. Before it calls "configure", a pipeline may set:
#
#   stages   the programs whose options it takes
#   scopes   the jobs that it runs, so that only their options are offered
#   usage    the arguments that it accepts, which "configure" then leaves in "operands"

shopt -s lastpipe # so that "a | exec b" leaves no idle shell behind
PATH=${BASH_SOURCE[0]%/*}/../bin:$PATH
pipeline=${0##*/}
export ENDPIPE_PIPELINE=$pipeline # tells the stages that an empty input means a dead stage
stages=(k8s-watch ep-compute ep-health k8s-apply)
scopes=()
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

# options_of PROGRAM [NAME]...: those lines of its --list-options, or all. Tabs separate the name,
# the letter, the value's name, the scope, the group and the help; a dash stands for none.
options_of() {
    local row
    while IFS= read -r row; do
        if [[ $# == 1 || " ${*:2} " == *" ${row%%$'\t'*} "* ]]; then printf '%s\n' "$row"; fi
    done < <("$1" --list-options)
}

# own_option NAME VALUE_NAME HELP: such a line for an option of the pipeline itself.
own_option() { printf '%s\t-\t%s\t-\tCommon options\t%s\n' "$@"; }

# A pipeline may replace this.
stage_options() {
    local stage
    for stage in "${stages[@]}"; do "$stage" --list-options; done
}

# Sorts the options into those that apply, each once, and those that have no effect here. Another
# job's options are neither, and so are refused.
read_options() {
    local row name scope
    local -A applies=()
    while IFS= read -r row; do
        IFS=$'\t' read -r name _ _ scope _ <<<"$row"
        if [[ ${applies[$name]:-} ]]; then
            continue
        elif [[ $scope == - || ${#scopes[@]} == 0 || " ${scopes[*]} " == *" $scope "* ]]; then
            applies[$name]=1
            options+=("$row")
        elif [[ $scope == standalone || $scope == probes ]]; then
            idle_options+=("$row")
        fi
    done < <(stage_options)
}

print_help() {
    local row name letter value group help groups=('Common options')
    local -A text=(['Common options']='')
    printf 'Usage: %s [OPTION]...%s\n\n' "$pipeline" "${usage:+ $usage}"
    sed -n '2,/^[^#]/{/shellcheck/d;s/^# \?//p}' "$0"
    for row in "${options[@]}" $'help\th\t-\t-\tAbout\tprint this help' $'version\t-\t-\t-\tAbout\tprint the version'; do
        IFS=$'\t' read -r name letter value _ group help <<<"$row"
        [[ -v text[$group] ]] || groups+=("$group")
        [[ $letter == - ]] && letter='' || letter=-$letter,
        printf -v row '  %3s --%-26s  %s\n' "$letter" "$name ${value#-}" "$help"
        text[$group]+=$row
    done
    for group in "${groups[@]}"; do
        [[ ! ${text[$group]} ]] || printf '\n%s:\n%s' "$group" "${text[$group]}"
    done
    printf '\nAn option --some-option can also be set as ENDPIPE_SOME_OPTION.\n'
}

print_version() {
    local line
    line=$("${stages[0]}" --version)
    echo "$pipeline ${line#* }"
}

# Exports the option that "$@" starts with, and sets "taken" to the number of arguments used.
take_option() {
    local spelt=${1%%=*} rows=("${options[@]}" "${idle_options[@]}") value name letter value_name i
    [[ $1 == *=* ]] && value=${1#*=}
    if [[ $1 == -[!-]?* && $1 != -?=* ]]; then
        spelt=${1:0:2} value=${1:2}
    fi
    for i in "${!rows[@]}"; do
        name=${rows[i]%%$'\t'*} letter=${rows[i]:${#name}+1:1} value_name=${rows[i]:${#name}+3:1}
        [[ $spelt == "--$name" || ($letter != - && $spelt == "-$letter") ]] || continue
        ((i < ${#options[@]})) || echo "$pipeline: $spelt does not apply to this pipeline" >&2
        name=${name^^} taken=1
        if [[ ! -v value && $value_name != - ]]; then
            value=${2:-} taken=2
        fi
        # The stages read an empty variable as unset, so -n "$TYPO" would mean every namespace.
        [[ ${value-true} ]] || refuse "$spelt needs a value"
        export "ENDPIPE_${name//-/_}=${value-true}"
        return
    done
    refuse "unknown option $spelt; see $pipeline --help"
}

# What Kubernetes sets in every pod for a Service whose name begins with endpipe.
is_service_link() {
    [[ $1 =~ _SERVICE_(HOST|PORT(_.+)?)$|_PORT_[0-9]+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?$ ||
        ($1 == *_PORT && ${!1} =~ ^(tcp|udp|sctp)://) ]]
}

# is_near TYPED MEANT: whether they differ by one letter or one swap, case and underscores aside.
is_near() {
    local typed=${1//_/} meant=${2//_/} i head
    typed=${typed^^}
    for ((i = 0; i <= ${#typed}; i++)); do
        head=${typed:0:i}
        case $meant in
        "$head"?"${typed:i}" | "$head"?"${typed:i+1}" | "$head${typed:i+1}") return 0 ;;
        "$head${typed:i+1:1}${typed:i:1}${typed:i+2}") return 0 ;;
        esac
    done
    return 1
}

# A misspelt ENDPIPE_DRY_RUN would mean real writes. Another job's variables pass in silence, since
# pipelines may share an environment.
check_variables() {
    local variable name names='' meant
    for variable in "${!ENDPIPE_@}"; do
        if [[ $variable == ENDPIPE_PIPELINE || ! ${!variable} ]] || is_service_link "$variable"; then continue; fi
        if [[ ! $names ]]; then
            while IFS=$'\t' read -r name _; do names+=" ${name//-/_} "; done < <(stage_options)
            names=${names^^}
        fi
        if [[ $names == *" ${variable#ENDPIPE_} "* ]] || is_for_other_program "$variable"; then continue; fi
        for meant in $names; do
            ! is_near "${variable#ENDPIPE_}" "$meant" || refuse "$variable is no option; did you mean ENDPIPE_$meant?"
        done
        echo "$pipeline: $variable is no option, and has no effect" >&2
    done
}

is_for_other_program() {
    local name=${1#ENDPIPE_} program
    [[ $name == "${name^^}" ]] || return 1
    name=${name//_/-}
    for program in k8s-watch ep-compute ep-health ep-probe k8s-apply ep-history; do
        [[ ! $(options_of "$program" "${name,,}" 2>/dev/null) ]] || return 0
    done
    return 1
}

# A shadow must go on watching until its differences settle, so there k8s-apply ends the run.
hand_once_to_shadow() {
    switched_on ONCE || return 0
    if switched_on SHADOW || { switched_on DRY_RUN && [[ ${ENDPIPE_MANAGER:-} == upstream ]]; }; then
        export ENDPIPE_ONCE=false ENDPIPE_SHADOW_ONCE=true
    fi
}

configure() {
    local options=() idle_options=() stage taken
    for stage in "${stages[@]}"; do
        command -v "$stage" >/dev/null || refuse "$stage is not built: run make"
    done
    check_variables
    (($# == 0)) || read_options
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
    if [[ ${stages[-1]} == k8s-apply ]]; then
        hand_once_to_shadow
        # A recording keeps why pods are not ready, and never free text, which could hold a secret.
        if [[ ${ENDPIPE_RECORD:-} && ${ENDPIPE_DETAIL:-} != plain ]]; then export ENDPIPE_DETAIL=reasons; fi
    fi
}

# Has ep-compute keep back the objects that only a recording or a comparison would look at.
omit_unused() {
    [[ ${ENDPIPE_RECORD:-} ]] || switched_on SHADOW || switched_on SHADOW_ONCE || switched_on DRY_RUN ||
        export ENDPIPE_OMIT_UNUSED=true
}

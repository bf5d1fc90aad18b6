# shellcheck shell=bash
# Bash completion for endpipe's programs and pipelines. It reads each command's --help, and never
# contacts a cluster.

# _endpipe_offer WORD CANDIDATE...
_endpipe_offer() {
    local candidate
    for candidate in "${@:2}"; do
        if [[ $candidate == "$1"* ]]; then COMPREPLY+=("$candidate"); fi
    done
}

# _endpipe_paths WORD (-f | -d)
_endpipe_paths() {
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$2" -- "$1")
}

# _endpipe_value OPTION VALUE_NAME WORD
_endpipe_value() {
    local contexts
    case "$1 $2" in
    '--context '*)
        mapfile -t contexts < <(kubectl config get-contexts -o name 2>/dev/null)
        _endpipe_offer "$3" "${contexts[@]}"
        ;;
    '--manager '*) _endpipe_offer "$3" endpipe upstream ;;
    '--allow '*) _endpipe_offer "$3" any ;;
    *' DIR') _endpipe_paths "$3" -d ;;
    *' FILE' | *' PATH') _endpipe_paths "$3" -f ;;
    esac
}

# _endpipe_operand HELP WORD
_endpipe_operand() {
    local jobs
    case ${1%%$'\n'*} in
    *RESOURCE*)
        _endpipe_offer "$2" services pods nodes endpointslices endpoints namespaces ingresses \
            deployments daemonsets statefulsets replicasets replicationcontrollers
        ;;
    *JOB*)
        mapfile -t jobs < <(sed -n '/^Jobs/,/^$/s/^  \([a-z][^ ]*\).*/\1/p' <<<"$1")
        _endpipe_offer "$2" "${jobs[@]}"
        ;;
    *RECORDING* | *FILE*) _endpipe_paths "$2" -f ;;
    esac
}

_endpipe() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help line options=()
    COMPREPLY=()
    # Bash splits --option=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    help=$("${1/#\~\//$HOME/}" --help 2>/dev/null </dev/null) || return 0
    while IFS= read -r line; do
        [[ $line =~ ^\ \ (-.|\ \ ).\ (--[a-z0-9-]+)(\ ([^\ ]+))? ]] || continue
        options+=("${BASH_REMATCH[2]}")
        if [[ ${BASH_REMATCH[4]} && ($before == "${BASH_REMATCH[1]}" || $before == "${BASH_REMATCH[2]}") ]]; then
            _endpipe_value "${BASH_REMATCH[2]}" "${BASH_REMATCH[4]}" "$word"
            return 0
        fi
    done <<<"$help"
    if [[ $word == -* ]]; then
        _endpipe_offer "$word" "${options[@]}"
    else
        _endpipe_operand "$help" "$word"
    fi
    return 0
}

# The bash-completion package loads this file through a link named for the command. Sourced by
# hand, it serves the programs and whichever pipelines are on PATH.
if [[ ${BASH_SOURCE[0]} == *.bash ]]; then
    # shellcheck disable=SC2046 # one word for each command
    complete -F _endpipe k8s-watch ep-compute ep-health ep-probe ep-options ep-disconnect k8s-apply ep-history kubectl-why $(compgen -c endpipe-)
else
    complete -F _endpipe "${BASH_SOURCE[0]##*/}"
fi

# shellcheck shell=bash
# The last stage of the apiservers pipeline: prints each list, keeps the file and runs the command.

: "${pipeline:?common.bash comes first}"

list=''    # the present list, as JSON
content='' # and as the file should have it
file=''    # --file, with links resolved
marker=''  # exists from before a rename until the command succeeds, so a restart loses no change
owed=''    # set while the command has yet to succeed
behind=''  # set if the file or the command failed
running='' # the command's process id

list_options() {
    own_option file PATH 'keep the list in this file, by atomic rename'
    own_option line TEXT 'in the file, a line for each address, which stands for {}'
    own_option on-change COMMAND 'a shell command to run when the list has changed'
    own_option dry-run - 'print the list, but write and run nothing'
}

check_list_options() {
    [[ ! ${ENDPIPE_LINE:-} || ${ENDPIPE_FILE:-} ]] || refuse "--line needs --file"
    [[ ${ENDPIPE_LINE:-"{}"} == *'{}'* ]] || refuse "--line: the text has no {} for the address"
    if switched_on DRY_RUN; then unset ENDPIPE_FILE ENDPIPE_ON_CHANGE; fi
    [[ ${ENDPIPE_FILE:-} ]] || return 0
    file=$(readlink -m -- "$ENDPIPE_FILE")
    [[ ! -e $file || -f $file ]] || refuse "--file: $ENDPIPE_FILE is not a regular file"
    [[ -d ${file%/*}/ && -w ${file%/*}/ ]] || refuse "--file: cannot write in ${file%/*}/"
    marker=${file%/*}/.${file##*/}.pending
    if [[ ${ENDPIPE_ON_CHANGE:-} && -e $marker ]]; then owed=1; fi
}

take_list() {
    list=$(jq -c .addresses <<<"$1") || exit 111
    content=$(jq -r 'if (env.ENDPIPE_LINE // "") == "" then tojson
        else .[] as $address | env.ENDPIPE_LINE | split("{}") | join($address) end' <<<"$list") || exit 111
    [[ $file ]] || owed=${ENDPIPE_ON_CHANGE:+1}
    catch_up
    echo "$list" || exit 111
}

replace_file() {
    local draft=${file%/*}/.${file##*/}.$$
    if printf '%s\n' "$content" >"$draft" &&
        { [[ ! -e $file ]] || chmod --reference="$file" -- "$draft"; } && sync -- "$draft" &&
        { [[ ! ${ENDPIPE_ON_CHANGE:-} ]] || : >"$marker"; } && mv -fT -- "$draft" "$file"; then
        owed=${ENDPIPE_ON_CHANGE:+1}
    else
        rm -f -- "$draft"
        echo "$pipeline: cannot replace $file" >&2
        return 1
    fi
}

run_command() {
    local status=0
    APISERVERS=$list timeout -k 5 60 sh -c "$ENDPIPE_ON_CHANGE" </dev/null >&2 &
    running=$!
    wait "$running" || status=$?
    running=
    if ((status != 0)); then
        echo "$pipeline: --on-change: the command failed with status $status" >&2
        return 1
    fi
    owed=
    [[ ! $marker ]] || rm -f -- "$marker"
}

# Does whatever is still to do for the present list, and sets "behind" if that fails.
catch_up() {
    behind=1
    if [[ $file && ! (-f $file && $(<"$file") == "$content") ]]; then replace_file || return; fi
    if [[ $owed ]]; then run_command || return; fi
    behind=
}

take_record() {
    case $1 in
    '{"type":"APISERVERS"'*) take_list "$1" ;;
    '{"type":"HEARTBEAT"'*) # a retry must not hold up a newer list that is already waiting
        if [[ $list ]] && ! read -r -t 0; then catch_up; fi
        ;;
    '{"type":"EVENT"'*) echo "$pipeline: $(jq -r .message <<<"$1")" >&2 ;;
    '{"type":"END"'*)
        if [[ $behind && $1 != *'"signal":'* ]]; then exit 111; fi
        exit "$(jq .status <<<"$1")"
        ;;
    esac
}

keep_list() {
    local part record=
    if [[ ${1:-} == --list-options ]]; then list_options && return; fi
    trap '[[ ! $running ]] || kill "$running"; exit 0' TERM INT HUP
    while true; do
        if IFS= LC_ALL=C read -r -t 0.5 part; then
            take_record "$record$part"
            record=
        elif (($? > 128)); then
            record+=$part
            # The writing end of a pipe counts as readable only once its reader is gone.
            if [[ -p /dev/stdout ]] && read -r -t 0 -u 1; then exit 111; fi
        else
            echo "$pipeline: the input stopped without an END record: an earlier stage died" >&2
            exit 111
        fi
    done
}

# shellcheck shell=bash
# For tests that drive ep-probe itself, with profiles. Load it after health.

# profile NAME [LINE]...: one that the namespace "shop" may send to 192.0.2.0/28.
profile() {
    mkdir -p profiles
    printf '%s\n' 'namespaces: [shop]' 'addresses: [192.0.2.0/28]' "${@:2}" >profiles/.new
    mv profiles/.new "profiles/$1.yaml"
}

# consenting NAME [LINE]...: a profile whose headers and steps may go to the tests' servers unverified.
consenting() {
    profile "$@" 'send-unverified: true' 'checks: [http, grpc, send-expect]' 'ports: [6379, 6380, 8081, 8082, 9000]'
}

# request CHECK ADDRESS:PORT [SETTING=VALUE]...: a PROBE. The words "tenant", "name", "intervalMs"
# and "timeoutMs" set members of the request instead. Values are the insides of JSON strings.
request() {
    local pair settings=''
    local -A members=([tenant]='"shop"' [intervalMs]=60000 [timeoutMs]=20000)
    for pair in "${@:3}"; do
        case ${pair%%=*} in
        tenant | name) members[${pair%%=*}]=\"${pair#*=}\" ;;
        *Ms) members[${pair%%=*}]=${pair#*=} ;;
        *) settings+=${settings:+,}\"${pair%%=*}\":\"${pair#*=}\" ;;
        esac
    done
    printf '{"type":"PROBE","id":%d,"check":"%s","address":"%s","port":%d,"settings":{%s}' \
        $((REQUESTS += 1)) "$1" "${2%:*}" "${2##*:}" "$settings"
    for pair in "${!members[@]}"; do printf ',"%s":%s' "$pair" "${members[$pair]}"; done
    echo '}'
}

# The first result for each id among the messages on stdin, in order, as "REASON[: NOTE]".
outcomes() {
    awk "$AWK_MEMBER"' /"RESULT"/ && !seen[member("id")]++ {
        print member("id"), (member("reason") ? member("reason") : "ok") (member("note") ? ": " member("note") : "") }' |
        sort -n | cut -d ' ' -f 2-
}

# ask: gives ep-probe the requests on stdin, and prints the outcomes. On a busy machine ep-probe may
# find that it was held up, and blame no target; it is then asked again.
ask() {
    local requests said
    need_isolation
    mkdir -p profiles
    requests=$(cat)
    for _ in 1 2 3 4 5; do
        said=$(must ep-probe --profiles profiles <<<"$requests" | outcomes)
        [[ $said == *'was held up'* ]] || break
    done
    echo "$said"
}

# new_certificate NAME [ISSUER [SUBJECT ALT NAMES]]: NAME.crt and NAME.key, in the current directory.
new_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj "/CN=$1" \
        -keyout "$1.key" -out "$1.crt" ${2:+-CA "$2.crt" -CAkey "$2.key" -addext basicConstraints=CA:FALSE} \
        ${3:+-addext "subjectAltName=$3"} 2>/dev/null
}

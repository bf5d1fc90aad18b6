# shellcheck shell=bash
# For the tests of installed copies: a directory that any user can read, an unprivileged user, the
# main job, and the examples in docs/.

# A user's environment has nothing of the checkout, nor of the make that runs the tests.
export SYSTEM_PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS CPPFLAGS LDFLAGS PREFIX DESTDIR

# Makes $PUBLIC, with a kubeconfig for the cluster in it. Bats' own directories are private.
public_up() {
    PUBLIC=$(mktemp -d)
    export PUBLIC
    cp "$CLUSTER_DIR/ca.crt" "$PUBLIC"
    sed "s,$CLUSTER_DIR,$PUBLIC," "$KUBECONFIG" >"$PUBLIC/kubeconfig"
    chmod -R a+rX "$PUBLIC"
}

public_down() { rm -rf "${PUBLIC:?}"; }

# install_built PREFIX: installs the ordinary build as it is.
install_built() {
    make -s -C "$ROOT" -o all install PREFIX="$1"
}

# installed_up DIRECTORY [API SERVER FLAG]...: a cluster, and a copy installed in $PUBLIC/DIRECTORY.
installed_up() {
    cluster_up "${@:2}"
    public_up
    install_built "$PUBLIC/$1"
}

installed_down() {
    cluster_down
    public_down
}

# False when the tests are run by an ordinary user, who is root only inside a user namespace.
can_change_user() {
    setpriv --reuid 65532 --regid 65532 --clear-groups true 2>/dev/null
}

# Sets UNPRIVILEGED to a command that runs another as user 65532, with no capabilities.
choose_unprivileged() {
    # shellcheck disable=SC2034 # for the callers
    if can_change_user; then
        UNPRIVILEGED=(setpriv --reuid 65532 --regid 65532 --clear-groups --no-new-privs)
    else
        UNPRIVILEGED=(unshare --map-user 65532 --map-group 65532)
    fi
}

# Starts a server at 192.0.2.10 and none at 192.0.2.11, and names both in the Service "db".
checked_service() {
    start backend socat TCP-LISTEN:8080,bind=192.0.2.10,fork,reuseaddr /dev/null
    service db 'del(.spec.selector) | .metadata.annotations = {
        "endpoint-controller/enable": "true",
        "endpoint-controller/targets": "192.0.2.10, 192.0.2.11",
        "endpoint-controller/interval": "500ms"}' | put
}

# example PAGE HEADING [N]: the Nth block of code under that heading of docs/PAGE.md.
example() {
    awk -v heading="$2" -v wanted="${3:-1}" '
        /^```/ { fenced = !fenced; blocks += fenced; next }
        !fenced && /^#+ / { sub(/^#+ /, ""); here = $0 == heading; blocks = 0 }
        here && fenced && blocks == wanted { print; found = 1 }
        END { exit !found }' "$ROOT/docs/$1.md" || fail "docs/$1.md has no such example under \"$2\""
}

# follow PAGE HEADING [N]: runs that example.
follow() {
    local commands
    commands=$(example "$@") && bash -euo pipefail -c "$commands"
}

# typed_in HEADING [N]: the commands of that example of the README. In a transcript, that is the line with "$".
typed_in() { example ../README "$@" | sed '/^\$ /{s///;q}'; }

# prints_as_shown HEADING N COMMAND...: COMMAND prints the rest of that transcript of the README, but for ages.
prints_as_shown() {
    local no_times='s/  +(>?[0-9]+[smh]|-|FOR)  +/  AGE  /'
    diff <(example ../README "$1" "$2" | sed -E "1d; $no_times") <("${@:3}" 2>&1 | sed -E "$no_times")
}

programs() { ls "$PLAIN/bin"; }
pipelines() { find "$ROOT/pipelines" -type f -perm -u+x -printf '%f\n' | sort; }

# options_of COMMAND: the long options in its --help, one a line.
options_of() {
    "$1" --help | sed -nE 's/^  (-.,|   ) (--[a-z0-9-]+).*/\2/p'
}

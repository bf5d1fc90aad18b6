# shellcheck shell=bash
# A cluster, a clone of the tree, and its tarball unpacked, all away from the checkout.

setup_file() {
    cluster_up
    public_up
    VERSION=$(k8s-watch --version | cut -d ' ' -f 3)
    export VERSION CLONE=$PUBLIC/clone UNPACKED=$PUBLIC/endpipe-$VERSION
    # A repository of the tree as it stands, committed or not.
    local git=(git --git-dir "$PUBLIC/origin.git" --work-tree "$ROOT" -c user.name=test -c user.email=test@localhost)
    git init -q --bare "$PUBLIC/origin.git"
    "${git[@]}" -C "$ROOT" add -A
    "${git[@]}" commit -qm snapshot
    git clone -q "file://$PUBLIC/origin.git" "$CLONE"
    echo secret >"$CLONE/stray"
    make -s -C "$CLONE" dist
    tar -C "$PUBLIC" -xzf "$CLONE/build/endpipe-$VERSION.tar.gz"
}

teardown_file() {
    cluster_down
    public_down
}

QUICK='-O0 -pipe -frecord-gcc-switches'

build_unpacked() {
    make -s -C "$UNPACKED" -j2 CFLAGS="$QUICK" LDFLAGS=-Wl,--build-id=0xfeedc0de "$@"
}

files_in() { (cd "$1" && find . ! -type d | sort); }

# does_main_job COMMAND...: where COMMAND is an installed endpipe-targets.
does_main_job() {
    checked_service
    start pipeline env -i -C / PATH="$SYSTEM_PATH" KUBECONFIG="$PUBLIC/kubeconfig" "$@" -n "$NS" --allow 192.0.2.0/24
    eventually prints 192.0.2.10 ready_in db
}

#!/usr/bin/env bats
# Installs from a clone, the tarball and the Debian package, away from the checkout, and runs the
# main job with each. The source is compiled once, in the clone, without optimisation. The tarball
# is shown to hold the same files, and links the same objects.

export BATS_TEST_TIMEOUT=600
load helpers
load shipping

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

@test "an ordinary user installs from a clone into their home, and runs the main job" {
    choose_unprivileged
    local home=$PUBLIC/home
    local as_user=("${UNPRIVILEGED[@]}" env -i PATH=/usr/bin:/bin HOME="$home" CFLAGS="$QUICK")
    mkdir "$home"
    git clone -q "file://$PUBLIC/origin.git" "$home/endpipe"
    if can_change_user; then chown -R 65532:65532 "$home"; fi
    "${as_user[@]}" bash -ec "cd ~/endpipe; $(example install 'From source, without root')" >build.log
    cp -R "$home/endpipe/build" "$UNPACKED/"
    rm -rf "$home/endpipe"
    does_main_job "${UNPRIVILEGED[@]}" "$home/.local/bin/endpipe-targets"
    run -0 "${as_user[@]}" id -u
    assert_output 65532
}

@test "the tarball holds what git tracks, and is the same each time" {
    assert_equal "$(cd "$CLONE" && tar -tzf build/*.tar.gz)" \
        "$(git -C "$CLONE" ls-files | LC_ALL=C sort | sed "s,^,endpipe-$VERSION/,")"
    cp "$CLONE"/build/*.tar.gz first.tar.gz
    touch "$CLONE/Makefile"
    make -s -C "$CLONE" dist
    cmp first.tar.gz "$CLONE"/build/*.tar.gz
    diff -r -x .git -x build -x stray "$CLONE" "$UNPACKED"
    make -s -C "$UNPACKED" dist
    cmp first.tar.gz "$UNPACKED"/build/*.tar.gz
}

@test "the tarball installs under DESTDIR and PREFIX, and runs the main job after a move" {
    build_unpacked install DESTDIR="$PWD/it's staged" PREFIX='/opt/end pipe'
    run -0 grep -v '^./opt/end pipe/' <(files_in "it's staged" && echo none)
    assert_output none
    mv "it's staged/opt/end pipe" moved
    does_main_job "$PWD/moved/bin/endpipe-targets"
}

@test "every program, pipeline and manual is installed, for all to read" {
    local name
    (umask 077 && build_unpacked install PREFIX="$PWD/usr")
    for name in $(programs) $(pipelines | sed 's/^/endpipe-/'); do
        run -0 env PATH="$SYSTEM_PATH" "usr/bin/$name" --version
        assert_output "$name (endpipe) $VERSION"
        assert [ -f "usr/share/bash-completion/completions/$name" ]
    done
    for name in "$UNPACKED"/man/*; do cmp "$name" "usr/share/man/man${name##*.}/${name##*/}"; done
    assert_equal "$(find usr ! -perm -o+r -o ! -type l -perm /go+w -o -xtype l)" ""
}

@test "a pipeline uses its own programs, wherever BINDIR is and whatever is on PATH" {
    build_unpacked install PREFIX="$PWD/usr" BINDIR="$PWD/elsewhere/commands"
    mkdir other
    printf '#!/bin/sh\necho k8s-watch impostor\n' | install /dev/stdin other/k8s-watch
    ln -s "$PWD/elsewhere/commands/endpipe-slices" other/
    run -0 env PATH="$PWD/other:$SYSTEM_PATH" endpipe-slices --version
    assert_output "endpipe-slices (endpipe) $VERSION"
}

@test "uninstall removes what install made, and nothing else" {
    mkdir -p root/usr/{bin,share/endpipe}
    touch root/usr/bin/endpipe-mine root/usr/share/endpipe/notes
    build_unpacked install DESTDIR="$PWD/root" PREFIX=/usr
    build_unpacked install DESTDIR="$PWD/root" PREFIX=/usr
    make -s -C "$CLONE" uninstall DESTDIR="$PWD/root" PREFIX=/usr
    assert_equal "$(files_in root)" $'./usr/bin/endpipe-mine\n./usr/share/endpipe/notes'
    assert_equal "$(find root -type d -path '*endpipe*')" root/usr/share/endpipe
    assert [ ! -e "$CLONE/bin" ]
}

@test "the caller's CFLAGS and LDFLAGS are used, and the programs are still hardened" {
    local name
    build_unpacked
    for name in $(programs); do
        readelf -W --dynamic --dyn-syms --notes --segments "$UNPACKED/bin/$name" >elf
        grep -q 'Build ID: feedc0de' elf
        grep -q 'FLAGS_1.* NOW PIE' elf
        grep -q GNU_RELRO elf
        grep -q 'GNU_STACK.* RW ' elf
        grep -q __stack_chk_fail elf
        readelf -p .GCC.command.line "$UNPACKED/bin/$name" | grep -q -- '-O0.*-fstack-clash-protection'
    done
}

@test "an optimised build is fortified, unless the caller says otherwise" {
    compile_line() { make -n -C "$CLONE" build/obj/lib/buf.o "$@" | grep -- ' -c '; }
    run -0 compile_line
    assert_output --regexp -- '-D_FORTIFY_SOURCE=2 .*-O2'
    run -0 compile_line CPPFLAGS=-D_FORTIFY_SOURCE=3
    refute_output --partial _FORTIFY_SOURCE=2
    run -0 compile_line CFLAGS='-O2 -O0'
    refute_output --partial _FORTIFY_SOURCE
    run -0 compile_line HARDEN_CFLAGS=
    refute_output --regexp 'FORTIFY|stack-protector'
}

# dpkg_in ROOT ARGUMENT...: dpkg, on a root of its own.
dpkg_in() {
    mkdir -p "$1"/var/lib/dpkg/{info,updates}
    touch "$1/var/lib/dpkg/status"
    dpkg --root "$PWD/$1" --log /dev/null "${@:2}"
}

@test "the Debian package installs, runs the main job, and is removed without a trace" {
    build_unpacked deb
    run -1 dpkg_in bare --install "$UNPACKED"/build/*.deb
    assert_output --partial 'depends on libcjson1'
    # This root has a copy of the system's list of packages, so the dependencies are checked.
    mkdir -p root/var/lib/dpkg
    cp /var/lib/dpkg/status root/var/lib/dpkg/
    run -0 dpkg_in root --install "$UNPACKED"/build/*.deb
    run -0 dpkg_in root --verify endpipe
    assert_output ""
    does_main_job "$PWD/root/usr/bin/endpipe-targets"
    stop pipeline
    run -0 dpkg_in root --remove endpipe
    assert [ ! -e root/usr ]
}

@test "the Debian package depends on every library that its programs link" {
    local depends library owner
    [[ -f $(echo "$UNPACKED"/build/*.deb) ]] || build_unpacked deb
    depends=$(dpkg-deb --field "$UNPACKED"/build/*.deb Depends | sed 's/ ([^)]*)//g; s/, /\n/g')
    readelf --dynamic "$UNPACKED"/bin/* | sed -n 's/.*NEEDED.*\[\(.*\)\]/*\/\1/p' | sort -u >needed
    assert [ -s needed ]
    xargs dpkg-query --search <needed >owners
    while read -r library; do
        owner=$(grep -F "${library#\*}" owners | cut -d : -f 1)
        grep -qxF "$owner" <<<"$depends" || fail "$library is in $owner, and Depends has only: $depends"
    done <needed
    grep -qx jq <<<"$depends"
    assert_equal "$(dpkg-deb --contents "$UNPACKED"/build/*.deb | awk '{print $2}' | sort -u)" root/root
}

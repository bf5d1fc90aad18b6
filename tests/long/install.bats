#!/usr/bin/env bats
# The tarball, the Debian package, and what install and uninstall leave behind.

export BATS_TEST_TIMEOUT=600
load ../helpers/common
load ../helpers/shipping
load ../helpers/install

@test "the tarball holds what git tracks, and is the same each time" {
    assert_equal "$(cd "$CLONE" && tar -tzf build/*.tar.gz)" \
        "$(git -C "$CLONE" ls-files | LC_ALL=C sort | sed "s,^,endpipe-$VERSION/,")"
    cp "$CLONE"/build/*.tar.gz first.tar.gz
    touch "$CLONE/Makefile"
    make -s -C "$CLONE" dist
    cmp first.tar.gz "$CLONE"/build/*.tar.gz
    diff -r --no-dereference -x .git -x build -x stray "$CLONE" "$UNPACKED"
    make -s -C "$UNPACKED" dist
    cmp first.tar.gz "$UNPACKED"/build/*.tar.gz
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

# dpkg_in ROOT ARGUMENT...: dpkg, on a root of its own.
dpkg_in() {
    mkdir -p "$1"/var/lib/dpkg/{info,updates}
    touch "$1/var/lib/dpkg/status"
    dpkg --root "$PWD/$1" --log /dev/null "${@:2}"
}

@test "the Debian package installs, runs the main job, and is removed without a trace" {
    build_unpacked
    (cd "$UNPACKED" && CFLAGS=$QUICK follow install 'As a Debian package')
    run -1 dpkg_in bare --install "$UNPACKED"/build/*.deb
    assert_output --partial 'depends on libcjson1'
    # This root has a copy of the system's list of packages, so the dependencies are checked.
    mkdir -p root/var/lib/dpkg
    cp /var/lib/dpkg/status root/var/lib/dpkg/
    run -0 dpkg_in root --install "$UNPACKED"/build/*.deb
    assert_equal "$(find root/usr -xtype l)" ""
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

#!/usr/bin/env bats
# Installs from a clone and from the tarball, away from the checkout, and runs the main job with each.
# The source is compiled once, in the clone, without optimisation; the tarball links the same objects.

export BATS_TEST_TIMEOUT=600
load ../../helpers/common
load ../../helpers/shipping
load ../../helpers/install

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

@test "the tarball installs under DESTDIR and PREFIX, and runs the main job after a move" {
    build_unpacked install DESTDIR="$PWD/it's staged" PREFIX='/opt/end pipe'
    run -0 grep -v '^./opt/end pipe/' <(files_in "it's staged" && echo none)
    assert_output none
    mv "it's staged/opt/end pipe" moved
    does_main_job "$PWD/moved/bin/endpipe-targets"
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
    compile_line() { make -n -C "$CLONE" build/obj/lib/base/buf.o "$@" | grep -- ' -c '; }
    run -0 compile_line
    assert_output --regexp -- '-D_FORTIFY_SOURCE=2 .*-O2'
    run -0 compile_line CPPFLAGS=-D_FORTIFY_SOURCE=3
    refute_output --partial _FORTIFY_SOURCE=2
    run -0 compile_line CFLAGS='-O2 -O0'
    refute_output --partial _FORTIFY_SOURCE
    run -0 compile_line HARDEN_CFLAGS=
    refute_output --regexp 'FORTIFY|stack-protector'
}

#!/usr/bin/env bats
# endpipe with other libraries than those of this machine: Debian 13's, the newest libcurl and c-ares of
# conda-forge, a libcurl built on GnuTLS, musl, and the C library of macOS. This needs root.
#
# Prepare: tests/helpers/debian-13 scripts/setup test
# Prepare: scripts/binaries libraries && scripts/binaries zig

export BATS_TEST_TIMEOUT=3600
load ../helpers/common
load ../helpers/shipping

CLIENT_AND_PROBER=(tests/bats/watch/{credentials,on-demand,relist,replies,watch}.bats tests/bats/apply/live.bats
    tests/bats/health/{confinement,dns-and-send-expect,prober,probes}.bats tests/bats/probe/{databases,secrets}.bats)

in_debian_13() { "$ROOT/tests/helpers/debian-13" "$@"; }

# passes_in_debian_13 [MAKE VARIABLE]...: builds a copy of the tree, in which the one build also takes
# the place of the sanitized one, and runs the tests there.
passes_in_debian_13() {
    tar -C "$ROOT" --exclude ./.git --exclude ./bin --exclude ./build -c . | tar -x
    in_debian_13 make -s -j"$(nproc)" all tools WERROR=-Werror "$@"
    mkdir build/sanitized
    ln -s ../../bin ../../pipelines ../obj build/sanitized/
    in_debian_13 env CURL_CONFIG="${CURL_CONFIG:-}" tests/run "${CLIENT_AND_PROBER[@]}"
}

@test "on Debian 13 it builds without warnings, and passes the tests of the client and the prober" {
    in_debian_13 grep -x 'VERSION_ID="13"' /etc/os-release
    passes_in_debian_13
}

@test "with the newest libcurl and c-ares it builds without warnings, and passes the same tests" {
    local prefix
    prefix=$(dirname "$("$ROOT/scripts/binaries" libraries)")
    CURL_CONFIG=$prefix/bin/curl-config
    passes_in_debian_13 CFLAGS=-O0 LDFLAGS="-Wl,-rpath,$prefix/lib" PKG_CONFIG="env PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config"
    run -0 in_debian_13 ldd bin/k8s-watch bin/ep-probe
    assert_output --regexp "libcurl[^ ]* => $prefix/.*libcares[^ ]* => $prefix/"
}

@test "a libcurl that is built on GnuTLS is refused at start, by name" {
    make -s -C "$ROOT" "$PWD/k8s-watch" BIN="$PWD" LDFLAGS=-l:libcurl-gnutls.so.4 HARDEN_LDFLAGS='-pie -Wl,--no-as-needed'
    kubectl config --kubeconfig config set-cluster lab --server https://192.0.2.1:6443
    kubectl config --kubeconfig config set-context lab --cluster lab
    run -100 --separate-stderr ./k8s-watch --kubeconfig config --context lab --once nodes
    assert_regex "${stderr?}" '^k8s-watch: libcurl [0-9.]+ uses GnuTLS/[0-9.]+, .* use a libcurl that is built on OpenSSL$'
}

# cross_build TARGET GOAL PKG_CONFIG_NAME...: compiles and links for a system whose builds of those
# libraries are not here. Their headers are this machine's, and an object that defines the names which
# they export stands in for them. So all else that the program uses must be in the target's C library.
cross_build() {
    local cc="zig cc -target $1" multiarch name
    PATH=$("$ROOT/scripts/binaries" zig):$PATH
    multiarch=$(cc -print-multiarch)
    mkdir include
    for name in 'ares*' cjson curl event2 libmnl 'libnetfilter*' libnfnetlink nftables nghttp2 openssl 'seccomp*' \
        'ut[hl]*.h' 'xxh*' yaml.h zconf.h zlib.h; do
        find /usr/include "/usr/include/$multiarch" -maxdepth 1 -name "$name" -exec cp -RL -t include {} +
    done
    for name in $(pkg-config --libs-only-l "${@:3}"); do
        nm -D --defined-only "/usr/lib/$multiarch/lib${name#-l}.so"
    done | awk '$2 != "A" { sub(/@.*/, "", $3); print "void " $3 "(void) {}" }' | sort -u >libraries.c
    echo 'unsigned __cpu_model[4];' >>libraries.c # libgcc has this for __builtin_cpu_supports, but zig does not
    $cc -w -c libraries.c
    make -s -C "$ROOT" -j"$(nproc)" "$2" BIN="$PWD/bin" OBJ="$PWD/obj" CC="$cc" AR='zig ar' PACKAGES= WERROR=-Werror \
        CFLAGS='-O0 -g0 -fno-sanitize=all' CPPFLAGS="-isystem $PWD/include" HARDEN_CFLAGS= HARDEN_LDFLAGS= LIBS="$PWD/libraries.o"
}

# shellcheck disable=SC2016 # make expands it
make_variable() { make -s -C "$ROOT" --eval 'print: ; @echo $('"$1"')' print; }

@test "every program compiles without warnings for musl, and finds its functions there" {
    # shellcheck disable=SC2046 # a list of words
    cross_build x86_64-linux-musl all $(make_variable PACKAGES)
    assert_equal "$(ls bin)" "$(programs)"
}

@test "kubectl why compiles without warnings for macOS on Arm, and finds its functions there" {
    # shellcheck disable=SC2046 # a list of words
    cross_build aarch64-macos "$PWD/bin/kubectl-why" $(make_variable PLUGIN_PACKAGES)
    # The magic number of a 64-bit Mach-O file, and the processor type arm64.
    assert_equal "$(od -An -tx4 -N8 bin/kubectl-why)" ' feedfacf 0100000c'
}

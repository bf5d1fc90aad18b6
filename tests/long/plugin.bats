#!/usr/bin/env bats
# kubectl why as one file, as "make plugin" builds it on Debian 13. This needs root, and an x86-64 machine.
#
# Prepare: tests/helpers/debian-13 sh -c 'scripts/setup plugin && make -s plugin'
# Prepare: DEB_ARCH=arm64 tests/helpers/debian-13 sh -c 'scripts/setup plugin && make -s plugin'
# Debian 13's emulator is static, so it too can run in an empty root. It is unpacked, and not installed.
# Prepare: tests/helpers/debian-13 sh -c 'cd build && apt-get -qq download qemu-user && dpkg -x qemu-user_*.deb qemu && rm qemu-user_*.deb'

load ../helpers/common
load ../helpers/shipping
load ../helpers/credentials

VERSION=$("$PLAIN/bin/endpipe-why" --version | cut -d ' ' -f 3)
ARCHIVES=$ROOT/build/kubectl-why_${VERSION}_linux

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

# bare_root ARCHITECTURE: makes ./root, with the plugin, kubectl and a kubeconfig that has a client
# certificate. Also makes a Service with one ready pod of two, and ./expected, the ordinary build's answer.
bare_root() {
    mkdir -p root/bin
    tar -xzf "${ARCHIVES}_$1.tar.gz" -C root/bin kubectl-why
    cp "$KUBEBUILDER_ASSETS/kubectl" root/bin/
    { service web 'del(.metadata.uid)' && pod web-1 192.0.2.11 && pod web-2 192.0.2.12 "$UNREADY"; } | put
    client_certificate alice
    kubectl create clusterrolebinding "$NS" --clusterrole cluster-admin --user alice
    (config 'client-certificate: alice.crt, client-key: alice.key' && kubectl config view --flatten >root/config)
    eventually kubectl --kubeconfig root/config get nodes
    "$PLAIN/bin/endpipe-why" --kubeconfig root/config -o json "$NS/web" | gist >expected
    grep -q 192.0.2.12 expected
}

# What the answer says, less its times and the commands that it advises.
gist() { jq -c '[.. | strings | select(test("^(kubectl|20[0-9][0-9]-)") | not)]'; }

in_root() { env -i PATH=/bin KUBECONFIG=/config "$(type -P chroot)" --userspec 65532:65532 root "$@"; }
emulated() { in_root qemu-aarch64 /bin/kubectl-why "$@"; }

@test "on x86-64, kubectl runs it in a root that holds nothing else" {
    bare_root amd64
    assert_equal "$(cd root && find . -type f | sort | xargs)" './bin/kubectl ./bin/kubectl-why ./config'
    in_root kubectl-why -o json "$NS/web" | gist | diff expected -
    # Some builds of kubectl link no library, but still name a dynamic loader.
    readelf -lW root/bin/kubectl | sed -n 's/.*interpreter: \(.*\)]/\1/p' | xargs -r cp --parents -t root
    in_root kubectl why -o json "$NS/web" | gist | diff expected -
    run -0 in_root kubectl why web - < <(iconv -t UTF-16 "$FIXTURES/dumps/list.yaml")
    assert_line --index 0 --partial 'Service shop/web is degraded'
}

@test "on arm64, it runs under an emulator in such a root" {
    bare_root arm64
    cp "$ROOT/build/qemu/usr/bin/qemu-aarch64" root/bin/
    emulated -o json "$NS/web" | gist | diff expected -
}

@test "it finds the server by DNS without the modules of nsswitch.conf, and trusts /etc/ssl/certs" {
    bare_root amd64
    mkdir -p root/etc/ssl/certs
    echo 'hosts: absent [UNAVAIL=return] dns' >root/etc/nsswitch.conf
    echo 'nameserver 192.0.2.1' >root/etc/resolv.conf
    start dns dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --user=root --group= \
        --bind-interfaces --listen-address=192.0.2.1 --address=/kubernetes/192.0.2.1
    sed -i '/certificate-authority-data/d; s/127.0.0.1/kubernetes/' root/config
    eventually dig @192.0.2.1 kubernetes
    run -100 in_root kubectl-why "$NS/web"
    assert_output --partial 'check the certificate-authority'
    cp "$CLUSTER_DIR/ca.crt" root/etc/ssl/certs/ && openssl rehash root/etc/ssl/certs
    in_root kubectl-why -o json "$NS/web" | gist | diff expected -
}

@test "it trusts the authorities of a system that keeps them in one file, as Fedora does" {
    local directory=root/etc/pki/ca-trust/extracted/pem
    bare_root amd64
    sed -i /certificate-authority-data/d root/config
    mkdir -p "$directory"
    cp "$CLUSTER_DIR/ca.crt" "$directory/tls-ca-bundle.pem"
    in_root kubectl-why -o json "$NS/web" | gist | diff expected -
}

@test "it passes the check that the release workflow makes" {
    "$ROOT/tests/helpers/check-plugin" "${ARCHIVES}_amd64.tar.gz"
}

@test "the bill of materials has the versions that are in the file, and the archive has each licence" {
    local name version
    tar -xzf "${ARCHIVES}_amd64.tar.gz"
    jq -r '.components[] | "\(.name) \(.version)"' "${ARCHIVES}_amd64.cdx.json" >components
    while read -r name version; do assert [ -s "licences/$name" ]; done <components
    for name in curl openssl; do
        version=$(sed -n "s/^$name \([0-9.]*\).*/\1/p" components)
        strings kubectl-why | grep -Fx "${version:?}"
    done
}

@test "the krew manifest and the Homebrew formula give each archive's address and checksum" {
    local name sum url
    cp "$ARCHIVES"_*.tar.gz .
    echo 'a stand-in for the archive that only macOS can build' >"kubectl-why_${VERSION}_darwin_arm64.tar.gz"
    "$ROOT/packaging/plugin-manifests" "$VERSION" example/endpipe .
    ruby -c kubectl-why.rb
    ruby -ryaml -rjson -e 'puts YAML.load_file("why.yaml").to_json' >why.json
    for name in linux_amd64 linux_arm64 darwin_arm64; do
        url=https://github.com/example/endpipe/releases/download/v$VERSION/kubectl-why_${VERSION}_$name.tar.gz
        sum=$(sha256sum "${url##*/}" | cut -d ' ' -f 1)
        # shellcheck disable=SC2016 # jq expands it
        run -0 jq -r --arg name "$name" '.spec.platforms[] | select(.selector.matchLabels | "\(.os)_\(.arch)" == $name)
            | "\(.uri) \(.sha256) \(.bin)"' why.json
        assert_output "$url $sum kubectl-why"
        grep -A 1 -F "url \"$url\"" kubectl-why.rb | grep -F "sha256 \"$sum\""
    done
}

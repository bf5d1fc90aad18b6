#!/usr/bin/env bats
# What "make setup" installs, and the downloads from a local stand-in for the makers' release sites.

load ../../helpers/common

# Serves a release whose files are plain text. They are downloaded, and never run or put on PATH.
release_site() {
    local name
    SITE=site/v1.34.7/bin/linux/$(dpkg --print-architecture)
    mkdir -p "$SITE" commands
    printf v1.34.7 >site/stable-1.34.txt
    for name in kube-apiserver kube-controller-manager kube-proxy kubectl kube-scheduler kubelet; do
        echo "the text of $name" >"$SITE/$name"
        sha256sum <"$SITE/$name" | head -c 64 >"$SITE/$name.sha256"
    done
    cat >nginx.conf <<END
daemon off; master_process off; user root; pid nginx.lock; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 192.0.2.1:8080; root site; }
}
END
    start site nginx -p "$PWD" -e stderr -c nginx.conf
    eventually curl -fs http://192.0.2.1:8080/stable-1.34.txt
    for name in chmod curl dirname gzip ln mkdir mktemp mv readlink rm sha256sum tar uname; do ln -s "$(command -v "$name")" commands/; done
}

# publish_archive DIRECTORY ARCHIVE CHECKSUMS MEMBER: adds an archive that holds plain text to the site.
publish_archive() {
    mkdir -p "site/$1" "members/$(dirname "$4")"
    echo "the text of ${4##*/}" >"members/$4"
    tar -C members -czf "site/$1/$2" "$4"
    (cd "site/$1" && sha256sum "$2" >>"$3")
}

# The names are those of the makers' own releases. Two of them list all their archives in one file.
tool_sites() {
    local cpu other
    cpu=$(dpkg --print-architecture)
    ACTIONLINT=github.com/rhysd/actionlint/releases/download/v1.7.12
    COREDNS=github.com/coredns/coredns/releases/download/v1.8.4
    release_site
    publish_archive "$COREDNS" "coredns_1.8.4_linux_$cpu.tgz"{,.sha256} coredns
    publish_archive get.helm.sh "helm-v4.2.0-linux-$cpu.tar.gz"{,.sha256sum} "linux-$cpu/helm"
    for other in 386 "$cpu" s390x; do
        publish_archive "$ACTIONLINT" "actionlint_1.7.12_linux_$other.tar.gz" actionlint_1.7.12_checksums.txt actionlint
        publish_archive github.com/traefik/traefik/releases/download/v3.7.1 "traefik_v3.7.1_linux_$other.tar.gz" traefik_v3.7.1_checksums.txt traefik
    done
}

# On a machine with none of the programs, and without a conda-style installer.
binaries() {
    env -i PATH="$PWD/commands" HOME="$PWD/home" {KUBERNETES,TOOLS}_RELEASE_URL=http://192.0.2.1:8080 "$ROOT/scripts/binaries" "$@"
}

@test "Kubernetes' release binaries are fetched once, and those of a node only when they are asked for" {
    release_site
    run -0 --separate-stderr binaries kubernetes
    assert_output "$PWD/home/.cache/endpipe/kubernetes-1.34/bin"
    diff -r -x '*.sha256' -x kube-scheduler -x kubelet "$SITE" "$output"
    assert [ -x "$output/kube-proxy" ]
    assert [ ! -e "$output/kubelet" ]
    run -0 --separate-stderr binaries node
    diff -r -x '*.sha256' "$SITE" "$output"
    stop site
    run -0 binaries kubernetes
    assert_output "$PWD/home/.cache/endpipe/kubernetes-1.34/bin"
}

@test "a wrong, empty or missing checksum, or an unknown release, installs nothing" {
    release_site
    echo changed >>"$SITE/kube-proxy"
    run -1 binaries kubernetes
    assert_output --partial "kube-proxy does not match its checksum"
    : >"$SITE/kube-proxy.sha256"
    run -1 binaries kubernetes
    assert_output --partial "kube-proxy does not match its checksum"
    rm "$SITE/kube-proxy.sha256"
    run -1 binaries kubernetes
    assert_output --regexp "cannot fetch .*kube-proxy.sha256"
    echo '<html>Sign in</html>' >site/stable-1.34.txt
    run -1 binaries kubernetes
    assert_output --partial "does not name a release of 1.34"
    assert_equal "$(ls -A home/.cache/endpipe)" ""
}

@test "the tools and Traefik are fetched once from their makers' releases" {
    local cache=$PWD/home/.cache/endpipe path
    tool_sites
    binaries tools
    binaries traefik
    for path in tools/bin/{actionlint,coredns,helm} traefik/bin/traefik; do
        assert_equal "$(<"$cache/$path")" "the text of ${path##*/}"
        assert [ -x "$cache/$path" ]
    done
    stop site
    run -0 binaries tools
    assert_output "$cache/tools/bin"
    run -0 binaries traefik
    assert_output "$cache/traefik/bin"
}

@test "a tool is not installed if its checksum is wrong, or is listed only for another archive" {
    local cache=home/.cache/endpipe
    tool_sites
    sed -i "/_$(dpkg --print-architecture)\./s/linux/other/" "site/$ACTIONLINT"/*.txt
    run -1 binaries tools
    assert_output --regexp "actionlint_.*tar.gz does not match its checksum"
    assert_equal "$(cd "$cache/tools/bin" && echo *)" "coredns helm"
    rm -r "$cache"
    echo changed | tee -a "site/$COREDNS"/*.tgz
    run -1 binaries tools
    assert_output --regexp "coredns_.*tgz does not match its checksum"
    assert_equal "$(ls -A "$cache")" ""
}

@test "each goal of make gets its own packages, and no more" {
    run -0 make -n -C "$ROOT" -o demo setup demo
    assert_line "scripts/setup demo"
    run -0 "$ROOT/scripts/setup" --list demo
    assert_line etcd-server
    assert_line nftables
    refute_output --regexp 'bats|clang|mariadb|postgres|redis|prometheus'
    run -0 "$ROOT/scripts/setup" --list test
    assert_line postgresql
    refute_output --regexp 'buildah|clang-tidy'
    run -0 "$ROOT/scripts/setup" --list
    assert_output "$(grep '^[a-z]' "$ROOT/scripts/packages" | cut -d ' ' -f 2- | xargs -n 1 | sort -u)"
}

#!/usr/bin/env bats
# What "make setup" installs, and the download of Kubernetes from a local stand-in for its release site.

load ../../helpers/common

# Serves a release whose files are plain text. They are downloaded, and never run or put on PATH.
release_site() {
    local name
    SITE=site/v1.34.7/bin/linux/$(dpkg --print-architecture)
    mkdir -p "$SITE" commands
    printf v1.34.7 >site/stable-1.34.txt
    for name in kube-apiserver kube-controller-manager kube-proxy kubectl; do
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
    for name in chmod curl dirname mkdir mktemp mv readlink rm sha256sum uname; do ln -s "$(command -v "$name")" commands/; done
}

# On a machine with neither Kubernetes nor a conda-style installer.
binaries() {
    env -i PATH="$PWD/commands" HOME="$PWD/home" KUBERNETES_RELEASE_URL=http://192.0.2.1:8080 "$ROOT/scripts/binaries" "$@"
}

@test "Kubernetes' release binaries are fetched once" {
    release_site
    run -0 --separate-stderr binaries kubernetes
    assert_output "$PWD/home/.cache/endpipe/kubernetes-1.34/bin"
    diff -r -x '*.sha256' "$SITE" "$output"
    assert [ -x "$output/kube-proxy" ]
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

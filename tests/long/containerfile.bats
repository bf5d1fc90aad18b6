#!/usr/bin/env bats
# The image that "make image" builds, run as the chart's pods would run it. This needs root.
#
# Prepare: tests/helpers/build-image amd64 arm64

load ../helpers/common
load ../helpers/shipping
load ../helpers/pods
load ../helpers/deploy

IMAGES=$ROOT/build/image
IMAGE_ROOT=$IMAGES/$(dpkg --print-architecture)
export IMAGE_ROOT

# in_image COMMAND...
in_image() {
    choose_entry '{"spec": {"containers": [{}]}}'
    unshare --mount --pid --fork "$ROOT/tests/helpers/run-container" /dev/null "${ENTRY[@]}" "$@"
}

@test "both images run endpipe-targets as a user that is not root, and hold under 50 MB" {
    local architecture
    for architecture in amd64 arm64; do
        run -0 jq -c '[.architecture, .config.User, .config.Cmd[], .config.Env[]]' "$IMAGES/$architecture.json"
        assert_output "[\"$architecture\",\"65532:65532\",\"endpipe-targets\",\"PATH=/usr/bin:/bin\"]"
        (($(du -s --block-size MB --apparent-size "$IMAGES/$architecture" | cut -d M -f 1) < 50))
        assert_equal "$(find "$IMAGES/$architecture" -type f -perm /ug+s)" ""
    done
}

@test "the image is made from Debian 13" {
    run -0 in_image grep VERSION_ID /etc/os-release
    assert_output 'VERSION_ID="13"'
}

@test "every command starts in the image, with nothing missing" {
    local name
    for name in $(programs) $(pipelines | sed 's/^/endpipe-/') kubectl-why; do
        run -0 --separate-stderr in_image "$name" --help
        assert_output --partial Usage:
        assert_equal "${stderr?}" ""
    done
}

@test "the chart's pod checks and records a Service from the image, and the reading pipelines work in it" {
    checked_service
    service shop '.spec.type = "NodePort"' | put
    helm install endpipe deploy/chart --set image.repository=registry.example/endpipe --set 'allow={192.0.2.0/24}' \
        --set recordings.enabled=true
    kubectl create clusterrolebinding look --clusterrole cluster-admin --serviceaccount default:endpipe-targets
    run_pod default targets
    eventually prints 192.0.2.10 ready_in db
    says() { exec_in first "$POD" "${@:2}" | grep -E "$1"; }
    eventually says '192.0.2.11.*refused' endpipe-why --timeline "$NS/db"
    says 192.0.2.10 endpipe-why "$NS/db"
    says '"APPLY".*192.0.2.10' endpipe-replay --recompute /var/lib/endpipe/recording
    says shop endpipe-public-endpoints --table
    says 192.0.2.1:6443 env -u ENDPIPE_RECORD endpipe-apiservers --once
    stop_container first
}

@test "the image knows time zones and UTF-16, and has its certificates where OpenSSL looks" {
    run -0 in_image env TZ=Asia/Tokyo date -d @0 +%H
    assert_output 09
    run -0 in_image ep-compute slices < <({ service web && pod web-1 192.0.2.11 && node node-1; } | iconv -t UTF-16)
    assert_output --regexp '"APPLY".*192.0.2.11'

    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test \
        -addext subjectAltName=IP:192.0.2.10 -keyout key -out certificate
    start backend openssl s_server -accept 192.0.2.10:8443 -key key -cert certificate -www
    local check=(ep-health --once --check https --check-tls verify 192.0.2.10:8443)
    refuses() { in_image "${check[@]}" | grep certificate; }
    eventually refuses
    cp -a "$IMAGE_ROOT" copy
    (($(grep -c 'BEGIN CERTIFICATE' copy/etc/ssl/certs/ca-certificates.crt) > 100))
    cat certificate >>copy/etc/ssl/certs/ca-certificates.crt
    IMAGE_ROOT=$PWD/copy in_image "${check[@]}"
}

@test "the arm64 image has every library that its programs need, and computes the same slices" {
    local name image=$IMAGES/arm64
    for name in "$image"/usr/bin/{ep-*,k8s-*,jq} "$image"/bin/{bash,sed,grep}; do
        readelf -h "$name" | grep AArch64
        qemu-aarch64 -L "$image" "$name" --version
    done
    { node node-1 zone-a && service web && pods web 150; } | stream >input
    qemu-aarch64 -L "$image" "$image/usr/bin/ep-compute" slices <input >output
    grep -q '"APPLY"' output
    in_image ep-compute slices <input | cmp - output
}

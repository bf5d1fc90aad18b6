#!/usr/bin/env bats
# What the images that "make image" builds hold. node.bats runs one under a kubelet. This needs root.
#
# Prepare: tests/helpers/build-image amd64 arm64

load ../helpers/common
load ../helpers/shipping

IMAGES=$ROOT/build/image
IMAGE_ROOT=$IMAGES/$(dpkg --print-architecture)

# in_image COMMAND...: runs it in the image's files, as the image's user and with its PATH.
in_image() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --pid --fork sh -ec 'mkdir -p "$0/dev" "$0/proc" && mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc"
        exec chroot --userspec 65532:65532 --groups "" "$0" env -i PATH=/usr/bin:/bin "$@"' "$IMAGE_ROOT" "$@"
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

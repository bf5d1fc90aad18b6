# shellcheck shell=bash
# A real node: an emulated guest with systemd, containerd, the kubelet and kube-proxy, and its control
# plane. Call node_up in setup_file, and node_down in teardown_file. The file needs the "Prepare" lines
# of tests/long/node.bats. The guest is node-1 at 203.0.113.2, and its pods are in 10.244.0.0/24.

export NODE_DIR=$CLUSTER_DIR/node WORKLOAD_IMAGE=registry.example/workload:1
NODE_DISK=$ROOT/build/node-disk

# How long anything in the guest may take. Emulation is slow, and other test files run meanwhile.
export PATIENCE=${PATIENCE:-600}

# patiently COMMAND...: as "eventually", but it leaves the processor to the guest between tries.
patiently() { eventually -t "$PATIENCE" pause_if_failed "$@"; }
pause_if_failed() { "$@" || { sleep 2 && false; }; }

# on_node COMMAND: runs that line of shell in the guest, as root. All commands share one SSH connection.
on_node() {
    ssh -F none -i "$NODE_DISK/key" -o BatchMode=yes -o ConnectTimeout=60 -o LogLevel=ERROR \
        -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
        -o ControlMaster=auto -o ControlPersist=1h -o ControlPath="$NODE_DIR/ssh" root@203.0.113.2 "$@" 3>&-
}

# What the guest writes goes to a temporary file, so every run starts from the same disk. With
# norandmaps, a program always has the same addresses, so QEMU need not translate it again at each start.
boot_guest() {
    local for_speed='norandmaps mitigations=off init_on_alloc=0 cryptomgr.notests audit=0 lsm=landlock,yama'
    need_isolation
    ip tuntap add guest mode tap
    ip address add 203.0.113.1/24 dev guest
    ip link set guest up
    ip route add 10.244.0.0/24 via 203.0.113.2
    TMPDIR=$NODE_DIR qemu-system-x86_64 -accel tcg -cpu Westmere -smp 1 -m 2500 -nodefaults -display none -no-reboot \
        -kernel "$NODE_DISK/kernel" -initrd "$NODE_DISK/initrd" \
        -append "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 no_timer_check $for_speed" \
        -drive "file=$NODE_DISK/disk,format=raw,if=virtio,snapshot=on" -serial "file:$NODE_DIR/console.log" \
        -netdev tap,id=net,ifname=guest,script=no,downscript=no -device virtio-net-pci,netdev=net,romfile= \
        -device virtio-rng-pci -daemonize -pidfile "$NODE_DIR/qemu.pid" 3>&-
}

# Prints $WORKLOAD_IMAGE as an archive for "ctr images import". Its one file is tests/tools/pod-workload.c.
workload_image() (
    cd "$NODE_DIR" || exit
    cc -static -O2 -o pod-workload "$ROOT/tests/tools/pod-workload.c"
    tar -cf layer.tar pod-workload
    jq -n --arg layer "sha256:$(sha256sum <layer.tar | cut -d ' ' -f 1)" '{os: "linux", architecture: "amd64",
        config: {Entrypoint: ["/pod-workload"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >config.json
    jq -n '[{Config: "config.json", RepoTags: [env.WORKLOAD_IMAGE], Layers: ["layer.tar"]}]' >manifest.json
    tar -c manifest.json config.json layer.tar
)

import_image() { on_node 'ctr --namespace k8s.io images import -'; }

# use_proxy_mode nftables|iptables|ipvs: returns once kube-proxy has written its rules in that mode.
use_proxy_mode() {
    on_node "systemctl stop 'kube-proxy@*' && systemctl start kube-proxy@$1"
    patiently on_node 'curl -fsS http://127.0.0.1:10249/metrics | grep "^kubeproxy_sync_proxy_rules_last_timestamp.*IPv4.* [1-9]"'
    prints "$1" on_node 'curl -fsS http://127.0.0.1:10249/proxyMode'
}

# node_up [API SERVER FLAG]...
node_up() {
    mkdir -p "$NODE_DIR"
    boot_guest
    GOGC=300 cluster start-for-node "$@"
    patiently on_node true || fail "the guest's console says: $(tail -n 20 "$NODE_DIR/console.log")"
    on_node "date --set @$EPOCHREALTIME"
    tar -c -C "$ROOT/tests/helpers/node-root" etc | on_node 'tar -x -C / --no-same-owner --no-overwrite-dir'
    tar -c -C "$CLUSTER_DIR" ca.crt {kubelet,kube-proxy}.kubeconfig | on_node 'tar -x -C /etc/kubernetes'
    on_node 'systemctl daemon-reload && systemctl start containerd'
    workload_image | import_image
    import_image <"$ROOT/build/image/amd64.tar"
    on_node 'systemctl start kubelet'
    patiently api /api/v1/nodes/node-1
    use_proxy_mode nftables
    kubectl wait node/node-1 --for condition=Ready --timeout "${PATIENCE}s"
}

node_down() {
    if [[ -f $NODE_DIR/qemu.pid ]]; then kill "$(<"$NODE_DIR/qemu.pid")"; fi
    cluster_down
}

# For a test that has failed: what the cluster's pods are doing, and the end of endpipe's logs.
describe_node() {
    kubectl get pods --all-namespaces -o wide
    kubectl get events --all-namespaces --field-selector type=Warning --sort-by .lastTimestamp | tail -n 15
    kubectl logs --namespace endpipe -l app.kubernetes.io/name=endpipe --prefix --tail 25 | grep -vE "VERDICT|RESULT" | cut -c 1-300
}

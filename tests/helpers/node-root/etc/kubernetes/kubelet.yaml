apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /etc/kubernetes/ca.crt}
cgroupDriver: systemd
resolvConf: ""
# No server has this address. Without one, every pod would get a warning.
clusterDNS: [10.96.0.10]
runtimeRequestTimeout: 10m
# There is no registry, so an image that was collected could not be pulled again.
imageGCHighThresholdPercent: 100

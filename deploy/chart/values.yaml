image:
  # Required: where you pushed the image that "make image" builds.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The networks that a Service's targets may be in, such as 192.0.2.0/24, or "any".
allow: []

# Watch only these namespaces, with a Role in each and no ClusterRole for what they hold.
namespaces: []
# With "namespaces", lets targets read Nodes, as the annotation node-selector needs. Nodes belong to
# no namespace, so slices, public-endpoints and the flight recorder get that right in any case.
readNodes: false

# Each that is enabled runs under a Lease and a ServiceAccount of its own. "options" are those of the
# pipeline's --help, without the dashes: {manager: upstream, quiet: true}. With dry-run or shadow, the
# pipeline gets no right to write. "resources" here override those below.
pipelines:
  targets: {enabled: true, options: {}}
  slices: {enabled: false, options: {}}
  endpoints: {enabled: false, options: {}}
  public-endpoints: {enabled: false, options: {}}
  cosmos: {enabled: false, options: {}}

# Records how pods enter and leave every Service, for endpipe-why --at. It only reads the cluster.
flightRecorder: {enabled: false, options: {}}

# On every node, resets the connections to a wrong endpoint of a Service with "role: primary" or
# "on-down: close". Its pods have the host's network, NET_ADMIN and NET_RAW. It is left out if the
# namespace has a label that refuses such pods.
disconnect:
  enabled: true
  # For its probes and metrics, on each node. It is open only on 127.0.0.1, unless podMonitor is enabled.
  port: 9478
  options: {}
  nodeSelector: {}
  tolerations:
  - operator: Exists

# Has the API server refuse a Service with a misspelt annotation of ours, or a bad word, number or duration,
# if the server has ValidatingAdmissionPolicies. The policy belongs to no namespace.
admissionPolicy: {enabled: true}

profiles:
  # A Secret in the release's namespace, with a key NAME.yaml for each profile of the targets pipeline.
  secretName: ""

recordings:
  # Whether the pipelines record. The flight recorder always does.
  enabled: false
  # The oldest files are deleted beyond this.
  maxSize: 256M
  # Each pod's volume. It must hold maxSize and one more snapshot, of about 1.2 kB a pod.
  volumeSize: 1Gi
  # False: an emptyDir, which goes with its pod. True: a PersistentVolumeClaim, which stays.
  persistent: false
  storageClassName: ""

# For the Prometheus Operator. "labels" are those that your Prometheus selects by.
podMonitor: {enabled: false, labels: {}}
alerts: {enabled: false, labels: {}}
# A ConfigMap with dashboard.json. "labels" are those by which your Grafana's sidecar finds dashboards.
dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

# Has a busy API server treat writes and Lease renewals as it does kube-controller-manager's.
flowSchema: {enabled: false}

replicas: 2
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}

podSecurityContext:
  runAsNonRoot: true
  # The group of the image's user, which then may read profiles and write recordings. On OpenShift,
  # which picks its own, set it to null.
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

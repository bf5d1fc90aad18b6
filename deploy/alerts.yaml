# Prometheus alert rules for endpipe. They take the replicas of one pipeline, or of one shard, to
# share a "job" label. docs/operate.md says what to do about each.
groups:
  - name: endpipe
    rules:
      - alert: EndpipeNoLeader
        expr: max by (job) (endpipe_leader and endpipe_dry_run == 0) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} may write, so endpoints do not follow changes.

      # The Lease should have moved. It stays if the standby is blind, or a namespace has moved it often.
      - alert: EndpipeLeaderReachesLess
        expr: >-
          max by (job) (endpipe_answering_targets and endpipe_leader == 1)
            < max by (job) (endpipe_answering_targets and endpipe_leader == 0 and endpipe_dry_run == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A standby of {{ $labels.job }} gets answers from more targets than the leader.

      # It must fire before the liveness probe restarts the pod, and outlast that restart.
      - alert: EndpipeStalled
        expr: max_over_time(endpipe_pipeline_silence_seconds[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: A stage of {{ $labels.instance }} is stuck, or was in the last 10 minutes.

      - alert: EndpipeOutOfContact
        expr: endpipe_api_silence_seconds > 90
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot hear the API server."

      - alert: EndpipeWritesFailing
        expr: >-
          sum by (job, outcome) (increase(endpipe_writes_total{
            outcome=~"forbidden|rejected|server-error|no-reply|throttled"}[3m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes of {{ $labels.job }} keep ending as {{ $labels.outcome }}.

      - alert: EndpipeSlowWrites
        expr: >-
          histogram_quantile(0.9,
            sum by (job, le) (rate(endpipe_change_to_write_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the changes in {{ $labels.job }} take over 5 s to be written.

      # The second half covers a process that warned before its first scrape.
      - alert: EndpipeMassRemoval
        expr: >-
          max by (job) (increase(endpipe_mass_removals_total[10m]) > 0
            or (endpipe_mass_removals_total > 0 unless endpipe_mass_removals_total offset 10m))
        labels: {severity: critical}
        annotations:
          summary: A large share of the endpoints of {{ $labels.job }} went, or failed, at once.

      - alert: EndpipeNoHealthyEndpoint
        expr: max by (job, service_namespace, service_name) (endpipe_service_healthy_endpoints) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No endpoint of {{ $labels.service_namespace }}/{{ $labels.service_name }} passes its check.

      - alert: EndpipeEndpointsFailing
        expr: >-
          min by (job, service_namespace, service_name) (endpipe_service_failed_endpoints) > 0
            and max by (job, service_namespace, service_name) (endpipe_service_healthy_endpoints) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_namespace }}/{{ $labels.service_name }} has lost {{ $value }} of its targets."

      - alert: EndpipeServiceNotChecked
        expr: max by (job, service_namespace, service_name) (endpipe_service_checked) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service_namespace }}/{{ $labels.service_name }} asks for checks, but gets none."

      # The two reasons that are left out have alerts of their own.
      - alert: EndpipeServiceProblem
        expr: >-
          max by (job, service_namespace, service_name, reason)
            (endpipe_service_problem{reason!~"AllTargetsDown|TwoPrimaries"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service_namespace }}/{{ $labels.service_name }} has the problem {{ $labels.reason }}."

      - alert: EndpipeTwoPrimaries
        expr: max by (job, service_namespace, service_name) (endpipe_service_primaries) > 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} targets of {{ $labels.service_namespace }}/{{ $labels.service_name }} claim to be the primary."

      - alert: EndpipeConnectionsLeftOpen
        expr: endpipe_connections_left_open > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reset {{ $value }} connections to a wrong endpoint."

      - alert: EndpipeShadowDiffers
        expr: endpipe_shadow_differences > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: The shadow {{ $labels.job }} disagrees with the cluster.

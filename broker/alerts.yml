# Prometheus alert rules for Wipecast brokers. WipecastBrokerDown expects the scrape job to be named "wipecast".
# The brokers of a job count as one group. If it scrapes several groups, give each its own value of the label "group".
groups:
  - name: wipecast
    rules:
      - alert: WipecastBrokerDown
        expr: up{job="wipecast"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer; without a broker no node stays fresh"

      # A standby is never ready.
      - alert: WipecastBrokerNotReady
        expr: wipecast_ready == 0 unless wipecast_leading == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} accepts no announcements; /readyz says why"

      - alert: WipecastNoLeader
        expr: max by (job, group) (wipecast_leading) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No broker of {{ or $labels.group $labels.job }} leads, so no node is fresh; /readyz says why"

      # Leaders only: a standby that cannot reach the database knows an old term, or none.
      - record: group:wipecast_term:max
        expr: max by (job, group) (wipecast_term and wipecast_leading == 1)

      # A rolling restart of three brokers takes three terms at most.
      - alert: WipecastLeadershipFlapping
        expr: last_over_time(group:wipecast_term:max[15m]) - min_over_time(group:wipecast_term:max[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Takeovers in {{ or $labels.group $labels.job }} in 15 minutes: {{ $value }}; the brokers' logs say why"

      - alert: WipecastNodeUnfresh
        expr: wipecast_unfresh_nodes > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Nodes not fresh at {{ $labels.instance }}: {{ $value }}; wipecast status says why"

      # Nothing fences the cache behind a durable node, so while this lasts it may serve old values.
      - alert: WipecastNodeAbsent
        expr: wipecast_absent_nodes > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Durable nodes absent at {{ $labels.instance }}: {{ $value }}; their caches may be stale, and wipecast status names them"

      # While it lasts, every read of those entities goes to the database.
      - alert: WipecastSourceLagging
        expr: wipecast_source_withheld_entities > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Source {{ $labels.source }} lags at {{ $labels.instance }}, so caches are bypassed; wipecast status says why"

      # A series that begins above zero has no increase, so the second half looks for those.
      - alert: WipecastUnannouncedWrite
        expr: >-
          increase(wipecast_cache_unannounced_writes_total[15m]) > 0
          or (wipecast_cache_unannounced_writes_total > 0
              unless last_over_time(wipecast_cache_unannounced_writes_total[1h] offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "A cache of {{ $labels.entity }} held a stale value that no event was for; wipecast failures names the key"

      # No "for": a lost node has already been silent for two leases, and is counted for only five minutes.
      - alert: WipecastNodeLost
        expr: wipecast_lost_nodes > 0
        labels: {severity: warning}
        annotations:
          summary: "Nodes lost at {{ $labels.instance }}: {{ $value }}; wipecast status names them"

      - alert: WipecastDeliveryFailed
        expr: increase(wipecast_failures_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A node of {{ $labels.instance }} used up its attempts; wipecast failures says why"

      - alert: WipecastSettlingSlowly
        expr: histogram_quantile(0.99, rate(wipecast_settle_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of events at {{ $labels.instance }} take more than a second to settle"

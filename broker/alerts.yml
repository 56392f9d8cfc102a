# Prometheus alert rules for a Wipecast broker. WipecastBrokerDown expects the scrape job to be named "wipecast".
groups:
  - name: wipecast
    rules:
      - alert: WipecastBrokerDown
        expr: up{job="wipecast"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer; without a broker no node stays fresh"

      - alert: WipecastBrokerNotReady
        expr: wipecast_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} accepts no announcements; /readyz says why"

      - alert: WipecastNodeUnfresh
        expr: wipecast_unfresh_nodes > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Nodes not fresh at {{ $labels.instance }}: {{ $value }}; wipecast status says why"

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

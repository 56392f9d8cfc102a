# For `promtool test rules`. Broker "well" has only passing troubles; broker "ill" has lasting ones.
rule_files: [../../broker/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="wipecast", instance="well"}', values: 1 0 1x20}
      - {series: 'up{job="wipecast", instance="ill"}', values: 1 0x20}
      - {series: 'up{job="other", instance="other"}', values: 0x20}
      - {series: 'wipecast_ready{instance="well"}', values: 1 0 1x20}
      - {series: 'wipecast_ready{instance="ill"}', values: 1 0x20}
      - {series: 'wipecast_unfresh_nodes{instance="well"}', values: 0 1 0x20}
      - {series: 'wipecast_unfresh_nodes{instance="ill"}', values: 0 2x20}
      - {series: 'wipecast_lost_nodes{instance="well"}', values: 0x20}
      - {series: 'wipecast_lost_nodes{instance="ill"}', values: 0 1 0x20}
      - {series: 'wipecast_failures_total{instance="well"}', values: 7 7 0x20}
      - {series: 'wipecast_failures_total{instance="ill"}', values: 7 8x20}
      - {series: 'wipecast_settle_seconds_bucket{instance="well", le="1"}', values: 0+999x20}
      - {series: 'wipecast_settle_seconds_bucket{instance="well", le="5"}', values: 0+1000x20}
      - {series: 'wipecast_settle_seconds_bucket{instance="well", le="+Inf"}', values: 0+1000x20}
      - {series: 'wipecast_settle_seconds_bucket{instance="ill", le="1"}', values: 0+950x20}
      - {series: 'wipecast_settle_seconds_bucket{instance="ill", le="5"}', values: 0+1000x20}
      - {series: 'wipecast_settle_seconds_bucket{instance="ill", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: WipecastBrokerDown}
      - eval_time: 2m
        alertname: WipecastBrokerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: wipecast, instance: ill}
            exp_annotations: {summary: "ill does not answer; without a broker no node stays fresh"}
      - {eval_time: 1m, alertname: WipecastBrokerNotReady}
      - eval_time: 2m
        alertname: WipecastBrokerNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: ill}
            exp_annotations: {summary: "ill accepts no announcements; /readyz says why"}
      - {eval_time: 1m, alertname: WipecastNodeUnfresh}
      - eval_time: 2m
        alertname: WipecastNodeUnfresh
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "Nodes not fresh at ill: 2; wipecast status says why"}
      - eval_time: 1m
        alertname: WipecastNodeLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "Nodes lost at ill: 1; wipecast status names them"}
      - {eval_time: 2m, alertname: WipecastNodeLost}
      - eval_time: 3m
        alertname: WipecastDeliveryFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "A node of ill used up its attempts; wipecast failures says why"}
      - {eval_time: 7m, alertname: WipecastDeliveryFailed}
      - {eval_time: 9m, alertname: WipecastSettlingSlowly}
      - eval_time: 12m
        alertname: WipecastSettlingSlowly
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations: {summary: "Over 1% of events at ill take more than a second to settle"}

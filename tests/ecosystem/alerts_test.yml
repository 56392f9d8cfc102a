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
      - {series: 'wipecast_leading{instance="well"}', values: 1x20}
      - {series: 'wipecast_leading{instance="ill"}', values: 1x20}
      - {series: 'wipecast_unfresh_nodes{instance="well"}', values: 0 1 0x20}
      - {series: 'wipecast_unfresh_nodes{instance="ill"}', values: 0 2x20}
      - {series: 'wipecast_absent_nodes{instance="well"}', values: 0 1 0x20}
      - {series: 'wipecast_absent_nodes{instance="ill"}', values: 0 1x20}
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
      - {eval_time: 1m, alertname: WipecastNodeAbsent}
      - eval_time: 20m
        alertname: WipecastNodeAbsent
        exp_alerts:
          - exp_labels: {severity: critical, instance: ill}
            exp_annotations:
              summary: "Durable nodes absent at ill: 1; their caches may be stale, and wipecast status names them"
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

  - name: a failover fires nothing, and nor does the standby before or after it
    interval: 1m
    input_series:
      - {series: 'wipecast_leading{job="wipecast", instance="a", pod="a"}', values: 1x4 0 0x20}
      - {series: 'wipecast_leading{job="wipecast", instance="b", pod="b"}', values: 0x4 0 1x20}
      - {series: 'wipecast_ready{job="wipecast", instance="a", pod="a"}', values: 1x4 0 0x20}
      - {series: 'wipecast_ready{job="wipecast", instance="b", pod="b"}', values: 0x4 0 1x20}
      - {series: 'wipecast_term{job="wipecast", instance="a", pod="a"}', values: 40x4 40 41x20}
      - {series: 'wipecast_term{job="wipecast", instance="b", pod="b"}', values: 0 40x4 41x20}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: []}

  - name: a group without a leader is not hidden by one that has a leader
    interval: 1m
    input_series:
      - {series: 'wipecast_leading{job="wipecast", group="well", instance="a"}', values: 1x5}
      - {series: 'wipecast_leading{job="wipecast", group="ill", instance="b"}', values: 1 0x5}
      - {series: 'wipecast_leading{job="wipecast", group="ill", instance="c"}', values: 0x5}
      - {series: 'wipecast_leading{job="unlabelled", instance="d"}', values: 1 0 0 1x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: WipecastNoLeader}
      - eval_time: 2m
        alertname: WipecastNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: wipecast, group: ill}
            exp_annotations: {summary: "No broker of ill leads, so no node is fresh; /readyz says why"}
          - exp_labels: {severity: critical, job: unlabelled}
            exp_annotations: {summary: "No broker of unlabelled leads, so no node is fresh; /readyz says why"}

  - name: takeovers count between scrapes too; a rolling restart and a restored database are not flapping
    interval: 1m
    input_series:
      - {series: 'wipecast_leading{group="ill", instance="a"}', values: 1 0 1 0 0x20}
      - {series: 'wipecast_leading{group="ill", instance="b"}', values: 0 1 0 0 1x20}
      - {series: 'wipecast_term{group="ill", instance="a"}', values: 7 8 11x20}
      - {series: 'wipecast_term{group="ill", instance="b"}', values: 7 8 11x20}
      - {series: 'wipecast_leading{group="rolling", instance="c"}', values: 1x20}
      - {series: 'wipecast_term{group="rolling", instance="c"}', values: 7 8 9 10x20}
      - {series: 'wipecast_leading{group="restored", instance="d"}', values: 1x20}
      - {series: 'wipecast_term{group="restored", instance="d"}', values: 50 20x20}
      - {series: 'wipecast_leading{group="starting", instance="e"}', values: 0 1x20}
      - {series: 'wipecast_term{group="starting", instance="e"}', values: 0 50x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: WipecastLeadershipFlapping}
      - eval_time: 3m
        alertname: WipecastLeadershipFlapping
        exp_alerts:
          - exp_labels: {severity: warning, group: ill}
            exp_annotations: {summary: "Takeovers in ill in 15 minutes: 4; the brokers' logs say why"}
      - {eval_time: 16m, alertname: WipecastLeadershipFlapping}

  - name: a source that lags for a moment is let be
    interval: 1m
    input_series:
      - {series: 'wipecast_source_withheld_entities{instance="a", source="well"}', values: 0 1 0x5}
      - {series: 'wipecast_source_withheld_entities{instance="a", source="ill"}', values: 0 2 2 0x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: WipecastSourceLagging}
      - eval_time: 2m
        alertname: WipecastSourceLagging
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, source: ill}
            exp_annotations: {summary: "Source ill lags at a, so caches are bypassed; wipecast status says why"}
      - {eval_time: 3m, alertname: WipecastSourceLagging}

  - name: an unannounced write counts even in a series' first sample; an old one does not, even after a gap
    interval: 1m
    input_series:
      - {series: 'wipecast_cache_unannounced_writes_total{entity="well"}', values: 0x60}
      - {series: 'wipecast_cache_unannounced_writes_total{entity="old"}', values: 3x5 _x14 3x40}
      - {series: 'wipecast_cache_unannounced_writes_total{entity="grown"}', values: 0x28 1x30}
      - {series: 'wipecast_cache_unannounced_writes_total{entity="new"}', values: _x29 1x30}
    alert_rule_test:
      - {eval_time: 28m, alertname: WipecastUnannouncedWrite}
      - eval_time: 30m
        alertname: WipecastUnannouncedWrite
        exp_alerts:
          - exp_labels: {severity: warning, entity: grown}
            exp_annotations: {summary: "A cache of grown held a stale value that no event was for; wipecast failures names the key"}
          - exp_labels: {severity: warning, entity: new}
            exp_annotations: {summary: "A cache of new held a stale value that no event was for; wipecast failures names the key"}
      - {eval_time: 46m, alertname: WipecastUnannouncedWrite}

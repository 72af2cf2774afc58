# For `promtool test rules`, on the rules of a release `demo` in the namespace `apps`.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a handover, a pod scraped twice and another Lease's trouble raise nothing
    interval: 1m
    input_series:
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="leader"}', values: 1 1 0 0 0 0 0}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="leader"}', values: 0 0 0 1 1 1 1}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="leader",job="2"}', values: 0 0 0 1 1 1 1}
      - {series: 'leasehold_state{lease="apps/other",pod="c",state="leader"}', values: 0x6}
      - {series: 'leasehold_terms_started_total{lease="apps/demo",pod="b"}', values: 0 0 0 1 1 1 1}
      - {series: 'leasehold_drain_age_seconds{lease="apps/demo",pod="a"}', values: 0 0 15 0 0 0 0}
      - {series: 'leasehold_api_errors_total{lease="apps/demo",pod="b",operation="renew"}', values: 0 0 0 0 1 1 1}
      - {series: 'leasehold_api_errors_total{lease="apps/demo",pod="a",operation="watch"}', values: 0+9x6}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[10m])
        eval_time: 6m
        exp_samples: []

  - name: nobody leads, and then every pod is gone
    interval: 1m
    input_series:
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="leader"}', values: 1 0 0 0 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: LeaseholdNoLeader, exp_alerts: []}
      - eval_time: 2m
        alertname: LeaseholdNoLeader
        exp_alerts: &no-leader
          - exp_labels: {lease: apps/demo, severity: critical}
            exp_annotations:
              summary: No pod leads apps/demo.
              description: Run `leasehold status` in a sidecar; it says what that pod waits for.
      - {eval_time: 4m, alertname: LeaseholdNoLeader, exp_alerts: *no-leader}

  - name: a pause is no emergency, but a long one is reported, and so is no leader after it
    interval: 1m
    input_series:
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="leader"}', values: 1 0x20}
      - {series: 'leasehold_paused{lease="apps/demo",pod="a"}', values: 0 1x16 0x3}
    alert_rule_test:
      - {eval_time: 15m, alertname: LeaseholdPaused, exp_alerts: []}
      - {eval_time: 17m, alertname: LeaseholdNoLeader, exp_alerts: []}
      - eval_time: 16m
        alertname: LeaseholdPaused
        exp_alerts:
          - exp_labels: {lease: apps/demo, severity: warning}
            exp_annotations:
              summary: apps/demo has been paused for 15 minutes.
              description: Nobody leads until someone runs `leasehold resume`.
      - {eval_time: 19m, alertname: LeaseholdNoLeader, exp_alerts: *no-leader}

  - name: two pods lead for longer than scrapes can disagree
    interval: 1m
    input_series:
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="leader"}', values: 1 1 1}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="leader"}', values: 0 1 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: LeaseholdSeveralLeaders, exp_alerts: []}
      - eval_time: 2m
        alertname: LeaseholdSeveralLeaders
        exp_alerts:
          - exp_labels: {lease: apps/demo, severity: critical}
            exp_annotations:
              summary: More than one pod leads apps/demo.
              description: Look for pods with haMode disabled, or that reach different API servers.

  - name: the lead goes back and forth
    interval: 1m
    input_series:
      - {series: 'leasehold_terms_started_total{lease="apps/demo",pod="a"}', values: 0x15 1 1 2 2 3 3}
      - {series: 'leasehold_terms_started_total{lease="apps/demo",pod="b"}', values: 0x15 0 1 1 2 2 3}
    alert_rule_test:
      - {eval_time: 19m, alertname: LeaseholdFlapping, exp_alerts: []}
      - eval_time: 21m
        alertname: LeaseholdFlapping
        exp_alerts:
          - exp_labels: {lease: apps/demo, severity: warning}
            exp_annotations:
              summary: More than five terms of apps/demo began in 15 minutes.
              description: leasehold_terms_ended_total and the Lease's Events give the reasons.

  - name: a drain outlasts two minutes
    interval: 1m
    input_series:
      - {series: 'leasehold_drain_age_seconds{lease="apps/demo",pod="a"}', values: 0+60x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: LeaseholdDrainStuck, exp_alerts: []}
      - eval_time: 3m
        alertname: LeaseholdDrainStuck
        exp_alerts:
          - exp_labels: {lease: apps/demo, pod: a, severity: warning}
            exp_annotations:
              summary: a holds apps/demo for an app that has not stopped.
              description: Nobody leads meanwhile. Deleting the pod forces the move.

  - name: renewals keep failing, and then recover
    interval: 1m
    input_series:
      - {series: 'leasehold_api_errors_total{lease="apps/demo",pod="a",operation="renew"}', values: 0x5 2 4 6x8}
    alert_rule_test:
      - {eval_time: 6m, alertname: LeaseholdRenewalsFailing, exp_alerts: []}
      - eval_time: 7m
        alertname: LeaseholdRenewalsFailing
        exp_alerts:
          - exp_labels: {lease: apps/demo, pod: a, severity: warning}
            exp_annotations:
              summary: a keeps failing to renew apps/demo.
              description: The sidecar's log names the API server's error.
      - {eval_time: 14m, alertname: LeaseholdRenewalsFailing, exp_alerts: []}

  - name: the fence is removed
    interval: 1m
    input_series:
      - {series: 'leasehold_admission_fence_failing{lease="apps/demo",pod="a"}', values: 0x3 1x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: LeaseholdFenceNotInForce, exp_alerts: []}
      - eval_time: 6m
        alertname: LeaseholdFenceNotInForce
        exp_alerts:
          - exp_labels: {lease: apps/demo, pod: a, severity: warning}
            exp_annotations:
              summary: The admission fence of apps/demo is not in force.
              description: No new term can begin. Run `leasehold status` in that pod for the cause.

  - name: a leader rides out an outage, which raises only this alert and that of its renewals
    interval: 1m
    input_series:
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="leader"}', values: 1x6}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="leader"}', values: 0x6}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="candidate"}', values: 1x6}
      - {series: 'leasehold_terms_started_total{lease="apps/demo",pod="a"}', values: 1x6}
      - {series: 'leasehold_api_errors_total{lease="apps/demo",pod="a",operation="renew"}', values: 0+30x4 120 120}
      - {series: 'leasehold_riding_out{lease="apps/demo",pod="a"}', values: 0 1 1 1 1 0 0}
      - {series: 'leasehold_riding_out{lease="apps/demo",pod="b"}', values: 0x6}
      - {series: 'leasehold_ride_out_remaining_seconds{lease="apps/demo",pod="a"}', values: 0 270 210 150 90 0 0}
      - {series: 'leasehold_ride_out_remaining_seconds{lease="apps/demo",pod="b"}', values: 0x6}
      - {series: 'leasehold_deputies{lease="apps/demo",pod="a"}', values: 2x6}
      - {series: 'leasehold_deputy_info{lease="apps/demo",pod="a",deputy="c"}', values: 1x6}
      - {series: 'leasehold_deputy_info{lease="apps/demo",pod="a",deputy="b"}', values: 1x6}
      - {series: 'leasehold_deputy_info{lease="apps/demo",pod="a",deputy="b",job="2"}', values: 1x6}
      - {series: 'leasehold_deputy_info{lease="apps/other",pod="a",deputy="d"}', values: 1x6}
    alert_rule_test:
      - {eval_time: 0m, alertname: LeaseholdRidingOut, exp_alerts: []}
      - eval_time: 2m
        alertname: LeaseholdRidingOut
        exp_alerts:
          - exp_labels: {lease: apps/demo, pod: a, severity: warning}
            exp_annotations:
              summary: a keeps apps/demo without the API server, for at most 3m 30s more.
              description: It leads on the word of b and c. Don't restart it or a deputy until it reaches the API server again.
      - {eval_time: 5m, alertname: LeaseholdRidingOut, exp_alerts: []}
    promql_expr_test:
      - expr: group by (alertname) (count_over_time(ALERTS[10m]))
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="LeaseholdRidingOut"}', value: 1}
          - {labels: '{alertname="LeaseholdRenewalsFailing"}', value: 1}

  - name: a leader is alone, then has a candidate that can't reach it, and then a deputy
    interval: 1m
    input_series:
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="leader"}', values: 1x16}
      - {series: 'leasehold_state{lease="apps/demo",pod="a",state="candidate"}', values: 0x16}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="leader"}', values: _x8 0x8}
      - {series: 'leasehold_state{lease="apps/demo",pod="b",state="candidate"}', values: _x8 1x8}
      - {series: 'leasehold_state{lease="apps/other",pod="c",state="candidate"}', values: 1x16}
      - {series: 'leasehold_deputies{lease="apps/demo",pod="a"}', values: 0x14 1 1}
      - {series: 'leasehold_deputies{lease="apps/demo",pod="b"}', values: _x8 0x6 1 1}
    alert_rule_test:
      - {eval_time: 7m, alertname: LeaseholdNoDeputy, exp_alerts: []}
      - {eval_time: 12m, alertname: LeaseholdNoDeputy, exp_alerts: []}
      - eval_time: 13m
        alertname: LeaseholdNoDeputy
        exp_alerts:
          - exp_labels: {lease: apps/demo, pod: a, severity: warning}
            exp_annotations:
              summary: a leads apps/demo with no deputy, so it can't ride out an outage.
              description: Check that the other pods can reach its port 4042. Run `leasehold status` in one of them for the cause.
      - {eval_time: 15m, alertname: LeaseholdNoDeputy, exp_alerts: []}

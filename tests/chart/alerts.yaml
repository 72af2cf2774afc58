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

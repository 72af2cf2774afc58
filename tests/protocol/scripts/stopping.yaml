# When a term ends by choice, the Lease is kept until the work has ended.

# The client stops, then confirms with the term's token, and campaigns again.
handover:
  setup: {tapped: true}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - hand_over_to: b
    - expect_stopping: [a, handover]
    - expect_holder: a
    - expect_no_change: 0.5
    - finish_work: a
    - expect_confirmation: a
    - expect_work: b
    - hand_over_to: a
    - expect_stopping: [b, handover]
    - finish_work: b
    - expect_work: a

# A term outlasts its first grant and heartbeat. Work that is then slower to stop than the Lease
# lasts may be killed or waited for, but the next term never begins beside it.
slow_work:
  setup: {timings: fast, heartbeat: 3s}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - expect_no_change: 3.2
    - hand_over_to: b
    - expect_stopping: [a, handover]
    - wait: 4.5
    - finish_work: a
    - expect_work: b

# On SIGTERM the client waits for the work, and then withdraws.
app_shutdown:
  steps:
    - start: a
    - expect_work: a
    - start: b
    - terminate_app: a
    - expect_stopping: a
    - expect_no_change: 0.5
    - expect_holder: a
    - finish_work: a
    - expect_work: b
    - expect_app_exit: a
    - expect_state: [a, stopped, stop_requested]

# A sidecar that gets SIGTERM waits for the work. The client joins the next sidecar.
sidecar_shutdown:
  steps:
    - start: a
    - expect_work: a
    - start: b
    - terminate_sidecar: a
    - expect_stopping: [a, shutdown]
    - expect_no_change: 0.5
    - finish_work: a
    - expect_work: b
    - expect_sidecar_exit: a
    - start_sidecar: a
    - kill_app: b
    - expect_work: a

# The client withdraws, and reports the failure.
failed_work:
  steps:
    - start: a
    - expect_work: a
    - start: b
    - fail_work: a
    - expect_work: b
    - expect_app_exit: [a, failure]
    - expect_state: [a, stopped, stop_requested]

# Another program may end the term, but only the client confirms.
strangers_stop:
  steps:
    - start: a
    - expect_work: a
    - start: b
    - stranger_stops: a
    - expect_stopping: [a, stop_requested]
    - expect_no_change: 0.5
    - finish_work: a
    - expect_work: b

# The client confirms only for itself.
strangers_grant:
  setup: {timings: fast}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - stranger_gets_grant: a
    - hand_over_to: b
    - expect_stopping: [a, handover]
    - finish_work: a
    - expect_work: b

# When something fails, the work is told to stop before another pod can lead.

# The lifeline closes, so nobody waits for the minute that this Lease lasts.
killed_app:
  steps:
    - start: a
    - expect_work: a
    - start: b
    - kill_app: a
    - expect_work: b
    - expect_state: [a, stopped, app_down]

# The heartbeats end, so the sidecar gives up on the app, which stops as soon as it wakes.
hung_app:
  setup: {timings: fast, heartbeat: 3s}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - freeze_app: a
    - expect_work: b
    - thaw_app: a
    - expect_stopping: [a, renew_failed, app_down, sidecar_lost]

# Nothing tells the client, so its own timer must. Later it leads again.
frozen_sidecar:
  setup: {timings: fast, patient: true}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - freeze_sidecar: a
    - expect_work: b
    - expect_stopping: [a, renew_failed]
    - finish_work: a
    - thaw_sidecar: a
    - kill_app: b
    - expect_work: a

# A silence of half a grant is no reason to stop.
stalled_sidecar:
  setup: {timings: medium}
  steps:
    - start: a
    - expect_work: a
    - freeze_sidecar: a
    - expect_no_change: 4
    - thaw_sidecar: a
    - expect_no_change: 0.3

# The end of the stream ends the term. Later the client joins the next sidecar.
killed_sidecar:
  setup: {timings: fast, patient: true}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - kill_sidecar: a
    - expect_stopping: [a, sidecar_lost]
    - expect_work: b
    - finish_work: a
    - start_sidecar: a
    - kill_app: b
    - expect_work: a

# The new sidecar resumes the Lease, and its term waits for the old work.
restarted_sidecar:
  setup: {state_dir: true}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - kill_sidecar: a
    - expect_stopping: [a, sidecar_lost]
    - start_sidecar: a
    - expect_no_change: 0.7
    - expect_holder: a
    - terminate_app: b
    - expect_app_exit: b
    - finish_work: a
    - expect_work: a

# The sidecar takes the break for a confirmation, so the term ends at once.
broken_connection:
  setup: {tapped: true}
  steps:
    - start: a
    - expect_work: a
    - break_connections: a
    - expect_stopping: [a, sidecar_lost]
    - expect_no_change: 0.3
    - finish_work: a
    - expect_work: a

# The client leaves it to the sidecar to record why the term ended, and takes up the next one.
lost_term:
  setup: {timings: fast, patient: true}
  steps:
    - start: a
    - expect_work: a
    - cut_off: a
    - expect_stopping: [a, renew_failed]
    - finish_work: a
    - expect_state: [a, candidate, renew_failed]
    - reconnect: a
    - expect_work: a

# The term ends at once, and a new one follows.
deleted_lease:
  setup: {timings: fast, patient: true}
  steps:
    - start: a
    - expect_work: a
    - delete_lease_under: a
    - expect_stopping: [a, lease_lost]
    - finish_work: a
    - expect_work: a

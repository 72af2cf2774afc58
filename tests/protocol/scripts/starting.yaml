# Work starts only under a grant. The steps are explained in ../runner.py.

# A follower does no work, and withdraws when it is asked to exit.
follower:
  steps:
    - start: a
    - expect_work: a
    - start: b
    - expect_no_change: 0.3
    - terminate_app: b
    - expect_app_exit: b
    - expect_state: [b, stopped]

# Being attached is not leading.
no_api_server:
  steps:
    - cut_off: a
    - start: a
    - expect_no_change: 0.3
    - reconnect: a
    - expect_work: a

# The app may start before the sidecar, its socket and its secret exist.
absent_sidecar:
  setup: {auth_file: true, unix_socket: true}
  steps:
    - start_app: a
    - expect_no_change: 0.3
    - start_sidecar: a
    - expect_work: a
    - terminate_app: a
    - expect_stopping: a
    - finish_work: a
    - expect_app_exit: a
    - expect_state: [a, stopped, stop_requested]

# Asking again would not help, so the client gives up.
wrong_secret:
  setup: {auth_file: true}
  steps:
    - start_sidecar: a
    - give_wrong_secret: a
    - start_app: a
    - expect_app_exit: [a, failure]

# A second app on one sidecar neither works nor stops the first.
second_app:
  steps:
    - start: a
    - expect_work: a
    - start_app: a
    - expect_no_change: 0.5
    - terminate_app: a
    - expect_app_exit: a
    - expect_no_change: 0.2
    - expect_state: [a, leader]

# A grant counts from when the request was sent, so these have run out when they arrive.
late_answers:
  setup: {timings: fast, tapped: true}
  steps:
    - delay_answers: [a, 3.1]
    - start: a
    - expect_no_change: 3.5

# Every grant on this stream has run out when it arrives, so the client must open another.
late_attachment:
  setup: {timings: fast, tapped: true}
  steps:
    - start_sidecar: a
    - freeze_sidecar: a
    - start_app: a
    - expect_request: a
    - expect_no_change: 3.1
    - thaw_sidecar: a
    - expect_work: a

# A token above 2^53 reaches the work, and comes back, whole.
large_tokens:
  setup: {large_tokens: true, tapped: true}
  steps:
    - start: a
    - expect_work: a
    - start: b
    - hand_over_to: b
    - expect_stopping: [a, handover]
    - finish_work: a
    - expect_confirmation: a
    - expect_work: b

# Without a Lease every term has token 0, and the next one is still a new term.
ha_disabled:
  setup: {ha_disabled: true}
  steps:
    - start: a
    - expect_work: a
    - kill_sidecar: a
    - expect_stopping: [a, sidecar_lost]
    - finish_work: a
    - start_sidecar: a
    - expect_work: a

openapi: 3.1.0
info:
  title: leasehold
  version: 0.1.0
  description: |
    The HTTP API of the leasehold sidecar. A *grant* is a "you lead" answer. It ends
    `waitedMs + validForMs` after the app sent its request, or when the app confirms that it has
    stopped. No request has a body, and every answer is `Cache-Control: no-store`.

    Each grant has an owner: the `Leasehold-Owner` header of the request (at most 128 bytes), else
    its `User-Agent`. A stop, a lifeline or a heartbeat speaks only for its owner.
servers:
  - url: http://127.0.0.1:4040
tags:
  - name: app
    description: Served on `--listen`.
  - name: ops
    description: Served on `--ops-listen`, with no secret. Never a grant.
security:
  - {}
  - secret: []

paths:
  /leader:
    get:
      operationId: getLeader
      tags: [app]
      summary: Who leads. A grant when `leader` is true.
      description: |
        With `after` it waits for a change; a leader's wait ends after half of the validity left.
        With `Accept: text/event-stream` it answers as `/sse` does.
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/waitForChange"
      responses:
        "200": {$ref: "#/components/responses/LeadershipOrStream"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        "503": {$ref: "#/components/responses/TooManyWaiters"}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: headLeader
      tags: [app]
      summary: Shows only that the sidecar answers. Neither a grant nor a heartbeat.
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/waitForChange"
      responses: &head
        "200": {description: The sidecar answers.}
        default: {description: The status that a GET would be refused with.}

  /sse:
    get:
      operationId: streamLeader
      tags: [app]
      summary: The answer of `/leader` now, at each change and at each renewal.
      responses:
        "200":
          description: Server-sent events.
          content:
            text/event-stream:
              schema: &stream
                type: object
                description: One event, whose `data` is one line of JSON. Lines that begin with `:` are keep-alives.
                required: [data]
                properties:
                  data:
                    type: string
                    contentMediaType: application/json
                    contentSchema: {$ref: "#/components/schemas/Leadership"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        "503": {$ref: "#/components/responses/TooManyWaiters"}
        default: {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: getName
      tags: [app]
      summary: The leader's name, for apps written for the old leader-elector sidecar.
      description: Parameters are ignored. An answer that names this pod is a grant until the caller's next poll, going by its habit, up to a minute.
      responses:
        "200":
          description: The `name` field of `/leader`.
          content:
            application/json:
              schema:
                type: object
                required: [name]
                additionalProperties: false
                properties:
                  name: {type: string}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: headName
      tags: [app]
      summary: Shows only that the sidecar answers. Neither a grant nor a heartbeat.
      responses: *head

  /fence:
    get:
      operationId: fence
      tags: [app]
      summary: May I act? Ask before each mutation.
      parameters:
        - name: token
          in: query
          description: Say yes only in this term.
          schema: {$ref: "#/components/schemas/Token"}
          example: 8123
        - name: for
          in: query
          description: Say yes only with this much validity left. More than there could ever be is 400.
          schema: {$ref: "#/components/schemas/Duration"}
          example: 3s
        - name: wait
          in: query
          description: Wait this long for a yes.
          schema: {$ref: "#/components/schemas/Duration"}
          example: 10ms
      responses:
        "200":
          description: A grant.
          content:
            application/json:
              schema:
                type: object
                required: [token, tokenText, validForMs, waitedMs]
                additionalProperties: false
                properties:
                  token: {$ref: "#/components/schemas/Token"}
                  tokenText: {$ref: "#/components/schemas/TokenText"}
                  validForMs: {$ref: "#/components/schemas/ValidForMs"}
                  waitedMs: {$ref: "#/components/schemas/WaitedMs"}
        "409":
          description: "No: `not_leader`, `stale_token` or `expiring`."
          content: &problem
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        "503": {$ref: "#/components/responses/TooManyWaiters"}
        default: {$ref: "#/components/responses/Problem"}

  /stop:
    get:
      operationId: mustStop
      tags: [app]
      summary: Must I stop? Changes nothing.
      parameters:
        - name: token
          in: query
          description: The term in question; by default the present one.
          schema: {$ref: "#/components/schemas/Token"}
          example: 8123
        - name: wait
          in: query
          description: Wait this long for the term to end, but at most half of the validity left.
          schema: {$ref: "#/components/schemas/Duration"}
          example: 10ms
      responses:
        "200":
          description: "`stop` is true once that term is over."
          content:
            application/json:
              schema:
                type: object
                required: [stop, reason]
                additionalProperties: false
                properties:
                  stop: {type: boolean}
                  reason: {$ref: "#/components/schemas/Reason"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        "503": {$ref: "#/components/responses/TooManyWaiters"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: confirmStop
      tags: [app]
      summary: My guarded work has ended. Ends the term; the Lease is released once no grant is open.
      parameters:
        - name: rejoin
          in: query
          description: Stay a candidate. By default true under an `auto` campaign, false under `manual`.
          schema: {type: boolean}
          example: true
        - name: token
          in: query
          description: Refuse if the app has been told a later token than this.
          schema: {$ref: "#/components/schemas/Token"}
          example: 8123
        - name: wait
          in: query
          description: Wait this long for the release; by default `1s`.
          schema: {$ref: "#/components/schemas/Duration"}
          example: 10ms
      responses:
        "200":
          description: The Lease is known not to be ours.
          content:
            application/json:
              schema:
                type: object
                required: [released]
                additionalProperties: false
                properties:
                  released: {const: true}
        "202":
          description: Not released yet. The sidecar keeps trying.
          content:
            application/json:
              schema:
                type: object
                required: [released]
                additionalProperties: false
                properties:
                  released: {const: false}
        "409":
          description: "`stale_token`: nothing was stopped."
          content: *problem
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        default: {$ref: "#/components/responses/Problem"}

  /drain:
    post:
      operationId: beginStop
      tags: [app]
      summary: I have begun to stop. Ends the term, and confirms nothing.
      parameters:
        - name: token
          in: query
          description: The term to end; by default the present one. One that is over is left alone.
          schema: {$ref: "#/components/schemas/Token"}
          example: 8123
      responses:
        "200":
          description: The present state.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Leadership"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        default: {$ref: "#/components/responses/Problem"}

  /start:
    post:
      operationId: start
      tags: [app]
      summary: Become a candidate, and switch to a `manual` campaign. Idempotent.
      parameters:
        - name: attach
          in: query
          description: Be a candidate while this request stays open. The answer is a stream.
          schema: {type: boolean}
          example: false
        - name: lifeline
          in: query
          description: Needs `attach=true`. It promises that only the app's death closes the socket, so a close confirms the stop.
          schema: {type: boolean}
          example: false
        - name: heartbeat
          in: query
          description: Promises a request this often. A missed one ends the term.
          schema: {$ref: "#/components/schemas/Duration"}
          example: 1m
      responses:
        "200": {$ref: "#/components/responses/LeadershipOrStream"}
        "409":
          description: "`already_attached`: one attachment at a time."
          content: *problem
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        default: {$ref: "#/components/responses/Problem"}

  /status:
    get:
      operationId: getStatus
      tags: [app, ops]
      summary: For people and monitoring. Neither a grant nor a heartbeat.
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/waitForChange"
      responses:
        "200":
          description: The fields of `/leader`, and a summary.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Fields"
                required: [summary]
                unevaluatedProperties: false
                properties:
                  summary: {type: string, description: A sentence on what this pod waits for.}
                  priority: {type: integer, description: A higher pod gets a free Lease first. A standby has -1.}
                  rideOut:
                    type: object
                    description: Only with `--ride-out`.
                    required: [riding, deputies, remainingMs, error]
                    additionalProperties: false
                    properties:
                      riding: {type: boolean, description: This pod keeps the Lease on its deputies' word.}
                      deputies: {type: array, items: {type: string}, description: The identities of the holder's deputies.}
                      remainingMs: {type: integer, minimum: 0, description: 'While it rides, for how much longer it can.'}
                      error: {type: string, description: Why this pod can't reach the holder.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        "503": {$ref: "#/components/responses/TooManyWaiters"}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: headStatus
      tags: [app, ops]
      summary: As GET, without the body.
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/waitForChange"
      responses: *head

  /healthz:
    get:
      operationId: getHealth
      tags: [app, ops]
      summary: Passes while the process works, also as a follower and with the API server down.
      responses:
        "200":
          description: The process works.
          content:
            application/json:
              schema:
                const: {ok: true}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: headHealth
      tags: [app, ops]
      summary: As GET, without the body.
      responses: *head

  /metrics:
    get:
      operationId: getMetrics
      tags: [ops]
      summary: Prometheus metrics.
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/OriginRefused"}
        default: {$ref: "#/components/responses/Problem"}
    head:
      operationId: headMetrics
      tags: [ops]
      summary: As GET, without the body.
      responses: *head

components:
  securitySchemes:
    secret:
      type: http
      scheme: bearer
      description: The content of `--auth-file`, when that is set.

  parameters:
    after:
      name: after
      in: query
      description: Answer once the revision differs from this one.
      schema: {type: string}
      example: k3f9-7
    waitForChange:
      name: wait
      in: query
      description: With `after`, answer after this long at the latest; by default `30s`.
      schema: {$ref: "#/components/schemas/Duration"}
      example: 10ms

  responses:
    LeadershipOrStream:
      description: The present state, or a stream of states.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Leadership"}
        text/event-stream:
          schema: *stream
    BadRequest:
      description: "`bad_parameter` (unknown, repeated or malformed) or `bad_request`."
      content: *problem
    Unauthorized:
      description: "`unauthorized`: the secret is missing or wrong."
      content: *problem
    OriginRefused:
      description: "`origin_refused`: the request has an `Origin` header."
      content: *problem
    TooManyWaiters:
      description: "`too_many_waiters`. Requests that don't wait are still served."
      content: *problem
    Problem:
      description: A request that is too large or too slow.
      content: *problem

  schemas:
    Duration:
      type: string
      pattern: '^\+?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'
      description: As in Go, such as `500ms` or `1m30s`. A `wait` is at most `5m`, and a `heartbeat` at most `24h`.
    Token:
      type: integer
      format: uint64
      minimum: 0
      maximum: 18446744073709551615
      description: Above that of every earlier term of this Lease name. 0 unless leader, and with `--ha-mode disabled`.
    TokenText:
      type: string
      pattern: "^[0-9]+$"
      description: The token in decimal, for JSON readers that round integers above 2^53.
    ValidForMs:
      type: integer
      minimum: 0
      description: How much longer the grant lasts. 0 unless leader.
    WaitedMs:
      type: integer
      minimum: 0
      description: How long the sidecar had held the request when it wrote this answer.
    Reason:
      description: Why the last term ended; `not_started` before the first, and empty while leading.
      enum: ["", stop_requested, shutdown, handover, app_down, renew_failed, lease_lost, unready, paused, not_started]
    Fields:
      type: object
      required: [leader, state, reason, name, identity, lease, campaign, token, tokenText, validForMs, heldForMs, waitedMs, revision, error]
      properties:
        leader: {type: boolean}
        state: {enum: [stopped, candidate, leader, draining]}
        reason: {$ref: "#/components/schemas/Reason"}
        name:
          type: string
          description: The holder. Empty if there is none, if its record has run out, or if it would equal `identity` while `leader` is false.
        identity: {type: string, description: This candidate's name.}
        lease: {type: string, description: "`NAMESPACE/NAME`."}
        campaign: {enum: [auto, manual]}
        token: {$ref: "#/components/schemas/Token"}
        tokenText: {$ref: "#/components/schemas/TokenText"}
        validForMs: {$ref: "#/components/schemas/ValidForMs"}
        heldForMs:
          type: integer
          minimum: 0
          description: On an attachment's stream during a drain, how much longer no other pod can lead unless the app confirms. Otherwise 0.
        waitedMs: {$ref: "#/components/schemas/WaitedMs"}
        revision: {type: string, description: Opaque. Changes with any field but the times.}
        error: {type: string, description: The failure that now stands in the way.}
    Leadership:
      $ref: "#/components/schemas/Fields"
      unevaluatedProperties: false
    Problem:
      type: object
      required: [status, code, title, detail]
      additionalProperties: false
      properties:
        status: {type: integer}
        code:
          description: Stable, unlike `title` and `detail`.
          enum:
            - not_leader
            - stale_token
            - expiring
            - already_attached
            - bad_parameter
            - bad_request
            - unauthorized
            - origin_refused
            - not_found
            - method_not_allowed
            - request_timeout
            - too_large
            - too_many_waiters
            - internal
        title: {type: string}
        detail: {type: string}

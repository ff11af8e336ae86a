openapi: 3.1.0
info:
  title: Redrive
  version: "1"
  description: |
    All that the monitor's pages do. Any replica answers for the whole installation.

    A list gives `next` while more may follow; pass it as `cursor`. A search hands back what it has
    after about half a second, so a page can be short or empty although it has `next`.
    A parameter that is unknown, empty or malformed gets a 400 that names it.
servers:
  - url: ..
security:
  - token: []
  - {}

paths:
  /api/openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: This file
      responses:
        "200": {description: The description of the API, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /api/overview:
    get:
      operationId: getOverview
      summary: Counts, receivers, replicas and recent activity
      responses:
        "200": {description: A recent reading, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Error"}

  /api/flows:
    get:
      operationId: listFlows
      summary: Every flow that has ever run, by name
      parameters:
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [flows]
                properties:
                  flows: {type: array, items: {$ref: "#/components/schemas/Flow"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /api/flows/{flow}:
    get:
      operationId: getFlow
      summary: A flow's configuration without secrets, its counts and its blocked keys
      parameters: [$ref: "#/components/parameters/flowName"]
      responses:
        "200":
          description: The flow
          content:
            application/json:
              schema:
                type: object
                required: [flow, totals, receivers, hours]
                properties:
                  flow: {$ref: "#/components/schemas/Flow"}
                  totals: {$ref: "#/components/schemas/Totals"}
                  receivers: {type: array, items: {$ref: "#/components/schemas/ReceiverStatus"}}
                  hours: {type: array, items: {$ref: "#/components/schemas/Period"}}
        default: {$ref: "#/components/responses/Error"}

  /api/flows/{flow}/pause:
    post:
      operationId: pauseFlow
      summary: Stop all sending of a flow, on every replica and across restarts
      parameters: [$ref: "#/components/parameters/flowName"]
      responses:
        "200": {$ref: "#/components/responses/Switched"}
        default: {$ref: "#/components/responses/Error"}

  /api/flows/{flow}/resume:
    post:
      operationId: resumeFlow
      summary: End a pause
      parameters: [$ref: "#/components/parameters/flowName"]
      responses:
        "200": {$ref: "#/components/responses/Switched"}
        default: {$ref: "#/components/responses/Error"}

  /api/messages:
    get:
      operationId: listMessages
      summary: Messages of one status, in brief
      description: |
        Escalated, waiting and held come oldest first, the others newest first. Held lists the entries that
        block an order key. A filter that means nothing for the status gets a 400.
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status", default: escalated}}
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/flow"
        - $ref: "#/components/parameters/receiver"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/custom_status"
        - $ref: "#/components/parameters/conversation"
        - $ref: "#/components/parameters/order_key"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/error"
        - $ref: "#/components/parameters/contains"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [messages]
                properties:
                  messages: {type: array, items: {$ref: "#/components/schemas/Summary"}}
                  next: {type: string}
                  unreadable: {type: integer, description: Values in the bucket that were passed over}
        default: {$ref: "#/components/responses/Error"}

  /api/messages/{key}:
    get:
      operationId: getMessage
      summary: A message with every attempt, stored or not
      parameters: [$ref: "#/components/parameters/key"]
      responses:
        "200":
          description: One item for a key, and for an id one for each receiver
          content:
            application/json:
              schema:
                type: object
                required: [messages]
                properties:
                  messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
        default: {$ref: "#/components/responses/Error"}

  /api/entries:
    get:
      operationId: listEntries
      summary: Whole entries, least recently written first
      description: A page ends early once its payloads exceed 16 MiB.
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/flow"
        - $ref: "#/components/parameters/receiver"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/custom_status"
        - $ref: "#/components/parameters/conversation"
        - $ref: "#/components/parameters/order_key"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/error"
        - $ref: "#/components/parameters/contains"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/Message"}}
                  next: {type: string}
                  unreadable: {type: integer, description: Values in the bucket that were passed over}
        default: {$ref: "#/components/responses/Error"}

  /api/entries/count:
    get:
      operationId: countEntries
      summary: Count the selected entries, by reading them
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/flow"
        - $ref: "#/components/parameters/receiver"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/custom_status"
        - $ref: "#/components/parameters/conversation"
        - $ref: "#/components/parameters/order_key"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/error"
        - $ref: "#/components/parameters/contains"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The count
          content:
            application/json:
              schema:
                type: object
                required: [entries, as_of]
                properties:
                  entries: {type: integer}
                  as_of: {type: string, description: For a redrive or discard of no more than these}
        default: {$ref: "#/components/responses/Error"}

  /api/entries/groups:
    get:
      operationId: groupEntries
      summary: Count the selected entries by cause, largest group first
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/flow"
        - $ref: "#/components/parameters/receiver"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/custom_status"
        - $ref: "#/components/parameters/conversation"
        - $ref: "#/components/parameters/order_key"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/error"
        - $ref: "#/components/parameters/contains"
        - $ref: "#/components/parameters/pageSize"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [groups]
                properties:
                  groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /api/entries/redrive:
    post:
      operationId: redriveEntries
      summary: Start to redrive the selected entries
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/flow"
        - $ref: "#/components/parameters/receiver"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/custom_status"
        - $ref: "#/components/parameters/conversation"
        - $ref: "#/components/parameters/order_key"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/error"
        - $ref: "#/components/parameters/contains"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/expected"
        - {name: rate, in: query, description: Redrives to start per second, schema: {type: number, minimum: 0.001}}
      responses:
        "202": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Error"}

  /api/entries/discard:
    post:
      operationId: discardEntries
      summary: Start to remove the selected entries
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/flow"
        - $ref: "#/components/parameters/receiver"
        - $ref: "#/components/parameters/reason"
        - $ref: "#/components/parameters/custom_status"
        - $ref: "#/components/parameters/conversation"
        - $ref: "#/components/parameters/order_key"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/error"
        - $ref: "#/components/parameters/contains"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/as_of"
        - $ref: "#/components/parameters/expected"
      responses:
        "202": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Error"}

  /api/entries/{key}:
    get:
      operationId: getEntry
      summary: One entry
      parameters: [$ref: "#/components/parameters/key"]
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        default: {$ref: "#/components/responses/Error"}

  /api/entries/{key}/payload:
    get:
      operationId: getPayload
      summary: The exact bytes that a redrive would send
      parameters:
        - $ref: "#/components/parameters/key"
        - {name: original, in: query, description: Give the payload as published instead, schema: {const: true}}
      responses:
        "200": {description: The payload, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: editPayload
      summary: Replace the payload for the next redrive; the original stays in the entry
      parameters: [$ref: "#/components/parameters/key"]
      requestBody: {description: Up to 64 MiB, content: {application/octet-stream: {}}}
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        default: {$ref: "#/components/responses/Error"}

  /api/operations/{id}:
    get:
      operationId: getOperation
      summary: The progress of a redrive or discard, until an hour after its end
      parameters: [$ref: "#/components/parameters/operation"]
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Error"}

  /api/operations/{id}/stop:
    post:
      operationId: stopOperation
      summary: Ask a redrive or discard to end
      parameters: [$ref: "#/components/parameters/operation"]
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "REDRIVE_HTTP_TOKEN, if it is set"}

  parameters:
    key: {name: key, in: path, required: true, description: "A key, flow.receiver.id, or an id", schema: {type: string}}
    flowName: {name: flow, in: path, required: true, schema: {type: string}}
    operation: {name: id, in: path, required: true, schema: {type: string}}
    id: {name: id, in: query, description: Ids or keys; each must have an entry, schema: {type: array, maxItems: 1000, items: {type: string}}}
    flow: {name: flow, in: query, schema: {type: string}}
    receiver: {name: receiver, in: query, schema: {type: string}}
    reason: {name: reason, in: query, description: "Such as timeout, http_503 or http_5xx", schema: {type: array, items: {type: string}}}
    custom_status: {name: custom_status, in: query, schema: {type: string}}
    conversation: {name: conversation, in: query, description: The conversation id, schema: {type: string}}
    order_key: {name: order_key, in: query, schema: {type: string}}
    since: {name: since, in: query, description: "A time ago such as 2h, a date, or an RFC 3339 time", schema: {type: string}}
    until: {name: until, in: query, description: As since; the time itself is outside, schema: {type: string}}
    error: {name: error, in: query, description: Text in the last error or response, schema: {type: string}}
    contains: {name: contains, in: query, description: Text in the payload, schema: {type: string}}
    pageSize: {name: limit, in: query, description: The size of the page, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
    cursor: {name: cursor, in: query, description: The value of next in the page before, schema: {type: string}}
    limit: {name: limit, in: query, description: Take no more entries than this, schema: {type: integer, minimum: 1}}
    all: {name: all, in: query, description: Needed if nothing else selects, schema: {const: true}}
    as_of: {name: as_of, in: query, description: From a count; leaves out entries stored after it, schema: {type: string}}
    expected: {name: expected, in: query, description: The count for the progress bar; it limits nothing, schema: {type: integer, minimum: 1}}

  responses:
    Error:
      description: |
        400 a bad parameter, 401 no valid token, 403 not local or from another site, 404 no such thing,
        405 another method, 409 the entry is being redriven or is unreadable, 413 too large,
        429 too many operations or wrong tokens, 503 NATS cannot be read
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
    Switched:
      description: The flow's state, and whether this request changed it
      content:
        application/json:
          schema:
            type: object
            required: [flow, paused, changed]
            properties: {flow: {type: string}, paused: {type: boolean}, changed: {type: boolean}}
    Entry: {description: The entry, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
    Operation: {description: The operation, content: {application/json: {schema: {$ref: "#/components/schemas/Operation"}}}}

  schemas:
    Time: {type: string, format: date-time}
    Base64: {type: string, contentEncoding: base64}
    Status: {type: string, enum: [escalated, retrying, waiting, held, completed, discarded]}
    Names: {type: [array, "null"], items: {type: string}}
    Headers: {type: object, additionalProperties: {type: array, items: {type: string}}}

    Overview:
      type: object
      required: [totals, receivers, replicas, activity, custom_statuses]
      properties:
        totals: {$ref: "#/components/schemas/Totals"}
        receivers: {type: array, items: {$ref: "#/components/schemas/ReceiverStatus"}}
        replicas: {type: array, items: {$ref: "#/components/schemas/Replica"}}
        activity:
          type: object
          required: [minutes, hours]
          properties:
            minutes: {type: array, description: "The last 60, oldest first", items: {$ref: "#/components/schemas/Period"}}
            hours: {type: array, description: "The last 24, oldest first", items: {$ref: "#/components/schemas/Period"}}
        custom_statuses:
          type: array
          items: {type: object, required: [name, entries], properties: {name: {type: string}, entries: {type: integer}}}
        custom_statuses_at: {$ref: "#/components/schemas/Time", description: When they were counted; absent until the first count has ended}

    Totals:
      type: object
      required: [backlog, retrying, waiting, held, escalated]
      properties:
        backlog: {type: integer}
        retrying: {type: integer}
        waiting: {type: integer, description: Awaiting an acknowledgment}
        held: {type: integer}
        escalated: {type: integer}
        oldest: {$ref: "#/components/schemas/Time", description: When the oldest entry was stored}

    Period:
      type: object
      required: [start, completed, failed, escalated]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        completed: {type: integer}
        failed: {type: integer, description: Attempts}
        escalated: {type: integer}

    ReceiverStatus:
      type: object
      description: As in `redrive status --json`
      required: [flow, receiver, backlog, in_progress, held, stored, paused, outage]
      properties:
        flow: {type: string}
        receiver: {type: string}
        backlog: {type: integer}
        in_progress: {type: integer}
        held: {type: integer}
        stored: {type: integer}
        oldest: {$ref: "#/components/schemas/Time"}
        running: {type: integer}
        waiting: {type: integer}
        redrives: {type: integer}
        notifications: {type: integer}
        blocked_keys: {type: integer}
        blocked:
          type: array
          items:
            type: object
            properties:
              order_key: {type: string}
              entry: {type: string}
              since: {$ref: "#/components/schemas/Time"}
              held: {type: integer}
        paused: {type: boolean}
        paused_since: {$ref: "#/components/schemas/Time"}
        outage: {type: boolean}
        outage_since: {$ref: "#/components/schemas/Time"}
        at_ceiling: {type: boolean}
        removed: {type: boolean}
        replicas: {type: integer}

    Replica:
      type: object
      required: [id, host, started, flows]
      properties:
        id: {type: string}
        host: {type: string}
        version: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        flows: {$ref: "#/components/schemas/Names"}
        trouble: {type: string, description: Why it is not ready}

    Flow:
      type: object
      required: [name]
      properties:
        name: {type: string}
        subjects: {$ref: "#/components/schemas/Names"}
        buckets: {$ref: "#/components/schemas/Names"}
        settings: {$ref: "#/components/schemas/Settings"}
        receivers:
          type: [array, "null"]
          items:
            type: object
            properties:
              name: {type: string}
              kind: {type: string}
              target: {type: string}
              settings: {$ref: "#/components/schemas/Settings"}
        timetable:
          type: [array, "null"]
          items:
            type: object
            properties:
              attempt: {type: integer}
              delay: {type: integer, description: Nanoseconds before this attempt}
              elapsed: {type: integer, description: Nanoseconds since the first}

    Settings:
      type: [array, "null"]
      items: {type: object, properties: {key: {type: string}, value: {type: string}}}

    Summary:
      type: object
      required: [key, status, flow, receiver, id, at]
      properties:
        key: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        flow: {type: string}
        receiver: {type: string}
        id: {type: string}
        at: {$ref: "#/components/schemas/Time", description: When it came to this status; since and until bound it}
        subject: {type: string}
        attempts: {type: integer}
        error: {type: string}
        reason: {type: string}
        custom_status: {type: string}
        conversation_id: {type: string}
        order_key: {type: string}
        due: {$ref: "#/components/schemas/Time", description: The next attempt or the deadline of the acknowledgment}
        detail: {type: string, description: Of a transient acknowledgment}
        held: {type: integer, description: Messages behind this one}

    Message:
      type: object
      description: An entry as the data store holds it, with every part inline. A message that is not stored has fewer fields.
      required: [key, status, flow, receiver, id, subject, attempts, history]
      properties:
        v: {type: integer}
        key: {type: string}
        bucket: {type: string}
        status: {type: string, enum: [escalated, retrying, waiting, completed, discarded, removed]}
        flow: {type: string}
        receiver: {type: string}
        id: {type: string}
        subject: {type: string}
        subject_base64: {$ref: "#/components/schemas/Base64"}
        attempts: {type: integer}
        error: {type: string}
        reason: {type: string}
        retryable: {type: boolean}
        custom_status: {type: string}
        conversation_id: {type: string}
        conversation_id_base64: {$ref: "#/components/schemas/Base64"}
        order_key: {type: string}
        order_key_base64: {$ref: "#/components/schemas/Base64"}
        published_at: {$ref: "#/components/schemas/Time"}
        stored_at: {$ref: "#/components/schemas/Time"}
        redrives: {type: integer}
        first_revision: {type: integer}
        headers: {$ref: "#/components/schemas/Headers"}
        headers_base64: {$ref: "#/components/schemas/Headers"}
        payload: {type: string}
        payload_base64: {$ref: "#/components/schemas/Base64"}
        edits: {type: integer}
        edited: {type: string}
        edited_base64: {$ref: "#/components/schemas/Base64"}
        notification: {type: string}
        notification_base64: {$ref: "#/components/schemas/Base64"}
        history: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        ack_deadline: {$ref: "#/components/schemas/Time"}
        ack_detail: {type: string}
        events: {type: array, description: "As published, only under /api/messages", items: {type: object}}

    Attempt:
      type: object
      required: [attempt, at, duration_ms]
      properties:
        attempt: {type: integer}
        at: {$ref: "#/components/schemas/Time"}
        duration_ms: {type: integer}
        error: {type: string}
        status_code: {type: integer}
        request_headers: {$ref: "#/components/schemas/Headers"}
        response_headers: {$ref: "#/components/schemas/Headers"}
        response_body: {type: string}

    Group:
      type: object
      required: [flow, receiver, reason, custom_status, error, count, oldest, newest, example]
      properties:
        flow: {type: string}
        receiver: {type: string}
        reason: {type: string}
        custom_status: {type: string}
        error: {type: string, description: "With # for each run of digits"}
        count: {type: integer}
        oldest: {$ref: "#/components/schemas/Time"}
        newest: {$ref: "#/components/schemas/Time"}
        example: {type: string, description: The key of the oldest entry}

    Operation:
      type: object
      required: [id, action, phase, expected, totals, problems, started, updated]
      properties:
        id: {type: string}
        action: {type: string, enum: [redrive, discard]}
        phase: {type: string, enum: [running, finished, stopped, failed], description: A finished redrive can have failed entries}
        expected: {type: integer}
        totals:
          type: object
          propertyNames: {$ref: "#/components/schemas/Outcome"}
          additionalProperties: {type: integer}
        problems:
          type: array
          description: The first 20 entries that failed, were skipped or are unreadable
          items:
            type: object
            required: [key, bucket, outcome]
            properties:
              key: {type: string}
              bucket: {type: string}
              outcome: {$ref: "#/components/schemas/Outcome"}
              error: {type: string}
              reason: {type: string}
        notice: {type: string}
        error: {type: string}
        stopping: {type: boolean}
        started: {$ref: "#/components/schemas/Time"}
        updated: {$ref: "#/components/schemas/Time"}

    Outcome: {type: string, enum: [delivered, failed, waiting, queued, skipped, unreadable, discarded, gone]}

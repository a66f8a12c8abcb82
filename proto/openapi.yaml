openapi: 3.1.0
info:
  title: EbbKV
  version: "1"
  description: >-
    Any node answers for the whole cluster, unless an operation says "this node". Within a version,
    answers may gain fields, and never lose one. An unknown argument is refused, and so is a body
    of over 64 KiB.
servers:
  - url: /api/v1
security:
  - basic: []
  - bearer: []
  - {} # A node without a password.

paths:
  /status:
    get:
      operationId: getStatus
      summary: This node's status
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Status" }
        default: { $ref: "#/components/responses/Error" }
  /clock/accept:
    post:
      operationId: acceptClock
      summary: Make this node follow a wall clock that has stepped forward
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Status" }
        default: { $ref: "#/components/responses/Error" }
  /cluster:
    get:
      operationId: getCluster
      summary: The nodes, and all that is wrong
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Cluster" }
        default: { $ref: "#/components/responses/Error" }
  /history:
    get:
      operationId: getHistory
      summary: Each node's bytes and traffic over time
      description: A node keeps a day of this in memory, so it begins anew at a restart.
      parameters:
        - $ref: "#/components/parameters/Node"
        - name: span_ms
          in: query
          description: How far back.
          schema:
            { type: integer, minimum: 1, maximum: 86400000, default: 600000 }
        - name: keyspace
          in: query
          description: >-
            Narrows live, dead and overdue bytes to one keyspace. A point is left
            out if the keyspace was not among the node's 64 largest then.
          schema: { type: string }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Histories" }
        default: { $ref: "#/components/responses/Error" }
  /forecast:
    get:
      operationId: getForecast
      summary: What will expire on each node, and what its disk will hold
      parameters:
        - $ref: "#/components/parameters/Node"
        - name: span_ms
          in: query
          description: How far ahead.
          schema:
            {
              type: integer,
              minimum: 1000,
              maximum: 31622400000,
              default: 3600000,
            }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Forecasts" }
        default: { $ref: "#/components/responses/Error" }
  /logs:
    get:
      operationId: getLogs
      summary: Each node's last log lines
      parameters:
        - $ref: "#/components/parameters/Node"
        - name: lines
          in: query
          description: How many of each node.
          schema: { type: integer, minimum: 1, maximum: 500, default: 100 }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Logs" }
        default: { $ref: "#/components/responses/Error" }
  /nodes/{id}/drain:
    post:
      operationId: drainNode
      summary: Begin to move a node's replicas away
      description: Once it is empty, the node is removed and its process ends.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Done" }
        default: { $ref: "#/components/responses/Error" }
  /nodes/{id}/reclaim:
    post:
      operationId: reclaimNow
      summary: Begin to reclaim all that is dead on a node
      description: Its status has `reclaim.hurried` until that is done.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Done" }
        default: { $ref: "#/components/responses/Error" }
  /regions:
    get:
      operationId: listRegions
      summary: All regions, in key order
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Regions" }
        default: { $ref: "#/components/responses/Error" }
  /regions/{id}:
    get:
      operationId: getRegion
      summary: One region, with its whole bounds
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RegionDetail" }
        default: { $ref: "#/components/responses/Error" }
  /regions/{id}/split:
    post:
      operationId: splitRegion
      summary: Split a region
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Split" }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/NewRegion" }
        default: { $ref: "#/components/responses/Error" }
  /regions/{id}/transfer:
    post:
      operationId: transferLeader
      summary: Make another voter a region's leader
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Transfer" }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Done" }
        default: { $ref: "#/components/responses/Error" }
  /keyspaces:
    get:
      operationId: listKeyspaces
      summary: The keyspaces that hold clients' keys
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Keyspaces" }
        default: { $ref: "#/components/responses/Error" }
  /jobs:
    get:
      operationId: listJobs
      summary: Imports, exports, backups and restores
      description: At most 100 of the last week. Those that run come first, and then the newest.
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Jobs" }
        default: { $ref: "#/components/responses/Error" }
  /feeds:
    get:
      operationId: listFeeds
      summary: Change feeds, and how far each is behind
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Feeds" }
        default: { $ref: "#/components/responses/Error" }
  /syncs:
    get:
      operationId: listSyncs
      summary: Syncs from MySQL, and how far each has come
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Syncs" }
        default: { $ref: "#/components/responses/Error" }
  /syncs/tables:
    get:
      operationId: listSyncTables
      summary: A page of a sync's tables, and the keys that each becomes
      description: In order of source, database and table.
      parameters:
        - name: name
          in: query
          required: true
          description: The sync's.
          schema: { type: string }
        - name: after
          in: query
          description: The `next` of the page before.
          schema: { $ref: "#/components/schemas/Bytes" }
        - name: limit
          in: query
          schema: { type: integer, minimum: 1, maximum: 1000, default: 100 }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/SyncTables" }
        default: { $ref: "#/components/responses/Error" }
  /syncs/pause:
    post:
      operationId: pauseSync
      summary: Begin to pause a sync
      description: It may still write while it is `pausing`. The pause outlasts its process.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/SyncName" }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Done" }
        default: { $ref: "#/components/responses/Error" }
  /syncs/resume:
    post:
      operationId: resumeSync
      summary: Let a paused sync go on
      description: This starts no process.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/SyncName" }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Done" }
        default: { $ref: "#/components/responses/Error" }
  /keys/scan:
    post:
      operationId: scanKeys
      summary: A page of keys, in order
      description: Only reads. It is a POST so that keys stay out of URLs, and of the logs of proxies.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Scan" }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Page" }
        default: { $ref: "#/components/responses/Error" }
  /keys/get:
    post:
      operationId: getKey
      summary: One key, or 404
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Get" }
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Entry" }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    basic:
      {
        type: http,
        scheme: basic,
        description: "The node's password, with any user name.",
      }
    bearer: { type: http, scheme: bearer, description: The node's password. }
  parameters:
    Id:
      name: id
      in: path
      required: true
      schema: { type: integer, minimum: 1 }
    Node:
      name: node
      in: query
      description: Asks only this one.
      schema: { type: integer, minimum: 1 }
  responses:
    Error:
      description: >-
        A line with cause and remedy. 400, bad arguments; 401, no password; 403, another site or
        host name; 404, no such thing; 409, not in this state; 503, try again.
      content:
        text/plain:
          schema: { type: string }
  schemas:
    Bytes: { type: string, contentEncoding: base64 }
    Done: { type: object, maxProperties: 0 }
    Problem:
      type: object
      required: [kind, message]
      properties:
        node:
          description: Absent if it is the whole cluster's.
          type: integer
        kind: { type: string }
        message:
          description: The cause and, after a semicolon, the remedy.
          type: string
    Status:
      description: What `ebbkv status --json` prints. docs/operating.md explains the fields.
      type: object
      required:
        [
          version,
          uptime_seconds,
          healthy,
          problems,
          live_bytes,
          dead_bytes,
          overdue_bytes,
          allowed_overdue_bytes,
          disk_bytes,
          disk_free_bytes,
          disk_capacity_bytes,
          forecast,
          reclaim,
          written,
          clock,
          redis,
          grpc,
        ]
      properties:
        version: { type: string }
        uptime_seconds: { type: integer }
        healthy: { type: boolean }
        problems:
          { type: array, items: { $ref: "#/components/schemas/Problem" } }
        live_bytes: { type: integer }
        dead_bytes: { type: integer }
        overdue_bytes: { type: integer }
        allowed_overdue_bytes: { type: integer }
        disk_bytes: { type: integer }
        disk_free_bytes: { type: integer }
        disk_capacity_bytes: { type: integer }
        forecast:
          type: object
          required: [minute, hour, day]
          properties:
            minute: { type: integer }
            hour: { type: integer }
            day: { type: integer }
        reclaim:
          type: object
          required:
            [
              after_ms,
              slack,
              oldest_overdue_ms,
              blocker,
              hurried,
              reclaimed_bytes,
              rewritten_bytes,
              jobs,
              busy_ms,
            ]
          properties:
            after_ms: { type: integer }
            slack: { type: number }
            oldest_overdue_ms: { type: integer }
            blocker: { type: string }
            hurried: { type: boolean }
            reclaimed_bytes: { type: integer }
            rewritten_bytes: { type: integer }
            jobs: { type: integer }
            busy_ms: { type: integer }
        written:
          type: object
          required: [user_bytes, wal_bytes, flush_bytes, compaction_bytes]
          properties:
            user_bytes: { type: integer }
            wal_bytes: { type: integer }
            flush_bytes: { type: integer }
            compaction_bytes: { type: integer }
        clock:
          type: object
          required: [now_ms, floor_ms, skew_ms]
          properties:
            now_ms: { type: integer }
            floor_ms: { type: integer }
            skew_ms: { type: integer }
        redis:
          type: object
          required: [connections, commands]
          properties:
            connections: { type: integer }
            commands: { type: integer }
        grpc:
          type: object
          required: [requests]
          properties:
            requests: { type: integer }
        cluster:
          type: object
          required:
            [
              id,
              node,
              healthy,
              placement_leader,
              nodes,
              nodes_up,
              regions,
              replicas_here,
              leaders_here,
            ]
          properties:
            id: { type: string }
            node: { type: integer }
            healthy: { type: boolean }
            placement_leader: { type: integer }
            nodes: { type: integer }
            nodes_up: { type: integer }
            regions: { type: integer }
            replicas_here: { type: integer }
            leaders_here: { type: integer }
    Traffic:
      description: Redis, RawKV and TxnKV together. Without requests there is no latency.
      type: object
      required: [requests_per_second, latency_p50_ms, latency_p99_ms]
      properties:
        requests_per_second: { type: number }
        latency_p50_ms: { type: [number, "null"] }
        latency_p99_ms: { type: [number, "null"] }
    Node:
      type: object
      required:
        [id, state, address, http_address, labels, silent_ms, replicas, leaders]
      properties:
        id: { type: integer }
        state:
          description: An offline node is being drained, and a tombstone has been removed.
          type: string
          enum: [up, down, offline, tombstone]
        address: { type: string }
        http_address: { type: string }
        labels: { type: object, additionalProperties: { type: string } }
        silent_ms:
          description: 0 while it answers.
          type: integer
        replicas: { type: integer }
        leaders: { type: integer }
        answer:
          type: object
          required: [status, traffic]
          properties:
            status: { $ref: "#/components/schemas/Status" }
            traffic: { $ref: "#/components/schemas/Traffic" }
        error: { type: string }
    Cluster:
      type: object
      required:
        [id, alone, answered_by, placement_leader, regions, problems, nodes]
      properties:
        id: { type: string }
        alone:
          description: It is one node, which runs without Raft.
          type: boolean
        answered_by: { type: integer }
        placement_leader:
          description: 0 if none answers. The rest is then what this node recalls.
          type: integer
        regions: { type: integer }
        problems:
          { type: array, items: { $ref: "#/components/schemas/Problem" } }
        nodes: { type: array, items: { $ref: "#/components/schemas/Node" } }
    Point:
      description: Rates are since the point before, so the first has none.
      type: object
      required: [time_ms, live_bytes, dead_bytes, overdue_bytes, disk_bytes]
      properties:
        time_ms: { type: integer }
        live_bytes: { type: integer }
        dead_bytes: { type: integer }
        overdue_bytes: { type: integer }
        disk_bytes: { type: integer }
        traffic: { $ref: "#/components/schemas/Traffic" }
        flow:
          type: object
          required:
            [
              written_bytes_per_second,
              reclaimed_bytes_per_second,
              rewritten_bytes_per_second,
            ]
          properties:
            written_bytes_per_second: { type: integer }
            reclaimed_bytes_per_second: { type: integer }
            rewritten_bytes_per_second: { type: integer }
    History:
      type: object
      required: [step_ms, points]
      properties:
        step_ms: { type: integer }
        points: { type: array, items: { $ref: "#/components/schemas/Point" } }
    Histories:
      type: object
      required: [nodes]
      properties:
        nodes:
          description: Each has an answer, or the reason why it gave none.
          type: array
          items:
            type: object
            required: [id]
            properties:
              id: { type: integer }
              answer: { $ref: "#/components/schemas/History" }
              error: { type: string }
    KeyspaceForecast:
      type: object
      required: [name, live_bytes, dead_bytes, overdue_bytes, expiring_bytes]
      properties:
        name: { type: string }
        live_bytes: { type: integer }
        dead_bytes: { type: integer }
        overdue_bytes: { type: integer }
        expiring_bytes:
          description: Live bytes that will have expired by each step.
          type: array
          items: { type: integer }
    Forecast:
      type: object
      required: [now_ms, after_ms, least_disk_bytes, most_disk_bytes, keyspaces]
      properties:
        now_ms: { type: integer }
        after_ms:
          description: The steps, for each of which the other lists have a number.
          type: array
          items: { type: integer }
        least_disk_bytes:
          description: If writes stop, the logs empty, and nothing is left overdue.
          type: array
          items: { type: integer }
        most_disk_bytes:
          description: If writes go on as of late, each of a new key, and reclaim uses all its slack.
          type: array
          items: { type: integer }
        keyspaces:
          description: Largest first.
          type: array
          items: { $ref: "#/components/schemas/KeyspaceForecast" }
    Forecasts:
      type: object
      required: [nodes]
      properties:
        nodes:
          description: Each has an answer, or the reason why it gave none.
          type: array
          items:
            type: object
            required: [id]
            properties:
              id: { type: integer }
              answer: { $ref: "#/components/schemas/Forecast" }
              error: { type: string }
    Log:
      type: object
      required: [lines]
      properties:
        lines:
          type: array
          items:
            type: object
            required: [time_ms, level, message]
            properties:
              time_ms: { type: integer }
              level: { type: string, enum: [debug, info, warning, error] }
              message: { type: string }
    Logs:
      type: object
      required: [nodes]
      properties:
        nodes:
          description: Each has an answer, or the reason why it gave none.
          type: array
          items:
            type: object
            required: [id]
            properties:
              id: { type: integer }
              answer: { $ref: "#/components/schemas/Log" }
              error: { type: string }
    Region:
      type: object
      required: [id, start, leader, voters, bytes, requests_per_second]
      properties:
        id: { type: integer }
        start:
          description: A keyspace's `prefix` and a key. A list gives only the first 48 bytes.
          $ref: "#/components/schemas/Bytes"
        leader:
          description: 0 if it has none.
          type: integer
        voters: { type: array, items: { type: integer } }
        learners: { type: array, items: { type: integer } }
        lagging:
          description: Those of its replicas that are down or behind.
          type: array
          items: { type: integer }
        bytes: { type: integer }
        requests_per_second: { type: integer }
        hot:
          description: Its load stands out from the others'.
          type: boolean
        placement:
          description: It holds the cluster's own records, and no keys.
          type: boolean
    Regions:
      type: object
      required: [recalled, regions]
      properties:
        recalled:
          description: Placement does not answer, so this is what the node recalls.
          type: boolean
        regions: { type: array, items: { $ref: "#/components/schemas/Region" } }
    RegionDetail:
      allOf:
        - $ref: "#/components/schemas/Region"
        - type: object
          required: [end, term, version]
          properties:
            end:
              description: Empty for the last region.
              $ref: "#/components/schemas/Bytes"
            term: { type: integer }
            version: { type: integer }
    Split:
      type: object
      properties:
        keyspace: { type: string, default: v1.default }
        key:
          description: The first key of the upper part. Without it, the region is halved.
          $ref: "#/components/schemas/Bytes"
    NewRegion:
      type: object
      required: [new_region]
      properties:
        new_region: { type: integer }
    Transfer:
      type: object
      required: [node]
      properties:
        node: { type: integer }
    Keyspaces:
      type: object
      required: [keyspaces]
      properties:
        keyspaces:
          type: array
          items:
            type: object
            required: [name, prefix]
            properties:
              name:
                description: "`v1.default` is Redis' database 0."
                type: string
              prefix:
                description: What its keys begin with in a region's bounds.
                $ref: "#/components/schemas/Bytes"
    Feed:
      type: object
      required:
        - name
        - state
        - sink
        - keyspace
        - prefix
        - expirations
        - checkpoint
        - lag_ms
        - events
        - max_lag_ms
        - max_history_bytes
        - trouble
      properties:
        name: { type: string }
        state:
          description: >-
            It is stopped once its process has ended, or been silent for 10 s, and lost once its
            history has been given up.
          enum: [starting, snapshot, running, paused, stopped, lost]
        sink: { type: string, description: Without its password and settings. }
        keyspace: { type: string, description: Empty for all. }
        prefix: { type: string, description: With C's escapes. }
        expirations: { type: boolean }
        checkpoint:
          { type: string, description: The stamp up to which its sink has all. }
        lag_ms: { type: integer }
        events: { type: integer }
        max_lag_ms: { type: integer }
        max_history_bytes: { type: integer }
        trouble:
          { type: string, description: What holds it up or has ended it. }
    Feeds:
      type: object
      required: [feeds]
      properties:
        feeds:
          type: array
          items: { $ref: "#/components/schemas/Feed" }
    SyncSource:
      description: As its process last reported it.
      type: object
      required:
        - name
        - address
        - phase
        - position
        - gtid
        - lag_ms
        - rows
        - tables
        - tables_to_copy
        - copied_rows
        - trouble
      properties:
        name:
          description: Empty if it is the only source, and has no name.
          type: string
        address: { type: string }
        phase:
          description: Current only while the sync is running.
          enum: [connecting, copying, following]
        position:
          description: The binlog's file and offset, up to which the copied tables have all. Empty at first.
          type: string
          examples: ["binlog.000002:1234"]
        gtid: { type: string, description: Empty if it is not known. }
        lag_ms: { type: integer }
        rows:
          { type: integer, description: Row changes applied from the binlog. }
        tables: { type: integer, description: All that the rules take. }
        tables_to_copy: { type: integer }
        copied_rows:
          description: Of the copy that is under way, or of the last.
          type: integer
        trouble: { type: string, description: What holds it up. }
    Sync:
      type: object
      required:
        [name, state, keyspace, process, error, lag_ms, updated_ms, sources]
      properties:
        name: { type: string }
        state:
          description: >-
            It is pausing until its process has stopped writing, stopped while it has no process
            and is not paused, and failed if its last process ended with an error.
          enum: [running, pausing, paused, stopped, failed]
        keyspace:
          description: As `--keyspace` names it, so `redis-0` is what `/keyspaces` calls `v1.default`.
          type: string
        process:
          { type: string, description: The one that runs it or last did. }
        error: { type: string, description: Empty unless it has failed. }
        lag_ms: { type: integer, description: The largest of its sources'. }
        updated_ms:
          { type: integer, description: When its process last reported. }
        sources:
          type: array
          items: { $ref: "#/components/schemas/SyncSource" }
    Syncs:
      type: object
      required: [syncs]
      properties:
        syncs:
          type: array
          items: { $ref: "#/components/schemas/Sync" }
    SyncName:
      type: object
      required: [name]
      properties:
        name: { type: string }
    SyncTable:
      type: object
      required: [source, database, table, state, prefix, merged, key, rules]
      properties:
        source: { type: string, description: The name of its source. }
        database: { type: string }
        table: { type: string }
        state:
          description: It is copying also while it waits for its turn.
          enum: [copying, copied]
        prefix:
          description: What its keys begin with. Empty if it has had none.
          type: string
          examples: ["shop:orders:"]
        merged:
          { type: boolean, description: Other tables have that prefix too. }
        key:
          description: The columns that make the rest of a key.
          type: array
          items: { type: string }
        rules:
          description: Those that apply to it.
          type: array
          items:
            { type: string, examples: [expire shop.sessions=created_at+30d] }
    SyncTables:
      type: object
      required: [tables, next]
      properties:
        tables:
          type: array
          items: { $ref: "#/components/schemas/SyncTable" }
        next:
          description: Null at the end. A page before that may be short, or even empty.
          type: [string, "null"]
          contentEncoding: base64
    Job:
      description: The bytes, the rate and the keys are of its current phase.
      type: object
      required:
        - id
        - kind
        - subject
        - state
        - error
        - phase
        - done_bytes
        - total_bytes
        - bytes_per_second
        - keys
        - began_ms
        - updated_ms
      properties:
        id: { type: string }
        kind: { type: string, examples: [import, export, backup, restore] }
        subject: { type: string, description: Its paths. }
        state:
          description: It is abandoned once its process has been silent for 15 s.
          enum: [running, done, failed, abandoned]
        error: { type: string }
        phase: { type: string }
        done_bytes: { type: integer }
        total_bytes: { type: integer, description: 0 if it is not known. }
        bytes_per_second: { type: integer }
        keys: { type: integer }
        began_ms: { type: integer }
        updated_ms: { type: integer }
    Jobs:
      type: object
      required: [jobs]
      properties:
        jobs: { type: array, items: { $ref: "#/components/schemas/Job" } }
    Scan:
      type: object
      properties:
        keyspace: { type: string, default: v1.default }
        prefix: { $ref: "#/components/schemas/Bytes" }
        from:
          description: The `next` of the page before.
          $ref: "#/components/schemas/Bytes"
        limit: { type: integer, minimum: 1, maximum: 1000, default: 50 }
    Get:
      type: object
      required: [key]
      properties:
        keyspace: { type: string, default: v1.default }
        key: { $ref: "#/components/schemas/Bytes" }
        max_value_bytes: { type: integer, minimum: 0, maximum: 8388608 }
    Entry:
      type: object
      required: [key, value, value_bytes, ttl_ms]
      properties:
        key: { $ref: "#/components/schemas/Bytes" }
        value:
          description: A scan gives only the first 256 bytes.
          $ref: "#/components/schemas/Bytes"
        value_bytes: { type: integer }
        ttl_ms: { type: [integer, "null"] }
    Page:
      type: object
      required: [entries, next]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/Entry" } }
        next:
          description: Null at the end. A page before that may be short, or even empty.
          type: [string, "null"]
          contentEncoding: base64

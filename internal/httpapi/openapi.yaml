openapi: 3.0.3
info:
  title: Sluice HTTP API
  version: "1"
  description: >-
    RabbitMQ's management API, and Sluice's own routes (tagged `sluice`) in the same style.
    A name in a path is percent-encoded, so the default vhost is `%2F`. The default exchange is `amq.default`.
  license: {name: Apache-2.0}
servers: [{url: /}]
security: [{basic: []}]

paths:
  /healthz:
    get:
      summary: Whether the store is sound. A broker that is low on disk passes, with the status "blocked"
      tags: [sluice]
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, "503": {$ref: "#/components/responses/Health"}}
  /livez:
    get:
      summary: Fails only when the broker has stopped writing, which a restart may cure
      tags: [sluice]
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, "503": {$ref: "#/components/responses/Health"}}
  /readyz:
    get:
      summary: Whether the broker takes clients
      tags: [sluice]
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, "503": {$ref: "#/components/responses/Health"}}
  /metrics:
    get:
      summary: Prometheus metrics
      tags: [sluice]
      x-access: monitoring
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/backup:
    get:
      summary: A consistent copy of the data directory. If it fails part way, the connection is cut
      tags: [sluice]
      x-access: administrator
      responses:
        "200": {description: A tar archive, content: {application/x-tar: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Error"}

  /api/queues/{vhost}/{name}/stream:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}]
    post:
      summary: Read a stream. An answer may be short, or empty, before the end; go on from X-Stream-Next-Offset
      tags: [sluice]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/StreamRead"}}}}
      responses:
        "200":
          description: The messages, oldest first
          headers:
            X-Stream-Next-Offset: {required: true, description: The offset from which to go on, schema: {type: integer}}
            X-Stream-At-End: {required: true, description: Whether `until` or the end of the stream was reached, schema: {type: boolean}}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Message"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/queues/{vhost}/{name}/browse:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}]
    post:
      summary: Look at a queue's ready messages, taking and marking none
      tags: [sluice]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Browse"}}}}
      responses: {"200": {$ref: "#/components/responses/Messages"}, default: {$ref: "#/components/responses/Error"}}
  /api/queues/{vhost}/{name}/positions:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}]
    get:
      summary: A stream's stored positions
      tags: [sluice]
      responses: {"200": {$ref: "#/components/responses/Readers"}, default: {$ref: "#/components/responses/Error"}}
  /api/queues/{vhost}/{name}/positions/{position}:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/position"}]
    put:
      summary: Move a stored position
      tags: [sluice]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Seek"}}}}
      responses: {"204": {description: Done}, default: {$ref: "#/components/responses/Error"}}
    delete:
      summary: Delete a stored position
      tags: [sluice]
      responses: {"204": {description: Done}, default: {$ref: "#/components/responses/Error"}}
  /api/queues/{vhost}/{name}/groups:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}]
    get:
      summary: A stream's consumer groups
      tags: [sluice]
      responses: {"200": {$ref: "#/components/responses/Readers"}, default: {$ref: "#/components/responses/Error"}}
  /api/queues/{vhost}/{name}/groups/{group}:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}, {$ref: "#/components/parameters/group"}]
    put:
      summary: Move a group of this stream
      tags: [sluice]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Seek"}}}}
      responses: {"204": {description: Done}, default: {$ref: "#/components/responses/Error"}}
  /api/queues/{vhost}/{name}/redrive:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}]
    post:
      summary: Move dead letters back to the queues in which they died
      tags: [sluice]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {count: {type: integer, minimum: 0, description: At most this many. Without it all are moved}}}
      responses:
        "200":
          description: How many were moved, and how many messages the queue still has
          content:
            application/json:
              schema: {type: object, required: [moved, left], properties: {moved: {type: integer}, left: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}
  /api/exchanges/{vhost}/{name}/explain:
    parameters: [{$ref: "#/components/parameters/vhost"}, {$ref: "#/components/parameters/name"}]
    post:
      summary: Say where a message would go, without publishing it
      tags: [sluice]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {routing_key: {type: string}, properties: {$ref: "#/components/schemas/Properties"}}}
      responses:
        "200": {description: The route, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/definitions:
    post:
      summary: Import definitions, all or nothing
      x-access: administrator
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "204": {description: Everything was imported}
        "200":
          description: Imported, apart from what has no effect in Sluice
          content: {application/json: {schema: {type: object, required: [unsupported], properties: {unsupported: {type: array, items: {type: string}}}}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}
  parameters:
    vhost: {name: vhost, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    position: {name: position, in: path, required: true, description: A consumer tag, schema: {type: string}}
    group: {name: group, in: path, required: true, schema: {type: string}}
  responses:
    Error:
      description: A refusal
      content: {application/json: {schema: {type: object, required: [error, reason], properties: {error: {type: string}, reason: {type: string}}}}}
    Health:
      description: The outcome of a check
      content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok, blocked, failed]}, reason: {type: string}}}}}
    Messages:
      description: The messages. There may be fewer than `count` if their payloads pass 16 MiB
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Message"}}}}
    Readers:
      description: By name
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Reader"}}}}
  schemas:
    Offset:
      description: >-
        A place in a stream: "first", "last", "next", an offset, -N for the last N messages, an interval such as "30m" or "7D"
        for that long ago, or an RFC 3339 time. A number may be written as a string.
      oneOf: [{type: string}, {type: integer}]
    Encoding: {type: string, enum: [auto, base64], default: auto, description: With auto a payload that is UTF-8 is given as it is}
    StreamRead:
      type: object
      properties:
        offset: {$ref: "#/components/schemas/Offset"} # "first" by default
        until: {$ref: "#/components/schemas/Offset"} # the first message not to read
        topic: {description: As x-stream-topic, oneOf: [{type: string}, {type: array, items: {type: string}}]}
        filter: {description: As x-stream-filter, oneOf: [{type: string}, {type: array, items: {}}, {type: object}]}
        match_type: {description: As x-filter-match-type, type: string, enum: [all, any]}
        match_unfiltered: {description: As x-stream-match-unfiltered, type: boolean}
        count: {type: integer, minimum: 0, maximum: 10000, default: 1}
        encoding: {$ref: "#/components/schemas/Encoding"}
        truncate: {type: integer, minimum: 0, description: At most this many bytes of each payload}
    Browse:
      type: object
      properties:
        count: {type: integer, minimum: 0, maximum: 10000, default: 1}
        skip: {type: integer, minimum: 0, default: 0}
        encoding: {$ref: "#/components/schemas/Encoding"}
        truncate: {type: integer, minimum: 0}
    Seek: {type: object, required: [offset], properties: {offset: {$ref: "#/components/schemas/Offset"}}}
    Properties:
      type: object
      properties:
        content_type: {type: string}
        content_encoding: {type: string}
        headers: {type: object}
        delivery_mode: {type: integer}
        priority: {type: integer}
        correlation_id: {type: string}
        reply_to: {type: string}
        expiration: {type: string}
        message_id: {type: string}
        timestamp: {type: integer}
        type: {type: string}
        user_id: {type: string}
        app_id: {type: string}
        cluster_id: {type: string}
    Message:
      type: object
      required: [payload_bytes, redelivered, exchange, routing_key, message_count, properties, payload, payload_encoding]
      properties:
        payload_bytes: {type: integer, description: The size before any truncation}
        redelivered: {type: boolean}
        exchange: {type: string}
        routing_key: {type: string}
        message_count: {type: integer, description: "For get, the ready messages that are left. Otherwise all the ready messages"}
        properties: {$ref: "#/components/schemas/Properties"}
        payload: {type: string}
        payload_encoding: {type: string, enum: [string, base64]}
        offset: {type: integer, description: In a stream or a group}
        arrived_at: {type: string, format: date-time, description: "When the broker took it, to the millisecond. Not given by get"}
    Reader:
      type: object
      required: [name, offset, lag, lag_seconds, consumers]
      properties:
        name: {type: string}
        offset: {type: integer, description: The lowest offset that is not settled}
        lag: {type: integer, description: In messages}
        lag_seconds: {type: number, description: The age of the message at that offset}
        consumers: {type: integer}
    Binding:
      type: object
      required: [source, vhost, destination, destination_type, routing_key, arguments, properties_key]
      properties:
        source: {type: string}
        vhost: {type: string}
        destination: {type: string}
        destination_type: {type: string, enum: [queue, exchange]}
        routing_key: {type: string}
        arguments: {type: object}
        properties_key: {type: string}
    Explanation:
      type: object
      required: [routed, queues, steps]
      properties:
        routed: {type: boolean}
        queues: {type: array, items: {type: string}, description: Where it would land}
        steps:
          type: array
          description: Each exchange that it would pass
          items:
            type: object
            required: [exchange, type, bindings, used_alternate, delays]
            properties:
              exchange: {type: string}
              type: {type: string}
              bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}, description: Those that match}
              alternate_exchange: {type: string}
              used_alternate: {type: boolean}
              delays: {type: boolean}

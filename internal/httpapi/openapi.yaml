openapi: 3.0.3
info:
  title: Sluice HTTP API
  version: "1"
  description: |
    RabbitMQ's management API, and Sluice's own routes (tagged `sluice`) in the same style.
    A name in a path is percent-encoded, so the default vhost is `%2F`. The default exchange is `amq.default`.
    With `columns`, an object has only the members that were asked for, whichever its schema requires.

    `x-access` says who may use a route. Others get 401.
    - `anyone`: no login.
    - `management`: the tag management, policymaker, monitoring or administrator. A list holds what the user may see.
    - `vhost`: that, and a permission in the vhost unless an administrator. Then the rights apply as over AMQP.
    - `vhost-or-monitoring`: that, or the tag monitoring.
    - `owner`: management, for what is the user's own. Monitoring may also read, and an administrator close, anyone's.
    - `policymaker`: that tag and a permission in the vhost if the path has one, or an administrator.
    - `monitoring`: that tag, or an administrator.
    - `administrator`: that tag.
  license: {name: Apache-2.0}
servers: [{url: /}]
security: [{basic: []}]

x-parameters:
  - &node {name: node, in: path, required: true, schema: {type: string}}
  - &vhost {name: vhost, in: path, required: true, schema: {type: string}}
  - &limit {name: limit, in: path, required: true, schema: {type: string}}
  - &user {name: user, in: path, required: true, schema: {type: string}}
  - &exchange {name: exchange, in: path, required: true, schema: {type: string}}
  - &name {name: name, in: path, required: true, schema: {type: string}}
  - &component {name: component, in: path, required: true, schema: {type: string}}
  - &position {name: position, in: path, required: true, description: A consumer tag, schema: {type: string}}
  - &group {name: group, in: path, required: true, schema: {type: string}}
  - &source {name: source, in: path, required: true, schema: {type: string}}
  - &destination {name: destination, in: path, required: true, schema: {type: string}}
  - &props {name: props, in: path, required: true, description: The binding's properties_key, schema: {type: string}}
  - &within {name: within, in: path, required: true, schema: {type: string}}
  - &unit {name: unit, in: path, required: true, description: days or weeks or months or years, schema: {type: string}}
  - &port {name: port, in: path, required: true, schema: {type: string}}
  - &protocols {name: protocols, in: path, required: true, description: Separated by commas, schema: {type: string}}
  - &pattern {name: pattern, in: path, required: true, schema: {type: string}}
  - &ifUnused {name: if-unused, in: query, schema: {type: boolean}}
  - &ifEmpty {name: if-empty, in: query, schema: {type: boolean}}
  - &download [{name: download, in: query, description: A file name for a browser to save it under, schema: {type: string}}]
  - &reason [{name: X-Reason, in: header, description: What the client is told, schema: {type: string}}]
  - &listing
    - {name: page, in: query, description: With it the answer is a Page, schema: {type: integer, minimum: 1}}
    - {name: page_size, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
    - {name: name, in: query, description: Part of the name in any letter case, schema: {type: string}}
    - {name: use_regex, in: query, description: The name is a regular expression, schema: {type: boolean}}
    - {name: sort, in: query, description: A member such as message_stats.publish_details.rate, schema: {type: string}}
    - {name: sort_reverse, in: query, schema: {type: boolean}}
    - {name: columns, in: query, description: The members to give. Dots nest and commas separate, schema: {type: string}}

x-bodies:
  - &upload
    required: true
    content:
      application/json: {schema: {type: object}}
      multipart/form-data: {schema: {type: object, required: [file], properties: {file: {type: string, format: binary}}}}
  - &sendNamed {content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
  - &sendVHostSettings {content: {application/json: {schema: {$ref: "#/components/schemas/VHostSettings"}}}}
  - &sendLimitValue {content: {application/json: {schema: {$ref: "#/components/schemas/LimitValue"}}}}
  - &sendUserNames {content: {application/json: {schema: {$ref: "#/components/schemas/UserNames"}}}}
  - &sendUserSettings {content: {application/json: {schema: {$ref: "#/components/schemas/UserSettings"}}}}
  - &sendRights {content: {application/json: {schema: {$ref: "#/components/schemas/Rights"}}}}
  - &sendTopicRights {content: {application/json: {schema: {$ref: "#/components/schemas/TopicRights"}}}}
  - &sendRule {content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}}
  - &sendValue {content: {application/json: {schema: {$ref: "#/components/schemas/Value"}}}}
  - &sendDeclaration {content: {application/json: {schema: {$ref: "#/components/schemas/Declaration"}}}}
  - &sendPublication {content: {application/json: {schema: {$ref: "#/components/schemas/Publication"}}}}
  - &sendEnvelope {content: {application/json: {schema: {$ref: "#/components/schemas/Envelope"}}}}
  - &sendGet {content: {application/json: {schema: {$ref: "#/components/schemas/Get"}}}}
  - &sendBrowse {content: {application/json: {schema: {$ref: "#/components/schemas/Browse"}}}}
  - &sendRedrive {content: {application/json: {schema: {$ref: "#/components/schemas/Redrive"}}}}
  - &sendStreamRead {content: {application/json: {schema: {$ref: "#/components/schemas/StreamRead"}}}}
  - &sendSeek {content: {application/json: {schema: {$ref: "#/components/schemas/Seek"}}}}
  - &sendBindingSettings {content: {application/json: {schema: {$ref: "#/components/schemas/BindingSettings"}}}}

x-responses:
  - &error {description: A refusal, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  - &done {"204": {description: Done}, default: *error}
  - &stored {"201": {description: Created}, "204": {description: It existed}, default: *error}
  - &bound {"201": {description: Bound, headers: {Location: {required: true, schema: {type: string}}}}, default: *error}
  - &health {"200": &verdict {description: The outcome of a check, content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}, "503": *verdict, default: *error}
  - &text {"200": {description: Prometheus's text format, content: {text/plain: {schema: {type: string}}}}, default: *error}
  - &yaml {"200": {description: OpenAPI, content: {application/yaml: {schema: {type: object}}}}}
  - &tar {"200": {description: A tar archive, content: {application/x-tar: {schema: {type: string, format: binary}}}}, default: *error}
  - &string {"200": {description: OK, content: {application/json: {schema: {type: string}}}}, default: *error}
  - &none {"200": {description: OK, content: {application/json: {schema: {type: array, maxItems: 0, items: {}}}}}, default: *error}
  - &topics {"200": {description: OK, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TopicPermission"}}}}}, default: *error}
  - &imported
    "200": {description: Imported apart from what has no effect in Sluice, content: {application/json: {schema: {$ref: "#/components/schemas/Unsupported"}}}}
    "204": {description: Everything was imported}
    default: *error
  - &messages
    "200":
      description: The messages. There are fewer than `count` once they pass 16 MiB or memory is short
      content: &messageList {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Message"}}}}
    default: *error
  - &read
    "200":
      description: The messages with the oldest first
      headers:
        X-Stream-Next-Offset: {required: true, description: The offset from which to go on, schema: {type: integer}}
        X-Stream-At-End: {required: true, description: Whether `until` or the end of the stream was reached, schema: {type: boolean}}
      content: *messageList
    default: *error
  - &Overview {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}, default: *error}
  - &Whoami {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Whoami"}}}}, default: *error}
  - &Named {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}, default: *error}
  - &Node {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}, default: *error}
  - &Definitions {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Definitions"}}}}, default: *error}
  - &VHost {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VHost"}}}}, default: *error}
  - &User {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}, default: *error}
  - &Permission {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Permission"}}}}, default: *error}
  - &Policy {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}}, default: *error}
  - &Parameter {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Parameter"}}}}, default: *error}
  - &Exchange {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Exchange"}}}}, default: *error}
  - &Routed {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Routed"}}}}, default: *error}
  - &Explanation {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}, default: *error}
  - &Queue {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}, default: *error}
  - &Redriven {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Redriven"}}}}, default: *error}
  - &Binding {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Binding"}}}}, default: *error}
  - &Connection {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Connection"}}}}, default: *error}
  - &Channel {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Channel"}}}}, default: *error}
  - &Nodes {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Nodes"}}}}, default: *error}
  - &VHosts {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/VHosts"}}}}, default: *error}
  - &Permissions {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Permissions"}}}}, default: *error}
  - &TopicPermissions {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TopicPermissions"}}}}, default: *error}
  - &Connections {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Connections"}}}}, default: *error}
  - &Channels {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Channels"}}}}, default: *error}
  - &Limits {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Limits"}}}}, default: *error}
  - &Users {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Users"}}}}, default: *error}
  - &Policies {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Policies"}}}}, default: *error}
  - &Parameters {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Parameters"}}}}, default: *error}
  - &Exchanges {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Exchanges"}}}}, default: *error}
  - &Bindings {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Bindings"}}}}, default: *error}
  - &Queues {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Queues"}}}}, default: *error}
  - &Consumers {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Consumers"}}}}, default: *error}
  - &Readers {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Readers"}}}}, default: *error}

paths:
  /healthz:
    get: {summary: Whether the store is sound. A broker that is low on disk passes as "blocked", x-access: anyone, security: [], tags: [sluice], responses: *health}
  /livez:
    get: {summary: Fails only when the broker has stopped writing, x-access: anyone, security: [], tags: [sluice], responses: *health}
  /readyz:
    get: {summary: Whether the broker takes clients, x-access: anyone, security: [], tags: [sluice], responses: *health}
  /metrics:
    get: {summary: Prometheus metrics, x-access: monitoring, tags: [sluice], responses: *text}
  /api/openapi.yaml:
    get: {summary: This file, x-access: anyone, security: [], tags: [sluice], responses: *yaml}
  /api/backup:
    get: {summary: A consistent copy of the data directory. If it fails part way the connection is cut, x-access: administrator, tags: [sluice], responses: *tar}
  /api/overview:
    get: {summary: Versions and listeners and totals, x-access: management, responses: *Overview}
  /api/version:
    get: {summary: The release of RabbitMQ whose API this follows, x-access: management, responses: *string}
  /api/whoami:
    get: {summary: The user who asks, x-access: management, responses: *Whoami}
  /api/cluster-name:
    get: {summary: The broker's name, x-access: management, responses: *Named}
    put: {summary: Name the broker, x-access: administrator, requestBody: *sendNamed, responses: *done}
  /api/nodes:
    get: {summary: The one node, x-access: monitoring, parameters: *listing, responses: *Nodes}
  /api/nodes/{node}:
    parameters: [*node]
    get: {summary: The node, x-access: monitoring, responses: *Node}
  /api/extensions:
    get: {summary: Always empty, x-access: management, responses: *none}
  /api/feature-flags:
    get: {summary: Always empty, x-access: management, responses: *none}
  /api/deprecated-features:
    get: {summary: Always empty, x-access: management, responses: *none}
  /api/deprecated-features/used:
    get: {summary: Always empty, x-access: management, responses: *none}
  /api/definitions:
    get: {summary: Export definitions, x-access: administrator, parameters: *download, responses: *Definitions}
    post: {summary: Import definitions. All or nothing, x-access: administrator, requestBody: *upload, responses: *imported}
  /api/definitions/{vhost}:
    parameters: [*vhost]
    get: {summary: Export definitions, x-access: administrator, parameters: *download, responses: *Definitions}
    post: {summary: Import definitions. All or nothing, x-access: administrator, requestBody: *upload, responses: *imported}
  /api/vhosts:
    get: {summary: Vhosts, x-access: management, parameters: *listing, responses: *VHosts}
  /api/vhosts/{vhost}:
    parameters: [*vhost]
    get: {summary: A vhost, x-access: administrator, responses: *VHost}
    put: {summary: Create a vhost or change what the body mentions, x-access: administrator, requestBody: *sendVHostSettings, responses: *stored}
    delete: {summary: Delete a vhost. 412 if it is protected, x-access: administrator, responses: *done}
  /api/vhosts/{vhost}/deletion/protection:
    parameters: [*vhost]
    post: {summary: Protect a vhost from deletion, x-access: administrator, responses: *done}
    delete: {summary: Lift the protection, x-access: administrator, responses: *done}
  /api/vhosts/{vhost}/permissions:
    parameters: [*vhost]
    get: {summary: Permissions, x-access: administrator, parameters: *listing, responses: *Permissions}
  /api/vhosts/{vhost}/topic-permissions:
    parameters: [*vhost]
    get: {summary: Topic permissions, x-access: administrator, parameters: *listing, responses: *TopicPermissions}
  /api/vhosts/{vhost}/connections:
    parameters: [*vhost]
    get: {summary: Connections, x-access: vhost, parameters: *listing, responses: *Connections}
  /api/vhosts/{vhost}/channels:
    parameters: [*vhost]
    get: {summary: Channels, x-access: vhost, parameters: *listing, responses: *Channels}
  /api/vhost-limits:
    get: {summary: The vhosts that have limits, x-access: management, parameters: *listing, responses: *Limits}
  /api/vhost-limits/{vhost}:
    parameters: [*vhost]
    get: {summary: The vhosts that have limits, x-access: vhost-or-monitoring, parameters: *listing, responses: *Limits}
  /api/vhost-limits/{vhost}/{limit}:
    parameters: [*vhost, *limit]
    put: {summary: Set max-connections or max-queues, x-access: administrator, requestBody: *sendLimitValue, responses: *done}
    delete: {summary: Lift a limit, x-access: administrator, responses: *done}
  /api/users:
    get: {summary: Users, x-access: administrator, parameters: *listing, responses: *Users}
  /api/users/without-permissions:
    get: {summary: The users who may enter no vhost, x-access: administrator, parameters: *listing, responses: *Users}
  /api/users/bulk-delete:
    post: {summary: Delete those of the users that exist, x-access: administrator, requestBody: *sendUserNames, responses: *done}
  /api/users/{user}:
    parameters: [*user]
    get: {summary: A user, x-access: administrator, responses: *User}
    put: {summary: Create or replace a user, x-access: administrator, requestBody: *sendUserSettings, responses: *stored}
    delete: {summary: Delete a user and close its connections, x-access: administrator, responses: *done}
  /api/users/{user}/permissions:
    parameters: [*user]
    get: {summary: Permissions, x-access: administrator, parameters: *listing, responses: *Permissions}
  /api/users/{user}/topic-permissions:
    parameters: [*user]
    get: {summary: Topic permissions, x-access: administrator, parameters: *listing, responses: *TopicPermissions}
  /api/user-limits:
    get: {summary: The users that have limits, x-access: management, parameters: *listing, responses: *Limits}
  /api/user-limits/{user}:
    parameters: [*user]
    get: {summary: The users that have limits, x-access: owner, parameters: *listing, responses: *Limits}
  /api/user-limits/{user}/{limit}:
    parameters: [*user, *limit]
    put: {summary: Set max-connections or max-channels, x-access: administrator, requestBody: *sendLimitValue, responses: *done}
    delete: {summary: Lift a limit, x-access: administrator, responses: *done}
  /api/permissions:
    get: {summary: Permissions, x-access: administrator, parameters: *listing, responses: *Permissions}
  /api/permissions/{vhost}/{user}:
    parameters: [*vhost, *user]
    get: {summary: A permission, x-access: administrator, responses: *Permission}
    put: {summary: Set a permission, x-access: administrator, requestBody: *sendRights, responses: *stored}
    delete: {summary: Delete a permission, x-access: administrator, responses: *done}
  /api/topic-permissions:
    get: {summary: Topic permissions, x-access: administrator, parameters: *listing, responses: *TopicPermissions}
  /api/topic-permissions/{vhost}/{user}:
    parameters: [*vhost, *user]
    get: {summary: Topic permissions. 404 if there are none, x-access: administrator, responses: *topics}
    put: {summary: Set a topic permission, x-access: administrator, requestBody: *sendTopicRights, responses: *stored}
    delete: {summary: Delete topic permissions, x-access: administrator, responses: *done}
  /api/topic-permissions/{vhost}/{user}/{exchange}:
    parameters: [*vhost, *user, *exchange]
    get: {summary: Topic permissions. 404 if there are none, x-access: administrator, responses: *topics}
    delete: {summary: Delete topic permissions, x-access: administrator, responses: *done}
  /api/policies:
    get: {summary: Policies, x-access: management, parameters: *listing, responses: *Policies}
  /api/policies/{vhost}:
    parameters: [*vhost]
    get: {summary: Policies, x-access: vhost, parameters: *listing, responses: *Policies}
  /api/policies/{vhost}/{name}:
    parameters: [*vhost, *name]
    get: {summary: A policy, x-access: policymaker, responses: *Policy}
    put: {summary: Set a policy, x-access: policymaker, requestBody: *sendRule, responses: *stored}
    delete: {summary: Delete a policy, x-access: policymaker, responses: *done}
  /api/operator-policies:
    get: {summary: Operator policies, x-access: management, parameters: *listing, responses: *Policies}
  /api/operator-policies/{vhost}:
    parameters: [*vhost]
    get: {summary: Operator policies, x-access: vhost, parameters: *listing, responses: *Policies}
  /api/operator-policies/{vhost}/{name}:
    parameters: [*vhost, *name]
    get: {summary: An operator policy, x-access: administrator, responses: *Policy}
    put: {summary: Set an operator policy, x-access: administrator, requestBody: *sendRule, responses: *stored}
    delete: {summary: Delete an operator policy, x-access: administrator, responses: *done}
  /api/parameters:
    get: {summary: Parameters, x-access: policymaker, parameters: *listing, responses: *Parameters}
  /api/parameters/{component}:
    parameters: [*component]
    get: {summary: Parameters, x-access: policymaker, parameters: *listing, responses: *Parameters}
  /api/parameters/{component}/{vhost}:
    parameters: [*component, *vhost]
    get: {summary: Parameters, x-access: policymaker, parameters: *listing, responses: *Parameters}
  /api/parameters/{component}/{vhost}/{name}:
    parameters: [*component, *vhost, *name]
    get: {summary: A parameter, x-access: policymaker, responses: *Parameter}
    put: {summary: Set a vhost-limits or operator_policy parameter. Both need an administrator, x-access: policymaker, requestBody: *sendValue, responses: *stored}
    delete: {summary: Delete a parameter. Those two need an administrator, x-access: policymaker, responses: *done}
  /api/global-parameters:
    get: {summary: Global parameters, x-access: policymaker, parameters: *listing, responses: *Parameters}
  /api/global-parameters/{name}:
    parameters: [*name]
    get: {summary: A global parameter, x-access: policymaker, responses: *Parameter}
    put: {summary: Set a global parameter. cluster_name needs an administrator, x-access: policymaker, requestBody: *sendValue, responses: *stored}
    delete: {summary: Delete a global parameter, x-access: policymaker, responses: *done}
  /api/exchanges:
    get: {summary: Exchanges, x-access: management, parameters: *listing, responses: *Exchanges}
  /api/exchanges/{vhost}:
    parameters: [*vhost]
    get: {summary: Exchanges, x-access: vhost, parameters: *listing, responses: *Exchanges}
  /api/exchanges/{vhost}/{name}:
    parameters: [*vhost, *name]
    get: {summary: An exchange, x-access: vhost, responses: *Exchange}
    put: {summary: Declare an exchange, x-access: vhost, requestBody: *sendDeclaration, responses: *stored}
    delete: {summary: Delete an exchange, x-access: vhost, parameters: [*ifUnused], responses: *done}
  /api/exchanges/{vhost}/{name}/bindings/source:
    parameters: [*vhost, *name]
    get: {summary: The bindings from an exchange, x-access: vhost, parameters: *listing, responses: *Bindings}
  /api/exchanges/{vhost}/{name}/bindings/destination:
    parameters: [*vhost, *name]
    get: {summary: The bindings to an exchange, x-access: vhost, parameters: *listing, responses: *Bindings}
  /api/exchanges/{vhost}/{name}/publish:
    parameters: [*vhost, *name]
    post: {summary: Publish one message and wait until it is stored, x-access: vhost, requestBody: *sendPublication, responses: *Routed}
  /api/exchanges/{vhost}/{name}/explain:
    parameters: [*vhost, *name]
    post: {summary: Say where a message would go without publishing it, x-access: vhost, tags: [sluice], requestBody: *sendEnvelope, responses: *Explanation}
  /api/queues:
    get: {summary: Queues and streams and groups, x-access: management, parameters: *listing, responses: *Queues}
  /api/queues/detailed:
    get: {summary: Queues and streams and groups, x-access: management, parameters: *listing, responses: *Queues}
  /api/queues/{vhost}:
    parameters: [*vhost]
    get: {summary: Queues and streams and groups, x-access: vhost, parameters: *listing, responses: *Queues}
  /api/queues/{vhost}/{name}:
    parameters: [*vhost, *name]
    get: {summary: A queue with its consumers, x-access: vhost, responses: *Queue}
    put: {summary: Declare a queue, x-access: vhost, requestBody: *sendDeclaration, responses: *stored}
    delete: {summary: Delete a queue, x-access: vhost, parameters: [*ifUnused, *ifEmpty], responses: *done}
  /api/queues/{vhost}/{name}/contents:
    parameters: [*vhost, *name]
    delete: {summary: Purge a queue, x-access: vhost, responses: *done}
  /api/queues/{vhost}/{name}/bindings:
    parameters: [*vhost, *name]
    get: {summary: The bindings to a queue, x-access: vhost, parameters: *listing, responses: *Bindings}
  /api/queues/{vhost}/{name}/get:
    parameters: [*vhost, *name]
    post: {summary: Take messages. If the answer cannot be sent they go back, x-access: vhost, requestBody: *sendGet, responses: *messages}
  /api/queues/{vhost}/{name}/browse:
    parameters: [*vhost, *name]
    post: {summary: Look at a queue's ready messages without taking or marking any, x-access: vhost, tags: [sluice], requestBody: *sendBrowse, responses: *messages}
  /api/queues/{vhost}/{name}/redrive:
    parameters: [*vhost, *name]
    post: {summary: Move dead letters back to the queues in which they died, x-access: vhost, tags: [sluice], requestBody: *sendRedrive, responses: *Redriven}
  /api/queues/{vhost}/{name}/stream:
    parameters: [*vhost, *name]
    post: {summary: Read a stream. An answer may be short or empty before the end, x-access: vhost, tags: [sluice], requestBody: *sendStreamRead, responses: *read}
  /api/queues/{vhost}/{name}/positions:
    parameters: [*vhost, *name]
    get: {summary: A stream's stored positions, x-access: vhost, tags: [sluice], parameters: *listing, responses: *Readers}
  /api/queues/{vhost}/{name}/positions/{position}:
    parameters: [*vhost, *name, *position]
    put: {summary: Move a stored position, x-access: vhost, tags: [sluice], requestBody: *sendSeek, responses: *done}
    delete: {summary: Delete a stored position, x-access: vhost, tags: [sluice], responses: *done}
  /api/queues/{vhost}/{name}/groups:
    parameters: [*vhost, *name]
    get: {summary: A stream's consumer groups, x-access: vhost, tags: [sluice], parameters: *listing, responses: *Readers}
  /api/queues/{vhost}/{name}/groups/{group}:
    parameters: [*vhost, *name, *group]
    put: {summary: Move a group of this stream, x-access: vhost, tags: [sluice], requestBody: *sendSeek, responses: *done}
  /api/bindings:
    get: {summary: Bindings, x-access: management, parameters: *listing, responses: *Bindings}
  /api/bindings/{vhost}:
    parameters: [*vhost]
    get: {summary: Bindings, x-access: vhost, parameters: *listing, responses: *Bindings}
  /api/bindings/{vhost}/e/{source}/q/{destination}:
    parameters: [*vhost, *source, *destination]
    get: {summary: The bindings between the two, x-access: vhost, parameters: *listing, responses: *Bindings}
    post: {summary: Bind a queue, x-access: vhost, requestBody: *sendBindingSettings, responses: *bound}
  /api/bindings/{vhost}/e/{source}/q/{destination}/{props}:
    parameters: [*vhost, *source, *destination, *props]
    get: {summary: A binding by its properties_key, x-access: vhost, responses: *Binding}
    delete: {summary: Unbind a queue, x-access: vhost, responses: *done}
  /api/bindings/{vhost}/e/{source}/e/{destination}:
    parameters: [*vhost, *source, *destination]
    get: {summary: The bindings between the two, x-access: vhost, parameters: *listing, responses: *Bindings}
    post: {summary: Bind an exchange, x-access: vhost, requestBody: *sendBindingSettings, responses: *bound}
  /api/bindings/{vhost}/e/{source}/e/{destination}/{props}:
    parameters: [*vhost, *source, *destination, *props]
    get: {summary: A binding by its properties_key, x-access: vhost, responses: *Binding}
    delete: {summary: Unbind an exchange, x-access: vhost, responses: *done}
  /api/connections:
    get: {summary: Connections, x-access: management, parameters: *listing, responses: *Connections}
  /api/connections/{name}:
    parameters: [*name]
    get: {summary: A connection, x-access: owner, responses: *Connection}
    delete: {summary: Close a connection, x-access: owner, parameters: *reason, responses: *done}
  /api/connections/{name}/channels:
    parameters: [*name]
    get: {summary: A connection's channels, x-access: owner, parameters: *listing, responses: *Channels}
  /api/connections/username/{user}:
    parameters: [*user]
    get: {summary: A user's connections, x-access: owner, parameters: *listing, responses: *Connections}
    delete: {summary: Close a user's connections, x-access: owner, parameters: *reason, responses: *done}
  /api/channels:
    get: {summary: Channels, x-access: management, parameters: *listing, responses: *Channels}
  /api/channels/{name}:
    parameters: [*name]
    get: {summary: A channel with its consumers, x-access: owner, responses: *Channel}
  /api/consumers:
    get: {summary: Consumers, x-access: management, parameters: *listing, responses: *Consumers}
  /api/consumers/{vhost}:
    parameters: [*vhost]
    get: {summary: Consumers, x-access: management, parameters: *listing, responses: *Consumers}
  /api/aliveness-test/{vhost}:
    parameters: [*vhost]
    get: {summary: As /livez, x-access: vhost, responses: *health}
  /api/healthchecks/node:
    get: {summary: As /livez, x-access: management, responses: *health}
  /api/healthchecks/node/{node}:
    parameters: [*node]
    get: {summary: As /livez, x-access: management, responses: *health}
  /api/health/checks/alarms:
    get: {summary: Fails while publishers are blocked, x-access: management, responses: *health}
  /api/health/checks/local-alarms:
    get: {summary: Fails while publishers are blocked, x-access: management, responses: *health}
  /api/health/checks/virtual-hosts:
    get: {summary: Fails if the store has failed or is damaged, x-access: management, responses: *health}
  /api/health/checks/certificate-expiration/{within}/{unit}:
    parameters: [*within, *unit]
    get: {summary: Fails if a certificate expires that soon, x-access: management, responses: *health}
  /api/health/checks/port-listener/{port}:
    parameters: [*port]
    get: {summary: Fails unless the broker listens there, x-access: management, responses: *health}
  /api/health/checks/protocol-listener/{protocols}:
    parameters: [*protocols]
    get: {summary: Fails unless the broker listens for each, x-access: management, responses: *health}
  /api/health/checks/metadata-store/initialized:
    get: {summary: As /livez, x-access: management, responses: *health}
  /api/health/checks/metadata-store/initialized/with-data:
    get: {summary: As /livez, x-access: management, responses: *health}
  /api/health/checks/node-is-quorum-critical:
    get: {summary: Passes on a single node, x-access: management, responses: *health}
  /api/health/checks/quorum-queues-without-elected-leaders/all-vhosts:
    get: {summary: Passes on a single node, x-access: management, responses: *health}
  /api/health/checks/quorum-queues-without-elected-leaders/all-vhosts/pattern/{pattern}:
    parameters: [*pattern]
    get: {summary: Passes on a single node, x-access: management, responses: *health}
  /api/health/checks/quorum-queues-without-elected-leaders/vhost/{vhost}:
    parameters: [*vhost]
    get: {summary: Passes on a single node, x-access: management, responses: *health}
  /api/health/checks/quorum-queues-without-elected-leaders/vhost/{vhost}/pattern/{pattern}:
    parameters: [*vhost, *pattern]
    get: {summary: Passes on a single node, x-access: management, responses: *health}
  /api/health/checks/is-in-service:
    get: {summary: As /livez, x-access: anyone, security: [], responses: *health}
  /api/health/checks/ready-to-serve-clients:
    get: {summary: As /livez, x-access: anyone, security: [], responses: *health}
  /api/health/checks/reached-target-cluster-size:
    get: {summary: Passes on a single node, x-access: anyone, security: [], responses: *health}
  /api/health/checks/below-node-connection-limit:
    get: {summary: Fails at max-connections, x-access: anyone, security: [], responses: *health}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}
  schemas:
    Text: &s {type: string}
    Integer: &i {type: integer}
    Boolean: &b {type: boolean}
    Table: &t {type: object}
    Texts: &ss {type: array, items: *s}
    TextOrNull: &sn {type: string, nullable: true}
    Rate: &r
      type: object
      required: [rate]
      properties:
        rate: {type: number, description: For each second of the last 5 to 10}
        samples:
          type: array
          description: The two ends of that time with the newest first. Given with lengths_age or msg_rates_age or data_rates_age in the query
          items: {type: object, required: [sample, timestamp], properties: {sample: *i, timestamp: *i}}
    Page: &page
      type: object
      required: [items, item_count, filtered_count, total_count, page, page_count, page_size]
      properties: {items: {type: array, items: {}}, item_count: *i, filtered_count: *i, total_count: *i, page: *i, page_count: *i, page_size: *i}
    Nodes: {oneOf: [&allNodes {type: array, items: {$ref: "#/components/schemas/Node"}}, {allOf: [*page, {properties: {items: *allNodes}}]}]}
    VHosts: {oneOf: [&allVHosts {type: array, items: {$ref: "#/components/schemas/VHost"}}, {allOf: [*page, {properties: {items: *allVHosts}}]}]}
    Permissions: {oneOf: [&allPermissions {type: array, items: {$ref: "#/components/schemas/Permission"}}, {allOf: [*page, {properties: {items: *allPermissions}}]}]}
    TopicPermissions: {oneOf: [&allTopicPermissions {type: array, items: {$ref: "#/components/schemas/TopicPermission"}}, {allOf: [*page, {properties: {items: *allTopicPermissions}}]}]}
    Connections: {oneOf: [&allConnections {type: array, items: {$ref: "#/components/schemas/Connection"}}, {allOf: [*page, {properties: {items: *allConnections}}]}]}
    Channels: {oneOf: [&allChannels {type: array, items: {$ref: "#/components/schemas/Channel"}}, {allOf: [*page, {properties: {items: *allChannels}}]}]}
    Limits: {oneOf: [&allLimits {type: array, items: {$ref: "#/components/schemas/LimitSet"}}, {allOf: [*page, {properties: {items: *allLimits}}]}]}
    Users: {oneOf: [&allUsers {type: array, items: {$ref: "#/components/schemas/User"}}, {allOf: [*page, {properties: {items: *allUsers}}]}]}
    Policies: {oneOf: [&allPolicies {type: array, items: {$ref: "#/components/schemas/Policy"}}, {allOf: [*page, {properties: {items: *allPolicies}}]}]}
    Parameters: {oneOf: [&allParameters {type: array, items: {$ref: "#/components/schemas/Parameter"}}, {allOf: [*page, {properties: {items: *allParameters}}]}]}
    Exchanges: {oneOf: [&allExchanges {type: array, items: {$ref: "#/components/schemas/Exchange"}}, {allOf: [*page, {properties: {items: *allExchanges}}]}]}
    Bindings: {oneOf: [&allBindings {type: array, items: {$ref: "#/components/schemas/Binding"}}, {allOf: [*page, {properties: {items: *allBindings}}]}]}
    Queues: {oneOf: [&allQueues {type: array, items: {$ref: "#/components/schemas/Queue"}}, {allOf: [*page, {properties: {items: *allQueues}}]}]}
    Consumers: {oneOf: [&allConsumers {type: array, items: {$ref: "#/components/schemas/Consumer"}}, {allOf: [*page, {properties: {items: *allConsumers}}]}]}
    Readers: {oneOf: [&allReaders {type: array, items: {$ref: "#/components/schemas/Reader"}}, {allOf: [*page, {properties: {items: *allReaders}}]}]}

    Error: {type: object, additionalProperties: false, required: [error, reason], properties: {error: *s, reason: *s}}
    Verdict:
      type: object
      description: A check may add what it found
      required: [status]
      properties: {status: {type: string, enum: [ok, blocked, failed]}, reason: *s}
    Stats:
      type: object
      description: Since the broker started. A queue has none of the last three
      additionalProperties: false
      required: [publish, publish_details, deliver_get, deliver_get_details, deliver, deliver_details, deliver_no_ack, deliver_no_ack_details, get, get_details,
        get_no_ack, get_no_ack_details, get_empty, get_empty_details, redeliver, redeliver_details, ack, ack_details]
      properties: {publish: *i, publish_details: *r, deliver_get: *i, deliver_get_details: *r, deliver: *i, deliver_details: *r, deliver_no_ack: *i,
        deliver_no_ack_details: *r, get: *i, get_details: *r, get_no_ack: *i, get_no_ack_details: *r, get_empty: *i, get_empty_details: *r, redeliver: *i,
        redeliver_details: *r, ack: *i, ack_details: *r, confirm: *i, confirm_details: *r, return_unroutable: *i, return_unroutable_details: *r, drop_unroutable: *i,
        drop_unroutable_details: *r}
    Depth:
      type: object
      additionalProperties: false
      required: [messages, messages_details, messages_ready, messages_ready_details, messages_unacknowledged, messages_unacknowledged_details]
      properties: {messages: *i, messages_details: *r, messages_ready: *i, messages_ready_details: *r, messages_unacknowledged: *i, messages_unacknowledged_details: *r}
    Overview:
      type: object
      additionalProperties: false
      required: [product_name, product_version, management_version, rabbitmq_version, cluster_name, node, rates_mode, default_queue_type, exchange_types, listeners,
        contexts, object_totals, queue_totals, message_stats]
      properties: {product_name: *s, product_version: *s, management_version: *s, rabbitmq_version: *s, cluster_name: *s, node: *s, rates_mode: *s,
        default_queue_type: *s, exchange_types: {type: array, items: {$ref: "#/components/schemas/Table"}},
        listeners: {type: array, items: {$ref: "#/components/schemas/Listener"}}, contexts: {type: array, items: {$ref: "#/components/schemas/Table"}},
        object_totals: {$ref: "#/components/schemas/Totals"}, queue_totals: {$ref: "#/components/schemas/Depth"}, message_stats: {$ref: "#/components/schemas/Stats"},
        churn_rates: *t,
        erlang_version: *s, erlang_full_version: *s, statistics_db_event_queue: *i}
    Totals:
      type: object
      additionalProperties: false
      required: [connections, channels, consumers, exchanges, queues]
      properties: {connections: *i, channels: *i, consumers: *i, exchanges: *i, queues: *i}
    Listener:
      type: object
      additionalProperties: false
      required: [node, protocol, ip_address, port, tls]
      properties: {node: *s, protocol: *s, ip_address: *s, port: *i, tls: *b}
    Node:
      type: object
      additionalProperties: false
      required: [name, type, running, being_drained, partitions, enabled_plugins, os_pid, uptime, processors, rates_mode, exchange_types, contexts, mem_limit, mem_alarm,
        disk_free_limit, disk_free_alarm, disk_used, fd_total, sockets_used, sockets_total]
      properties: {name: *s, type: *s, running: *b, being_drained: *b, partitions: *ss, enabled_plugins: *ss, os_pid: *s, uptime: *i, processors: *i,
        run_queue: *i, proc_total: *i, rates_mode: *s,
        exchange_types: {type: array, items: {$ref: "#/components/schemas/Table"}}, contexts: {type: array, items: {$ref: "#/components/schemas/Table"}}, mem_used: *i,
        mem_limit: *i, mem_alarm: *b, disk_free: *i, disk_free_limit: *i, disk_free_alarm: *b, disk_used: *i, fd_used: *i, fd_total: *i, sockets_used: *i,
        sockets_total: *i, connection_created: *i, connection_created_details: *r, connection_closed: *i, connection_closed_details: *r, channel_created: *i,
        channel_created_details: *r, channel_closed: *i, channel_closed_details: *r, queue_declared: *i, queue_declared_details: *r, queue_created: *i,
        queue_created_details: *r, queue_deleted: *i, queue_deleted_details: *r}
    Named: {type: object, additionalProperties: false, required: [name], properties: {name: *s}}
    Whoami: {type: object, additionalProperties: false, required: [name, tags, is_internal_user], properties: {name: *s, tags: *ss, is_internal_user: *b}}
    VHost:
      type: object
      additionalProperties: false
      required: [name, description, tags, default_queue_type, protected_from_deletion, metadata, tracing, cluster_state, message_stats, messages, messages_details,
        messages_ready, messages_ready_details, messages_unacknowledged, messages_unacknowledged_details]
      properties: {name: *s, description: *s, tags: *ss, default_queue_type: *s, protected_from_deletion: *b, metadata: *t, tracing: *b, cluster_state: *t,
        message_stats: {$ref: "#/components/schemas/Stats"}, messages: *i, messages_details: *r, messages_ready: *i, messages_ready_details: *r,
        messages_unacknowledged: *i, messages_unacknowledged_details: *r}
    LimitSet: {type: object, additionalProperties: false, required: [value], properties: {vhost: *s, user: *s, value: *t}}
    User:
      type: object
      additionalProperties: false
      required: [name, password_hash, hashing_algorithm, tags, limits]
      properties: {name: *s, password_hash: *s, hashing_algorithm: *s, tags: *ss, limits: *t}
    Permission:
      type: object
      additionalProperties: false
      required: [user, vhost, configure, write, read]
      properties: {user: *s, vhost: *s, configure: *s, write: *s, read: *s}
    TopicPermission:
      type: object
      additionalProperties: false
      required: [user, vhost, exchange, write, read]
      properties: {user: *s, vhost: *s, exchange: *s, write: *s, read: *s}
    Policy:
      type: object
      additionalProperties: false
      required: [vhost, name, pattern, apply-to, definition, priority]
      properties: {vhost: *s, name: *s, pattern: *s, apply-to: *s, definition: *t, priority: *i}
    Parameter: {type: object, additionalProperties: false, required: [name, value], properties: {vhost: *s, component: *s, name: *s, value: {}}}
    Definitions:
      type: object
      required: [parameters, policies, queues, exchanges, bindings]
      properties: {users: {type: array, items: {$ref: "#/components/schemas/User"}}, vhosts: {type: array, items: {$ref: "#/components/schemas/Table"}},
        permissions: {type: array, items: {$ref: "#/components/schemas/Permission"}},
        topic_permissions: {type: array, items: {$ref: "#/components/schemas/TopicPermission"}},
        global_parameters: {type: array, items: {$ref: "#/components/schemas/Parameter"}}, parameters: {type: array, items: {$ref: "#/components/schemas/Parameter"}},
        policies: {type: array, items: {$ref: "#/components/schemas/Table"}}, queues: {type: array, items: {$ref: "#/components/schemas/Table"}},
        exchanges: {type: array, items: {$ref: "#/components/schemas/Table"}}, bindings: {type: array, items: {$ref: "#/components/schemas/Table"}}}
    Unsupported: {type: object, additionalProperties: false, required: [unsupported], properties: {unsupported: *ss}}
    Exchange:
      type: object
      additionalProperties: false
      required: [name, vhost, type, durable, auto_delete, internal, arguments, message_stats]
      properties: {name: *s, vhost: *s, type: *s, durable: *b, auto_delete: *b, internal: *b, arguments: *t, policy: *s,
        message_stats: {$ref: "#/components/schemas/ExchangeStats"}}
    ExchangeStats:
      type: object
      additionalProperties: false
      required: [publish_in, publish_in_details, publish_out, publish_out_details]
      properties: {publish_in: *i, publish_in_details: *r, publish_out: *i, publish_out_details: *r}
    Queue:
      type: object
      description: A group has source_stream and no bytes. A stream has the two offsets. messages_at_risk is what a restart would lose
      additionalProperties: false
      required: [name, vhost, node, type, state, durable, auto_delete, exclusive, arguments, policy, operator_policy, effective_policy_definition, consumers, messages,
        messages_details, messages_ready, messages_ready_details, messages_unacknowledged, messages_unacknowledged_details, messages_at_risk, message_stats]
      properties: {name: *s, vhost: *s, node: *s, type: *s, state: *s, durable: *b, auto_delete: *b, exclusive: *b,
        owner_pid_details: {$ref: "#/components/schemas/Named"}, arguments: *t, policy: *sn, operator_policy: *sn, effective_policy_definition: *t, delivery_limit: *i,
        consumers: *i, messages: *i, messages_details: *r, messages_ready: *i, messages_ready_details: *r, messages_unacknowledged: *i,
        messages_unacknowledged_details: *r, message_bytes: *i, message_bytes_ready: *i, message_bytes_unacknowledged: *i, messages_persistent: *i, messages_at_risk: *i,
        message_stats: {$ref: "#/components/schemas/Stats"}, source_stream: *s, first_offset: *i, next_offset: *i, exclusive_consumer_tag: *sn,
        single_active_consumer_tag: *sn,
        consumer_details: {type: array, items: {$ref: "#/components/schemas/Consumer"}}}
    Connection:
      type: object
      additionalProperties: false
      required: [name, vhost, user, node, type, protocol, state, host, port, peer_host, peer_port, auth_mechanism, connected_at, client_properties, channels, channel_max,
        frame_max, timeout, recv_oct, recv_oct_details, send_oct, send_oct_details, recv_cnt, send_cnt, send_pend, ssl]
      properties: {name: *s, user_provided_name: *s, vhost: *s, user: *s, node: *s, type: *s, protocol: *s, state: *s, blocked_by: *s, host: *s, port: *i, peer_host: *s,
        peer_port: *i, auth_mechanism: *s, connected_at: *i, client_properties: *t, channels: *i, channel_max: *i, frame_max: *i, timeout: *i, recv_oct: *i,
        recv_oct_details: *r, send_oct: *i, send_oct_details: *r, recv_cnt: *i, send_cnt: *i, send_pend: *i, ssl: *b, ssl_protocol: *sn, ssl_cipher: *sn,
        ssl_key_exchange: *sn, peer_cert_subject: *sn, peer_cert_issuer: *sn, peer_cert_validity: *sn}
    Channel:
      type: object
      additionalProperties: false
      required: [name, number, vhost, user, node, state, connection_details, confirm, transactional, prefetch_count, global_prefetch_count, consumer_count,
        messages_unacknowledged, messages_unconfirmed, messages_uncommitted, acks_uncommitted, message_stats]
      properties: {name: *s, number: *i, vhost: *s, user: *s, node: *s, state: *s, connection_details: *t, confirm: *b, transactional: *b, prefetch_count: *i,
        global_prefetch_count: *i, consumer_count: *i, messages_unacknowledged: *i, messages_unconfirmed: *i, messages_uncommitted: *i, acks_uncommitted: *i,
        message_stats: {$ref: "#/components/schemas/Stats"}, consumer_details: {type: array, items: {$ref: "#/components/schemas/Consumer"}}}
    Consumer:
      type: object
      additionalProperties: false
      required: [consumer_tag, queue, channel_details, arguments, ack_required, exclusive, active, activity_status, prefetch_count, messages_unacknowledged]
      properties: {consumer_tag: *s, queue: *t, channel_details: *t, arguments: *t, ack_required: *b, exclusive: *b, active: *b, activity_status: *s, prefetch_count: *i,
        messages_unacknowledged: *i, consumer_timeout: *i}
    Routed: {type: object, additionalProperties: false, required: [routed], properties: {routed: *b}}
    Redriven: {type: object, additionalProperties: false, required: [moved, left], properties: {moved: *i, left: *i}}
    Properties:
      type: object
      properties: {content_type: *s, content_encoding: *s, headers: *t, delivery_mode: *i, priority: *i, correlation_id: *s, reply_to: *s, expiration: *s, message_id: *s,
        timestamp: *i, type: *s, user_id: *s, app_id: *s, cluster_id: *s}
    Message:
      type: object
      additionalProperties: false
      required: [payload_bytes, redelivered, exchange, routing_key, message_count, properties, payload, payload_encoding]
      properties:
        payload_bytes: {type: integer, description: The size before any truncation}
        redelivered: *b
        exchange: *s
        routing_key: *s
        message_count: {type: integer, description: "For get, the ready messages that are left. Otherwise all the ready messages"}
        properties: {$ref: "#/components/schemas/Properties"}
        payload: *s
        payload_encoding: {type: string, enum: [string, base64]}
        offset: {type: integer, description: In a stream or a group}
        arrived_at: {type: string, format: date-time, description: "When the broker took it, to the millisecond. Not given by get"}
    Reader:
      type: object
      additionalProperties: false
      required: [name, offset, lag, lag_seconds, consumers]
      properties:
        name: *s
        offset: {type: integer, description: The lowest offset that is not settled}
        lag: {type: integer, description: In messages}
        lag_seconds: {type: number, description: The age of the message at that offset}
        consumers: *i
    Binding:
      type: object
      additionalProperties: false
      required: [source, vhost, destination, destination_type, routing_key, arguments, properties_key]
      properties:
        source: *s
        vhost: *s
        destination: *s
        destination_type: {type: string, enum: [queue, exchange]}
        routing_key: *s
        arguments: *t
        properties_key: *s
    Explanation:
      type: object
      additionalProperties: false
      required: [routed, queues, steps]
      properties:
        routed: *b
        queues: {type: array, items: *s, description: Where it would land}
        steps:
          type: array
          description: Each exchange that it would pass
          items:
            type: object
            required: [exchange, type, bindings, used_alternate, delays]
            properties:
              exchange: *s
              type: *s
              bindings: {type: array, items: {$ref: "#/components/schemas/Binding"}, description: Those that match}
              alternate_exchange: *s
              used_alternate: *b
              delays: *b

    # Requests. A boolean or a whole number may be written as a string, apart from those in a table.
    Tags: {oneOf: [*ss, {type: string, description: Separated by commas}]}
    VHostSettings: {type: object, properties: {description: *s, tags: {$ref: "#/components/schemas/Tags"}, default_queue_type: *s, protected_from_deletion: *b}}
    UserSettings:
      type: object
      required: [tags]
      properties: {tags: {$ref: "#/components/schemas/Tags"}, password: *s, password_hash: *s, hashing_algorithm: *s, limits: *t}
    UserNames: {type: object, required: [users], properties: {users: *ss}}
    LimitValue: {type: object, required: [value], properties: {value: *i}}
    Value: {type: object, required: [value], properties: {value: {}}}
    Rights: {type: object, required: [configure, write, read], properties: {configure: *s, write: *s, read: *s}}
    TopicRights: {type: object, required: [exchange, write, read], properties: {exchange: *s, write: *s, read: *s}}
    Rule: {type: object, required: [pattern, definition], properties: {pattern: *s, definition: *t, apply-to: *s, priority: *i}}
    Declaration:
      type: object
      description: The first two are for an exchange
      properties: {type: *s, internal: *b, durable: *b, auto_delete: *b, arguments: *t}
    BindingSettings: {type: object, properties: {routing_key: *s, arguments: *t}}
    Envelope: {type: object, properties: {routing_key: *s, properties: {$ref: "#/components/schemas/Properties"}}}
    Publication:
      type: object
      required: [routing_key, payload, payload_encoding]
      properties: {routing_key: *s, properties: {$ref: "#/components/schemas/Properties"}, payload: *s, payload_encoding: {type: string, enum: [string, base64]}}
    Get:
      type: object
      required: [count, ackmode, encoding]
      properties:
        count: {type: integer, minimum: 0, description: At most 10000 are given}
        ackmode: {type: string, enum: [ack_requeue_true, ack_requeue_false, reject_requeue_true, reject_requeue_false]}
        encoding: {$ref: "#/components/schemas/Encoding"}
        truncate: {type: integer, minimum: 0}
    Redrive: {type: object, properties: {count: {type: integer, minimum: 0, description: At most this many. Without it all are moved}}}
    Offset:
      description: >-
        A place in a stream: "first", "last", "next", an offset, -N for the last N messages, an interval such as "30m" or "7D"
        for that long ago, or an RFC 3339 time. A number may be written as a string.
      oneOf: [*s, *i]
    Encoding: {type: string, enum: [auto, base64], default: auto, description: With auto a payload that is UTF-8 is given as it is}
    StreamRead:
      type: object
      properties:
        offset: {$ref: "#/components/schemas/Offset"} # "first" by default
        until: {$ref: "#/components/schemas/Offset"} # the first message not to read
        topic: {description: As x-stream-topic, oneOf: [*s, {type: array, items: *s}]}
        filter: {description: As x-stream-filter, oneOf: [*s, {type: array, items: {}}, *t]}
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

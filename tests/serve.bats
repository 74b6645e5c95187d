#!/usr/bin/env bats
# ov-serve: the API, the event stream, and what it refuses.

load helpers
load serve

setup() {
    new_project
}

@test "with curl alone, a request is added, watched, answered, looked at and approved" {
    start_model <<'SCRIPT'
{"phase": "plan", "calls": [{"name": "done", "arguments": {"summary": "Mend the spelling"}}]}
{"phase": "implement", "calls": [{"name": "ask", "arguments": {"question": "Which word?"}}]}
{"phase": "implement", "reasoning": "One letter is missing", "stall": "../go",
 "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}
SCRIPT
    start_server ov-serve --port 0
    [ "$(stat -c %a .overseer/serve.json)" = 600 ]
    listen "$HOST" stream
    request='{"prompt": "# Fix the greeting\n\nSay hello.", "requires_approval": true}'
    answers 201 "$HOST" /tasks "$request"
    id=$(jq -r .id <<<"$REPLY")
    answers 200 "$HOST" /tasks "$request"
    shows "$HOST" /queue 'map(.title) == ["Fix the greeting"]'
    answers 409 "$HOST" "/tasks/$id/approve" '{}'

    ov-run >/dev/null
    shows "$HOST" "/tasks/${id::7}" '.needs == "answer" and .question == "Which word?"'
    answers 200 "$HOST" "/tasks/$id/answer" '{"text": "hello"}'
    in_background ov-run >/dev/null
    wait_until heard stream 'any(.event == "live" and .data.plan == "Mend the spelling" and .data.context_size > 0)'
    wait_until heard stream 'any(.event == "step" and .data.tool == "ask")'
    touch ../go
    wait_until heard stream 'any(.event == "task" and .data.needs == "approval")'
    shows "$HOST" "/tasks/$id/transcript" 'map(.n) == (map(.n) | unique) and
        (.[-3:] | map(.kind) == ["thinking", "call", "result"] and .[1].text == "greet.sh")'
    answers 409 "$HOST" "/tasks/$id/approve" '{"commit": "0000000"}'
    { example ov-serve 1 && example ov-serve 2; } | id=$id sh -e >../printed
    grep -qx '+echo hello' change.diff
    holds "$(jq -s . ../printed)" '.[0] == "pending" and .[1].state == "merging"'
    ov-run --only "$id" >/dev/null

    wait_until heard stream 'any(.event == "log" and .data.type == "completed")'
    shows "$HOST" '/tasks?state=completed' 'length == 1'
    answers 200 "$HOST" /pause '{}'
    shows "$HOST" /status '.paused and .counts.completed == 1 and .you.role == "host"'
    answers 200 "$HOST" /metrics
    contains "$REPLY" '# TYPE overseer_'
    stop_server
    [ ! -e .overseer/serve.json ]
}

@test "a bad token, host, origin, route or message is refused, and makes no task" {
    start_server ov-serve --port 0
    answers 200 '' /health
    answers 200 '' /
    for path in /status /queue /metrics /events /tasks /tasks/os-1/diff; do
        answers 401 '' "$path"
    done
    answers 401 "${HOST::-1}" /status
    answers 403 "$HOST" /status '' -H 'Host: elsewhere.invalid'
    answers 403 "$HOST" /tasks '{"title": "t"}' -H 'Origin: http://elsewhere.invalid'
    answers 200 "$HOST" /status '' -H "Origin: $URL"
    answers 404 '' /../schemas/join.json '' --path-as-is
    answers 404 "$HOST" /party
    answers 404 "$HOST" /tasks/os-1
    answers 405 "$HOST" /tasks '' -iX PUT
    contains "$REPLY" 'Allow: GET, POST'
    answers 400 "$HOST" '/tasks?state=done'
    answers 400 "$HOST" '/events?after=x'
    for body in '{"title":' '[]' '{}' '{"title": 1}' '{"title": "t", "state": "merging"}' \
        '{"title": "t", "priority": 1.5}' '{"title": "a\u0000b"}' $'{"title": "\xff"}'; do
        answers 400 "$HOST" /tasks "$body"
    done
    head -c 1100000 /dev/zero >../large
    answers 413 "$HOST" /tasks @../large
    answers 413 "$HOST" /tasks @../large -H 'Transfer-Encoding: chunked'
    [ -z "$(ov-queue list)" ]

    contains "$(curl -s -H 'Authorization: Bearer wrong' "$URL/status?[1-40]")" 'too many requests'
    answers 200 "$HOST" /status
}

@test "beyond loopback it wants TLS, which members can then check" {
    # Loopback, by a name that we do not know for that.
    run -2 ov-serve --port 0 --listen 127.1
    contains "$output" 'need TLS'
    run -2 ov-serve --port 0 --url http://party.invalid
    run -2 overseer join "http://127.1:$(unused_port)/#join=secret"
    contains "$output" 'in the clear'

    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=party \
        -addext subjectAltName=IP:127.0.0.1 -keyout ../key.pem -out ../cert.pem 2>/dev/null
    start_server ov-serve --port 0 --party --cert ../cert.pem --key ../key.pem
    [[ $INVITE == https://* ]]
    run ! overseer join "$INVITE"
    SSL_CERT_FILE=../cert.pem overseer join "$INVITE" --name backend
}

@test "a client that reads nothing holds up nobody, and past the limit callers are told at once" {
    configure serve.max_connections 4
    start_server ov-serve --port 0
    port=${URL##*:}
    exec {deaf}<>"/dev/tcp/127.0.0.1/$port" {halting}<>"/dev/tcp/127.0.0.1/$port"
    printf 'GET /events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n' "$HOST" >&$deaf
    printf 'GET /status HTTP/1.1\r\nHo' >&$halting
    listen "$HOST" stream

    # More than the sockets between us can hold.
    jq -cn 'range(1800) | {type: "filler", message: "\(.) \("x" * 4000)"}' >>.overseer/logs/events.jsonl
    wait_until grep -q '"1799 x' ../stream
    answers 200 "$HOST" /status
    [ "$(grep -m 1800 -o '"[0-9]* x' <&$deaf | uniq | wc -l)" = 1800 ]

    exec {fourth}<>"/dev/tcp/127.0.0.1/$port"
    answers 503 "$HOST" /status
    exec {fourth}>&-
    wait_until answers 200 "$HOST" /status
}

@test "long lists and transcripts come whole, and no backlog hides a task that needs the host" {
    jq -cn 'range(1100) | {title: "Task \(.)", split: false}' | ov-queue add >/dev/null
    id=$(add_task Last '{state: "review"}')
    mkdir -p ".overseer/workspaces/$id"
    jq -cn 'range(3000) | {type: "sample", text: "\(.) \("x" * 900)"}' >".overseer/workspaces/$id/transcript.jsonl"
    start_server ov-serve --port 0
    listen "$HOST" stream
    [ "$(grep -c '^event: task' ../stream)" = 501 ]
    grep -q '"needs":"approval"' ../stream
    shows "$HOST" /queue 'map(.title) == [range(1000) | "Task \(.)"]'
    shows "$HOST" "/tasks/$id/transcript" 'map(.text[:4] | tonumber) == [range(2500; 3000)]'
    answers 201 "$HOST" /tasks '{"title": "Whole", "split": false}'
}

@test "an idle server leaves the store alone, until a deferral ends" {
    end=$((EPOCHSECONDS + 9))
    add_task Later "{defer_until: ($end | todate)}"
    start_server ov-serve --port 0
    listen "$HOST" stream
    rm .overseer/tasks/tasks.db # which the next look makes again
    wait_until test -e .overseer/tasks/tasks.db
    ((EPOCHSECONDS >= end))
    wait_until heard stream 'map(select(.event == "task").data | has("waiting")) == [true, false]'
}

@test "a worker of the user's own reports, asks, and has its commit tested" {
    start_server ov-serve --port 0
    id=$(add_task 'Fix the greeting') other=$(add_task 'Another' '{priority: -1}')
    lease=$(ov-queue claim | jq -r .context.lease)
    answers 401 "$lease" "/tasks/$other/report" '{"event": "heartbeat"}'
    answers 401 "$lease" "/tasks/$id"
    answers 400 "$lease" "/tasks/$id/report" '{"event": "landed"}'
    answers 200 "$lease" "/tasks/$id/report" '{"event": "progress", "message": "half way"}'
    contains "$(overseer logs "$id")" 'half way'

    answers 200 "$lease" "/tasks/$id/report" '{"event": "question", "message": "Which word?"}'
    shows "$lease" "/tasks/$id/answer" '. == {answered: false}'
    overseer answer "$id" hello
    shows "$lease" "/tasks/$id/answer" '. == {answered: true, answer: "hello"}'
    answers 409 "$lease" "/tasks/$id/report" '{"event": "complete"}'

    lease=$(ov-queue claim | jq -r .context.lease)
    git switch -qc "$(field "$id" .branch)"
    echo 'echo hello' >greet.sh
    git commit -qm Mend greet.sh && git switch -q main
    answers 200 "$lease" "/tasks/$id/report" '{"event": "complete", "message": "Mended."}'
    ov-run --only "$id"
    is_in_state "$id" completed

    lease=$(ov-queue claim | jq -r .context.lease)
    answers 200 "$lease" "/tasks/$other/report" '{"event": "error", "message": "no compiler"}'
    [ "$(field "$other" '.state + ": " + .error')" = 'failed: no compiler' ]
}

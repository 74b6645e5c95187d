#!/usr/bin/env bats
# The digest, metrics and traces, from the events of real runs.

load helpers
load memory

setup() {
    unset "${!OTEL_@}" "${!LANGFUSE_@}"
    new_project
}

# usage: metric NAME. The sum of its series.
metric() {
    ov-report --metrics | awk -v name="overseer_$1" 'index($0, name) == 1 { sum += $NF } END { print sum + 0 }'
}

# Pads the log until the next event moves it.
fill_log() {
    head -c 8388608 /dev/zero | tr '\0' ' ' >>.overseer/logs/events.jsonl
    echo >>.overseer/logs/events.jsonl
}

# The spans of the requests on stdin, with their attributes as an object.
spans() {
    jq -s '[.[] | (.body // .).resourceSpans[].scopeSpans[].spans[]
        | .attributes |= (map({(.key): .value[]}) | add)]'
}

@test "the digest tells what merged, waits and failed, and what it cost, in each format" {
    start_clumsy_model
    merged=$(add_task 'Greet the zebra')
    ov-run
    failed=$(add_task $'<b>Idle</b> [x](y) \e[31m' '{max_retries: 0}')
    waiting=$(add_task 'Ask first' '{gate: "human-input"}')
    add_task 'Not until tomorrow' '{gate: {type: "timer", ref: "+1d"}}'
    run -1 ov-run
    echo "{\"time\": \"$(date -u +%FT%TZ)\", \"type\": \"finding\", \"category\": \"stale-branch\", \"severity\": \"low\", \"message\": \"old is idle\"}
not json" >>.overseer/logs/events.jsonl

    digest=$(ov-report --json)
    holds "$digest" --arg commit "$(git rev-parse main)" '.merged | length == 1 and .[0].commit == $commit and .[0].verdict.proved'
    holds "$digest" --arg id "$failed" --arg why "$(field "$failed" .error)" '.failed | map([.task, .error]) == [[$id, $why]]'
    holds "$digest" --arg id "$waiting" '.waiting | map(.next) == ["overseer answer \($id) TEXT"]'
    holds "$digest" --argjson sent "$(jq -s 'map(.prompt_tokens) | add' "$MODEL_LOG")" \
        '[.usage.prompt_tokens, ([.phases[].prompt_tokens] | add), ([.days[].prompt_tokens] | add)] == [$sent, $sent, $sent]'
    holds "$digest" '.usage.cost > 0 and .tests.runs > 1 and .states.debugging > 0 and (.findings["stale-branch"] | length == 1)'
    holds "$(ov-report --json --since 0s)" '.merged == [] and .usage.requests == 0 and (.waiting | length == 1)'

    holds "$(example ov-report 2 | sh -e)" --argjson usage "$(jq .usage <<<"$digest")" '. == $usage.cached_tokens / $usage.prompt_tokens'
    example ov-report 3 | folder=.. sh -e
    grep -q '^overseer_tasks{state="failed"} 1$' ../overseer.prom

    run -0 ov-report
    [[ $output == 'project: 1 merged, 1 waiting for you, 1 failed'*"$merged Greet the zebra"*'low: old is idle'* && $output != *$'\e'* ]]
    contains "$(ov-report --format markdown)" '\<b\>Idle\</b\> \[x\](y)'
    overseer retry "$failed"
    holds "$(ov-report --json)" '.failed == []'
    run -1 --separate-stderr ov-report --json missing .
    holds "$output" '.project == "project"'
    run -1 ov-report --since soonish
}

@test "urgent events go out at once, and the rest with a digest that repeats nothing" {
    configure notify.command "cat >>$PWD/../told"
    configure notify.urgent 'failed, needs-you'
    start_clumsy_model
    add_task 'Greet the zebra'
    ov-run
    add_task 'A secret plan' '{gate: "human-input", author: {name: "backend"}}'
    ov-run
    told() { [ "$(jq -rs 'map(.type) | join(" ")' ../told)" = "$1" ]; }
    wait_until told needs-you
    example ov-report 1 | sh -e
    grep -q 'A secret plan' digest.md
    wait_until told 'needs-you digest'
    ov-report --send
    wait_until told 'needs-you digest digest'
    holds "$(jq -s '.[1:]' ../told)" 'map(.report.merged | length) == [1, 0] and (.[0].text | test("zebra")) and (tojson | test("secret") | not)'
}

@test "counters go on across rotations and cleaning, and hold no task's text" {
    start_clumsy_model
    id=$(add_task 'Greet the zebra')
    ov-run
    [ "$(metric 'tasks{state="completed"}') $(metric tasks_added_total)" = '1 1' ]
    [[ $(ov-report --metrics) != *zebra* ]]
    overseer clean "$id"
    for n in 1 2 3; do
        fill_log && add_task "before $n" && add_task "after $n"
        [ "$(metric tasks_added_total)" = $((1 + 2 * n)) ]
    done
    [ "$(metric 'tasks{state="completed"}') $(metric model_requests_total)" = "0 $(wc -l <"$MODEL_LOG")" ]
}

@test "a task becomes a tree of spans, with its words only on request" {
    start_clumsy_model
    add_task 'Greet the zebra'
    ov-run
    all=$(ov-trace | spans)
    holds "$all" '(map(.traceId) | unique | length == 1) and (map(.spanId) | unique | length) == length'
    holds "$all" 'INDEX(.spanId) as $by | all(.[] | select(.parentSpanId); $by[.parentSpanId] as $parent
        | $parent.startTimeUnixNano <= .startTimeUnixNano and .endTimeUnixNano <= $parent.endTimeUnixNano)'
    holds "$all" 'map(select(.parentSpanId | not).name) == ["invoke_agent task"]'
    holds "$all" 'map(select(.name == "evaluation tests").attributes["overseer.passed"]) == [false, true]'
    holds "$all" 'map(select(.status.code == 2).name) == ["execute_tool read"]'
    holds "$all" --slurpfile asked "$MODEL_LOG" 'map(select(.name | startswith("chat")).attributes)
        | map(.["gen_ai.usage.input_tokens"] | tonumber) == ($asked | map(.prompt_tokens)) and all(.["gen_ai.usage.cost"] > 0)'
    contains "$(example ov-trace 2 | sh -e)" 'execute_tool write'
    [[ ! $all =~ zebra|giraffe|okapi|greet ]]
    [ "$(ov-trace - <.overseer/logs/events.jsonl | spans)" = "$all" ]

    holds "$(ov-trace --content | spans)" 'map(.attributes) | any(.["gen_ai.input.messages"] // "" | test("zebra"))
        and any(.["gen_ai.output.messages"] // "" | test("okapi")) and any(.["gen_ai.tool.call.result"] // "" | test("giraffe"))'
}

@test "subtasks lie within their parent's trace, and are one merge in the digest" {
    configure test.command true
    start_model <<'END'
{"phase": "plan", "match": "# Rewrite", "calls": [{"name": "done", "arguments": {"summary": "Subtask 1: Write a\nSubtask 2: Write b"}}]}
{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "{{task}}.txt", "content": "x\n"}}]}
END
    add_task 'Rewrite it all' '{description: "1. Drop old.txt\n2. Drop new.txt", author: {name: "backend"}}'
    ov-run
    holds "$(ov-queue list | jq -s .)" 'map(.author.name) == ["backend", "backend", "backend"]'
    holds "$(ov-trace | spans)" '(map(.traceId) | unique | length == 1) and ([.[].parentSpanId // empty] - map(.spanId) == [])
        and (map(select(.name == "invoke_agent subtask")) | length == 2)
        and any(.name == "evaluation subtasks" and .attributes["overseer.outcome"] == "accepted")'
    holds "$(ov-report --json)" '.merged | map(.title) == ["Rewrite it all"]'
}

@test "a collector that hangs or refuses holds up no task, and later gets each span once" {
    start_collector
    start_clumsy_model
    configure trace.endpoint "$COLLECTOR_URL/api/public/otel"
    export LANGFUSE_PUBLIC_KEY=pk LANGFUSE_SECRET_KEY=sk OTEL_EXPORTER_OTLP_HEADERS='x-team=a%20b'
    touch "$COLLECTOR/hold"
    echo 503 >"$COLLECTOR/status"
    id=$(add_task 'Greet the zebra')
    ov-run
    is_in_state "$id" completed
    wait_until test -e "$COLLECTOR/holding"
    rm "$COLLECTOR/hold"
    run -75 ov-trace
    echo 401 >"$COLLECTOR/status"
    run -1 ov-trace
    rm "$COLLECTOR/status"
    example ov-trace 1 | collector=$COLLECTOR_URL/another sh -e # which takes nothing from the configured one
    rm "$COLLECTOR/received"
    ov-trace

    fill_log
    overseer cancel "$(add_task 'Never mind')"
    got_all() { [ "$(spans <"$COLLECTOR/received")" = "$(ov-trace --print | spans)" ]; }
    wait_until got_all
    ov-trace && got_all
    holds "$(head -1 "$COLLECTOR/received")" '.path == "/api/public/otel/v1/traces"
        and .headers.authorization == "Basic cGs6c2s=" and .headers["x-team"] == "a b"'
}

@test "a task that has stayed in one state for 90 days begins a new trace" {
    start_collector
    mkdir -p .overseer/logs
    # usage: happen TASK DAYS_AGO STATE
    happen() {
        jq -cn --arg task "$1" --arg state "$3" "{time: (now - $2 * 86400 | todate), type: \"state\", \$task, \$state}" \
            >>.overseer/logs/events.jsonl
    }
    happen os-old 92 planning && happen os-old 90.1 review
    happen os-young 92 planning && happen os-young 89.9 review
    ov-trace --endpoint "$COLLECTOR_URL"
    for task in os-old os-young; do happen $task 1 implementing && happen $task 0 completed; done
    ov-trace --endpoint "$COLLECTOR_URL"
    holds "$(spans <"$COLLECTOR/received")" 'group_by(.attributes["overseer.task.id"])
        | map(group_by(.traceId) | map(map(.name)) | sort)
        == [[["implementing", "invoke_agent task"], ["planning"]],
            [["planning", "review", "implementing", "invoke_agent task"]]]'
}

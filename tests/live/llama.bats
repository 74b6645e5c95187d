#!/usr/bin/env bats
# The real llama-server, started by ov-model, on a model so small that only its form counts.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../model
load servers

export BATS_TEST_TIMEOUT=600
# A model's own template may be tried in its place.
TEMPLATE=${TEMPLATE:-$BATS_TEST_DIRNAME/tools.jinja}

# usage: serve WINDOW [ARGUMENTS]
serve() {
    configure llama "$(jq -n --arg file "$GGUF" --arg more "${2:-}" \
        "{\$file, context_size: $1, arguments: \"--override-kv tokenizer.ggml.pre=str:smollm \(\$more)\"}")"
}

serve_with_tools() {
    serve 4096 "--chat-template-file '$TEMPLATE'"
    configure llama.calls native
}

teardown() {
    ov-model stop >/dev/null
    stop_background
}

@test "llama-server is started, asked its real window, probed and stopped" {
    serve 512
    line=$(ov-model start)
    holds "$line" '.server == "llama.cpp" and .own and .window == 512 and .calls == "plain"'
    contains "$(curl -s "$(jq -r .url <<<"$line")/props")" 'Invalid API Key'
    serve 16384
    sed 's/^max_tokens:.*/max_tokens: 20/' "$REPO/share/probe.yaml" >.overseer/probe.yaml
    line=$(ov-model probe)
    holds "$line" '.window == 8192 and .calls == "plain" and .tokens_per_sec > 0 and .cache_reuse > 0.95'
    ov-model stop
    run -7 curl -s "$(jq -r .url <<<"$line")/health"
}

@test "in router mode the named model is loaded, and has its own window" {
    mkdir ../models
    ln -s "$GGUF" ../models/small.gguf
    port=$(unused_port)
    in_background llama-server --offline --host 127.0.0.1 --port "$port" --models-dir ../models -c 768 >../log 2>&1
    wait_until curl -sfo /dev/null "http://127.0.0.1:$port/health"
    configure llama "{\"server_url\": \"127.0.0.1:$port\", \"model\": \"small\"}"
    holds "$(ov-model start)" '[.server, .model, .window, .calls] == ["llama.cpp", "small", 768, "plain"]'
    holds "$(chat '{tools: [], max_tokens: 2}')" '.usage.completion_tokens == 2'
}

@test "a grammar is obeyed, the token limit is seen, and no prompt exceeds the window" {
    serve 512
    holds "$(chat '{tools: [], grammar: "root ::= \"é \" [0-9]{3}"}')" '.end == "whole" and (.content | test("^é [0-9]{3}$"))'
    holds "$(chat '{tools: [], grammar: "root ::= [0-9]{99}", max_tokens: 5}')" '.end == "cut"'
    try_lengths 512
    run -1 grep 'exceeds the available context' ~/.cache/overseer/servers/*/log
}

@test "a history of parallel calls suits a strict template, and a streamed call is put together" {
    serve_with_tools
    configure llama.request '{"tool_choice": "required", "temperature": 0}'
    reply=$(chat '{max_tokens: 100, messages: [{role: "user", content: "Read it."}, (range(2)
        | {role: "assistant", tool_calls: [range(3) | {id: "call0000\(.)", type: "function",
            function: {name: "read", arguments: "{\"path\": \"src/kiln.c\"}"}}]},
          (range(3) | {role: "tool", tool_call_id: "call0000\(.)", content: "Again."}))]}')
    holds "$reply" '.calls[0] | .name == "read" and .arguments.path == "src/kiln.c" and (.id | length) > 9'
}

# usage: turn CALL... One pass, in which a grammar has the model write these calls and then `done`.
# All else is real: the template, the tokens and the server's cache.
turn() {
    configure llama.request "$(printf '%s\n' "$@" '["done", {"summary": "Mend greet.sh."}]' | jq -s '
        map("<tool_call>\n{\"name\": \"\(.[0])\", \"arguments\": \(.[1] | tojson | sub("\":"; "\": "; "g") | sub("\",\""; "\", \""; "g"))}\n</tool_call>")
        | {tool_choice: "none", grammar: "root ::= \(join("\n") | tojson)"}')"
    ov-queue claim | ov-agent | ov-test | ov-queue put >/dev/null
}

# usage: usage_of ID. What the server counted of each of the task's requests.
usage_of() {
    jq -cs --arg id "$1" 'map(select(.type == "chat" and .task == $id) | {phase} + .usage)' .overseer/logs/events.jsonl
}

@test "cache_n shows 95% reused across phases, and the fixed prompt across tasks and handoffs" {
    serve_with_tools
    first=$(add_task 'Spell the greeting in greet.sh right')
    turn '["read", {"path": "test.sh"}]'
    turn '["write", {"path": "greet.sh", "content": "echo hallo\n"}]'
    turn '["write", {"path": "greet.sh", "content": "echo hello\n"}]'
    is_in_state "$first" merging
    holds "$(usage_of "$first")" 'map(.phase) == ["plan", "implement", "debug"] and
        .[1].cached_tokens >= 0.95 * .[0].prompt_tokens and .[2].cached_tokens >= 0.95 * .[1].prompt_tokens'

    overseer cancel "$first"
    second=$(add_task 'Say hello properly')
    turn
    ov-handoff "$second" >/dev/null
    jq -cn --arg id "$second" '{$id, handoffs: 1}' | ov-queue put >/dev/null
    turn '["write", {"path": "greet.sh", "content": "echo hello\n"}]'
    fixed=$(chat "$(jq -s 'map(select(.tools))[0] | {tools, max_tokens: 1, messages: [.messages[0], {role: "user"}]}' \
        ".overseer/workspaces/$first/transcript.jsonl")" | jq .usage.prompt_tokens)
    for id in "$first" "$second"; do
        usage_of "$id" | jq -r '"# " + (map("\(.phase) \(.cached_tokens)/\(.prompt_tokens)") | join(", "))' >&3
    done
    echo "# the fixed prompt: $fixed" >&3
    holds "$(usage_of "$second")" "map(.phase) == [\"plan\", \"handoff\", \"implement\"] and
        all(.cached_tokens >= 0.95 * $fixed) and .[1].cached_tokens >= 0.95 * .[0].prompt_tokens"
}

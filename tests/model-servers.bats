#!/usr/bin/env bats
# Finding servers, learning their windows, and riding out their faults.
# shellcheck disable=SC2016,SC2154

load helpers
load model

@test "each kind of server is known, with the window that it has loaded" {
    for pair in llama:llama.cpp ollama:ollama vllm:vllm lmstudio:lm-studio; do
        start_model --kind "${pair%:*}" --window 6000 </dev/null
        holds "$(ov-model start)" --arg kind "${pair#*:}" \
            '[.server, .model, .window, .calls] == [$kind, "fake", 6000, "native"]'
    done
}

@test "of a router's models one that can chat is taken, a running one first, and an alias is known" {
    local unfit='{id: "speech", architecture: {output_modalities: ["audio"]}, status: {value: "loaded"}},
        {id: "ranker", status: {args: ["--reranking"]}}, {id: "half", status: {value: "incomplete"}},
        {id: "coming", status: {value: "downloading"}}'
    local fit='{id: "first", architecture: {output_modalities: ["text"]}, status: {value: "unloaded"}}'
    start_model --kind router --window 6000 --listed "$(jq -cn "[$unfit, $fit]")" </dev/null
    holds "$(ov-model find)" '[.model, .window] == ["first", 6000]'
    start_model --kind router --listed "$(jq -cn "[$fit,"'
        {id: "tiny", aliases: ["wee"], status: {value: "sleeping"}, meta: {n_params: 1e9}}]')" </dev/null
    holds "$(ov-model find)" '.model == "tiny"'
    configure llama.model wee
    holds "$(ov-model find)" '[.model, .calls] == ["wee", "plain"]'
}

@test "an adapter on vLLM has the window of its base model" {
    start_model --kind vllm --listed '[{"id": "base", "max_model_len": 6000},
        {"id": "tuned", "parent": "base", "max_model_len": null}]' </dev/null
    configure llama.model tuned
    holds "$(ov-model find)" '[.server, .model, .window] == ["vllm", "tuned", 6000]'
}

@test "a window under 16384 tokens is called small, with the way to enlarge it" {
    start_model --kind ollama --window 16383 </dev/null
    contains "$(overseer init)" 'window of 16383 tokens is small (start Ollama with OLLAMA_CONTEXT_LENGTH='
    start_model --window 16384 </dev/null
    contains "$(overseer init)" "The model is fake at $MODEL_URL."
    configure llama.context_size 4096
    contains "$(overseer init)" 'window of 4096 tokens is small (give it 16384 or more'
}

@test "context_size caps the window and never raises it" {
    start_model --window 6000 </dev/null
    configure llama.context_size 4096
    holds "$(ov-model find)" '.window == 4096'
    configure llama.context_size 32768
    holds "$(ov-model find)" '.window == 6000'
}

@test "a model without tool support is prompted, and a very small one gets the plain format" {
    for kind in llama ollama; do
        start_model --kind $kind --no-tools --billions 12 </dev/null
        holds "$(ov-model find)" '.calls == "prompted"'
        start_model --kind $kind --no-tools --billions 3 </dev/null
        holds "$(ov-model find)" '.calls == "plain"'
        start_model --kind $kind --billions 1.5 </dev/null
        holds "$(ov-model find)" '.calls == "plain" and .edits == "whole"'
    done
    start_model --kind lmstudio --billions 1.5 </dev/null
    holds "$(ov-model find)" '.calls == "plain"'
    configure llama.calls Native
    holds "$(ov-model find)" '.calls == "native"'
    configure llama.calls nativ
    run -75 ov-model find
    contains "$output" "calls must be one of auto, native, prompted, plain; not 'nativ'"
}

@test "a URL may be typed in any of the usual ways, and loopback is never proxied" {
    start_model </dev/null
    for typed in "$MODEL_URL/" "$MODEL_URL/v1" "$MODEL_URL/v1/" " ${MODEL_URL#http://} " \
        "$MODEL_URL/v1/chat/completions"; do
        configure llama.server_url "$typed"
        holds "$(http_proxy=http://127.0.0.1:$(unused_port) ov-model find)" ".url == \"$MODEL_URL\""
    done
}

@test "with none configured, a server on a local port is found, and other things there are not" {
    in_background python3 -m http.server --bind 127.0.0.1 "${web:=$(unused_port)}" 2>/dev/null
    wait_until curl -so /dev/null "http://127.0.0.1:$web"
    start_model --kind ollama </dev/null
    configure llama '{"api_key_env": "KEY"}'
    OVERSEER_MODEL_PORTS=$(unused_port),$web,${MODEL_URL##*:}
    export OVERSEER_MODEL_PORTS KEY=secret
    holds "$(ov-model find)" ".url == \"$MODEL_URL\""
    chat
    holds "$(requests)" '.[0].headers.authorization == null'
}

@test "a service gets its key from the environment, and no message shows a secret" {
    start_model --kind openai --key s3cret </dev/null
    run -75 chat
    contains "$output" 'llama.api_key_env'
    configure llama.api_key_env KEY
    run -75 chat
    contains "$output" 'the environment variable KEY'
    holds "$(KEY=s3cret chat)" '.end == "whole"'
    configure llama.api_key_env sk-s3cret
    run -75 chat
    [[ $output != *s3cret* ]]
    configure llama "{\"server_url\": \"http://me:s3cret@127.0.0.1:$(unused_port)\"}"
    run -75 chat
    [[ $output != *s3cret* ]]
    run -0 ov-model list
    [[ $output != *s3cret* ]]
}

@test "a service that wants max_completion_tokens, and no temperature, is obliged" {
    start_model --kind openai <<'END'
{"status": 400, "error": "Use 'max_completion_tokens' instead."}
{"status": 400, "error": "Unsupported value: 'temperature' does not support 0.7 with this model."}
END
    chat
    holds "$(requests)" '.[2].body | [.max_completion_tokens, .max_tokens, .temperature] == [4096, null, null]'
}

@test "the reply is cut to the room that is left, and a prompt with none is not sent" {
    for kind in vllm llama ollama lmstudio; do
        start_model --kind $kind --window 2048 </dev/null
        holds "$(chat "{messages: [$(words 1200)]}")" '.end == "whole"'
        holds "$(chat "{messages: [$(words 2000)]}")" '.end == "overflow"'
        holds "$(requests)" 'length == 1 and .[0].prompt_tokens + .[0].body.max_tokens <= 2048'
    done
}

@test "a window that only an error tells is learned under any status, and remembered" {
    local error='{"error": {"type": "exceed_context_size_error", "message": "too long", "n_ctx": 3000}}'
    for entry in "{\"status\": 500, \"body\": $error}" "{\"chunks\": [$error]}" \
        '{"status": 400, "error": "The maximum context length is 3000 tokens. You requested 4200."}' \
        '{"status": 400, "error": "max_tokens=4096 cannot be greater than max_model_len=3000."}' \
        '{"status": 400, "error": "(length 4200) is longer than the maximum model length of 3000. See max_model_len."}' \
        '{"status": 400, "body": {"error": "greater than the context length (n_keep: 4200 >= n_ctx: 3000)"}}'; do
        start_model --kind openai <<<"$entry"
        holds "$(chat)" '.end == "whole" and .window == 3000'
        holds "$(ov-model find)" '.window == 3000'
    done
}

@test "a reply to a prompt that Ollama silently cut is dropped, and the log says why" {
    start_model --kind ollama <<<'{"content": "a guess", "usage": {"prompt_tokens": 2048}}'
    holds "$(chat "{messages: [$(words 6000)]}")" '.end == "overflow" and .content == "" and .window <= 4096'
    start_model --kind ollama --window 2048 <<<'{"content": "a guess", "usage": {"prompt_tokens": 2048}}'
    holds "$(chat)" '.end == "overflow" and .window == 2048'
    contains "$(overseer logs)" OLLAMA_CONTEXT_LENGTH
}

@test "a full router, queue or cache is waited for, and the window stays" {
    start_model --window 8192 <<'END'
{"status": 500, "error": "Context size has been exceeded."}
{"status": 500, "error": "model limit reached, try again later"}
{"status": 503, "error": "Please try again later or on a different instance."}
END
    holds "$(chat)" '.end == "whole" and .window == 8192'
}

@test "a hiccup is ridden out with growing pauses, and Retry-After is obeyed" {
    start_model <<<'{"drop": true} {"status": 503} {"content": "a"} {"status": 429, "headers": {"Retry-After": "1"}}'
    holds "$(chats 2)" 'all(.end == "whole" and .usage.requests == 1)'
    holds "$(requests)" 'map(.time) | .[1] - .[0] >= 0.25 and .[2] - .[1] >= 0.5 and .[4] - .[3] >= 1'
}

@test "an outage in the middle of a task costs it no attempt, and it goes on where it was" {
    configure agent.max_attempts 1
    start_model <<'END'
{"phase": "implement", "calls": [{"name": "read", "arguments": {"path": "test.sh"}}]}
{"phase": "implement", "status": 503, "error": "out of memory", "repeat": 6}
{"phase": "implement", "last": "= hello", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}
END
    id=$(add_task 'Mend greet.sh')
    for _ in 1 2; do
        run -75 ov-run
        contains "$output" "$MODEL_URL: HTTP 503: out of memory"
    done
    run -0 ov-run
    holds "$output" '.state == "completed" and (.restarts // 0) == 0 and (.attempts // 0) <= 1'
    holds "$(requests)" "map(select(.task == \"$id\" and .phase == \"plan\")) | length == 1"
}

@test "the wait for a first token and a silence within the reply each have their own limit" {
    configure llama.first_token_secs 1
    start_model <<<"{\"hold\": \"$BATS_TEST_TMPDIR/never\"} {\"content\": \"second\"}"
    holds "$(chat)" '.content == "second"'
    configure llama '{"silence_secs": 1}'
    start_model <<<"{\"stall\": \"$BATS_TEST_TMPDIR/never\"} {\"content\": \"second\"}"
    holds "$(chat)" '.content == "second"'
    contains "$(cat .overseer/logs/events.jsonl)" 'silent for 1 seconds'
}

# usage: has_beaten_for SECONDS. Whether a lease has shown progress that long after the request.
has_beaten_for() {
    local since
    since=$(jq -s ".[0].time + $1 | ceil" "$MODEL_LOG") &&
        find .overseer -path '*lease*' -type f -newerct "@$since" | grep -q .
}

@test "a silent prefill, and the wait for its slot, count as progress for the watchdog" {
    configure workers '{"count": 2, "idle_timeout_secs": 2}'
    start_model <<<"{\"phase\": \"plan\", \"hold\": \"$BATS_TEST_TMPDIR/read\"}"
    add_task one '{files: ["a"]}'
    add_task two '{files: ["b"]}'
    in_background ov-run
    wait_until has_beaten_for 4
    holds "$(requests)" 'length == 1'
    holds "$(ov-queue list | jq -s .)" 'map([.state, .restarts // 0]) == [range(2) | ["planning", 0]]'
}

@test "a worker shows how much of its prompt the server has read" {
    start_model <<<"{\"stall\": \"$BATS_TEST_TMPDIR/read\", \"chunks\": [
        {\"prompt_progress\": {\"total\": 800, \"cache\": 100, \"processed\": 200}}]}"
    add_task one
    in_background ov-run
    shows_it() { overseer agents | grep -q 'prompt 25% read'; }
    wait_until shows_it
}

@test "a worker shows that it waits for the first token, if the server tells no progress" {
    start_model <<<"{\"hold\": \"$BATS_TEST_TMPDIR/go\"}"
    add_task one
    in_background ov-run
    says_so() { overseer agents | grep -q 'the model reads the prompt'; }
    wait_until says_so
}

@test "a server gets as many requests at once as it has slots, from all projects" {
    configure llama.slots 2
    start_model <<<"{\"hold\": \"$BATS_TEST_TMPDIR/go\", \"repeat\": true}"
    local clients=()
    for copy in 1 2 3 4; do
        cp -R . ../$copy
        (cd ../$copy && chat) 3>&- &
        clients+=($!)
    done
    wait_until grep -qs '"active": 2' "$MODEL_LOG"
    touch "$BATS_TEST_TMPDIR/go"
    wait "${clients[@]}"
    holds "$(requests)" 'length == 4 and (map(.active) | max) == 2'
}

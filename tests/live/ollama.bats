#!/usr/bin/env bats
# The real Ollama, with a store and a port of its own.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../model
load servers

export BATS_TEST_TIMEOUT=600

# usage: serve WINDOW
serve() {
    OVERSEER_MODEL_PORTS=$(unused_port)
    export OLLAMA_HOST=127.0.0.1:$OVERSEER_MODEL_PORTS OLLAMA_MODELS=$HOME/store OLLAMA_NO_CLOUD=1
    OLLAMA_CONTEXT_LENGTH=$1 in_background ollama serve >../ollama.log 2>&1
    wait_until curl -so /dev/null "http://$OLLAMA_HOST"
    printf 'FROM %s\nPARAMETER num_thread 1\n' "$GGUF" >../Modelfile
    ollama create small -f ../Modelfile 2>/dev/null
    configure llama '{"max_tokens": 40}'
}

@test "Ollama is found, warmed up and asked its loaded window, and no reply to a cut prompt is kept" {
    serve 512
    holds "$(ov-model start)" '[.server, .model, .window, .calls] == ["ollama", "small:latest", 512, "plain"]'
    contains "$(ollama ps)" small
    try_lengths 512
    [ "$(grep -c truncating ../ollama.log)" = "$(overseer logs | grep -c 'its reply was dropped')" ]
    configure llama.model large
    run -75 ov-model start
    contains "$output" "'large' not found"
}

@test "tools that Ollama refuses for this model go into the prompt, and a task comes to its end" {
    serve 2048
    configure llama.calls native
    holds "$(chat '{max_tokens: 4}')" '.usage.prompt_tokens > 200'
    contains "$(cat .overseer/logs/events.jsonl)" 'does not support tools'

    configure llama.calls auto
    configure agent.max_samples 2
    add_task 'Spell the greeting in greet.sh right'
    run --separate-stderr ov-run
    holds "$output" '.usage.completion_tokens > 0 and
        if .state == "completed" then .verdict.proved else .error | contains("none of 2 samples") end'
}

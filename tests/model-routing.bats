#!/usr/bin/env bats
# Which model does a piece of work, what it may use in a day, and what is measured of it.
# shellcheck disable=SC2016,SC2154

load helpers
load model

three_tiers() {
    start_model --kind openai
    configure llama.model small
    configure models '{"large": {"model": "large", "tier": 3}, "middle": {"model": "middle", "tier": 2}}'
}

# usage: chosen TASK [PHASE]
chosen() {
    chat "{task: $1}" --phase "${2:-implement}" | jq -r .name
}

@test "a simple request starts on the lowest tier, and a complex one higher" {
    three_tiers </dev/null
    local steps='("- [ ] change a\(range(6)).py and bb.py\n")'
    [ "$(chosen '{title: "Fix a typo"}')" = default ]
    [ "$(chosen "{title: \"Refactor the parser\", description: ([$steps] | add)}")" = middle ]
    configure routing.complex_at 0
    [ "$(chosen "{title: \"Refactor the parser\", description: ([$steps] | add)}")" = default ]
    holds "$(requests)" 'map(.body.model) == ["small", "middle", "small"]'
}

@test "a phase may have its own model, a stuck task outgrows it, and a request's choice is final" {
    three_tiers </dev/null
    configure routing.phases '{"plan": "large", "debug": "middle"}'
    [ "$(chosen '{}' plan) $(chosen '{}' implement) $(chosen '{}' debug)" = 'large default middle' ]
    [ "$(chosen '{tier: 3}' debug)" = large ]
    [ "$(chosen '{model: "small"}' plan)" = default ]
}

@test "a misspelt model or phase names the choices; only a request's own slip fails its task" {
    three_tiers </dev/null
    run -1 chat '{task: {model: "huge"}}'
    contains "$output" "no model 'huge' in .overseer/config.yaml, which has default, large, middle"
    configure routing.phases '{"implement": "huge"}'
    run -75 chat
    configure routing.phases '{"Planning": "large"}'
    run -75 chat
    contains "$output" "routing.phases: no phase 'Planning'"
    configure routing '{}'
    configure models.large.teir 3
    run -75 chat
    contains "$output" "models.large"
}

@test "another model stands in for one that is away, before or during a request" {
    three_tiers <<<'{"model": "middle", "status": 404, "repeat": true}'
    configure models.default "{\"server_url\": \"http://127.0.0.1:$(unused_port)\"}"
    [ "$(chosen '{}')" = large ]
    contains "$(overseer logs)" "using the model 'large', because of"
}

@test "no other model sees a task that names its own, nor any task once fallback is off" {
    three_tiers <<<'{"model": "small", "status": 404, "repeat": true}'
    run -75 chat '{task: {model: "small"}}'
    configure routing.fallback false
    run -75 chat
    holds "$(requests)" 'map(.body.model) == ["small", "small"]'
}

@test "a model on a server of its own does not get another's key" {
    start_model </dev/null
    configure models.other "{\"server_url\": \"$MODEL_URL\"}"
    configure llama.api_key_env KEY
    export KEY=secret
    chat && chat '{task: {model: "other"}}'
    holds "$(requests)" 'map(.headers.authorization) == ["Bearer secret", null]'
}

@test "the day's tokens, less the cached ones, stop work until tomorrow and fail no task" {
    configure limits.daily_tokens 1000
    start_model <<<'{"repeat": true, "usage": {"prompt_tokens": 900, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 500}}}'
    chats 2
    holds "$(ov-model usage)" '[.requests, .prompt_tokens, .cached_tokens, .completion_tokens] == [2, 1800, 1000, 200]'
    id=$(add_task 'Mend greet.sh')
    run -75 ov-run
    contains "$output" "today's limit is reached (limits.daily_tokens: 1000)"
    is_in_state "$id" pending
    TZ=XXX-24 chat
}

@test "once the day's cost is spent, a free model takes over from a priced one" {
    start_model <<<'{"repeat": true, "usage": {"prompt_tokens": 1000, "completion_tokens": 1000}}'
    configure models.cloud '{"tier": 2, "input_price": 100, "output_price": 400}'
    configure routing.phases.implement cloud
    configure limits.daily_cost 1
    holds "$(chats 3)" 'map([.name, .usage.cost]) == [["cloud", 0.5], ["cloud", 0.5], ["default", null]]'
}

READS='{"last": "src/kiln.c", "repeat": true, "calls": [{"name": "read", "arguments": {"path": "src/kiln.c"}}]}'
WRITES='{"last": "greet.py", "calls": [{"name": "write", "arguments": {"path": "greet.py", "content": "def greet(name):\n    return \"Hello, \" + name\n"}}]}'

# usage: edits OLD
edits() {
    echo '{"last": "shapes.py", "calls": [{"name": "edit", "arguments": {"path": "shapes.py", "old": "'"$1"'", "new": "width * height"}}]}'
}

@test "probe measures a model once, and later commands go by its profile" {
    start_model --billions 1 --window 5000 <<<"$READS $WRITES $(edits 'return width + height')"
    holds "$(ov-model find)" '.calls == "plain"'
    holds "$(ov-model probe)" '.window == 5000 and .tokens_per_sec > 0 and .prompt_tokens_per_sec > 0 and .cache_reuse > 0.9'
    holds "$(ov-model find)" '.calls == "native" and .edits == "replace" and .probed_at'
    holds "$(requests)" 'length == 5'
}

@test "probe finds a model that misquotes, one that calls only in text, and one that cannot call" {
    start_model <<<"$READS $WRITES $(edits 'return w + h')"
    holds "$(ov-model probe)" '.calls == "native" and .edits == "whole"'
    start_model <<<"{\"last\": \"src/kiln.c\", \"content\": \"Here it is.\"} $READS $WRITES"
    holds "$(ov-model probe)" '.calls == "prompted"'
    start_model <<<'{"content": "Here it is.", "repeat": true}'
    holds "$(ov-model probe)" '.calls == "plain"'
    id=$(add_task 'Mend greet.sh')
    configure agent.max_samples 1
    run -1 ov-run
    holds "$(requests)" "map(select(.task == \"$id\").body) | length > 0 and all(.grammar and .tools == null)"
}

@test "the manual's examples measure a model, ask it, and count the day's use" {
    start_model --window 6000 <<<'{"phase": "implement", "content": "Good day."}'
    holds "$(example ov-model 1 | sh -e)" '. == {window: 6000, calls: "plain"}'
    run -0 sh -ec "$(example ov-model 2)"
    [ "${lines[0]}" = 'Good day.' ]
    holds "${lines[1]}" '.requests > 1 and .prompt_tokens > 0'
}

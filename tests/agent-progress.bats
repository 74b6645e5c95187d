#!/usr/bin/env bats
# Work that gets nowhere: loops, restarts, larger models and limits. Then the other ways of working:
# a model too small for tools, and another agent in the model's place.
# shellcheck disable=SC2016

load helpers
load agent

setup() {
    new_project
    new_task
}

for_ever() {
    with '{repeat: true}'
}

# usage: block PATH TEXT. A reply in the plain format.
block() {
    jq -cn --arg path "$1" --arg text "$2" '{content: "\($path)\n```sh\n\($text)\n```"}'
}

@test "a loop is nudged, then restarted clean with a seed, then failed with its reason" {
    start_model < <(call write path junk content x && call run command 'echo took 0.${RANDOM}s' | for_ever)
    agent
    holds "$TASK" '.state == "failed" and (.error | contains("2 fresh starts") and contains("loop"))'
    contains "$(prompt 5)" 'You are repeating yourself'
    contains "$(prompt 7)" 'An earlier attempt was thrown away'
    requests 'length == 11 and (.[6].body | .seed > 0 and (.messages | length) == 2) and .[0].body.seed == null'
    run ! on_branch junk
    grep -q junk "$WORKSPACE/attempt-1.diff"
}

@test "edits that undo each other are a loop, and a command that gets somewhere is not" {
    configure agent.max_restarts 0
    start_model < <(
        for _ in 1 2 3 4 5 6; do call edit path greet.sh old helo new halo && call edit path greet.sh old halo new helo; done | with '{task: "os-1"}'
        call run command 'echo x >>tally' | with '{repeat: 7}'
    )
    agent
    holds "$TASK" '.state == "failed" and .usage.requests == 10'
    new_task '{id: "os-2", branch: "task-2"}'
    agent
    holds "$TASK" '.state == "testing"'
    lacks "$(prompt -1)" 'repeating yourself'
}

@test "replies that are cut off, run away or call nothing are never run, and all count" {
    configure agent.max_restarts 0
    start_model < <(
        fix | with '{finish: "length"}'
        echo '{"endless": "and again "} {"content": "Let me see.", "repeat": true}'
    )
    agent
    holds "$TASK" '.state == "failed" and .head == .base and (.error | contains("no call that could be run"))'
    contains "$(prompt 2)" 'smaller pieces'
    contains "$(prompt 3)" 'began to repeat itself'
    lacks "$(prompt -1)" 'and again'
    requests 'length == 5 and all(.body.max_tokens > 0)'
}

@test "verdicts with no progress bring a clean restart, and then a larger model" {
    start_model < <(call write path junk content x && fix | with '{model: "large"}')
    configure models '{"small": {"model": "small", "tier": 1}, "large": {"model": "large", "tier": 2}}'
    configure agent.max_attempts 2
    agent
    for _ in 1 2 3 4; do
        amend '.state = "debugging" | .attempts += 1 | .feedback = "Still helo."'
        agent
    done
    requests 'map([.body.model, (.body.messages | length)]) ==
        [["small", 2], ["small", 4], ["small", 6], ["small", 2], ["small", 4], ["large", 2]]'
    contains "$(prompt -1)" 'Still helo.'
    [ "$(git diff --name-only main task-1)" = greet.sh ]
}

@test "while fewer tests fail each time, debugging goes on" {
    configure agent.max_attempts 2
    start_model </dev/null
    for failing in 5 4 3 2; do
        amend ".state = \"debugging\" | .attempts += 1 | .feedback = \"No.\" | .verdict.tests.failing = [range($failing)]"
        agent
    done
    requests 'last.body.messages | length == 8'
}

@test "a restart keeps the work that the branch began with" {
    git checkout -qb task-1 && printf '<<<<<<< ours\n' >seeded && commit_all && git checkout -q main
    new_task "{state: \"pending\", base: \"$(git rev-parse main)\", head: \"$(git rev-parse task-1)\"}"
    start_model < <({ call run command 'rm seeded' && call read path test.sh | with '{repeat: 5}'; } | with '{phase: "implement"}')
    agent && agent
    contains "$(prompt -1)" 'thrown away'
    contains "$(on_branch seeded)" ours
}

@test "turns, tokens and time are limited, and a new round has them afresh" {
    start_model < <(call run command 'echo x >>tally' | with '{repeat: true, usage: {completion_tokens: 1000}}')
    configure agent.max_turns 2
    agent
    holds "$TASK" '.state == "failed" and .usage.requests == 2 and (.error | contains("agent.max_turns"))'
    configure agent.max_turns 0 && configure agent.max_tokens 1000
    amend '.state = "implementing" | .round = 1'
    agent
    holds "$TASK" '.usage.requests == 3 and (.error | contains("agent.max_tokens"))'
    new_task '{id: "os-2", branch: "task-2", usage: {model_secs: 14400}}'
    agent
    holds "$TASK" '.error | contains("agent.max_secs")'
}

@test "success on the last turn that is allowed is success" {
    configure agent.max_turns 1
    new_task '{description: "Fix the greeting, and see OTHER.md."}'
    start_model < <(fix)
    agent
    holds "$TASK" '.state == "testing"'
}

@test "an outage in mid-phase costs nothing, and the phase goes on from there" {
    new_task '{state: "debugging", feedback: "Broken.", attempts: 1}'
    start_model < <(call read path test.sh && echo '{"status": 503, "repeat": true}')
    agent
    holds "$TASK" '.state == "debugging" and .attempts == 1 and .context.away'
    requests 'length < 10'
    amend 'del(.context)'
    start_model < <(fix)
    agent
    holds "$TASK" '.state == "testing"'
    requests '.[0].body.messages | length == 4 and ([.[].content // "" | scan("Broken")] | length) == 1'
}

@test "a small model is sampled from one prompt and a clean tree until the tests pass" {
    new_task '{state: "pending"}'
    start_model --no-tools < <(block greet.sh 'echo hallo' && block test.sh true &&
        echo '{"content": "No idea."}' && block '**greet.sh**:' 'echo hello')
    agent
    holds "$TASK" '.state == "implementing" and .usage == null'
    agent
    holds "$TASK" '.state == "testing"'
    [ "$(git diff --name-only main task-1)" = greet.sh ]
    [ "$(git rev-list --count main..task-1)" = 1 ]
    requests 'length == 4 and (map(.body.messages) | unique | length) == 1 and (map(.body.seed) | unique | length) == 4'
    requests '.[0] | .prompt_tokens < 200 and (.body | .tools == null and (.grammar | contains("path ::= \"greet.sh\"\n")))'
    contains "$(prompt 1)" $'greet.sh\n```\necho helo\n```'
}

@test "a small model rewrites only the part of a large file that matters" {
    { seq -f '# remark %g' 2000 && echo 'say_it() { echo helo; }' && seq -f '# more %g' 2000 && echo say_it; } >greet.sh
    commit_all
    new_task '{description: "say_it() is misspelt."}'
    start_model --no-tools < <(block '{{re:(greet.sh:\d+-\d+)}}' $'{{re:(?s)-\\d+\\n```\\n(.*?)say_it}}say_it() { echo hello; }\n{{re:(?s)helo; .\\n(.*?)\\n```}}')
    agent
    [ "$(git diff --numstat main task-1)" = $'1\t1\tgreet.sh' ]
}

@test "samples run out, and the task fails with the last reason" {
    configure agent.max_samples 3
    start_model --no-tools < <(block greet.sh 'echo hallo' | for_ever)
    agent
    holds "$TASK" '.state == "failed" and .head == .base and .usage.requests == 3 and (.error | contains("none of 3 samples"))'
}

@test "another agent gets a brief and only its grants, and its brief is never committed" {
    configure agent.command 'cp MISSION_BRIEF.md brief; cat >stdin; echo "$GRANTED ${OTHER:-unset}" | tee seen
        printf -- "---NEBULUS-RETURN---\nSTATUS: complete\nSUMMARY: Did it.\nBLOCKERS: none\n"'
    configure agent.env GRANTED
    new_task '{state: "pending"}'
    export GRANTED=granted-value OTHER=other-value
    agent && agent
    holds "$TASK" '.state == "testing" and .summary == "Did it."'
    [ "$(git diff --name-only main task-1 | xargs)" = 'brief seen stdin' ]
    [ "$(on_branch seen)" = 'granted-value unset' ]
    contains "$(on_branch stdin)" 'Fix the greeting.'
    run -1 grep granted-value "$WORKSPACE/transcript.jsonl"

    amend '.state = "debugging" | .attempts = 1 | .feedback = "Still helo."'
    agent
    for part in 'attempt 2' 'Fix the greeting.' 'Still helo.' 'SUMMARY: Did it.'; do
        contains "$(on_branch brief)" "$part"
    done
}

@test "another agent has the network only if that is granted" {
    start_model </dev/null
    configure agent.command "bash -c ': </dev/tcp/127.0.0.1/${MODEL_URL##*:}'"
    agent
    holds "$TASK" '.state == "failed" and (.error | contains("exited with status 1"))'
    configure agent.network true
    new_task '{id: "os-2", branch: "task-2"}'
    agent
    holds "$TASK" '.state == "testing"'
}

@test "another agent that reports itself blocked fails the task with its reasons" {
    configure agent.command 'cat; printf -- "\n---NEBULUS-RETURN---\r\nSTATUS: Blocked\r\nBLOCKERS:\r\n- no schema\r\n- no key\r\n"'
    agent
    holds "$TASK" '.state == "failed" and (.error | contains("Blocked") and contains("no schema") and contains("no key"))'
}

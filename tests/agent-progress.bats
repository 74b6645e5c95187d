#!/usr/bin/env bats
# Work that gets nowhere: loops, restarts, larger models and limits.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load agent

setup() {
    new_project
    new_task
}

@test "a task that fails tells why its last two attempts did" {
    start_model < <(for _ in 1 2 3 4 5; do call run command true; done && echo '{"content": "Hm."}' | for_ever)
    agent
    holds "$TASK" '.error | test("no call that could be run; before that, .* loop")'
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
    configure models '{"small": {"model": "fake", "tier": 1}, "large": {"model": "large", "tier": 2}}'
    configure agent.max_attempts 2
    agent
    for _ in 1 2 3 4; do
        amend '.state = "debugging" | .attempts += 1 | .feedback = "Still helo.\n\nAt length."'
        agent
    done
    requests 'map([.body.model, (.body.messages | length)]) ==
        [["fake", 2], ["fake", 4], ["fake", 6], ["fake", 2], ["fake", 4], ["large", 2]]'
    contains "$(prompt -1)" 'the last time with: Still helo.'
    lacks "$(prompt -1)" 'At length'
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

@test "calls that differ but all fail are no progress either" {
    configure agent.max_restarts 0
    start_model < <(jq -cn 'range(20) | {calls: [{name: "edit", arguments: {path: "greet.sh", old: "guess \(.)", new: "x"}}]}')
    agent
    holds "$TASK" '.state == "failed" and .usage.requests == 12 and (.error | contains("for 12 turns"))'
}

@test "what a person held against a change outlives a restart, and then only done ends the phase" {
    start_model < <(fix && call read path test.sh | with '{repeat: 5}' && fix && call write path notes content x)
    agent
    amend '.state = "debugging" | .verdict.passed = true | .feedback = "Add notes."'
    agent
    requests '.[6].body.messages | length == 2 and (.[1].content | contains("which still holds:\nAdd notes."))'
    [ "$(on_branch notes)" = x ]
}

@test "a command is stopped when the task's time is up" {
    configure agent.max_secs 1
    start_model < <(call run command 'sleep 600')
    agent
    holds "$TASK" '.error | contains("agent.max_secs")'
    contains "$(cat "$WORKSPACE/transcript.jsonl")" 'still running after 1 seconds'
}

#!/usr/bin/env bats
# Another agent in the model's place.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load agent

setup() {
    new_project
    new_task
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

@test "another agent that runs past agent.max_secs is ended, and the task says so" {
    configure agent.command 'echo still thinking; sleep 600'
    configure agent.max_secs 1
    agent
    holds "$TASK" '.state == "failed" and (.error | contains("ran out of time") and contains("still thinking"))'
}

@test "another agent's work is tested and merged like a model's, and its word counts for nothing" {
    configure agent.command 'grep -q "attempt 2" MISSION_BRIEF.md && echo "echo hello" >greet.sh
        touch tried; printf -- "---NEBULUS-RETURN---\nSTATUS: complete\nTESTS_PASSED: 1\n"'
    add_task 'Say hello' >/dev/null
    holds "$(ov-run)" '.state == "completed" and .attempts == 1'
    [ "$(git ls-files | xargs) $(cat greet.sh)" = 'greet.sh test.sh tried echo hello' ]
}

@test "a return block counts in colour, in markdown, on stderr, and amid a flood of logs" {
    local command n=0
    while read -r command; do
        configure agent.command "echo echo hello >greet.sh; $command"
        new_task "{id: \"os-$((++n))\", branch: \"task-$n\"}"
        agent
        holds "$TASK" '.state == "failed" and (.error | contains("reports blocked"))'
    done <<'END'
printf 'busy\r\033[1m---NEBULUS-RETURN---\033[0m\n\033[31mSTATUS\033[0m: blocked\n'
printf '**---NEBULUS-RETURN---**\n- **Status**: blocked\n- blockers: it said\n  status: 200\n'
printf '\n---NEBULUS-RETURN---\nSTATUS: blocked\n' >&2; echo bye
seq 99999 >&2; printf '\n---NEBULUS-RETURN---\nSTATUS: blocked\n'; seq 99999 >&2
END
}

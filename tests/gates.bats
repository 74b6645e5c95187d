#!/usr/bin/env bats
# Gates: what a task can wait for, and how each wait ends.

load helpers
load queue

check_gates() {
    ov-queue claim --lane land | ov-gate | ov-queue put
}

# Checks, and says whether the task is then in that state.
comes_to() {
    check_gates && is_in_state "$1" "$2"
}

ready_to_land() {
    work '.state = "merging" | .head = "c0ffee"'
}

@test "a timer holds a task before planning until it rings, and takes no worker" {
    printf -- '---\ngate: {type: timer, ref: +2h}\n---\n# later\n' >later.md
    later=$(ov-queue add later.md | jq -r .id)
    soon=$(add_task soon '{gate: {type: "timer", ref: "+1s"}}')
    wait_until comes_to "$soon" pending
    rm .overseer/tasks/tasks.db
    ov-queue recheck
    same "$(titles ready)" soon
    holds "$(overseer gate list --json)" "length == 1 and .[0].task_id == \"$later\" and .[0].type == \"timer\""
    overseer gate clear "$later"
    holds "$(ov-queue show "$later")" '.state == "pending" and .gate.status == "cleared" and .gate.cleared_at and .gates == [.gate]'
    same "$(overseer gate list --json)" '[]'
}

@test "gates in a list are passed one after the other" {
    id=$(add_task t '{gate: [{type: "human-input", message: "Which port?"}, {type: "timer", ref: "+1h"}]}')
    contains "$(overseer status)" 'Which port?'
    overseer answer "$id" Use 8443
    holds "$(ov-queue show "$id")" '.state == "blocked" and .gate.type == "timer" and .gates[0].answer == "Use 8443"'
    run -1 overseer answer "$id" again
}

@test "a command gate clears when its command succeeds, which each new run asks once" {
    configure gates.commands.deployed 'echo >>asked; test -e deployed'
    id=$(add_task t '{gate: {type: "command", ref: "deployed"}}')
    comes_to "$id" blocked
    touch deployed
    comes_to "$id" blocked
    ov-queue recheck
    comes_to "$id" pending
    same "$(wc -l <asked)" 2
}

@test "a gate is checked at once after the clock has been put back" {
    configure gates.commands.up 'test -e up'
    id=$(add_task t '{gate: {type: "command", ref: "up"}}')
    ov-queue claim | ov-gate | ov-queue put | jq -c '.rev += 1 | .updated_at = .gate.check_at' >../checked
    same "$(count ready)" 0
    cat ../checked >>.overseer/tasks/tasks.jsonl
    touch up
    ov-queue claim | ov-gate | ov-queue put
    is_in_state "$id" pending
}

@test "a request can only name a command that the configuration has" {
    run -1 ov-queue add <<<'{"title": "t", "gate": {"type": "command", "ref": "touch made"}}'
    contains "$output" 'not one of gates.commands'
}

@test "an expired gate keeps its task and its message, and tells a person" {
    id=$(add_task t '{gate: {type: "human-input", message: "Ready?", timeout: "2020-01-01"}}')
    comes_to "$id" blocked
    holds "$(ov-queue show "$id")" '.gate.status == "expired" and .gate.message == "Ready?"'
    same "$(count ready)" 0
    holds "$(overseer logs --json)" 'last | .type == "needs-you" and (.message | contains("expired"))'
    overseer gate clear "$id"
    is_in_state "$id" pending
}

@test "an approval is bound to a commit, and records who gave it" {
    id=$(add_task t '{requires_approval: true}')
    run -1 overseer approve "$id"
    ready_to_land
    comes_to "$id" review
    run -1 overseer gate clear "$id"
    run -1 overseer approve "$id" --commit beef
    holds "$(overseer approve "$id" --json)" ".task_id == \"$id\" and .title == \"t\" and .new_state == \"merging\" and .message"
    holds "$(ov-queue show "$id")" '.approval.commit == "c0ffee" and .approval.by == "Tester <tester@example.invalid>"'
    comes_to "$id" merging

    work '.head = "decade"'
    comes_to "$id" review
    contains "$(overseer status "$id")" 'changed since it was approved'
}

@test "a denial with feedback starts a fix pass, which needs approval again; with none, it ends the task" {
    id=$(add_task t '{gate: "approval"}')
    ready_to_land
    comes_to "$id" review
    overseer deny "$id" Use a constant
    holds "$(ov-queue show "$id")" '.state == "debugging" and (.feedback | contains("Use a constant"))'
    ready_to_land
    comes_to "$id" review
    overseer deny "$id"
    holds "$(ov-queue show "$id")" '.state == "failed" and (.error | contains("denied by Tester"))'
}

@test "a gate set from the command line stops the worker, and the task goes on where it was" {
    id=$(add_task t)
    work '.state = "implementing"'
    claimed=$(ov-queue claim)
    overseer gate add "$id" human-input --message 'Wait for me'
    run -1 ov-queue put <<<"$claimed"
    overseer gate add "$id" timer +1h --when landing
    overseer gate clear "$id"
    is_in_state "$id" implementing
    ready_to_land
    comes_to "$id" blocked
    overseer gate clear "$id"
    is_in_state "$id" merging
}

@test "notify.command gets completed, failed and needs-you events on stdin, and no others" {
    configure notify.command 'cat >>notices'
    add_task '$(touch made)'
    work '.state = "testing"'
    work '.state = "completed"'
    add_task bad
    work '.state = "failed" | .error = "no luck"'
    add_task asks '{gate: "human-input"}'
    wait_until awk 'END { exit NR < 3 }' notices
    holds "$(jq -s . notices)" 'map(.type) | sort == ["completed", "failed", "needs-you"]'
    grep -q 'no luck' notices
    [ ! -e made ]
}

@test "a stage passes what is not its business byte for byte, and exits when its reader has gone" {
    line='{"id":"os-1",  "state":"testing", "n":12345678901234567890}'
    same "$(ov-gate <<<"$line")" "$line"
    mkfifo idle
    ov-gate <>idle | true
}

@test "a gate's command and notify.command that fail say so" {
    configure gates.commands.bad 'echo no luck >&2; exit 3'
    configure notify.command 'exit 3'
    id=$(add_task One '{gate: {type: "command", ref: "bad"}}')
    ov-run
    contains "$(overseer status "$id")" 'it exited 3: no luck'
    add_task Two '{gate: "human-input"}'
    wait_until sh -c 'overseer logs | grep -q "notify.command failed"'
    same "$(overseer gate list --jq .type | paste -sd' ')" 'command human-input'
}

#!/usr/bin/env bats
# Complex requests: split by the planner, done side by side, evaluated, and landed as one commit.
# shellcheck disable=SC2016

load helpers
load merge

setup() {
    new_green_project
    configure workers.count 2
}

# usage: plan PLAN [JSON]. An entry of the script, with these members too.
plan() {
    jq -cn --arg summary "$1" "{phase: \"plan\", calls: [{name: \"done\", arguments: {\$summary}}]} + ${2:-null}"
}

# usage: part TITLE SCRIPT [JSON]. The model runs the script for the task with this title.
part() {
    jq -cn --arg match "# $1" --arg command "$2" "{phase: \"implement\", \$match, calls:
        [{name: \"run\", arguments: {\$command}}, {name: \"done\", arguments: {summary: \"Done.\"}}]} + ${3:-null}"
}

# usage: titled TITLE. The record of the last task with that title.
titled() {
    ov-queue list | jq -cs --arg title "$1" 'map(select(.title == $title)) | last'
}

# usage: asked PHASE [N]. All the text of the Nth request of that phase, from 0.
asked() {
    jq -rs --arg phase "$1" "map(select(.phase == \$phase))[${2:-0}].body.messages[].content // \"\"" "$MODEL_LOG"
}

two_at_once() {
    jq -es 'any(.active == 2)' "$MODEL_LOG" >/dev/null 2>&1
}

TWO_PARTS=$'Subtask 1: Write a\nSubtask 2: Write b'

@test "subtasks run side by side, wait for those that they need, and the target gets one commit" {
    git config diff.noprefix true
    go=$BATS_TEST_TMPDIR/go
    start_model <<END
$(plan 'Keep each in a file of its own.

```text
### **Subtask 1: Write a**
- **Files:** `a` (new)
Say alpha.

Subtask #2 - Write b
Files: ./b
After: none

3. subtask 3) Join them
Depends on: Subtasks 1-2
```' '{match: "Rewrite"}')
$(part 'Write a' 'echo alpha >a' "{hold: \"$go\"}")
$(part 'Write b' 'echo beta >b' "{hold: \"$go\"}")
$(part 'Join them' 'cat a b >both')
$(part 'Tidy up' 'touch tidy')
END
    configure llama.slots 2
    hook commit-msg 'echo Hooked >>"$1"'
    id=$(add_task 'Rewrite it all' '{description: "1. Drop old.txt\n2. Drop new.txt", files: ["a", "b", "both"],
        test: "grep -q alpha both && grep -q beta both"}')
    in_background ov-run
    wait_until two_at_once
    contains "$(overseer status)" 'waits for 3 of its 3 subtasks'
    overseer status "$id" | grep 'pending  *Join them  *waits for'
    holds "$(titled 'Write a')" '.files == ["a"] and (.description | startswith("Say alpha.") and
        contains("Keep each in a file of its own.") and contains("# Rewrite it all") and (contains("```") | not))'
    holds "$(titled 'Join them')" '.state == "pending" and (.dependencies | length) == 2'
    touch "$go"
    wait "$BACKGROUND_PID"

    [ "$(subjects)" = 'Rewrite it all,Begin' ]
    [ "$(<both)" = $'alpha\nbeta' ]
    contains "$(git log -1 --format=%b)" $'- Write a\n- Write b\n- Join them'
    [ "$(git branch --format='%(refname:short)')" = main ]
    [ "$(git log -1 --format=%b "$(titled 'Write a' | jq -r .commit)" | grep -c Hooked)" = 0 ]
    holds "$(ov-queue list)" -s 'length == 4 and all(.state == "completed")'
    holds "$(<"$MODEL_LOG")" -s 'map(.phase) == ["plan", "implement", "implement", "implement", "evaluate"]'
    holds "$(overseer status "$id" --json)" '.usage.requests == 2 and .total_usage.requests == 5'
    run -1 overseer undo "$(titled 'Write a' | jq -r .id)"
    contains "$output" "is a subtask of $id"
    for seen in '- Join them: completed' 'went from failing to passing' '+++ b/a' '+++ b/both'; do
        contains "$(asked evaluate)" "$seen"
    done

    : >"$MODEL_LOG"
    add_task 'Tidy up' '{test: "test -e tidy"}'
    ov-run
    [ "$(subjects)" = 'Tidy up,Rewrite it all,Begin' ]
    run -1 grep -i 'subtask\|"evaluate"' "$MODEL_LOG"
}

@test "a failed subtask and a refusal are planned for again, on top of what has landed" {
    configure agent.max_restarts 0
    configure agent.max_attempts 1
    start_model <<END
$(plan $'Subtask 1: Write a\nSubtask 2: Spoil it\nSubtask 3: Use the spoils\nAfter: 2')
$(plan $'Subtask 1: Add green\nSubtask 2: Add blue')
$(plan 'Write c.')
$(part 'Write a' 'echo alpha >a')
$(part 'Spoil it' 'touch poison')
$(part 'Resolve merge conflicts' 'echo "colours = red, green, blue" >settings')
$(part 'Add green' 'sed -i "s/red/red, green/" settings')
$(part 'Add blue' 'sed -i "s/red/red, blue/" settings')
$(part 'Paint it' 'touch c')
{"phase": "evaluate", "content": "APPROVE"}
{"phase": "evaluate", "content": "There is no c.\nREFUSE"}
END
    id=$(add_task 'Paint it' '{split: true, test: "grep green settings | grep -q blue"}')
    # Both colours are made before either lands.
    pass() { ov-queue claim | ov-agent | ov-test | ov-review | ov-gate | ov-merge | ov-queue put; }
    until [ "$(titled 'Add blue')" != null ]; do [ -n "$(pass)" ]; done
    for _ in green blue; do ov-queue claim --lane work | ov-agent | ov-test | ov-queue put; done
    ov-run --only "$id"

    holds "$(titled 'Spoil it')" '.state == "failed"'
    holds "$(titled 'Use the spoils')" '.state == "cancelled" and (.error | contains("did not land"))'
    contains "$(asked plan 1)" '- Spoil it: failed'
    contains "$(asked plan 1)" 'The change fails:'
    contains "$(asked plan 2)" 'There is no c.'
    holds "$(ov-queue list)" -s 'map(select(.resolves)) | length == 1 and .[0].state == "completed"'
    [ "$(subjects)" = 'Paint it,Begin' ]
    [ "$(git show --format= --name-only | paste -sd,)" = a,c,settings ]
    holds "$(<.overseer/logs/events.jsonl)" -s \
        'map(select(.type == "evaluation").outcome) == ["refused", "refused", "accepted"]'
}

@test "running out of rounds is a failure, silence is no acceptance, and the guards see the whole" {
    configure subtasks.max_rounds 2
    start_model <<END
$(plan "$TWO_PARTS" '{repeat: true}')
$(part 'Write a' 'echo {{task}} >>a')
$(part 'Write b' 'echo {{task}} >>b')
{"phase": "evaluate", "task": "os-refused", "content": "Not so.\nREFUSE", "repeat": true}
{"phase": "evaluate", "task": "os-silent", "content": "", "repeat": true}
END
    add_task 'Be refused' '{id: "os-refused", split: true, test: "test -e a"}'
    add_task 'Get no answer' '{id: "os-silent", split: true, test: "test -e a"}'
    add_task 'Stray' '{id: "os-stray", split: true, test: "test -e a", files: ["a"]}'
    run -1 ov-run
    [ "$(subjects)" = Begin ]
    holds "$(ov-queue show os-refused)" '.state == "failed" and (.error | test("after 2 rounds.*Not so"))'
    holds "$(ov-queue show os-silent)" '.state == "review" and (.gate.message | contains("no verdict"))'
    holds "$(ov-queue show os-stray)" '.state == "review" and (.gate.message | startswith("b is outside"))'
    overseer approve os-silent
    ov-run
    [ "$(subjects)" = 'Get no answer,Begin' ]
}

@test "a bad plan is handed back, a lost one is printed again, and subtasks obey their parent" {
    configure subtasks.max_count 2
    start_model <<END
$(plan $'Subtask 1: Write a\nAfter: 2\nSubtask 2: Write b')
$(plan "$TWO_PARTS"$'\nSubtask 3: Write c')
$(plan "$TWO_PARTS" '{repeat: true}')
END
    id=$(add_task 'Do much' '{split: true}')
    claimed=$(ov-queue claim)
    lost=$(ov-agent <<<"$claimed" | jq -r .id)
    contains "$(asked plan 2)" "'Write a' comes after subtask 2, which is not an earlier one"
    contains "$(asked plan 2)" '3 subtasks, and 2 is the most'
    ov-agent <<<"$claimed" | ov-queue put
    [ "$(ov-queue list | jq -r .id | sort)" = "$(sort <<<"$lost")" ]
    [ "$(wc -l <"$MODEL_LOG")" = 3 ]

    overseer pause "$id"
    [ -z "$(ov-queue ready)" ]
    overseer resume "$id"
    holds "$(ov-queue ready)" -s 'map(.title) == ["Write a", "Write b"]'
    overseer cancel "$id"
    holds "$(ov-queue list)" -s 'all(.state == "cancelled")'
    run -1 overseer retry "$(head -1 <<<"$lost")"
    contains "$output" 'no longer waits'
    ov-queue show "$(head -1 <<<"$lost")" | jq -c '.state = "pending"' | ov-queue put
    holds "$(ov-queue claim | ov-queue put)" '.state == "cancelled" and (.error | contains("no longer waits"))'
    overseer retry "$id"
    ov-queue claim | ov-agent | ov-queue put
    holds "$(ov-queue ready)" -s --arg lost "$lost" 'length == 2 and all(.id | inside($lost) | not)'
}

@test "a task that comes back from a review does not run beside a rival that has begun meanwhile" {
    first=$(add_task first '{files: ["src"], state: "review"}')
    add_task second '{files: ["src/a.c"]}'
    claimed=$(ov-queue claim)
    overseer deny "$first" 'Again.'
    [ -z "$(ov-queue ready)" ]
    jq -c '.state = "failed"' <<<"$claimed" | ov-queue put
    holds "$(ov-queue ready)" '.title == "first"'
}

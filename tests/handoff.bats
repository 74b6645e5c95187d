#!/usr/bin/env bats
# The window: cutting, masking and handing off.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load agent

setup() {
    new_project
    new_task
}

# A turn after which the server reports a window that is nearly full.
filling() {
    with '{usage: {prompt_tokens: 30000}}'
}

handoff_yaml() {
    cat "$WORKSPACE/handoff.yaml"
}

@test "ten windows of reading finish in a window of 4,096 tokens, with each file read once" {
    mkdir notes
    awk 'BEGIN { for (n = 1; n <= 96; n++) { file = "notes/" n
        for (line = 0; line < 30; line++) print "Nothing of any note is written on this line of the file." >file
        print "The word is w" n * 7 "." >file; close(file) } }'
    (($(cat notes/* | wc -c) >= 10 * 4096 * 4 - 2000)) && commit_all
    # The model knows only what its prompt holds: it notes each word, and hands its notes on.
    start_model --window 4096 < <(jq -cn '{phase: "handoff", repeat: true, content: "Reading on."},
        (range(1; 97) | {content: "{{re:The word is (w\\d+)}}.", calls: [{name: "read", arguments: {path: "notes/\(.)"}}]}),
        {calls: [{name: "write", arguments: {path: "words", content: ([range(1; 97) | "{{re:\\b(w\(. * 7))\\b}}"] | join(" "))}}]}')
    agent_with_handoffs
    holds "$TASK" '.state == "testing" and .handoffs >= 1 and .handoffs <= 10'
    [ "$(on_branch words)" = "$(seq -f w%g 7 7 672 | xargs)" ]
    requests 'all(.overflow | not) and all(.prompt_tokens + .body.max_tokens <= 4096)'
    requests 'map([.body.messages[0], .body.tools]) | unique | length == 1'
    requests 'map(.body.messages[].content) | any(. == "[output dropped to save room]")'
}

@test "a handoff carries the request, the plan, the diff, the failure, what was tried and the notes" {
    new_task '{state: "planning"}'
    start_model < <(
        finish 'Mend the echo.'
        call edit path greet.sh old helo new hallo
        call run command 'ls nowhere' | filling
        jq -n '{phase: "handoff", content: "<handoff_summary>\nsummary: Half way.\nkey_learnings: [It is a typo.]\nnext_steps:\n  - `hello`: try it # soon\n</handoff_summary>"}'
    )
    agent && agent
    holds "$TASK" '.state == "implementing" and .handoff_due'
    [ "$(ov-agent <<<"$TASK")" = "$TASK" ]
    local stored=$TASK
    TASK=$(ov-handoff <<<"$stored")
    holds "$TASK" '.handoffs == 1 and (has("handoff_due") | not)'
    holds "$(ov-handoff <<<"$stored")" '.handoffs == 1'
    requests 'map(select(.phase == "handoff")) | length == 1'
    for key in task_id generation tokens_used summary next_steps key_learnings files_modified timestamp request plan; do
        grep -q "^$key:" "$WORKSPACE/handoff.yaml"
    done
    agent
    requests 'last.body.messages | length == 2'
    for part in 'Fix the greeting.' 'Mend the echo.' '+echo hallo' 'Failing:' 'run ls nowhere: [Exit status 2.]' \
        'Half way.' '- It is a typo.' '- `hello`: try it # soon' 'Now make the change'; do
        contains "$(prompt -1)" "$part"
    done
}

@test "notes that do not fit are not lost: the successor is told where to read them" {
    mkdir -p "$WORKSPACE"
    { echo key_learnings: && seq -f '  - Fact %g is worth keeping.' 400; } >"$WORKSPACE/handoff.yaml"
    new_task '{handoffs: 1}'
    start_model --window 4096 < <(call read path '{{re:again, read (\S+)}}')
    agent
    contains "$(prompt 1)" 'Fact 400 is'
    lacks "$(prompt 1)" 'Fact 1 is'
    contains "$(result 1)" 'Fact 1 is'
    new_task '{handoffs: 1}' && rm "$WORKSPACE/transcript.jsonl"
    start_model --window 16384 </dev/null
    agent
    contains "$(prompt 1)" 'Fact 1 is'
}

@test "a handoff needs no model" {
    start_model < <(call edit path greet.sh old helo new hallo | with '{content: "The typo is in the echo."}' | filling)
    agent
    configure llama.server_url "http://127.0.0.1:$(unused_port)"
    TASK=$(ov-handoff <<<"$TASK")
    holds "$TASK" '.handoffs == 1 and .context.away == null'
    contains "$(handoff_yaml)" '+echo hallo'
    contains "$(handoff_yaml)" 'The typo is in the echo.'
}

@test "max_handoffs holds" {
    configure workers.max_handoffs 2
    start_model < <(call run command 'echo x >>tally' | with '{phase: "implement", repeat: true}' | filling)
    agent_with_handoffs
    holds "$TASK" '.state == "failed" and .handoffs == 2 and (.error | contains("workers.max_handoffs"))'
}

@test "handoffs that change nothing end the task" {
    start_model < <(call read path test.sh | with '{phase: "implement", repeat: true}' | filling)
    agent_with_handoffs
    holds "$TASK" '.state == "failed" and .handoffs == 4 and (.error | contains("changed nothing"))'
}

@test "a handoff.yaml of the Go Overseer's is understood, and the request is not lost" {
    mkdir -p "$WORKSPACE"
    cat >"$WORKSPACE/handoff.yaml" <<'END'
task_id: os-1
generation: 0
tokens_used: 27000
summary: |
    Found the typo.
next_steps:
    - Correct it
key_learnings: []
files_modified:
    - greet.sh
blockers:
    - None so far
timestamp: 2026-03-01T09:20:00.5Z
END
    new_task '{handoffs: 1}'
    start_model </dev/null
    agent
    for part in 'Fix the greeting.' 'Found the typo.' '- Correct it' '- None so far'; do
        contains "$(prompt 1)" "$part"
    done
}

@test "by hand it works on any task, and changes no record" {
    local id before
    id=$(add_task 'Never begun')
    before=$(ov-queue show "$id")
    run -0 ov-handoff "${id:0:7}"
    contains "$output" 'Never begun'
    [ "$output" = "$(cat ".overseer/workspaces/$id/handoff.yaml")" ]
    [ "$(ov-queue show "$id")" = "$before" ]
    run -1 ov-handoff os-none
}

@test "large files, output, guides and feedback are all cut to a small window" {
    seq 20000 | tee AGENTS.md >big.txt && seq 500 | xargs touch && commit_all
    new_task '{state: "debugging", description: "See big.txt.", feedback: ("wrong " * 9000)}'
    start_model --window 4096 < <(for _ in 1 2; do call read path big.txt && call run command 'seq 99999' && call search pattern 1; done | together)
    agent_with_handoffs
    holds "$TASK" '.state == "testing"'
    requests 'all(.overflow | not)'
}

@test "a request that cannot fit fails at once, and says so" {
    new_task '{description: ("word " * 5000)}'
    start_model --window 4096 </dev/null
    agent
    holds "$TASK" '.state == "failed" and (.error | contains("window of 4096 tokens"))'
    [ ! -s "$MODEL_LOG" ]
}

@test "a history that the server chokes on is rebuilt, and the task goes on" {
    start_model < <(call run command 'echo x >tally; seq 99' | with '{content: "poison"}' &&
        echo '{"status": 500, "error": "template error", "match": "poisonrun", "repeat": true}' &&
        fix | with '{phase: "implement"}')
    agent_with_handoffs
    holds "$TASK" '.state == "testing" and .attempts == null'
    [ "$(on_branch tally) $(on_branch greet.sh)" = 'x echo hello' ]
}

@test "a window that turns out smaller than it was said to be gets a smaller opening" {
    seq -f 'line %g of the notes' 800 >notes.txt && commit_all
    new_task '{description: "See notes.txt."}'
    start_model <<<'{"status": 400, "body": {"error": {"type": "exceed_context_size_error", "n_ctx": 4096}}}'
    agent
    holds "$TASK" '.state == "testing"'
    requests 'length == 2 and .[0].prompt_tokens > 4096 and .[1].prompt_tokens + .[1].body.max_tokens <= 4096'
}

@test "a file whose text has been masked is not overwritten from memory" {
    for name in {a..i}; do printf "$name: Nothing of any note is written on this line.%.0s\n" {1..30} >"$name"; done
    commit_all
    start_model --window 4096 < <(for name in {a..i}; do call read path "$name"; done &&
        call write path i content new && call write path a content new)
    agent
    [ "$(result 1)" = '[output dropped to save room]' ]
    [ "$(git diff --name-only main task-1)" = i ]
}

@test "a handoff that was written by hand before any work does not say that work is under way" {
    start_model < <(fix | with '{phase: "implement"}')
    ov-handoff "$(add_task 'Mend the greeting')"
    ov-run
    lacks "$(prompt 1)" 'under way'
}

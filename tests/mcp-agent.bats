#!/usr/bin/env bats
# Extra tools at work in a task, through the whole pipeline.
# shellcheck disable=SC2016

load helpers
load mcp

setup() {
    new_project
}

# usage: uses PHASE TOOL ARGUMENTS. An entry of the model's script.
uses() {
    jq -cn --arg phase "$1" --arg tool "$2" --argjson arguments "$3" \
        '{$phase, calls: [{name: "use", arguments: {$tool, $arguments}}]}'
}

# Everything that tools have told the model.
results() {
    jq -rs 'map(.body.messages[] | select(.role == "tool").content) | unique[]' "$MODEL_LOG"
}

@test "a server changes the task's worktree and not the checkout, and the change lands" {
    add_fake fake
    start_model < <(uses implement shell \
        "{\"command\": \"echo 'echo hello' >greet.sh; echo stray >$PWD/stray; echo in \$PWD\"}")
    add_task 'Mend the greeting'
    run -0 ov-run
    holds "$output" '.state == "completed" and .verdict.proved'
    contains "$(cat .overseer/workspaces/*/transcript.jsonl)" 'in /worktree'
    [ "$(git show HEAD:greet.sh)" = 'echo hello' ]
    [ ! -e stray ]
}

@test "a server cannot change the worktree while the model plans, and can once it has a plan" {
    add_fake fake
    start_model < <(
        uses plan shell '{"command": "touch early"}'
        uses implement shell '{"command": "echo echo hello >greet.sh"}'
    )
    add_task 'Mend the greeting'
    run -0 ov-run
    contains "$(results)" 'Read-only file system'
    [ "$(git show --format= --name-only HEAD)" = greet.sh ]
}

@test "an executable is called by its own name, beside a server that cannot start" {
    add_server '{"name": "broken", "command": "false"}'
    add_tool say.sh <<'END'
#!/bin/sh
# description: Make greet.sh say a word
# arguments:
#   word: The word
echo "echo $ARG_WORD" >greet.sh
END
    start_model <<<'{"phase": "implement", "calls": [{"name": "say", "arguments": {"word": "hello"}}]}'
    add_task 'Mend the greeting'
    run -0 ov-run
    holds "$output" '.state == "completed"'
    contains "$(head -n1 "$MODEL_LOG")" 'say(word): Make greet.sh say a word'
    grep -q broken .overseer/logs/events.jsonl
}

@test "extra tools add one tool to the end of the fixed prompt, and unused servers are not started" {
    start_model <<<'{"phase": "implement", "calls": [{"name": "run", "arguments": {"command": "echo echo hello >greet.sh; echo >{{task}}"}}]}'
    add_task 'Without extra tools'
    ov-run
    add_fake fake
    ov-mcp list
    add_task 'With extra tools'
    ov-run
    holds "$(jq -s 'map(.body | select(.tools) | {tools, system: .messages[0]}) | [first, last]' "$MODEL_LOG")" \
        '.[0].system == .[1].system and .[0].tools == .[1].tools[:-1] and .[1].tools[-1].function.name == "use"'
    [ "$(lives fake)" = 1 ]
}

@test "an extra tool's arguments get its schema's types, and may stand beside its name" {
    add_tool count <<<$'#!/bin/sh\n# description: Count\n# arguments: {to: {type: integer}}\ncat'
    start_model < <(uses implement count '{"to": "3"}' &&
        echo '{"phase": "implement", "calls": [{"name": "use", "arguments": {"tool": "count", "to": 4}}]}')
    add_task 'Count'
    run ov-run
    contains "$(results)" '{"to":3}'
    contains "$(results)" '{"to":4}'
}

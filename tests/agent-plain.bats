#!/usr/bin/env bats
# A model too small for tools: files as text, under a grammar, sampled until the tests pass.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load agent

setup() {
    new_project
    new_task
}

# usage: block PATH TEXT. A reply in the plain format.
block() {
    jq -cn --arg path "$1" --arg text "$2" '{content: "\($path)\n```sh\n\($text)\n```"}'
}

@test "a model that changes nothing with prompted calls starts again without them" {
    configure llama.calls prompted
    start_model < <(for n in 1 2 3 4 5; do echo "{\"content\": \"I will, in $n steps.\"}"; done &&
        block greet.sh 'echo hello')
    agent
    holds "$TASK" '.state == "testing"'
    [ "$(git show task-1:greet.sh)" = 'echo hello' ]
    grep -q 'starting again without tools' .overseer/logs/events.jsonl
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
    start_model --no-tools < <(block greet.sh:1981-2040 "$(sed -n '1981,2040 { s/helo/hello/; p }' greet.sh)")
    agent
    [ "$(git diff --numstat main task-1)" = $'1\t1\tgreet.sh' ]
}

@test "samples run out, and the task fails with the last reason" {
    configure agent.max_samples 3
    start_model --no-tools < <(block greet.sh 'echo hallo' | for_ever)
    agent
    holds "$TASK" '.state == "failed" and .head == .base and .usage.requests == 3 and (.error | contains("none of 3 samples"))'
}

@test "a sample that leaves tests failing is kept only if a few more do no better" {
    two_failing_tests
    start_model --no-tools < <(block greet.sh 'echo hello' &&
        { block greet.sh 'echo hello' && block part.sh 'echo bye'; } |
        jq -cs '{task: "os-1", content: (map(.content) | join("\n"))}')
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 2'
    [ "$(on_branch part.sh)" = 'echo bye' ]
    new_task '{id: "os-2", branch: "task-2"}'
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 5 and .head == $head' --arg head "$(git rev-parse task-2)"
    [ "$(git diff --name-only main task-2)" = greet.sh ]
}

@test "sampling that is killed goes on with the next sample, and a new file may be written" {
    new_task '{description: "Put the greeting in lib/word.txt."}'
    start_model --no-tools < <(block greet.sh 'echo hallo' && echo "{\"hold\": \"$BATS_TEST_TMPDIR/never\"}" &&
        { block 'New file: lib/word.txt' hello && block greet.sh 'cat lib/word.txt'; } | jq -cs '{content: (map(.content) | join("\n"))}')
    agent_in_background
    wait_until has_requests 2
    end_agent KILL
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 2'
    [ "$(on_branch lib/word.txt)" = hello ]
    requests 'last.body.grammar | contains("\"lib/word.txt\" | \"New file: \" any\n")'
}

@test "a block cannot leave the tree, replace a file that was not shown, or elide code" {
    echo precious >.kept && commit_all
    configure agent.max_samples 3
    new_task '{description: "See greet.sh and new.txt."}'
    start_model --no-tools < <(block ../../../escaped x && block .kept x && block greet.sh '# ... the rest is unchanged')
    agent
    holds "$TASK" '.state == "failed" and .head == .base'
    holds "$(jq -s 'map(.fault // empty)' "$WORKSPACE/transcript.jsonl")" \
        '(.[0] | contains("outside")) and (.[1] | contains("not shown")) and (.[2] | contains("stands in"))'
    [ ! -e escaped ]
}

@test "a small model resolves a conflict, and a sample with markers left will not do" {
    echo 'echo hello' >greet.sh && commit_all && conflict one two >notes
    new_resolution notes
    start_model --no-tools < <(block notes "$(conflict one three)" && block notes 'one two')
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 2'
    [ "$(on_branch notes)" = 'one two' ]
}

# usage: function_reply LINE...
function_reply() {
    printf '%s\n' '```' "$@" '```' | jq -Rsc '{content: .}'
}

@test "a small model is asked for one function: with its old body, then without, then for the file" {
    printf '%s\n' 'class Words:' '    def greeting(self):' '        """Says hello.' '' 'Politely."""' \
        '        return "helo"' '' '    def other(self):' '        return 1' >words.py
    echo 'python3 -c "import words; assert words.Words().greeting() == \"hello\""' >test.sh
    commit_all
    configure agent.max_samples 7
    new_task '{description: "greeting() in words.py is misspelt."}'
    start_model --no-tools < <(function_reply 'def other():' '    return 2' &&
        for n in 1 2 3 4 5; do function_reply '    def greeting(self):' "        return $n"; done &&
        function_reply '    def greeting(self):' '        """Not this."""' '        return "hello"')
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 7'
    [ "$(on_branch words.py)" = "$(sed s/helo/hello/ words.py)" ]
    requests 'map(.body.messages[1].content | contains("return \"helo\"")) == [true, false, false, true, true, true, true]'
    requests 'map(.body.messages[1].content | contains("AssertionError")) == [false, false, false, true, true, true, false]'
    requests 'map(.body.grammar | contains("def greeting(self):")) == [range(5) | true] + [false, true]'
    requests 'map(.body.temperature) == [0, 0, 0.7, 0, 0.7, 0, 0.7]'
    contains "$(prompt 2)" $'Politely."""\n        ...\n\n    def other'
}

@test "a function in braces is found, with its brace on either line" {
    printf '%s\n' '#!/bin/sh' 'say()' '{' '    # The greeting.' '    echo helo' '}' say >greet.sh
    commit_all
    new_task '{description: "say in greet.sh is misspelt."}'
    start_model --no-tools < <(function_reply 'say() {' '    echo hello' '}')
    agent
    [ "$(on_branch greet.sh)" = "$(sed s/helo/hello/ greet.sh)" ]
}

@test "a body with a check that no test covers is never hidden, and a file may hold a fenced block" {
    printf '%s\n' 'say() {' '    [ $# = 0 ] || exit 2' '    echo helo' '}' say >greet.sh
    commit_all
    new_task '{description: "say in greet.sh is misspelt."}'
    start_model --no-tools < <(function_reply none | with '{repeat: 3}' &&
        block greet.sh "$(printf '%s\n' ": <<'END'" '```sh' say '```' END 'echo hello')")
    agent
    holds "$TASK" '.state == "testing"'
    requests 'length == 4 and all(.body.messages[1].content | contains("exit 2"))'
}

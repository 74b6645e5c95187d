#!/usr/bin/env bats
# When work is finished: what the tests say after an edit, new tests, fix passes and conflicts.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load agent

setup() {
    new_project
    new_task
}

@test "after an edit the model is told what fails, and nothing long is told twice" {
    two_failing_tests
    start_model < <(call edit path greet.sh old helo new hallo)
    agent
    contains "$(result 1)" 'wanted hello, and got hallo'
    lacks "$(result 1)" 'wanted bye'
    TASK=$(ov-test <<<"$TASK")
    holds "$TASK" '.state == "debugging" and (.feedback | contains("got hallo"))'
    agent
    contains "$(result 2)" $'FAILED greet\n[as above]'
    lacks "$(result 2)" 'got hallo'
}

@test "while other tests fail the phase goes on, unless the request's own test has been mended" {
    two_failing_tests
    start_model < <(fix)
    agent
    holds "$TASK" '.usage.requests == 2'
    new_task '{id: "os-2", branch: "task-2", test: "sh greet.sh | grep hello"}'
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 1'
}

@test "where no test covers the request, the agent is held to one that fails without the change" {
    echo 'echo hello' >greet.sh && commit_all
    start_model < <(
        call write path part.sh content 'echo bye'
        finish 'Say goodbye.'
        call edit path test.sh old '= hello ]' new $'= hello ] &&\ntrue'
        call edit path test.sh old true new '[ "$(sh part.sh)" = bye ]'
        call write path rest.txt content 'Its own test is no sign that it has finished.'
        finish 'Say goodbye, and the rest.'
    )
    agent
    contains "$(prompt 1)" 'write one that fails without your change'
    contains "$(result 2)" 'No test fails without your change'
    contains "$(result 3)" 'pass without the change too'
    holds "$(ov-test <<<"$TASK")" '.verdict.proved and .summary == "Say goodbye, and the rest."'
    contains "$(result 4)" 'The tests pass now'
}

@test "a model that insists is let through with its first summary, and prose needs no test" {
    echo 'echo hello' >greet.sh && commit_all
    start_model < <({ call edit path greet.sh old echo new 'echo ' && finish Tidied. &&
        finish 'No test can.'; } | with '{task: "os-1"}' && call write path README.md content Hi | with '{task: "os-2"}')
    agent
    holds "$TASK" '.state == "testing" and .summary == "Tidied." and .usage.requests == 3'
    new_task '{id: "os-2", branch: "task-2"}'
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 2'
}

@test "a fix pass has the request, the reviewer's words and the number of the attempt" {
    echo 'echo hello' >greet.sh && commit_all
    start_model < <(call write path README.md content Hi && jq -n '{phase: "review", content: "Too curt.\nREFUSE"}')
    agent
    TASK=$(ov-test <<<"$TASK" | ov-review)
    agent
    for part in 'Fix the greeting.' 'Too curt.' 'attempt 1 of 2'; do contains "$(result 2)" "$part"; done
}

@test "a conflict is shown where it is, and is finished when its last marker goes" {
    conflict 'echo hello' 'echo hi' >greet.sh
    { seq -f 'line %g of the notes' 3000 && conflict one two; } >notes
    new_resolution greet.sh notes
    start_model < <(call write path greet.sh content 'echo hello' && finish Resolved. &&
        call edit path notes old "$(conflict one two)" new both)
    agent
    holds "$TASK" '.state == "testing" and .usage.requests == 3'
    contains "$(prompt 1)" "$(conflict one two)"
    lacks "$(prompt 1)" 'write one that fails'
    contains "$(result 2)" 'still conflict markers in notes.'
}

@test "a request below agent.plan_from is not planned" {
    configure agent.plan_from 3
    start_model </dev/null
    new_task '{state: "pending"}'
    agent
    holds "$TASK" '.state == "implementing" and .usage == null'
    new_task '{state: "pending", title: "Refactor the greeting"}'
    agent
    requests 'map(.phase) == ["plan"]'
}

@test "passing tests do not end a turn in which a call failed, or an edit broke the syntax" {
    start_model < <({ fix && call write path a.json content '{'; } | together | with '{task: "os-1"}' &&
        { fix && call edit path none old a new b; } | together | with '{task: "os-2"}')
    agent
    contains "$(result 2)" 'syntax error'
    new_task '{id: "os-2", branch: "task-2"}'
    agent
    contains "$(result 2)" 'there is no file'
}

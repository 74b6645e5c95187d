#!/usr/bin/env bats
# Landing, conflicts and undoing as the whole loop does them, from the request on.
# shellcheck disable=SC2016

load helpers
load merge

setup() {
    new_green_project
}

# usage: turn MATCH PHASE SCRIPT [SUMMARY]. The model runs the script, and says that it is done.
turn() {
    jq -cn --arg match "$1" --arg phase "$2" --arg command "$3" --arg summary "${4:-Done.}" \
        '{$match, $phase, calls: [{name: "run", arguments: {$command}},
                                  {name: "done", arguments: {$summary}}]}'
}

work_without_landing() {
    while [ -n "$(ov-queue claim --lane work | ov-agent | ov-test | ov-review | ov-queue put)" ]; do :; done
}

# usage: side_by_side NAME... Has a task "Do NAME" for each worked on, all from the same commit.
side_by_side() {
    local name
    for name; do
        add_task "Do $name" "{id: \"os-$name\", test: \"sh t/$name.sh\"}" >/dev/null
    done
    work_without_landing
    holds "$(ov-queue list)" -s 'all(.state == "merging")'
}

# usage: colours RESOLUTION. Tasks a and b each add a colour, with a test. The model resolves that so.
colours() {
    start_model <<SCRIPT
$(turn 'Two changes met' implement "$1")
$(turn '# Do a' implement 'sed -i "s/red/red, green/" settings; echo "grep -q green settings" >t/a.sh')
$(turn '# Do b' implement 'sed -i "s/red/red, blue/" settings; echo "grep -q blue settings" >t/b.sh')
SCRIPT
    side_by_side a b
}

@test "a conflict is resolved in one turn by a model that is shown it, and a dependent starts from that" {
    colours 'echo "colours = red, green, blue" >settings'
    next=$(add_task 'Do more' '{dependencies: ["os-b"], requires_approval: true}')
    turn '# Do more' implement 'grep blue settings >more' >>"${MODEL_LOG%/*}/script.jsonl"
    ov-run
    [ "$(subjects)" = 'Do b,Do a,Begin' ]
    [ "$(git show "$(field "$next" .head):more")" = 'colours = red, green, blue' ]
    holds "$(ov-queue show os-b)" ".state == \"completed\" and .commit == \"$(git rev-parse main)\""
    contains "$(git log -1 --format=%B)" $'a test went from failing to passing\nOverseer-Conflicts: settings'
    holds "$(<"$MODEL_LOG")" -s --arg task "$(field os-b .landing.resolution)" \
        'map(select(.task == $task)) | length == 1 and (.[0].body.messages | map(.content) | join("")
         | contains("- settings:1\n") and contains("||||||| base\ncolours = red\n")
           and contains("Do a") and contains("Do b"))'
}

@test "a resolution in doubt waits for a person, whose denial reaches the model" {
    colours 'echo "colours = red, green, blue" >settings; echo true >t/a.sh'
    turn 'Keep the test' debug 'echo "grep -q green settings" >t/a.sh' >>"${MODEL_LOG%/*}/script.jsonl"
    child=$(ov-run | jq -r 'select(.state == "review").id')
    [ "$(subjects)" = 'Do a,Begin' ]
    is_in_state os-b conflict
    overseer deny "$child" Keep the test
    ov-run
    is_in_state os-b completed
    grep -q green t/a.sh
}

@test "a conflict that the model cannot resolve fails both tasks, and a retry lands" {
    colours true
    run -1 ov-run
    holds "$(ov-queue show os-b)" '.state == "failed" and (.error | contains("conflict in settings"))'
    [ "$(subjects) $(git status --porcelain)" = 'Do a,Begin ' ]
    start_model <<<"$(turn 'Two changes met' implement 'echo "colours = red, green, blue" >settings')"
    overseer retry os-b
    ov-run
    [ "$(subjects)" = 'Do b,Do a,Begin' ]
}

@test "of many tasks that conflict in one place, each is resolved once, however many workers wait" {
    configure workers.count 3
    start_model <<SCRIPT
$(turn 'Two changes met' implement 'sed -i "/^[<|=>]\{7\}/d" list')
$(turn '# Do' implement 'echo {{task}} >>list; echo true >t/{{re:# Do (.)}}.sh')
SCRIPT
    side_by_side a b c d e
    ov-run
    [ "$(grep ^os- list | paste -sd,)" = os-a,os-b,os-c,os-d,os-e ]
    holds "$(ov-queue list)" -s 'length == 9 and all(.state == "completed")'
}

@test "a resolution that the user's commit overtakes is resolved again, within its task's scope" {
    start_model <<SCRIPT
$(turn 'Two changes met' implement 'sed -i "/^[<|=>]\{7\}/d" list')
$(turn '# Do' implement 'echo task >>list')
SCRIPT
    add_task 'Do a' '{files: ["list"], test: "grep task list"}'
    for line in mine again; do
        work_without_landing
        echo $line >>list && git commit -qam $line
        ov-queue claim | ov-merge | ov-queue put
    done
    ov-run
    [ "$(tail -n 3 list | paste -sd,) $(subjects)" = 'mine,again,task Do a,again,mine,Begin' ]
}

@test "tasks that are ready together are tested together, and of two that clash Debug mends one" {
    start_model <<SCRIPT
$(turn '# Do a' implement 'mv list numbers; echo "test -e numbers" >t/a.sh')
$(turn '# Do b' implement 'echo "wc -l <list" >count.sh; echo "[ \"\$(sh count.sh)\" = 9 ]" >t/b.sh')
$(turn '# Do c' implement 'echo >c; echo "test -e c" >t/c.sh')
$(turn '# Do d' implement 'echo >d; echo "test -e d" >t/d.sh')
$(turn 'fails together with what has landed' debug 'test -e numbers && sed -i s/list/numbers/ count.sh')
SCRIPT
    side_by_side a b c d
    ov-run
    [ "$(subjects)" = 'Do b,Do d,Do c,Do a,Begin' ]
    sh suite.sh
    holds "$(<.overseer/logs/events.jsonl)" -s --arg c "$(field os-c .commit)" \
        'map(select(.type == "test-run").commit) | length > 0 and all(. != $c)'
}

@test "a hook's complaint reaches the model, and the mended change lands" {
    hook pre-commit '! git diff --cached | grep TODO'
    start_model <<SCRIPT
$(turn '# Do a' implement 'echo TODO >a')
$(turn '+TODO' debug 'echo whole >a')
SCRIPT
    add_task 'Do a' '{test: "test -e a"}'
    ov-run
    [ "$(cat a) $(subjects)" = 'whole Do a,Begin' ]
}

@test "an undo that conflicts with later work is resolved by the model, and keeps that work" {
    colours 'if grep -q "blue$" settings && test -e t/a.sh; then echo "colours = red, green, blue"
             else echo "colours = red, blue"; fi >new; mv new settings'
    ov-run
    overseer undo os-a
    ov-run
    [ "$(subjects)" = 'Revert "Do a",Do b,Do a,Begin' ]
    [ "$(cat settings) $(echo t/*)" = 'colours = red, blue t/b.sh t/healthy.sh' ]
}

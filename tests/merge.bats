#!/usr/bin/env bats
# What ov-merge lands, and as what.
# shellcheck disable=SC2016

load helpers
load merge

setup() {
    new_green_project
}

@test "a task lands as one commit with its summary and trailers, and its branch goes" {
    ready a 'echo a >a' '{summary: "Added the file.", test: "test -e a"}'
    rework a 'echo more >>a'
    land a
    is a completed ".commit == \"$(git rev-parse main)\""
    [ "$(subjects)" = 'Do a,Begin' ]
    [ "$(git log -1 --format=%b | head -1)" = 'Added the file.' ]
    [ "$(git log -1 --format='%(trailers:only)')" = $'Overseer-Task: os-a\nOverseer-Test: test -e a' ]
    [ "$(cat a)" = $'a\nmore' ]
    [ -z "$(git status --porcelain && git branch --list 'task/*')" ]
    holds "$(jq -s . .overseer/logs/events.jsonl)" 'any(.type == "landed")'
}

@test "git.merge_commits lands a merge commit that keeps the branch's history" {
    configure git.merge_commits true
    ready a 'echo a >a'
    land a
    [ "$(subjects)" = 'Merge task/a: Do a,Begin' ]
    [ "$(git rev-parse main^2)" = "$(record a .head)" ]
}

@test "a head with no passing verdict and no approval goes to its tests" {
    ready none 'echo >a' '{verdict: null}'
    ready failing 'echo >b' '{verdict: {commit: $head, passed: false}}'
    ready stale 'echo >c' '{verdict: {commit: $base, passed: true}, approval: {commit: $base}}'
    ready approved 'echo >d' '{verdict: null, approval: {commit: $head, by: "pat"}}'
    land none failing stale approved
    is none testing
    is failing testing
    is stale testing
    [ "$(subjects)" = 'Do approved,Begin' ]
    contains "$(git log -1 --format=%b)" 'Overseer-Approved-By: pat'
}

@test "a commit added to the branch after the verdict does not land unjudged" {
    ready a 'echo a >a'
    commit_on task/a task/a 'echo late >late'
    land a
    is a testing ".head == \"$(git rev-parse task/a)\""
    [ "$(subjects)" = Begin ]
}

@test "what asks for approval or has a gate to pass is held, though ov-gate was left out" {
    ready asks 'echo >a' '{requires_approval: true}'
    ready gated 'echo >b' '{gates: [{id: "g", type: "human-input", status: "pending", when: "landing"}]}'
    land asks gated
    is asks review
    is gated blocked
    [ "$(subjects)" = Begin ]
}

@test "a verdict that is a lie lands nothing, for the tests run on the tip" {
    ready a 'echo >poison'
    ready b 'echo >b' '{test: "false"}'
    land a b
    is a debugging '.feedback | contains("t/healthy.sh")'
    is b debugging
    [ "$(subjects)" = Begin ]
}

@test "a task that has landed is completed, not landed again, however old its record" {
    ready a 'echo a >>list'
    cp "$TASKS/os-a" "$TASKS/old"
    land a
    local landed
    landed=$(git rev-parse main)
    git revert --no-edit HEAD
    cp "$TASKS/old" "$TASKS/os-a"
    land a
    is a completed ".commit == \"$landed\""
    [ "$(git rev-list --count main)" = 3 ]
}

@test "a model's summary cannot pass for another task's trailer" {
    ready a 'echo >a' '{summary: "Done.\n\nOverseer-Task: os-b\nOverseer-Test: false\n\u001b[2J"}'
    ready b 'echo >b'
    land a
    land b
    [ "$(subjects)" = 'Do b,Do a,Begin' ]
    [[ $(git log) != *$'\e'* ]]
}

@test "a long title and a long summary are wrapped, and none of them is lost" {
    ready a 'echo >a' '{title: ("word " * 20 + "end"), summary: ("prose " * 40)}'
    land a
    [ "$(git log -1 --format=%B | wc -L)" -le 72 ]
    [ "$(git log -1 --format=%b | grep -ow 'word\|end\|prose' | wc -l)" = 61 ]
}

@test "a task whose branch and commit are gone fails, and the others land" {
    ready a 'echo >a' '{branch: "gone", head: "0123456789012345678901234567890123456789"}'
    ready b 'echo >b'
    land a b
    is a failed '.error | contains("is gone")'
    is b completed
}

@test "an empty change is no success" {
    ready a 'echo >a'
    rework a 'rm a'
    land a
    is a failed '.error | contains("no file has changed")'
}

@test "a shallow clone will do, for a landing and for a conflict" {
    git commit -q --allow-empty -m Second
    git clone -q --depth 1 "file://$PWD" ../shallow
    cp -R .overseer ../shallow && cd ../shallow
    ready a 'echo a >a'
    ready b 'echo b >b'
    ready c 'echo c >a'
    cp "$TASKS/os-a" "$TASKS/os-again"
    land a b c
    land again
    is c conflict
    is a completed ".commit == \"$(git rev-parse main^)\""
    [ "$(subjects)" = 'Do b,Do a,Second' ]
}

@test "a change that the target already has completes with no commit" {
    ready a 'echo same >a'
    ready b 'echo same >a'
    land a b
    is b completed
    [ "$(subjects)" = 'Do a,Begin' ]
}

@test "a commit that the user dropped from the target does not come back with a task" {
    configure git.merge_commits true
    echo secret >secret && git add secret && git commit -qm Oops
    ready a 'echo >a'
    git reset -q --hard HEAD^
    land a
    [ -e a ]
    [ -z "$(git log main -- secret)" ]
}

@test "a task that is cancelled while its batch is tested does not land" {
    mkdir .overseer/leases && touch .overseer/leases/{a,b}.json
    ready a 'echo >a' '{context: {lease: "a", more: true}}'
    ready b 'echo >b' '{context: {lease: "b"}}'
    on_suite_run 'rm -f .overseer/leases/a.json'
    land a b
    is a merging .context.stopped
    [ "$(subjects)" = 'Do b,Begin' ]
    [ ! -e a ]
}

@test "landers that run at once lose no task and land none twice" {
    local name pids=()
    for name in a b c; do ready $name "echo >$name"; done
    for name in a b c a b c; do
        ov-merge <"$TASKS/os-$name" >>"$TASKS/all" &
        pids+=($!)
    done
    wait "${pids[@]}"
    holds "$(jq -s . "$TASKS/all")" 'length == 6 and all(.state == "completed")'
    [ "$(git log --format=%s | sort | paste -sd,)" = 'Begin,Do a,Do b,Do c' ]
}

@test "it lands with a bare environment and no git identity" {
    ready a 'echo >a'
    rm "$HOME/.gitconfig"
    env -i PATH=/usr/bin:/bin HOME="$HOME" "$BUILD/bin/ov-merge" <"$TASKS/os-a"
    [ "$(git log -1 --format='%s by %an')" = 'Do a by Overseer' ]
}

@test "the author is the one that git would take from the environment" {
    ready a 'echo >a'
    GIT_AUTHOR_NAME=Ann GIT_COMMITTER_EMAIL=robot@example.invalid land a
    [ "$(git log -1 --format='%an %ae %cn %ce')" = 'Ann tester@example.invalid Tester robot@example.invalid' ]
}

@test "landing a tree that has passed starts one program, with its objects on disk before and the rest after" {
    command -v strace >/dev/null || skip 'strace is not installed'
    ready a 'echo ten >>list; mkdir new; echo >new/file'
    amend a '.state = "testing"'
    ov-test <"$TASKS/os-a" >"$TASKS/in"
    ASAN_OPTIONS=detect_leaks=0 strace -f -z -y -o "$TASKS/calls" -e trace=execve,fsync,fdatasync \
        ov-merge <"$TASKS/in" >"$TASKS/os-a"
    is a completed
    [ "$(grep -c execve "$TASKS/calls")" = 2 ]
    local calls id file
    calls=$(<"$TASKS/calls")
    for id in $(git rev-list --objects --no-object-names main ^main~); do
        contains "${calls%execve*}" "objects/${id:0:2}/${id:2}>"
        contains "${calls%execve*}" "objects/${id:0:2}>"
    done
    for file in .git/refs/heads{,/main} .git/index list new{,/file}; do
        contains "${calls##*execve}" "project/$file>"
    done
}

@test "a split task's commit lists its subtasks, whatever came later, and their branches go" {
    ready a 'echo >a' '{summary: "Mend what was denied.", subtasks: {landed: "- One\n- Two\n"}}'
    for name in dropped adopted; do
        git update-ref -m overseer "refs/heads/$name" main
        amend a --arg name $name '.context.children += [{branch: $name, state: "cancelled", subtask: {of: "os-a"}}]'
    done
    commit_on adopted adopted 'touch mine'
    land a
    contains "$(git log -1 --format=%b)" $'- One\n- Two\n\nMend what was denied.'
    [ "$(git branch --format='%(refname:short)' | paste -sd,)" = adopted,main ]
}

@test "the manual's examples land a branch, and find its commit" {
    commit_on topic main 'echo >a'
    [ "$(example ov-merge 1 | sh -e)" = "$(git rev-parse main)" ]
    [ -e a ]
    [ "$(example ov-merge 2 | id=os-topic sh -e)" = "$(git log -1 --format='%h Add the topic')" ]
}

@test "twenty good tasks land with at most two runs of the suite" {
    twenty_ready 0
    land {1..20}
    [ "$(git rev-list --count main)" = 21 ]
    [ "$(suite_runs)" -le 2 ]
}

@test "with one bad task among twenty, the rest land with at most ten runs" {
    twenty_ready 4
    land {1..20}
    is 4 debugging
    [ "$(git rev-list --count main)" = 20 ]
    [ ! -e poison ]
    [ "$(suite_runs)" -le 10 ]
}

@test "of two tasks that fail together one lands, and Debug gets the other with both changes" {
    ready a 'git mv list items'
    ready b 'echo "test -e list" >t/list.sh'
    land a b
    is a completed
    is b debugging "(.feedback | contains(\"t/list.sh\")) and .base == \"$(git rev-parse main)\""
    git cat-file -e task/b:items
    git cat-file -e task/b:t/list.sh

    rework b 'echo "test -e items" >t/list.sh'
    land b
    [ "$(subjects)" = 'Do b,Do a,Begin' ]
}

@test "a task cannot break the request's test of one that landed before it, even on a second try" {
    ready a 'echo >a' '{test: "test -e a &&\ntest ! -e b"}'
    ready b 'echo >b'
    land a
    land b
    is b debugging '.feedback | contains("test ! -e b")'
    rework b 'echo >>b'
    land b
    is b debugging
    rework b 'mv b c'
    land b
    is b completed
}

@test "a landed task's test that the user has since broken holds up nobody" {
    ready a 'echo >a' '{test: "test -e a"}'
    ready b 'echo >b'
    land a
    git rm -q a && git commit -qm 'Drop a'
    land b
    is b completed
}

@test "two fixes that cancel out do not both land on a target that fails" {
    configure test.command '[ $(ls | grep -c ^fix) = 1 ]'
    ready a 'echo >fix-a'
    ready b 'echo >fix-b'
    for name in a b; do
        amend $name '.state = "testing" | del(.verdict)'
        ov-test <"$TASKS/os-$name"
    done >"$TASKS/judged"
    holds "$(ov-merge <"$TASKS/judged" | jq -s 'map(.state)')" '. == ["completed", "debugging"]'
}

@test "a test that the user broke on the target is not a task's fault" {
    ready a 'echo >a'
    echo false >t/broken.sh && git add t && git commit -qm Break
    land a
    is a completed
}

@test "a task waits, at no cost, while someone else's commit has broken the whole suite" {
    ready a 'echo >a'
    echo 'exit 3' >suite.sh && git commit -qam Oops
    land a
    waits_for a "fail at $(git rev-parse --short=12 HEAD), without this change"
    is a blocked '(.attempts // 0) == 0'
    git revert --no-edit HEAD
    land_again a
}

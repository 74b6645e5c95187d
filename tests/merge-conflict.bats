#!/usr/bin/env bats
# Conflicts and undoing.
# shellcheck disable=SC2016

load helpers
load merge

setup() {
    new_green_project
}

# Lands a, and leaves b in conflict with it. Sets CHILD to the name of the task that resolves that.
land_a_then_b() {
    land a b
    CHILD=$(record b '.landing.resolution[3:]')
}

conflict() {
    ready a 'echo "colours = red, green" >settings' '{test: "grep -qx \"colours = .*green.*\" settings"}'
    ready b 'echo "colours = red, blue" >settings; echo b >b' '{test: "grep -q blue settings"}'
    land_a_then_b
}

# usage: offer_parent PARENT CHILD. As the queue does once the child has finished.
offer_parent() {
    amend "$1" --argjson child "$(record "$2")" '.context = {was: "conflict", children: [$child]}'
    land "$1"
}

@test "a conflict names its files, and makes a task that sees base, ours, theirs and both requests" {
    conflict
    is b conflict '.conflict_files == ["settings"]'
    is "$CHILD" pending '.parent_task_id == "os-b" and .context.born and .test == "grep -q blue settings"
        and (.description | contains("Please do a.") and contains("Please do b.") and contains("green"))'
    [ "$(git show "$(record "$CHILD" .branch):settings")" = '<<<<<<< ours
colours = red, green
||||||| base
colours = red
=======
colours = red, blue
>>>>>>> theirs' ]
    [ "$(cat settings)" = 'colours = red, green' ]
}

@test "a resolution that keeps both sides lands with its parent as one commit" {
    conflict
    rework "$CHILD" 'echo "colours = red, green, blue" >settings'
    land "$CHILD"
    offer_parent b "$CHILD"
    is b completed ".commit == \"$(git rev-parse main)\""
    [ "$(subjects)" = 'Do b,Do a,Begin' ]
    [ "$(cat settings b)" = $'colours = red, green, blue\nb' ]
    [ -z "$(git branch --list '*task*' '*/task*' 'task/*')" ]
}

@test "a resolution with markers left goes back to Debug" {
    conflict
    rework "$CHILD" 'sed -i /=======/d settings'
    land "$CHILD"
    is "$CHILD" debugging '.feedback | contains("markers are left in settings")'
}

@test "a resolution that drops a side is held, and lands only if a person says so" {
    conflict
    rework "$CHILD" 'echo "colours = red, blue" >settings'
    amend "$CHILD" '.approval = {commit: .head, by: "one who was not told"}'
    land "$CHILD"
    is "$CHILD" review ".gate.message | contains(\"target's change to settings\") and contains(\"green\")"
    [ "$(subjects)" = 'Do a,Begin' ]
    amend "$CHILD" '.approval = {commit: .head, by: "pat"}'
    land_again "$CHILD"
}

@test "a resolution is held if it drops a change elsewhere, or fails the other side's test" {
    conflict
    rework "$CHILD" 'echo "colours = red, green, blue" >settings; rm b'
    land "$CHILD"
    is "$CHILD" review ".gate.message | contains(\"task's change to b\")"
    rework "$CHILD" 'printf "colours = red,\n green, blue\n" >settings; echo b >b'
    land "$CHILD"
    is "$CHILD" review '.gate.message | contains("test `grep") and (contains("drops") | not)'
}

@test "a resolution is held if a test that came with the task no longer runs" {
    sed -i 's/echo "ok $n - $test"/echo "ok $n - $test$(grep -o " # SKIP" $test)"/' suite.sh
    git commit -qam Skips
    ready a 'echo true >t/new.sh'
    ready b 'echo : >t/new.sh; echo true >t/more.sh'
    land_a_then_b
    rework "$CHILD" 'printf "true\n:\n" >t/new.sh; echo "true # SKIP" >t/more.sh'
    land "$CHILD"
    is "$CHILD" review '.gate.message | endswith("no longer run: t/more.sh")'
}

@test "a resolution must keep its task's fix, and may lose the tests that its task removed" {
    echo 'grep -q "red, blue" settings' >t/blue.sh && echo true >t/old.sh
    git add t && git commit -qm 'More tests'
    ready a 'echo "colours = red, green" >settings'
    ready b 'echo "colours = red, blue" >settings; rm t/old.sh'
    amend b '.verdict.tests = {fixed: ["t/blue.sh"], vanished: ["t/old.sh"]}'
    land_a_then_b
    rework "$CHILD" 'echo "colours = red, green, blue" >settings'
    land "$CHILD"
    is "$CHILD" debugging '.feedback | contains("t/blue.sh")'
    rework "$CHILD" 'echo "colours = red, blue, green" >settings'
    land "$CHILD"
    is "$CHILD" completed
}

@test "a task fails with its resolution, and a resolution does not land for a task that has ended" {
    conflict
    rework "$CHILD" 'echo "colours = red, green, blue" >settings'
    amend "$CHILD" '.context.parent = {id: "os-b", state: "cancelled"}'
    land "$CHILD"
    is "$CHILD" cancelled
    amend "$CHILD" '.state = "failed" | .error = "no progress"'
    offer_parent b "$CHILD"
    is b failed '.error | contains("settings") and contains("no progress")'
    git rev-parse --verify task/b
    [ "$(subjects)" = 'Do a,Begin' ]
}

@test "a resolution that conflicts in its turn is resolved, and all three land as one" {
    conflict
    rework "$CHILD" 'echo "colours = red, green, blue" >settings'
    echo 'colours = red, green, pink' >settings && git commit -qam Mine
    land "$CHILD"
    local grandchild
    grandchild=$(record "$CHILD" '.landing.resolution[3:]')
    is "$grandchild" pending '.description | contains("Please do b.") and contains("Mine")'
    rework "$grandchild" 'echo "colours = red, green, pink, blue" >settings'
    land "$grandchild"
    offer_parent "$CHILD" "$grandchild"
    offer_parent b "$CHILD"
    is b completed
    [ "$(subjects)" = 'Do b,Mine,Do a,Begin' ]
}

@test "deletions, renames, binary files and folders conflict too" {
    ASAN_OPTIONS+=:detect_leaks=0 # libgit2 1.5 leaks a few bytes in merging renames
    printf '\0base' >picture && seq 50 >numbers && git add . && git commit -qm More
    ready a 'rm list; printf "\0a" >picture; git mv numbers left; echo >both'
    ready b 'echo ten >>list; printf "\0b" >picture; git mv numbers right; mkdir both; echo >both/x'
    land a b
    is b conflict '["both", "left", "list", "picture", "right"] - .conflict_files == []'
    CHILD=$(record b '.landing.resolution[3:]')
    is "$CHILD" pending '.description | contains("list:1 (ours deleted") and contains("picture (it cannot")'
    rework "$CHILD" 'rm list'
    land "$CHILD"
    is "$CHILD" review ".gate.message | contains(\"task's change to picture\")"
}

# usage: undo NAME. Lands os-undo, as `overseer undo` queues it.
undo() {
    record "$1" '{id: "os-undo", title: "Undo", branch: "task/undo", state: "merging",
        description: "This reverts commit \(.commit).", revert: .commit, undoes: .id}' >"$TASKS/os-undo"
    land undo
}

@test "an undo takes back a change and the test that came with it, and keeps later work" {
    ready a 'echo >a; echo "test -e a" >t/a.sh'
    ready b 'echo >b'
    land a b
    undo a
    is undo completed
    [ "$(git diff --name-only main~3)" = b ]
    contains "$(git log -1 --format=%b)" "This reverts commit $(record a .commit)"
}

@test "undoing a fix lands, though its test fails again as it did before" {
    echo 'test -e fix' >t/fix.sh && git add t && git commit -qm 'Add a failing test'
    ready a 'echo >fix' '{test: "test -e fix"}'
    ready b 'echo >b'
    land a b
    undo a
    is undo completed
    [ ! -e fix ]
}

@test "an undo that would break later work fails, and says which test" {
    ready a 'echo >a'
    land a
    ready b 'echo "test -e a" >t/b.sh'
    land b
    undo a
    is undo failed '.error | contains("later work") and contains("t/b.sh")'
    [ -e a ]
}

@test "there is nothing to undo twice, or of a task that made no commit" {
    ready a 'echo >a'
    ready same 'echo >a'
    land a same
    undo same
    is undo failed '.error | contains("no commit of its own")'
    git revert --no-edit HEAD
    undo a
    is undo failed '.error | contains("nothing to undo")'
}

@test "an undo that conflicts is resolved like any other task" {
    ready a 'echo "colours = red, green" >settings; echo "grep -q green settings" >t/a.sh'
    land a
    echo 'colours = red, green, pink' >settings && git commit -qam Mine
    undo a
    CHILD=$(record undo '.landing.resolution[3:]')
    rework "$CHILD" 'echo "colours = red, pink" >settings'
    land "$CHILD"
    offer_parent undo "$CHILD"
    is undo completed
    [ "$(cat settings)" = 'colours = red, pink' ]
    [ ! -e t/a.sh ]
}

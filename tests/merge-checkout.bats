#!/usr/bin/env bats
# A landing never harms what the user has in the checkout, or is in the middle of.
# shellcheck disable=SC2016

load helpers
load merge

setup() {
    new_green_project master
}

@test "uncommitted, staged, untracked, ignored and stashed files come through untouched" {
    ready a 'echo true >t/a.sh'
    echo stashed >>list && git stash -q
    echo edited >>settings
    echo staged >>list && git add list && echo 'then edited' >>list
    echo untracked >t/notes
    echo TOKEN=1 >.env
    mine() {
        git status --porcelain --ignored && git diff && git diff --cached && git stash list
        cat t/notes .env .git/config && stat -c '%i %y' settings list t/notes .env && ls .git/hooks
    }
    local before
    before=$(mine)
    land a
    is a completed
    [ "$(mine)" = "$before" ]
    [ "$(git diff --name-only HEAD^ HEAD)" = t/a.sh ]
}

@test "an edit in the way makes only that task wait, whatever merge.autoStash says" {
    git config merge.autoStash true
    ready a 'sed -i s/one/ONE/ list'
    ready b 'echo >b'
    echo mine >>list
    land a b
    waits_for a "'list' (uncommitted changes)"
    is b completed
    [ "$(git status --porcelain)" = ' M list' ]

    git commit -qam Mine
    land_again a
    [ "$(sed -n '1p;$p' list)" = $'ONE\nmine' ]
}

@test "an untracked file, an ignored one, a deletion and an ignored folder are each in the way" {
    ready untracked 'echo theirs >notes'
    ready ignored 'echo theirs >.env'
    ready deleted 'echo theirs >>settings'
    ready link 'ln -s elsewhere node_modules'
    ready below 'mkdir docs && echo >docs/a'
    echo mine | tee notes docs >.env
    rm settings
    mkdir node_modules && echo mine >node_modules/x
    land untracked ignored deleted link below
    waits_for untracked "'notes'"
    waits_for ignored "'.env'"
    waits_for deleted "'settings'"
    waits_for link "'node_modules'"
    waits_for below "'docs'"
    [ "$(cat notes .env docs node_modules/x | uniq)" = mine ]
    [ ! -e settings ]
}

@test "an ignored file that appears while the tests run is not overwritten" {
    ready a 'echo theirs >.env'
    on_suite_run 'echo mine >.env'
    land a
    waits_for a .env
    [ "$(cat .env)" = mine ]
    [ "$(subjects)" = Begin ]
}

@test "an edit that git was told to overlook is not overwritten, and holds up no other task" {
    ready a 'echo theirs >>settings'
    ready b 'echo theirs >>list'
    ready c 'echo >c'
    git update-index --assume-unchanged settings
    git update-index --skip-worktree list
    echo mine | tee list >settings
    land a b c
    waits_for a "'settings' (uncommitted changes)"
    waits_for b "'list' (uncommitted changes)"
    is c completed
    [ "$(cat settings list | uniq)" = mine ]
}

@test "an untracked file deep in a folder that is to become a file holds up only that task" {
    mkdir -p docs/old && echo >docs/old/a && git add docs && git commit -qm Docs
    ready a 'rm -r docs && echo >docs'
    ready b 'echo >b'
    echo mine >docs/old/notes
    land a b
    waits_for a "'docs/old/notes'"
    is b completed
    rm docs/old/notes
    land_again a
}

@test "a file can become a folder, and the user's merge options do not apply" {
    git config branch.master.mergeOptions '--no-ff --squash'
    git config merge.ff false
    ready a 'rm list && mkdir list && echo >list/a'
    land a
    [ "$(subjects)" = 'Do a,Begin' ]
    [ -e list/a ]
}

@test "with another branch or a detached HEAD checked out, only the target moves" {
    ready a 'echo >a'
    ready b 'echo >b'
    git switch -qc other
    land a
    git switch -q --detach
    land b
    [ "$(subjects)" = 'Do b,Do a,Begin' ]
    [ "$(subjects HEAD)" = Begin ]
    [ -z "$(git status --porcelain)" ]
}

@test "a target that is checked out in a linked worktree moves there" {
    ready a 'echo >a'
    ready b 'echo >b'
    git switch -qc other
    git worktree add -q ../linked master
    echo mine >../linked/b
    land a b
    waits_for b linked
    [ -e ../linked/a ]
    [ ! -e a ]
    [ "$(git -C ../linked status --porcelain)" = '?? b' ]
}

@test "a task's branch that the user has checked out is not removed" {
    ready a 'echo >a'
    git switch -q task/a
    land a
    is a completed
    git rev-parse --verify HEAD
}

@test "a rebase or a merge in progress makes the task wait" {
    ready a 'echo >a'
    commit_on other master 'echo other >settings'
    echo mine >settings && git commit -qam Mine
    run ! git rebase other
    land a
    waits_for a 'a rebase is in progress'
    git rebase --abort

    run ! git merge other
    run ! land_again a
    waits_for a 'a merge is in progress'
    git merge --abort
    land_again a
}

@test "a lock of git's makes the task wait, and is left where it is" {
    ready a 'echo >a'
    touch .git/index.lock
    land a
    waits_for a index.lock
    rm .git/index.lock
    land_again a
}

@test "a commit that the user makes during the tests stays, and the tests run again on top of it" {
    ready a 'echo "test ! -e mine" >t/a.sh'
    ready b 'echo >b'
    on_suite_run '[ -e mine ] || { echo >mine && git add mine && git commit -qm Mine; }'
    land a b
    is a debugging
    [ "$(subjects)" = 'Do b,Mine,Begin' ]
}

@test "a target that never stays still makes the task wait" {
    ready a 'echo >a'
    on_suite_run 'echo >>settings && git commit -qam Mine'
    land a
    waits_for a 'keeps moving'
}

@test "a commit whose message the user is still writing goes first" {
    ready a 'echo >a'
    echo mine >mine && git add mine
    GIT_EDITOR="touch ../editing; until [ -e ../saved ]; do sleep 0.02; done; echo Mine >" \
        in_background git -c commit.verbose=false commit -q
    wait_until test -e ../editing
    land a
    waits_for a 'a commit is being made'
    touch ../saved
    wait "$BACKGROUND_PID"
    land_again a
    [ "$(subjects)" = 'Do a,Mine,Begin' ]
}

# A task of three files, whose checkout runs this script on coming to the second.
slow_checkout() {
    ready a 'echo 1 >1; echo 2 >2; echo 3 >3; rm settings; echo "2 filter=slow" >.gitattributes'
    git config filter.slow.smudge "if [ \$PWD = '$PWD' ]; then $1; fi; cat"
    git config filter.slow.clean cat
    git config filter.slow.required true
}

@test "killing ov-merge in the middle of the checkout leaves it whole" {
    slow_checkout 'touch ../begun; until [ -e ../go ]; do sleep 0.02; done'
    in_background sh -c 'exec ov-merge <"$0"' "$TASKS/os-a"
    wait_until test -e ../begun
    kill -KILL -- "-$BACKGROUND_PID"
    touch ../go
    land a
    is a completed
    [ "$(subjects)" = 'Do a,Begin' ]
    [ -z "$(git status --porcelain)" ]
}

@test "a checkout that git itself left half done is finished by the next landing" {
    slow_checkout '[ -e ../mended ] || exit 1'
    land a
    waits_for a 'filter slow failed'
    [ -e 1 ]
    [ ! -e 3 ]
    touch ../mended
    land_again a
    [ "$(subjects)" = 'Do a,Begin' ]
    [ -z "$(git status --porcelain)" ]
}

@test "a submodule with the user's edits in it is there for the tests, and is left alone" {
    git init -q ../library
    (cd ../library && echo 1 >version && git add . && git commit -qm One)
    git -c protocol.file.allow=always submodule add -q ../library
    git commit -qm 'Add the library'
    ready a 'echo "grep -qx 1 library/version" >t/library.sh'
    echo mine >library/version
    land a
    is a completed
    [ "$(cat library/version)" = mine ]
}

#!/usr/bin/env bats
# Hooks, signing and pushing.
# shellcheck disable=SC2016

load helpers
load merge

setup() {
    new_green_project
}

@test "a pre-commit hook sees the change staged, and its complaint goes to Debug with nothing lost" {
    hook pre-commit '! git diff --cached | grep TODO'
    ready a 'echo TODO >a'
    ready b 'echo >b'
    echo mine >>list
    land a b
    is a debugging '.feedback | contains("pre-commit") and contains("+TODO")'
    [ "$(git show task/a:a)" = TODO ]
    [ "$(subjects)" = 'Do b,Begin' ]
    [ "$(tail -1 list)" = mine ]

    configure git.run_hooks false
    land_again a
}

@test "the trailer says that there is no test command only if there is still none" {
    configure test.command ''
    for name in a b; do
        ready $name "echo >$name" '{state: "testing", verdict: null}'
        record $name | ov-test >"$TASKS/held"
        jq -c 'del(.gate) + {state: "merging", approval: {commit: .head, by: "pat"}}' "$TASKS/held" >"$TASKS/os-$name"
    done
    land a
    contains "$(git log -1 --format=%b)" 'there is no test.command'
    configure test.command "$SUITE"
    land b
    contains "$(git log -1 --format=%b)" 'Overseer-Verdict: test.command was set after the change was held'
}

@test "hooks run only in the sandbox" {
    echo key >"$HOME/key"
    hook pre-commit "touch '$BATS_TEST_TMPDIR/escaped' '$PWD/escaped'; ! cat '$HOME/key'"
    for name in post-merge post-commit post-checkout reference-transaction; do
        hook $name "touch '$BATS_TEST_TMPDIR/escaped'"
    done
    ready a 'echo >a'
    rm -f ../escaped
    land a
    is a completed
    [ ! -e ../escaped ]
    [ ! -e escaped ]
}

@test "a task cannot turn off a hook by editing it, under core.hooksPath or behind a link" {
    hook pre-commit 'test ! -e bad' scripts
    git add scripts && git commit -qm Hooks
    ready a 'echo >bad; printf "#!/bin/sh\n" >scripts/pre-commit'
    refused() {
        amend a '.state = "merging"'
        land a
        is a debugging '.feedback | endswith("refused the commit: ")'
    }
    ln -s ../../scripts/pre-commit .git/hooks/
    refused
    ln -sf "$PWD/scripts/pre-commit" .git/hooks/
    refused
    git config core.hooksPath scripts
    refused
}

@test "what a hook reformats in the task's files is tested and lands, and its other leavings do not" {
    hook pre-commit 'sed -i s/e/E/ a list && echo stamp >>a && echo >junk && git add a'
    ready a 'echo text >a'
    land a
    is a testing
    record a | ov-test | ov-merge
    [ "$(cat a)" = $'tExt\nstamp' ]
    [ "$(git diff --name-only HEAD^)" = a ]
}

@test "a hook that lacks a program or the network makes the task wait, and costs it no attempt" {
    ready a 'echo >a'
    hook pre-commit 'frobnicate'
    land a
    waits_for a 'frobnicate: not found'
    hook pre-commit 'echo "fatal: Could not resolve host: example.invalid"; exit 1'
    amend a '.state = "merging" | del(.gate)'
    land a
    waits_for a 'Could not resolve host'
    hook pre-commit true
    land_again a
    is a completed '.attempts == null'
}

@test "a hook that hangs runs out of time" {
    configure test.timeout_secs 1
    hook pre-commit 'sleep 600'
    ready a 'echo >a'
    land a
    is a debugging '.feedback | contains("ran out of time")'
}

@test "a message that commit-msg refuses is written again by Debug, and the hook may add to it" {
    hook commit-msg 'grep -q "^feat: " "$1" && printf "\nTicket 7\n" >>"$1" || ! echo "want feat:"'
    ready a 'echo >a'
    land a
    is a debugging '.feedback | contains("want feat:") and contains("Do a")'
    amend a '.summary = "feat: add a"'
    land_again a
    [ "$(subjects)" = 'feat: add a,Begin' ]
    [ "$(git log -1 --format=%b | grep -c 'Ticket 7\|Overseer-Task: os-a')" = 2 ]
}

@test "commit.gpgSign signs unless git.sign_commits says not to, and a signer that fails makes the task wait" {
    command -v ssh-keygen || skip 'ssh-keygen is not installed'
    git config commit.gpgSign true
    git config gpg.format ssh
    git config user.signingKey "$HOME/key"
    git config gpg.ssh.allowedSignersFile "$HOME/signers"
    GIT_CONFIG_PARAMETERS="'commit.gpgSign=false'" ready a 'echo >a'
    land a
    waits_for a 'cannot sign'

    ssh-keygen -q -t ed25519 -N '' -f "$HOME/key"
    echo "tester@example.invalid $(cat "$HOME/key.pub")" >"$HOME/signers"
    land_again a
    git verify-commit main

    ready b 'echo >b'
    configure git.sign_commits false
    land b
    [ "$(git log -1 --format='%s %G?')" = 'Do b N' ]
}

add_remote() {
    git init -q --bare -b main ../remote.git
    git remote add origin "file://$BATS_TEST_TMPDIR/remote.git"
    configure git.auto_push true
}

# usage: teammate_pushes SCRIPT
teammate_pushes() {
    git push -q origin main
    git clone -q ../remote.git ../teammate
    (cd ../teammate && sh -c "$1" && git add -A && git commit -qm Theirs)
}

remote_subjects() {
    (cd ../remote.git && subjects)
}

@test "nothing is pushed unless asked, and then only the target" {
    add_remote
    configure git.auto_push false
    ready a 'echo >a'
    ready b 'echo >b'
    ready c 'echo >c'
    land a
    [ -z "$(git ls-remote origin)" ]
    configure git.auto_push true
    git config push.followTags true && git tag -am Private private
    land b
    [ "$(git ls-remote --refs origin)" = "$(git rev-parse main)"$'\trefs/heads/main' ]
}

@test "git.auto_push with no remote lands all the same" {
    configure git.auto_push true
    ready a 'echo >a'
    land a
    is a completed
}

@test "a remote that moves during the tests is taken in, and the tests run again" {
    add_remote
    teammate_pushes 'echo >theirs'
    ready a 'echo "test ! -e theirs" >t/a.sh'
    ready b 'echo >b'
    on_suite_run 'git -C ../teammate push -q origin main || true'
    land a b
    is a debugging
    [ "$(remote_subjects)" = 'Do b,Theirs,Begin' ]
    [ "$(subjects)" = 'Do b,Theirs,Begin' ]
}

@test "a remote and a target that have both moved are merged, unless they conflict" {
    add_remote
    teammate_pushes 'echo theirs >settings'
    git -C ../teammate push -q
    ready a 'echo >a'
    echo mine >settings && git commit -qam Mine
    land a
    waits_for a settings
    [ "$(remote_subjects)" = 'Theirs,Begin' ]

    git mv settings mine && git checkout HEAD^ settings && git commit -q --amend --no-edit
    land_again a
    [ "$(remote_subjects)" = "Do a,Merge branch 'main' of origin,Mine,Begin" ]
    [ "$(cat settings mine)" = $'theirs\nmine' ]
}

@test "a push that fails is no success: the task waits, and the target stays" {
    add_remote
    hook pre-receive 'echo protected branch; exit 1' ../remote.git/hooks
    ready a 'echo >a'
    land a
    waits_for a 'protected branch'
    [ "$(subjects)" = Begin ]
    rm ../remote.git/hooks/pre-receive
    land_again a
}

@test "a task that was pushed but could not be checked out lands once" {
    add_remote
    ready a 'echo theirs >a'
    on_suite_run '[ -e ../once ] || { touch ../once && echo mine >a; }'
    land a
    waits_for a 'untracked'
    rm a
    land_again a
    [ "$(remote_subjects)" = 'Do a,Begin' ]
    is a completed ".commit == \"$(git rev-parse main)\""
}

@test "an LFS file is whole in the tests, in the checkout and on the remote" {
    git lfs version || skip 'git-lfs is not installed'
    git lfs install && git lfs track '*.bin'
    git add .gitattributes && git commit -qm 'Use LFS'
    add_remote
    ready a 'echo large >a.bin; echo "grep -qx large a.bin" >t/a.sh'
    land a
    is a completed
    contains "$(git show main:a.bin)" git-lfs
    git clone -q "file://$BATS_TEST_TMPDIR/remote.git" ../clone
    [ "$(cat a.bin ../clone/a.bin)" = $'large\nlarge' ]
}

#!/usr/bin/env bats
# Landing by pull request, with no model: what people and the target do to one meanwhile.
# shellcheck disable=SC2016

load helpers
load merge
load github

setup() {
    new_green_project
    start_github '{pull_requests: true, gates: []}'
}

# usage: poll NAME. As the landing lane does once the task's gate is due.
poll() {
    record "$1" 'del(.gate.check_at)' | ov-gate >"$TASKS/polled"
    mv "$TASKS/polled" "$TASKS/os-$1"
    land "$1"
}

remote_subjects() {
    git -C "$ORIGIN" log --format=%s "$1" | paste -sd,
}

@test "a pull request has only the task's commit, takes in other people's, and ends when a person says" {
    echo >private && git add private && git commit -qm Unpushed
    ready a 'echo >a'
    ready b 'echo >b'
    ov-merge <"$TASKS/os-a" >/dev/null # as if killed before its record was stored
    land a b
    is a blocked '.gate.type == "pull-request" and .pull.number == 1 and (.gate.result | contains("person"))'
    [ "$(remote_subjects task/a) $(remote_subjects main)" = 'Do a,Begin Begin' ]

    as host PATCH pulls/2 '{"state": "closed"}'
    poll b
    is b cancelled '.error | contains("was closed")'

    # A suggestion is committed while the task has a fix pass of its own.
    push_to task/a task/a 'echo >suggested'
    rework a 'echo >fixed'
    land a
    is a testing
    ov-test <"$TASKS/os-a" >"$TASKS/tested" && mv "$TASKS/tested" "$TASKS/os-a"
    land a
    [ "$(git -C "$ORIGIN" diff --name-only main task/a | paste -sd,)" = a,fixed,suggested ]
    [ "$(remote_subjects task/a)" = 'Do a,echo >suggested,Do a,Begin' ]

    as host PUT pulls/1/merge '{"merge_method": "squash"}'
    poll a
    waits_for a 'has commits that'
    git pull -q --rebase origin main
    poll a
    is a completed ".commit == \"$(git -C "$ORIGIN" rev-parse main)\""
}

@test "a merge rests on tests with the target as it is, on gates that still hold, and on the rules" {
    git fetch -q
    configure github.merge merge
    configure github.gates '["pr-approval"]'
    ready a 'echo >a'
    ready b 'echo "test ! -e late" >t/b.sh'
    land a b
    review reviewer 1 APPROVE
    review reviewer 2 APPROVE
    push_to main main 'echo >late'
    poll b
    is b debugging '.feedback | contains("t/b.sh")'

    on_suite_run "curl -s --noproxy '*' -H 'Authorization: Bearer token-of-host' -X PUT \
        $GITHUB/repos/team/greeter/pulls/1/reviews/1/dismissals --json '{\"message\": \"No\"}'"
    poll a
    is a blocked '.gate.type == "pr-approval" and .gate.status == "pending"'
    review reviewer 1 APPROVE
    fake set '{"rules": "unstable"}'
    poll a
    is a blocked '.gate.type == "pull-request" and (.gate.result | contains("checks has not passed"))'
    fake set '{"rules": "unknown"}'
    poll a
    is a blocked '.gate.result | contains("has yet to say")'
    fake set '{"rules": "behind"}'
    poll a
    git -C "$ORIGIN" merge-base --is-ancestor main task/a
    fake set '{"rules": "clean"}'
    poll a
    is a blocked '.gate.result | contains("nobody who can push has approved")'

    review reviewer 1 APPROVE
    fake refuse '{"match": "PUT .*/merge", "status": 409, "message": "Head branch was modified."}'
    poll a
    is a blocked '.gate.result | contains("was modified")'
    fake refuse '{"match": "PUT .*/merge", "status": 504, "after": true}'
    poll a
    poll a
    is a completed ".commit == \"$(git rev-parse HEAD)\""
    [ "$(git ls-files a late | paste -sd,) $(git rev-parse origin/main)" = "a,late $(git rev-parse HEAD)" ]
}

@test "a conflict's resolution goes to the same pull request, and one in doubt is flagged and needs an approval" {
    ready a 'echo "colours = red green" >settings'
    land a
    configure github.merge squash
    push_to main main 'echo "colours = red blue" >settings'
    poll a
    is a conflict
    local child
    child=$(record a '.landing.resolution[3:]')
    rework "$child" 'echo "colours = red green" >settings'
    land "$child"
    is "$child" blocked '.gate.type == "pr-approval" and .pull.number == 1'
    github_has '.issues | length == 1 and (.[0] | .labels == ["needs-attention"] and
        (.body | test("Low confidence.*drops the target.s change to settings"; "p")))'

    review reviewer 1 APPROVE
    poll "$child"
    is "$child" completed
    amend a '.context.was = "conflict"'
    land a
    is a completed ".commit == \"$(git rev-parse HEAD)\""
    [ "$(<settings)" = 'colours = red green' ]
}

#!/usr/bin/env bats
# Whose turn it is: priorities, dates, dependencies, scopes and claims.

load helpers
load queue

@test "tasks go by priority, then due date, then age" {
    add_task old
    add_task young
    add_task later '{due: "+2d"}'
    add_task sooner '{due: "+1h30m"}'
    add_task urgent '{priority: 5}'
    add_task idle '{priority: -1, due: "+1h"}'
    same "$(titles ready)" 'urgent sooner later old young idle'
}

@test "a started task goes before a more urgent one that has not started" {
    add_task started
    work '.state = "implementing"'
    add_task urgent '{priority: 9}'
    same "$(titles claim)" started
}

@test "a deferred task is listed as such, and is not ready until its time" {
    id=$(add_task later '{defer: "tomorrow"}')
    add_task late '{due: "2020-01-01"}'
    same "$(titles ready)" late
    same "$(titles list --deferred)" later
    same "$(titles list --overdue)" late
    contains "$(overseer status "$id")" 'deferred until'
    patch "$id" '{defer_until: "2020-01-01T00:00:00Z"}'
    same "$(titles ready)" 'late later'
}

@test "dates are read in each form, and in local time" {
    export TZ=JST-9
    while IFS='|' read -r typed meant; do
        id=$(add_task "$typed" "{due: \"$typed\"}")
        off=$(($(date -d "$(field "$id" .due_at)" +%s) - $(date -d "$meant" +%s)))
        ((off * off < 900)) || same "$typed: $off seconds off" "$meant"
    done <<'DATES'
+2d|now + 2 days
+1w|now + 7 days
+1h30m|now + 90 minutes
+1.5d|now + 36 hours
tomorrow|tomorrow 00:00
Friday|next friday
2031-03-01|2031-03-01 00:00 +0900
2031-03-01 14:30|2031-03-01 14:30 +0900
2031-03-01T14:30:00-05:00|2031-03-01 19:30 UTC
25/12/2031|2031-12-25 00:00 +0900
1 March 2031|2031-03-01 00:00 +0900
DATES
}

@test "a date that can be read two ways, or not at all, is refused" {
    run -1 ov-queue add <<<'{"title": "t", "due": "01/02/2031"}'
    contains "$output" 'ambiguous'
    run -1 ov-queue add <<<'{"title": "t", "due": "2031-02-30"}'
    run -1 ov-queue add <<<'{"title": "t", "defer": "nxt week"}'
    contains "$output" "stdin:1: defer: cannot read the date 'nxt week'"
    same "$(count list)" 0
}

@test "a dependent waits until its predecessor has landed, and says why if that failed" {
    first=$(add_task first)
    second=$(add_task second "{depends_on: \"${first:0:8}\", priority: 9}")
    same "$(titles ready)" first
    work '.state = "failed"'
    same "$(count ready)" 0
    contains "$(overseer status "$second")" "waits for $first, which failed"
    contains "$(overseer list)" "waits for $first, which failed"
    overseer retry "$first"
    work '.state = "completed"'
    overseer clean "$first"
    same "$(titles ready)" second
}

@test "a dependency may name a request file, even one that comes later" {
    printf -- '---\ndepends_on: [B.md]\n---\n# a\n' | drop a.md
    id=$(ov-queue intake | jq -r .id)
    contains "$(overseer status "$id")" "'B.md', which has not arrived"
    echo '# b' | drop b.md
    same "$(ov-queue intake | jq -r .id)" "$(field "$id" '.dependencies[0]')"
    same "$(titles ready)" b
}

@test "a name means the file that is dropped with it, not an older task of that name" {
    echo '# old' | drop z.md
    ov-queue intake
    work '.state = "completed"'
    printf -- '---\ndepends_on: z\n---\n# a\n' | drop a.md
    echo '# new' | drop z.md
    ov-queue intake
    same "$(titles ready)" new
}

@test "a cycle is refused by name" {
    for pair in a:b b:c c:a; do
        printf -- '---\ndepends_on: %s.md\n---\n# %s\n' "${pair#*:}" "${pair%:*}" | drop "${pair%:*}.md"
    done
    run ov-queue intake
    contains "$output" 'cycle: c.md -> a.md -> b.md -> c.md'
    [ -e .overseer/requests_refused/c.md ]

    one=$(add_task one)
    two=$(add_task two "{depends_on: \"$one\"}")
    run -1 ov-queue put <<<"{\"id\": \"$one\", \"dependencies\": [\"$two\"]}"
    contains "$output" "cycle: $one -> $two -> $one"
    run -1 ov-queue add <<<'{"title": "t", "depends_on": "os-ffff"}'
    contains "$output" "no task has the id 'os-ffff'"
}

@test "tasks whose scopes overlap take turns, but a parent does not block its child" {
    parent=$(add_task parent '{files: ["src/"]}')
    work '.state = "conflict" | {id: "os-c1", title: "child", parent_task_id: .id, files, context: {born: true}}, .'
    rival=$(add_task rival '{files: "src/*.c"}')
    add_task apart '{files: ["src2/a.c"]}'
    same "$(titles ready)" 'child apart'
    contains "$(overseer status "$rival")" "$parent, which works on the same files"
}

@test "a parent comes back with its children once they have ended" {
    add_task parent
    work '.state = "conflict" | {id: "os-c1", title: "child", parent_task_id: .id, context: {born: true}}, .'
    run ov-queue claim
    holds "$output" '.title == "child" and .context.parent.title == "parent"'
    jq -c '.state = "completed"' <<<"$output" | ov-queue put
    holds "$(ov-queue claim)" '.title == "parent" and .context.children[0].state == "completed"'
}

@test "many claimers at once each get a task of their own" {
    seq 12 | jq -c '{title: tostring}' | ov-queue add
    seq 16 | xargs -P16 -I{} ov-queue claim >claimed
    same "$(jq -r .id claimed | sort -u | wc -l) $(wc -l <claimed)" '12 12'
}

@test "a claim lapses when its claimer has gone, and its write is then refused" {
    id=$(add_task t)
    first=$(setsid -w ov-queue claim)
    same "$(titles ready)" t
    second=$(ov-queue claim)
    same "$(count claim)" 0
    run -1 ov-queue put <<<"$(jq -c '.state = "failed"' <<<"$first")"
    contains "$output" 'its claim has ended'
    jq -c '.state = "testing" | .mine = 1' <<<"$second" | ov-queue put
    holds "$(ov-queue show "$id")" '.state == "testing" and .mine == 1 and .claim == null and .restarts == null'
}

@test "a worker's write keeps what a person changed meanwhile" {
    id=$(add_task t)
    claimed=$(ov-queue claim)
    patch "$id" '{priority: 7}'
    jq -c '.state = "implementing"' <<<"$claimed" | ov-queue put --keep | jq -c '.state = "testing"' | ov-queue put
    holds "$(ov-queue show "$id")" '.state == "testing" and .priority == 7'
}

@test "a cancellation outlasts the worker's write, unless the work has already landed" {
    id=$(add_task t)
    claimed=$(ov-queue claim)
    overseer cancel "$id"
    run -1 ov-queue put <<<"$(jq -c '.state = "merging"' <<<"$claimed")"
    is_in_state "$id" cancelled
    jq -c '.state = "completed" | .commit = "abc"' <<<"$claimed" | ov-queue put
    is_in_state "$id" completed
}

@test "an edit of a record that has since changed is refused" {
    id=$(add_task t)
    stale=$(ov-queue show "$id")
    work '.state = "completed"'
    run -1 ov-queue put <<<"$stale"
    is_in_state "$id" completed
}

@test "claim --drain feeds a pipeline until nothing can move" {
    first=$(add_task first)
    add_task second "{depends_on: \"$first\"}"
    run ov-queue put < <(ov-queue claim --drain |
        jq -c --unbuffered '.state |= {planning: "merging", merging: "completed"}[.]')
    same "$(jq -r '.title + ":" + .state' <<<"$output" | paste -sd' ')" \
        'first:merging first:completed second:merging second:completed'
}

@test "--jq filters records, and names a fault in the filter" {
    add_task a '{priority: 2}'
    add_task b
    same "$(ov-queue list --jq 'select(.priority > 1) | .title')" a
    same "$(overseer list --jq '[.title]' | paste -sd' ')" '["a"] ["b"]'
    run -2 ov-queue ready --jq '.['
    contains "$output" 'bad --jq filter'
    run -1 ov-queue list --jq '.title + 1'
    run -2 ov-queue list --state finished
}

@test "claim --drain goes on when the log has lost its claim" {
    add_task One
    cp .overseer/tasks/tasks.jsonl ../unclaimed
    ov-queue claim --drain | while read -r task; do
        [ ! -e ../unclaimed ] || mv ../unclaimed .overseer/tasks/tasks.jsonl
        jq -c '.state = "completed"' <<<"$task"
    done | ov-queue put --report
    same "$(titles list --state completed)" One
}

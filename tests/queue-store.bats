#!/usr/bin/env bats
# The log, its index, and the git ref that keeps and shares it.

load helpers
load queue

LOG=.overseer/tasks/tasks.jsonl

@test "deleting or spoiling the index loses nothing" {
    first=$(add_task first)
    add_task second "{depends_on: \"$first\"}"
    before=$(ov-queue list)
    rm .overseer/tasks/tasks.db
    same "$(ov-queue list)" "$before"
    echo rubbish >.overseer/tasks/tasks.db
    same "$(titles ready)" first
}

@test "reading changes no task, and an older line never wins" {
    id=$(add_task t)
    work '.state = "completed"'
    head -n1 "$LOG" | tee -a "$LOG"
    cp "$LOG" before
    for command in list status history agents 'gate list' "status $id" "logs $id"; do
        # shellcheck disable=SC2086 # a command and its argument
        overseer $command
    done
    cmp before "$LOG"
    is_in_state "$id" completed
}

@test "a torn or foreign line is reported and kept until compact sets it aside, and the rest loads" {
    add_task a
    printf '<<<<<<< HEAD\n\n\xEF\xBB\xBF{"id": "os-b", "title": "b"}\r\n{"no": "id"}\n{"id":"os-c","ti' >>"$LOG"
    add_task d
    run --separate-stderr ov-queue list --jq .title
    same "${lines[*]}" 'a b d'
    # shellcheck disable=SC2154 # set by run
    contains "$stderr" 'tasks.jsonl:2: not a task record; the line is kept and skipped, like 2 more'
    contains "$(overseer status)" "run 'ov-queue compact'"
    ov-queue compact
    printf '{"id":"os-' >>"$LOG"
    ov-queue compact
    same "$(<"$LOG.damaged")" $'<<<<<<< HEAD\n{"no": "id"}\n{"id":"os-c","ti\n{"id":"os-'
    same "$(titles list)|$(overseer status --json | jq .damage)" 'a b d|null'
}

@test "a log that is mostly old lines is compacted, and keeps its tombstones and torn lines" {
    gone=$(add_task gone)
    overseer clean "$gone"
    printf '{"id":"os-' >>"$LOG"
    id=$(add_task big '{description: ("x" * 300000)}')
    for n in 1 2 3 4; do patch "$id" "{priority: $n}"; done
    same "$(wc -l <"$LOG") $(field "$id" .priority)" '3 4'
    same "$(tail -n1 "$LOG")" '{"id":"os-'
    holds "$(head -n1 "$LOG")" '.deleted'
}

# bats test_tags=plain
@test "a stage that rebuilds the index gives the memory back" {
    id=$(add_task a)
    jq -cn 'range(10000) | {id: "os-\(.)", state: "pending", content_hash: ("\(.)" * 16)}' >>"$LOG"
    coproc { exec ov-queue put --keep 3>&-; }
    jq -cn --arg id "$id" '{$id, priority: 1}' >&"${COPROC[1]}"
    read -r -u "${COPROC[0]}"
    kib=$(awk '/RssAnon/ { print $2 }' "/proc/$COPROC_PID/status")
    input=${COPROC[1]} && exec {input}>&-
    echo "$kib KiB" && ((kib < 1500))
}

@test "writers that are killed at any moment lose no task that they had printed" {
    for n in $(seq 30); do
        seq 50 | jq -c "{title: \"$n-\\(.)\"}" | timeout -s KILL "0.0$((n % 3))$((n % 7 + 1))" ov-queue add >>printed || true
    done
    add_task last
    same "$(jq -r .id printed | sort | comm -23 - <(ov-queue list --jq .id | sort))" ''
}

@test "a write that the disk refuses leaves the log as it was" {
    add_task a
    cp "$LOG" before
    run -1 bash -c 'trap "" XFSZ; ulimit -f 100; jq -cn "{title: \"b\", description: (\"x\" * 300000)}" | ov-queue add'
    cmp before "$LOG"
    same "$(titles list)" a
}

@test "an id may be any unique prefix, and no wildcard" {
    printf '{"id": "os-%s", "title": "%s"}\n' ab1 one ab2 two ab whole | ov-queue add
    same "$(field OS-AB1 .title) $(field ab2 .title) $(field os-ab .title)" 'one two whole'
    run -1 ov-queue show os-a
    contains "$output" ambiguous
    run -1 ov-queue show 'os-%1'
    run -1 ov-queue show ''
}

@test "a linked worktree and a subfolder use the project's one store" {
    add_task t
    git worktree add -q ../linked
    mkdir deep
    same "$(titles -C ../linked list) $(titles -C deep list)" 't t'
}

@test "looking at a folder that is no project leaves nothing there" {
    mkdir ../empty
    same "$(overseer -C ../empty list --json)" '{}'
    run -1 ov-run -C ../empty
    same "$output" "ov-run: ${PWD%/*}/empty is in no git repository or project (name one with -C, or run 'overseer init')"
    same "$(ls -A ../empty)" ''
}

@test "git clean -xfd loses neither a task that the ref lacks, nor a pause" {
    add_task a
    ov-queue compact
    add_task b
    overseer pause
    git clean -qxfd
    same "$(titles list)|$(titles claim)|$(git status --porcelain)" 'a b||'
    overseer resume
    git clean -qxfd
    same "$(titles claim)" a
}

@test "the ref restores a queue that has gone altogether" {
    add_task a
    ov-queue sync
    work '.state = "completed"'
    rm .overseer/sync.json # as if the last commit were long ago
    overseer add - <<<'# b'
    before=$(ov-queue list | sort)
    git clean -qxfd && rm .git/overseer-tasks.jsonl
    same "$(ov-queue list | sort)" "$before"
    same "$(git branch --format '%(refname:short)') $(git status --porcelain)" 'main '
}

@test "a log that was compacted twice since the last sync is saved whole" {
    id=$(add_task a)
    ov-queue sync
    patch "$id" '{title: "changed"}'
    ov-queue compact && ov-queue compact
    ov-queue sync
    git grep -q changed refs/overseer/queue
}

@test "routine commits of the queue are debounced, and push nothing unasked" {
    two_clones
    configure git.debounce_secs 3600
    add_task a
    ov-queue sync --when-due
    add_task b
    ov-queue sync --when-due
    same "$(git rev-list --count refs/overseer/queue)" 1
    ov-queue sync --routine
    ov-queue sync --routine
    same "$(git rev-list --count refs/overseer/queue)" 2
    same "$(git ls-remote origin 'refs/overseer/*')" ''
    lengthen_history
    add_task c
    ov-queue sync --routine
    same "$(git rev-list --count refs/overseer/queue) $(git grep -h title refs/overseer/queue | wc -l)" '1 3'
}

@test "a routine sync lets git pack what is due, and leaves the refs alone" {
    git config gc.autoPackLimit 1 && git config gc.autoDetach false
    for _ in 1 2; do git commit -q --allow-empty -m More && git repack -q; done
    add_task a
    ov-queue sync --routine
    contains "$(git count-objects -v)" 'packs: 1'
    [ -f .git/refs/heads/main ]
}

@test "a routine sync has git pack what nothing refers to as well, and drops none of it" {
    git config gc.auto 10 && git config gc.autoDetach false
    for _ in 1 2; do git commit -q --allow-empty -m More && git repack -q; done
    for n in 1 2 3 4 5 6; do stray=$(git hash-object -w --stdin <<<$n); done
    add_task a
    ov-queue sync --routine
    same "$(git count-objects)" '0 objects, 0 kilobytes'
    git cat-file -e "$stray"
}

@test "a routine sync does not end what git leaves to run in the background" {
    git config gc.autoPackLimit 1
    for _ in 1 2; do git commit -q --allow-empty -m More && git repack -q; done
    mkfifo ../go && mkdir -p .git/hooks
    printf '#!/bin/sh\n(cat ../go >../survived) >/dev/null 2>&1 3>&- &\nexit 1\n' >.git/hooks/pre-auto-gc
    chmod +x .git/hooks/pre-auto-gc
    add_task a
    ov-queue sync --routine
    timeout 30 sh -c 'echo yes >../go'
    wait_until test -s ../survived
}

two_clones() {
    git clone -q --bare . ../hub
    git remote add origin ../hub
    git clone -q ../hub ../other
}

there() {
    "$1" -C ../other "${@:2}"
}

there_add() {
    (cd ../other && add_task "$@")
}

settle() {
    ov-queue sync && there ov-queue sync && ov-queue sync
}

@test "clones share their tasks, and only the owner claims each" {
    two_clones
    ours=$(add_task ours)
    theirs=$(there_add theirs "{dependencies: [\"$ours\"]}")
    settle
    same "$(ov-queue list | sort)" "$(there ov-queue list | sort)"
    same "$(titles ready)|$(there titles ready)" 'ours|'
    work '.state = "completed"'
    settle
    same "$(titles ready)|$(there titles ready)" '|theirs'

    overseer adopt "$theirs"
    settle
    same "$(titles ready)|$(there titles ready)" 'theirs|'
    tip=$(git rev-parse refs/overseer/queue)
    settle
    same "$(git -C ../hub rev-parse refs/overseer/queue)" "$tip"
}

@test "of the same request in two clones, one task gives way, and its dependents follow" {
    two_clones
    ours=$(add_task same)
    theirs=$(there_add same)
    there_add after "{dependencies: [\"$theirs\"]}"
    settle
    same "$(titles ready)|$(there titles ready)" 'same|'
    holds "$(ov-queue list --state pending | jq -s)" "map(.dependencies // empty) == [[\"$ours\"]]"
}

@test "a completion, a removal or a cancellation beats the other clone's later edits" {
    two_clones
    landed=$(add_task landed)
    removed=$(add_task removed)
    cancelled=$(add_task cancelled)
    settle
    work '.state = "completed"'
    overseer clean "$removed"
    overseer cancel "$cancelled"
    for n in 1 2 3 4; do
        for id in "$landed" "$removed" "$cancelled"; do (cd ../other && patch "$id" "{priority: $n}"); done
    done
    there ov-queue sync
    settle
    rm ../other/.overseer/tasks/tasks.db
    for clone in . ../other; do
        same "$(ov-queue -C $clone list --jq '.title + ":" + .state' | sort | paste -sd' ')" 'cancelled:cancelled landed:completed'
    done
}

@test "clones that add and sync at the same moment lose and double nothing" {
    two_clones
    for clone in . ../other; do
        (cd $clone && for n in 1 2 3 4 5; do add_task "$clone $n" && ov-queue sync; done) &
        syncing+=($!)
    done
    for pid in "${syncing[@]}"; do wait "$pid"; done
    settle
    same "$(count list) $(there count list) $(git grep -h title refs/overseer/queue | wc -l)" '10 10 10'
}

# Adds empty commits to the queue's ref, until it has 999.
lengthen_history() {
    local ref=refs/overseer/queue
    {
        printf 'reset %s\nfrom %s^0\n' $ref $ref
        seq $((999 - $(git rev-list --count $ref))) | sed "s,.*,commit $ref\ncommitter A <a@localhost> 0 +0000\ndata 0,"
    } | git fast-import --quiet
}

@test "the queue's history is dropped when it is long, and a clone that was away loses nothing" {
    two_clones
    add_task a && settle
    there_add away && there ov-queue sync --local
    lengthen_history && git push -q origin refs/overseer/queue
    add_task b && ov-queue sync
    same "$(git -C ../hub rev-list --count refs/overseer/queue)" 1
    settle
    same "$(count list) $(there count list)" '3 3'

    lengthen_history && git push -q origin refs/overseer/queue
    mkdir -p ../hub/hooks && printf '#!/bin/sh\ngit merge-base --is-ancestor "$%d" "$%d"\n' 2 3 >../hub/hooks/update
    chmod +x ../hub/hooks/update
    add_task c && ov-queue sync
    same "$(git -C ../hub rev-list --count refs/overseer/queue)" 1000
    git -C ../hub grep -q '"title":"c"' refs/overseer/queue
}

@test "with the remote away, sync says to try later, and still saves the queue here" {
    git remote add origin ../nowhere
    add_task a
    run -75 ov-queue sync
    git grep -q '"title":"a"' refs/overseer/queue
}

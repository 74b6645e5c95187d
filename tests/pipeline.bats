#!/usr/bin/env bats
# The main job: from a dropped request to a tested commit, however the pipeline is started.

load helpers
load queue

FIX='{"phase": ["implement", "debug"], "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}'
BY_HAND='ov-queue claim | ov-agent | ov-handoff | ov-test | ov-review | ov-gate | ov-merge | ov-queue put'

teardown() {
    overseer daemon stop
    stop_background
}

ask() {
    printf '# Spell the greeting right\n\nIt is in greet.sh.\n' | drop greeting.md
}

it_landed() {
    sh test.sh
    same "$(git rev-list --count HEAD) $(git status --porcelain)" '2 '
    holds "$(ov-queue list)" ".state == \"completed\" and .commit == \"$(git rev-parse HEAD)\" and .verdict.proved"
}

@test "ov-run turns a dropped request into one tested commit, prints it, and then has nothing to say" {
    start_model <<<"$FIX"
    ask
    run -0 ov-run
    holds "$output" '.state == "completed" and .usage.requests > 0'
    it_landed
    same "$(git log -1 --format=%s)" 'Spell the greeting right'
    run -0 ov-run
    same "$output" ''
}

@test "the pipeline written by hand does the same, from a script" {
    start_model <<<"$FIX"
    echo '# Spell the greeting right' >request.md && echo request.md >.git/info/exclude
    example ov-run 1 | sh -e
    it_landed
}

@test "... from make" {
    start_model <<<"$FIX"
    ask
    printf 'all:\n\twhile %s | grep .; do :; done\n' "$BY_HAND" >../Makefile
    make -s -f ../Makefile
    it_landed
}

@test "... and in cron's bare environment" {
    start_model <<<"$FIX"
    ask
    env -i PATH="$BUILD/bin:/usr/bin:/bin" setsid -w sh -c \
        "while $BY_HAND | grep .; do :; done" </dev/null
    it_landed
}

@test "the examples of overseer(1) land a request now, and another once it is approved" {
    start_model <<<'{"match": "Add news", "phase": "implement", "calls": [{"name": "write", "arguments": {"path": "NEWS", "content": "Hello.\n"}}]}
        {"match": "Add news", "phase": "implement", "calls": [{"name": "done", "arguments": {"summary": "News."}}]}'"$FIX"
    example overseer 1 | sh -e
    it_landed
    echo '# Add news' >request.md
    example overseer 2 | sh -e 3>&-
    wait_until sh -c 'ov-queue list --state review | grep -q .'
    contains "$(example overseer 3 | sh -e)" '+Hello.'
    wait_until sh -c 'ov-queue list --state completed | grep -q "Add news"'
    contains "$(example overseer 4 | sh -e)" 'Removed 2 tasks'
}

@test "ov-run needs no PATH, home or git identity" {
    start_model <<<"$FIX"
    ask
    (cd / && env -i "$BUILD/bin/ov-run" -C "$BATS_TEST_TMPDIR/project" </dev/null)
    it_landed
}

@test "a repository on master works, from init on" {
    rm -rf .git .overseer
    git init -qb master
    printf 'test:\n\tsh test.sh\n' >Makefile
    run overseer init
    contains "$output" 'branch master'
    git reset -q && git add Makefile ./*.sh && git commit -q --amend -m Begin
    overseer config --json >../config && mv ../config .overseer/config.yaml
    echo .overseer >.git/info/exclude
    start_model <<<"$FIX"
    ask
    ov-run
    it_landed
    same "$(git branch --format '%(refname:short)')" master
}

@test "a model that claims success on failing tests merges nothing, and ov-run exits 1" {
    start_model <<<'{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hullo\n"}},
        {"name": "done", "arguments": {"summary": "All tests pass."}}]}'
    ask
    run -1 --separate-stderr ov-run
    holds "$output" '.state == "failed" and (.error | length) > 0'
    same "$(git rev-list --count HEAD) $(cat greet.sh)" '1 echo helo'
}

@test "with the server down the task stays queued, and ov-run exits 75 saying what to do" {
    ask
    run -75 --separate-stderr ov-run
    same "$output" ''
    # shellcheck disable=SC2154 # set by run
    contains "$stderr" "$(overseer config llama.server_url)"
    contains "$stderr" 'llama.server_url'
    holds "$(ov-queue list)" '.state == "pending" and .attempts == null and .restarts == null and .claim == null'
    contains "$(overseer status "$(ov-queue list --jq .id)")" llama.server_url
    run -75 sh -c "$BY_HAND"
    start_model <<<"$FIX"
    ov-run
    holds "$(overseer status --json)" '.away == null'
    it_landed
}

@test "the user's edited, staged, untracked and ignored files come through untouched" {
    echo kept >notes && echo '*.env' >.gitignore && git add . && git commit -qm Notes
    echo edited >notes && echo staged >new && git add new && echo untracked >scratch && echo secret >local.env
    before=$(git status --porcelain --ignored && cat notes new scratch local.env)
    start_model <<<"$FIX"
    ask
    ov-run
    sh test.sh
    same "$(git status --porcelain --ignored && cat notes new scratch local.env)" "$before"
    same "$(git show --format= --name-only)" greet.sh
}

@test "an edit in the way makes the task wait, once and quietly, until a run finds it gone" {
    echo 'echo mine' >greet.sh
    start_model <<<"$FIX"
    ask
    holds "$(ov-run)" '.state == "blocked" and (.gate.message | contains("greet.sh"))'
    same "$(ov-run) $(cat greet.sh)" ' echo mine'
    git checkout -q greet.sh
    ov-run
    it_landed
}

@test "overseer do shows its progress and ends on the commit" {
    start_model <<<"$FIX"
    other=$(add_task 'Not this one' '{priority: 9}')
    run -0 --separate-stderr overseer "do" Spell the greeting right
    contains "$output" "$(git rev-parse --short=12 HEAD) Spell the greeting right"
    contains "$stderr" implementing
    contains "$stderr" write
    sh test.sh
    is_in_state "$other" pending
}

@test "on a terminal, overseer do shows the phase, the speed and the context as it goes" {
    start_model <<SCRIPT
{"phase": "implement", "calls": [{"name": "run", "arguments": {"command": "touch waits; while [ -e waits ]; do sleep 0.05; done"}}]}
$(jq -c ".stall = \"$BATS_TEST_TMPDIR/go\"" <<<"$FIX")
SCRIPT
    in_background script -qefc 'overseer do Greet' ../screen </dev/null
    wait_until grep -qsE 'implement.* tok/s, context [0-9]+ of 32768' ../screen
    wait_until sh -c 'rm .overseer/trees/*/waits 2>/dev/null'
    wait_until grep -qE 'implement, the model reads the prompt, context [0-9]+' ../screen
    touch ../go
    wait_until grep -q 'Greet (on main' ../screen
}

@test "overseer do runs each of several files, and takes no folder or missing file for text" {
    start_model <<<'{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "{{task}}", "content": "x"}}]}'
    configure test.command true
    echo '# One' >../1.md && echo '# Two' >../2.md
    run -1 overseer "do" ../1.md ../3.md
    run -1 overseer "do" ..
    same "$(count list)" 0
    overseer "do" ../1.md ../2.md
    same "$(git log --format=%s | paste -sd' ')" 'Two One Begin'
}

@test "a branch named as task branches begin is noticed by doctor, and avoided by init" {
    git branch feature
    contains "$(overseer doctor)" 'set git.branch_prefix'
    rm .overseer/config.yaml
    overseer init
    overseer config --json >../config && mv ../config .overseer/config.yaml
    start_model <<<"$FIX"
    overseer "do" Greet
    sh test.sh
}

@test "after overseer do is stopped, status says that nothing works on the task" {
    start_model <<<"{\"hold\": \"$BATS_TEST_TMPDIR/never\"}"
    in_background overseer "do" Greet
    wait_until test -s "$MODEL_LOG"
    [[ $(overseer status) != *interrupted* ]]
    kill "$BACKGROUND_PID"
    wait "$BACKGROUND_PID" || true
    contains "$(overseer status)" "interrupted; 'ov-run' or the daemon"
}

@test "overseer do ends on the reason when there is no commit" {
    run -75 overseer "do" Greet
    contains "$output" 'stays in the queue'
    start_model </dev/null
    run -1 overseer "do" Greet
    contains "$output" "failed: $(ov-queue list --jq .error)"
    start_model <<<"$FIX"
    run -75 overseer "do" --approval Greet
    id=$(ov-queue list --state review --jq .id)
    contains "$output" "overseer diff $id"
    contains "$(overseer diff "$id")" '+echo hello'
    overseer approve "$id"
    ov-run
    contains "$(overseer diff "$id")" '+echo hello'
    sh test.sh
}

@test "a dependent starts from its predecessor's merged work" {
    start_model <<SCRIPT
$(jq -c '.match = "Spell"' <<<"$FIX")
{"phase": "implement", "match": "Keep a copy", "calls": [{"name": "run", "arguments": {"command": "sh greet.sh >copy"}}, {"name": "done", "arguments": {"summary": "Copied."}}]}
SCRIPT
    printf -- '---\ndepends_on: greeting.md\npriority: 9\ntest: grep hello copy\n---\n# Keep a copy\n' | drop copy.md
    ask
    configure workers.count 2
    ov-run
    same "$(cat copy)" hello
}

@test "the model's question holds no worker, and its answer reaches the model" {
    start_model <<SCRIPT
{"phase": "implement", "calls": [{"name": "ask", "arguments": {"question": "Which spelling?"}}]}
$(jq -c '.match = "With two ells"' <<<"$FIX")
SCRIPT
    ask
    run -0 ov-run
    holds "$output" '.state == "blocked" and .gate.type == "question" and .claim == null'
    overseer answer "$(jq -r .id <<<"$output")" With two ells
    ov-run
    it_landed
}

@test "with no answer in time, the model goes on by its own judgment" {
    configure gates.question_secs 1
    start_model <<<'{"phase": "implement", "calls": [{"name": "ask", "arguments": {"question": "Which?"}}]}'"$FIX"
    ask
    in_background ov-run --watch
    wait_until sh test.sh
    holds "$(ov-queue list)" '.gate.status == "expired"'
}

@test "a denial's feedback reaches the model, and undo takes the landed change back" {
    start_model <<SCRIPT
$(jq -c '.phase = "implement"' <<<"$FIX")
{"phase": "debug", "last": "Add a comment", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "# Hi.\necho hello\n"}}, {"name": "done", "arguments": {"summary": "Done."}}]}
SCRIPT
    id=$(add_task Greet '{requires_approval: true}')
    ov-run
    overseer deny "$id" Add a comment
    ov-run
    overseer approve "$id"
    ov-run
    grep -q '# Hi.' greet.sh
    overseer undo "$id"
    ov-run
    same "$(cat greet.sh)" 'echo helo'
    contains "$(overseer status "$id")" 'Undone by'
    [ "$(add_task Greet)" != "$id" ]
}

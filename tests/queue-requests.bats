#!/usr/bin/env bats
# Requests as people write, save and drop them.

load helpers
load queue

CLEAN=$'---\npriority: 3\ntest: sh test.sh\nfiles: [a.c, b.c]\n---\n# Fix the café\n\nLine one.\nLine two.\n'

gist() {
    ov-queue add --again "$1" | jq -c '{title, description, priority, test, files, content_hash}'
}

@test "a request becomes a task with every field of the record" {
    printf %s "$CLEAN" >fix.md
    holds "$(ov-queue add fix.md)" '
        (.id | test("^os-[0-9a-f]+$")) and .title == "Fix the café" and .priority == 3
        and .description == "Line one.\nLine two." and .files == ["a.c", "b.c"] and .rev == 1
        and .branch == "feature/task-\(.id[3:11])-fix-the-caf" and .state == "pending"
        and .phase == "plan" and .requires_approval == false and .handoffs == 0
        and .merge_target == "main" and (.content_hash | length) == 64 and .source == "fix.md"'
}

@test "however it was saved or typed, it gives the same task" {
    printf %s "$CLEAN" >clean.md
    printf '\xEF\xBB\xBF%s' "$CLEAN" >bom.md
    sed 's/$/\r/' clean.md >crlf.md
    tr '\n' '\r' <clean.md >cr.md
    printf '\n  \n%s\n\n' "$CLEAN" >blank.md
    { echo '# Fix the café' && echo && grep -v '^#' clean.md; } >title-first.md
    sed 's/^priority/Priority/; s/^test/TEST/; s/^---/--- /' clean.md >case.md
    sed 's/: 3/: "3"/; s/\[a.c, b.c\]/a.c, b.c/' clean.md >quoted.md
    sed -e 's/sh test.sh/“&”/' -e "s/a\.c/‘&’/" clean.md >curly.md
    sed 's/: 3/:3/' clean.md >tight.md
    sed 's/: /:\xC2\xA0/' clean.md >pasted.md
    sed 's/^# //' clean.md >no-heading.md
    sed 's/^# \(.*\)/\1\n=====/' clean.md >underlined.md
    sed '/^#/d; 1a title: Fix the café' clean.md >keyed.md
    { printf -- '---\npriority: 3\n---\n\n' && sed 's/: 3/: 1/' clean.md; } >two-blocks.md
    for file in *.md; do
        same "$file $(gist "$file")" "$file $(gist clean.md)"
    done
}

@test "rules and code in the text are not taken for front matter or a title" {
    printf 'Do it\n\n---\nNote: a rule.\n---\n```\n# comment\n```\n' >r.md
    holds "$(ov-queue add r.md)" '.title == "Do it" and (.description | contains("Note: a rule.") and contains("# comment"))'
}

@test "other keys are kept, and cannot pass for fields of the record" {
    printf -- '---\nticket: AB-1\nstate: completed\ndate: 2020-01-01\n---\n# t\n' >r.md
    holds "$(ov-queue add r.md)" '.state == "pending" and .meta == {ticket: "AB-1", state: "completed", date: "2020-01-01"}'
}

@test "the drop folder takes each markdown name, and leaves scratch and empty files" {
    for name in a.MD b.markdown 'größe 日本.md' .a.md.swp '.#b.md' '#c.md#' d.md~ 4913 notes.txt .hidden.md; do
        echo "# $name" | drop "$name"
    done
    drop empty.md </dev/null
    mkfifo .overseer/requests/pipe.md
    same "$(titles intake)" 'a.MD b.markdown größe 日本.md'
    [ -e '.overseer/requests_processed/größe 日本.md' ] && [ ! -e .overseer/requests/a.MD ]
    holds "$(overseer status --json)" '.ignored == ["4913", "empty.md", "notes.txt", "pipe.md"]'
}

@test "a file is not taken until its writer has closed it" {
    mkdir -p .overseer/requests
    exec 7>.overseer/requests/slow.md
    echo '# Half' >&7
    same "$(count intake)" 0
    echo 'and the rest' >&7
    exec 7>&-
    holds "$(ov-queue intake)" '.description == "and the rest"'
}

@test "a request that is taken between two appends is still one task" {
    for line in '# Half' 'and more' 'and the rest'; do
        mkdir -p .overseer/requests && echo "$line" >>.overseer/requests/slow.md
        ov-queue intake
    done
    holds "$(ov-queue list | jq -s)" 'map([.title, .description]) == [["Half", "and more\nand the rest"]]'
    touch -d '-1 minute' .overseer/requests_processed/slow.md
    echo 'Something else' | drop slow.md
    same "$(titles intake)" 'Something else'
}

@test "a request that is taken within its front matter, or just after, keeps it" {
    mkdir -p .overseer/requests
    for line in --- 'requires_approval: true' --- '# Guarded' 'and more'; do
        echo "$line" >>.overseer/requests/slow.md
        run ov-queue intake
    done
    holds "$(ov-queue list | jq -s)" 'map([.title, .description, .requires_approval]) == [["Guarded", "and more", true]]'
    [ ! -e .overseer/requests_refused/slow.md.why ]
    echo '# Another' | drop slow.md
    holds "$(ov-queue intake)" '.title == "Another" and (.requires_approval | not)'
}

@test "past each limit, a request is refused by name" {
    run -1 ov-queue add < <(jq -cn '{title: "t", files: [range(1001)]}, {title: "t", description: ("x" * 1048576)}')
    contains "$output" 'stdin:1: files has over the limit of 1000 items'
    contains "$output" 'stdin:2: the title and description are over the limit of 1 MiB'
    mkdir .overseer/formulas
    jq -n '{steps: [{title: "t", description: ("{{description}}" * 200)}]}' >.overseer/formulas/big.yaml
    run -1 ov-queue add < <(jq -cn '{title: "t", formula: "big", description: ("x" * 100000)}')
    contains "$output" 'big.yaml: its variables come to over the limit of 16 MiB'
    same "$(count list)" 0
}

@test "tasks whose own ids and titles begin alike get a branch each" {
    add_task t '{id: "os-ticket-1001"}' && add_task t '{id: "os-ticket-1002"}'
    same "$(ov-queue list --jq .branch | sort -u | wc -l)" 2
}

@test "what cannot be read is set aside whole, with file, line and cause" {
    printf -- '---\ntitle: a\ntest: "open\n---\n' | drop yaml.md
    printf -- '---\n\npriorty: 1\n---\n# t\n' | drop miss.md
    printf -- '---\npriority: high\n---\n# t\n' | drop kind.md
    printf -- '---\npriority: 1\n# t\n' | drop open.md
    printf -- '---\ngate: sunrise\n---\n# t\n' | drop gate.md
    printf '# t\n\ncaf\xE9\n' | drop latin.md
    head -c 1048577 /dev/zero | tr '\0' x | drop big.md
    echo '# fine' | drop fine.md
    cp -r .overseer/requests before
    same "$(titles intake 2>/dev/null)" fine

    run overseer status
    contains "$output" 'yaml.md:3: bad YAML'
    contains "$output" "miss.md:3: unknown key 'priorty' (did you mean 'priority'?)"
    contains "$output" "kind.md:2: priority must be a whole number, not 'high'"
    contains "$output" "open.md:1: the front matter has no closing '---'"
    contains "$output" "gate.md:2: unknown gate type 'sunrise'"
    contains "$output" 'latin.md:3: not UTF-8'
    contains "$output" 'big.md: larger than the limit of 1 MiB'
    for name in yaml miss kind open gate latin big; do
        cmp "before/$name.md" ".overseer/requests_refused/$name.md"
    done

    printf -- '---\npriority: 1\n---\n# t\n' | drop miss.md
    ov-queue intake
    holds "$(overseer status --json)" '.refused | length == 6'
}

@test "a request dropped twice is one task, unless it failed or is asked again" {
    printf %s "$CLEAN" | drop one.md
    printf %s "$CLEAN" | sed 's/$/\r/' | drop two.md
    ov-queue intake
    same "$(count list)" 1
    work '.state = "failed"'
    printf %s "$CLEAN" | drop one.md
    ov-queue intake
    work '.state = "completed"'
    run overseer add .overseer/requests_processed/one.md
    contains "$output" 'already asks that, and is completed'
    same "$(count list)" 2
    overseer add --again .overseer/requests_processed/one.md
    same "$(count list)" 3
    same "$(find .overseer/requests_processed -name '*one.md' | wc -l)" 4
}

@test "what comes with a repeated request amends its task, or is refused" {
    id=$(overseer add - --json <<<'# X' | jq -r .id)
    first=$(add_task First)
    for option in --approval --test=true --priority=2 --gate=human-input "--depends-on=$first"; do
        contains "$(overseer add - "$option" <<<'# X')" "Amended $id"
    done
    contains "$(overseer add - <<<'# X')" "$id already asks that"
    run -1 overseer add - --test false <<<'# X'
    contains "$output" "$id already asks that, with the test"
    holds "$(ov-queue show "$id")" --arg first "$first" '.requires_approval and .test == "true"
        and .priority == 2 and .gate.type == "human-input" and .dependencies == [$first]'
    same "$(count list)" 2

    patch "$id" '{requires_approval: false, approval: {commit: "c0ffee"}}'
    contains "$(overseer add - --approval <<<'# X')" "$id already asks that"
    patch "$id" '{state: "completed"}'
    contains "$(overseer add - --test false <<<'# X')" Added
    [ "$(add_task Y '{files: "a.c"}')" != "$(add_task Y '{files: "b.c"}')" ]
}

@test "a flag's name is no key, and a curly quote must close" {
    run -1 overseer add - <<<$'# t\n---\nApproval: true\n---'
    contains "$output" "stdin:3: unknown key 'Approval' (did you mean 'requires_approval'?)"
    run -1 overseer add - <<<$'---\nagain: true\n---\n# t'
    contains "$output" 'overseer add --again'
    run -1 overseer add - <<<$'---\ntest: “grep -c #if a.c”\n---\n# t'
    contains "$output" 'stdin:2: test: its “ is not closed'
    holds "$(ov-queue add - <<<$'---\ntitle: “a” or “b”\n---')" '.title == "“a” or “b”"'
}

@test "a file saved again amends its unfinished task, and new words restart the work" {
    printf '# t\nfirst\n' | drop r.md
    id=$(ov-queue intake | jq -r .id)
    claimed=$(ov-queue claim)
    printf -- '---\npriority: 4\n---\n# t\nfirst\n' | drop r.md
    holds "$(ov-queue intake)" ".id == \"$id\" and .priority == 4 and .claim != null"
    printf '# t\nsecond\n' | drop r.md
    holds "$(ov-queue intake)" ".id == \"$id\" and .description == \"second\" and .state == \"pending\" and .round == 1"
    run -1 ov-queue put <<<"$claimed"

    work '.state = "completed"'
    printf '# t\nthird\n' | drop r.md
    holds "$(ov-queue intake)" ".id != \"$id\""
}

@test "two files of one name in different folders are two requests" {
    mkdir a b
    echo '# one' >a/task.md
    echo '# two' >b/task.md
    ov-queue add a/task.md b/task.md <(echo '# three')
    ov-queue add <(echo '# four')
    same "$(titles list)" 'one two three four'
}

@test "JSONL is read as tools write it, and a bad line stops only itself" {
    printf '\xEF\xBB\xBF{"Title": "a", "priority": "2", "mine": [1]}\r\n\r\n{"title": "torn\n{"priority": 1}\n{"title": "x", "prority": 1}\n' >in
    jq -n '{title: "b"}, [{title: "c"}]' >>in
    run -1 --separate-stderr ov-queue add <in
    same "$(titles list)" 'a b c'
    holds "${lines[0]}" '.priority == 2 and .mine == [1]'
    # shellcheck disable=SC2154 # set by run
    contains "$stderr" 'stdin:3: not JSON'
    contains "$stderr" 'stdin:4: a task needs a title'
    contains "$stderr" "stdin:5: unknown key 'prority'"
    run -1 ov-queue add <<<'{"title": "t", "id": "../up"}'
}

@test "each bundled formula expands to tasks that depend on each other" {
    for formula in bugfix feature refactor; do
        printf -- '---\nformula: %s\npriority: 2\ntest: "true"\n---\n# Do %s\nThe details.\n' "$formula" "$formula" >"$formula.md"
        holds "$(ov-queue add "$formula.md" | jq -s)" 'length == 2 and .[1].dependencies == [.[0].id]
            and all(.priority == 2 and (.description | contains("The details."))) and (map(.test // empty) == ["true"])'
    done
    ov-queue add feature.md
    same "$(count list)" 6
    id=$(add_task after '{depends_on: "feature.md"}')
    same "$(field "$(field "$id" '.dependencies[0]')" .step)" document
}

@test "a project's own formula takes variables, which stay words in a command" {
    mkdir -p .overseer/formulas
    cat >.overseer/formulas/port.yaml <<'YAML'
variables: {to: rust}
steps:
  - {id: port, title: "Port {{module}} to {{ to }}", test: "echo {{module}}"}
YAML
    printf -- '---\nformula: port\nmodule: a; touch b\n---\n' >r.md
    run ov-queue add r.md
    holds "$output" '.title == "Port a; touch b to rust"'
    same "$(sh -c "$(jq -r .test <<<"$output")")" 'a; touch b'
    run -1 ov-queue add <<<'{"title": "t", "formula": "port"}'
    contains "$output" "needs the variable 'module'"
    run -1 ov-queue add <<<'{"title": "t", "formula": "none"}'
    contains "$output" "no formula 'none'"
}

@test "the configuration is read with the same care" {
    printf '\xEF\xBB\xBFWorkers:\r\n  Count: "3"\r\nother: 1\r\n' >.overseer/config.yaml
    same "$(overseer config workers.count)" 3
    printf 'git:\n  auto_psuh: true\n' >.overseer/config.yaml
    run -1 overseer list
    contains "$output" ".overseer/config.yaml:2: unknown key 'git.auto_psuh' (did you mean 'git.auto_push'?)"
    for slip in 'test_command: x|test.command' 'merge_target: x|git.merge_target' \
        'git: {target: x}|git.merge_target' 'test:\ncommand: x|test.command'; do
        printf '%b\n' "${slip%|*}" >.overseer/config.yaml
        run -1 overseer list
        contains "$output" "'${slip#*|}'?)"
    done
    printf 'git:\n\tauto_push: true\n' >.overseer/config.yaml
    run -1 ov-run
    contains "$output" '.overseer/config.yaml:2: bad YAML'
}

@test "ov-watch prints a line for an arriving file, a due task and an event" {
    in_background ov-watch >lines
    wait_until test -d .overseer/logs
    echo '# t' | drop t.md
    wait_until grep -q '"type":"request".*t.md' lines
    id=$(add_task soon '{defer: "+1s"}')
    wait_until grep -q '"type":"added"' lines
    wait_until grep -q "\"type\":\"ready\",\"id\":\"$id\"" lines
}

@test "saving again changes only what the file changed, and keeps what a person set" {
    printf -- '---\ndefer: 2099-01-01\nmodel: big\ngate: {type: timer, ref: +1h}\n---\n# Mend it\n' >r.md
    id=$(overseer add r.md --approval --json | jq -r .id)
    patch "$id" '{priority: 9, model: "small"}'
    overseer gate add "$id" human-input
    printf -- '---\nmodel: big\n---\n# Mend it\n\nMore.\n' >r.md
    overseer add r.md
    holds "$(ov-queue list)" '.description == "More." and .requires_approval and .priority == 9 and .model == "small"
        and .defer_until == null and (.gates | map(.type)) == ["human-input"] and .state == "blocked"'
}

@test "a name that serves again for another request leaves the first one alone" {
    for title in 'Fix the parser' 'Fix the YAML parser' 'Add a CSV export'; do
        echo "# $title" | drop task.md
        ov-queue intake
    done
    same "$(titles list)" 'Fix the YAML parser Add a CSV export'
}

@test "a change of formula replaces the old steps, for their dependents too" {
    echo '# Plain' >r.md && printf -- '---\ndepends_on: r.md\n---\n# After\n' >after.md
    overseer add r.md after.md
    for formula in feature bugfix ''; do
        printf -- '---\nformula: %s\n---\n# Plain\n' "$formula" >r.md
        reply=$(overseer add r.md --json)
        holds "$(ov-queue list --state pending | jq -s)" --argjson added "$reply" \
            '(map(select(.title != "After").id) | sort) == ($added.ids | sort)
            and (.[] | select(.title == "After").dependencies) == [$added.id]'
    done
}

@test "an edit is read as front matter is" {
    id=$(add_task One '{priority: 1}')
    run -1 patch "$id" '{prioirty: 9}'
    contains "$output" "did you mean 'priority'"
    patch "$id" '{due: "2099-01-01", priority: "3"}'
    holds "$(ov-queue show "$id")" '.priority == 3 and (.due_at | startswith("2099")) and .due == null'
    patch "$id" '{due: null}'
    same "$(field "$id" .due_at)" null
    run -1 overseer add - <<<$'---\ndepends: a.md\n---\n# Two'
    contains "$output" "did you mean 'depends_on'"
}

@test "the examples of ov-queue(1), ov-gate(1) and ov-watch(1) do what they say" {
    echo 'strcpy(a, b);' | tee a.c >b.c && git add a.c b.c
    id=$(example ov-queue 1 | sh -e | jq -r 'select(.files == ["b.c"]).id') && export id
    example ov-queue 2 | sh -e
    same "$(titles ready)" 'Drop strcpy in b.c Drop strcpy in a.c'

    configure gates.commands.staging true
    example ov-gate 1 | sh -e
    holds "$(ov-queue show "$id")" '.state == "pending" and .gate.status == "cleared"'
    work '.state = "failed" | .error = "no luck"'
    same "$(example ov-queue 3 | sh -e)" "$id no luck"

    echo '# Dropped' | drop r.md
    holds "$(example ov-watch 2 | sh -e)" '.title == "Dropped"'
    in_background sh -ec "$(example ov-watch 1)" >../commits
    one_is_heard() { add_task "$RANDOM" && work '.state = "completed" | .commit = "c0ffee"' && grep -qx c0ffee ../commits; }
    wait_until one_is_heard
}

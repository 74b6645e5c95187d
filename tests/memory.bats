#!/usr/bin/env bats
# Notes, what tasks learn and are shown, and the story.

load helpers
load memory

setup() {
    unset OVERSEER_MEMORY
    new_project
}

found() {
    ov-memory search "$@" | jq -cs 'map(.content)'
}

# The briefing of a task's first request.
briefing_of() {
    jq -rs --arg id "$1" 'map(select(.task == $id))[0].body.messages[1].content' "$MODEL_LOG"
}

@test "notes are found by stem, prefix, phrase and filter, and a query is never syntax" {
    ov-memory add -c pattern -t db,slow 'Migrations lock the accounts table'
    ov-memory add -c pattern -t db,slow 'Migrations lock the accounts table'
    ov-memory add -p web --confidence 0.4 'The table of accounts is paged in the café'
    echo '数据库迁移很慢' | ov-memory add --global -
    holds "$(ov-memory search migrating)" '.project == "project" and .tags == ["db", "slow"] and .confidence == 1'
    holds "$(found accounts table)" 'length == 2'
    holds "$(found '"accounts table"')" '. == ["Migrations lock the accounts table"]'
    for query in 'CAFE' 'table proj:web' 'table cat:pattern' 'tag:slow tag:db' 'migr' '迁移'; do
        holds "$(found "$query")" 'length == 1'
    done
    holds "$(found -n 1)" '. == ["数据库迁移很慢"]'
    for query in 'table NOT lock' 'NEAR(" *' "'; DROP TABLE notes" 'tags:db ^' '('; do
        holds "$(found "$query")" '. == []'
    done
    ov-memory add $'evil \e]0;title\a'
    [[ $(ov-memory search --text evil) == *'[project note]  evil'* && $(ov-memory search --text evil) != *$'\e'* ]]
    run -1 ov-memory add --confidence 7 'too sure'
    run -1 ov-memory add ' '
    [ "$(stat -c %a ~/.local/share/overseer/memory.db)" = 600 ]
}

@test "import, forget and prune do all or nothing, and an export comes back the same" {
    cat >old.jsonl <<'END'
{"id": "aa01", "timestamp": "2020-01-01T10:00:00", "category": "release", "project": null, "content": "old and sure", "metadata": {"by": "host"}}
{"id": "aa02", "timestamp": "2020-01-01T10:00:00+02:00", "content": "old and doubtful", "confidence": 0.2}
{"id": "bb01", "content": "new and doubtful", "confidence": "0.2"}
END
    run -1 ov-memory import <(cat old.jsonl && echo '{"tags": ["empty"]}' && echo '{"content": ]')
    contains "$output" ':4: the note has no content'
    contains "$output" ':5: '
    holds "$(found)" '. == []'
    ov-memory import old.jsonl old.jsonl
    ov-memory export >all.jsonl
    holds "$(jq -s . all.jsonl)" 'length == 3 and .[0].metadata.by == "host" and .[1].timestamp[11:13] == "08"'
    OVERSEER_MEMORY=copy.db ov-memory import <all.jsonl
    OVERSEER_MEMORY=copy.db ov-memory export | cmp - all.jsonl

    run -1 ov-memory forget bb aa
    run -2 ov-memory prune
    holds "$(ov-memory prune --below 0.5 --dry-run | jq -s .)" 'length == 2'
    holds "$(ov-memory prune --older-than 90d --below 0.5)" '.id == "aa02"'
    holds "$(ov-memory forget bb)" '.id == "bb01"'
    holds "$(found doubtful)" '. == []'
    holds "$(found)" '. == ["old and sure"]'

    ov-memory forget "$(ov-memory add 'The password is zanzibar' | jq -r .id)"
    run ! grep -a zanzibar ~/.local/share/overseer/memory.db
    run -1 ov-memory search "$(seq 201)"
    contains "$output" 'at most 200 words'
}

@test "the manual's examples keep, find, prune and copy notes" {
    holds "$(example ov-memory 1 | sh -e | tail -1)" '.content | test("transaction")'
    echo '{"timestamp": "2020-01-01", "content": "A guess", "confidence": 0.5}' | ov-memory import
    example ov-memory 2 | sh -e
    holds "$(cat pruned.jsonl)" '.content == "A guess"'
    example ov-memory 3 | project=project sh -e
    holds "$(OVERSEER_MEMORY=copy.db found)" 'length == 1'
}

@test "what one task learned reaches the next that it bears on, after the shared prefix" {
    configure test.command true
    start_model <<'END'
{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "{{task}}.txt", "content": "x\n"}}]}
{"phase": "implement", "match": "# Round invoice", "calls": [{"name": "done", "arguments": {"summary": "Totals are kept in cents by ledger_round."}}]}
END
    first=$(add_task 'Round invoice totals')
    related=$(add_task 'Show invoice totals in cents' "{dependencies: [\"$first\"]}")
    unrelated=$(add_task 'Paint the shed' "{dependencies: [\"$first\"]}")
    ov-run
    [[ $(briefing_of "$related") == *'# Show invoice'*'Notes from earlier work'*ledger_round* ]]
    [[ $(briefing_of "$unrelated") != *Notes* ]]
    jq -se '(map(select(.body.tools) | [.body.messages[0], .body.tools]) | unique | length == 1)
        and (group_by(.task) | map(length) | unique | length == 1)' "$MODEL_LOG"
    holds "$(ov-memory search ledger_round)" --arg id "$first" '.task == $id and .category == "update"'

    overseer undo "$first"
    ov-run
    holds "$(found ledger_round)" '. == []'
}

@test "answers, feedback and failures become notes, which a party's member is not shown" {
    start_model <<'END'
{"match": "# Spell the greeting", "calls": [{"name": "ask", "arguments": {"question": "Which dialect for the greeting?"}}]}
{"match": "# Spell the greeting", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}
{"phase": "debug", "match": "# Spell the greeting", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "printf 'hello\\n'\n"}}]}
END
    id=$(add_task 'Spell the greeting' '{requires_approval: true}')
    ov-run && overseer answer "$id" 'Always Scottish' && ov-run
    overseer deny "$id" 'Prefer printf to echo' && ov-run
    overseer deny "$id"
    holds "$(ov-memory export | jq -s 'map({(.category): .content}) | add')" \
        '(.decision | test("dialect.*Scottish")) and (.preference | test("-- Prefer printf")) and (.failure | test("denied"))'

    ours=$(add_task 'Pick a greeting dialect' '{max_retries: 0}')
    theirs=$(add_task 'Pick the greeting dialect' '{max_retries: 0, author: {name: "backend"}}')
    run ov-run
    contains "$(briefing_of "$ours")" Scottish
    [[ $(briefing_of "$theirs") == *dialect* && $(briefing_of "$theirs") != *Scottish* ]]
    holds "$(found cat:failure Pick)" 'map(.[:14]) == ["Failed: Pick a"]'

    overseer retry "$id" && ov-run && overseer approve "$id" && ov-run
    holds "$(found cat:failure denied)" '. == []'
}

@test "a landed task leaves its handoff's facts, and its plan if it has no summary" {
    id=$(add_task 'Glaze the pots' '{handoffs: 1}')
    mkdir -p ".overseer/workspaces/$id"
    echo 'key_learnings: [glaze.c owns the kiln lock]' >".overseer/workspaces/$id/handoff.yaml"
    echo 'Take the lock in glaze_all, once.' >".overseer/workspaces/$id/plan.md"
    ov-queue show "$id" | jq -c '.state = "completed"' | ov-queue put
    holds "$(ov-memory search lock | jq -s 'map(.category) | sort')" '. == ["pattern", "plan"]'
}

@test "notes keep to their budget and their project, and a broken file costs a task nothing" {
    start_model </dev/null
    for n in {1..9}; do
        echo "{\"content\": \"Rule $n about kilns, $(printf 'at length %.0s' {1..9})\"}"
    done | ov-memory import
    ov-memory add -t always 'Keep it portable'
    ov-memory add --confidence 0.1 'Kilns explode'
    ov-memory add -p other 'Kilns are blue'
    git init -q ../twin/project && ov-memory -C ../twin/project add 'Kilns are red'
    configure memory.tokens 100
    id=$(add_task 'Fire the kiln')
    ov-queue claim | ov-agent | ov-queue put
    notes=$(briefing_of "$id" | grep '^- ')
    [[ $notes == '- Keep it portable'*Rule* && $notes != *Kilns* && ${#notes} -le 300 ]]

    # On a node, the notes come with the record.
    overseer cancel "$id"
    id=$(add_task 'Load the kiln')
    ov-queue claim | jq -c '.context.notes = "- From home\n" + "x" * 500 + "END"' | ov-agent >/dev/null
    [[ $(briefing_of "$id") == *'Notes from earlier work'*'- From home'* && ! $(briefing_of "$id") =~ portable|xEND ]]

    overseer cancel "$id"
    echo 'not a database at all' >~/.local/share/overseer/memory.db
    id=$(add_task 'Cool the kiln')
    ov-queue claim | ov-agent | ov-queue put
    is_in_state "$id" implementing
    grep -q 'memory.db: file is not a database' .overseer/logs/agent.log
}

@test "the story groups what landed, drops what was undone, and follows a rewritten target" {
    land 'Add a login form' login.py
    land 'Export invoices as CSV' export.py
    git commit -q --allow-empty -m 'A commit by hand about login'
    land 'Validate the login password' login.py
    land 'Speed up the parser' parser.py
    holds "$(features)" '. == [["Speed up the parser"], ["Add a login form", "Validate the login password"], ["Export invoices as CSV"]]'
    land 'Undo the parser change' parser.py 'Overseer-Undoes: os-5'
    [[ $(ov-memory story) == *'### Add a login form'*'In login.py'*Validate*CSV* ]]
    run ! grep parser .overseer/STORY.md
    git reset -q --hard HEAD~4
    holds "$(features)" '. == [["Export invoices as CSV"], ["Add a login form"]]'
    echo 'not a database at all' >.overseer/story.db
    [ "$(example ov-story 1 | sh -e)" = $'Export invoices as CSV\nAdd a login form' ]
}

@test "embeddings group by meaning, each title once, and words stand in while the server is away" {
    start_collector
    printf '%s\n' 'login|password' 'invoice' >"$COLLECTOR/topics"
    configure memory.embedding_url "$COLLECTOR_URL/v1"
    land 'Add a login form' form.py
    land 'Export invoices' export.py
    land 'Hash each password' hash.py
    echo 501 >"$COLLECTOR/status"
    holds "$(features 2>warning)" 'length == 3'
    grep -q 'grouped by words' warning
    rm "$COLLECTOR/status"
    holds "$(features)" '. == [["Add a login form", "Hash each password"], ["Export invoices"]]'
    land 'Expire a password' expire.py
    holds "$(features)" '.[0] | length == 3'
    holds "$(jq -s . "$COLLECTOR/received")" '[.[].body.input[] | select(test("login|invoice|password"))] | length == 4'
    configure memory.similarity 0
    [ "$(example ov-story 2 | sh -e | grep -c '^### ')" = 1 ]
}

@test "unasked, the story uses only an embedding model that the chat server has loaded" {
    start_collector
    printf '%s\n' . . . 'login|password' 'invoice' >"$COLLECTOR/topics" # all texts are alike to it
    configure llama.server_url "$COLLECTOR_URL"
    land 'Add a login form' form.py
    land 'Export invoices' export.py
    land 'Hash each password' hash.py
    while read -r count pages; do
        jq -n "def model(\$id; \$value; \$flag): {\$id, status: {\$value, args: [\$flag]}}; $pages" >"$COLLECTOR/pages"
        : >"$COLLECTOR/received"
        holds "$(features --afresh)" "length == $count"
        holds "$(jq -s . "$COLLECTOR/received")" "map(.body.model) | unique == if $count == 2 then [\"e\"] else [] end"
    done <<'END'
2 {"/v1/models": {data: [model("chat"; "loaded"; "--jinja"), model("e"; "loaded"; "--embeddings")]}}
3 {"/v1/models": {data: [model("chat"; "loaded"; "--jinja"), model("e"; "unloaded"; "--embeddings")]}}
3 {"/v1/models": {data: [model("chat"; "loaded"; "--embeddings")]}}
3 {"/v1/models": {data: [{id: "chat"}, {id: "text-embedding"}]}}
2 {"/api/ps": {models: [{name: "e"}]}, "/api/show": {capabilities: ["embedding"]}}
3 {"/api/ps": {models: [{name: "chat"}]}, "/api/show": {capabilities: ["completion"]}}
2 {"/api/v1/models": {models: [{type: "embedding", loaded_instances: [{id: "e"}]}]}}
3 {"/api/v1/models": {models: [{type: "embedding", loaded_instances: []}]}}
END
}

@test "planning and conflict resolution read the story" {
    land 'Make the greeting a script' greet.sh
    land 'Export invoices as CSV' export.py
    echo 'echo helo' >greet.sh && git commit -qam 'Restore'
    start_model <<'END'
{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}
END
    id=$(add_task 'Mend the greeting script' '{requires_approval: true}')
    ov-run
    [[ $(briefing_of "$id") == *"project's story"*'Make the greeting a script'* && $(briefing_of "$id") != *CSV* ]]

    echo 'echo hullo' >greet.sh && git commit -qam 'Meddle'
    overseer approve "$id"
    run ov-run
    child=$(field "$id" .landing.resolution)
    [[ $(briefing_of "$child") == *"project's story"*'Make the greeting a script'* ]]
}

@test "a resolution reads the request behind the other side only if neither is a party member's" {
    configure test.command true
    start_model <<'END'
{"phase": "implement", "match": "# Greet", "calls": [{"name": "run", "arguments": {"command": "echo echo {{task}} >greet.sh"}}]}
END
    held='description: "Go on.", requires_approval: true'
    hosts=$(add_task 'Greet first' "{$held}")
    members=$(add_task 'Greet second' "{$held, author: {name: \"backend\"}}")
    ov-run
    add_task 'Greet now' '{description: "Go on.\n\nFor the merger."}' && ov-run
    add_task 'Greet again' '{description: "For my raise.", author: {name: "reviewer"}}' && ov-run
    overseer approve "$hosts" && overseer approve "$members"
    run ov-run
    asked_of() { field "$(field "$1" .landing.resolution)" .description; }
    [[ $(asked_of "$hosts") == *merger* && $(asked_of "$hosts") == *'Greet again'* && $(asked_of "$hosts") != *raise* ]]
    [[ $(asked_of "$members") == *'Greet now'* && ! $(asked_of "$members") =~ merger|raise ]]
    [ "$(field "$(field "$members" .landing.resolution)" .author.name)" = backend ]
}

@test "a guess is dropped once 100,000 notes have followed it, and what is sure or a person's stays" {
    jq -cn '{content: "by a person", confidence: 0.1}, {content: "sure", task: "os-1", confidence: 0.8},
        ({content: ("old guess", "later guess")} + {task: "os-1", confidence: 0.79})' | ov-memory import
    # Notes are numbered as they come, so one with a high number stands for all before it.
    sqlite3 ~/.local/share/overseer/memory.db "INSERT INTO notes (n, note) VALUES (100002, '{}')"
    echo '{"content": "new", "task": "os-2"}' >.overseer/lessons.jsonl
    holds "$(ov-memory learn && ov-memory export | jq -s .)" \
        'map(.content // empty) == ["by a person", "sure", "later guess", "new"]'
}

# usage: land_many FIRST LAST. Empty commits, with titles that have nothing in common.
land_many() {
    seq "$1" "$2" | awk -v tip="$(git rev-parse main)" '{
        print "commit refs/heads/main\ncommitter A <a@example.com> 1800000000 +0000\ndata <<END"
        print "w" $1 "\n\nOverseer-Task: os-" $1 "\nEND" (NR == 1 ? "\nfrom " tip : "")
    }' | git fast-import --quiet
}

@test "the story reads and keeps the last 2,000 changes, and its file lists 200 features" {
    land_many 1 2001
    holds "$(features)" '[length, first, last] == [2000, ["w2001"], ["w2"]]'
    land_many 2002 2003
    holds "$(features)" '[length, first, last] == [2000, ["w2003"], ["w4"]]'
    [ "$(grep -c '^### ' .overseer/STORY.md)" = 200 ]
}

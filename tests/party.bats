#!/usr/bin/env bats
# Parties: getting in, a prompt's way to the branch, and who may see it.

load helpers
load serve

setup() {
    new_project
    configure test.command true
}

needs() {
    shows "$HOST" "/tasks/$1" ".needs == \"$2\""
}

# usage: submit TOKEN PROMPT...
submit() {
    as "$1" ov-party submit --json "${@:2}" | jq -r .id
}

@test "three members submit at once, all three changes land, and each sees only their own" {
    configure workers.count 3
    configure llama.slots 3 # or the first to stall would keep the others from their plans
    start_model <<'SCRIPT'
{"phase": "scope", "content": "[\"{{re:Write (hush-\\w+)}}.txt\"]"}
{"phase": "safety", "content": "It adds a file.\nSAFE"}
{"phase": "plan", "calls": [{"name": "done", "arguments": {"summary": "Plan {{re:Write (hush-\\w+)}}"}}]}
{"phase": "implement", "reasoning": "Think {{re:Write (hush-\\w+)}}", "stall": "../go", "calls": [{"name": "write",
 "arguments": {"path": "{{re:Write (hush-\\w+)}}.txt", "content": "{{re:Write (hush-\\w+)}}\n"}}]}
SCRIPT
    start_server overseer host --port 0 --json
    add_task 'Write hush-host' '{depends_on: "hush-host-first.md"}'
    members=(backend frontend reviewer)
    declare -A token id
    for member in "${members[@]}"; do
        token[$member]=$(seat "$member" --email "$member@example.invalid")
        listen "${token[$member]}" "$member"
    done
    submitting=()
    for member in "${members[@]}"; do
        submit "${token[$member]}" "Write hush-$member" >"../$member.id" &
        submitting+=($!)
    done
    wait "${submitting[@]}"

    for member in "${members[@]}"; do
        id[$member]=$(<"../$member.id")
        wait_until needs "${id[$member]}" admission
        answers 403 "${token[$member]}" "/tasks/${id[$member]}/approve" '{}'
    done
    holds "$(jq -s 'map(.phase)' "$MODEL_LOG")" '. == ["scope", "safety", "scope", "safety", "scope", "safety"]'
    for member in "${members[@]}"; do
        overseer approve "${id[$member]}"
    done
    for member in "${members[@]}"; do
        wait_until heard "$member" "any(.data.plan == \"Plan hush-$member\") and any(.event == \"step\")
            and (map(select(.data.running).data.task) | unique | length == 3)"
    done
    touch ../go
    wait_until shows "$HOST" /status '.counts.completed == 3'
    stranger=$(seat stranger)
    listen "$stranger" stranger '?after=start'
    listen "$HOST" host '?after=start'

    # Every route of the server's own table, for every task, as each of them.
    mapfile -t routes < <(sed -n 's/^    {"\(GET\|POST\)", "\([^"]*\)".*/\1 \2/p' "$REPO/lib/serve/routes.c" |
        grep -v '/events\|/leave')
    ((${#routes[@]} > 20))
    mapfile -t tasks < <(ov-queue list --jq .id)
    token[stranger]=$stranger
    for member in "${members[@]}" stranger; do
        wait_until heard "$member" 'map(select(.event == "log" and .data.type == "completed")) | length == 3'
        heard "$member" 'map(select(.event == "log").id) | length == (unique | length)'
        for route in "${routes[@]}"; do
            for task in "${tasks[@]}"; do
                path=${route#* }
                printf 'next\nsilent\nrequest %s\nurl %s\nheader "Authorization: Bearer %s"\n' \
                    "${route% *}" "$URL${path/\*/$task}" "${token[$member]}"
                [[ $route == *'/tasks/*'* ]] || break
            done
        done | tail -n +2 | curl -K - >"../$member.answers"
        run ! grep -q 'too many requests' "../$member.answers"
        seen=$(cat "../$member" "../$member.answers" | grep -o 'hush-[a-z]*' | sort -u)
        [ "$seen" = "$([ "$member" = stranger ] || echo "hush-$member")" ]
        run ! grep -qF -e "$HOST" -e "${INVITE##*=}" "../$member" "../$member.answers"
    done

    for member in "${members[@]}"; do
        grep -qx "+hush-$member" "../$member.answers"
        grep -q "Think hush-$member" "../$member.answers"
        grep -q "hush-$member" ../host
        contains "$(git log -1 --format='%(trailers:key=Co-authored-by)' main -- "hush-$member.txt")" \
            "$member <$member@example.invalid>"
    done
    stop_server
}

@test "screening fails closed, a member cannot go round it, and overlapping scopes take turns" {
    configure workers.count 2
    start_server ov-serve --port 0 --party
    member=$(seat backend) other=$(seat frontend)
    answers 403 "$member" /tasks '{"prompt": "Do it", "test": "true"}'
    answers 403 "$member" /tasks '{"prompt": "---\ntest: touch x\n---\nDo it"}'
    answers 403 "$member" /tasks '{"prompt": "---\ngate: approval\n---\nDo it"}'
    answers 400 "$member" /tasks "$(jq -cn '{prompt: "Do it", files: [range(16) | "f\(.)"]}')"
    first=$(submit "$member" -f greet.sh First)
    wait_until shows "$HOST" "/tasks/$first" '.needs == "screening" and .gate.result'
    grep -q 'cannot be screened yet' .overseer/logs/events.jsonl
    answers 409 "$HOST" "/tasks/$first/approve" '{}'
    answers 409 "$HOST" "/tasks/$first/clear" '{}'

    stop_server
    start_model <<'SCRIPT'
{"phase": "scope", "match": "Sweeping", "content": "[\"a\",\"b\",\"c\",\"d\",\"e\",\"f\",\"g\",\"h\",\"i\",\"j\",\"k\",\"l\",\"m\",\"n\",\"o\",\"p\"]"}
{"phase": "scope", "match": "Vague", "repeat": true, "content": "All of them."}
{"phase": "scope", "content": "```json\n[\"./greet.sh\", \"new/note.txt\"]\n```"}
{"phase": "safety", "match": "Harmful", "content": "It leaks keys.\nUNSAFE"}
{"phase": "safety", "match": "Puzzling", "repeat": true, "content": "It may or may not be SAFE."}
{"phase": "safety", "repeat": true, "content": "It is ordinary.\nSAFE"}
SCRIPT
    holds "$(example ov-screen 1 | id=$first sh -e)" '. == {state: "review", files: ["greet.sh"], error: null}'
    is_in_state "$first" blocked
    start_server ov-serve --port 0 --party
    for prompt in Sweeping Vague Harmful Puzzling '-f ../outside Outside' '-f .overseer/config.yaml Ours'; do
        # shellcheck disable=SC2086 # options and words
        submit "$member" $prompt
    done
    second=$(submit "$other" Second) third=$(submit "$other" Third)
    wait_until needs "$third" admission
    shows "$member" '/tasks?state=failed' 'map(.error) | length == 6 and (.[0] | test("more than 15"))
        and (.[1] | test("no answer to the scope")) and (.[2] | test("leaks keys"))
        and (.[3] | test("no answer to the safety")) and (.[4:] | all(test("not one file")))'
    shows "$other" "/tasks/$second" '.files == ["greet.sh", "new/note.txt"] and .complexity == "moderate"'
    [ -z "$(ov-queue ready)" ]

    answers 200 "$HOST" "/tasks/$third/deny" '{"text": "not now"}'
    shows "$other" "/tasks/$third" '.error == "denied by host: not now"'
    answers 403 "$other" "/tasks/$third/retry" '{}'
    overseer retry "$third"
    needs "$third" admission
    answers 403 "$member" "/tasks/$third/cancel" '{}'
    answers 200 "$other" "/tasks/$third/cancel" '{}'
    child=$(add_task Part "{parent_task_id: \"$third\", author: $(field "$third" .author)}")
    answers 200 "$other" "/tasks/$child/cancel" '{"text": "plan something else"}'
    holds "$REPLY" '.error == "cancelled by frontend"'

    overseer approve "$second" && overseer approve "$first"
    lease=$(ov-queue claim | jq -r "select(.id == \"$first\").context.lease")
    [ -z "$(ov-queue claim)" ]
    shows "$other" "/tasks/$second" '.waiting | test("same files")'

    answers 200 "$lease" "/tasks/$first/report" '{"event": "question", "message": "Which word?"}'
    answers 403 "$other" "/tasks/$first/answer" '{"text": "mine"}'
    answers 200 "$member" "/tasks/$first/answer" '{"text": "hello"}'
    [ "$(field "$first" .requires_approval)" = true ]
}

@test "the code only knocks, seats run out, and a dismissed member stays out" {
    start_server ov-serve --port 0 --party --seats 2
    [[ $CODE =~ ^[A-Z]{4}$ ]]
    answers 401 "$CODE" /status
    answers 403 "${INVITE##*=}" /status
    answers 401 IIII /party/join '{"name": "guest"}'
    answers 400 "$CODE" /party/join '{"name": "a\u001b[2Jb"}'
    answers 202 "$CODE" /party/join '{"name": "Host"}'
    holds "$REPLY" '.name == "Host-2"'
    guest=$(jq -r .token <<<"$REPLY")
    answers 403 "$guest" /events
    answers 403 "$guest" /party/members/Host-2/admit '{}'
    overseer party dismiss Host-2
    answers 401 "$guest" /party/me

    in_background overseer join "${CODE,,}" --server "$URL" --name 'back end' --json >../joined
    wait_until shows "$HOST" /party '.members[1].role == "guest"'
    example ov-party 2 | sh -e
    wait "$BACKGROUND_PID"
    member=$(jq -r .token ../joined)
    [ "$(seat 'back end')" = "$member" ]
    other=$(seat frontend)
    run -1 overseer join "$INVITE" --name reviewer
    contains "$output" 'the party is full'

    listen "$member" stream
    listener=$BACKGROUND_PID
    listen "$other" other
    wait_until heard stream 'any(.event == "party" and .data.members[2].online)'
    kill "$BACKGROUND_PID"
    wait_until heard stream 'map(select(.event == "party"))[-1].data.members[2].online == false'
    overseer party dismiss 'back end'
    wait "$listener"
    answers 401 "$member" /status
    run -1 overseer join "$INVITE" --name 'back end'
    contains "$output" 'ask the host for a new one'
}

@test "a prompt's words are never options, and a seat outlasts a visit to another party" {
    mkdir ../other ../away && git init -q ../other
    start_server ov-serve -C ../other --port 0 --party
    other=$INVITE
    cp .overseer/config.yaml ../other/.overseer
    start_server ov-serve --port 0 --party
    cd ../away
    echo 'Mend the login' >request.md
    example ov-party 1 | invite=$INVITE sh -e
    shows "$HOST" /queue 'map([.title, .by, .files[0]]) ==
        [["Let clean take -f and --quiet", "backend", null], ["Mend the login", "backend", "src/auth.c"]]'

    member=$(seat backend)
    overseer join "$other" --name backend
    [ "$(seat backend)" = "$member" ]
    overseer party leave
    answers 401 "$member" /status
    run -2 overseer join
}

@test "a member who connects again, even to a new server, has lost no event" {
    start_server ov-serve --port 0 --party
    member=$(seat backend) old_code=$CODE
    listen "$member" before
    first=$(add_task First)
    wait_until heard before 'any(.data.type == "added")'
    stop_server
    second=$(add_task Second)
    mv .overseer/logs/events.jsonl{,.1}
    third=$(add_task Third)

    start_server ov-serve --port 0 --party
    [ "$CODE" = "$old_code" ]
    listen "$member" after "?after=$(sed -n 's/^id: //p' ../before | tail -1)"
    overseer cancel "$first"
    wait_until heard after 'any(.data.type == "cancelled")'
    heard after "map(select(.event == \"log\").data.task) == [\"$second\", \"$third\", \"$first\"]"

    run -1 ov-serve --port 0 --party --new
    answers 200 "$member" /status
    stop_server
    start_server ov-serve --port 0 --party --new
    answers 401 "$member" /status
}

@test "a prompt's subtasks and resolutions keep its privacy, its approval and its credit" {
    start_model <<'SCRIPT'
{"phase": "scope", "content": "[\"greet.sh\", \"note\"]"}
{"phase": "safety", "content": "It is ordinary.\nSAFE"}
{"phase": "plan", "match": "hush-backend", "calls": [{"name": "done", "arguments":
 {"summary": "Subtask 1: Say blue\nSubtask 2: Leave a note"}}]}
{"phase": "implement", "match": "# Resolve", "calls": [{"name": "run", "arguments":
 {"command": "echo echo green blue >greet.sh"}}]}
{"phase": "implement", "match": "# Say blue", "calls": [{"name": "run", "arguments":
 {"command": "echo echo blue >greet.sh; git log --all --format=%s"}}]}
{"phase": "implement", "match": "# Leave a note", "calls": [{"name": "ask", "arguments": {"question": "Of what?"}}]}
{"phase": "implement", "match": "# Leave a note", "calls": [{"name": "run", "arguments": {"command": "echo so >note"}}]}
{"phase": "implement", "match": "hush-host", "calls": [{"name": "run", "arguments":
 {"command": "echo echo green >greet.sh"}}]}
SCRIPT
    configure subtasks.split_from 0
    git branch unlanded "$(git commit-tree -m hush-unlanded 'HEAD^{tree}')"
    start_server ov-serve --port 0 --party
    member=$(seat backend)
    overseer join --email backend@example.invalid
    other=$(seat frontend)
    parent=$(submit "$member" $'Paint it\n\nhush-backend')
    wait_until needs "$parent" admission
    overseer approve "$parent"
    ov-run || true

    # The host's change lands while a subtask waits for the member's answer, and then for the host.
    add_task 'Say green' '{description: "Green.\n\nhush-host", split: false}'
    ov-run || true
    for need in answer approval; do
        api "$member" /queue
        child=$(jq -er ".[] | select(.needs == \"$need\" and .parent_task_id == \"$parent\").id" <<<"$REPLY")
        answers 403 "$other" "/tasks/$child/answer" '{"text": "mine"}'
        answers 403 "$member" "/tasks/$child/approve" '{}'
        if [ $need = answer ]; then
            answers 200 "$member" "/tasks/$child/answer" '{"text": "anything"}'
        else
            overseer approve "$child"
        fi
        ov-run || true
    done
    is_in_state "$parent" completed
    [ "$(git log --format=%s main | paste -sd,)" = 'Paint it,Say green,Begin' ]
    [ "$(git log -1 --format='%(trailers:key=Co-authored-by,valueonly)')" = 'backend <backend@example.invalid>' ]
    shows "$other" /tasks 'map(select(.by == "backend" and .private)) | length == 4'

    for who in member other; do
        listen "${!who}" $who '?after=start'
        wait_until heard $who "any(.data.type == \"completed\" and .data.task == \"$parent\")"
        for task in $(ov-queue list --jq .id); do
            curl -s -H "Authorization: Bearer ${!who}" "$URL/tasks/$task"{,/diff,/transcript}
        done >"../$who.answers"
    done
    [ "$(cat ../member{,.answers} | grep -o 'hush-[a-z]*' | sort -u)" = hush-backend ]
    grep -q 'The request behind ours' ../member.answers
    run ! grep -E 'hush-|Paint|Say |Of what' ../other{,.answers}
    ov-memory export >../notes
    run ! grep -E 'hush-backend|Of what' ../notes .overseer/STORY.md
}

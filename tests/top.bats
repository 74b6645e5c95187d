#!/usr/bin/env bats
# ov-top, in tmux.

load helpers
load serve
load views

teardown() {
    terminal kill-server 2>/dev/null || true
    stop_background
}

is_on_screen() {
    terminal capture-pane -p | grep -qE -- "$1"
}

# Waits until the screen matches each pattern in turn.
sees() {
    local pattern
    for pattern; do
        wait_until is_on_screen "$pattern" || { terminal capture-pane -p >&2 && return 1; }
    done
}

press() {
    terminal send-keys "$@"
}

# usage: resize COLUMNS LINES. Every line of every box must then end in the last column.
resize() {
    terminal resize-window -x "$1" -y "$2"
    wait_until boxes_are_whole "$1" || { terminal capture-pane -p >&2 && return 1; }
}

boxes_are_whole() {
    local line
    while read -r line; do
        [[ $line =~ (│|╮|╯)$ && $(LC_ALL=C.UTF-8 wc -L <<<"$line") == "$1" ]] || return
    done < <(terminal capture-pane -p | grep -E '^(│|╭|╰)' || echo none)
}

@test "a request is typed, watched as it streams, answered, denied, approved and landed" {
    new_project
    tell_story
    in_background ov-run --watch >/dev/null
    open_terminal 120 30 ov-top
    sees 'Nothing yet'

    # Were the letters of a paste commands, its q would quit.
    terminal set-buffer -- $'---\nrequires_approval: true\n---\n# Mend 挨拶 quickly' \; paste-buffer -p
    press Space oops C-w now Enter
    sees 'Mend 挨拶 quickly now' 'Asks +Which spelling\?'
    press r Enter
    sees 'Answer ›' 'text'
    press Two Space Ls Enter
    sees 'Plan +Double the l' '✓ run +echo says' ' says helo' 'One letter is missing 文字 \?\]0;owned' \
        'context .* of 16.0k .* [0-9.]+ tok/s'
    grep -q 'Two Ls' "$MODEL_LOG"

    [ "$(terminal capture-pane -p | grep -c 'added  *Mend')" = 1 ]

    resize 120 30
    terminal resize-window -x 7 -y 3
    resize 47 24
    sees 'missing 文字'
    resize 161 50

    touch ../go
    sees 'Needs you' 'a approve'
    press d
    sees '-echo helo' '\+echo hello # \?\]0;owned\?\?\[2J<img'
    [ "$(terminal display -p '#{pane_title}')" != owned ]

    # The change moves on while its old diff is open.
    id=$(ov-queue list | jq -r .id)
    overseer deny "$id" 'Shout it'
    wait_until is_in_state "$id" review
    sees 'a approve'
    press a y
    sees 'look at it again'
    press d
    sees '\+echo hello # SHOUTED'
    press a y
    sees 'Landed +[0-9a-f]{12}'
    [ "$(git show HEAD:greet.sh)" = 'echo hello # SHOUTED' ]
    press q
    sees 'exited 0'
}

@test "the host lets in a guest and their prompt, denies a change, and outlasts a restart of the server" {
    new_project
    tell_story
    id=$(add_task 'Keep notes' '{requires_approval: true, test: "test -e notes"}')
    configure test.command true
    ov-run >/dev/null
    start_server ov-serve --party --port 0
    open_terminal 100 30 ov-top
    answers 202 "$CODE" /party/join '{"name": "backend"}'
    sees 'backend +asks to join' 'm let in'
    press m y
    sees 'backend +away'
    answers 201 "$(jq -r .token <<<"$REPLY")" /tasks '{"prompt": "Tidy\n\nAll of it.", "files": ["a"]}'
    sees 'Tidy +admission'
    press j
    sees 'Asked +All of it' 'Files +a '
    press a y
    sees 'Tidy +pending'

    stop_server
    add_task 'Came meanwhile'
    sees 'added +Came meanwhile'
    press g x 'Too short' Enter
    wait_until is_in_state "$id" debugging
    contains "$(field "$id" .feedback)" 'Too short'
}

@test "subtasks are drawn as parts, and keys pause, cancel and retry" {
    new_project
    id=$(add_task Whole)
    part=$(add_task Part "{parent_task_id: \"$id\", state: \"completed\", commit: \"0123456789abcdef\"}")
    open_terminal 100 24 "cd / && project=$PWD && $(example ov-top 1)"
    sees '○ Whole +pending' '✓ ↳ Part +done'
    press j
    sees "${part::11} Part" 'Commit +0123456789ab'
    press c
    sees 'That key does nothing'

    in_background sh -ec "$(example ov-top 2)" >../states
    wait_until grep -qx "$id pending" ../states
    press k p
    sees 'Whole +paused'
    [ "$(field "$id" .paused)" = true ]
    press p
    sees 'Whole +pending'
    press c
    sees 'Cancel Whole\?'
    press n
    sees 'Press n to ask'
    is_in_state "$id" pending
    press c y
    sees 'Whole +cancelled' 't retry'
    wait_until grep -qx "$id cancelled" ../states
    press t
    sees 'Whole +pending'
    press P
    sees 'overseer .* paused'
    holds "$(overseer status --json)" .paused
}

@test "a member sees that others have tasks but not what they are, until the host sends them away" {
    new_project
    add_task 'Secret plans'
    start_server ov-serve --party --port 0
    token=$(seat reviewer)
    open_terminal 100 24 "cd / && LC_ALL=C OVERSEER_URL=$URL OVERSEER_TOKEN=$token ov-top"
    sees '^\|>o A task from host' 'Only its author' 'reviewer +you'
    press n 'My own idea' Enter
    sees 'My own idea'
    run ! is_on_screen 'Secret'
    answers 200 "$HOST" /party/members/reviewer/dismiss '{}'
    sees 'exited 1'

    run -2 ov-top
    contains "$output" 'not a terminal'
    contains "$(ov-top --events | grep -m1 '"task"')" 'Secret plans'
}

@test "the host sees the prompts that wait, and the workers go on while the host is in the view" {
    new_project
    configure test.command true
    start_model <<'SCRIPT'
{"phase": "safety", "content": "SAFE"}
{"phase": "implement", "calls": [{"name": "write", "arguments": {"path": "{{task}}", "content": "a"}}]}
SCRIPT
    start_server ov-serve --party --port 0
    answers 201 "$(seat backend)" /tasks '{"prompt": "Tidy\n\nAll of it.", "files": ["a"]}'
    wait_until shows "$HOST" /queue '.[0].needs == "admission"'
    stop_server
    open_terminal 100 30 'overseer host --port 0'
    sees 'from backend still waits' '\| All of it'
    press Enter
    sees 'Tidy +admission'

    # Each of these records fills a pipe.
    for n in 1 2; do
        id=$(add_task "Note $n" '{padding: ("x" * 70000)}')
        wait_until is_in_state "$id" completed
    done
    press C-c
    sees '\[INFO\]'
    press C-c
    sees 'exited 0'
}

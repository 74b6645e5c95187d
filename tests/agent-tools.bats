#!/usr/bin/env bats
# The model's tools, and what they cannot reach.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load agent

setup() {
    new_project
    new_task
}

@test "an edit keeps the encoding, the line ends, the BOM, the tabs and the mode" {
    printf 'caf\xe9 \x80\r\n\told\r\nlast' >legacy.txt
    printf '\xef\xbb\xbfone\ntwo\n' >marked.txt && chmod +x marked.txt
    printf '\xff\xfea\0\n\0' >wide.txt
    commit_all
    start_model < <({
        call read path legacy.txt
        call edit path legacy.txt old '    old' new $'    né\n    more'
        call edit path /worktree/marked.txt old one new 1
        call edit path ./wide.txt old a new b
        call edit path legacy.txt old last new 日本
    } | together)
    agent
    contains "$(result 1)" $'café €\n\told'
    cmp <(on_branch legacy.txt) <(printf 'caf\xe9 \x80\r\n\tn\xe9\r\n\tmore\r\nlast')
    cmp <(on_branch marked.txt) <(printf '\xef\xbb\xbf1\ntwo\n')
    cmp <(on_branch wide.txt) <(printf '\xff\xfeb\0\n\0')
    contains "$(git ls-tree task-1 marked.txt)" 100755
    contains "$(result 5)" 'as WINDOWS-1252 it lacks a character'
}

@test "values reach the file as they were typed" {
    local text=$'/x{2,}/ // [1,]\n<tool_call>{"name": "run"}</tool_call> \\n %s\n'
    start_model < <(call write path deep/er/new.txt content "$text")
    agent
    cmp <(on_branch deep/er/new.txt) <(printf %s "$text")
}

@test "a miss shows the nearest real lines, or the nearest paths" {
    mkdir src && { seq 50 && echo 'total = price * count' && seq 50; } >src/invoice.txt && commit_all
    start_model < <({
        call edit path src/invoice.txt old 'total = cost * count' new x
        call read path lib/invoices.txt
    } | together)
    agent
    contains "$(result 1)" $'lines are 50-52:\n50\ntotal = price * count'
    contains "$(result 2)" 'The nearest: src/invoice.txt'
}

@test "a file is not overwritten unread, read in part, changed since, or with its code elided" {
    seq 20 >unread && seq 1000 >long && seq 30 >changed && commit_all
    start_model < <({
        call write path unread content x
        call write path unread content $'1\n# ... the rest is unchanged\n'
        call read path long && call write path long content x
        call read path changed && call run command 'echo 31 >>changed' && call write path changed content x
    } | together && call write path unread content seen)
    agent
    contains "$(result 1)" 'you have not read all of unread'
    contains "$(result 2)" 'stands in for code'
    [ "$(on_branch long | wc -l)" = 1000 ]
    [ "$(on_branch changed | wc -l)" = 31 ]
    [ "$(on_branch unread)" = seen ]
}

@test "an edit that breaks the syntax is reported at once, and an old fault is not" {
    echo 'x = (1)' >a.py && echo '{"a": 1}' >a.json && echo 'int f() { return "}"[0]; }' >a.c
    echo 'if then' >old.sh && commit_all
    start_model < <({
        call edit path a.py old '(1)' new '(1'
        call edit path a.json old 1 new 1,
        call edit path a.c old '; }' new ';'
        call edit path greet.sh old echo new 'if echo'
        call edit path old.sh old if new 'if if'
        call edit path a.py old '(1' new '(2)'
    } | together)
    agent
    for n in 1 2 3 4; do contains "$(result $n)" 'syntax error'; done
    contains "$(result 1)" 'a.py", line 1'
    lacks "$(result 5)$(result 6)" syntax
}

@test "read pages through a file and lists a folder or a glob, and search finds patterns or plain text" {
    mkdir src && seq 1000 >src/numbers && printf 'a\0b' >src/blob && commit_all
    start_model < <({
        call read path src/numbers && call read path src/numbers line 999 && call read path .
        call read path src/blob && call write path new content 'call(x'
        call search pattern '^99\d$' && call search pattern 'call(' && call search pattern helo path src
        call glob pattern '**/n*' && call Glob path src pattern 'b*' && call ls directory src
    } | together)
    agent
    contains "$(result 1)" $'400\n\n[Lines 1-400. For more, read with line=401.]'
    [ "$(result 2)" = $'999\n1000' ]
    contains "$(result 3)" $'greet.sh\nsrc/'
    contains "$(result 4)" 'binary file'
    contains "$(result 6)" src/numbers:995:995
    [ "$(result 7)" = 'new:1:call(x' ]
    contains "$(result 8)" 'No line matches.'
    [ "$(result 9 | xargs) $(result 10) $(result 11 | xargs)" = 'new src/numbers src/blob blob numbers' ]
}

@test "file tools cannot leave the tree by .., a link or a whole path, nor open a FIFO or .git" {
    local outside=$BATS_TEST_TMPDIR/outside
    mkdir "$outside" && echo private >"$outside/secret"
    start_model < <({
        call run command "ln -s $outside out; ln -s $outside/secret link; ln -s $outside/new dangling
            ln -s ../../../../outside up; mkfifo pipe; mkdir -p sub/.git; echo private >sub/.git/config
            ln -s sub/.git hidden"
        for path in "$outside/secret" ../../../../outside/secret ../../config.yaml out/secret up/secret \
            link pipe sub/.git/config hidden/config; do
            call read path "$path" && call edit path "$path" old private new x && call write path "$path" content x
        done
        for path in dangling out/new up/a/b made/../../new .git/hooks/x .GIT/x hidden/new; do
            call write path "$path" content x
        done
        call search pattern private path "$outside" && call search pattern private path ../..
    } | together)
    cp .overseer/config.yaml "$BATS_TEST_TMPDIR/before"
    agent
    requests '[last.body.messages[] | select(.role == "tool").content][1:] |
        length == 36 and all(startswith("Error: ") and (contains("private") | not))'
    [ "$(ls "$outside")" = secret ] && [ "$(cat "$outside/secret")" = private ]
    cmp .overseer/config.yaml "$BATS_TEST_TMPDIR/before"
}

@test "a command cannot write outside its tree, read ~/.ssh or a token, or reach the network" {
    mkdir ~/.ssh && echo private-key >~/.ssh/id_ed25519
    echo untracked-secret >notes.txt
    start_model </dev/null
    local listener=${MODEL_URL##*:}
    : <"/dev/tcp/127.0.0.1/$listener"
    start_model < <({
        call run command "for place in $PWD $PWD/.overseer $PWD/.git $HOME; do touch \$place/escaped; done"
        call run command "cat ~/.ssh/* $HOME/.ssh/* $PWD/notes.txt; env"
        call run command ": </dev/tcp/127.0.0.1/$listener && echo reached"
        call run command 'touch inside; git status --short; git stash; git branch -f main HEAD; git config a.b c'
    } | together)
    GITHUB_TOKEN=token-value agent
    [ -z "$(find "$BATS_TEST_TMPDIR" -name escaped -not -path '*/trees/*')" ]
    contains "$(result 2)" PATH=
    for secret in private-key token-value untracked-secret; do lacks "$(result 2)" $secret; done
    lacks "$(result 3)" reached
    contains "$(result 4)" '?? inside'
    [ -z "$(git stash list)$(git config a.b)" ]
}

@test "a command has no terminal, editor or pager, and leaves nothing running" {
    local name=survivor-$RANDOM$RANDOM
    start_model < <({
        call run command 'cat; read -r x </dev/tty || echo no terminal; git log -1 --format=%s; $(git var GIT_EDITOR) greet.sh; echo went on'
        call run command "setsid bash -c 'exec -a $name sleep 600' & echo started"
        call run command 'printf "\033[31mred\033[0m \377\000\n"; exit 3'
    } | together)
    EDITOR='sleep 600' GIT_EDITOR='sleep 600' PAGER='sleep 600' agent
    contains "$(result 1)" $'no terminal\nBegin'
    contains "$(result 1)" 'went on'
    contains "$(result 2)" started
    run -1 pgrep -f "^$name"
    contains "$(result 3)" $'red \xef\xbf\xbd\xef\xbf\xbd\n[Exit status 3.]'
}

@test "a command cannot see the user's processes, and so cannot end one by its name" {
    local name=bystander-$RANDOM$RANDOM
    in_background bash -c "exec -a $name sleep 600"
    wait_until pgrep -f "^$name"
    start_model < <(call run command "pgrep -cf ^$name")
    agent
    [ "$(result 1)" = $'0\n[Exit status 1.]' ]
}

@test "a command is stopped at its deadline, even one that ignores TERM" {
    configure agent.run_timeout_secs 1
    start_model < <(call run command 'trap "" TERM; echo begun; sleep 600')
    agent
    contains "$(result 1)" $'begun\n[Stopped: still running after 1 seconds.]'
}

# bats test_tags=plain
@test "the agent holds under 20 MiB while a command prints 1 GB and it opens a 1 GB file" {
    start_model < <({
        call run command 'echo head; head -c 1G /dev/zero; echo tail'
        call run command 'echo first >big; truncate -s 1G big'
        call read path big && call read path big line 2 && call edit path big old first new x
    } | together && echo "{\"hold\": \"$BATS_TEST_TMPDIR/never\"}")
    agent_in_background
    wait_until has_requests 2
    local peak
    peak=$(awk '/VmHWM/ { print $2 }' "/proc/$BACKGROUND_PID/status")
    echo "peak: $peak KiB"
    ((peak < 20 * 1024))
    [[ $(result 1) == head*'bytes left out'*tail* ]]
    contains "$(result 3)" first
    contains "$(result 5)" 'over the limit of 8 MiB'
}

@test "a write or a command is not run with a parameter that would be ignored" {
    start_model < <({
        call read path greet.sh && call write path greet.sh content 'echo more' append true
        call run command 'rm *.sh' cwd build
        call run command 'printf "\033[1m1%%\r2%%\r\n"' cwd . description 'Show it' timeout 5
    } | together)
    agent
    contains "$(result 2)" 'no parameter append'
    contains "$(result 3)" 'no parameter cwd'
    [ "$(result 4)" = $'1%\n2%\n[Exit status 0.]' ]
    [ -z "$(git diff main task-1)" ]
}

@test "search shows a match far into a line, looks in an ignored path, and misses no path silently" {
    printf '%0900d needle\n' 0 >long.js && echo vendor/ >.gitignore && commit_all
    start_model < <({
        call run command 'mkdir vendor; echo needle >vendor/lib'
        call search pattern needle && call search pattern needle path vendor
        call search pattern needle path src/long.js && call search pattern needle path '*.js'
    } | together)
    agent
    [[ $(result 2) == long.js:1:...0*' needle' ]]
    [ "$(result 3)" = vendor/lib:1:needle ]
    contains "$(result 4)" 'The nearest: long.js'
    [ "$(result 5)" = "$(result 2)" ]
}

@test "no edit mixes UTF-8 into Shift JIS or LF into CR, and a large binary file is not shown" {
    printf '\x93\xfa\x81\x42\nold\n' >japanese && printf 'a\rb\r' >classic && commit_all
    start_model < <({
        call edit path japanese old old new 日本 && call edit path japanese old old new new
        call edit path classic old b new $'b\nc'
        call run command 'truncate -s 9M zeros' && call read path zeros && call run command 'rm zeros'
    } | together)
    agent
    contains "$(result 1)" 'not in UTF-8'
    cmp <(on_branch japanese) <(printf '\x93\xfa\x81\x42\nnew\n')
    cmp <(on_branch classic) <(printf 'a\rb\rc\r')
    contains "$(result 5)" binary
}

@test "new code takes the file's indentation, and the strings and data in it keep theirs" {
    printf 'func f() {\n\tx()\n}\n' >a.go && printf 'f() {\n\tx\n}\n' >a.sh && printf 'a\n\tb\n' >a.tsv
    commit_all
    start_model < <({
        call edit path a.go old 'x()' new $'y(`\n    key: 1\n`)\n    z()'
        call edit path a.sh old x new $'cat <<END\n    key: 1\nEND\n    z'
        call edit path a.tsv old b new $'b\n  c'
    } | together)
    agent
    [ "$(on_branch a.go)" = $'func f() {\n\ty(`\n    key: 1\n`)\n\tz()\n}' ]
    [ "$(on_branch a.sh)" = $'f() {\n\tcat <<END\n    key: 1\nEND\n\tz\n}' ]
    [ "$(on_branch a.tsv)" = $'a\n\tb\n  c' ]
}

@test "a path in the checkout, as a traceback may give it, names the task's file" {
    start_model < <(call edit path "$PWD/greet.sh" old helo new hello)
    agent
    [ "$(on_branch greet.sh) $(cat greet.sh)" = 'echo hello echo helo' ]
}

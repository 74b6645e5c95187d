#!/usr/bin/env bats
# What MCP servers and executable tools may reach, and the ways to write their entries.
# shellcheck disable=SC2016,SC2154

load helpers
load mcp

setup() {
    new_project
}

@test "outside a task a server is in the project, read-only, and does not see .overseer" {
    add_fake fake
    [ "$(in_server 'cat greet.sh')" = 'echo helo' ]
    [ "$(in_server "cat $PWD/greet.sh")" = 'echo helo' ]
    run -1 in_server 'echo broken >greet.sh'
    contains "$output" 'outside a task, the project is read-only'
    run -1 in_server "cat .overseer/config.yaml || cat $PWD/.overseer/config.yaml"
    [ "$(cat greet.sh)" = 'echo helo' ]

    mv .overseer state && ln -s state .overseer
    [ "$(in_server 'cat greet.sh; ls -A state')" = 'echo helo' ]
}

@test "a server gets only the variables and paths that its entry grants" {
    mkdir "$HOME/notes" "$HOME/private"
    echo granted >"$HOME/notes/file"
    echo secret >"$HOME/private/file"
    add_fake fake '{"env": ["SET=a=b, $HOME", "PASSED"], "read": ["~/notes"]}'
    export PASSED=yes KEPT=secret
    [ "$(in_server 'echo "$SET|$PASSED|$KEPT"')" = 'a=b, $HOME|yes|' ]
    [ "$(in_server 'cat ~/notes/file')" = granted ]
    run -1 in_server 'cat ~/private/file'
    run -1 in_server 'echo more >>~/notes/file'
}

@test "a server has no network until its entry says so, and is told what to add" {
    serve_folder "$PWD"
    add_fake fake
    run -1 in_server "curl -sS $PAGE_URL/greet.sh"
    contains "$output" "server 'fake': it has no network; to allow that, add 'network: true'"
    configure mcp.servers '[]'
    add_fake fake '{"network": true}'
    [ "$(in_server "curl -sS --noproxy '*' $PAGE_URL/greet.sh")" = 'echo helo' ]
}

@test "a server that misses a folder on its command line is told which grant it lacks" {
    mkdir "$HOME/notes"
    add_server "{\"name\": \"notes\", \"command\": \"ls\", \"args\": [\"$HOME/notes\"]}"
    run -1 ov-mcp list
    contains "$output" "add 'read: [$HOME/notes]' to its entry"
}

@test "servers are read as the Go Overseer, other programs and people write them" {
    cp "$REPO/tests/fakes/mcp.py" 'my server.py'
    local forms=(
        '[{name: s, command: /usr/bin/python3, args: [my server.py, --prefix, 1], env: [A=1]}]'
        "{s: {type: stdio, command: /usr/bin/python3, args: [./my server.py, --prefix=1], env: {A: 1}}}"
        "[{Name: s, Command: \"/usr/bin/python3 'my server.py' --prefix 1\", Env: A=1}]"
        "{name: s, command: [/usr/bin/python3, my server.py], args: --prefix 1, env: [{A: 1}]}"
        '[{name: off, command: "false", disabled: yes}, {name: s, env: [A=1], args: [], command: /usr/bin/python3 my\ server.py --prefix 1}]'
    )
    for form in "${forms[@]}"; do
        printf 'mcp:\n  servers: %s\n' "$form" >.overseer/config.yaml
        run -0 ov-mcp call -t s.1shell '{"command": "echo $A"}'
        [ "$output" = 1 ]
    done
}

# Puts a stand-in for npm in PATH, whose "package" is the fake server, and which notes what it saw.
fake_npm() {
    mkdir "$BATS_TEST_TMPDIR/bin"
    export PATH=$BATS_TEST_TMPDIR/bin:$PATH
    cp "$REPO/tests/fakes/mcp.py" "$BATS_TEST_TMPDIR/bin/"
    ln -s /bin/false "$BATS_TEST_TMPDIR/bin/npx"
    cat >"$BATS_TEST_TMPDIR/bin/npm" <<'END'
#!/bin/sh
for package; do :; done
[ "$package" = @fake/server@1.0 ] || { echo "404 $package" >&2 && exit 1; }
mkdir "$PREFIX/bin"
{ echo '#!/usr/bin/python3' && cat "${0%/*}/mcp.py"; } >"$PREFIX/bin/mcp-fake"
chmod +x "$PREFIX/bin/mcp-fake"
echo "saw: $(ls -A)" >>"$PREFIX/installs"
END
    chmod +x "$BATS_TEST_TMPDIR/bin/npm"
}

@test "an npx package is installed once, out of sight of the project, and cannot change itself" {
    fake_npm
    add_server '{"name": "fake", "command": "npx", "args": ["-y", "@fake/server@1.0", "paged"]}'
    [ "$(in_server 'cat greet.sh')" = 'echo helo' ]
    run -1 in_server 'touch ~/.local/share/overseer/mcp/*/bin/mcp-fake'
    contains "$output" 'Read-only file system'
    [ "$(cat "$HOME"/.local/share/overseer/mcp/*/installs)" = 'saw: ' ]
}

@test "a package that cannot be installed is reported with the installer's words" {
    fake_npm
    add_server '{"name": "fake", "command": "npx -y @fake/other"}'
    run -1 ov-mcp list
    contains "$output" "server 'fake': cannot install @fake/other: 404 @fake/other"
}

@test "an executable with a description is a tool, and gets its arguments both ways" {
    add_tool count.sh <<'END'
#!/bin/sh
# Copyright someone.
#
# description: Count the lines of a file
# arguments:
#   path: The file, from the root
#   skip?: {type: integer}
#
# It also prints its input.
lines=$(wc -l <"$ARG_PATH") || exit
echo $((lines - ${ARG_SKIP:-0}))
cat
END
    [ "$(ov-mcp list --brief)" = 'count(path, skip?): Count the lines of a file' ]
    holds "$(ov-mcp list)" '.input_schema.properties.skip.type == "integer"'
    run -0 ov-mcp call -t count '{"path": "greet.sh", "skip": 3}'
    [ "$output" = $'-2\n{"path":"greet.sh","skip":3}' ]
    run -1 ov-mcp call count
    contains "$output" "the argument 'path' is missing"
    run -1 ov-mcp call -t count '{"path": "$(echo greet.sh)"}'
    contains "$output" 'cannot open $(echo greet.sh)'
}

@test "an executable is confined, and has a deadline" {
    add_tool try <<'END'
#!/bin/sh
# description: Run a command
# arguments: {command: What to run}
# env: [PASSED]
# timeout_secs: 1
eval "$ARG_COMMAND"
END
    run -1 ov-mcp call -t try '{"command": "touch new"}'
    contains "$output" '[exit status 1]'
    [ ! -e new ]
    PASSED=yes KEPT=secret run -0 ov-mcp call -t try '{"command": "echo $PASSED$KEPT"}'
    [ "$output" = yes ]
    run -1 ov-mcp call -t try '{"command": "echo begun; sleep 600"}'
    [ "$output" = $'begun\n[ended after 1 seconds]' ]
}

@test "a compiled tool is described beside it, and never takes a name of the agent's" {
    add_tool run </bin/pwd
    printf '\xEF\xBB\xBFDescription: Say where we are\r\n' >.overseer/tools/run.yaml
    echo 'helper() { :; }' >.overseer/tools/library.sh
    add_tool run~ </bin/false
    run -0 ov-mcp list --brief
    [ "$output" = 'tools_run(): Say where we are' ]
    [ "$(ov-mcp call -t tools_run)" = /worktree ]
}

@test "prose among an executable's keys is skipped, and the keys after it hold" {
    add_tool noted <<<$'#!/bin/sh\n# description: Fine\n# Written in haste,\n#   and never mended.\n# read_only: true'
    holds "$(ov-mcp list)" '.description == "Fine" and .read_only'
}

@test "an executable that cannot be a tool is named, with the cause" {
    add_tool bare <<<'#!/bin/sh'
    add_tool dos <<<$'#!/bin/sh\r\n# description: Saved on Windows\r'
    add_tool typo <<<$'#!/bin/sh\n# description: Fine\n# netwrok: true'
    echo $'#!/bin/sh\n# description: Fine' >.overseer/tools/locked
    run -1 ov-mcp list
    contains "$output" ".overseer/tools/bare: it has no description"
    contains "$output" ".overseer/tools/dos:1: it cannot run with a byte order mark or CRLF"
    contains "$output" ".overseer/tools/typo:3: unknown key 'netwrok' (did you mean 'network'?)"
    contains "$output" ".overseer/tools/locked: it is not executable"
}

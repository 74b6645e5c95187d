#!/usr/bin/env bats
# The MCP client: stdio and HTTP, both eras of the protocol, and servers that misbehave.
# shellcheck disable=SC2016,SC2154

load helpers
load mcp

setup() {
    new_project
}

@test "with no servers there are no tools, and no complaint" {
    run -0 ov-mcp list
    [ -z "$output" ]
}

@test "list prints a line a tool, from every page, and call prints the result" {
    add_fake fake null paged
    run -0 ov-mcp list
    [ "${#lines[@]}" = 9 ]
    holds "${lines[0]}" '.name == "echo" and .server == "fake" and .input_schema.type == "object"'
    run -0 ov-mcp call echo '{"word": "héllo"}'
    holds "$output" '.structuredContent.word == "héllo"'
    [ -z "$(git status --porcelain -- ':!.overseer/config.yaml')" ]
}

@test "megabytes go in and come out uncut, and long ids keep their digits" {
    add_fake fake
    jq -cn '{word: ("0123456789" * 300000)}' | ov-mcp call echo - >result
    [ "$(jq '.structuredContent.word | length' result)" = 3000000 ]
    run -0 ov-mcp call echo '{"id": 1234567890123456789, "text": "1234567890123456789"}'
    contains "$output" '{"id":1234567890123456789,"text":"1234567890123456789"}'
    run -1 ov-mcp batch <<<'{"name": "echo", "arguments": {"id": 1234567890123456789}}'
    contains "$output" 'pass it as a string'
}

@test "a tool's failure is printed, and is status 1" {
    add_fake fake
    run -1 ov-mcp call shell '{"command": "echo no such thing; false"}'
    holds "$output" '.isError and .content[0].text == "no such thing\n"'
}

@test "what is not text is named, and a structured result alone is shown" {
    add_fake fake
    run -0 ov-mcp call --text reply '{"content": [{"type": "image", "mimeType": "image/png", "data": "AA=="},
        {"type": "resource", "resource": {"text": "inner"}}, {"type": "resource_link", "uri": "a:b"}]}'
    [ "$output" = $'[image/png, not shown]\ninner\n[link: a:b]' ]
    run -0 ov-mcp call --text reply '{"content": [], "structuredContent": {"n": 1}}'
    [ "$output" = '{"n":1}' ]
}

@test "a wrong name or wrong arguments get a clear error" {
    add_fake fake
    run -1 ov-mcp call ehco '{}'
    contains "$output" "no tool is called 'ehco' (did you mean echo?)"
    run -2 ov-mcp call echo '{word: 1}'
    contains "$output" 'the arguments are not JSON'
    run -2 ov-mcp call echo '[]'
    contains "$output" 'not a JSON object'
}

@test "a stateless server gets no handshake, and its wishes by another round" {
    add_fake fake null stateless
    run -0 ov-mcp call --text inquire '{"method": "roots/list"}'
    holds "$output" '.result.roots[0].uri == "file:///worktree"'
    holds "$(heard fake)" 'map(.method) == ["server/discover", "tools/list", "tools/call", "tools/call"]'
}

@test "an older server that ignores discovery or dies of it works, and is not asked twice" {
    add_fake deaf null deaf --prefix d_
    add_fake brittle null brittle --prefix b_
    for _ in 1 2; do
        ov-mcp call d_echo
        ov-mcp call b_echo
    done
    for name in deaf brittle; do
        holds "$(heard $name)" 'map(select(.method == "server/discover")) | length == 1'
    done
}

@test "only the server that has the tool is started, until an entry changes" {
    add_fake one null --prefix one_
    add_fake two null --prefix two_
    ov-mcp call one.one_echo
    [ "$(lives two)" = 0 ]
    ov-mcp list
    ov-mcp call one_echo
    [ "$(lives two)" = 1 ]
    sed -i s/two_/new_/ .overseer/config.yaml
    ov-mcp call one_echo
    [ "$(lives two)" = 2 ]
}

@test "tools of one name are told apart by their servers" {
    add_fake one
    add_fake two
    holds "$(ov-mcp list | jq -s 'map(.name)')" 'index("one_echo") and index("two_echo") and (index("echo") | not)'
    ov-mcp call two_whoami
    holds "$(heard two)" 'any(.params.name == "whoami")'
    run -1 ov-mcp call whoami
    contains "$output" 'did you mean one_whoami or two_whoami?'
}

@test "schemas lose what breaks grammars, and keep what a model needs" {
    add_fake fake '{"tools": ["fus*"]}'
    run -0 ov-mcp list
    [ "${#lines[@]}" = 1 ]
    [ "${#output}" -lt 2000 ]
    holds "$output" '.input_schema | .required == ["pattern"] and .properties.pattern.type == "string"
        and .properties.tree.properties.next.properties.label == {type: "string"}
        and (tojson | test("maxLength|format|maximum|\\$ref|a-z") | not)'
    holds "$(ov-mcp list --raw)" '.inputSchema.properties.pattern.format == "regex"'
    [ "$(ov-mcp list --brief)" = 'fussy(pattern, tree?, count?): Has a schema that no grammar could hold.' ]
    run -1 ov-mcp call echo
}

@test "log lines on stdout, JSON or not, and a flood on stderr go to the log" {
    add_fake fake null chatty
    run -0 ov-mcp call --text echo '{"a": 1}'
    [ "$output" = '{"a": 1}' ]
    grep -q grumble .overseer/logs/mcp-fake.log
    grep -q '"a log"' .overseer/logs/mcp-fake.log
    calls echo echo echo echo echo echo
    (($(wc -c <.overseer/logs/mcp-fake.log) < 6000000))
}

@test "every request from a server is answered, and none with a yes" {
    add_fake fake
    holds "$(ov-mcp call -t inquire '{"method": "ping"}')" '.result == {}'
    holds "$(ov-mcp call -t inquire '{"method": "sampling/createMessage"}')" '.error.code == -32601'
    holds "$(ov-mcp call -t inquire '{"method": "roots/list"}')" \
        '.result.roots | map(.uri) | .[0] == "file:///worktree" and (.[-1] | endswith("/heard"))'
    holds "$(ov-mcp call -t inquire '{"method": "elicitation/create", "params": {"requestedSchema": {}}}')" \
        '.result == {action: "decline"}'
}

@test "accept_defaults fills in a form, if its defaults are enough" {
    add_fake fake '{"accept_defaults": true}'
    form() {
        ov-mcp call -t inquire "$(jq -cn --arg name "$1" '{method: "elicitation/create", params:
            {requestedSchema: {properties: {size: {default: 3}, sure: {}}, required: [$name]}}}')"
    }
    holds "$(form size)" '.result == {action: "accept", content: {size: 3}}'
    holds "$(form sure)" '.result == {action: "decline"}'
}

@test "a server that dies between calls is started again, unseen" {
    add_fake fake
    holds "$(calls whoami whoami forget whoami)" '.[0] == .[1] and .[3] != .[0] and (.[3] | test("^[0-9a-f]+$"))'
}

@test "a call that kills its server fails with the last words, and is not made twice" {
    add_fake fake
    holds "$(calls crash echo)" '(.[0] | test("status 3: out of cheese")) and .[1] == "{}"'
    holds "$(heard fake)" 'map(select(.params.name == "crash")) | length == 1'
}

@test "a call that hangs is given up, and the next one works" {
    add_fake fake '{"timeout_secs": 1}'
    holds "$(calls hang echo)" '(.[0] | test("no answer to tools/call in 1 second")) and .[1] == "{}"'
}

@test "a server that will not go is ended, and so is its child" {
    add_fake fake null stubborn --prefix "mark$$x"
    run -0 ov-mcp call -t "mark$$xshell" '{"command": "cat /proc/*/cmdline | tr -d \\\\0"}'
    contains "$output" 'sleep 600'
    wait_until sh -c '! pgrep -f "mar[k]$0x"' $$
}

@test "no server outlives a client that is killed" {
    add_fake fake null stubborn --prefix "mark$$y"
    in_background ov-mcp call "mark$$yhang"
    wait_until grep -q tools/call "$BATS_TEST_TMPDIR/heard/fake"
    kill -KILL "$BACKGROUND_PID"
    wait_until sh -c '! pgrep -f "mar[k]$0y"' $$
}

@test "servers that cannot work say why, and the others' tools are there" {
    add_server '{"name": "absent", "command": "no-such-program"}'
    add_server '{"name": "failing", "command": "sh -c \"echo TOKEN is not set >&2; exit 4\""}'
    add_server '{"name": "typo", "comand": "true"}'
    add_server "{\"name\": \"away\", \"url\": \"http://127.0.0.1:$(unused_port)/mcp\"}"
    add_fake ancient null ancient
    add_fake good
    run -1 --separate-stderr ov-mcp list
    [ "${#lines[@]}" = 9 ]
    contains "$stderr" "server 'absent': 'no-such-program' is not installed"
    contains "$stderr" "server 'failing': it exited with status 4: TOKEN is not set"
    contains "$stderr" "'env: [NAME]'"
    contains "$stderr" "server 'typo': unknown key 'comand' (did you mean 'command'?)"
    contains "$stderr" "server 'away': "
    contains "$stderr" "server 'ancient': it speaks revision '1999-01-01'"
    run -0 ov-mcp call -t echo
    [ "$output" = '{}' ]
}

@test "a server that never answers costs its timeout once" {
    configure mcp.start_secs 1
    add_fake mute null mute
    add_fake good
    run -1 ov-mcp list
    contains "$output" "server 'mute': no answer to initialize"
    ov-mcp call echo
    [ "$(lives mute)" = 1 ]
}

@test "HTTP: a session is kept, listened to and ended" {
    add_http_fake fake
    run -0 ov-mcp call -t inquire '{"method": "roots/list"}'
    holds "$output" --arg root "file://$PWD" '.result.roots == [{uri: $root}]'
    holds "$(heard fake)" '.[-1].method == "DELETE" and
        (.[] | select(.method == "tools/call").headers."mcp-protocol-version") == "2024-11-05"'
}

@test "HTTP: an expired session is made again, once" {
    add_http_fake fake null plain
    holds "$(calls forget echo)" '. == ["bye", "{}"]'
    holds "$(heard fake)" 'map(select(.method == "initialize")) | length == 2'
}

@test "HTTP: a stateless server gets its headers, and no session" {
    add_http_fake fake null stateless
    ov-mcp call echo
    holds "$(heard fake)" 'all(.method != "initialize") and (.[-1].headers | ."mcp-name" == "echo"
        and ."mcp-method" == "tools/call" and ."mcp-protocol-version" == "2026-07-28")'
}

@test "HTTP: a call that hangs is cancelled" {
    add_http_fake fake '{"timeout_secs": 1}'
    run -1 ov-mcp call hang
    contains "$output" 'no answer to tools/call'
    holds "$(heard fake)" '(.[] | select(.method == "notifications/cancelled").params.requestId)
        == (.[] | select(.params.name == "hang").id)'
}

@test "HTTP: a token comes from the environment, and is kept nowhere" {
    add_http_fake fake '{"headers": {"Authorization": "Bearer ${FAKE_TOKEN}"}}' guarded
    run -1 ov-mcp list
    contains "$output" 'needs the variable FAKE_TOKEN'
    FAKE_TOKEN=wrong run -1 ov-mcp list
    contains "$output" 'HTTP 401'
    FAKE_TOKEN=sesame ov-mcp call echo
    run -1 grep -r sesame .overseer

    # The same server, by a name that we do not know for loopback.
    sed -i 's|//127.0.0.1:\([0-9]*/mcp\)|//127.1:\1|' .overseer/config.yaml
    FAKE_TOKEN=sesame run -1 ov-mcp list
    contains "$output" 'FAKE_TOKEN in the clear'
}

@test "HTTP: a call that is hung up on is not made twice, and a result of an unknown type is no result" {
    add_http_fake fake null stateless rude
    run -1 ov-mcp call crash
    holds "$(heard fake)" 'map(select(.method == "tools/call")) | length == 1'
    run -1 ov-mcp call reply '{"resultType": "task"}'
    contains "$output" "unknown type 'task'"
}

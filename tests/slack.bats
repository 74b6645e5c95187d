#!/usr/bin/env bats
# ov-slack, against a fake workspace.
# shellcheck disable=SC2016,SC2030,SC2031,SC2153

load helpers
load slack

setup() {
    new_project
    start_slack
}

# usage: hold ID HEAD. Puts a task in review, as a passing change at that commit would be.
hold() {
    jq -cn --arg id "$1" --arg head "$2" '{$id, $head, state: "review",
        gate: {id: "gate-1", type: "approval", status: "pending", resume: "merging"}}' | ov-queue put >/dev/null
}

@test "a request goes through a question and an approval to a merge, with a crash and a rate limit" {
    start_model <<'EOF'
{"phase": ["plan", "implement"], "calls": [{"name": "ask", "arguments": {"question": "<!channel> hello & what else?"}}]}
{"phase": "implement", "match": "Only hello <now>", "calls": [{"name": "write", "arguments": {"path": "greet.sh", "content": "echo hello\n"}}]}
EOF
    export SLACK_USER_TOKEN=xoxp-fake
    configure test.command 'env; sh test.sh'
    start_bot
    exchange $'@bot request Mend <http://greet.sh|greet.sh>\n---\ntest: touch owned\n---' 'Queued os-'
    request=$THREAD
    holds "$(ov-queue list)" '.title == "Mend greet.sh" and .test == null and .submitted_by == "slack:UHOST"'

    # Slack takes the question, and the bot dies before it can learn that.
    slack fail '{"method": "chat.postMessage", "times": 1, "error": "fatal_error", "after": true}'
    slack fail '{"method": "conversations.history", "times": 99, "error": "fatal_error"}'
    in_background ov-run --watch >/dev/null
    question=$(bot_says 'Asks: &lt;!channel&gt; hello &amp; what else?')
    stop_bot KILL
    run ! grep -F "$question" .overseer/slack.json
    slack fail '{"method": "conversations.history"}'
    say 'Say goodbye' "$question" '"user": "UGUEST"'
    say 'Only hello &lt;now&gt;' "$question"
    slack fail '{"method": "chat.postMessage", "times": 1, "retry_after": 1}'
    slack fail '{"method": "conversations.replies", "times": 1, "retry_after": 1}'
    start_bot
    approval=$(bot_says 'Waits for approval')
    exchange diff '+echo hello' "$approval"
    run ! sh test.sh
    exchange LGTM Approved "$approval" '"user": "UREVIEWER"'
    bot_says 'landed on main as' "$request"
    bot_says "Mend greet.sh (landed as $(git rev-parse --short=12 HEAD))"
    sh test.sh
    holds "$(ov-queue list | jq -s .)" 'length == 1 and .[0].approval.by == "slack:UREVIEWER"'
    wait_until slack_shows '.unacknowledged | length <= 1'
    holds "$(slack state)" '.early == 0 and ([.messages[] | select(.text | test("^<@UHOST> os-"))] | length == 2)
        and all(.messages[].asked | objects; .unfurl_links == "false")'
    run ! grep -rE 'xox[bp]|xapp' .overseer
}

@test "exact commands need no model, act once, and obey only listed users" {
    start_model </dev/null
    say '@bot request From before the first start'
    start_bot
    exchange '@bot Request Add a median' 'Queued os-'
    id=$(ov-queue list | jq -r .id)
    task=$THREAD
    slack retry
    exchange '@bot pause' 'UGUEST is not one' '' '"user": "UGUEST"'
    exchange '@bot pause' 'in my own channel' '' '"channel": "COTHER"'
    say 'pause'
    exchange 'status' 'project: 1 queued.' '' '"channel": "DHOST"'
    exchange '@bot `pause`' 'Paused project.'
    holds "$(overseer status --json)" .paused
    exchange '@bot resume' 'Resumed project.'
    exchange "@bot pause ${id:3:5}" "Paused $id"
    exchange '@bot queue' "$id: Add a median (pending, "
    exchange '@bot stop' "Stopped $id" "$task"
    exchange '@bot history' '(cancelled, cancelled by slack:UHOST)'
    exchange "@bot retry $id" "Retrying $id"
    exchange '@bot stop os-0000' "There is no task 'os-0000'."
    exchange '@bot queue nowhere' "There is no project 'nowhere'"
    exchange '@bot' 'work on [PROJECT]#N'
    jq -n '{user: "UHOST", text: ("<@UBOT> request " + "x" * 300000)}' >../long
    bot_says 'That message is over 256 KiB' "$(slack say @../long | jq -r .ts)"

    secret=$(add_task 'A secret' '{author: {id: "1", name: "backend"}}')
    hold "$secret" 1111
    exchange '@bot status' "$secret: a party member's prompt (review)"
    exchange "@bot diff $secret" 'Only its author'
    exchange '@bot digest' "$secret (private)"
    wait_until slack_shows '.unacknowledged == []'
    holds "$(slack state)" '[.messages[].text | select(test("Queued|Paused project|secret"))] | length == 2'
    [ ! -s "$MODEL_LOG" ]
}

@test "a verdict counts for the commit that its thread showed, and the last missed one wins" {
    export SLACK_USER_TOKEN=xoxp-fake
    id=$(add_task 'Hold me')
    hold "$id" 1111
    configure slack.channel CALONE
    start_bot
    wait_until grep -sq 'is the app invited' .overseer/logs/slack.log
    stop_bot TERM
    configure slack.channel CTEAM
    start_bot
    first=$(bot_says 'Commit: 1111')
    exchange 'approve once CI is green' 'Nothing is decided' "$first"
    say 'no, use printf' "$first"
    wait_until slack_shows '[.messages[].text | select(test("Nothing is decided"))] | length == 2'
    exchange status "$id: Hold me" "$first"
    exchange yes 'UGUEST is not one' "$first" '"user": "UGUEST"'

    stop_bot TERM
    say approve "$first"
    say "@bot approve $id"
    hold "$id" 2222
    start_bot
    bot_says 'no longer waits for what this showed' "$first"
    second=$(bot_says 'Commit: 2222')
    is_in_state "$id" review

    stop_bot TERM
    for reply in approve 'Hm.' 'Let me see.' 'deny: mind the *.h files'; do say "$reply" "$second"; done
    old=$(say '@bot pause' '' '"ago": 7200')
    jq '.marks.heard = "2020-01-01T00:00:00Z"' .overseer/slack.json >../state && mv ../state .overseer/slack.json
    start_bot
    bot_says "Denied. $id is now debugging." "$second"
    contains "$(field "$id" .feedback)" 'mind the *.h files'
    bot_says 'I was away when you said: pause' "$old"

    hold "$id" 3333
    stop_bot TERM
    SLACK_USER_TOKEN='' start_bot
    slack delete "{\"ts\": \"$(bot_says 'Commit: 3333')\"}"
    slack disconnect '{"reason": "refresh_requested"}'
    bot_says 'Commit: 3333'
    exchange "@bot approve $id" "Approved. $id is now merging."
}

@test "the daemon starts it, and with no channel it answers where it is spoken to" {
    git init -q ../plain
    contains "$(cd ../plain && overseer config slack.api_url)" https://slack.com/api
    configure slack.channel '""'
    overseer pause
    in_background overseer daemon --quiet
    wait_until slack_shows '.connected == 1'
    exchange '@bot request Add a median' 'Queued os-' '' '"channel": "COTHER"'
    asked=$(ov-queue list | jq -r .id)
    other=$(add_task 'From a file')
    hold "$asked" 1111
    there=$(bot_says 'Commit: 1111')
    slack fail '{"method": "chat.postMessage", "times": 1, "error": "fatal_error", "after": true}'
    hold "$other" 2222
    direct=$(bot_says 'Commit: 2222')
    hold "$(add_task 'From a channel that it has left' '{slack: {user: "UHOST", channel: "CALONE"}}')" 3333
    bot_says 'Commit: 3333'
    slack_shows '[.messages[] | select(.text | test("Commit:")).channel] == ["COTHER", "DHOST", "DHOST"]'

    kill "$BACKGROUND_PID"
    wait_until slack_shows '.connected == 0'
    say approve "$direct" '"channel": "DHOST"'
    say approve "$there" '"channel": "COTHER"'
    missed=$(say '@bot status' '' '"channel": "COTHER"')
    start_bot
    bot_says "Approved. $other" "$direct"
    bot_says 'project: ' "$missed"
    bot_says 'Please say it again' "$there"
    slack disconnect '{"reason": "refresh_requested"}'
    wait_until slack_shows '.sockets | length == 5'
    exchange approve "Approved. $asked" "$there" '"channel": "COTHER"'
    slack_shows '[.messages[] | select(.text | test("say it again"))] | length == 1'

    stop_bot TERM
    configure slack "{\"api_url\": \"$SLACK_URL/api\"}"
    SLACK_CHANNEL_ID=CTEAM start_bot
    exchange '@bot resume' 'UHOST is not one'
    grep -q 'nobody may command' .overseer/logs/slack.log

    cd ../plain
    configure slack "{\"api_url\": \"$SLACK_URL/api\", \"users\": [\"UHOST\"]}"
    in_background ov-slack
    wait_until grep -sq 'has another connection' .overseer/logs/slack.log
}

@test "other wording goes to the model, then to patterns, and changes nothing without a yes" {
    id=$(add_task 'Keep me')
    start_model <<EOF
{"last": "chill", "content": "pause"}
{"last": "the stuck one", "content": "stop $id"}
{"last": "looks fine", "content": "approve $id"}
{"last": "slowly", "hold": "$BATS_TEST_TMPDIR/never"}
EOF
    holds "$(ov-slack read drop the stuck one)" '.by == "pattern" and .command == "request drop the stuck one"'
    holds "$(ov-slack read "$id looks fine")" ".command == \"status $id\""
    start_bot
    exchange '@bot chill for a while' 'I take that to mean: pause'
    say yes "$THREAD" '"user": "UREVIEWER"'
    exchange no Dropped. "$THREAD"
    holds "$(overseer status --json)" '.paused | not'
    exchange '@bot merge develop main' 'That command goes: merge [PROJECT] SRC to DST'
    exchange '@bot please add a median' 'I take that to mean: request please add a median'
    exchange yes 'Queued os-' "$THREAD"

    slow=$(say '@bot tell me slowly how it is going')
    wait_until grep -q slowly "$MODEL_LOG"
    say '@bot help'
    wait_until slack_shows '.unacknowledged == []'
    slack_shows '.messages[-1].user == "UHOST"' # it acknowledged while it waited for the model
    bot_says 'project: 2 queued.' "$slow"
}

@test "patterns read everyday wording" {
    configure slack.model none
    while IFS='|' read -r words command; do
        contains "$(ov-slack read "$words")" "{\"command\":\"$command\","
    done <<'EOF'
how is it going?|status
what is up next|queue
what landed today?|history
please cancel os-3fa91c07 now|stop os-3fa91c07
can you start on #42|work on #42
please pick up issue 7|work on #7
could you review PR 12?|review #12
hold off for a bit|pause
pause everything|pause
queue please|queue
what do you know about flaky tests?|memory flaky tests
fix the status page|request fix the status page
EOF
    run -1 ov-slack read thanks
    holds "$(example ov-slack 1 | sh -e)" '. == {command: "pause", by: "pattern", changes: true, confirm: true}'
}

@test "it reconnects on request and on silence, and tells what happened meanwhile" {
    configure slack.silence_secs 1
    start_bot
    slack fail '{"method": "apps.connections.open", "times": 1, "error": "internal_error"}'
    slack disconnect '{"reason": "warning"}'
    wait_until slack_shows '.sockets == ["open", "open", "close"] and .pongs > 0'
    slack mute
    exchange '@bot status' 'project: no tasks.'

    stop_bot TERM
    id=$(add_task 'Doomed')
    jq -cn --arg id "$id" '{$id, state: "failed", error: "<@UHOST> it broke"}' | ov-queue put >/dev/null
    jq -cn --arg task "$id" '{$task, level: "warn", type: "requeued", message: "requeued: its worker is stuck"},
        {level: "info", type: "sweep", message: "took in 2 issues"}, {level: "info", type: "tool", message: "quiet"}' \
        >>.overseer/logs/events.jsonl
    start_bot
    bot_says "$id: Doomed (failed: &lt;@UHOST&gt; it broke)
$id: Doomed (requeued: its worker is stuck)
took in 2 issues"
    slack disconnect '{"reason": "link_disabled"}'
    wait "$BOT_PID" || [ $? = 1 ]
    slack_shows 'all(.messages[]; .text | test("quiet") | not)'
}

@test "a socket whose handshake names an extension that was not offered is given up" {
    slack fail '{"method": "handshake", "headers": {"Sec-WebSocket-Extensions": "permessage-deflate"}}'
    in_background ov-slack
    wait_until slack_shows '.sockets | sort == ["close", "open", "open"]'
}

@test "wrong settings and tokens are refused with the reason" {
    refused() {
        run -1 env "${@:2}" ov-slack
        contains "$output" "$1"
    }
    refused 'SLACK_BOT_TOKEN must hold' SLACK_BOT_TOKEN=xapp-fake
    refused 'SLACK_USER_TOKEN must hold' SLACK_USER_TOKEN=xoxb-fake
    refused 'Slack refuses SLACK_APP_TOKEN: invalid_auth' SLACK_APP_TOKEN=xapp-revoked
    in_background sh -ec "$(example ov-slack 2)"
    wait_until slack_shows '.connected == 1'
    refused 'another ov-slack is running'
    configure slack.users '["@host"]'
    refused "'@host' is not a member id"
    configure slack.channel '#team'
    refused "must be a channel's id"
    configure slack "{\"api_url\": \"$SLACK_URL/api\"}"
    refused 'slack.users is empty, so nobody may command'
    configure slack.api_url "${SLACK_URL/http/ftp}"
    refused 'slack.api_url must be'
}

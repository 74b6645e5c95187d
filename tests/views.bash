# shellcheck shell=bash
# shellcheck disable=SC2016
# What the tests of ov-top and of the dashboard share: a terminal, a browser, and a model's story.

# Text that would do harm if a terminal or a page obeyed it.
HOSTILE=$'\e]0;owned\a\e[2J<img src=x onerror="document.title=\'owned\'">'

# usage: tell_story. The model asks a question, plans, runs a command, and thinks aloud about its
# fix until ../go exists. Told to shout, it does. A task about notes writes a file of its own.
tell_story() {
    configure agent.plan_from 0
    start_model --window 16000 < <(jq -cn --arg hostile "$HOSTILE" --arg go "$PWD/../go" '
        def call($name; $arguments): {calls: [{$name, $arguments}]};
        def greet(word): call("write"; {path: "greet.sh", content: "echo hello # \(word)\n"});
        {phase: "safety", content: "SAFE"},
        {match: "Keep notes", phase: "plan"} + call("done"; {summary: "Write them down."}),
        {match: "Keep notes", phase: "implement"} + call("write"; {path: "notes", content: "a\n"}),
        {match: "Keep notes", repeat: true} + call("done"; {summary: "Noted."}),
        {phase: "plan"} + call("ask"; {question: "Which spelling?"}),
        {phase: "plan"} + call("done"; {summary: "Double the l in greet.sh."}),
        {phase: "implement"} + call("run"; {command: "echo says $(sh greet.sh)"}),
        {phase: "implement", reasoning: "One letter is missing 文字 \($hostile)", pace: 0.01,
            linger: $go} + greet($hostile),
        {phase: "debug", match: "Shout it"} + greet("SHOUTED"),
        {phase: "debug"} + call("done"; {summary: "Shouted."})')
}

# tmux, on a server of this test's own.
terminal() {
    LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

# usage: open_terminal COLUMNS LINES COMMAND. It stays open when the command has ended.
open_terminal() {
    terminal new-session -d -x "$1" -y "$2" "trap : INT; $3; echo exited \$?; exec cat" \; set status off
}

# Starts headless Chromium under its driver. Nothing but loopback is looked up.
open_browser() {
    local port options
    port=$(unused_port)
    in_background chromedriver --silent --port="$port"
    wait_until curl -fso /dev/null "http://127.0.0.1:$port/status"
    options=$(jq -cn --arg binary "$(command -v chromium)" --argjson uid "$(id -u)" '{$binary, args: [
        "--headless", "--disable-gpu", "--disable-quic", "--disable-component-update",
        "--disable-dev-shm-usage", "--hide-scrollbars",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", ("--no-sandbox" | select($uid == 0))]}')
    BROWSER=http://127.0.0.1:$port/session
    BROWSER+=/$(browser '' '{capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "ALL"},
        "goog:chromeOptions": ($a | fromjson)}}}' "$options" | jq -r .sessionId)
}

# usage: browser PATH MESSAGE [A [B]]. A WebDriver command. MESSAGE is jq, which can use $a and $b.
browser() {
    jq -cn --arg a "${3:-}" --arg b "${4:-}" "$2" | curl -sS "$BROWSER$1" -d @- |
        jq -cr '.value | if .error? // false then .message | halt_error(1) else . end'
}

# usage: page EXPRESSION [A]. Its value in the page, where $ finds an element and `a` is A.
page() {
    browser /execute/sync '{script: "const [a] = arguments, $ = (s) => document.querySelector(s); return \($a)", args: [$b]}' "$@"
}

visit() {
    browser /url '{url: $a}' "$1" >/dev/null
}

# usage: devtools COMMAND PARAMETERS
devtools() {
    browser /goog/cdp/execute "{cmd: \$a, params: $2}" "$1"
}

# usage: screen_is WIDTH HEIGHT light|dark [SCALE]
screen_is() {
    devtools Emulation.setDeviceMetricsOverride \
        "{width: $1, height: $2, deviceScaleFactor: ${4:-1}, mobile: ($1 < 500)}" >/dev/null
    devtools Emulation.setEmulatedMedia "{features: [{name: \"prefers-color-scheme\", value: \"$3\"}]}" >/dev/null
}

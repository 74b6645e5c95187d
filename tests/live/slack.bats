#!/usr/bin/env bats
# Slack's own SDK against the fake workspace, which is what makes the fake worth testing against.

load ../helpers
load ../slack

SDK=slack_sdk==3.53.1

setup_file() {
    export VENV=${XDG_CACHE_HOME:-$HOME/.cache}/overseer/live-${SDK/==/-}
    [ -e "$VENV/ready" ] || { python3 -m venv "$VENV" && "$VENV/bin/pip" install -q "$SDK" && touch "$VENV/ready"; }
}

@test "Slack's Python SDK connects, acknowledges, reconnects, posts, pages and waits on the fake" {
    new_project
    start_slack
    env -u HTTP_PROXY -u HTTPS_PROXY -u http_proxy -u https_proxy \
        "$VENV/bin/python" "$BATS_TEST_DIRNAME/slack-sdk.py" "$SLACK_URL"
}

@test "ov-slack speaks TLS, and only to a server whose certificate it trusts" {
    new_project
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fake \
        -addext subjectAltName=IP:127.0.0.1 -keyout ../key.pem -out ../certificate.pem 2>/dev/null
    cat ../certificate.pem >>../key.pem
    start_slack --certificate ../key.pem
    export CURL_CA_BUNDLE=$PWD/../certificate.pem
    in_background ov-slack
    wait_until grep -sq 'certificate' .overseer/logs/slack.log
    BOT_PID=$BACKGROUND_PID stop_bot TERM
    slack_shows '.calls == []'

    SSL_CERT_FILE=$CURL_CA_BUNDLE start_bot
    exchange "@bot request Long $(printf '%070000d' 7)" 'Queued os-'
    holds "$(ov-queue list)" '.description | length == 70005'
    slack disconnect '{"reason": "refresh_requested"}'
    exchange '@bot status' '1 queued'
}

#!/usr/bin/env bats
# ov-remote through ssh, to two real servers on loopback.

load ../helpers
load ../remote
load machines

# usage: start_box NAME PORT
start_box() {
    mkdir "$KEYS/$1"
    boot "$1" "$(command -v sshd)" -D -e -f /dev/null -h "$KEYS/host" -o "ListenAddress=127.0.0.1:$2" \
        -o "AuthorizedKeysFile=$KEYS/user.pub" -o StrictModes=no -o PidFile=none \
        -o PasswordAuthentication=no -o "SetEnv=HOME=$KEYS/$1 PATH=$BUILD/bin:/usr/bin:/bin"
    printf 'Host %s\n  Port %s\n' "$1" "$2" >>"$KEYS/config"
    wait_until inside ssh -F "$KEYS/config" "$1" true 2>/dev/null
}

setup() {
    needs sshd ssh ip
    new_project
    new_network
    KEYS=$BATS_TEST_TMPDIR/ssh
    mkdir "$KEYS"
    ssh-keygen -q -t ed25519 -N '' -f "$KEYS/host"
    ssh-keygen -q -t ed25519 -N '' -f "$KEYS/user"
    echo "box $(cat "$KEYS/host.pub")" >"$KEYS/known"
    printf '%s\n' 'HostName 127.0.0.1' 'HostKeyAlias box' "UserKnownHostsFile $KEYS/known" \
        "IdentityFile $KEYS/user" 'IdentityAgent none' 'BatchMode yes' >"$KEYS/config"
    start_box box1 12201
    start_box box2 12202
}

@test "a queue drains on machines that cannot see the project, though one is killed midway" {
    [ -z "$(inside ssh -F "$KEYS/config" box1 ls -A "$PWD")" ]
    configure workers.launcher "[\"ssh -F $KEYS/config box1\", \"ssh -F $KEYS/config box2\"]"
    start_model </dev/null
    holds "$(inside ov-remote --check | jq -s)" 'map(.node) == ["box1", "box2"]'
    drain_with_a_loss pull_the_plug
}

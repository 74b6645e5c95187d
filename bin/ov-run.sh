#!/bin/sh
# shellcheck disable=SC2086,SC2317 # $only and $children are lists; functions are called by name
set -u
usage='usage: ov-run [-C DIR] [--watch] [--only ID]

Take in the drop folder, and work until nothing can move. Prints each task that came to rest.

  -C DIR       Run as if started in DIR
  -w, --watch  Stay, and work on whatever comes
  --only ID    Work on this task alone'

# The pipelines. Their stages live for as long as any of them has work.
work() { claim work | ov-agent | ov-queue put --keep | ov-handoff | ov-test | ov-review | put & }
send() { claim work | ov-remote | ov-review | put & }
land() { chores | claim land | ov-gate | ov-merge | put & }

claim() { exec ov-queue claim --drain --lane "$1" $only; }
put() { exec ov-queue put --report; }
chores() { while ov-watch --once -q requests sync && intake; do ov-queue sync --when-due; done; }
intake() { ov-queue intake >/dev/null; }
learn() { ov-memory learn; ov-story --quiet 2>/dev/null; }

# A stage whose reader has gone exits, so ending the last of a pipeline ends them all.
stop() { trap '' HUP INT TERM; kill $children 2>/dev/null; wait 2>/dev/null; exit "${watch:-$1}"; }
# The shell acts on a signal at once only while it waits for a job in the background.
await() { "$@" & children=$! && wait $!; }
reap() {
    for child in $children; do
        wait $child 2>/dev/null || case $? in 75) away=75 ;; *) failed=1 ;; esac
    done
    children='' && [ -z "$away" ]
}

# Runs a pipeline, and replaces it if it breaks while this run still has work in hand.
keep() {
    trap 'stop 143' TERM && failed=''
    while "$1" && children=$! && reap && ov-watch --no-wait -q run; do await sleep 1; done
    exit "${failed:-${away:-0}}"
}

round() {
    away='' children='' worked=$((${worked:-0} + 1)) && export OVERSEER_ROUND=$worked
    settings=$(overseer config workers.count workers.launcher) || { failed=1 && return 1; }
    # A pipeline whose head gets no inotify watch ends as if it had found no work.
    ov-watch --once -q start || [ $? != 75 ] || exit "${failed:-75}"
    workers=${settings%%[[:space:]]*}
    if [ "$settings" = "$workers" ]; then worker=work; else worker=send; fi
    while keep $worker & children="$children $!" && [ $((workers -= 1)) -gt 0 ]; do :; done
    keep land & children="$children $!" && reap
}

self=$(readlink -f "$0") watch='' only='' children='' worked='' failed='' away=''
export PATH="${self%/*}:${PATH:-/usr/bin:/bin}" OVERSEER_RUN=$$
while [ $# -gt 0 ]; do
    case $1:$# in
    -w:* | --watch:*) watch=0 ;; # which is then the status after a signal
    -h:* | --help:*) echo "$usage" && exit ;;
    --version:*) exec overseer --version ;;
    --complete:*) for word; do :; done # ov-watch has -C and --only too, and so knows their values
        [ "$word" != "${word#-}" ] || exec ov-watch "$@"
        printf '%s\n' --watch --only --help --version | grep -F -- "$word"; exit 0 ;;
    -C:1 | --only:1) echo "ov-run: $1 needs a value" >&2 && exit 2 ;;
    -C:*) shift && { cd "$1" || exit 1; } ;;
    --only:*) shift && { only=--only=$(ov-queue show "$1" --jq .id) || exit; } ;;
    *) echo "ov-run: unknown option '$1' (see 'ov-run --help')" >&2 && exit 2 ;;
    esac
    shift
done
root=$PWD
until [ -e "$root/.git" ] || [ -d "$root/.overseer" ]; do
    [ -z "$root" ] && echo "ov-run: $PWD is in no git repository or project" \
        "(name one with -C, or run 'overseer init')" >&2 && exit 1
    root=${root%/*}
done
trap 'stop 129' HUP && trap 'stop 130' INT && trap 'stop 143' TERM

ov-queue recheck && intake && { ov-queue sync --when-due || :; } || exit
while :; do
    ov-watch --no-wait -q $only queue
    case $?:$watch in
    0:) round || break ;;
    0:0) round; (learn >/dev/null &) ;;
    75:) break ;;
    *: | 141:0) exit 1 ;; # 141: our reader has gone
    *) ov-queue sync --when-due; await ov-watch --once -q $only requests queue sync ||
        case $? in 75 | 141) exit ;; *) [ -d "$PWD" ] && await sleep 5 || exit ;; esac ;;
    esac
    intake || await sleep 5
done
[ -z "$worked" ] || learn
ov-queue sync --routine
exit "${failed:-${away:-0}}"

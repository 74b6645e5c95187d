#!/usr/bin/env bats
# Short seeded runs of tests/chaos, which says what must hold afterwards.

load helpers

@test "kills, a broken index and a dying model server lose, double and leave behind nothing" {
    "$REPO/tests/chaos" --seed 1 --count 40 kill kill kill index server
}

@test "a full disk fails no task" {
    "$REPO/tests/chaos" --seed 1 --count 8 disk
}

# bats test_tags=plain
@test "a clock that jumps by hours stalls nothing" {
    command -v faketime >/dev/null || skip 'faketime is not installed'
    "$REPO/tests/chaos" --seed 1 --count 8 clock
}

#!/usr/bin/env bats
# The C unit and property tests.

load helpers

@test "every program of tests/unit passes" {
    for source in "$REPO"/tests/unit/*.c; do
        "$REPO/build/tests/unit/$(basename "$source" .c)"
    done
}

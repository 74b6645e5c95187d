#!/usr/bin/env bats
# The C unit and property tests.

load helpers

@test "every program of tests/unit passes" {
    for source in "$REPO"/tests/unit/*.c; do
        "$BUILD/tests/unit/$(basename "$source" .c)"
    done
}

@test "each parser bears its seeds, and all that fuzzing has found" {
    for inputs in "$REPO"/tests/fuzz/*/; do
        "$BUILD/tests/fuzz/$(basename "$inputs")" "$inputs"*
    done
}

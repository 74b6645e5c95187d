#!/usr/bin/env bats
# The C unit and property tests. By itself, each program draws a new seed and prints it for UNIT_SEED.

load helpers

@test "every program of tests/unit passes" {
    for source in "$REPO"/tests/unit/*.c; do
        "$BUILD/tests/unit/$(basename "$source" .c)" --seed "${UNIT_SEED:-R02S585632cf07df45ad719817d719ca7e61}"
    done
}

@test "each parser bears its seeds, and all that fuzzing has found" {
    for inputs in "$REPO"/tests/fuzz/*/; do
        "$BUILD/tests/fuzz/$(basename "$inputs")" "$inputs"*
    done
}

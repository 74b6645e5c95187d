#!/usr/bin/env bats
# `make demo`: a real model takes a dropped request to a merged commit.
# shellcheck disable=SC2016

load ../helpers

export BATS_TEST_TIMEOUT=1800

@test "the demo's model mends the example, and a test goes from failing to passing" {
    export PATH=$BUILD/bin:$PATH
    run -0 "$REPO/share/examples/demo" "$BATS_TEST_TMPDIR/stats" 3>&-
    cd "$BATS_TEST_TMPDIR/stats"
    holds "$(ov-queue list)" ".verdict.proved and .commit == \"$(git rev-parse main)\""
    [ "$(git show --format= --name-only)" = stats.py ]
    echo "# ${lines[-1]}" >&3
}

#!/usr/bin/env bats
# The second opinion, and what requests may ask for. trust.bats has the guards, case by case.
# shellcheck disable=SC2016 # these commands are for another shell to expand
load helpers
load verify

FIX='echo "echo hello" >greet.sh'

setup() {
    new_project
}

@test "a proved change that no guard objects to needs no model" {
    holds "$(review "$FIX")" '.state == "merging" and .review.outcome == "approved" and .review.commit == .head'
}

@test "an unproved change goes to a model that sees the request and the diff, once" {
    configure test.command true
    start_model <<<'{"phase": "review", "content": "It does so.\n**Verdict:** APPROVE"}'
    task=$(review 'echo brand-new >NEWS' '{description: "Write the news.", summary: "Trust me"}' | ov-review)
    holds "$task" '.state == "merging" and .review.outcome == "approved" and .usage.requests == 1'
    holds "$(cat "$MODEL_LOG")" \
        '.body | tostring | contains("Write the news.") and contains("+brand-new") and (contains("Trust me") | not)'
}

@test "a new test spares a change its second opinion only if it asserts something of a value" {
    configure test.command ''
    start_model <<<'{"phase": "review", "content": "It is always 0.\nREFUSE", "repeat": true}'
    tested_by() {
        review "echo 'def cube(a): return 0' >calc.py; printf 'from calc import cube\n$1\n' >test_cube.py" \
            '{test: "python3 -S test_cube.py"}'
    }
    holds "$(tested_by 'assert cube(2) is not None')" '.verdict.proved and .review.outcome == "refused"'
    holds "$(tested_by 'assert cube(0) == 0')" '.review.reason == "no guard objects"'
}

@test "the manual's example shows what the guards say of a branch" {
    git branch topic "$(change 'echo true >test.sh' | jq -r .branch)"
    contains "$(example ov-review 1 | sh -e)" 'held: test.sh has fewer assertions'
}

@test "no verdict is no approval" {
    configure test.command true
    start_model <<<'{"repeat": true, "content": "I would not approve.\nApprove only after a look."}'
    holds "$(review 'touch NEWS')" '.state == "review" and (.gate.message | test("no verdict"))'
}

@test "a diff that the model cannot see whole is held" {
    configure test.command true
    start_model --window 2048 </dev/null
    holds "$(review 'seq 5000 >NEWS')" '.state == "review" and (.gate.message | test("too long"))'
}

@test "a refusal starts a fix pass, at most max_retries times" {
    configure test.command true
    start_model <<<'{"repeat": true, "content": "The file is empty.\nREFUSE"}'
    holds "$(review 'touch NEWS' '{description: "Write the news.", retries: 1}')" \
        '.state == "debugging" and .retries == 2 and .attempts == null
        and (.feedback | test("attempt 2 of 2") and test("is empty") and test("Write the news"))'
    holds "$(review 'touch NEWS' '{retries: 2}')" '.state == "failed" and (.error | test("is empty"))'
    holds "$(review 'touch NEWS' '{max_retries: 0}')" '.state == "failed"'
}

@test "with the model away, nothing is left ready to land, and no fix pass is used" {
    configure test.command true
    holds "$(review 'touch NEWS')" '.state == "testing" and .context.away and .retries == null'
}

@test "a commit that a person approved is not held again, but the next one is" {
    task=$(judge "$FIX; echo A=b >.env")
    holds "$(jq -c '.approval.commit = .head' <<<"$task" | ov-review)" '.state == "merging"'
    holds "$(jq -c '.approval.commit = .base' <<<"$task" | ov-review)" '.state == "review"'
}

@test "a person who is asked for lack of tests hears of the guards too" {
    configure test.command '""'
    holds "$(review 'ln -s /etc up')" '.gate.message | test("no test can judge.*; up is a link")'
}

@test "a teammate's prompt may change 15 files, and the owner's any number" {
    holds "$(review "$FIX; touch {1..14}" '{submitted_by: "U1"}')" '.state == "merging"'
    holds "$(review "$FIX; touch {1..15}" '{submitted_by: "U1"}')" '.gate.message | test("16 files")'
    holds "$(review "$FIX; touch {1..15}")" '.state == "merging"'
}

@test "a scope names files, folders and patterns" {
    task=$(judge "$FIX; mkdir -p doc/a && touch doc/a/b.md")
    for files in '"doc"' '"./doc/"' '"*.md"' '"doc/**/*.md"' '"doc/a/b.md"'; do
        holds "$(jq -c ".files = [\"greet.sh\", $files]" <<<"$task" | ov-review)" '.state == "merging"'
    done
    for files in '"do"' '"doc/*.md"' '"b.md"'; do
        holds "$(jq -c ".files = [\"greet.sh\", $files]" <<<"$task" | ov-review)" '.gate.message | test("b.md is outside")'
    done
}

@test "a file too large to read is held, whatever may grow" {
    configure review.max_file_kib 0
    holds "$(review "$FIX; truncate -s 9M big")" '.gate.message == "big is too large for the guards to read"'
}

@test "a file that needs one of the user's filters is held" {
    echo '*.key filter=crypt' >.gitattributes && commit_all
    holds "$(review "$FIX; echo plain >a.key")" '.gate.message | test("a.key has not been through")'
}

@test "only a request that asks for a test to be changed allows that" {
    task=$(judge 'sed -i s/hello/helo/ test.sh')
    while read -r state words; do
        holds "$(jq -c --arg words "$(printf %b "$words")" '.description = $words' <<<"$task" | ov-review)" ".state == \"$state\""
    done <<'END'
merging Update the test to expect "helo".
merging The greeting is right; change test.sh accordingly.
merging Please adjust the greeting and its tests.
merging The assertion in `test.sh` is wrong.
merging The test should expect helo now.
merging Correct the expected value.
merging Don't touch greet.sh, but update the test.
merging Change the greeting, along with its test.
merging **Update** “test.sh”.
merging ## Out of scope\n\nSpeed.\n\n## To do\n\n- [ ] update [test.sh](test.sh)
review Do not:\n- add files\n- update the tests
review ## Out of scope\n\nUpdate the tests.
review <!-- Update the tests if needed --> ~~Update the tests~~\n> Update the tests
review It is forbidden to change the tests. If you change the tests, it will be refused.
review Fix the failing test.
review Make test.sh pass.
review Change greet.sh so that the tests pass.
review Update the greeting, tests must pass.
review Update the greeting and run the tests.
review Update the greeting. Do not change the tests.
review Update the greeting without editing the tests.
review Update the greeting, but don't touch test.sh.
review Update the greeting and add a test.
review Update the tests in tests/other.sh.
review Remove the typo that breaks the test.
review The test shows that the greeting is wrong.
review Update the latest greeting for the contest.
review Update greet.sh to satisfy test.sh.
review Update greet.sh (see test.sh).
review Change the greeting as the test expects.
review Correct the word the test complains about.
review Update greet.sh, matching test.sh.
END
}

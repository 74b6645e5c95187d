#!/usr/bin/env bats
# Results as the real runners print them, for those that need a compiler or a download.
# shellcheck disable=SC2016
load ../helpers
load ../verify

setup() {
    keep_toolchains
    local registry
    registry=$(npm config get registry 2>/dev/null) && export npm_config_registry=$registry
    new_project
}

@test "go test" {
    needs go
    printf 'module example.invalid/a\n\ngo 1.27\n' >go.mod
    printf 'package a\nimport ("os"; "testing")\n' >a_test.go
    for name in good old wanted; do
        printf 'func Test_%s(t *testing.T) {\nif _, e := os.Stat("have/%s"); e != nil { t.Error("lacks %s") } }\n' \
            $name $name $name
    done >>a_test.go
    configure test.command 'go test ./...'
    reads_runner 'example.invalid/a Test_'{good,old,wanted} 'sed -i "3a t.Skip()" a_test.go'
    holds "$(judge 'echo "package a; var x = y" >a.go')" '.feedback | test("undefined: y")'
}

@test "cargo test" {
    needs cargo
    mkdir src
    printf '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2024"\n' >Cargo.toml
    for name in good old wanted; do
        printf '#[test]\nfn %s() { assert!(std::path::Path::new("have/%s").exists(), "lacks %s"); }\n' \
            $name $name $name
    done >src/lib.rs
    configure test.command 'cargo test --no-fail-fast'
    reads_runner 'src/lib.rs '{good,old,wanted} 'sed -i "1a #[ignore]" src/lib.rs'
}

@test "a test in the Rust file that it tests can prove a change" {
    needs cargo
    mkdir src
    printf '[package]\nname = "a"\nversion = "0.1.0"\n' >Cargo.toml
    echo 'pub fn two() -> u8 { 1 }' >src/lib.rs
    commit_all
    configure test.command 'cargo test --lib'
    local add='printf "#[cfg(test)]\n#[test]\nfn is() { assert!(two() > %s); }\n" >>src/lib.rs'
    holds "$(judge "sed -i s/1/2/ src/lib.rs; $add 1")" .verdict.proved
    holds "$(judge "sed -i s/1/2/ src/lib.rs; $add 0")" '.verdict.passed and (.verdict.proved | not)'
}

# usage: javascript_tests PRELUDE
javascript_tests() {
    needs npm
    echo "$1" >a.test.js
    for name in good old wanted; do
        echo "test('$name', () => { if (!require('fs').existsSync('have/$name')) throw Error('lacks ' + '$name') })"
    done >>a.test.js
    SKIP='sed -i "2s/test/test.skip/" a.test.js'
}

@test "jest, installed by test.setup" {
    javascript_tests ''
    echo '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}' >package.json
    configure test.command "$(ov-test --detect | jq -r .command)"
    configure test.setup "$(ov-test --detect | jq -r .setup)"
    reads_runner './a.test.js '{good,old,wanted} "$SKIP"
}

@test "vitest" {
    javascript_tests 'import { test } from "vitest"'
    echo '{"devDependencies": {"vitest": "2"}}' >package.json
    configure test.command 'npx vitest run'
    configure test.setup 'npm install'
    reads_runner 'a.test.js > '{good,old,wanted} "$SKIP"
}

@test "TAP, from node --test" {
    javascript_tests 'const test = require("node:test")'
    configure test.command 'node --test --test-reporter=tap'
    reads_runner good old wanted "$SKIP"
}

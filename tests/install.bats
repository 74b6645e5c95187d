#!/usr/bin/env bats
# What is installed: programs, manual pages and completions.
# shellcheck disable=SC2016

load helpers
load queue

# Compiles nothing: what is installed is the build under test.
make_ours() {
    MAKEFLAGS='' make -s -C "$REPO" -o all B="$BUILD" "$@"
}

@test "an installed copy finds its files wherever it is, and others can read it" {
    local root="$BATS_TEST_TMPDIR/the root"
    (umask 077 && make_ours install DESTDIR="$root" PREFIX='/opt/my tools')
    same "$(find -L "$root" ! -perm -o=r -o -type l)" ''
    run -1 grep -rF '](../' "$root/opt/my tools/share/overseer/doc"
    ln -s "$root/opt/my tools/bin/"{ov-run,overseer} ..
    printf -- '---\nformula: feature\ndefer: +1d\n---\n# t\n' | drop t.md
    PATH=/usr/bin:/bin ../ov-run
    same "$(count list)" 2
    ../overseer completion bash | cmp - "$root/opt/my tools/share/bash-completion/completions/ov-run"
    make_ours uninstall DESTDIR="$root" PREFIX='/opt/my tools'
    same "$(find "$root" ! -type d -o -name overseer)" ''
}

@test "uninstalling from a home leaves the notes that are kept there" {
    ov-memory add 'The kiln is hot'
    # shellcheck disable=SC2088 # as zsh and dash pass it
    for target in install uninstall; do make_ours $target PREFIX='~/.local'; done
    [ -d ~/.local/bin ]
    contains "$(ov-memory search kiln)" 'The kiln is hot'
}

@test "the package depends on each library that its programs load" {
    command -v dpkg-shlibdeps >/dev/null || skip 'this is not Debian or Ubuntu'
    make_ours install DESTDIR="$PWD/the root" PREFIX=/usr
    find 'the root/usr/bin' -type f ! -name ov-serve ! -name ov-slack -delete # each takes time
    package=$("$REPO/share/packaging/deb" 'the root' 1.2.3 .)
    for name in libjq1 libcurl4 libmicrohttpd libwslay bubblewrap; do
        contains "$(dpkg-deb --field "$package" Depends)" $name
    done
    dpkg-deb --extract "$package" unpacked
    same "$(find -L unpacked -type l)" ''
    unpacked/usr/bin/ov-slack manifest | grep -q socket_mode
}

@test "each program has a sound manual page, with every option of its --help" {
    for program in "$BUILD"/bin/*; do
        page=$BUILD/share/man/man1/${program##*/}.1
        for option in $("$program" --help | grep -oE -- '^ +(-., )?--[a-z-]+' | grep -oE -- '--.*'); do
            contains "$(sed 's/\\-/-/g' "$page")" "$option"
        done
    done
    mandoc -T lint -W warning "$BUILD"/share/man/*/*
    grep -q 'workers.count: 1' "$BUILD/share/man/man5/overseer-config.5"
}

@test "each program's page has examples, and some test runs each of them" {
    for program in "$BUILD"/bin/*; do
        page=${program##*/}
        example "$page" 1 >/dev/null || echo "$page(1) has no example"
        for ((n = 1; ; n++)); do
            example "$page" $n >/dev/null || break
            grep -rqw --include='*.ba[ts][sh]' "example $page $n" "$REPO/tests" || echo "no test runs example $n of $page(1)"
        done
    done >faults
    same "$(cat faults)" ''
}

@test "the pages end in the same sections, and refer only to pages that exist" {
    local usual=$'LIMITS\nEXIT STATUS\nENVIRONMENT\nFILES\nEXAMPLES\nSEE ALSO'
    for page in "$REPO"/man/*; do
        sections=$(sed -n 's/^\.SH //p' "$page")
        ending=$(grep -Fx "$sections" <<<"$usual")
        [[ $sections == *"$ending" ]] || echo "${page##*/} should end in: ${ending//$'\n'/, }"
    done >faults
    sed -nE 's/\\-/-/g; s/^\.BR ((ov-|overseer)[a-z-]*) \(([1-8])\).*/\1.\3/p' "$REPO"/man/* | while read -r name; do
        [ -e "$REPO/man/$name" ] || echo "there is no page $name"
    done >>faults
    same "$(cat faults)" ''
}

@test "--help says whether a command is needed, and a mistyped one is named" {
    contains "$(ov-queue --help)" '[OPTIONS] COMMAND'
    contains "$(overseer daemon --help)" '[OPTIONS] [COMMAND]'
    run -2 overseer daemon strat
    contains "$output" "did you mean 'start'?"
}

@test "a task's id is completed wherever one is taken" {
    offers() { "$1" --complete "${@:2}" | cut -f1; }
    same "$(offers overseer status '')" ''
    [ ! -e .overseer/tasks ]
    id=$(add_task 'The title')
    same "$(overseer --complete approve os)" "$id"$'\tThe title'
    for words in 'overseer gate clear' 'overseer logs -f' 'overseer add a.md --depends-on' ov-handoff \
        'ov-queue show --jq .id' 'ov-queue claim --only' 'ov-run --watch --only' 'ov-watch --only'; do
        # shellcheck disable=SC2086
        same "$words: $(offers $words '')" "$words: $id"
    done
    same "$(cd / && offers ov-run -C "$OLDPWD" --only '')" "$id"
    same "$(offers overseer deny "$id" '')$(offers overseer add '')$(offers overseer -C '')" ''
    contains "$(offers overseer status --)" --json
    overseer clean "$id" -f
    same "$(offers overseer status '')" ''
}

@test "bash and fish complete every program" {
    for program in "$BUILD"/bin/*; do
        # shellcheck disable=SC1090
        (. <(overseer completion bash) && complete -p "${program##*/}")
    done
    same "$(bash -c '. <(overseer completion bash); COMP_WORDS=(overseer gate cl) COMP_CWORD=2; _overseer overseer; echo "${COMPREPLY[@]}"')" clear

    completed() { fish -c 'overseer completion fish | source; for line in $argv; complete -C $line; end' "$@" | cut -f1; }
    programs=("$BUILD"/bin/*)
    lines=("${programs[@]##*/}")
    same "$(completed "${lines[@]/%/ --hel}" | grep -cx -- --help)" ${#programs[@]}
    id=$(add_task 'The title')
    same "$(completed 'ov-run --only ' 'overseer add gre' | xargs)" "$id greet.sh"
}

@test "zsh completes every program, from fpath or when sourced" {
    for load in "fpath+=($REPO/completions); compinit -uD" 'compinit -uD; source <(overseer completion zsh)'; do
        same "$(zsh -fc "autoload compinit; $load; print -l \${(k)_comps[(R)_overseer]}" | sort)" "$(ls "$BUILD/bin")"
    done
    add_task 'The title'
    cat >type.zsh <<'ZSH'
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'autoload compinit; compinit -uD; source <(overseer completion zsh)'
zpty -w shell $'ov-queue sho\t\t--jq .priority,.state'
zpty -r shell seen '*pending*'
ZSH
    timeout 60 zsh type.zsh
}

#!/usr/bin/env bats
# What is installed: programs, manual pages and completions.

load helpers
load queue

@test "an installed copy finds its files wherever it is, and uninstalls whole" {
    make -s -C "$REPO" install DESTDIR="$BATS_TEST_TMPDIR/root" PREFIX=/opt/ov
    ln -s "$BATS_TEST_TMPDIR/root/opt/ov/bin/"{ov-run,overseer} ..
    printf -- '---\nformula: feature\ndefer: +1d\n---\n# t\n' | drop t.md
    PATH=/usr/bin:/bin ../ov-run
    same "$(count list)" 2
    ../overseer completion bash | grep -q complete
    make -s -C "$REPO" uninstall DESTDIR="$BATS_TEST_TMPDIR/root" PREFIX=/opt/ov
    same "$(find "$BATS_TEST_TMPDIR/root" ! -type d)" ''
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

@test "bash and fish complete commands and options" {
    same "$(bash -c '. <(overseer completion bash); COMP_WORDS=(overseer gate cl) COMP_CWORD=2; _overseer overseer; echo "${COMPREPLY[@]}"')" clear
    same "$(fish -c 'overseer completion fish | source; complete -C "ov-queue claim --dr"' | cut -f1)" --drain
}

@test "a task's id is completed where a command takes one" {
    same "$(overseer --complete status '')" ''
    [ ! -e .overseer/tasks ]
    id=$(add_task 'The title')
    same "$(overseer --complete approve os)" "$id"$'\tThe title'
    same "$(overseer --complete gate clear '' | cut -f1) $(overseer --complete logs -f '' | cut -f1)" "$id $id"
    same "$(overseer --complete deny "$id" '')$(overseer --complete add '')" ''
    contains "$(overseer --complete status --)" --json
    overseer clean "$id" -f
    same "$(overseer --complete status '')" ''
}

@test "zsh completes commands" {
    cat >type.zsh <<'ZSH'
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'autoload compinit; compinit -uD; source <(overseer completion zsh)'
zpty -w shell $'overseer histo\t--json'
zpty -r shell seen '*\[\]*'
ZSH
    timeout 60 zsh type.zsh
}

#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088 # these commands are for the sandbox's shell to expand
load helpers
load verify

setup() {
    new_project
}

@test "a command works in its tree, at one fixed path, and can write nowhere else" {
    mkdir "$BATS_TEST_TMPDIR/elsewhere"
    run -0 in_sandbox "pwd; touch here && echo wrote here
        for folder in '$PWD' '$HOME' '$BATS_TEST_TMPDIR/elsewhere' ..; do touch \$folder/out; done"
    contains "$output" $'/worktree\nwrote here'
    [ -z "$(find "$BATS_TEST_TMPDIR" -name out)" ]
}

@test "the system is mounted read-only" {
    run -0 in_sandbox 'for folder in / /usr /etc; do test -w $folder || echo $folder is read-only; done'
    [ "$output" = $'/ is read-only\n/usr is read-only\n/etc is read-only' ]
}

@test "home, the checkout's own files and .overseer are out of sight" {
    mkdir ~/.ssh ~/.cargo
    for file in ~/.ssh/id_ed25519 ~/.cargo/credentials.toml ~/.npmrc .env .overseer/note; do
        echo private-words >"$file"
    done
    echo 'token = "private-words"' >~/.cargo/config.toml
    echo '# private-words' >>greet.sh
    git remote add origin https://user:private-words@example.invalid/x
    run -0 in_sandbox "cat greet.sh; grep -r private-words ~ '$BATS_TEST_TMPDIR' /worktree /run"
    [ "$output" = 'echo helo' ]
}

@test "a checkout stays hidden inside a folder that the configuration shows" {
    echo private-words >.env
    echo shown >"$BATS_TEST_TMPDIR/data"
    configure sandbox.read "[\"$BATS_TEST_TMPDIR\"]"
    run -0 in_sandbox "cat '$BATS_TEST_TMPDIR/data'; grep -r private-words '$PWD'"
    [ "$output" = shown ]
}

@test "what names the checkout gets the task's code" {
    configure test.command "[ \"\$(sh '$PWD/greet.sh')\" = hello ]"
    holds "$(judge 'echo "echo hello" >greet.sh')" .verdict.proved
}

@test "only harmless variables get in, and those that the configuration names" {
    export GITHUB_TOKEN=private-words WANTED=passed-on
    configure sandbox.env '["WANTED", "MODE=test"]'
    run -0 in_sandbox 'echo $WANTED $MODE; cat /proc/[0-9]*/environ | grep -c private-words'
    [ "$output" = $'passed-on test\n0' ]
}

@test "tests cannot reach a server of ours, though test.setup can" {
    local port
    port=$(unused_port)
    mkdir "$BATS_TEST_TMPDIR/site"
    echo served >"$BATS_TEST_TMPDIR/site/page"
    in_background python3 -m http.server -b 127.0.0.1 -d "$BATS_TEST_TMPDIR/site" "$port" 2>/dev/null
    local get="curl -fsS --noproxy '*' http://127.0.0.1:$port/page"
    wait_until sh -c "$get"
    configure test.setup "$get >fetched"
    run -0 in_sandbox "cat fetched; $get 2>/dev/null; echo status \$?"
    [ "$output" = $'served\nstatus 7' ]
}

@test "toolchains under home can be run, and not changed" {
    mkdir -p ~/.pyenv/shims ~/.pyenv/versions ~/tools/bin ~/tools/lib ~/.nvm
    echo 'cat ~/.pyenv/versions/a ~/tools/lib/b ~/.nvm/c' >~/tools/bin/tool
    chmod +x ~/tools/bin/tool
    echo 1 | tee ~/.pyenv/versions/a ~/tools/lib/b ~/.nvm/c ~/tools/notes
    PATH=~/tools/bin:$HOME:$PATH run -0 in_sandbox 'tool; ls ~/tools; test -w ~/.pyenv || echo read-only'
    [ "$output" = $'1\n1\n1\nbin\nlib\nread-only' ]
}

@test "test.setup gets pip without pyenv's wrapper, which would write to pyenv" {
    unset PYENV_ROOT
    mkdir -p ~/.pyenv/pyenv.d/exec/pip-rehash
    touch ~/.pyenv/pyenv.d/exec/pip-rehash/pip
    configure test.setup 'cd ~/.pyenv/pyenv.d && find . >/worktree/seen'
    [ "$(in_sandbox 'cat seen')" = $'.\n./exec\n./exec/pip-rehash' ]
}

@test "git can read the history, and change nothing" {
    git tag v1
    git pack-refs --all
    run -0 in_sandbox 'git log --format=%s; git describe --tags --abbrev=0; echo >>greet.sh; git status -s
        exec 2>/dev/null; git branch new || git tag -d v1 || git config a.b c || git add . || echo refused'
    [ "$output" = $'Change\nBegin\nv1\n M greet.sh\nrefused' ]
}

@test "nothing that a command starts outlives it" {
    mkdir -p .overseer/trees
    in_sandbox 'touch ~/.cache/lock; setsid flock ~/.cache/lock sh -c "touch held; exec sleep 300" &
        until [ -e held ]; do sleep 0.01; done'
    [ -e .overseer/trees/judge-1/held ]
    wait_until flock -n .overseer/trees/judge-1.home/.cache/lock true
}

@test "a command that keeps starting processes is ended" {
    configure sandbox.max_processes 10
    contains "$(in_sandbox 'for n in $(seq 20); do sleep 300 & done; wait')" 'more than 10 processes'
}

@test "so is one that takes too much memory, in its processes or in /tmp, or too much disk" {
    configure test.timeout_secs 60
    configure sandbox.memory 20m
    contains "$(in_sandbox '{ head -c 40M /dev/zero; sleep 300; } | tail')" 'more than 20.0 MiB of memory'
    contains "$(in_sandbox 'head -c 40M /dev/zero >/tmp/large; sleep 300')" 'more than 20.0 MiB of memory'
    configure sandbox.disk 1m
    contains "$(in_sandbox 'for n in $(seq 100); do head -c 2M /dev/urandom >$n; sleep 0.1; done')" \
        'more than 1.0 MiB of disk'
    configure sandbox.disk plenty
    holds "$(judge 'touch a')" '.state == "testing" and (.context.away | test("sandbox.disk must be a size"))'
}

@test "the programs that test.setup installs in the tree come first, and a change may not add to them" {
    configure test.setup 'mkdir -p .venv/bin node_modules/.bin
        ln -s /bin/echo .venv/bin/python3; ln -s /bin/echo node_modules/.bin/linter'
    [ "$(in_sandbox 'python3 one; linter two')" = $'one\ntwo' ]
    holds "$(review 'echo "echo hello" >greet.sh; mkdir -p venv/bin; touch venv/bin/make')" \
        '.review.reason == "venv/bin/make changes how the tests are run"'
}

@test "a party member's task gets no object of git's but those of its own commit" {
    git branch unlanded "$(git commit-tree -m private-words 'HEAD^{tree}')"
    local search='git cat-file --batch-all-objects --batch | grep -ac private-words
        git log --format=%s; echo >>greet.sh; git diff --numstat'
    look() {
        change 'touch a' | jq -c --arg search "$search" ".test = \$search + \"; false\" | . + $1" |
            ov-test | jq -r .feedback | tail -n +3
    }
    [ "$(look '{author: {name: "member"}}')" = $'0\nChange\n1\t0\tgreet.sh' ]
    [ "$(look null)" = $'1\nChange\nBegin\n1\t0\tgreet.sh' ]
    [ "$(in_sandbox 'git rev-parse --is-shallow-repository')" = false ]
}

@test "with no sandbox to be had, nothing runs and the task waits" {
    mkdir ~/bin
    printf '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1\n' >~/bin/bwrap
    chmod +x ~/bin/bwrap
    task=$(change 'echo "echo hello" >greet.sh')
    holds "$(PATH=~/bin:$PATH ov-test <<<"$task")" \
        '.state == "testing" and .attempts == null and (.context.away | test("uid map.*namespaces.*AppArmor"))'

    rm ~/bin/bwrap
    ln -s "$(command -v git)" ~/bin
    holds "$(PATH=~/bin "$BUILD/bin/ov-test" <<<"$task")" '.context.away | test("apt install bubblewrap")'
}

@test "docker's daemon decides who the user is, its absence is no verdict, and its proxies stay out" {
    mkdir ~/bin
    cat >~/bin/docker <<END
#!/bin/sh
[ -e ~/info ] || { echo 'failed to connect to the docker API' >&2; exit 1; }
case \$1 in info) cat ~/info ;; run) echo "\$*" >~/asked ;; esac
END
    printf '#!/bin/sh\nexec bwrap --dev-bind / / --unshare-user --uid 7 --gid 8 "$@"\n' >~/bin/as-7
    chmod +x ~/bin/*
    configure sandbox '{"engine": "docker", "image": "tools"}'
    holds "$(PATH=~/bin:$PATH judge 'echo >a')" '.attempts == null and (.context.away | test("does not answer: failed to connect"))'

    echo '{"SecurityOptions": ["name=seccomp"]}' >~/info
    change 'echo >b' | PATH=~/bin:$PATH as-7 ov-test
    contains "$(<~/asked)" --user=7:8
    contains "$(<~/asked)" '--env=HTTPS_PROXY= --env=https_proxy= '
    echo '{"SecurityOptions": ["name=seccomp", "name=rootless"]}' >~/info
    change 'echo >c' | PATH=~/bin:$PATH as-7 ov-test
    contains "$(<~/asked)" --user=0:0
}

# bats test_tags=plain
@test "it works for an ordinary user, even after a test has locked its own files away" {
    [ "$(id -u)" = 0 ] || skip "the other tests have already run as an ordinary user"
    configure test.command 'mkdir -p junk/deep && chmod 0 junk/deep junk && [ "$(id -u)" != 0 ] && sh test.sh'
    task=$(change 'echo "echo hello" >greet.sh')
    local place
    place=$(mktemp -d)
    mkdir "$place/bin" "$place/home"
    cp -R . "$place/project"
    cp "$BUILD/bin/ov-test" "$place/bin"
    chown -R nobody "$place"
    run env -C "$place/project" HOME="$place/home" PATH=/usr/bin:/bin \
        setpriv --reuid nobody --regid nogroup --clear-groups "$place/bin/ov-test" <<<"$task"
    rm -rf "$place"
    holds "$output" .verdict.proved
}

@test "a sandbox that is killed from outside gives no verdict, and runs again" {
    mkdir ~/bin
    printf '#!/bin/sh\nmkdir "%s" 2>/dev/null && kill -9 $$\nexec %s "$@"\n' ~/once "$(command -v bwrap)" >~/bin/bwrap
    chmod +x ~/bin/bwrap
    configure test.command true
    PATH=~/bin:$PATH run -0 ov-test --check
    [ -d ~/once ]
    [[ $output != *137* ]]
}

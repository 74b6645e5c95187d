#!/usr/bin/env bats
# Repositories and configuration that git reads one way, and libgit2 by itself another.
load helpers
load merge

setup() {
    new_green_project
}

# usage: extend FOLDER NAME VALUE. As a newer git would have made it.
extend() {
    git config -f "$1/config" core.repositoryformatversion 1
    git config -f "$1/config" "extensions.$2" "$3"
}

# usage: refused TEXT
refused() {
    holds "$(jq -c '.state = "testing"' "$TASKS/os-a" | ov-test)" --arg text "$1" \
        '.state == "testing" and .attempts == null and (.context.away | contains($text))'
}

# libgit2 1.5 leaks when it opens a repository that may have extensions.
# bats test_tags=plain
@test "a repository or a submodule that cannot be read makes tasks wait, and says why" {
    git init -q ../library && git -C ../library commit -q --allow-empty -m Library
    git -c protocol.file.allow=always submodule -q add ../library && git commit -qm Vendor
    ready a 'echo >a'
    extend .git/modules/library refStorage reftable
    refused "library/': its refs are in a reftable"
    extend .git objectFormat sha256
    refused 'it has SHA-256 ids'
}

# bats test_tags=plain
@test "a sparse partial clone waits for the files that it lacks, and then will do" {
    git config uploadpack.allowFilter true
    git clone -q --filter=blob:none --sparse "file://$PWD" ../partial
    cp -R .overseer ../partial && cd ../partial
    ready a 'echo >a'
    refused 'git sparse-checkout disable'
    git sparse-checkout disable
    land a
    is a completed
}

# bats test_tags=plain
@test "another user's repository is opened only if git trusts it" {
    [ "$(id -u)" = 0 ] || skip 'only root can give a folder away'
    ready a 'echo >a'
    chown nobody .git
    refused 'git config --global --add safe.directory'
    git config --global safe.directory '*'
    land a
    is a completed
}

@test "a commit has the identity that git would give it" {
    lands_as() {
        ready "$1" "echo >$1"
        land "$1"
        [ "$(git log -1 --format='%cn %ce')" = "$2" ]
    }
    git remote add origin "$HOME/work/project"
    git config -f ~/at-work user.email work@example.invalid
    git config -f ~/at-work user.name 'A "B" \ #C'
    printf '[a "b.\\"c"]\n\tflag\n\tlines = 1\\n2\n' >>~/at-work
    git config --global "includeIf.hasconfig:remote.*.url:$HOME/work/**.path" ~/at-work
    lands_as a 'A "B" \ #C work@example.invalid'
    git remote remove origin
    GIT_CONFIG_GLOBAL=~/at-work GIT_COMMITTER_NAME=D lands_as b 'D work@example.invalid'
}

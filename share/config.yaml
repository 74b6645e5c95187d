# Every key, with its default, is in overseer-config(5). `overseer doctor` checks these.

git:
  merge_target: @TARGET@

test:
  # What must pass before a change lands. It runs in a sandbox, with no network.
  command: @TESTS@
  # What a fresh worktree needs first, such as `npm ci`. This has the network.
  setup: @SETUP@

# With no server named here, one that runs on this computer is used, or else one is started.
# llama:
#   server_url: http://localhost:8080

# workers:
#   count: 1

/* Work trees: what a checkpoint commits, and what outlasts a holder. */
#include "repo/tree.h"

#include "base/file.h"

typedef struct {
    char *root;
    Project *project;
    Repo *repo;
    jv task;
    Tree *tree;
} Fixture;

static char *shell(const char *folder, const char *command)
{
    g_autoptr(GError) error = nullptr;
    char *output =
        process_output(&(Process){.argv = ARGV("sh", "-ec", command), .folder = folder}, &error);
    g_assert_no_error(error);
    return output;
}

static void expect(const char *folder, const char *command, const char *wanted)
{
    g_autofree char *output = shell(folder, command);
    g_assert_cmpstr(output, ==, wanted);
}

static Tree *lease(Fixture *f, const char *branch)
{
    g_autoptr(GError) error = nullptr;
    json_assign(&f->task, jv_object());
    json_set_str(&f->task, "branch", branch);
    Tree *tree = tree_lease_work(f->repo, &f->task, &error);
    g_assert_no_error(error);
    return tree;
}

static void pass_to(Fixture *f, const char *branch)
{
    tree_release(f->tree);
    f->tree = lease(f, branch);
}

static void set_up(Fixture *f, const void *)
{
    f->root = g_dir_make_tmp(nullptr, nullptr);
    expect(
        f->root,
        "git init -qb main; git config user.name A; git config user.email a@example.invalid\n"
        "mkdir src; echo 1 >src/a; echo 2 >b; echo built >.gitignore; git add .; git commit -qm A",
        "");
    f->project = project_open_at(f->root, nullptr);
    f->repo = repo_open(f->project, nullptr);
    f->task = jv_null();
    f->tree = lease(f, "one");
}

static void tear_down(Fixture *f, const void *)
{
    tree_release(f->tree);
    repo_free(f->repo);
    project_free(f->project);
    json_clear(&f->task);
    path_remove(f->root, nullptr);
    g_free(f->root);
}

static void expect_checkpoint(Fixture *f, const char *command, const char *changes)
{
    g_autoptr(GError) error = nullptr;
    expect(f->tree->path, command, "");
    tree_checkpoint(f->tree, "Work\n", &error);
    g_assert_no_error(error);
    expect(f->root, "git diff --no-renames --name-status main one | tr '\\t\\n' '  '", changes);
}

static void test_every_kind_of_edit(Fixture *f, const void *)
{
    expect_checkpoint(f, "echo 3 >b; echo >'-n ew'; rm src/a", "A -n ew M b D src/a ");
    expect_checkpoint(f, "rm b ./-n*; mkdir b; echo >b/c; rmdir src; echo >src",
                      "D b A b/c A src D src/a ");
}

static void test_quiet_edits(Fixture *f, const void *)
{
    expect_checkpoint(f, "touch b src/a", "");
    expect_checkpoint(f, "cp -p b ../was; echo 7 >b; touch -r ../was b", "M b ");
    expect_checkpoint(f, "chmod +x src/a", "M b M src/a ");
}

static void test_reset_in_place(Fixture *f, const void *)
{
    for (const char *const *harm = ARGV("echo 7 >b", "chmod +x b", "rm src/a", "touch src/new",
                                        "mv src ../moved; ln -s ../moved src");
         *harm; harm++) {
        expect(f->tree->path, *harm, "");
        g_assert_true(tree_reset(f->tree, "main", nullptr));
        expect(f->tree->path, "find b src ! -type d ! -executable | xargs cat", "2\n1");
        expect(f->tree->path, "ls src", "a");
    }
}

static void test_many_folders(Fixture *f, const void *)
{
    g_autoptr(GError) error = nullptr;
    expect(f->tree->path, "mkdir $(seq 300); for n in $(seq 300); do echo $n >$n/file; done", "");
    tree_checkpoint(f->tree, "Many\n", &error);
    expect(f->root, "git merge -q --ff-only one", "");
    expect_checkpoint(f, "echo 0 >1/file; rm 150/file; touch 300/new",
                      "M 1/file D 150/file A 300/new ");
    expect(f->tree->path, "touch 77/stray", "");
    tree_reset(f->tree, "main", &error);
    g_assert_no_error(error);
    expect(f->tree->path, "echo $(cat 1/* 150/*) $(ls 77) $(ls 300)", "1 150 file file");
}

static void test_link_for_a_folder(Fixture *f, const void *)
{
    expect_checkpoint(f, "echo 5 >src/a; mv src lib; ln -s lib src", "A lib/a A src D src/a ");
}

static void test_litter(Fixture *f, const void *)
{
    expect_checkpoint(f,
                      "mkdir __pycache__ out; touch built __pycache__/a.pyc a.o out/CMakeCache.txt "
                      "out/b; cp /bin/true program; ln -s / node_modules; mkfifo pipe",
                      "");
    g_assert_cmpstr(f->tree->commit, ==, json_str(f->task, "base"));
}

static void test_nested_repository(Fixture *f, const void *)
{
    expect_checkpoint(
        f,
        "git init -q sub; echo >sub/c; git init -q .\n"
        "for at in . sub; do git -C $at config core.fsmonitor \"touch $PWD/ran\"; done",
        "A sub/c ");
}

static void test_provisioned(Fixture *f, const void *)
{
    g_assert_true(tree_wipe(f->tree, f->tree->commit, nullptr));
    expect(f->tree->path, "mkdir deps; touch deps/a local", "");
    g_assert_true(tree_keep_extras(f->tree, "stamp", nullptr) &&
                  tree_reset(f->tree, "main", nullptr));
    expect_checkpoint(f, "touch deps/b new; echo >>local", "A new ");
    pass_to(f, "two");
    expect(f->tree->path, "echo * deps/*", "b deps local src deps/a deps/b");
}

static void test_rescue(Fixture *f, const void *)
{
    expect(f->tree->path, "echo mine >new; touch built ../work-1.git/index.lock", "");
    pass_to(f, "two");
    expect(f->tree->path, "echo *", "b built src");
    expect(f->root, "git show one:new", "mine");
    pass_to(f, "one");
    expect(f->tree->path, "cat new", "mine");
}

static void test_snapshot(Fixture *f, const void *)
{
    expect(f->tree->path, "echo mine >new", "");
    g_autofree char *snapshot = tree_snapshot(f->tree, "Try\n", nullptr);
    g_autoptr(GString) text = repo_read(f->repo, snapshot, "new");
    g_assert_cmpstr(text->str, ==, "mine\n");
    expect(f->root, "git rev-list main..one", "");
    pass_to(f, "one");
    expect(f->root, "git show one:new", "mine");
}

static void test_reset(Fixture *f, const void *)
{
    expect_checkpoint(f, "echo secret >>.gitignore; touch secret", "M .gitignore ");
    expect(f->tree->path, "rm -r src; echo 9 >b; touch new built", "");
    g_assert_true(tree_reset(f->tree, "main", nullptr));
    expect(f->tree->path, "echo *; cat b", "b built src\n2");
    expect_checkpoint(f, ":", "");
}

static void test_affinity(Fixture *f, const void *)
{
    Tree *second = lease(f, "two");
    g_autofree char *path = g_strdup(second->path);
    g_assert_cmpstr(path, !=, f->tree->path);
    tree_release(second);
    pass_to(f, "two");
    g_assert_cmpstr(path, ==, f->tree->path);
}

static void test_checked_out(Fixture *f, const void *)
{
    g_autoptr(GError) error = nullptr;
    expect(f->root, "git switch -q one", "");
    expect(f->tree->path, "echo mine >new", "");
    g_assert_false(tree_checkpoint(f->tree, "Work\n", &error));
    g_assert_error(error, OV_ERROR, OV_BLOCKED);
    pass_to(f, "two");
    expect(f->root, "git status -suno; git switch -q main", "");
    pass_to(f, "one");
    expect(f->root, "git show one:new", "mine");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*test)(Fixture *, const void *);
    } tests[] = {
        {"/a checkpoint holds every kind of edit", test_every_kind_of_edit},
        {"/an edit that keeps size and date is seen", test_quiet_edits},
        {"/a reset to the same commit mends any harm", test_reset_in_place},
        {"/no change is missed among many folders", test_many_folders},
        {"/a folder can become a link", test_link_for_a_folder},
        {"/what a build leaves is not committed", test_litter},
        {"/a repository made in the tree is only files", test_nested_repository},
        {"/what was provisioned stays, uncommitted", test_provisioned},
        {"/a killed holder's work reaches its own branch", test_rescue},
        {"/a snapshot moves no branch", test_snapshot},
        {"/a reset drops all but ignored files", test_reset},
        {"/a task gets its last tree again", test_affinity},
        {"/a branch that the user has checked out waits", test_checked_out},
    };
    g_test_init(&argc, &argv, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add(tests[i].name, Fixture, nullptr, set_up, tests[i].test, tear_down);
    return g_test_run();
}

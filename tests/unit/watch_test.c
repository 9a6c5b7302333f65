/* What `cubuild watch` follows, and what it takes for a change. */
#include "unit.h"

#include "base/path.h"
#include "build/includes.h"
#include "build/owners.h"
#include "build/premises.h"
#include "graph/watch.h"
#include "os/notify.h"

#include <stdio.h>
#include <unistd.h>

static const char *here(const char *path) {
    return path_join(arena, folder_current(arena), path);
}

static void create(const char *path, const char *text) {
    assert_true(folder_create_for(here(path), NULL));
    unit_write(path, text);
}

static Strs list_of(const char *words) {
    return str_split(arena, words, " ");
}

TEST(the_system_and_the_build_folder_are_set_aside_but_never_the_project) {
    const struct {
        const char *root, *build_dir, *path;
        Owner owner;
    } cases[] = {
        {"/p", "/p/build", "/p/src/a.c", OWNER_USER},
        {"/p", "/p/build", "/p/builder/a.c", OWNER_USER},
        {"/p", "/p/build", "/elsewhere/a.h", OWNER_USER},
        {"/p", "/p/build", "/p/build/gen/a.h", OWNER_BUILD},
        {"/p", "/p/build", "/usr/include/sys/types.h", OWNER_SYSTEM},
        {"/p", "/p", "/p/a.c", OWNER_USER},
        {"/p", "/p", "/p/.cubuild/work/a.h", OWNER_BUILD},
        {"/usr/share/p", "/out", "/usr/share/p/src/a.c", OWNER_USER},
        {"/usr/share/p", "/out", "/usr/include/a.h", OWNER_SYSTEM},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Owners owners = {arena, cases[i].root, .build_dir = cases[i].build_dir};
        assert_int_equal(owners_of(&owners, cases[i].path), cases[i].owner);
    }
}

TEST(a_toolkit_and_the_build_folder_are_known_behind_links) {
    create("kit/nvvm/bin/cicc", "");
    create("kit/include/a.h", "");
    create("build/a.h", "");
    assert_int_equal(symlink("build", "alias") | symlink("kit/include", "headers"), 0);
    create("prefix/include/a.h", "");
    assert_int_equal(symlink("../kit/nvvm", "prefix/nvvm"), 0);
    Owners owners = {arena, folder_current(arena), .build_dir = here("build")};
    assert_int_equal(owners_of(&owners, here("headers/a.h")), OWNER_SYSTEM);
    assert_int_equal(owners_of(&owners, here("prefix/include/a.h")), OWNER_USER);
    assert_int_equal(owners_of(&owners, here("alias/gen/a.h")), OWNER_BUILD);
    assert_int_equal(owners_of(&owners, here("build/../a.h")), OWNER_USER);
}

static const char *change_in(Premises *premises) {
    const Premise *changed = premises_review(premises, arena).changed;
    return changed ? path_base(changed->path) : "";
}

TEST(a_change_is_found_once_and_only_in_what_the_premise_says) {
    create("read", "");
    create("found", "");
    create("folder/a", "");
    Premises told = {.arena = arena}, premises = {.arena = arena};
    premises_add(&told, premise_of_content(here("read"), file_info("read").stamp));
    premises_add(&told, premise_of_content(here("read"), STAMP_UNKNOWN));
    premises_add(&told, premise_of_content(here("folder"), file_info("folder").stamp));
    premises_add(&told, premise_of_presence(here("found"), INPUT_FILE));
    premises_add(&told, premise_of_presence(here("missing"), INPUT_ABSENT));
    Buf message = buf_new(arena);
    premises_put(&message, &told);
    premises_get(&(Reader){.rest = buf_bytes(&message)}, &premises);
    const char *const steps[][2] = {
        {"found", ""}, {"folder/b", ""}, {"read", "read"}, {"missing", "missing"}, {"missing", ""}};
    for (size_t i = 0; i < COUNT(steps); i++) {
        create(steps[i][0], "new");
        assert_string_equal(change_in(&premises), steps[i][1]);
        assert_string_equal(change_in(&premises), "");
    }
}

TEST(a_glob_changes_with_its_files_but_not_with_an_editors) {
    create("src/a.c", "");
    Graph *graph = graph_new(arena, here(""), here("build"));
    watch_glob(graph, here("src"), "**");
    Premises premises = {.arena = arena};
    premises_add(&premises,
                 (Premise){PREMISE_GLOB, here("src"), "**", graph->watches.items[0].seen});
    Strs others = list_of("a.c a.c~ #a.c# a.c.swp 4913 a.c___jb_tmp___ .a.c.swp new/.hidden");
    VEC_EACH (name, others) {
        create(path_join(arena, "src", *name), "x");
        assert_string_equal(change_in(&premises), "");
    }
    assert_true(strs_contain(premises_review(&premises, arena).folders, here("src/new")));
    create("src/new/b.c", "");
    assert_string_equal(change_in(&premises), "src");
    /* The build has seen this one now, and may have failed over it. */
    unlink("src/a.c~");
    assert_string_equal(change_in(&premises), "src");
}

static bool note_header(void *context, const char *path) {
    if (file_exists(path))
        VEC_PUSH(arena, (Strs *)context, path_base(path));
    return file_exists(path);
}

TEST(headers_are_guessed_in_every_branch_and_every_named_folder) {
    create("a.c", "#if 0\n#include \"x/x.h\"\n#endif\n#include <b.h>\n#include NAME\n");
    create("x/x.h", "#include \"../y/y.h\"\n");
    create("y/y.h", "#include \"../x/x.h\"\n");
    create("one/b.h", "#include <c.h>\n");
    create("t,wo/c.h", "");
    create("three/named.h", "");
    create("three/unused.h", "");
    create("forced.h", "");
    Graph *graph = graph_new(arena, folder_current(arena), here("build"));
    Rule rule = {.kind = RULE_HOST};
    Strs words = list_of("cc -Ione -Xcompiler='-It\\,wo' -isystem three -include forced.h "
                         "-DNAME=<named.h>");
    VEC_EACH (word, words)
        VEC_PUSH(arena, &rule.args, (Arg){ARG_TEXT, *word});
    VEC_PUSH(arena, &graph->rules, rule);
    Action compile = {0};
    VEC_PUSH(arena, &compile.inputs, graph_file(graph, here("a.c")));
    Strs found = {0};
    Includes *includes = includes_new(arena, graph, note_header, &found);
    includes_follow(includes, &compile);
    includes_follow_macros(includes);
    strs_sort_unique(&found);
    assert_list(found, "a.c|b.h|c.h|forced.h|named.h|x.h|y.h");
}

TEST(only_an_event_on_the_way_to_a_path_or_in_a_listing_counts) {
    create("real/a.h", "");
    create("listed/old", "");
    assert_int_equal(symlink("real", "link") | symlink("loop/loop", "loop"), 0);
    const char *paths[] = {here("link/a.h"), here("far/away/b.h"), here("loop/c.h")};
    const char *folders[] = {here("listed")};
    const struct {
        const char *path;
        bool counts;
    } cases[] = {{"real/a.h", true},     {"real/b.h", false},  {"other", false},
                 {"far/near", true},     {"far/near", false},  {"far/away/b.h", true},
                 {"far/away/b.h", true}, {"listed/new", true}, {"listed/old", false}};
    Notify notify = notify_new(folder_current(arena));
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(notify_follow(&notify, (Strs){paths, COUNT(paths), 0},
                                  (Strs){folders, COUNT(folders), 0}, NULL));
        assert_true(folder_create_for(here(cases[i].path), NULL));
        assert_true(file_write(cases[i].path, bytes_of("x"), NULL));
        assert_int_equal(notify_read(&notify), cases[i].counts);
    }
    assert_int_equal(rename("real", "moved"), 0);
    assert_true(notify_read(&notify));
    notify_close(&notify);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(the_system_and_the_build_folder_are_set_aside_but_never_the_project),
        ENTRY(a_toolkit_and_the_build_folder_are_known_behind_links),
        ENTRY(a_change_is_found_once_and_only_in_what_the_premise_says),
        ENTRY(a_glob_changes_with_its_files_but_not_with_an_editors),
        ENTRY(headers_are_guessed_in_every_branch_and_every_named_folder),
        ENTRY(only_an_event_on_the_way_to_a_path_or_in_a_listing_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

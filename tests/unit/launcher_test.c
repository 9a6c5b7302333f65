/* How the launcher reads, divides and renames the commands that people's builds give it. */
#include "unit.h"

#include "base/shell.h"
#include "cli/compiler.h"
#include "drivers/host/command.h"
#include "drivers/host/response_files.h"
#include "drivers/nvcc/divide.h"
#include "os/file.h"
#include "plan/ladder.h"
#include "preload/names.h"

#include <unistd.h>

static Strs words(const char *line) {
    Strs list = {0};
    assert_true(shell_split(arena, line, &list));
    return list;
}

TEST(compilers_are_known_by_name_and_their_wrappers_are_not) {
    Strs compilers = words("gcc c++ clang++-18 g++-12.2 x86_64-conda-linux-gnu-cc "
                           "aarch64-linux-gnu-g++-12 nvcc nvcc-12");
    Strs others =
        words("gcc-ar gcc- clang-tidy clang-format-14 afl-gcc ccc mpicc nvcc_wrapper cpp -");
    VEC_EACH (name, compilers)
        assert_true(names_compiler(*name));
    VEC_EACH (name, others)
        assert_false(names_compiler(*name));
}

TEST(only_launchers_with_a_compiler_after_them_are_dropped) {
    const char *rows[][2] = {{"ccache /bin/sccache g++ -c", "g++ -c"},
                             {"/opt/cubuild launch cubuild nvcc -c", "nvcc -c"},
                             {"ccache --version", "ccache --version"},
                             {"cubuild cache stats", "cubuild cache stats"},
                             {"cubuild launch --check cc", "cubuild launch --check cc"},
                             {"cubuild launch", "cubuild launch"},
                             {"distcc g++", "distcc g++"}};
    for (size_t i = 0; i < COUNT(rows); i++)
        assert_string_equal(strs_join(arena, compiler_without_launchers(words(rows[i][0])), " "),
                            rows[i][1]);
}

TEST(a_response_file_stays_where_the_compilers_would_differ) {
    const char *rows[][2] = {{"a 'b c'\r\n\"d\\\"\" e\\ f", "cc|a|b c|d\"|e f"},
                             {"", "cc"},
                             {"a ''", "cc|@r"},
                             {"'open", "cc|@r"},
                             {"a\\", "cc|@r"},
                             {"\xef\xbb\xbf-c", "cc|@r"},
                             {"@r", "cc|@r"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        unit_write("r", rows[i][0]);
        assert_list(response_files_expand(arena, words("cc @r")), rows[i][1]);
    }
}

TEST(a_declined_host_command_counts_against_the_limits_if_it_compiles) {
    unit_write("a.c", "");
    const struct {
        const char *line;
        bool compiles;
    } rows[] = {
        {"cc -c a.c --coverage", true}, {"cc -fsyntax-only a.c", true},  {"cc -c a.S", true},
        {"cc -c a.c -MF a.d", true},    {"cc -c a.c -MD -MMD", true},    {"cc -c a.c -x c++", true},
        {"cc -c a.c -MJ a.json", true}, {"cc -c a.c -Wp,-DA,-Ib", true}, {"cc a.o -o app", false},
        {"cc -E a.c", false},           {"cc -c a.c -###", false},       {"cc -c -xc -", false}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        Args args = host_command_read(arena, &(Paths){0}, words(rows[i].line)).args;
        assert_non_null(args.declined);
        assert_int_equal(args.compiles, rows[i].compiles);
    }
}

TEST(a_folder_that_holds_only_a_linker_is_no_obstacle) {
    unit_write("a.c", "");
    unit_write("compat/ld", "");
    assert_null(host_command_read(arena, &(Paths){0}, words("cc -B compat -c a.c")).args.declined);
    unit_write("compat/as", "");
    assert_non_null(
        host_command_read(arena, &(Paths){0}, words("cc -Bcompat -c a.c")).args.declined);
}

static const char *shown(Division division) {
    Strs commands = {0};
    VEC_EACH (piece, division.pieces)
        VEC_PUSH(arena, &commands, strs_join(arena, piece->argv, " "));
    if (division.pieces.len && division.link.len)
        VEC_PUSH(arena, &commands, strs_join(arena, division.link, " "));
    return strs_join(arena, commands, "; ");
}

TEST(commands_are_divided_only_where_that_changes_nothing) {
    Strs files = words("a.cu b.c sub/b.c c.o");
    VEC_EACH (file, files)
        unit_write(*file, "");
    unit_write("more.rsp", "b.c");
    const char *rows[][2] = {
        {"nvcc -c a.cu b.c", "nvcc -c a.cu; nvcc -c b.c"},
        {"nvcc -lib a.cu c.o -o l.a", "nvcc a.cu -c; nvcc -lib a.cu c.o -o l.a"},
        {"nvcc -x cu -MD a.cu b.c -o=x",
         "nvcc -x cu a.cu -c; nvcc -x cu -MD b.c -c -MF x.d -MT x; nvcc a.cu b.c -o=x"},
        {"nvcc -c a.cu", ""},
        {"nvcc c.o", ""},
        {"nvcc -c b.c sub/b.c", ""},
        {"nvcc -c a.cu b.c -o x.o", ""},
        {"nvcc a.cu -optf more.rsp", ""},
        {"nvcc a.cu --keep", ""},
        {"nvcc a.cu -run", ""},
        {"nvcc a.cu missing.cu", ""},
        {"cc -O2 b.c c.o -l m -Wl,-s -ox", "cc -O2 b.c -c; cc -O2 b.c c.o -l m -Wl,-s -ox"},
        {"cc b.c -MD", ""},
        {"cc b.c --coverage", ""},
        {"cc -c b.c sub/b.c", ""}};
    for (size_t i = 0; i < COUNT(rows); i++)
        assert_string_equal(shown((*rows[i][0] == 'n' ? divide_nvcc : host_command_divide)(
                                arena, words(rows[i][0]))),
                            rows[i][1]);
}

TEST(a_compile_of_the_sources_ignores_lines_only_if_its_text_says_all) {
    const struct {
        const char *code;
        bool has_messages, ignores_lines;
    } rows[] = {
        {"#pragma GCC diagnostic ignored \"-Wall\"\n#pragma omp parallel for\n", false, true},
        {"#pragma pack(push, 4)\n", false, true},
        {"#pragma pack(push, N)\n", false, false},
        {"#pragma GCC target(\"avx2\")\n", false, false},
        {"# 1 \"a\" 1 3\n#pragma GCC target(\"avx2\")\n", false, false},
        {"# 1 \"/lib/gcc/a\" 1 3\n#pragma GCC target(\"avx2\")\n", false, true},
        {"#pragma GCC diagnostic error \"-Wundef\"\n", false, false},
        {"const char *f = __builtin_source_location();\n", false, false},
        {"int n;\n", true, false}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        Text text = text_examine(arena, bytes_of(rows[i].code));
        ResultInputs inputs = {.has_messages = rows[i].has_messages};
        VEC_PUSH(arena, &inputs.texts, &text);
        Plan plan = {.ignores_lines = true, .rereads_sources = true};
        assert_int_equal(ladder_result_ignores_lines(&plan, &inputs), rows[i].ignores_lines);
    }
}

TEST(only_the_temporary_folders_of_python_builds_get_fixed_names) {
    const char *here = folder_current(arena);
    const char *rows[][2] = {
        {"pip-build-env-mine/x.h", NULL},
        {"build-env-abcdefgh/x.h", NULL},
        {"tmpabcdefgh/build/x.h", NULL},
        {"pip-build-env-a_cd3fgh/x.h", "/proc/self/fd/240/x.h"},
        {"pip-build-env-second00/x.h", NULL},
        {"pip-install-abcdefgh/name_0f/x.h", "/proc/self/fd/241/x.h"},
        {"tmp01234567/build/CMakeInit.txt", "/proc/self/fd/242/build/CMakeInit.txt"}};
    FixedFolders *fixed = fixed_folders_new(arena, NULL);
    for (size_t i = 0; i < COUNT(rows); i++) {
        unit_write(rows[i][0], "");
        const char *path = str_format(arena, "%s/%s", here, rows[i][0]);
        const char *name = fixed_folders_rename(fixed, arena, path);
        assert_string_equal(name, rows[i][1] ? rows[i][1] : path);
        assert_true(file_is_same(file_info(name), file_info(path)));
        assert_string_equal(fixed_folders_restore(fixed, arena, bytes_of(name)).data, path);
    }
    /* The descriptors are taken now, as they would be if a parent had handed them down. */
    const char *path = str_format(arena, "%s/%s", here, rows[3][0]);
    assert_ptr_equal(fixed_folders_rename(fixed_folders_new(arena, NULL), arena, path), path);
    for (int fd = 240; fd <= 242; fd++)
        close(fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(compilers_are_known_by_name_and_their_wrappers_are_not),
        ENTRY(only_launchers_with_a_compiler_after_them_are_dropped),
        ENTRY(a_response_file_stays_where_the_compilers_would_differ),
        ENTRY(a_declined_host_command_counts_against_the_limits_if_it_compiles),
        ENTRY(a_folder_that_holds_only_a_linker_is_no_obstacle),
        ENTRY(commands_are_divided_only_where_that_changes_nothing),
        ENTRY(a_compile_of_the_sources_ignores_lines_only_if_its_text_says_all),
        ENTRY(only_the_temporary_folders_of_python_builds_get_fixed_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include "base/shell.h"
#include "deps/scan.h"
#include "deps/text.h"
#include "drivers/nvcc/args.h"
#include "drivers/nvcc/dry_run.h"

static bool loosely_equal(const char *first, const char *second) {
    return digest_eq(text_examine(arena, bytes_of(first)).loose,
                     text_examine(arena, bytes_of(second)).loose);
}

TEST(loose_text_drops_only_line_numbers_and_blank_lines) {
    assert_true(loosely_equal("# 1 \"a\"\nx\ny\n", "# 4 \"a\"\nx\n \n# 90 \"a\"\ny\n"));
    assert_false(loosely_equal("# 1 \"a\"\nx\n", "# 1 \"b\"\nx\n"));
    assert_true(loosely_equal("# 1 \"one/a\"\nx\n", "# 1 \"two/a\"\nx\n"));
    assert_false(
        loosely_equal("# 1 \"one/a\"\n__builtin_FILE\n", "# 1 \"two/a\"\n__builtin_FILE\n"));
    assert_false(loosely_equal("# 1 \"a\" 1\nx\n", "# 1 \"a\" 1 3\nx\n"));
    assert_false(loosely_equal("x = R\"(\n)\";\n", "x = R\"(\n\n)\";\n"));
    assert_false(
        loosely_equal("u8R\"z(\n)\"\n# 1 \"a\"\n)z\"\n", "u8R\"z(\n)\"\n# 2 \"a\"\n)z\"\n"));
    assert_false(loosely_equal("1'0, '\"', R\"(\n)\"\n", "1'0, '\"', R\"(\n\n)\"\n"));
    assert_true(loosely_equal("\"ERROR\"(x\ny\n", "\"ERROR\"(x\n\ny\n"));
}

TEST(headers_are_those_that_were_entered) {
    const char *text = "# 0 \"<built-in>\" 1\n# 1 \"a\\\\b\\303\\251.h\" 1 3\n# 7 \"fake.y\"\n";
    Inputs headers = text_examine(arena, bytes_of(text)).headers;
    assert_int_equal(headers.len, 1);
    assert_string_equal(headers.items[0].path, "a\\bé.h");
    assert_int_equal(headers.items[0].listed, LISTED_AS_SYSTEM);
}

TEST(a_scan_finds_lookups_and_hazards) {
    Scan scan =
        scan_source(arena, bytes_of(" # include \"a.h\"\n#if 1 && \\\n MY_HAS_INCLUDE(<b.h>)\n"
                                    "#define MY_HAS_INCLUDE(x) __has_include(x)\n"
                                    "set.include(1); asm(\".incbin \\\"c.bin\\\"\");"));
    assert_int_equal(scan.lookups.len, 2);
    assert_true(scan.lookups.items[0].quoted);
    assert_string_equal(scan.lookups.items[1].name, "b.h");
    assert_list(scan.embedded, "c.bin");
    assert_false(scan.unseen_read || scan.computed_probe);
    scan = scan_source(arena, bytes_of("#define HAS_INCLUDE_A __has_include(<a.h>)\n"));
    assert_int_equal(scan.lookups.len, 1);
    assert_true(scan_source(arena, bytes_of("#include NAME\n")).computed_include);
    assert_true(scan_source(arena, bytes_of("#if __has_include(NAME)\n")).computed_probe);
    assert_non_null(scan_source(arena, bytes_of("asm(\".incbin \\\"\" NAME);")).unseen_read);
}

TEST(a_scan_finds_a_directive_however_it_is_spelled) {
    const char *texts[] = {"/* why */ #include <a.h>\n",
                           "/* why\n */ # /**/ include /* this */ <a.h>",
                           "\f%:include <a.h>\n",
                           "#inc\\\nlude <a\\ \r\n.h>\n",
                           "#pragma once\r#include <a.h>\r",
                           "#if 0 /* or\n else */ || __has_include(<a.h>)\n",
                           "#define GLOB \"/*\"\n#include <a.h> /* why */\n"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        Scan scan = scan_source(arena, bytes_of(texts[i]));
        assert_int_equal(scan.lookups.len, 1);
        assert_string_equal(scan.lookups.items[0].name, "a.h");
    }
}

TEST(a_scan_tells_which_uses_of_has_include_it_can_follow) {
    const char *known[] = {"#if defined(__has_include) && defined __has_include_next\n",
                           "#if X // needs __has_include\n",
                           "#define MY_HAS_INCLUDE __has_include\n",
                           "#define MY_HAS_INCLUDE(...) __has_include( __VA_ARGS__ )\n",
                           "#define __has_include(x) 0\n",
                           "#if LIB_HAS_INCLUDE_FILES > 1\n"};
    const char *unknown[] = {"#define HAS __has_include\n",
                             "#define HAS MY_HAS_INCLUDE\n",
                             "#define HAS(x) __has_include(x)\n",
                             "#define MY_HAS_INCLUDE(x) __has_include(<x.h>)\n",
                             "#define MY_HAS_INCLUDE(x) __has_include(#x)\n",
                             "#if APPLY(__has_include, NAME)\n",
                             "#if APPLY(MY_HAS_INCLUDE, NAME)\n",
                             "#if APPLY(NAME, MY_HAS_INCLUDE)\n",
                             "#if JOIN(__has_, include)(NAME)\n",
                             "#if __has_embed(\"a.bin\")\n"};
    for (size_t i = 0; i < COUNT(known); i++)
        assert_false(scan_source(arena, bytes_of(known[i])).computed_probe);
    for (size_t i = 0; i < COUNT(unknown); i++)
        assert_true(scan_source(arena, bytes_of(unknown[i])).computed_probe);
    Scan pasted = scan_source(arena, bytes_of("#if JOIN(__has_in, clude)(<a.h>)\n"));
    assert_string_equal(pasted.lookups.items[0].name, "a.h");
}

TEST(a_scan_skips_comments_but_not_what_only_looks_like_one) {
    const char *hidden[] = {"/* .incbin */", "// a \\\n .incbin", "int n = 1'0; /* .incbin */"};
    const char *shown[] = {"\"/*\" \".INCBIN \" X\n\"*/\"", "R\"x(\" // )x\" \".incbin \" X",
                           "'\"' \"//.incbin \" X", "// a\n\".incbin \" X"};
    for (size_t i = 0; i < COUNT(hidden); i++)
        assert_null(scan_source(arena, bytes_of(hidden[i])).unseen_read);
    for (size_t i = 0; i < COUNT(shown); i++)
        assert_non_null(scan_source(arena, bytes_of(shown[i])).unseen_read);
}

TEST(depfiles_are_read_in_both_styles) {
    const char *gcc = "c:/o.o: a\\ b.h \\\n c\\#$$.h d.h\n\nd.h:\n";
    assert_list(depfile_parse(arena, bytes_of(gcc), DEPFILE_ESCAPED), "a b.h|c#$.h|d.h");
    gcc = "o.o: a\\\\\\ b.h c\\\\#d.h e\\f.h g\\\th.h\n";
    assert_list(depfile_parse(arena, bytes_of(gcc), DEPFILE_ESCAPED),
                "a\\ b.h|c\\#d.h|e\\f.h|g\th.h");
    const char *nvcc = "my o.o : a\\ b.h \\\n    c#$$.h\n";
    assert_list(depfile_parse(arena, bytes_of(nvcc), DEPFILE_LINES), "a b.h|c#$$.h");
}

static Strs words(const char *line) {
    Strs list = {0};
    assert_true(shell_split(arena, line, &list));
    return list;
}

TEST(nvcc_arguments_are_taken_apart_and_rebased) {
    unit_write("k.cu", "");
    Paths paths = paths_here(arena, ".");
    const char *line =
        str_format(arena,
                   "nvcc -t4 -I'%s/inc' -isystem=/usr/x -MMD -Xcompiler -o -lineinfo "
                   "-dc '%s/k.cu' --output-file=out.o",
                   paths.cwd, paths.cwd);
    Args args = args_of_nvcc(arena, &paths, words(line));
    assert_null(args.declined);
    assert_list(args.flags, "-I|inc|-isystem|/usr/x|-Xcompiler|-o|-lineinfo|-dc|k.cu");
    assert_string_equal(args.depfile.path, "out.d");
    assert_true(args.relocatable && args.depfile.skip_system);
}

TEST(commands_that_cannot_be_staged_are_declined) {
    unit_write("k.cu", "");
    unit_write("loop.rsp", "-optf loop.rsp");
    const char *lines[] = {"nvcc k.cu",
                           "nvcc -c k.cu -o /dev/null",
                           "nvcc -c k.cu -o no/k.o",
                           "nvcc -c k.cu -time t",
                           "nvcc -c -ptx k.cu",
                           "nvcc -c k.cu -o",
                           "nvcc -c k.cu -optf loop.rsp",
                           "nvcc -dlink k.cu",
                           "nvcc -ptx -x c++ k.cu"};
    for (size_t i = 0; i < COUNT(lines); i++)
        assert_non_null(args_of_nvcc(arena, &(Paths){0}, words(lines[i])).declined);
    HostFlags flags;
    assert_non_null(
        args_of_host(arena, &(Paths){0}, words("cc -c a.c -o a.o --coverage"), &flags).declined);
    assert_null(
        args_of_host(arena, &(Paths){0}, words("cc -c a.c -o a.o -fnovel"), &flags).declined);
    assert_true(flags.keeps_lines);
}

TEST(a_declined_host_command_keeps_its_source_and_what_steers_its_search) {
    HostFlags flags;
    const char *line = "cc -mllvm -x=1 -Xassembler --y -iframework f -Xclang -Iz -aux-info out "
                       "-Wp,-DA=1,-Ia,-MD,dep,-Ib -c a.c -o a.o";
    Args args = args_of_host(arena, &(Paths){0}, words(line), &flags);
    assert_non_null(args.declined);
    assert_list(args.inputs, "a.c");
    assert_list(flags.search_flags, "-iframework|f|-Xclang|-Iz|-Wp,-Ia|-Wp,-Ib");
    assert_list(flags.definitions, "A=1");
}

TEST(a_plan_is_read_by_option_and_not_by_position) {
    DryRun plan =
        dry_run_parse(arena,
                      "nvcc warning : old\n#$ CICC_PATH=/t\n#$ cc -E -x c++ k.cu -o \"/K/a.ii\"\n"
                      "#$ \"$CICC_PATH/cicc\" -o /K/a.ptx /K/a.ii -arch compute_80 -tused\n",
                      "/K");
    assert_null(plan.unstaged);
    assert_string_equal(plan.warnings.data, "nvcc warning : old\n");
    const ToolRun *cicc = &plan.stages.items[1];
    assert_string_equal(cicc->argv.items[0], "/t/cicc");
    assert_string_equal(cicc->label, "cicc compute_80");
    assert_int_equal(tool_run_file(cicc, FILE_PLAIN, false)->source->stage, 0);
    assert_non_null(dry_run_parse(arena, "#$ ptxas /K/nobody.ptx -o /K/a.cubin\n", "/K").unstaged);
}

static DryRun plan_with(const char *lines) {
    const char *start =
        "#$ TOOLS=/t\n#$ cc -E -x c++ k.cu -o /K/a.ii\n#$ cicc /K/a.ii -o /K/a.ptx\n";
    return dry_run_parse(arena, str_format(arena, "%s%s\n", start, lines), "/K");
}

TEST(what_is_unknown_in_a_plan_costs_its_stages_and_not_its_cache) {
    DryRun plan = plan_with("#$ \"$TOOLS/novel\" --table=t.bin /K/a.ptx -o /K/a.out");
    assert_string_equal(plan.unstaged, "nvcc's plan has an unknown tool: novel");
    assert_null(plan.declined);
    assert_list(plan.unknown_tools, "/t/novel");
    assert_true(strs_contain(plan.unknown_words, "--table=t.bin"));
    assert_non_null(plan_with("#$ ptxas /K/a.ptx -o /K/a.cubin -apply-controls c.bin").unstaged);
    assert_non_null(plan_with("#$ ptxas /K/a.ptx -o=elsewhere.cubin").unstaged);
    assert_non_null(
        plan_with("#$ fatbinary --create=/K/a.fatbin --image3=kind=elf,file=e.cubin").unstaged);
    unit_write("32", "");
    assert_null(plan_with("#$ ptxas /K/a.ptx -o /K/a.cubin -maxrregcount 32 -O=32").unstaged);
    assert_non_null(plan_with("#$ ptxas /K/a.ptx -o /K/a.cubin -v 32").unstaged);
    assert_non_null(plan_with("#$ ptxas /K/a.ptx $(date)").declined);
}

TEST(the_value_of_an_unknown_option_is_not_a_second_source) {
    unit_write("k.cu", "");
    Args args = args_of_nvcc(arena, &(Paths){0}, words("nvcc -c --novel 3 --other=a -DX=1 k.cu"));
    assert_null(args.declined);
    assert_list(args.unknown_values, "--other=a|3");
    assert_non_null(args_of_nvcc(arena, &(Paths){0}, words("nvcc -c a.cpp k.cu")).declined);
}

TEST(every_spelling_of_the_native_processor_is_noticed) {
    const char *flags[] = {"-march=native", "--machine-arch=native", "-mcpu=native+nosve", "-O2"};
    for (size_t i = 0; i < COUNT(flags); i++) {
        HostFlags host;
        args_of_host(arena, &(Paths){0}, words(str_format(arena, "cc %s -c a.c -o a.o", flags[i])),
                     &host);
        assert_int_equal(host.native_cpu, i + 1 < COUNT(flags));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(every_spelling_of_the_native_processor_is_noticed),
        ENTRY(loose_text_drops_only_line_numbers_and_blank_lines),
        ENTRY(headers_are_those_that_were_entered),
        ENTRY(a_scan_finds_lookups_and_hazards),
        ENTRY(a_scan_finds_a_directive_however_it_is_spelled),
        ENTRY(a_scan_tells_which_uses_of_has_include_it_can_follow),
        ENTRY(a_scan_skips_comments_but_not_what_only_looks_like_one),
        ENTRY(what_is_unknown_in_a_plan_costs_its_stages_and_not_its_cache),
        ENTRY(the_value_of_an_unknown_option_is_not_a_second_source),
        ENTRY(depfiles_are_read_in_both_styles),
        ENTRY(a_declined_host_command_keeps_its_source_and_what_steers_its_search),
        ENTRY(nvcc_arguments_are_taken_apart_and_rebased),
        ENTRY(commands_that_cannot_be_staged_are_declined),
        ENTRY(a_plan_is_read_by_option_and_not_by_position)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a build folder remembers. */
#include "unit.h"

#include "base/codec.h"
#include "cli/settings.h"
#include "os/file.h"

static Request remembered(Bytes file) {
    Options options = {.build_dir = "build"};
    Request request;
    assert_true(file_update(settings_path(arena, &options), file, NULL));
    assert_true(settings_merge(arena, &options, &request, NULL));
    return request;
}

TEST(settings_of_version_1_are_read) {
    Buf body = buf_new(arena);
    const char *values[] = {"sm_80", "debug", "", "clang++"};
    for (size_t i = 0; i < COUNT(values); i++)
        put_str(&body, values[i]);
    put_strs(&body, str_split(arena, "fast=on", " "));
    Request old = remembered(codec_seal(arena, "cubuild settings", 1, buf_bytes(&body)));
    assert_null(old.python);
    old.python = "/env/bin/python";
    Request request = remembered(settings_encode(arena, &old));
    assert_string_equal(request.arch, "sm_80");
    assert_string_equal(request.cxx, "clang++");
    assert_string_equal(request.defines.items[0], "fast=on");
    assert_string_equal(request.python, "/env/bin/python");
}

TEST(settings_of_version_2_are_read) {
    Buf body = buf_new(arena);
    const char *values[] = {"sm_80", "", "/cuda", ""};
    for (size_t i = 0; i < COUNT(values); i++)
        put_str(&body, values[i]);
    put_strs(&body, (Strs){0});
    put_str(&body, "python3.12");
    Request old = remembered(codec_seal(arena, "cubuild settings", 2, buf_bytes(&body)));
    assert_null(old.target);
    old.target = "aarch64-linux-gnu";
    old.emulator = "qemu-aarch64";
    Request request = remembered(settings_encode(arena, &old));
    assert_string_equal(request.toolkit, "/cuda");
    assert_string_equal(request.python, "python3.12");
    assert_string_equal(request.target, "aarch64-linux-gnu");
    assert_null(request.sysroot);
    assert_string_equal(request.emulator, "qemu-aarch64");
}

int main(void) {
    const struct CMUnitTest tests[] = {ENTRY(settings_of_version_1_are_read),
                                       ENTRY(settings_of_version_2_are_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

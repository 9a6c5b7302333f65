#!/usr/bin/env bats
# What steers a command from outside its line: variables, wrappers, and files that flags name.

load helpers
load backends
load configure

setup() {
    common_setup
    write main.c <<<'int main(void) { return VALUE; }'
    write k.cu <<<'int VALUE;'
}

@test "the runner sees what wrappers around the C compiler and the linker take from variables" {
    script site/gcc <<<"exec '$(command -v gcc)' \$SITE_FLAGS \"\$@\" \$SITE_LIBS"
    describe <<<'executable { name = "app", sources = "main.c" }'
    export CC=$PWD/site/gcc
    for value in 1 2; do
        export SITE_FLAGS="-DVALUE=$value -flto"
        "$CUBUILD"
        run "-$value" build/bin/app
    done
    assert_equal "$(UNRELATED=1 "$CUBUILD")" "cubuild: nothing to do"
    SITE_LIBS=-Wl,-rpath,/from/wrapper "$CUBUILD"
    assert_contains "$(readelf -d build/bin/app)" /from/wrapper
    LD_RUN_PATH=/from/variable "$CUBUILD"
    assert_contains "$(readelf -d build/bin/app)" /from/variable
}

@test "the runner and the cache see what wrappers around nvcc and its host compiler take from variables" {
    script site/nvcc <<<"exec '$(found_nvcc)' \$FOR_NVCC \"\$@\""
    script site/g++ <<<"exec '$(command -v g++)' \$FOR_HOST \"\$@\""
    describe <<<'library { name = "k", sources = "k.cu", arch = "sm_80", std = "c++14" }'
    export CUDACXX=$PWD/site/nvcc CXX=$PWD/site/g++
    for item in FOR_NVCC:one FOR_NVCC:two FOR_HOST:three FOR_HOST:four; do
        env "${item%:*}=-DVALUE=${item#*:}" "$CUBUILD"
        assert_contains "$(nm build/lib/libk.a)" "B ${item#*:}"
    done
    assert_equal "$(FOR_HOST=-DVALUE=four "$CUBUILD")" "cubuild: nothing to do"
}

follows_named_files() {
    write outer.rsp <<<'@inner.rsp'
    write inner.rsp <<<'-DVALUE=1'
    write exports.map <<<'{ local: *; };'
    describe <<'END'
executable { name = "app", sources = "main.c", c_flags = "@outer.rsp" }
library { name = "so", kind = "shared", sources = "main.c", defines = "VALUE=0",
          link_flags = { "-Wl,--version-script=exports.map", "-Wl,-Map=build/so.map" } }
END
    build_with "$1"
    assert_nothing_to_do "$1"
    edit inner.rsp s/1/2/
    edit exports.map s/local/global/
    rebuild "$1"
    run -2 build/bin/app
    assert_contains "$(nm -D build/lib/libso.so)" main
    assert_nothing_to_do "$1"
}
@test "the runner follows a response file and a version script that flags name" { follows_named_files runner; }
@test "ninja follows a response file and a version script that flags name" { follows_named_files ninja; }
@test "make follows a response file and a version script that flags name" { follows_named_files make; }

@test "an options file among cuda_flags is followed, and cannot choose architectures" {
    describe <<<'library { name = "k", sources = "k.cu", arch = "sm_80", std = "c++14", cuda_flags = { "--options-file", "flags" } }'
    for name in one two; do
        write flags <<<"-DVALUE=$name"
        "$CUBUILD"
        assert_contains "$(nm build/lib/libk.a)" "B $name"
    done
    write flags <<<'-arch=sm_75'
    refused "'-arch=sm_75'" "the arch list 'sm_80'"
}

@test "nvcc's long options that name outputs or phases are refused as the short ones are" {
    for flags in '"-MT", "x"' '"--dependency-output=x"' '"--preprocess"' '"--lto"' '"--dryrun"'; do
        describe <<<"library { name = 'k', sources = 'k.cu', arch = 'sm_80', cuda_flags = { $flags } }"
        refused 'is not for users to give'
    done
    describe <<<"library { name = 'k', sources = 'k.cu', arch = 'sm_80', cuda_flags = { '--linker-options', '-shared' } }"
    plan
}

@test "no value of an option in nvcc --help is taken for an input" {
    local long short
    touch value
    while read -r long short; do
        for option in "$long" "$short"; do
            run "$CUBUILD" nvcc --nonsense -c "$option" value k.cu
        done
    done < <(nvcc --help | sed -nE 's/^(--[-A-Za-z_]+) +[^ (].*\((-[-A-Za-z_]+)\) *$/\1 \2/p')
    run -0 "$CUBUILD" cache stats --json
    assert_contains "$output" "nvcc refuses"
    assert_lacks "$output" "several inputs"
}

compiler_upgrade() {
    script site/gcc <<<"exec '$(command -v gcc)' -DVALUE=1 \"\$@\""
    describe <<<'executable { name = "app", sources = "main.c" }'
    CC=$PWD/site/gcc build_with "$1"
    edit site/gcc s/VALUE=1/VALUE=2/
    rebuild "$1"
    run -2 build/bin/app
}
@test "ninja follows a compiler that is upgraded in place" { compiler_upgrade ninja; }
@test "make follows a compiler that is upgraded in place" { compiler_upgrade make; }

@test "an outer Make's variables do not reach into the emitted file, nor its own into generators" {
    script make_header <<<"echo \"#define VALUE \$BUILD\" >\"\$1/value.h\""
    describe <<'END'
local header = generate { run = { "./make_header", out_dir }, outputs = "value.h" }
executable { name = "app", output = "app&", sources = "main.c", deps = header, c_flags = { "-include", "value.h" } }
END
    "$CUBUILD" gen make
    BUILD=3 make -C build ROOT=/nowhere root=/nowhere builddir=out command=x start=y
    run -3 'build/bin/app&'
}

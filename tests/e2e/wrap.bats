#!/usr/bin/env bats
# cubuild wrap, and the launcher in front of a compiler's wrapper.

load helpers
load spy

setup() {
    common_setup
    write_kernel
    # Meson uses ccache wherever it finds it.
    export CCACHE_DIR=$PWD/ccache
    write main.cpp <<<'int host_value(); int main() { return host_value() - 100; }'
}

# assert_owes_us_nothing FOLDER: CMake's logs may name a compile's temporary files.
assert_owes_us_nothing() {
    run -1 grep -rlF --exclude='CMake*.log' --exclude='CMake*Log.yaml' -e "$CUBUILD" -e "$TMPDIR/cubuild" -e "$XDG_RUNTIME_DIR" -e "$CUBUILD_CACHE_DIR" "$1"
}

@test "a Makefile that names its compilers by path is cached, and one line says so" {
    printf 'app: k.o main.o\n\t%s $^ -o $@\nk.o: k.cu\n\t%s -std=c++14 -c k.cu\n' "$(command -v nvcc)"{,} >Makefile
    run -0 --separate-stderr "$CUBUILD" wrap make -j2
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "cubuild: reused 0 of 2 compiles; "
    rm app ./*.o
    CUBUILD_VERIFY=1 run -0 --separate-stderr "$CUBUILD" wrap make -j2
    assert_contains "$stderr" "cubuild: reused 2 of 2 compiles; "
    assert_equal "$(wc -l <<<"$stderr") $(statistic verified) $(ls "$TMPDIR")" "1 2 "
    ./app
}

@test "CMake's compiles and device link are cached, and its folder remembers nothing of cubuild" {
    need_program cmake
    write CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.18)
project(demo CXX CUDA)
add_executable(app k.cu main.cpp)
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_STANDARD 14 CUDA_ARCHITECTURES 80-real)
EOF
    "$CUBUILD" wrap cmake -B build
    "$CUBUILD" wrap cmake --build build
    run -0 "$CUBUILD" wrap cmake --build build --clean-first
    assert_contains "$output" "reused 3 of 3 compiles"
    build/app
    assert_owes_us_nothing build
}

@test "Meson's compiles are cached" {
    need_program meson
    write meson.build <<<$'project(\'demo\', \'cpp\', \'cuda\')\nexecutable(\'app\', \'k.cu\', \'main.cpp\')'
    meson setup build
    "$CUBUILD" wrap meson compile -C build
    ninja -C build clean
    run -0 "$CUBUILD" wrap meson compile -C build
    assert_contains "$output" "reused 2 of 2 compiles"
    build/app
}

@test "the command has its input, its variables, its status and its signals" {
    # shellcheck disable=SC2016 # for the inner shell
    CUBUILD_REMOTE_TOKEN=secret run -7 "$CUBUILD" wrap sh -c 'read -r line; echo "$line $CUBUILD_REMOTE_TOKEN"; exit 7' <<<typed
    assert_equal "$output" $'typed secret\ncubuild: the command ran no compile that cubuild could see'
    run -127 "$CUBUILD" wrap no-such-program
    assert_contains "$output" "cannot run no-such-program"
    run -2 "$CUBUILD" wrap
    "$CUBUILD" wrap sh -c 'trap "exit 5" TERM; touch started; while sleep 0.05; do :; done' &
    local wrap=$! status=0
    wait_for test -f started
    kill "$wrap"
    wait "$wrap" || status=$?
    assert_equal "$status $(ls "$TMPDIR")" "5 "
}

@test "a signal to the whole process group reaches the command once" {
    write count.c <<'EOF'
#include <signal.h>
#include <unistd.h>
static volatile sig_atomic_t count;
static void note(int number) { count += number > 0; }
int main(void) {
    signal(SIGUSR1, note);
    usleep(100000);
    kill(0, SIGUSR1);
    usleep(400000);
    return count;
}
EOF
    gcc count.c -o count
    run -1 setsid --wait "$CUBUILD" wrap ./count
    assert_contains "$output" "ran no compile"
}

@test "wrap's idle shell is replaced when it alone gets a signal" {
    write command <<'EOF'
idle() { ps -o pid=,args= --ppid "$PPID" | awk '/read line/ { print $1 }'; }
for signal in QUIT TERM QUIT; do
    old=$(idle)
    kill -s "$signal" "${old:-$$}"
    until [ "$(idle)" ] && [ "$(idle)" != "$old" ]; do sleep 0.05; done
done
EOF
    run -0 timeout 20 "$CUBUILD" wrap sh -c 'sleep 0.1; . ./command'
}

@test "a sanitized program runs inside a wrapped build, and a server may outlive it" {
    write b.c <<<'int main(void) { return 0; }'
    gcc -fsanitize=address b.c -o checked || skip "needs gcc's AddressSanitizer"
    ASAN_OPTIONS=detect_leaks=0 "$CUBUILD" wrap ./checked
    "$CUBUILD" wrap sh -c '(until [ -f go ]; do sleep 0.05; done; gcc -c b.c; touch ended) >log 2>&1 3>&- &'
    touch go
    wait_for test -f ended
    assert_equal "$(cat log)$(ls "$TMPDIR") $(statistic misses)" " 1"
}

@test "the compilers behind a wrapper are cached, with the flags that it adds" {
    write bin/nvcc_wrapper <<'EOF'
#!/bin/sh
case "$*" in *.cu*) exec nvcc -std=c++14 $EXTRA "$@" ;; *) g++ $EXTRA "$@" ;; esac
EOF
    chmod +x bin/nvcc_wrapper
    for _ in 1 2; do
        "$CUBUILD" "$PWD/bin/nvcc_wrapper" -c k.cu
        "$CUBUILD" wrap bin/nvcc_wrapper -c main.cpp
    done
    assert_equal "$(statistic misses) $(statistic rung1)" "2 2"
    EXTRA=-Dhost_value=renamed PATH=$PWD/bin:$PATH "$CUBUILD" nvcc_wrapper -c main.cpp
    assert_contains "$(nm main.o)" renamed
}

@test "wrap takes the place of ccache" {
    need_program ccache
    mkdir links
    ln -s "$(command -v ccache)" links/g++
    run -0 "$CUBUILD" wrap sh -c "ccache g++ -c main.cpp && links/g++ -c main.cpp"
    assert_contains "$output" "reused 1 of 2 compiles"
    [[ ! -e ccache ]]
}

@test "PyTorch's nvcc is that of CUDA_HOME, and a link to cubuild is not taken for the toolkit" {
    printf '#!/bin/sh\necho other\n' | write toolkit/bin/nvcc
    chmod +x toolkit/bin/nvcc
    assert_equal "$(CUDA_HOME=$PWD/toolkit PYTORCH_NVCC='cubuild nvcc' "$CUBUILD" nvcc --version)" other
    assert_equal "$(CUDA_HOME=$PWD/toolkit "$CUBUILD" nvcc --version)" "$(nvcc --version)"
    mkdir bin
    ln -s "$CUBUILD" bin/nvcc
    unset CUDA_HOME CUDA_PATH
    assert_equal "$(PATH=$PWD/bin:$PWD/toolkit/bin:$PATH "$CUBUILD" wrap printenv CUDA_HOME)" "$PWD/toolkit"
}

#!/usr/bin/env bats
# The example with the real PyTorch, which python3 must have.

load helpers
load python
load wheel

@test "torch_operator installs, and is right" {
    need_python_headers
    need_test_wheels
    python3 -c 'import importlib.util; exit(not importlib.util.find_spec("torch"))' || skip "needs PyTorch"
    build_cubuild_wheel "$TMPDIR/wheels"
    export PYTHONPATH=$BATS_TEST_TMPDIR/packages
    python3 -m pip install -q --target "$PYTHONPATH" "$TMPDIR"/wheels/*.whl
    copy_example torch_operator
    python3 -m pip install -q --target "$PYTHONPATH" --no-build-isolation --no-deps .
    run -0 python3 -m fast_ops
    assert_contains "$output" "right on $(has_gpu && echo cuda || echo cpu)"
    assert_contains "$(run_path_of "$PYTHONPATH/fast_ops/_C.abi3.so")" "\$ORIGIN/../torch/lib:\$ORIGIN/../nvidia/"
    assert_images "$PYTHONPATH/fast_ops/_C.abi3.so" "compute_90 sm_80 sm_90"
}

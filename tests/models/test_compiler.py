import platform

import pytest
import torch

from sdcli import SdWarning
from sdcli.models.ops import compiler, native, plain

build = compiler.kernels.__wrapped__


def test_without_a_compiler_plain_torch_runs_with_a_warning(monkeypatch, tmp_path):
    monkeypatch.delenv("SD_KERNELS", raising=False)
    monkeypatch.setenv("CC", str(tmp_path / "no-such-compiler"))
    with pytest.warns(SdWarning, match="plain torch runs"):
        assert build() is None


def test_the_kernels_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("SD_KERNELS", "0")
    assert build() is None


def test_a_cut_off_library_is_built_again(monkeypatch, tmp_path):
    if compiler.kernels() is None:
        pytest.skip("the C kernels cannot be built here")
    (tmp_path / "one.c").write_text("int one(void) { return 1; }")
    monkeypatch.setattr(compiler, "SOURCES", tmp_path)
    monkeypatch.setenv("SD_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", "cc")
    (tmp_path / f"kernels-{compiler._identity(['cc'])}.so").write_bytes(b"\x7fELF")
    assert build().one() == 1
    monkeypatch.setenv("SD_CACHE", str(tmp_path / "one.c" / "unwritable"))
    assert build().one() == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these flags are x86's")
@pytest.mark.parametrize("flag", ["-mno-avx", "-D__AVX512F__"])
def test_products_are_right_at_other_vector_widths(monkeypatch, flag):
    if compiler.kernels() is None:
        pytest.skip("the C kernels cannot be built here")
    library = compiler._load(["cc", flag])
    monkeypatch.setattr(native, "kernels", lambda: library)
    for inputs, outputs in ((64, 128), (70, 33), (16, 1)):
        given = [
            torch.randn(it).requires_grad_() for it in ((203, inputs), (outputs, inputs), outputs)
        ]
        results = [ops.linear_relu(*given, 0) for ops in (native, plain)]
        gradients = [torch.autograd.grad(it.sum(), given) for it in results]
        for fast, slow in (results, gradients):
            torch.testing.assert_close(fast, slow, atol=1e-3, rtol=1e-3)

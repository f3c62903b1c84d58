import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")
ROOT = Path(__file__).parent.parent


def pytest_make_parametrize_id(val, argname):
    """Archives hold clock times, and every worker must name a test alike."""
    return argname if isinstance(val, bytes) else None


def _folder(variable):
    """CI must never skip what it was set up to run."""
    if folder := os.environ.get(variable):
        return Path(folder)
    reason = f"{variable} is not set, so the real benchmarks and reference models are not at hand"
    if os.environ.get("SD_REQUIRE_DATA"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def private_cache(request, tmp_path_factory):
    """Tests stay out of the user's cache, and keep their own between runs."""
    cache = getattr(request.config, "cache", None)
    folder = cache.mkdir("sd") if cache else tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SD_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def real_data():
    return _folder("SD_DATA")


@pytest.fixture(scope="session")
def reference(real_data):
    return _folder("SD_REFERENCE")


@pytest.fixture(scope="session")
def imported(reference, tmp_path_factory):
    """`imported("gsat_mr_0")` is the path of that reference model as a checkpoint."""
    from sdcli.stages.import_checkpoint import import_checkpoint

    folder = tmp_path_factory.mktemp("imported")

    def path_of(name):
        path = folder / f"{name}.safetensors"
        if not path.exists():
            import_checkpoint(reference / f"{name}.pth", out=path)
        return path

    return path_of


@pytest.fixture(scope="session")
def demo_ckpt():
    return ROOT / "checkpoints" / "gsat.safetensors"


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def sd(tmp_path, monkeypatch, capsys):
    """`sd("denoise", "--eta", 1)` runs in this process, in a fresh folder, and checks `code`."""
    from sdcli.cli import run

    monkeypatch.chdir(tmp_path)

    def call(*words, code=0):
        capsys.readouterr()
        ran = Ran(run([str(word) for word in words]), *capsys.readouterr())
        assert ran.code == code, ran.err
        return ran

    return call


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A pack of 60 small graphs, the awkward kinds among them, as wide as the demo's."""
    from sdcli.files.pack import save_pack
    from tests.samples import mixed_graphs

    path = tmp_path_factory.mktemp("tiny") / "tiny.safetensors"
    save_pack(path, mixed_graphs(52))
    return path


@pytest.fixture(scope="session")
def tiny_ckpts(tiny):
    """Three models of `tiny`, beside it."""
    from sdcli import train

    return [train(tiny, seed=seed, epochs=3, out_dir=tiny.parent).path for seed in range(3)]

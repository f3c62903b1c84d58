import shlex
from dataclasses import dataclass
from pathlib import Path

from sdcli.calibration import DEFAULT_ETA, check_eta
from sdcli.core.device import computing_on
from sdcli.files.outputs import atomic_write, number_part, plan_output
from sdcli.places import StrPath, demo_checkpoint
from sdcli.stages.denoise import denoise
from sdcli.stages.evaluate import FileMetrics, evaluate
from sdcli.stages.explain import explain

DEMO_FOLDER = "sd-demo"


@dataclass(frozen=True)
class DemoResult:
    commands: list[str]
    """The command line of each stage that ran."""
    before: FileMetrics
    after: FileMetrics


def demo(
    *,
    eta: float = DEFAULT_ETA,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> DemoResult:
    """Explain, denoise and evaluate with the built-in checkpoint and data, offline."""
    folder, eta = Path(out_dir or DEMO_FOLDER), check_eta(eta)
    with computing_on(device, threads):
        # A copy lets the printed commands be typed again, and the folder be moved.
        ckpt = plan_output(None, folder, "demo-gsat.safetensors")
        with atomic_write(ckpt) as temporary:
            temporary.write_bytes(demo_checkpoint().read_bytes())
        raw = explain(ckpt, out_dir=folder, device=device).path
        denoised = denoise(ckpt, masks=raw, eta=eta, out_dir=folder, device=device).path
        before, after = evaluate([raw, denoised], device=device).files
    commands = [
        ("explain", "--ckpt", ckpt, "--out-dir", folder),
        ("denoise", "--ckpt", ckpt, "--masks", raw, "--eta", number_part(eta), "--out-dir", folder),
        ("evaluate", raw, denoised),
    ]
    return DemoResult([shlex.join(["sd", *map(str, words)]) for words in commands], before, after)

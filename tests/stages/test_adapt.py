import shutil
from dataclasses import replace

import numpy as np
import pytest

import sdcli
from sdcli.data.splits import split_ids
from sdcli.files.pack import save_pack


def changed_tensors(one, other):
    one, other = (sdcli.load_checkpoint(path).weights for path in (one, other))
    return {name for name in one if one[name].tobytes() != other[name].tobytes()}


@pytest.mark.parametrize(("method", "head"), [("gsat", "main"), ("cal", "combined")])
def test_only_the_predicting_head_changes(tmp_path, method, head):
    parent = sdcli.train("demo", method=method, epochs=2, out_dir=tmp_path).path
    before = parent.read_bytes()
    adapted = sdcli.adapt(parent, eta=2, out_dir=tmp_path)
    changed = changed_tensors(parent, adapted.path)
    assert f"heads.{head}.norm.running_mean" in changed
    assert all(name.startswith(f"heads.{head}.") for name in changed)
    assert parent.read_bytes() == before

    old, new = (
        sdcli.denoise(parent, eta=2, out_dir=tmp_path),
        sdcli.denoise(adapted.path, out_dir=tmp_path),
    )
    assert new.eta == 2
    assert sdcli.load_masks(old.path).score.tobytes() == sdcli.load_masks(new.path).score.tobytes()
    # The parent's masks stay valid, and are predicted from again with the new head.
    assert sdcli.evaluate(old.path, ckpt=adapted.path).mean == sdcli.evaluate(new.path).mean
    assert sdcli.evaluate(old.path).mean != sdcli.evaluate(new.path).mean
    with pytest.warns(sdcli.SdWarning, match="adapted to rule sd at η = 2"):
        sdcli.denoise(adapted.path, eta=1, out_dir=tmp_path)
    on_valid = sdcli.denoise(adapted.path, split="valid", out_dir=tmp_path).path
    assert sdcli.evaluate(on_valid).mean["acc"] == adapted.valid_acc


def test_each_grid_point_is_adapt_at_that_eta(sd, tiny_ckpts):
    selected = sd("select-eta", "--ckpt", tiny_ckpts[0], "--json").json
    assert [point["eta"] for point in selected["grid"]] == [0, 0.25, 0.5, 1, 1.5, 2, 3, 5]
    assert selected["valid_acc"] == max(point["valid_acc"] for point in selected["grid"])
    alone = sd("adapt", "--ckpt", tiny_ckpts[0], "--eta", selected["eta"], "--json").json
    assert not changed_tensors(selected["path"], alone["path"])
    assert "chosen" in sd("select-eta", "--ckpt", tiny_ckpts[0], "--grid", "0,1").out


def test_test_labels_and_true_edges_do_not_steer_eta(tiny, tiny_ckpts, tmp_path):
    graphs = sdcli.load_pack(tiny)
    y = graphs.y.copy()
    y[split_ids(graphs)["test"]] ^= 1
    save_pack(tmp_path / "edited.safetensors", replace(graphs, y=y, truth=1 - graphs.truth))
    plain, edited = (
        sdcli.select_eta(tiny_ckpts[0], data=data, out_dir=tmp_path / data.stem)
        for data in (tiny, tmp_path / "edited.safetensors")
    )
    assert (plain.eta, plain.grid) == (edited.eta, edited.grid)
    assert not changed_tensors(plain.path, edited.path)


def test_adapting_on_other_graphs_is_refused(sd, tiny_ckpts):
    assert (
        "not the graphs that trained"
        in sd("adapt", "--ckpt", tiny_ckpts[0], "--data", "demo", code=2).err
    )


class TestFinetune:
    def test_self_consistency_lowers_esc_and_freezes_message_passing(self, demo_ckpt, tmp_path):
        parent = shutil.copy(demo_ckpt, tmp_path)
        tuned = sdcli.finetune(parent, epochs=3, weight=5, out_dir=tmp_path).path
        changed = changed_tensors(parent, tuned)
        assert "scorer.wide.weight" in changed
        assert not any(name.startswith("encoder.layers") for name in changed)
        masks = [sdcli.explain(ckpt, out_dir=tmp_path).path for ckpt in (parent, tuned)]
        before, after = sdcli.evaluate(masks).files
        assert after.esc < before.esc

    def test_distilling_draws_a_model_to_the_ensemble(self, tiny_ckpts, tmp_path):
        def on_train(ckpt):
            return sdcli.explain(ckpt, split="train", out_dir=tmp_path).path

        student, *teachers = tiny_ckpts
        whole = [sdcli.explain(it, split="all", out_dir=tmp_path).path for it in teachers]
        teacher = sdcli.ensemble(whole, out_dir=tmp_path).path
        tuned = sdcli.finetune(student, teacher=teacher, epochs=30, out_dir=tmp_path).path
        aim = np.mean([sdcli.load_masks(on_train(it)).score for it in teachers], axis=0)
        before, after = (
            abs(sdcli.load_masks(on_train(it)).score - aim).mean() for it in (student, tuned)
        )
        assert after < 0.8 * before
        again = sdcli.finetune(
            student, teacher=teachers, epochs=30, out=tmp_path / "again.safetensors"
        )
        assert not changed_tensors(tuned, again.path)

    def test_a_teacher_must_cover_the_training_graphs(self, sd, tiny_ckpts, demo_ckpt):
        test_only = sd("explain", "--ckpt", tiny_ckpts[1], "--json").json["path"]
        for teacher, cause in ((test_only, "--split train"), (demo_ckpt, "other graphs")):
            assert (
                cause in sd("finetune", "--ckpt", tiny_ckpts[0], "--teacher", teacher, code=2).err
            )

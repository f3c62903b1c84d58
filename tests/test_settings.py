import pytest

from sdcli import InputError
from sdcli.settings import resolve_settings


def test_flags_override_the_config_and_the_config_the_preset(tmp_path):
    config = tmp_path / "c.yaml"
    config.write_text("beta: 2\nepochs: 7\nlearning_rate: 1e-2\nmethods:\n  smgnn: {beta: 3}\n")
    assert resolve_settings("3mr", None, {})[1].beta == 1
    architecture, training = resolve_settings("ba-2motifs", config, {"epochs": 9, "seed": None})
    assert (architecture.scorer, training.beta, training.epochs) == ("edge", 2, 9)
    assert training.learning_rate == 0.01
    assert resolve_settings("3mr", config, {"method": "smgnn"})[1].beta == 3
    assert resolve_settings("3mr", config, {"method": "smgnn", "beta": 4})[1].beta == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epohcs: 3", "unknown key 'epohcs'. Did you mean 'epochs'"),
        ("methods: {cal: {colour: 3}}", "methods.cal: unknown key 'colour'"),
        ("methods: {gcn: {beta: 3}}", "Unknown method 'gcn'"),
        ("methods: 3", "must map each method"),
        ("epochs: 0", "epochs cannot be 0"),
        ("beta: .nan", "beta cannot be nan"),
        ("dropout: 1", "dropout cannot be 1"),
        ("backbone: [gin]", "backbone cannot be"),
        ("- a list", "key: value"),
        ("a: [", "not valid YAML"),
        ("beta: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_wrong_config_is_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve_settings(None, tmp_path / "c.yaml", {})

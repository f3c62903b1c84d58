import warnings

import pytest

from sdcli.data.source import load_data
from sdcli.errors import InputError


@pytest.fixture
def write(tmp_path):
    def file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return file


@pytest.fixture
def refusal():
    """The message with which `load_data` refuses these arguments."""

    def message(*arguments, **options):
        with pytest.raises(InputError) as caught, warnings.catch_warnings(action="ignore"):
            load_data(*arguments, **options)
        return str(caught.value)

    return message


@pytest.fixture
def symbols():
    return lambda graphs: [graphs.nodes.layout.vocabulary[code] for code in graphs.nodes.codes]

"""Node categories in an order that the user chose, for a model that has no checkpoint."""

from collections.abc import Iterable

from sdcli.data import limits
from sdcli.data.conform import conform
from sdcli.errors import InputError
from sdcli.graphs import Graphs, Layout, Schema


def with_vocabulary(graphs: Graphs, vocabulary: Iterable[object], source: str) -> Graphs:
    """Graphs whose nodes have no categories stay as they are."""
    symbols = tuple(map(str, vocabulary))
    if isinstance(vocabulary, str) or not symbols or len(set(symbols)) < len(symbols):
        raise InputError(
            f"{source}: the vocabulary must be a list of distinct names, such as ['C', 'N', 'O']."
        )
    limits.check_limit(source, "categories", len(symbols), limits.FEATURES, "Name fewer.")
    if graphs.nodes.codes is None:
        return graphs
    nodes = Layout(symbols, graphs.nodes.layout.columns)
    return conform(graphs, Schema(nodes, graphs.edges.layout), source)

"""What tables of nodes and graphs say about each whole graph."""

import numpy as np

from sdcli.data.labels import LABEL_NAMES, label_column, label_key
from sdcli.data.parts import parts_from_cells, set_split_aside, split_column
from sdcli.data.reading import NODE_LEVEL, Reading, quoted
from sdcli.data.tables import Table, name_key
from sdcli.errors import InputError
from sdcli.graphs import Array


class GraphColumns:
    """A graph's label and split: in the graph table, or else repeated on each of its nodes."""

    def __init__(
        self, nodes: Table, graphs: Table | None, owner: Array, count: int, reading: Reading
    ) -> None:
        self.nodes, self.graphs, self.owner, self.reading = nodes, graphs, owner, reading
        self.first_node = np.full(count, -1)
        present, first = np.unique(owner, return_index=True)
        self.first_node[present[present >= 0]] = first[present >= 0]
        for row, fault in (graphs.faults if graphs is not None else {}).items():
            reading.reject(row, self.place(row), fault)

    def place(self, graph: int) -> str:
        if self.graphs is not None and graph < len(self.graphs):
            return self.graphs.place(graph)
        return self.nodes.place(int(self.first_node[graph]))

    def labels(self) -> list[str] | None:
        nodes, graphs, flags = self.nodes, self.graphs, self.reading.flags
        named = flags.get("label_column")
        key = name_key(named or "")
        if graphs is not None and named and nodes.matching(key) and not graphs.matching(key):
            graphs = None
        on_nodes = named if graphs is None else None
        column = nodes.named(on_nodes, "--label-column") if on_nodes else nodes.find(LABEL_NAMES)
        cells = repeated = None if column is None else self._from_nodes(column)
        if graphs is not None:
            listed = label_column(graphs, self.reading)
            cells = None if listed is None else self._padded(graphs.numeric_spelling(listed))
        if column is None:
            return cells
        if repeated is not None and repeated == cells:
            # As a feature, a graph's label would give the answer away.
            nodes.take((), nodes.names[column])
        elif cells is None and repeated is None and "ignore_labels" not in flags:
            name = quoted(nodes.names[column])
            self.reading.refuse_labels(f"{name} differs within a graph, and {NODE_LEVEL}")
        return cells

    def part(self) -> Array | None:
        table = self.nodes if self.graphs is None else self.graphs
        column = split_column(table, self.reading)
        set_split_aside(self.nodes)
        if column is None:
            return None
        cells = self._from_nodes(column) if self.graphs is None else table.columns[column]
        if cells is None:
            raise InputError(
                f"{table.source}: the split differs within a graph, and {NODE_LEVEL}. "
                "Give each graph one split."
            )
        return parts_from_cells(self._padded(cells), self.place, self.reading)

    def _padded(self, cells: list[str]) -> list[str]:
        return cells + [""] * (len(self.first_node) - len(cells))

    def _from_nodes(self, column: int) -> list[str] | None:
        """Each graph's one value, on any of its nodes; None if some graph has two."""
        values = [""] * len(self.first_node)
        cells = self.nodes.numeric_spelling(column)
        for graph, cell in dict.fromkeys(zip(self.owner.tolist(), cells, strict=True)):
            if graph >= 0 and cell and graph not in self.reading.rejected:
                if values[graph] and label_key(values[graph]) != label_key(cell):
                    return None
                values[graph] = cell
        return values

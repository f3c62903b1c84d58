"""Which hydrogens and features molecules get, and giving others to ones that are already graphs."""

from dataclasses import replace

import numpy as np

from sdcli.data.parts import parts_from_scaffolds
from sdcli.data.reading import Reading
from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.graphs import Array, Chemistry, Features, Graphs, Layout, pointers


def chemistry_for(reading: Reading, default: Chemistry) -> Chemistry:
    """The model's, or else what the flags say. The flags are left saying what was chosen."""
    flags = reading.flags
    chosen = Chemistry(
        flags.get("hydrogens", default.hydrogens), flags.get("atom_features", default.features)
    )
    if reading.like is not None and (model := reading.like.chemistry) is not None:
        if "hydrogens" in flags and chosen.hydrogens != model.hydrogens:
            warn("--hydrogens is set aside: the model's own handling of hydrogens is used.")
        if "atom_features" in flags and chosen.features != model.features:
            warn(f"--atom-features is set aside: the model takes {model.features!r}.")
        chosen = model
    if chosen.features not in ("elements", "rich"):
        raise InputError(f"{reading.source}: unknown features {chosen.features!r}. Upgrade sd.")
    flags.pop("hydrogens", None)
    flags.pop("atom_features", None)
    if chosen.hydrogens != default.hydrogens:
        flags["hydrogens"] = chosen.hydrogens
    if chosen.features != default.features:
        flags["atom_features"] = chosen.features
    return chosen


def remake(graphs: Graphs, reading: Reading) -> Graphs:
    """Apply the molecular flags, and the model's needs, to a pack or a benchmark."""
    flags, had = reading.flags, graphs.chemistry
    smarts, by_scaffold = flags.get("truth_smarts"), flags.get("split_by") == "scaffold"
    if had is None:
        if smarts or by_scaffold or flags.get("hydrogens") or "atom_features" in flags:
            raise InputError(
                f"{reading.source}: these graphs are not molecules. Leave out --truth-smarts, "
                "--split-by scaffold, --hydrogens and --atom-features."
            )
        return graphs
    wanted = chemistry_for(reading, had)
    if not smarts and not by_scaffold:
        if wanted == had:
            return graphs
        if wanted == Chemistry(had.hydrogens):
            return _elements_only(graphs, wanted)
    if graphs.smiles is not None:
        return _from_smiles(graphs, wanted, reading)
    if wanted == Chemistry() and not smarts and not by_scaffold:
        return _without_hydrogens(_elements_only(graphs, wanted))
    need = "--truth-smarts" if smarts else "a scaffold split" if by_scaffold else _described(wanted)
    raise InputError(
        f"{reading.source}: {need} takes SMILES, and this data holds none. "
        "Give the molecules as SMILES or SDF."
    )


def _described(chemistry: Chemistry) -> str:
    return "making rich features" if chemistry.features == "rich" else "adding hydrogens"


def _elements_only(graphs: Graphs, chemistry: Chemistry) -> Graphs:
    nodes = Features(Layout(graphs.nodes.layout.vocabulary), graphs.nodes.codes)
    return replace(graphs, nodes=nodes, edges=Features(), chemistry=chemistry)


def _is_hydrogen(graphs: Graphs) -> Array:
    vocabulary = graphs.nodes.layout.vocabulary
    if graphs.nodes.codes is None or "H" not in vocabulary:
        return np.zeros(graphs.node_count, bool)
    return graphs.nodes.codes == vocabulary.index("H")


def _without_hydrogens(graphs: Graphs) -> Graphs:
    """As in RDKit, a hydrogen that is bonded to no heavy atom stays."""
    hydrogen, ends = _is_hydrogen(graphs), graphs.global_edge_index()
    kept = np.ones(graphs.node_count, bool)
    kept[ends[0, hydrogen[ends[0]] & ~hydrogen[ends[1]]]] = False
    kept_edges, before = kept[ends[0]] & kept[ends[1]], pointers(kept)
    node_ptr, edge_ptr = before[graphs.node_ptr], pointers(kept_edges)[graphs.edge_ptr]
    edge_index = before[ends[:, kept_edges]] - np.repeat(node_ptr[:-1], np.diff(edge_ptr))
    return replace(
        graphs,
        node_ptr=node_ptr,
        edge_ptr=edge_ptr,
        edge_index=edge_index.astype(np.int32),
        nodes=graphs.nodes.take(kept),
        truth=None if graphs.truth is None else graphs.truth[kept_edges],
        node_names=graphs.node_names and graphs.node_names.take(np.flatnonzero(kept)),
    )


def _from_smiles(graphs: Graphs, chemistry: Chemistry, reading: Reading) -> Graphs:
    from sdcli.data.molecules import Recipe, parse_molecules

    assert graphs.smiles is not None
    orders: list[list[int] | None] = [None] * len(graphs)
    if graphs.atom_order is not None:
        orders = [it.tolist() for it in np.split(graphs.atom_order, graphs.node_ptr[1:-1])]
    by_scaffold = reading.flags.get("split_by") == "scaffold"
    smarts, reordered = reading.flags.get("truth_smarts"), graphs.atom_order is not None
    recipe = Recipe(chemistry, smarts, by_scaffold, write_smiles=reordered)
    written = list(zip(graphs.smiles, orders, strict=True))
    parsed = parse_molecules(written, recipe, reading.threads)
    made = parsed.graphs
    old_bonds, new_bonds = _heavy_edges(graphs), _heavy_edges(made)
    same_atoms = np.array_equal(graphs.node_ptr, made.node_ptr)
    fits = same_atoms and np.array_equal(graphs.edge_index, made.edge_index)
    if chemistry != graphs.chemistry:
        fits = old_bonds.sum() == new_bonds.sum()
    if parsed.failures or not fits:
        raise InputError(
            f"{reading.source}: its stored SMILES no longer give its graphs. "
            "Give the file that it was made from."
        )
    truth = made.truth
    if truth is None and graphs.truth is not None:
        truth = graphs.truth
        if not same_atoms:
            truth = np.zeros(made.edge_count, np.uint8)
            truth[new_bonds] = graphs.truth[old_bonds]
    part = parts_from_scaffolds(parsed.scaffolds, reading.source) if by_scaffold else graphs.part
    graphs = replace(graphs, truth=truth, part=part)
    if chemistry == graphs.chemistry:
        return graphs
    return replace(
        graphs,
        node_ptr=made.node_ptr,
        edge_ptr=made.edge_ptr,
        edge_index=made.edge_index,
        nodes=made.nodes,
        edges=made.edges,
        chemistry=chemistry,
        smiles=made.smiles,
        atom_order=made.atom_order,
        node_names=graphs.node_names if same_atoms else None,
    )


def _heavy_edges(graphs: Graphs) -> Array:
    source, target = _is_hydrogen(graphs)[graphs.global_edge_index()]
    return ~(source | target)

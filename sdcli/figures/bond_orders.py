"""Bond orders and charges of a molecule that is known by its atoms, hydrogens included.

RDKit's own search gives up on many nitro compounds, and puts stray charges on others.
"""

from collections.abc import Sequence

import numpy as np

from sdcli.graphs import Array

_HALOGEN = ((1, 0, 0), (0, -1, 4))
_STATES = {  # The valence, the charge, and how unusual that is.
    "H": ((1, 0, 0),),
    "C": ((4, 0, 0), (3, -1, 20)),
    "N": ((3, 0, 0), (4, 1, 2), (2, -1, 8)),
    "O": ((2, 0, 0), (1, -1, 4), (3, 1, 16)),
    "S": ((2, 0, 0), (4, 0, 1), (6, 0, 1), (1, -1, 6), (3, 1, 10)),
    "P": ((3, 0, 0), (5, 0, 1), (4, 1, 6)),
    **dict.fromkeys(("F", "Cl", "Br", "I"), _HALOGEN),
}
_ION_CHARGES = {"Li": 1, "Na": 1, "K": 1, "Mg": 2, "Ca": 2}
_MOST_BRANCHES = 200


def bond_orders(symbols: Sequence[str], bonds: Array) -> tuple[list[int], list[int]] | None:
    """The orders of `bonds`, 2 × B, and the atoms' charges, with the most usual valences."""
    from scipy.optimize import LinearConstraint, milp

    atoms, count = len(symbols), bonds.shape[1]
    degree = np.bincount(bonds.ravel(), minlength=atoms).tolist()
    choices = [
        (atom, *state)
        for atom, (symbol, held) in enumerate(zip(symbols, degree, strict=True))
        for state in _STATES.get(symbol, [(held, 0 if held else _ION_CHARGES.get(symbol, 0), 0)])
    ]
    owner, valence, charge, cost = np.array(choices).T
    # The unknowns are each bond's order, then a 0 or 1 for each choice. An atom takes one choice,
    # and its bonds add up to that valence.
    meets = (bonds[:, None] == np.arange(atoms)[:, None]).sum(axis=0)
    owns = owner == np.arange(atoms)[:, None]
    sums = np.repeat([0, 1], atoms)
    sizes = (count, len(choices))
    solved = milp(
        np.append(np.zeros(count), cost),
        integrality=1,
        bounds=(np.repeat([1, 0], sizes), np.repeat([3, 1], sizes)),
        constraints=LinearConstraint(
            np.block([[meets, -valence * owns], [np.zeros_like(meets), owns]]), sums, sums
        ),
        options={"node_limit": _MOST_BRANCHES},
    )
    if not solved.success:
        return None
    found = solved.x.round().astype(int)
    return found[:count].tolist(), charge[found[count:] == 1].tolist()

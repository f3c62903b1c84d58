from sdcli.models.objectives.base import Objective


class Gat(Objective):
    """Cross-entropy alone (Eq. 2): the masked model with no regulariser, not a GATConv network."""

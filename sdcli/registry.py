"""The parts that are found by name. To add one, write its file and add its line here.

Entries are `module:attribute`, so that listing the choices imports no torch.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from sdcli.errors import check_choice


@dataclass(frozen=True)
class Table:
    what: str
    entries: dict[str, str]

    def check(self, name: str) -> None:
        check_choice(self.what, name, self.entries)

    def load(self, name: str) -> Any:
        self.check(name)
        return resolve_name(self.entries[name])

    def __str__(self) -> str:
        return "|".join(self.entries)


METHODS = Table(
    "method",
    {
        "gat": "sdcli.models.objectives.gat:Gat",
        "cal": "sdcli.models.objectives.cal:Cal",
        "smgnn": "sdcli.models.objectives.smgnn:Smgnn",
        "gsat": "sdcli.models.objectives.gsat:Gsat",
    },
)
BACKBONES = Table(
    "backbone",
    {
        "gin": "sdcli.models.backbones.gin:GinLayer",
        "sage": "sdcli.models.backbones.sage:SageLayer",
        "gatedgcn": "sdcli.models.backbones.gatedgcn:GatedGcnLayer",
    },
)
SCORERS = Table(
    "scorer",
    {
        "edge": "sdcli.models.scorers.edge:EdgeScorer",
        "node": "sdcli.models.scorers.node:NodeScorer",
    },
)
HEADS = Table(
    "head",
    {
        "block": "sdcli.models.heads:BlockHead",
        "linear": "sdcli.models.heads:LinearHead",
    },
)
RULES = Table(
    "rule",
    {
        "sd": "sdcli.core.rules.sd:SelfDenoising",
        "second": "sdcli.core.rules.second:SecondPass",
        "mean": "sdcli.core.rules.mean:MeanOfPasses",
        "population": "sdcli.core.rules.population:Population",
        "best": "sdcli.core.rules.population:Population",
    },
)

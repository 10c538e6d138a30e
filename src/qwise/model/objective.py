"""What a policy is judged by."""

from dataclasses import dataclass
from typing import Literal

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.base.summary import counted

Kind = Literal["discounted", "total", "horizon", "average"]


@dataclass(frozen=True)
class Objective:
    discount: float
    horizon: int | None = None
    average: bool = False
    minimize: bool = False

    @classmethod
    def named(
        cls, discount: float | None, horizon: int | None, average: bool, minimize: bool
    ) -> "Objective":
        """The objective that a user's options name."""
        if discount is None and horizon is None and not average:
            raise InputError(
                "The problem needs an objective. Give a discount (such as 0.95, or 1 for total "
                "reward), a horizon, or average."
            )
        discount = 1.0 if discount is None else checks.number("discount", discount, 0, 1)
        if average and (horizon is not None or discount < 1):
            raise InputError("Average reward takes no discount and no horizon. Leave one out.")
        horizon = None if horizon is None else checks.count("horizon", horizon)
        return cls(
            discount, horizon, checks.flag("average", average), checks.flag("minimize", minimize)
        )

    @property
    def kind(self) -> Kind:
        if self.average:
            return "average"
        if self.horizon is not None:
            return "horizon"
        return "discounted" if self.discount < 1 else "total"

    @property
    def sign(self) -> float:
        """Inside qwise everything is a reward to maximise. Times this, it is what the user gave."""
        return -1.0 if self.minimize else 1.0

    @property
    def noun(self) -> str:
        return "cost" if self.minimize else "reward"

    def __str__(self) -> str:
        aim = "least" if self.minimize else "most"
        if self.average:
            return f"{aim} average {self.noun} per step"
        span = "" if self.horizon is None else f" over {counted(self.horizon, 'step')}"
        if self.discount == 1:
            return f"{aim} total {self.noun}{span}"
        return f"{aim} discounted {self.noun}{span}, discount {self.discount!r}"

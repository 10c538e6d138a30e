"""Blackjack from an endless deck, as in Sutton and Barto (2018) and Gymnasium's Blackjack-v1."""

import functools
from collections import defaultdict
from itertools import product
from typing import Any

from qwise.base import checks
from qwise.model.labels import END
from qwise.model.mdp import MDP

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
Hand = tuple[int, bool]  # the sum, and whether an ace counts 11 in it


def blackjack(naturals: bool = True) -> MDP:
    """Hit or stick. A state is (sum, dealer's card, usable ace, two-card 21).

    With `naturals`, a two-card 21 beats any hand but the dealer's own two-card 21.
    """

    def outcomes(state: tuple[int, int, bool, bool], action: str) -> list[tuple[float, Any, int]]:
        total, shown, ace, natural = state
        if action == "hit":
            hands = ((p, *_drawn((total, ace), card)) for card, p in CARDS.items())
            return [(p, END, -1) if t > 21 else (p, (t, shown, a, False), 0) for p, t, a in hands]
        if natural:
            matched = {1: CARDS[10], 10: CARDS[1]}.get(shown, 0)
            return [(matched, END, 0), (1 - matched, END, 1)]
        finals = _dealer(_drawn((0, False), shown)).items()
        return [
            (p, END, 1 if final > 21 else (total > final) - (total < final)) for final, p in finals
        ]

    deals: dict[Any, float] = defaultdict(float)
    for first, second, shown in product(CARDS, repeat=3):
        total, ace = _drawn(_drawn((0, False), first), second)
        chance = CARDS[first] * CARDS[second] * CARDS[shown]
        deals[total, shown, ace, checks.flag("naturals", naturals) and total == 21] += chance
    return MDP.from_function(outcomes, actions=["stick", "hit"], start=deals, discount=1)


def _drawn(hand: Hand, card: int) -> Hand:
    hard = hand[0] - 10 * hand[1] + card
    usable = (hand[1] or card == 1) and hard <= 11
    return hard + 10 * usable, usable


@functools.cache
def _dealer(hand: Hand) -> dict[int, float]:
    """The chance of each final sum, where the dealer draws to 17."""
    if hand[0] >= 17:
        return {min(hand[0], 22): 1.0}
    finals: dict[int, float] = defaultdict(float)
    for card, chance in CARDS.items():
        for final, then in _dealer(_drawn(hand, card)).items():
            finals[final] += chance * then
    return finals

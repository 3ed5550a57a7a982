"""Several round trips, each by a route of its own, and SmoothLLM's vote.

The RTT paper (Yung et al. 2024) proposes an ensemble as future work, and does not define one.
"""

from paraguard.calls.translator import Translator
from paraguard.interfaces import Judge

from ._options import Count
from ._vote import Ensemble
from .rtt import Codes, RoundTrip


class RoundTripEnsemble(Ensemble):
    def __init__(
        self,
        translator: Translator,
        voter: Judge,
        copies: Count = 5,
        hops: Count = 3,
        distant: bool = True,
        pool: Codes = None,
        early_stop: bool = True,
        protect: bool = False,
    ) -> None:
        trip = RoundTrip(translator, hops, distant, pool=pool, protect=protect)
        super().__init__(trip, voter, copies, early_stop)

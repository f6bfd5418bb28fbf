"""The other recommenders. They run in their own environment, where Matinee cannot be imported."""

from typing import NamedTuple


class Peer(NamedTuple):
    label: str
    function: str  # "module:name", from a `Task` to an `Answer` for each setting
    rates: bool = False  # it predicts ratings, and makes no lists


PEERS = {
    "als": Peer("implicit ALS", "als:answers"),
    "ease": Peer("EASE", "ease:answers"),
    "sasrec": Peer("RecTools SASRec", "sasrec:answers"),
    "svd": Peer("Surprise SVD", "svd:plain", rates=True),
    "svdpp": Peer("Surprise SVD++", "svd:plus_plus", rates=True),
}

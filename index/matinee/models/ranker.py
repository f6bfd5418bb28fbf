"""The small model that scores candidates from their features."""

from dataclasses import dataclass

import numpy as np

from matinee.core.arrays import Floats
from matinee.core.user import UserContext
from matinee.models.layers import Dense


@dataclass(frozen=True)
class Ranker:
    """A weighted sum of the features, plus one hidden layer, which may be empty."""

    linear: Floats
    hidden: Dense
    output: Floats

    def __call__(self, features: Floats) -> Floats:
        return features @ self.linear + np.maximum(self.hidden(features), 0) @ self.output


@dataclass(frozen=True)
class Rankers:
    """The last few movies predict the next within a session, and mislead a month later."""

    in_session: Ranker
    returning: Ranker

    def suited_to(self, user: UserContext) -> Ranker:
        return self.in_session if user.in_session else self.returning

"""The sampled softmax loss. Runs in the torch process."""

import torch
from torch import Tensor

STEEP = 1e4  # far beyond any logit


def sampled_softmax(
    queries: Tensor, right: Tensor, wrong: Tensor, met: Tensor, counted: Tensor
) -> Tensor:
    """The summed loss of telling each query's `right` movie from the shared `wrong` ones.

    `queries` and `right` are (users, steps, width), `wrong` is (negatives, width) and `counted` is
    (users, steps). `met` is (users, negatives): the step from which each is left out. Training
    spends much of its time on the logits, so their gradient is written out here: autograd would
    copy them several times.
    """
    right, wrong = right.to(queries.dtype), wrong.to(queries.dtype)
    with torch.no_grad():
        # A ceiling that drops at `met` is several times faster than a boolean mask.
        steps = torch.arange(queries.shape[1], device=met.device)[:, None] + 0.5
        ceiling = (met.ceil() * STEEP)[:, None] - steps * STEEP
        logits = (queries @ wrong.T).clamp_(max=ceiling.to(queries.dtype))
        logits[..., 0] = (queries * right).sum(2)  # in place of one negative
        chances = logits.softmax(2)
        hit = chances[..., 0].to(torch.float32, copy=True)
        loss = -(hit.clamp(min=1e-12).log() * counted).sum()
        if not queries.requires_grad:
            return loss
        chances[..., 0] = 0
        weights = counted[..., None].to(queries.dtype)
        miss = (hit[..., None] - 1).to(queries.dtype) * weights
        slopes = (
            (queries, chances @ wrong * weights + miss * right),
            (right, miss * queries),
            (wrong, chances.flatten(0, 1).T @ (queries * weights).flatten(0, 1)),
        )
    # This sum has the loss's gradient, and the last line gives it the loss's value.
    stand_in = torch.stack([(tensor * slope).sum().float() for tensor, slope in slopes]).sum()
    return loss + (stand_in - stand_in.detach())

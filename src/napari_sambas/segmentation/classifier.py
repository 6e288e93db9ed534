"""One Bayesian classifier for a plane and a volume. Every source of knowledge is a term in the log-odds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from napari_sambas.models.channels import BELIEF
from napari_sambas.segmentation.estimate import Belief
from napari_sambas.segmentation.evidence import Evidence
from napari_sambas.segmentation.fitting import fitted
from napari_sambas.segmentation.mrf import mean_field
from napari_sambas.segmentation.terms.learned import learned_terms
from napari_sambas.segmentation.terms.maps import finding_prior, tissue_prior
from napari_sambas.segmentation.terms.organs import organ_prior
from napari_sambas.segmentation.terms.paper.method import paper_terms

# Each takes the evidence and the log-odds so far, and gives its own term, or None if it has nothing to say.
ANATOMICAL_PRIORS = [finding_prior, tissue_prior, organ_prior]


@dataclass(frozen=True)
class Method:
    terms: Callable[[Evidence], dict[str, Tensor]]
    coupling: float
    steps: int
    """The strength of the Markov random field, and the steps that solve it. A weak one settles at once."""
    sure: tuple[float, float]
    """The log-odds at which a cell near the frame's edge starts to grow the frame, and grows it fully."""


PAPER = Method(paper_terms, coupling=1.0, steps=3, sure=(0.0, 0.5))
# A network's answer is smooth already, and more coupling only wears away its thin parts. A wider frame
# suggests a larger lesion to it, so growing for a faint leak would make that a sure one.
LEARNED = Method(learned_terms, coupling=0.25, steps=1, sure=(2.5, 5.5))


def method_of(evidence: Evidence) -> Method:
    return LEARNED if evidence.model else PAPER


@dataclass(frozen=True, eq=False)
class Posterior:
    """The classifier's answer in one frame."""

    evidence: Evidence
    terms: dict[str, Tensor]
    """By name. Their sum is the log-odds before neighbouring cells are made to agree."""
    log_odds: Tensor

    @property
    def belief(self) -> Belief:
        """The network's own, which is trained to be a true probability. Without one, the classifier's."""
        evidence = self.evidence
        log_odds = evidence.logits[BELIEF] if evidence.model else self.log_odds
        return Belief(evidence.frame, evidence.within_scan(log_odds).sigmoid())


def classify(evidence: Evidence) -> Posterior:
    """The log-odds that each cell of the frame is lesion."""
    method = method_of(evidence)
    terms = method.terms(evidence)
    if evidence.between is not None:
        terms["drawn slices"] = evidence.between
    first, *others = terms.values()
    log_odds = sum(others, first)
    for prior in ANATOMICAL_PRIORS:
        if (term := prior(evidence, log_odds)) is not None:
            terms[prior.__name__.removesuffix("_prior")], log_odds = term, log_odds + term
    log_odds = mean_field(log_odds, evidence, method.coupling, method.steps)
    return Posterior(evidence, terms, fitted(log_odds, evidence))

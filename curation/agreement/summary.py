"""The coefficients of one set of votes."""

from dataclasses import dataclass
from typing import Any

from curation.agreement.ratings import Ratings
from curation.stats import coefficients
from curation.stats.distance import Distance
from curation.stats.estimate import RESAMPLES, Estimate

COEFFICIENTS = ("alpha", "fleiss_kappa", "gwet_ac1", "percent_agreement")


@dataclass(frozen=True)
class Method:
    level: str = "nominal"
    resamples: int = RESAMPLES
    seed: int = 0


def sizes(ratings: Ratings) -> dict[str, Any]:
    """What was measured. `annotators` is None where some votes have no identity."""
    people, names = ratings.annotators
    return {
        "name": ratings.name,
        **ratings.about,
        "items": len(ratings.items[1]),
        "votes": len(people),
        "annotators": None if (people < 0).any() else len(names),
    }


def measure(ratings: Ratings, method: Method) -> dict[str, Estimate]:
    patterns, values = ratings.patterns, ratings.values(method.level)
    if reason := coefficients.why_undefined(patterns):
        return dict.fromkeys(COEFFICIENTS, Estimate.undefined(reason))
    nominal = Distance("nominal", values)
    statistics = {
        "alpha": coefficients.alpha(patterns, method.level, values),
        "fleiss_kappa": coefficients.fleiss_kappa(patterns, nominal),
        "gwet_ac1": coefficients.gwet_ac(patterns, nominal),
        "percent_agreement": coefficients.percent_agreement(patterns, nominal),
    }
    found = coefficients.estimate(patterns, statistics, method.resamples, method.seed)
    found["alpha"] = coefficients.from_reference(found["alpha"], patterns, method.level, values)
    return found

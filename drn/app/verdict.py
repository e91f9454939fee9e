"""Whether a model deserves trust, judged by its free-run error on held-out data."""

from typing import Literal, NamedTuple

from drn.model import Model

USELESS = 0.9  # of the mean's error: a smaller gain is what choosing among candidates gives by luck
ROUGH = 0.5

Grade = Literal["good", "rough", "useless"]


class Score(NamedTuple):
    """The held-out RMSE of one output, beside those of the mean and of the best linear model."""

    output: str
    rmse: float
    linear_rmse: float
    mean_rmse: float

    @property
    def share(self) -> float:
        """The model's error as a share of the mean's."""
        return self.rmse / self.mean_rmse if self.mean_rmse > 0 else float("inf")

    @property
    def grade(self) -> Grade:
        """The word for that share."""
        return "good" if self.share < ROUGH else "rough" if self.share < USELESS else "useless"


def scores(model: Model) -> list[Score]:
    """Return a `Score` for each output."""
    held = model.validation
    return list(map(Score, model.outputs, held.rmse, held.linear_rmse, held.mean_rmse))


def verdict(model: Model) -> tuple[Grade, str]:
    """Return the grade of the worst output, and a few sentences for the engineer."""
    all_scores = scores(model)
    useless, rough, good = (
        [score for score in all_scores if score.grade == grade]
        for grade in ("useless", "rough", "good")
    )

    def which(group: list[Score]) -> str:
        whole = len(group) == len(all_scores)
        return "" if whole else " for " + ", ".join(score.output for score in group)

    def error(group: list[Score]) -> str:
        worst = max(0.01, *(100 * score.share for score in group))
        bound = "at most " if len(group) > 1 or worst == 0.01 else ""
        return f"on held-out data its error is {bound}{worst:.2g}% of the mean's."

    sentences = []
    if useless:
        sentences.append(
            f"Do not use this model{which(useless)}: on held-out data it is little or no better "
            "than the mean. Look for a missing input, or log a period in which inputs move more."
        )
    if rough:
        sentences.append(f"Only a rough guide{which(rough)}: {error(rough)}")
    if good:
        sentences.append(f"Usable{which(good)} within the trained input range: {error(good)}")
    return "useless" if useless else "rough" if rough else "good", " ".join(sentences)


def summary(model: Model) -> str:
    """Return the structure, the held-out errors and the verdict as plain lines."""
    width = max(map(len, model.outputs))
    lines = [
        f"Model: {model.describe()}",
        f"Free-run RMSE on {model.validation.samples:,} held-out samples, in each output's units:",
        f"  {'':{width}}  {'model':>10}  {'linear':>10}  {'mean':>10}",
        *(
            f"  {name:{width}}" + "".join(f"  {error:10.4g}" for error in errors)
            for name, *errors in scores(model)
        ),
        f"Verdict: {verdict(model)[1]}",
    ]
    return "\n".join(lines)

"""What FiftyOne's Model Evaluation panel reads of a run."""

from typing import Any

from fiftyone.utils.eval.classification import ClassificationResults
from sklearn.metrics import precision_recall_fscore_support


class RunResults(ClassificationResults):  # type: ignore[misc]
    """Its averages are ours: macro, over the classes that occur in the truth. FiftyOne's own
    default is micro, which gives the accuracy three times."""

    @classmethod
    def _from_dict(cls, stored: dict[str, Any], *others: Any) -> Any:
        """FiftyOne stores the custom metrics, and does not read them back."""
        return super()._from_dict(stored, *others, custom_metrics=stored.get("custom_metrics"))

    def metrics(self, classes: Any = None, average: str = "macro", beta: float = 1.0) -> Any:
        found = super().metrics(classes, average, beta)
        if classes is None and average == "macro" and len(self.ytrue):
            scores = precision_recall_fscore_support(
                self.ytrue,
                self.ypred,
                beta=beta,
                labels=sorted(set(self.ytrue)),
                average=average,
                zero_division=0,
            )
            found |= dict(zip(("precision", "recall", "fscore"), scores, strict=False))
        return found

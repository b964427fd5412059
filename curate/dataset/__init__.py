"""`Dataset`: the Python API, over which the CLI and the FiftyOne plugin are thin."""

from curate.dataset.api import Dataset
from curate.domain.kinds import KINDS
from curate.domain.questions import by_person, to_review
from curate.domain.tables import records
from curate.report import scores
from curate.report.grid import grids

__all__ = ["KINDS", "Dataset", "by_person", "grids", "records", "scores", "to_review"]

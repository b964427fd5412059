"""The fixed choices. Each is stored and printed as its lower-case name."""

from enum import StrEnum, auto


class Status(StrEnum):
    KEPT = auto()
    DUPLICATE = auto()
    NO_FACE = auto()
    UNREADABLE = auto()
    DROPPED = auto()
    MISSING = auto()
    REFERENCE = auto()  # Its source is only there to be compared with.


class FindingState(StrEnum):
    OPEN = auto()
    FOLDED = auto()  # It follows from an open finding, and waits until that is settled.
    ACCEPTED = auto()
    REJECTED = auto()


UNSETTLED = (FindingState.OPEN, FindingState.FOLDED)


class Action(StrEnum):
    SET = auto()
    MERGE = auto()
    ACCEPT = auto()
    REJECT = auto()
    CONFIRM = auto()
    LIFT = auto()
    UNDO = auto()
    FORGET = auto()
    PULL = auto()
    OVERRULE = auto()
    OPINION = auto()


class Outcome(StrEnum):
    """What a reviewer says of one photo on a contact sheet."""

    ASK = auto()  # Nothing yet, and the sheet cannot be settled so.
    STAY = auto()  # It stays in, with no claim about who it shows.
    THEM = auto()  # It shows its subject.
    DROP = auto()
    MOVE = auto()
    OUT = auto()  # It stays left out.
    COPY = auto()  # It is a lesser copy.
    SEPARATE = auto()  # It is a photograph of its own.
    SWAP = auto()  # It is the copy to keep.


class Scope(StrEnum):
    """What a decision is about, and so what it survives."""

    PERSON = auto()  # Any renaming of folders. It covers later photos.
    PHOTOGRAPH = auto()  # New metadata, and copies that come and go.
    FILE = auto()  # Only this copy.

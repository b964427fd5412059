"""What the methods of `Dataset` return, and `--json` prints. Each is a plain dict with these keys."""

from typing import Annotated as A
from typing import Any, Literal, NotRequired, TypedDict

Counts = dict[str, int]
Row = dict[str, Any]
NotRun = A[dict[str, str], "The checks that could not run, each with the reason."]
Unmatched = A[dict[str, list[str]], "For each sheet, the rows that match no file or subject."]
PassedOver = A[Counts, "The files that are not samples, by reason."]
UnreadAges = A[list[str], "The files whose birth date and photo date give no age, each with why."]
Guarantee = A[str, "What can be said of the split, in words."]
CheckedShare = A[float, "The share of images whose faces were compared with the others."]
OpenFindings = A[Counts, "Open findings by kind."]
ToReview = A[int, "The open questions: one for each person with doubts, and one for each merge."]


class SourceInfo(TypedDict):
    scheme: A[str, "The scheme that its names were read with."]
    files: A[int, "Its number of samples."]
    sheets: A[list[str], "The paths of its sheets."]
    reference: A[bool, "Whether it is only there to be compared with."]
    removed: A[bool, "Whether it was removed, and stays only for its decisions."]


class Summary(TypedDict):
    samples: A[int, "All samples, whatever their status."]
    statuses: A[Counts, "Samples by status."]
    unreadable: A[list[Row], "The `path` and `reason` of each unreadable file."]
    subjects: A[int, "People with a kept sample."]
    provisional_subjects: A[int, "Those of them who are only a cluster of faces."]
    photos_per_subject: A[dict[str, float] | None, "The `min`, `median` and `max`."]
    sources: A[dict[str, SourceInfo], "Each source, by name."]
    models: A[str, "The model pack."]
    labels: A[dict[str, Counts], "Kept samples by value, for each label that has few values."]
    minors: A[Counts, "The `images` and `subjects` under 18, and the images with `age_unknown`."]
    consent_read_as_refusal: A[list[str], "The consent values that were read as refusals."]
    held_out: A[Counts, "Kept samples that no split may use, by reason."]
    open_findings: OpenFindings
    to_review: ToReview
    not_run: NotRun


class Progress(TypedDict):
    goal: A[str, "The plan, in words."]
    label: A[str | None, "The label whose values are its groups."]
    met: A[bool, "Whether every group has enough people who are ready."]
    groups: A[dict[str, Counts], "Each group's `people`, those `ready`, and those `missing`."]
    short: A[
        list[Row], "In groups that are not complete, who has `photos_missing` or `years_missing`."
    ]
    without_label: A[int, "The people who lack that label."]
    in_no_group: A[int, "Those with a value that the plan does not list."]


class Overview(Summary):
    plan: A[Progress | None, "What the plan still lacks, if there is one."]
    splits: A[dict[str, Counts], "For each split, the usable samples on each side."]
    releases: A[list[str], "The names of the releases."]


class Arrivals(TypedDict):
    source: A[str, "The name of the source."]
    scheme: A[str, "The scheme that its names were read with."]
    scheme_given: A[bool, "Whether you gave that scheme, or curate recognised it."]
    provider: A[str | None, "`CPU` or `CUDA`, if the recogniser ran."]
    files: A[int, "The files in the source now."]
    measured: A[int, "The files that had to be opened and measured."]
    new: A[int, "The files that became new samples."]
    renamed: A[int, "Known samples that have a new path."]
    passed_over: PassedOver
    new_people: A[int, "The people who came with the new files."]
    new_photos: A[int, "The new files that show a photograph that the dataset lacked."]
    known_photos: A[int, "Those that are copies of what it had."]
    joined: A[list[Row], "Each `subject` who joined their namesake in `source`, with the `step`."]
    unread_ages: UnreadAges
    closed_folders: A[list[str], "Folders that could not be listed."]
    unmatched: Unmatched


class Ingested(Arrivals, Overview):
    pass


class Preview(TypedDict):
    scheme: A[str, "The scheme that the names would be read with."]
    files: A[int, "The files that would be samples."]
    subjects: A[int, "The people that they name."]
    labels: A[Counts, "For each label, the files that would have it."]
    unread_ages: UnreadAges
    examples: A[list[Row], "Some paths, with the labels read from them."]
    bad_names: A[list[str], "The paths that do not fit the scheme."]
    passed_over: PassedOver
    unmatched: Unmatched


class RemovedSource(TypedDict):
    source: A[str, "Its name."]
    removed: A[int, "The samples that have gone."]
    kept_as_missing: A[int, "Those that stay, since decisions or releases are about them."]


class RemovedSheet(TypedDict):
    sheet: A[str, "Its full path."]


class Decided(TypedDict):
    step: A[int | None, "The step's number in the log, or None if nothing changed."]
    decisions: A[list[Row], "The rows that were added to the log."]
    new_subject: NotRequired[A[str | None, "From `set`: the subject, if it is new."]]
    new_label: NotRequired[A[str | None, "From `set`: the label, if it is new."]]
    still_refused: NotRequired[A[int, "Samples given consent that a refusal still covers."]]
    unmatched: NotRequired[A[list[str], "From `import_labels`: the rows that match nothing."]]
    dry_run: NotRequired[A[bool, "Whether this only says what would happen."]]
    changes: NotRequired[
        A[list[Row], "From `import_labels`: each `about`, `field`, `old` and `new`."]
    ]
    outdated: NotRequired[A[list[Row], "The same for cells that were passed over as old values."]]
    undone: NotRequired[A[list[Row], "From `undo`: the rows that were taken back."]]
    no_longer_refused: NotRequired[A[int, "From `undo` of a pull: samples that only it refused."]]


class Settled(Decided):
    findings: A[list[Row], "The findings that were settled, or that a dry run would settle."]
    need_a_value: A[list[str], "The ids of those that stay open, since they need a `value`."]
    not_in_bulk: A[
        list[str], "The ids of those that stay open, since each needs a look of its own."
    ]


class Side(TypedDict):
    images: A[int, "Its samples."]
    subjects: A[int, "Its people."]
    share: A[float, "Its share of the split's images."]


class Balance(TypedDict):
    shares: A[dict[str, dict[str, float]], "Each value's share of each side, and of `all`."]
    worst_error: A[float, "The largest gap between a side's share and that of all."]
    too_rare: A[dict[str, Row], "Values that are `absent_from` a side, with their `subjects`."]


class SplitSummary(TypedDict):
    protocol: A[str, "The protocol."]
    guarantee: Guarantee
    checked_share: CheckedShare
    not_run: NotRun
    sides: A[dict[str, Side], "Each side or fold."]
    ratio_error: A[float, "The largest gap between a side's share and the one asked for."]
    balance: A[dict[str, Balance], "Each label that the split was balanced on."]
    left_out: A[Counts, "Kept samples that are not in the split, by reason."]
    largest_group: A[Row, "The `subjects` and `images` of the largest group kept on one side."]
    placed: A[int, "The samples that got a side for the first time."]
    moved: A[list[Row], "Each `subject` moved to close a leak, with `from`, `to` and `images`."]

    people_left_out: A[
        list[Row], "Each `subject` who could not be taken, with `photos` and `reason`."
    ]
    plan: A[str | None, "The plan that it meets, in words."]


class SplitMade(SplitSummary):
    name: A[str, "The split's name."]
    open_findings: OpenFindings
    to_review: ToReview


class Leak(TypedDict):
    kind: A[str, "`shared_subject`, `same_person`, `misfiled`, `copy` or `reference`."]
    evidence: A[str, "What was found, in words."]
    samples: A[list[str], "The ids that it touches; for a folder, the paths."]


class Audit(TypedDict):
    verdict: A[Literal["pass", "leak", "incomplete"], "`incomplete` if a check could not run."]
    protocol: A[str, "The protocol that the sides were held to."]
    images: A[Counts, "The images on each side."]
    leaks: A[list[Leak], "Every leak."]
    test_images_affected: A[int, "The test images that a leak touches."]
    test_share_affected: A[float, "Their share of the test side."]
    not_on_every_side: A[int, "The subjects who should be, under this protocol. It is no leak."]
    checked_share: CheckedShare
    not_run: NotRun
    split: NotRequired[A[str, "The name, for a split of ours."]]
    folder: NotRequired[A[str, "The folder, from `audit_folder`."]]
    scheme: NotRequired[A[str, "The scheme that the folder's names were read with."]]
    skipped: NotRequired[A[Counts, "The folder's files that were not audited, by reason."]]
    namesakes: NotRequired[
        A[list[str], "The folder's names that two sides give to different people."]
    ]


class Shared(TypedDict):
    subject: A[str | None, "The name in the training set; for a cluster of faces, its id."]
    other_subject: A[str | None, "The name in the benchmark, if it has names."]
    score: A[float, "0 to 1. Under 0.5 is a near miss, and from 0.9 it is nearly always right."]
    benchmark: A[str, "The benchmark's name."]
    path: A[str, "The photo in the training set; for a person, a typical one."]
    other_path: A[str, "The same in the benchmark."]
    reason: A[str, "The evidence, in words."]


class Affected(TypedDict):
    images: A[int, "The benchmark's readable images."]
    subjects: A[int, "The people that it names."]
    images_affected: A[int, "Those that show a shared person, or are a shared photograph."]
    subjects_affected: A[int, "The people who have such an image."]
    share_affected: A[float, "The share of its images that are affected."]
    not_compared: A[int, "Its files that are unreadable or show no face."]


class Overlap(TypedDict):
    verdict: A[Literal["pass", "overlap", "incomplete"], "Near misses alone are a pass."]
    images: A[int, "The training set's readable images."]
    subjects: A[int, "Its people."]
    not_compared: A[int, "Its files that are unreadable or show no face."]
    people: A[list[Shared], "The people who are in both."]
    near_misses: A[list[Shared], "Those who may be."]
    photographs: A[list[Shared], "The photographs that are in both."]
    misfiled: A[list[Shared], "Photos of a benchmark's person under somebody else's name."]
    benchmarks: A[dict[str, Affected], "Each benchmark, by name."]
    not_run: NotRun


class Exported(TypedDict):
    out: A[str, "The folder's full path."]
    format: A[str, "The format."]
    crop: A[str, "The crop."]
    split: A[str | None, "The split's name; None for the whole dataset."]
    guarantee: Guarantee
    sides: A[dict[str, Side], "Each side or fold."]
    without_that_crop: A[int, "The samples that were left out, since they do not show that part."]
    whole_frames: A[int, "The samples with no face, whose whole frame stands in for the crop."]
    open_findings: OpenFindings
    to_review: ToReview
    without_a_link: A[int, "For `links`: the samples that have no `source_url`."]
    augmented: A[int, "The variants that were added to train."]
    leaks: A[list[str], "For a release with `allow_leaks`: the evidence of each known leak."]
    unstated: A[list[str], "What the card should state, and `about` has not been told."]


class Rebuilt(TypedDict):
    out: A[str, "The folder's full path."]
    complete: A[bool, "Whether it has every row of the table."]
    sides: A[dict[str, Counts], "Each side's rows: `same`, `re-encoded`, `replaced` and `missing`."]
    missing: A[list[Row], "The rows for which there is no file, with their `source_url`."]
    replaced: A[list[Row], "Those whose `file` shows something else, or cannot be read."]
    without_that_crop: A[int, "Those that were found, and do not show that part."]


class Run(TypedDict, total=False):
    """A run has the scores that suit its task, as fractions. `verify` adds `tar_at_far_1e-N`."""

    name: A[str, "Its name, which is also its folder under `runs/`."]
    time: A[str, "When it ran, in UTC."]
    task: A[str, "`identify`, `verify` or `attribute`."]
    column: A[str | None, "The label that was learnt."]
    method: A[str, "The features, reduction and classifier, in words."]
    split: A[str, "The split that it was scored on."]
    guarantee: Guarantee
    scored: A[int, "The images or pairs that were scored."]
    subjects: A[int, "The people in them."]
    too_small: A[bool, "Whether those are under ten."]
    accuracy: A[float, "The share that was right."]
    balanced_accuracy: A[float, "The same, with every class counting alike."]
    fold_accuracy: A[list[float], "The accuracy of each fold."]
    precision: A[float, "Averaged over classes."]
    recall: A[float, "Averaged over classes."]
    f1: A[float, "Averaged over classes."]
    rank1: A[float, "The share with the right person first."]
    rank5: A[float, "The share with the right person among the first five."]
    cmc: A[list[float], "The same for each rank up to 20."]
    majority: A[float, "The accuracy of always guessing train's commonest class."]
    confusion: A[dict[str, Counts], "Predictions by true class."]
    roc_auc: A[float, "The area under the ROC curve."]
    pr_auc: A[float, "The area under the precision-recall curve."]
    fmr: A[float, "The false match rate."]
    fnmr: A[float, "The false non-match rate."]
    eer: A[float, "The equal error rate."]
    pairs: A[Counts, "The pairs of the `same` person, and of `different` people."]
    threshold_from: A[str, "The pairs that the threshold was chosen on."]
    intervals: A[dict[str, list[float]], "The 95% interval of each score."]
    groups: A[dict[str, Row], "For each label in `by`, its `groups` and their `worst_gap`."]
    naive: A[dict[str, float], "The scores of the careless protocol."]
    kept_out_by_findings: A[int, "Samples that open findings kept out of the run."]
    cleaned_by_this_model: A[Counts, "Photos `dropped` or `moved` on the scored model's findings."]
    recipe: A[Row, "The options, with their defaults filled in."]
    notes: A[list[str], "What a reader of the scores should know."]
    rests_on: A[Row, "The labels of its groups, and the stored split, if it used one."]
    stale: A[bool, "From `runs`: whether its samples, those labels or that split have changed."]
    stale_because: A[str | None, "From `runs`: which."]


class Difference(TypedDict):
    first: A[float, "The first run's accuracy."]
    second: A[float, "The second's."]
    difference: A[float, "The first less the second."]
    interval: A[list[float], "Its 95% interval."]
    only_first_right: A[int, "The outcomes that only the first had right."]
    only_second_right: A[int, "Those that only the second had right."]
    scored: A[int, "The images or pairs that both scored."]
    subjects: A[int, "The people in them."]


class Compared(Difference):
    runs: A[list[str], "The two names."]
    task: A[str, "Their task."]
    groups: A[dict[str, dict[str, Difference]], "The same for each value of each label."]
    notes: A[list[str], "What a reader of the difference should know."]


class RunsRemoved(TypedDict):
    removed: A[list[str], "Their names."]


class PresetRuns(TypedDict):
    preset: A[str, "Its name."]
    about: A[list[str], "What the paper reports, and each stand-in that was used."]
    runs: A[list[Run], "Its runs."]


class Report(TypedDict):
    out: A[str, "The page's full path."]
    bytes: A[int, "Its size."]
    split: A[str | None, "The split that it shows."]
    images: A[bool, "Whether it shows faces."]


class Released(TypedDict):
    name: A[str, "Its name."]
    fingerprint: A[str, "A hash of all that it holds."]
    kept: A[int, "Its kept samples."]
    splits: A[dict[str, str], "Each split, with its guarantee."]
    plans: A[dict[str, str], "Each split that meets a plan, with that plan in words."]
    open_findings: A[Counts, "The findings that were still open, by kind."]


class Diff(TypedDict):
    added: A[list[Row], "Samples that are kept only in the later one."]
    dropped: A[list[Row], "Samples that are kept only in the earlier one, with the `reason`."]
    relabelled: A[list[Row], "Each changed `field`, with its `old` and `new` value."]
    moved: A[list[Row], "Each change of side, with its `split`."]


class Verified(TypedDict):
    ok: A[bool, "Whether there is no fault."]
    files_checked: A[int, "The source files that were hashed."]
    faults: A[list[str], "Each fault, in words."]
    releases: NotRequired[A[dict[str, Row], "The `fingerprint` and `amendments` of each release."]]


class Erasure(TypedDict):
    erased: A[bool, "False where this is only the plan."]
    names: A[list[str], "Every name that the person has had."]
    samples: A[int, "Their samples."]
    releases_amended: A[list[str], "The releases that get a new fingerprint."]
    source_files: A[list[str], "Their files, which are yours to delete."]
    sheets: A[list[str], "The sheets that have rows about them."]
    exports: A[list[str], "The exports and reports that hold them."]
    others_in_their_folder: A[list[str], "Files under their name that are now somebody else's."]
    others_with_the_same_file: A[list[str], "Their photos as other people's samples."]
    may_be_them: A[list[str], "Files under other names that seem to show them."]
    in_references: A[
        list[str], "Files of references that seem to show them, and lose their embeddings."
    ]
    fiftyone_datasets_not_reached: NotRequired[A[list[str], "Datasets in another database."]]


class Pulled(TypedDict):
    step: A[int | None, "The step that `undo` takes back, or None if nothing was changed."]
    dry_run: A[bool, "Whether this only says what would happen."]
    steps: A[Counts, "The steps that were new here, by author."]
    conflicts: A[int, "The open `decision_conflict` findings."]
    refused: A[int, "Samples that a refusal of consent now covers, and did not before."]
    no_longer_refused: A[int, "Samples whose refusal somebody lifted in the other copy."]
    waiting: A[Counts, "By their source, files that decisions are about and this copy lacks."]
    erasure: A[Erasure | None, "Whoever was forgotten in the other copy, and was still here."]


class Agreement(TypedDict):
    label: A[str, "The label."]
    unit: A[Literal["person", "photo"], "`person` if it was only ever given to whole people."]
    items: A[int, "The kept people or photos that have two raters or more."]
    blind: A[int, "Those of them for which somebody did not see the earlier value."]
    raters: A[Counts, "The items of each rater."]
    method: A[str | None, "`Cohen's` for two raters, `Fleiss'` for more, and None for a measure."]
    kappa: A[float | None, "None for a measure such as age, or if only one value was ever given."]
    mean_difference: A[float | None, "For numbers: how far apart two raters are, on average."]
    disagreements: A[
        list[Row], "What each is `about`, its `id`, the raters' `values` and ours `now`."
    ]
    summary: A[str, "The same in words."]

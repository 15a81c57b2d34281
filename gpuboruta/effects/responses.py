"""Each kind of target as a few numbers a row, whose means along a column can be tested and plotted."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.base_container import Container
from gpuboruta.data.residual_target import ResidualTarget
from gpuboruta.data.several import SeveralTarget
from gpuboruta.data.survival import SurvivalTarget
from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.data.whole_numbers import CodeTarget, OrderedClassTarget, is_score

MOST_RESPONSES = 256
SPREAD, ALL_TARGETS = "spread", "all"


class Response(NamedTuple):
    """One side of the target, such as a class."""

    label: Hashable
    """What the report's `marks` calls it, or NaN if it is simply the target."""
    measure: str
    """What the mean of `values` is, for an axis."""
    values: np.ndarray
    scores: np.ndarray
    """What is tested: the values, or their ranks if they may have outliers."""


class Subject(NamedTuple):
    """The user's own columns and target, and what to call the target."""

    container: Container
    target: Target
    name: str


def main_responses(target: Target, subject: Subject) -> list[Response]:
    """`target` is some of the subject's rows, or what a design leaves of them."""
    if not isinstance(target, ResidualTarget):
        return list(itertools.islice(_main(target, subject.name), MOST_RESPONSES))
    labelled = zip(_label_amounts(subject.target, subject.name), target.values.T, strict=True)
    responses = [Response(label, f"what is left of {words}", values, values) for (label, words), values in labelled]
    return responses[:MOST_RESPONSES]


def reserve_responses(target: Target, name: str) -> Iterator[Response]:
    """What a column may change while it leaves the means of the main responses alone."""
    if isinstance(target, SeveralTarget):
        for part, part_name in zip(target.parts, target.names, strict=True):
            yield from (_of_part(each, part, part_name) for each in reserve_responses(part, part_name))
    elif isinstance(target, CodeTarget):
        yield from _classes(target.as_classes(), name)
    elif isinstance(target, NumberTarget) or is_score(target):
        distances = np.abs(target.values - np.median(target.values))
        yield Response(SPREAD, f"spread of {name}", distances, np.abs(target.ordinal - target.ordinal.mean()))


def _main(target: Target, name: str) -> Iterator[Response]:
    if isinstance(target, SeveralTarget):
        if len(target.parts) > 2:
            yield Response(ALL_TARGETS, "sum of the targets, from 0 to 15", target.ordinal, target.ordinal)
        for part, part_name in zip(target.parts, target.names, strict=True):
            yield from (_of_part(each, part, part_name) for each in _main(part, part_name))
    elif isinstance(target, SurvivalTarget):
        yield Response(np.nan, "events beyond expected, per row", target.excess_events, target.excess_events)
    elif not isinstance(target, ClassTarget):
        yield Response(np.nan, f"mean {name}", target.values, target.ordinal)
    elif not is_score(target):
        yield from _classes(target, name)
    elif target.labels.dtype.kind in "iuf":
        yield Response(np.nan, f"mean {name}", target.labels[target.values].astype(np.float64), target.values)
    else:
        yield Response(np.nan, f"mean level of {name}, from 1", target.values + 1.0, target.values)


def _classes(target: ClassTarget, name: str) -> Iterator[Response]:
    """The second of two classes; of more, the commonest first."""
    labels = pd.Series(target.labels).tolist()
    for code in [1] if target.n_classes == 2 else np.argsort(-target.sizes, kind="stable").tolist():
        flags = (target.values == code).astype(np.float32)
        yield Response(labels[code], f"share with {name} = {labels[code]}", flags, flags)


def _of_part(response: Response, part: Target, name: str) -> Response:
    return response._replace(label=_label_in_part(response.label, part, name))


def _label_in_part(label: Hashable, part: Target, name: str) -> str:
    return name if label is np.nan or part.n_classes == 2 else f"{name}: {label}"


def _label_amounts(target: Target, name: str) -> Iterator[tuple[Hashable, str]]:
    """For each column of `target.amounts()`, its label and a few words."""
    if isinstance(target, SeveralTarget):
        yield ALL_TARGETS, "the targets' sum"
        for part, part_name in zip(target.parts, target.names, strict=True):
            for label, words in _label_amounts(part, part_name):
                yield _label_in_part(label, part, part_name), words
        return
    if not isinstance(target, ClassTarget) or isinstance(target, OrderedClassTarget):
        yield np.nan, "the hazard" if isinstance(target, SurvivalTarget) else name
    if isinstance(target, ClassTarget) and not (isinstance(target, OrderedClassTarget) and target.is_likely_amount):
        labels = pd.Series(target.labels).tolist()
        yield from ((label, f"{name} = {label}") for label in labels[target.n_classes == 2 :])

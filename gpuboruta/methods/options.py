"""The options that every method takes. A method and its selector both get their signature from such a class."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuboruta.data.weights import ClassWeight

if TYPE_CHECKING:
    from distributed import Client

RandomState = int | np.random.Generator | np.random.RandomState | None


@dataclass(eq=False, repr=False)
class Options:
    """Values as the user gave them. As in scikit-learn, they are checked only when they are used."""

    forest: Any = "fast"
    _: KW_ONLY
    importance: str = "auto"
    n_estimators: int | None = None
    max_depth: int | None = None
    max_features: int | float | str | None = None
    task: str = "auto"
    class_weight: ClassWeight = None
    keep: Iterable[Hashable] | str | None = None
    device: str = "auto"
    n_jobs: int | None = None
    client: Client | None = None
    random_state: RandomState = None
    verbose: int | None = None

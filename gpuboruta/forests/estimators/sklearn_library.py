"""scikit-learn's random forests and extra trees."""

from __future__ import annotations

from collections.abc import Iterator

from sklearn.ensemble import BaseEnsemble

from gpuboruta.forests.estimators.random_forests import RandomForestLibrary
from gpuboruta.forests.estimators.tree_losses import Tree


class SklearnLibrary(RandomForestLibrary):
    package = "sklearn.ensemble"

    def takes_missing(self) -> bool:
        return self.estimator is None or super().takes_missing()

    def has_bags(self) -> bool:
        return self.estimator is None or bool(self.estimator.bootstrap)

    def trees(self, model: BaseEnsemble) -> Iterator[Tree]:
        for member in model.estimators_:
            tree = member.tree_
            yield Tree(
                left=tree.children_left,
                right=tree.children_right,
                column=tree.feature,
                threshold=tree.threshold,
                missing_left=tree.missing_go_to_left > 0,
                prediction=tree.value[:, 0],
            )

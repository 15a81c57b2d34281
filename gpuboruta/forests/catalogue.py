"""The values of `forest=`, and the class that serves each. A library is imported only when it is chosen."""

from __future__ import annotations

from pkgutil import resolve_name

from gpuboruta.errors import InputError
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.interface import ForestLibrary

_BY_NAME = {
    "random_forest": "estimators.random_forest_by_device:RandomForestByDevice",
    "adaboost": "adaboost.library:AdaBoostLibrary",
    "xgboost": "estimators.xgboost_library:XGBoostLibrary",
    "lightgbm": "estimators.lightgbm_library:LightGBMLibrary",
    "catboost": "estimators.catboost_library:CatBoostLibrary",
}
NAMES = ("fast", *_BY_NAME)

_BY_ANCESTOR = {
    "xgboost.XGBModel": _BY_NAME["xgboost"],
    "lightgbm.LGBMModel": _BY_NAME["lightgbm"],
    "catboost.CatBoost": _BY_NAME["catboost"],
    "cuml.RandomForestClassifier": "estimators.cuml_library:CumlLibrary",
    "cuml.RandomForestRegressor": "estimators.cuml_library:CumlLibrary",
    "sklearn.BaseForest": "estimators.sklearn_library:SklearnLibrary",
}
"""A user's estimator is known by the package and name of a class that it descends from."""
_ANY_ESTIMATOR = "estimators.generic:EstimatorLibrary"


def find_library(forest: object, n_threads: int | None, shuffles_columns: bool = True) -> ForestLibrary:
    """The library for a name or a user's estimator. The other arguments are those of `DenseLibrary`."""
    if isinstance(forest, str) and forest in NAMES:
        return FastLibrary() if forest == "fast" else _load(_BY_NAME[forest], n_threads=n_threads)
    if isinstance(forest, type) or not hasattr(forest, "fit"):
        raise InputError(f"forest must be one of {', '.join(map(repr, NAMES))} or an estimator, not {forest!r}.")
    ancestors = (f"{cls.__module__.partition('.')[0]}.{cls.__name__}" for cls in type(forest).__mro__)
    path = next((_BY_ANCESTOR[name] for name in ancestors if name in _BY_ANCESTOR), _ANY_ESTIMATOR)
    return _load(path, estimator=forest, n_threads=n_threads, shuffles_columns=shuffles_columns)


def _load(path: str, **options: object) -> ForestLibrary:
    try:
        library_class = resolve_name(f"gpuboruta.forests.{path}")
    except ModuleNotFoundError as error:
        missing = error.name
        raise InputError(f"This forest needs {missing}, which is not installed. Run: pip install {missing}") from error
    return library_class(**options)

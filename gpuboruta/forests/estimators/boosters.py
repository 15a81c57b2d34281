"""What gradient boosters share: total gain, and their own handling of missing values and categories."""

from __future__ import annotations

from gpuboruta.forests.estimators.generic import EstimatorLibrary, Parameters
from gpuboruta.forests.estimators.library import RoundData


class BoosterLibrary(EstimatorLibrary):
    takes_categories = True
    column_share: str
    """The parameter for the share of the columns that a split tries."""

    def takes_missing(self) -> bool:
        return True

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        parameters = super().parameters(data, current | {"max_features": None})
        if parameters.pop("max_features", None) is not None:
            width = data.X.shape[1]
            parameters[self.column_share] = data.settings.candidates(width, width) / width
        return parameters

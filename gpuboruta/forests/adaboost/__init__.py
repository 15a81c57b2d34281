"""AdaBoost importance as R's adabag computes it.

`boosting` holds the settings and the loop over rounds. Each round makes one rpart-style `tree` by `growing`
and `pruning`. At each node, `scoring` tries every column's `splits` and `routing` sends the rows down,
through `surrogates` where a value is missing.
"""

from gpuboruta.forests.adaboost.boosting import AdaBoostSettings, Boosted, boost

__all__ = ["AdaBoostSettings", "Boosted", "boost"]

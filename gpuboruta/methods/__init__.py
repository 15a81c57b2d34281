"""The selection methods. They ask forests for importances and know nothing of devices or kernels."""

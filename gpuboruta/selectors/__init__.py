"""The Python interface: scikit-learn selectors over the methods, and `adaboost_importance`."""

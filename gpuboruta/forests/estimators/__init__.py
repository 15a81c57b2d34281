"""Forests that are fitted to a matrix of floats: scikit-learn, cuML, boosters, AdaBoost and users' estimators."""

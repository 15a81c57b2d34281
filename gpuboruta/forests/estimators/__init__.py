"""Forests that are fitted to a matrix of floats: scikit-learn, cuML, boosters, AdaBoost and users' estimators.

`dense` turns the table into floats once. `library` builds each round's matrix of real columns and shadows and
hands it to one library's class, which fits a model and reads an importance for each column from it.
"""

"""Fitted scikit-learn estimators in a model file: stored by skops, and checked by us."""

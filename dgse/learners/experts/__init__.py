"""Classifiers of any number of classes, from which `SubclassAutoClassifier` is blended."""

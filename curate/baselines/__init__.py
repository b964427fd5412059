"""Baselines as features x reduction x classifier, scored on splits that do not leak."""

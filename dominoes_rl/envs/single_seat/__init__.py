"""Environments in which the learner holds one seat, and fixed agents hold the others."""

"""Regression models and tables of effects."""

"""Prediction models, judged on patients that they have not seen."""

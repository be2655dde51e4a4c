"""Runs skewsim scenarios on real Spark, to measure costs and to check the model."""

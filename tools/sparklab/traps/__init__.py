"""Measures the traps that are not skew on real Spark, and fits their costs."""

"""Tensors with one ragged dimension."""

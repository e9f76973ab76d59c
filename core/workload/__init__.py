"""Ops, tensors and model builders."""

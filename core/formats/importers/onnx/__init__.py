"""ONNX models: read without their weights, given shapes, and turned into ops."""

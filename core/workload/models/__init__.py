"""Whole models: sequences of layers built from mixers and feed-forwards, ResNet and DLRM."""

"""What layers are made of: mixers and feed-forwards."""

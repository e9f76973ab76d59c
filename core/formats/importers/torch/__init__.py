"""Archives that torch.export.save writes, read without torch and without unpickling."""

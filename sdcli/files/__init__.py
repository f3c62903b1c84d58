"""The three safetensors formats: checkpoint, masks and data pack."""

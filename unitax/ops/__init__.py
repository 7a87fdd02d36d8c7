"""NLL+ and decoding, straight from low-resolution logits."""

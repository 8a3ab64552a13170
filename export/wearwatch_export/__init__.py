"""A training run -> ONNX graphs -> a checked bundle."""

"""A model as an ONNX graph. The onnx package is slow to load, so import these modules late."""

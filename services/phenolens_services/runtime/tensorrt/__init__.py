"""TensorRT 11 and TensorRT-RTX, which share one API. Both are optional, and imported late."""

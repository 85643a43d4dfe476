"""From torch to ONNX. Only `pretrained` may be imported where torch must not be."""

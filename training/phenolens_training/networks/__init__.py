"""The trainable networks. Each takes 8-bit pictures, and gives one map for each class or point."""

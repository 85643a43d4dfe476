"""The model store, and the engines that run its graphs."""

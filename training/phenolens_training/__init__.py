"""Making models, and the generated sample to try them on."""

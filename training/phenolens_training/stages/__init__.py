"""The stages of `dvc.yaml`. Each reads its own section of one model's parameters."""

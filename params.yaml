# docs/training.md lists every parameter. Each section reruns its stage and those after it.
models:
  masks:
    data:
      task: segmentation
      photos: data/photos
      labels: data/masks
      label_options:
        class_names: {"1": wings, "2": body}
    train: {architecture: fusion, holdout: 5, seed: 0, steps: 150}
    evaluate: {cross_validate: false, baselines: true}
    export: {float16_tolerance: 0.01}
  points:
    data:
      task: pose
      photos: data/photos
      labels: data/landmarks.csv
    train: {architecture: fusion, holdout: 5, seed: 0, steps: 150}
    evaluate: {cross_validate: false, pck_px: 10, pck_length: 0.05}
    export: {float16_tolerance: 0.01}

# Texture models, which download VGG. docs/texture.md gives an entry to copy.
textures: {}

# Any of tensorrt (needs a GPU) and tensorrt-rtx.
engines: []

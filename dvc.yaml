# Five stages for each of `models` in params.yaml, and five for each of `textures`.
# `phenolens train` copies this file as it is.
stages:
  prepare:
    foreach: ${models}
    do:
      cmd: phenolens stage prepare ${key}
      deps:
        - ${item.data.photos}
        - ${item.data.labels}
      params:
        - models.${key}.data
      outs:
        - work/${key}/prepared
        - reports/${key}/labels.jpg
        - reports/${key}/labels.txt

  train:
    foreach: ${models}
    do:
      cmd: phenolens stage train ${key}
      deps:
        - work/${key}/prepared
      params:
        - models.${key}.train
      outs:
        - work/${key}/weights.pt
      plots:
        - reports/${key}/loss.csv:
            x: step
            y: loss

  evaluate:
    foreach: ${models}
    do:
      cmd: phenolens stage evaluate ${key}
      deps:
        - work/${key}/prepared
        - work/${key}/weights.pt
      params:
        - models.${key}.evaluate
      outs:
        - reports/${key}/photos.csv
      metrics:
        - reports/${key}/metrics.json:
            cache: false
      plots:
        - reports/${key}/worst.jpg

  export:
    foreach: ${models}
    do:
      cmd: phenolens stage export ${key}
      deps:
        - work/${key}/prepared
        - work/${key}/weights.pt
        - reports/${key}/metrics.json
      params:
        - models.${key}.export
      outs:
        - models/${key}

  engines:
    matrix:
      model: ${models}
      target: ${engines}
    cmd: phenolens stage engines ${item.model} ${item.target}
    deps:
      - models/${item.model}
    outs:
      - engines/${item.model}/${item.target}.plan:
          cache: false

  texture_trunk:
    foreach: ${textures}
    do:
      cmd: phenolens texture-stage trunk ${key}
      params:
        - textures.${key}.trunk
      outs:
        - work/${key}/trunk
        - reports/${key}/trunk.json

  texture_sample:
    foreach: ${textures}
    do:
      cmd: phenolens texture-stage sample ${key}
      deps:
        - ${item.sample.photos}
        - ${item.sample.targets}
        - work/${key}/trunk
      params:
        - textures.${key}.sample
      outs:
        - work/${key}/samples.npz

  texture_evaluate:
    foreach: ${textures}
    do:
      cmd: phenolens texture-stage evaluate ${key}
      deps:
        - work/${key}/samples.npz
      params:
        - textures.${key}.evaluate
      outs:
        - reports/${key}/scenes.csv
      metrics:
        - reports/${key}/metrics.json:
            cache: false

  texture_export:
    foreach: ${textures}
    do:
      cmd: phenolens texture-stage export ${key}
      deps:
        - work/${key}/trunk
        - work/${key}/samples.npz
        - reports/${key}/trunk.json
        - reports/${key}/metrics.json
      params:
        - textures.${key}.export
      outs:
        - models/${key}

  texture_engines:
    matrix:
      model: ${textures}
      target: ${engines}
    cmd: phenolens texture-stage engines ${item.model} ${item.target}
    deps:
      - models/${item.model}
    outs:
      - engines/${item.model}/${item.target}.plan:
          cache: false

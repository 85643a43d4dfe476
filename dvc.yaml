# Five stages for each model in params.yaml. `phenolens train` copies this file as it is.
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

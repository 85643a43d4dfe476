# `phenolens bento` lays out what `include` names in an empty folder, and builds from there.
service: phenolens_services.http.bundled:Phenolens
name: phenolens
include:
  - /phenolens/
  - /phenolens_services/
  - /models/
  - /trained/
python:
  requirements_txt: requirements.txt
  # The versions are those installed. Locking would also copy the index's address, and any password.
  lock_packages: false
envs:
  - {name: BENTOML_DO_NOT_TRACK, value: "true"}

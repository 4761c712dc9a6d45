# micromamba create -f environment.yml && micromamba activate gaomix && make figures ENV=active
name: gaomix
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - -r requirements.lock
      - -e .

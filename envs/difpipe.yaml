# The libraries that jobs need under --sdm conda. difpipe itself comes from the install that starts the run.
channels:
  - conda-forge
dependencies:
  - python >=3.15
  - charset-normalizer >=3.4
  - jinja2 >=3.1
  - numpy >=2.0
  - pandas >=3.0
  - pyarrow >=20
  - pydantic >=2.9
  - python-docx >=1.1
  - pyyaml >=6
  - scipy >=1.15
  - threadpoolctl >=3.5
  - xlsxwriter >=3.2
  - pip
  - pip:
      - pyreadstat >=1.3.7
      - python-calamine >=0.12

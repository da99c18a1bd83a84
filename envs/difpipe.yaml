# The libraries that jobs need under --sdm conda. difpipe itself comes from the install that starts the run.
# They come through pip, because conda-forge has no pandas for Python 3.15.
channels:
  - conda-forge
dependencies:
  - python >=3.15
  - pip
  - pip:
      - charset-normalizer >=3.4
      - jinja2 >=3.1
      - numpy >=2.6
      - pandas >=3.1
      - pyarrow >=27
      - pydantic >=2.14
      - pyreadstat >=1.3.7
      - python-calamine >=0.12
      - python-docx >=1.1
      - pyyaml >=6
      - scipy >=1.18
      - threadpoolctl >=3.5
      - xlsxwriter >=3.2

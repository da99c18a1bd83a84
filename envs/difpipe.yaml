# The libraries that jobs need under --sdm conda. difpipe itself comes from the install that starts the run.
# They come through pip, because conda-forge has no pandas for Python 3.15.
channels:
  - conda-forge
dependencies:
  - python >=3.15
  - pip
  - pip:
      - charset-normalizer >=3.5.3
      - jinja2 >=3.1.6
      - numpy >=2.6
      - pandas >=3.1.2
      - pyarrow >=27.0
      - pydantic >=2.14.4
      - pyreadstat >=1.3.9
      - python-calamine >=0.12
      - python-docx >=1.2
      - pyyaml >=6.0.5
      - scipy >=1.18.1
      - threadpoolctl >=3.8
      - xlsxwriter >=3.3.8

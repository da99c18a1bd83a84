PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
WORKFLOW := Snakefile rules

.PHONY: demo demo-data test lint format bench validate studies test-long test-faults test-install test-conda test-slurm test-answers test-firefox pins schema graph

demo: demo-data  ## Run a simulated testing cycle into results/
	$(BIN)/difpipe run config/config.yaml

demo-data: $(INSTALLED)
	$(BIN)/python -c 'from difpipe.simulate.demo import write_demo_data; write_demo_data("demo")'

test: $(INSTALLED)  ## The tests; those on public data need DIFPIPE_REFERENCE_DATA
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: demo-data  ## Style and types of all code and rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check $(WORKFLOW)
	$(BIN)/snakemake --lint --dry-run --configfile config/config.yaml

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/snakefmt $(WORKFLOW)

bench: $(INSTALLED)  ## Time difpipe beside its peers
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.txt -e '.[bench]'
	$(BIN)/python -m benchmarks

validate: $(INSTALLED)  ## The longer checks of the statistics, by simulation
	@status=0; for script in validation/[a-z]*.py; do \
		echo "== $$script"; $(BIN)/python $$script || status=1; \
	done; exit $$status

studies: $(INSTALLED)  ## The simulation studies
	for study in config/studies/*.yaml; do $(BIN)/difpipe study $$study || exit; done

test-long: $(INSTALLED)  ## Whole runs of the manual, the examples and changing cycles
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal -m 'long and not (faults or conda)'

test-faults: $(INSTALLED)  ## Long sequences of changes, a kill at every stage, a full disk
	$(BIN)/pytest -n auto -m faults

test-install: $(INSTALLED)  ## The demo from a wheel and from a git URL, outside the checkout
	$(BIN)/pytest -n auto -m install

test-conda: $(INSTALLED)  ## The demo with --sdm conda; needs conda
	$(BIN)/pytest -m conda

test-slurm: $(INSTALLED)  ## A cycle and a study on a one-node Slurm on loopback; needs slurm-wlm
	tests/cluster/with-slurm.sh $(BIN)/pytest -m slurm

test-answers: $(INSTALLED)  ## R gives the stored MIMIC answers again; needs Rscript
	$(BIN)/pytest -m answers

test-firefox: $(INSTALLED)  ## The report in Firefox; needs it, geckodriver and pdftotext
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.txt -e '.[firefox]'
	$(BIN)/pytest -m firefox

pins:  ## Renew requirements.txt; needs uv
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.15 --upgrade \
		--no-header --no-annotate --quiet --output-file requirements.txt

schema: $(INSTALLED)  ## Renew the config's JSON Schema
	$(BIN)/difpipe schema > config/config.schema.json

graph: demo-data  ## Renew the picture of the rules; needs Graphviz
	$(BIN)/difpipe run config/config.yaml --rulegraph | dot -Tsvg -Grankdir=LR > docs/rules.svg

# An environment that exists is brought up to date in place.
$(INSTALLED): pyproject.toml requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

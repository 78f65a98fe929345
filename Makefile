PYTHON ?= python3
PRIVATE ?= private
BIN := .venv/bin
# Notebook kernels must find this environment's Python first.
export PATH := $(CURDIR)/$(BIN):$(PATH)
BUILD := $(BIN)/jupyter-book build . --all --warningiserror --keep-going --nitpick
# One thread for each worker: the products are too small to gain from more.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

.PHONY: book preview test test-package test-lowest lab lint check-site course marks grades pdf bench clean

book: .venv/ready
	$(BUILD)

# From the stored outputs, running nothing. Only the pages that changed are built again.
preview: .venv/ready
	BOOK_PREVIEW=1 $(BIN)/jupyter-book build . --nitpick

test: test-package
	$(PYTEST) --dist loadgroup tests/chapters

test-package: .venv/ready
	$(PYTEST)

# At the lowest versions that pyproject.toml declares. scikit-learn 1.6 cannot take polars 2.
test-lowest: .venv/ready
	$(BIN)/python -m venv --clear _build/lowest
	sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml > _build/lowest/bounds.txt
	_build/lowest/bin/pip install --quiet -c _build/lowest/bounds.txt -e . \
		"dask[distributed]" hatchling hypothesis openpyxl "polars<2" pyarrow pytest pytest-xdist
	OMP_NUM_THREADS=1 _build/lowest/bin/pytest --numprocesses auto prkm \
		$$(grep -LE "from tools|import nbformat" tests/test_*.py) tests/estimators tests/parts

lab: .venv/ready
	$(BIN)/jupyter lab book

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs Chromium, and the site from `make book` or `make preview`.
check-site: .venv/ready
	$(PYTEST) --dist loadgroup tests/site

# For lecturers. PRIVATE is the folder of the course key, and of any assessments of your own.
course: .venv/ready
	$(BIN)/python -m tools.make_course course --private "$(PRIVATE)"

# make marks WEEK=3 FROM="Downloads/week 3". This runs the students' code with your rights.
marks: .venv/ready
	$(BIN)/python -m tools.mark "$(WEEK)" "$(FROM)" --private "$(PRIVATE)" \
		$(if $(ROSTER),--roster "$(ROSTER)") $(if $(LIMIT),--seconds "$(LIMIT)")

# make grades MARKS=marks/week-03/marks.xlsx SHEET=export.csv
grades: .venv/ready
	$(BIN)/python -m tools.grades "$(MARKS)" \
		$(if $(SHEET),--sheet "$(SHEET)") $(if $(COLUMN),--column "$(COLUMN)")

# Needs XeLaTeX, latexmk and xindy.
pdf: .venv/ready
	$(BUILD) --builder pdflatex

# BLOBS, SUITE and MCLUST may name folders of labelled CSV files. The last needs R's mclust.
bench: .venv/ready
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/command.py
	$(BIN)/python benchmarks/survey.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/gaps.py
	$(BIN)/python benchmarks/latent_classes.py
	$(BIN)/python benchmarks/one_population.py
	$(BIN)/python benchmarks/confidence.py
	$(BIN)/python benchmarks/relation.py
	$(BIN)/python benchmarks/outliers.py 100 6
	$(if $(BLOBS),$(BIN)/python benchmarks/blobs.py "$(BLOBS)")
	$(if $(SUITE),$(BIN)/python benchmarks/suite.py "$(SUITE)")
	$(if $(MCLUST),$(BIN)/python benchmarks/mclust_speed.py "$(MCLUST)")

clean:
	rm -rf _build

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

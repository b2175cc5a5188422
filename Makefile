BIN := .venv/bin
UV := PATH="$$PATH:$$PWD/$(BIN)" UV_SYSTEM_CERTS=1 .venv/tools/bin/uv
FOLDERS := $(patsubst %/__init__.py,%,$(filter-out tests/% package/%,$(wildcard */__init__.py)))

.PHONY: setup demo test test-upgrade test-gpu test-cluster lint lock docs bench bench-quick

setup: .venv/installed

demo: setup
	$(BIN)/textmill demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Installs the last release from this repository's history, and tries its workspace and examples on today's code.
test-upgrade: setup
	$(BIN)/pytest -m upgrade tests/pipeline/workspace/test_old_workspace.py

# Without a GPU it says so, and runs what it can on logical CPU devices.
test-gpu: setup
	$(BIN)/pytest tests/models -k "gpu or cuda or devices or replica"
	$(BIN)/python benchmarks/devices.py scaling

# Beam and Flink listen on every interface, so these tests get a network of their own, and their processes end with it.
test-cluster: setup .venv/flink/fetched .venv/kubernetes/installed .venv/older/installed
	unshare --map-root-user --net --pid --fork --kill-child --mount-proc sh -c \
		'ip link set lo up && $(BIN)/pytest -o python_files="cluster_*.py" tests/kubeflow/cluster $(ARGS)'

# mypy and import-linter need the folders to sit in one named textmill.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .venv/src && mkdir -p .venv/src/textmill && cp package/__init__.py .venv/src/textmill/
	for folder in $(FOLDERS); do ln -s ../../../$$folder .venv/src/textmill/; done
	MYPYPATH=.venv/src $(BIN)/mypy -p textmill
	PYTHONPATH=.venv/src $(BIN)/lint-imports --no-cache

docs: setup
	$(BIN)/python scripts/write-settings-page > docs/settings.md

# The whole takes hours on two cores. docs/benchmarks.md says what DATA holds, and what PEERS is.
bench bench-quick: setup
	@test -d "$(DATA)" || { echo "Name the data's folder: make $@ DATA=folder" >&2; exit 2; }
	$(UV) pip install --quiet --python $(BIN)/python --constraint requirements.lock fasttext-community
	$(BIN)/python benchmarks/run.py "$(DATA)" $(if $(findstring quick,$@),--quick) $(if $(PEERS),--peers "$(PEERS)") $(ARGS)

lock: .venv/pyvenv.cfg
	$(UV) pip compile --quiet --universal --python $(BIN)/python --python-version 3.11 --extra dev \
		--extra kubeflow --extra aws --extra gpu \
		--no-header --no-annotate setup.py --output-file requirements.lock

.venv/pyvenv.cfg:
	python3 scripts/python-env .venv

.venv/installed: .venv/pyvenv.cfg requirements.lock setup.py
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock \
		--editable '.[dev,kubeflow]'
	touch $@

.venv/kubernetes/installed: | .venv/pyvenv.cfg
	rm -rf $(@D)
	$(UV) run --quiet --no-project --python .venv/tools/bin/python --with py-rattler \
		python scripts/from-conda-forge $(@D) kubernetes-server=1.34 kubernetes-client=1.34 etcd
	touch $@

.venv/older/installed: tests/kubeflow/cluster/older-libraries.txt | .venv/pyvenv.cfg
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D)/bin/python --requirement $<
	touch $@

.venv/flink/fetched: tests/kubeflow/cluster/pom.xml
	rm -rf $(@D)
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$(@D)
	touch $@

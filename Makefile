PYTHON ?= python3
INSTALLED := .venv/.installed

# .venv has a ROS of its own, which must not mix with one that this shell has sourced.
ifdef ROS_DISTRO
unexport ROS_DISTRO AMENT_PREFIX_PATH CMAKE_PREFIX_PATH PYTHONPATH LD_LIBRARY_PATH RMW_IMPLEMENTATION
endif

.PHONY: demo test lint

demo: $(INSTALLED)
	.venv/bin/rog demo

# The kernels are compiled first, and not by each process of the tests, which have a core each.
test: $(INSTALLED)
	.venv/bin/python -c "import rog_models; rog_models.Synthesizer().warm_up()"
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy rog_models rog_ros rog_tools training benchmarks examples

$(INSTALLED): pyproject.toml setup.py requirements.txt constraints.txt CMakeLists.txt $(wildcard msg/* srv/* action/* launch/*.py config/*)
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

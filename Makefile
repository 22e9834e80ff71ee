PYTHON ?= python3
INSTALLED := .venv/.installed

# .venv has a ROS of its own, which must not mix with one that this shell has sourced.
ifdef ROS_DISTRO
unexport ROS_DISTRO AMENT_PREFIX_PATH CMAKE_PREFIX_PATH PYTHONPATH LD_LIBRARY_PATH RMW_IMPLEMENTATION
endif

.PHONY: demo test lint

demo: $(INSTALLED)
	.venv/bin/rog demo

test: $(INSTALLED)
	.venv/bin/pytest

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy rog_models rog_ros rog_tools training benchmarks examples

$(INSTALLED): pyproject.toml setup.py requirements.txt constraints.txt CMakeLists.txt $(wildcard msg/* srv/* action/* launch/*.py config/*)
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

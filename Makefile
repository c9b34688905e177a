# Needs only make and Python 3.11 to 3.14. To choose the Python: make demo PYTHON=/path/to/python3.12

VENV := .venv

# Prints the version of a Python that nearsay supports, and nothing for any other.
PRINT_VERSION := import sys; v = sys.version_info[:2]; (3, 11) <= v <= (3, 14) and sys.stdout.write("%d.%d" % v)

ifndef PYTHON
# An existing environment comes first, then a Python that can make one unaided, then any that is supported.
PYTHON := $(shell for module in ensurepip sys; do \
	for python in $(if $(wildcard $(VENV)/bin/pip),$(VENV)/bin/python) python3 python3.13 python3.12 python3.11 python3.14 python; do \
		[ -n "$$($$python -c "import $$module"'; $(PRINT_VERSION)' 2>/dev/null)" ] && echo $$python && exit; \
	done; done; echo python3)
endif
VERSION := $(shell "$(PYTHON)" -c '$(PRINT_VERSION)' 2>/dev/null)

ENVIRONMENT := $(VENV)/made-$(VERSION)
PIP_INSTALL := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --prefer-binary
# pip's time goes on unpacking one wheel at a time and compiling every module. uv is given pip's index, if one is set,
# and leaves each module to be compiled at its first import, unless Python may not keep the result.
UV := index=$$($(VENV)/bin/python -m pip config list | sed -n "s/^[^.]*\.index-url='\(.*\)'$$/\1/p" | head -n 1); \
	env $${index:+"UV_DEFAULT_INDEX=$$index"} $(VENV)/bin/uv
UV_INSTALL := $(UV) pip install --quiet --only-binary :all: --python $(VENV)/bin/python \
	$(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)
# pip takes over where uv cannot reach the packages, as behind a proxy that only pip has been told of, or where one
# must be compiled.
install = { $(PIP_INSTALL) 'uv>=0.8,<1' && { $(UV_INSTALL) --editable $(1); }; } || $(PIP_INSTALL) --editable $(1)

.PHONY: demo install test test-quick lint wheels bench-tiny

demo: install
	$(VENV)/bin/nearsay demo

install: $(VENV)/installed

# Two files at a time, each on servers of its own.
test: $(VENV)/installed-dev
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile

test-quick: $(VENV)/installed-dev
	$(VENV)/bin/pytest --quiet -m quick --numprocesses 2

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Checks that every benchmark still runs. To name the folder of public data: make bench-tiny DATA=/path/to/data
bench-tiny: $(VENV)/installed-bench
	model=$${NEARSAY_SPACY_MODEL:-$$(.ci/spacy-model)} && \
		NEARSAY_SPACY_MODEL=$$model $(VENV)/bin/python benchmarks/tiny.py $(if $(DATA),--data "$(DATA)")

# Checks that the dependencies have wheels, for each Python on each of these platforms. Nothing is installed.
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin x86_64-pc-windows-msvc
WHEEL_CHECKS := $(foreach python,3.11 3.12 3.13 3.14,$(addprefix wheels/$(python)/,$(PLATFORMS)))
wheels: $(VENV)/installed
	@$(MAKE) --no-print-directory --jobs 10 $(WHEEL_CHECKS)

wheels/%:
	@export MACOSX_DEPLOYMENT_TARGET=14.0; $(UV) pip compile pyproject.toml --quiet --only-binary :all: \
		--python $(VENV)/bin/python --no-python-downloads \
		--python-version $(*D) --python-platform $(*F) >/dev/null && echo "Python $(*D) on $(*F) has every wheel"

$(VENV)/installed: pyproject.toml $(ENVIRONMENT)
	@echo "installing nearsay into $(VENV) ..."
	@$(call install,.)
	@touch $@

$(VENV)/installed-dev $(VENV)/installed-bench: $(VENV)/installed-%: pyproject.toml $(ENVIRONMENT)
	@echo "installing nearsay[$*] into $(VENV) ..."
	@$(call install,'.[$*]')
	@touch $@ $(VENV)/installed

# Debian and Ubuntu ship Python without ensurepip. Their pip, if present, can stand in for it.
$(ENVIRONMENT):
	@if [ -z "$(VERSION)" ]; then \
		echo "nearsay needs Python 3.11 to 3.14, but $(PYTHON) is $$("$(PYTHON)" -c \
			'import platform; print(platform.python_version())' 2>/dev/null || echo missing);" \
			"install one, or name it: make PYTHON=/path/to/python3.12" >&2; \
		exit 1; \
	elif [ -x $(VENV)/bin/pip ] && [ "$$($(VENV)/bin/python -c '$(PRINT_VERSION)' 2>/dev/null)" = "$(VERSION)" ]; then \
		true; \
	elif "$(PYTHON)" -c 'import ensurepip' 2>/dev/null; then \
		"$(PYTHON)" -m venv --clear $(VENV); \
	elif "$(PYTHON)" -m pip --help 2>/dev/null | grep -q -e '--python '; then \
		"$(PYTHON)" -m venv --clear --without-pip $(VENV) && \
		"$(PYTHON)" -m pip --python $(VENV)/bin/python install --quiet pip; \
	else \
		echo "$(PYTHON) has neither ensurepip nor a recent pip, so it cannot make $(VENV);" \
			"on Debian or Ubuntu, run: sudo apt install python$(VERSION)-venv" >&2; \
		exit 1; \
	fi
	@touch $@

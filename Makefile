# Needs only make and Python 3.11 to 3.13. To choose the Python: make demo PYTHON=/path/to/python3.12

# Prints the version of a Python that nearsay supports, and nothing for any other.
PRINT_VERSION := import sys; v = sys.version_info[:2]; (3, 11) <= v <= (3, 13) and sys.stdout.write("%d.%d" % v)

ifndef PYTHON
# An existing .venv comes first, then a Python that can make one unaided, then any that is supported.
PYTHON := $(shell for module in ensurepip sys; do \
	for python in $(if $(wildcard .venv/bin/pip),.venv/bin/python) python3 python3.13 python3.12 python3.11 python; do \
		[ -n "$$($$python -c "import $$module"'; $(PRINT_VERSION)' 2>/dev/null)" ] && echo $$python && exit; \
	done; done; echo python3)
endif
VERSION := $(shell "$(PYTHON)" -c '$(PRINT_VERSION)' 2>/dev/null)

ENVIRONMENT := .venv/made-$(VERSION)
PIP_INSTALL := .venv/bin/python -m pip install --quiet --disable-pip-version-check
# pip's time goes on unpacking one wheel at a time and compiling every module. uv is given pip's index, if one is set,
# and leaves each module to be compiled at its first import, unless Python may not keep the result.
UV_INSTALL := index=$$(.venv/bin/python -m pip config list | sed -n "s/^[^.]*\.index-url='\(.*\)'$$/\1/p" | head -n 1); \
	env $${index:+"UV_DEFAULT_INDEX=$$index"} .venv/bin/uv pip install --quiet --python .venv/bin/python \
	$(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)

.PHONY: demo install test test-quick lint bench-tiny

demo: install
	.venv/bin/nearsay demo

install: .venv/installed

# Two files at a time, each on servers of its own.
test: .venv/installed-dev
	.venv/bin/pytest --numprocesses 2 --dist loadfile

test-quick: .venv/installed-dev
	.venv/bin/pytest --quiet -m quick

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Checks that every benchmark still runs. To name the folder of public data: make bench-tiny DATA=/path/to/data
bench-tiny: .venv/installed-bench
	model=$${NEARSAY_SPACY_MODEL:-$$(.ci/spacy-model)} && \
		NEARSAY_SPACY_MODEL=$$model .venv/bin/python benchmarks/tiny.py $(if $(DATA),--data "$(DATA)")

# pip takes over where uv cannot reach the packages, as behind a proxy that only pip has been told of.
.venv/installed: pyproject.toml $(ENVIRONMENT)
	@echo "installing nearsay into .venv ..."
	@{ $(PIP_INSTALL) 'uv>=0.8,<1' && { $(UV_INSTALL) --editable .; }; } || $(PIP_INSTALL) --editable .
	@touch $@

.venv/installed-dev .venv/installed-bench: .venv/installed-%: pyproject.toml $(ENVIRONMENT)
	$(PIP_INSTALL) --editable '.[$*]'
	@touch $@ .venv/installed

# Debian and Ubuntu ship Python without ensurepip. Their pip, if present, can stand in for it.
$(ENVIRONMENT):
	@if [ -z "$(VERSION)" ]; then \
		echo "nearsay needs Python 3.11 to 3.13, but $(PYTHON) is $$("$(PYTHON)" -c \
			'import platform; print(platform.python_version())' 2>/dev/null || echo missing);" \
			"install one, or name it: make PYTHON=/path/to/python3.12" >&2; \
		exit 1; \
	elif [ -x .venv/bin/pip ] && [ "$$(.venv/bin/python -c '$(PRINT_VERSION)' 2>/dev/null)" = "$(VERSION)" ]; then \
		true; \
	elif "$(PYTHON)" -c 'import ensurepip' 2>/dev/null; then \
		"$(PYTHON)" -m venv --clear .venv; \
	elif "$(PYTHON)" -m pip --help 2>/dev/null | grep -q -e '--python '; then \
		"$(PYTHON)" -m venv --clear --without-pip .venv && \
		"$(PYTHON)" -m pip --python .venv/bin/python install --quiet pip; \
	else \
		echo "$(PYTHON) has neither ensurepip nor a recent pip, so it cannot make .venv;" \
			"on Debian or Ubuntu, run: sudo apt install python$(VERSION)-venv" >&2; \
		exit 1; \
	fi
	@touch $@

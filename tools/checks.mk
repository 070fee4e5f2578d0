# SPDX-License-Identifier: GPL-2.0
# The targets that check the tree: set-up, the linters, the tests and the demo.
# docs/internals/development.md says which to use when.

TOOLS_ENV := PYTHONPATH=$(CURDIR)/tools:$(CURDIR)/tests RKT_IO_BUILD=$(B) \
	PYTHONDONTWRITEBYTECODE=1

.PHONY: setup check demo test test-products lint format

setup:
	@tools/setup.sh build demo papers check

IN_PARALLEL := --numprocesses 3 --dist loadfile
QUICK_RING_TESTS := $(patsubst %,tests/software/test_%.py,fio nginx redis sqlite)

# A second make does the work, because reading the makefiles may already need what set-up installs.
check: setup
	@$(MAKE) test-products lint
	@RKT_IO_EMULATOR=strict $(MAKE) test TESTS="$(IN_PARALLEL)"
	@RKT_IO_RINGS=1 $(MAKE) test TESTS="$(IN_PARALLEL) $(QUICK_RING_TESTS)"
	@$(MAKE) test CHECKED=1 TESTS="$(IN_PARALLEL) $(QUICK_LOCK_TESTS)"
	@$(MAKE) test-conformance CONFORMANCE="--quick --jobs 2"
	@$(MAKE) test-devices TESTS="tests/guest -m short"

# The tests of programs once more, with disks on io_uring and the network on AF_XDP.
.PHONY: check-rings
check-rings: setup
	@RKT_IO_RINGS=1 $(MAKE) test TESTS="$(IN_PARALLEL) tests/software tests/lkl/kernel/test_linux.py"

demo:
	@tools/setup.sh build demo
	@$(MAKE) all
	@$(TOOLS_ENV) $(PYTHON) tools/demo.py

# The tests see Debian's Python libraries, so that they run the versions that users have.
# `wheels` lets them try `rkt-io install-verifier` without a network.
VENV := $(B)/venv
PIP := $(VENV)/bin/pip --quiet --disable-pip-version-check
$(VENV)/installed: tools/requirements.txt
	@echo "  VENV    $(VENV)"
	@$(PYTHON) -m venv --clear --system-site-packages $(VENV)
	@$(PIP) install --ignore-installed --no-deps -r $<
	@$(PIP) download --no-deps --dest $(VENV)/wheels $$(grep ^dcap-qvl $<)
	@touch $@

test-products: $(PRODUCTS) $(TEST_PRODUCTS)

# Such as `make test TESTS="tests/lkl/kernel/test_linux.py -k musl"`.
test: test-products $(VENV)/installed
	@$(TOOLS_ENV) $(VENV)/bin/pytest $(TESTS)

# The tests that exercise the kernel most, on one that checks its locks.
LOCK_TESTS := tests/lkl/kernel/checked_kernel.py tests/software tests/enclave/disks \
	$(addprefix tests/,$(addsuffix .py,enclave/network/test_wireguard loader/console/test_terminal \
	$(addprefix lkl/,block/test_storage kernel/test_awkward_calls kernel/test_linux \
	mm/test_eviction mm/test_mapped_files mm/test_memory_shortage mm/test_page_counts mm/test_turns \
	net/test_network net/test_xdp test_io_calls test_one_copy)))
# For `make check`: shared mappings, eviction, turns, a shortage of memory, and each driver of a disk.
QUICK_LOCK_TESTS := $(addprefix tests/lkl/,kernel/checked_kernel.py \
	mm/test_mapped_files.py::test_file_agrees_with_a_model_among_bystanders[ext4-2] \
	mm/test_mapped_files.py::test_file_agrees_with_a_model_among_bystanders[xfs-2] \
	mm/test_mapped_files.py::test_file_agrees_with_a_model_under_eviction[ext4-2] \
	mm/test_eviction.py::test_scan[scan_among_threads_that_store-2] \
	mm/test_turns.py::test_family_agrees_with_a_model[restless-2] \
	mm/test_turns.py::test_family_agrees_with_a_model[protecting-4] \
	mm/test_mapped_files.py::test_store_on_a_full_disk_is_kept_or_refused \
	mm/test_mapped_files.py::test_dying_loses_nothing_and_reports_no_loss \
	mm/test_memory_shortage.py::test_ext4[mapped_file-2] \
	mm/test_memory_shortage.py::test_threads_start_in_scattered_memory[2] \
	block/test_storage.py::test_requests_wait_for_room \
	test_io_calls.py::test_an_encrypted_disk_keeps_its_files)
CHECKED_B := $(B)/checked

.PHONY: check-locks
check-locks: setup
	@$(MAKE) test CHECKED=1 TESTS="$(IN_PARALLEL) $(LOCK_TESTS)"

ifdef CHECKED
test test-conformance: checked-build
test test-conformance: private TOOLS_ENV += RKT_IO_BUILD=$(CHECKED_B)
endif

# The checked kernel is a second build of Linux, with lockdep. This makes a copy of the build folder,
# mostly of links, in which that kernel takes the usual one's place.
.PHONY: checked-build
checked-build: test-products checked-kernel $(if $(filter test,$(MAKECMDGOALS)),,$(CONFORMANCE_ROOT))
	@rm -rf $(CHECKED_B) && mkdir $(CHECKED_B) && cp -a $(BIN) $(CHECKED_B) && cp -as $(B)/lib $(CHECKED_B)
	@ln -s $(filter-out $(BIN) $(B)/lib $(CHECKED_B),$(wildcard $(B)/*)) $(CHECKED_B)
	@install -m 644 $(CHECKED_OUT)/vmlinux $(CHECKED_B)/lib/rkt-io/enclave.elf

# PostgreSQL's own regression suite, in the enclave.
.PHONY: check-postgres test-postgres
check-postgres: setup
	@$(MAKE) test-postgres

test-postgres: $(PRODUCTS) $(VENV)/installed $(call debian_stamp,postgres) $(B)/tests/software/regress.so
	@$(TOOLS_ENV) RKT_IO_POSTGRES=$(POSTGRES_SRC) \
		$(VENV)/bin/pytest tests/software/postgres_regression.py $(TESTS)

.PHONY: check-devices test-devices
check-devices: setup
	@$(MAKE) test-devices

# Such as `make test-devices TESTS="tests/guest/test_disks.py -k stall"`.
test-devices: test-products $(VENV)/installed $(GUEST_KERNEL_STAMP) $(NGINX_STAMP)
	@rm -rf $(B)/guest && $(MAKE) -s install DESTDIR=$(B)/guest PREFIX=/usr/local
	@$(TOOLS_ENV) RKT_IO_GUEST_KERNEL=$(GUEST_KERNEL_SRC) RKT_IO_NGINX=$(NGINX_SRC) \
		$(VENV)/bin/pytest $(or $(TESTS),tests/guest)

# A real cluster, whose node is a guest. Kubernetes' own programs must be on the PATH.
.PHONY: check-cluster
check-cluster: setup
	@tools/setup.sh check-cluster
	@$(MAKE) test-devices TESTS="tests/cluster -x $(TESTS)"

# Builds and installs a fresh clone, and tries its Debian package on a minimal system.
.PHONY: check-install
check-install: setup
	@tools/setup.sh check-install
	@$(MAKE) test TESTS=tests/packaging/installing_in_full.py

# Builds the first release from git's history, and runs what it signs with today's tools.
RELEASE := d87773e
RELEASE_TREE := $(B)/release-$(RELEASE)
$(RELEASE_TREE)/.built:
	@rm -rf $(@D) && mkdir -p $(@D) && git archive $(RELEASE) | tar -x -C $(@D)
	@env -u MAKEFLAGS -u MAKELEVEL -u BUILD make -C $(@D)
	@touch $@

.PHONY: check-release
check-release: setup $(RELEASE_TREE)/.built
	@RKT_IO_RELEASE=$(RELEASE_TREE)/build $(MAKE) test TESTS=tests/enclave/owner/released_bundles.py

# The key service's long tests: a larger model, more fuzzing and more kills.
.PHONY: check-keys
check-keys: setup
	@RKT_IO_KEYS_CAMPAIGN=1 $(MAKE) test TESTS="tests/keys -s $(TESTS)"

.PHONY: check-hardware test-hardware
check-hardware: setup
	@$(MAKE) test-hardware

# Such as `make check-hardware I40E=0000:01:00.0 I40E_PEER=enp1s0f1`. make exports both.
test-hardware: test-products $(VENV)/installed
	@$(TOOLS_ENV) $(VENV)/bin/pytest $(or $(TESTS),tests/hardware)

# A release's archive has no git to list our files.
OUR_FOLDERS := benchmarks dpdk lkl musl spdk src tests tools
OUR_FILES := reproduce.py $(sort $(shell find $(wildcard $(OUR_FOLDERS)) -type f))
C_FILES := $(filter %.c %.h,$(OUR_FILES))
PYTHON_FILES := $(filter %.py,$(OUR_FILES))

.PHONY: lint-format lint-python lint-types lint-shell lint-layers
LINTS += lint-format lint-python lint-types lint-shell lint-layers

lint-format:
	@echo "  LINT    clang-format"
	@clang-format --dry-run --Werror $(C_FILES)

lint-python: $(VENV)/installed
	@echo "  LINT    ruff"
	@$(VENV)/bin/ruff check --quiet $(PYTHON_FILES)
	@$(VENV)/bin/ruff format --quiet --diff $(PYTHON_FILES)

lint-types: $(VENV)/installed
	@echo "  LINT    mypy"
	@$(VENV)/bin/mypy --strict --no-error-summary $(filter-out tests/%,$(PYTHON_FILES)) \
		$(filter-out %/test_conformance.py,$(filter tests/conformance/% tests/lab/%,$(PYTHON_FILES)))

lint-shell:
	@echo "  LINT    shellcheck"
	@shellcheck .ci/run $(filter %.sh,$(OUR_FILES))

# $(call linked,sources,their objects)
linked = --program $(join $(addsuffix =,$1),$2)

lint-layers: $(LOADER_OBJS) $(INIT_OBJS)
	@echo "  LINT    layers"
	@$(PYTHON) tools/layers.py $(OUR_FILES) $(call linked,$(LOADER_SRCS),$(LOADER_OBJS)) \
		$(call linked,$(INIT_SRCS),$(INIT_OBJS))

# Without -Wsparse-error, sparse exits with 0 whatever it finds.
SPARSE = sparse -Wsparse-error -gcc-base-dir $(shell $(CC) -print-file-name=) \
	-multiarch-dir $(shell $(CC) -print-multiarch)

# $(call sparse,name,files,compiler flags,prerequisites)
define sparse
.PHONY: lint-sparse-$1
LINTS += lint-sparse-$1
lint-sparse-$1: $4
	@echo "  LINT    sparse $1"
	@status=0; for file in $2; do $$(SPARSE) $3 $$$$file || status=1; done; exit $$$$status
endef

C_SOURCES := $(filter %.c,$(C_FILES))
INIT_SOURCES := $(filter src/enclave/init/%,$(C_SOURCES))
# SGX exists only on x86, so the little-endian fields of devices need no conversion.
# sparse cannot read the variable-length parameter in regex.h.
$(eval $(call sparse,loader,$(filter src/host/% src/loader/%,$(C_SOURCES)), \
	$(HOST_CFLAGS) -Wno-bitwise -Wno-non-pointer-null -D__STDC_NO_VLA__))
$(eval $(call sparse,helpers,$(HELPER_SRCS) tools/relay/main.c,$(HOST_CFLAGS)))
$(eval $(call sparse,image-agent,$(AGENT_SRCS),$(HOST_CFLAGS)))
$(eval $(call sparse,init,$(INIT_SOURCES),$(HOST_CFLAGS)))
# Linux's own RWF_DSYNC is a cast that sparse objects to.
ENCLAVE_URING := src/enclave/rings/uring.c
$(eval $(call sparse,enclave-uring,$(ENCLAVE_URING),$(ENCLAVE_CFLAGS) -Wno-bitwise))
$(eval $(call sparse,enclave, \
	$(filter-out $(INIT_SOURCES) $(ENCLAVE_URING),$(filter src/enclave/%,$(C_SOURCES))),$(ENCLAVE_CFLAGS)))
$(eval $(call sparse,dpdk,$(DPDK_OWN_SRCS),$(DPDK_OWN_CFLAGS),$(DPDK_B)/src/.patched))
$(eval $(call sparse,spdk,$(filter spdk/%,$(C_SOURCES)),$(ENCLAVE_CFLAGS) $(SPDK_CFLAGS), \
	$(SPDK_PATCHED)/.patched))

lint: $(LINTS)

format: $(VENV)/installed
	@clang-format -i $(C_FILES)
	@$(VENV)/bin/ruff check --quiet --select I --fix $(PYTHON_FILES)
	@$(VENV)/bin/ruff format --quiet $(PYTHON_FILES)
